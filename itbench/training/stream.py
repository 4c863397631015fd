"""A pretraining schedule as the experiences that a learner's `train` takes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from itbench.core.arrays import as_images
from itbench.core.hashing import create_rng
from itbench.core.model import Experience
from itbench.core.names import Control
from itbench.models.traits import Traits
from itbench.training.schedule import PretrainingSchedule


def stream_experiences(
    schedule: PretrainingSchedule, seed: int, control: Control, traits: Traits
) -> Iterator[Experience]:
    """Yield every call's experience, while a thread reads or generates the next one's frames."""
    rng, calls = create_rng("pretraining order", seed), schedule.iter_calls(seed, control)
    with ThreadPoolExecutor(1) as pool:
        loads = ((c, pool.submit(schedule.load_frames, c, traits.colour)) for c in calls)
        pending, index = next(loads, None), 0
        while pending:
            (call, future), pending = pending, next(loads, None)
            order = rng.permutation(len(call.frame_indices))
            inverse = np.argsort(order)
            yield Experience(
                as_images(traits.convert_pixels(future.result()[order])),
                [inverse[episode] for episode in call.episodes],
                index,
                schedule.call_count,
            )
            index += 1

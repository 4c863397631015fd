"""Generate the episodes of the procedural sequence."""

import hashlib
from dataclasses import dataclass

import numpy as np

from itbench_stimuli.episodes import EpisodeChunk, validate_episode_range
from itbench_stimuli.errors import StimulusError
from itbench_stimuli.images import GREY, SIZE
from itbench_stimuli.procedural.objects import sample_object
from itbench_stimuli.procedural.poses import FRAMES_PER_EPISODE, Motion, sample_poses

DEFAULT_EPISODE_COUNT = 1024
GENERATOR_VERSION = 1
"""Part of the digest. Increment it with any change to the generated frames."""

_NOISE_PROBABILITY = 0.75
_MAX_ELEVATION = 25


@dataclass(frozen=True)
class ProceduralSequence:
    """A `FrameSequence` with one generated object in each episode of six frames.

    Parameters
    ----------
    episode_count
        The length of the prefix. Episode `i` is the same in every prefix that contains it.
    motion
        "jumps" for independent poses, or "smooth" for trajectories. The objects are the same.
    seed
        Selects the sequence of objects, poses and backgrounds.

    Examples
    --------
    >>> ProceduralSequence(1024).read_episodes(10, 12).frames.shape
    (12, 256, 256)
    """

    episode_count: int = DEFAULT_EPISODE_COUNT
    motion: Motion | str = Motion.JUMPS
    seed: int = 0

    def __post_init__(self) -> None:
        if self.motion not in tuple(Motion):
            raise StimulusError(f"motion is {self.motion!r}; expected {' or '.join(Motion)}.")
        for name, minimum in (("episode_count", 1), ("seed", 0)):
            value = getattr(self, name)
            if not isinstance(value, int | np.integer) or value < minimum:
                raise StimulusError(f"{name} is {value!r}; expected an integer >= {minimum}.")

    def list_episode_lengths(self) -> tuple[int, ...]:
        return (FRAMES_PER_EPISODE,) * self.episode_count

    def read_episodes(self, start: int, stop: int) -> EpisodeChunk:
        # Deferred so that importing the package does not import numba.
        from itbench_stimuli.procedural.noise_bank import fill_background
        from itbench_stimuli.procedural.rendering import render_object

        validate_episode_range(start, stop, self.episode_count)
        episodes = np.full((stop - start, FRAMES_PER_EPISODE, SIZE, SIZE), GREY, np.uint8)
        for index, frames in enumerate(episodes, start):
            rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(index,)))
            parts, elevation = sample_object(rng), rng.uniform(0, _MAX_ELEVATION)
            for frame in frames:
                if rng.random() < _NOISE_PROBABILITY:
                    fill_background(rng, frame)
            render_object(parts, sample_poses(rng, Motion(self.motion)), elevation, frames)
        return EpisodeChunk(episodes.reshape(-1, SIZE, SIZE), (FRAMES_PER_EPISODE,) * len(episodes))

    def compute_digest(self) -> str:
        """Hash the parameters that determine the frames, without generating any."""
        key = f"procedural {GENERATOR_VERSION} {self.episode_count} {self.motion} {self.seed}"
        return hashlib.sha256(key.encode()).hexdigest()

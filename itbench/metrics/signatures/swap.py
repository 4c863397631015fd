"""Li and DiCarlo's swap: an object is replaced by another during a saccade.

Objects are first learnt normally at three values of a transform. During exposure, an object seen
at its pair's swapped value is followed by its partner at the central one, and an object seen at
the unswapped value is followed by itself. Which side is swapped alternates between pairs.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np

from itbench.conditions.transforms import EPOCHS, HALF_SIZE
from itbench.core.condition import (
    Condition,
    ImageArray,
    ObjectSelection,
    Phase,
    create_condition,
    create_presentation,
)
from itbench.core.names import Probe
from itbench.core.protocol import CELLS_PER_CLASS
from itbench.core.responses import Responses, Score
from itbench.core.signature import Signature
from itbench.core.specs import ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures.arrays import FloatArray
from itbench.measures.readouts import select_best_cells
from itbench_stimuli import place

SIGNATURE = Signature(
    title="Change in preference, swapped less unswapped",
    label="swap",
    score="swap_specific_change",
    condition="swap",
    probe=Probe.SWAPPED,
    it_value="negative",
    source="Li & DiCarlo 2008",
    bibtex="""@article{li2008unsupervised,
  author = {Li, Nuo and DiCarlo, James J.},
  title = {Unsupervised natural experience rapidly alters invariant object representation in
    visual cortex},
  journal = {Science},
  year = {2008}, volume = {321}, number = {5895}, pages = {1502--1507},
  doi = {10.1126/science.1160028}
}""",
)
CAPTION = (
    "One object is replaced by another during a saccade. In IT, preference decreases at the "
    "swapped value and not at the unswapped one: -1 is a preference eliminated, and -2 one "
    "reversed. A model that learns nothing from exposure stays at 0."
)
EXPOSURES = (0, 5, 10, 20, 40)
"""The cumulative number of swaps of each object at each measurement."""
_SIDES = {Probe.CENTRE: 0, Probe.SWAPPED: 1, Probe.UNSWAPPED: -1}


def build_swap(
    transform: Callable[[ImageArray, int], ImageArray], selection: ObjectSelection, seed: int
) -> Condition:
    """Apply `transform` with a side of -1, 0 or 1, and probe after each of `EXPOSURES`."""
    objects = selection.objects[: len(selection.objects) // 2 * 2]
    probe_set: list[dict[str, Any]] = []
    row_indices = {}
    for index, (probe, side) in product(range(len(objects)), _SIDES.items()):
        picture, pair = selection.get_pictures(objects[index])[0], index // 2
        image = transform(selection.load(picture), side * (-1) ** pair)
        row_indices[index, probe] = len(probe_set)
        probe_set.append(create_presentation(picture, image, probe, pair=pair))
    normal_sequences = tuple(
        tuple(row_indices[i, probe] for probe in _SIDES) for i in range(len(objects))
    )
    swap_sequences = tuple(
        sequence
        for i in range(len(objects))
        for sequence in (
            (row_indices[i, Probe.SWAPPED], row_indices[i ^ 1, Probe.CENTRE]),
            (row_indices[i, Probe.UNSWAPPED], row_indices[i, Probe.CENTRE]),
        )
    )
    exposure_phases = (
        Phase(swap_sequences, stop - start, ordered=True) for start, stop in pairwise(EXPOSURES)
    )
    presentations = [
        presentation | {"phase": phase, "exposure": swap_count}
        for phase, swap_count in enumerate(EXPOSURES)
        for presentation in probe_set
    ]
    phases = (Phase(normal_sequences, EPOCHS), *exposure_phases)
    return create_condition(presentations, phases=phases, unit="swaps")


def _shift_vertically(image: ImageArray, side: int) -> ImageArray:
    return place(image, scale=HALF_SIZE, dy=32 * side)


def _rescale_image(image: ImageArray, side: int) -> ImageArray:
    return place(image, scale=HALF_SIZE * 2 ** (side / 2))


def score_signature(responses: Responses) -> Iterator[Score]:
    """The change in preference for an object over its partner, as a share of that at the start.

    Cells are chosen before exposure, on all three values alike. -1 is a preference eliminated,
    and -2 a preference reversed.
    """
    exposures = np.unique(responses.table.exposure)
    partners = np.arange(len(responses.objects)) ^ 1
    curves: dict[str, list[FloatArray]] = {Probe.SWAPPED: [], Probe.UNSWAPPED: []}
    for pool in responses.draw_pools(np.flatnonzero(responses.table.exposure == 0)):
        chosen = select_best_cells(pool.means - pool.means[partners], CELLS_PER_CLASS)
        for probe, draws in curves.items():
            scores = pool.scores[responses.get_indices(probe)].reshape(
                len(exposures), *chosen.shape
            )
            draws.append(((scores - scores[:, partners]) * chosen).sum(axis=2))
    start = np.mean([draw[0] for draws in curves.values() for draw in draws])
    if start <= 1e-9:
        yield Score(SIGNATURE.probe, SIGNATURE.score, np.nan)
        return
    changes = {}
    for probe, draws in curves.items():
        curve = np.mean(draws, axis=0) / start
        for exposure, change in zip(exposures, curve - curve[0], strict=True):
            yield Score(probe, "change_by_exposure", change.mean(), exposure)
        changes[probe] = curve[-1] - curve[0]
        yield Score(probe, "preference_change", changes[probe])
    yield Score(SIGNATURE.probe, SIGNATURE.score, changes[Probe.SWAPPED] - changes[Probe.UNSWAPPED])


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    return [
        ConditionSpec(
            "swap",
            "turntable",
            "turntable",
            partial(build_swap, _shift_vertically),
            ["swapped_objects"],
            default=True,
            description="objects swapped across a move of 32 pixels",
            order=40,
        ),
        ConditionSpec(
            "swap-size",
            "turntable",
            "turntable",
            partial(build_swap, _rescale_image),
            ["swapped_objects"],
            description="objects swapped across half an octave of size",
            order=40,
        ),
    ]

"""Selectivity persists under occlusion, while the rate falls (Kovács et al. 1995)."""

from collections.abc import Iterator

import numpy as np

from itbench.core.condition import Condition, ObjectSelection, create_condition, create_presentation
from itbench.core.hashing import create_rng
from itbench.core.responses import Responses, Score
from itbench.core.signature import Signature
from itbench.core.specs import ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures.arrays import FloatArray
from itbench.measures.readouts import TIE_TOLERANCE
from itbench.metrics.signatures import sampling
from itbench_stimuli import GREY, SIZE

PERCENTAGES = (0, 25, 50, 75)
REPORTED_PERCENTAGE = 50
TILE_SIZE = 16
OCCLUDED = "occluded"
SELECTIVITY_CURVE, RATE_CURVE = "selectivity_by_occlusion", "rate_by_occlusion"
SIGNATURE = Signature(
    title="Selectivity kept under 50% occlusion",
    label="occlude",
    score="occluded_selectivity",
    condition="occlusion",
    probe=OCCLUDED,
    it_value="positive",
    it_text="positive, while the rate falls",
    source="Kovács, Vogels & Orban 1995",
    bibtex=r"""@article{kovacs1995selectivity,
  author = {Kov{\'a}cs, G. and Vogels, R. and Orban, G. A.},
  title = {Selectivity of macaque inferior temporal neurons for partially occluded shapes},
  journal = {Journal of Neuroscience},
  year = {1995}, volume = {15}, number = {3}, pages = {1984--1997},
  doi = {10.1523/JNEUROSCI.15-03-01984.1995}
}""",
    bounds=(-1, 1),
)
CAPTION = (
    "Each unit's tuning over the objects, and its rate to its best one, as grey tiles cover "
    "more of the image. The rate is undefined for signed responses."
)


def build_occlusion(selection: ObjectSelection, seed: int) -> Condition:
    """Cover 0 to 3 tiles of every 2 x 2 block in mid-grey. All objects share the masks."""
    block_count = SIZE // TILE_SIZE // 2
    orders = create_rng("occlusion").permuted(np.tile(np.arange(4), (block_count**2, 1)), axis=1)
    tiles = (
        orders.reshape(block_count, block_count, 2, 2).swapaxes(1, 2).reshape(2 * block_count, -1)
    )
    thresholds = 25 * tiles.repeat(TILE_SIZE, axis=0).repeat(TILE_SIZE, axis=1)
    presentations = [
        create_presentation(
            picture, np.where(thresholds < percentage, GREY, image), OCCLUDED, value=percentage
        )
        for picture, image in sampling.load_first_views(selection)
        for percentage in PERCENTAGES
    ]
    return create_condition(presentations, unit="percent")


def correlate_tuning(intact: FloatArray, occluded: FloatArray) -> float:
    """Return Pearson's r between (object, unit) z-scores, averaged over the selective units.

    A unit that is constant under occlusion counts as 0.
    """
    intact, occluded = intact - intact.mean(axis=0), occluded - occluded.mean(axis=0)
    deviations = np.sqrt([np.square(scores).mean(axis=0) for scores in (intact, occluded)])
    is_selective = deviations > TIE_TOLERANCE
    scales = np.where(is_selective.all(axis=0), deviations.prod(axis=0), np.inf)
    correlations = (intact * occluded).mean(axis=0) / scales
    return sampling.compute_ratio(correlations.sum(), is_selective[0].sum())


def score_signature(responses: Responses) -> Iterator[Score]:
    rows = sampling.get_object_rows(responses, OCCLUDED).T
    scores = sampling.sample_z_scores(responses, rows)
    rates = sampling.sample_relative_rates(responses, rows)
    reported = scores[PERCENTAGES.index(REPORTED_PERCENTAGE)]
    values = sampling.compute_jackknife(
        lambda is_included: correlate_tuning(scores[0, is_included], reported[is_included]),
        len(responses.objects),
    )
    yield Score(OCCLUDED, SIGNATURE.score, values)
    weights = sampling.compute_best_object_weights(rates[0])
    for index, percentage in enumerate(PERCENTAGES):
        kept = sampling.compute_ratio((weights * rates[index]).sum(), (weights * rates[0]).sum())
        yield Score(OCCLUDED, RATE_CURVE, kept, percentage)
        correlation = correlate_tuning(scores[0], scores[index])
        yield Score(OCCLUDED, SELECTIVITY_CURVE, correlation, percentage)


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    return [sampling.create_condition_spec(SIGNATURE, build_occlusion, "0 to 75 percent occluded")]

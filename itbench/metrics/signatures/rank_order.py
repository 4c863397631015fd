"""A neuron's rank order of objects is preserved across position (Li et al. 2009)."""

from collections.abc import Iterator

import numpy as np

from itbench.core.names import Probe
from itbench.core.responses import Responses, Score
from itbench.core.signature import Signature
from itbench.measures.arrays import BoolArray, FloatArray
from itbench.measures.readouts import TIE_TOLERANCE
from itbench.metrics.signatures import sampling

MIN_OBJECT_COUNT = 4
"""Two remain to be ranked without the best one and the one that the jackknife omits."""
SIGNATURE = Signature(
    title="Rank order of objects across position",
    label="rank",
    score="rank_order",
    condition=sampling.POSITION_CONDITION,
    probe=Probe.TRAIN,
    it_value=0.35,
    it_text="measured by itbench, 0.35 in it-zhang-desimone and 0.18 (views) in it-freiwald-tsao",
    source="Li, Cox, Zoccolan & DiCarlo 2009",
    bibtex="""@article{li2009response,
  author = {Li, Nuo and Cox, David D. and Zoccolan, Davide and DiCarlo, James J.},
  title = {What response properties do individual neurons need to underlie position and clutter
    ``invariant'' object recognition?},
  journal = {Journal of Neurophysiology},
  year = {2009}, volume = {102}, number = {1}, pages = {360--376},
  doi = {10.1152/jn.90745.2008}
}""",
    bounds=(-1, 1),
)
CAPTION = (
    "Spearman's correlation between a unit's responses to the objects at two positions, "
    "without its best object. The dashed line is recorded IT, on its own stimuli."
)


def compute_rank_order(scores: FloatArray) -> FloatArray:
    """Return (object,) pseudo-values for (object, position, unit) z-scores.

    The measure is Spearman's correlation over objects, averaged over pairs of positions and over
    units. It omits each unit's best object, so that a detector of one object scores 0. A position
    at which all the other objects tie correlates 0 with every other.
    """
    object_count, position_count, unit_count = scores.shape
    if object_count < MIN_OBJECT_COUNT or not unit_count:
        return np.full(object_count, np.nan)

    def compare_with(reference: FloatArray) -> FloatArray:
        is_above, is_below = scores > reference + TIE_TOLERANCE, scores < reference - TIE_TOLERANCE
        return np.subtract(is_above, is_below, dtype=np.float32)

    # A sum of signs over objects is twice the centred rank, so omitting one subtracts its sign.
    all_ranks, means = sum(map(compare_with, scores)), scores.mean(axis=1)

    def correlate_positions(is_included: BoolArray) -> float:
        candidates = np.where(is_included[:, None], means, -np.inf)
        best = (candidates >= candidates.max(axis=0) - TIE_TOLERANCE).argmax(axis=0)
        best_scores = scores[best, :, np.arange(unit_count)].T.copy()
        ranks = all_ranks - sum(map(compare_with, scores[~is_included]), compare_with(best_scores))
        ranks *= (is_included[:, None] & (np.arange(object_count)[:, None] != best))[:, None]
        norms = np.sqrt(np.einsum("opu,opu->pu", ranks, ranks))
        totals = np.einsum("opu,pu->ou", ranks, 1 / np.where(norms > 0, norms, np.inf))
        pair_sum = np.square(totals).sum(dtype=np.float64) - np.count_nonzero(norms)
        return float(pair_sum / (unit_count * position_count * (position_count - 1)))

    return sampling.compute_jackknife(correlate_positions, object_count)


def score_signature(responses: Responses) -> Iterator[Score]:
    scores = sampling.sample_z_scores(responses, sampling.get_grid_rows(responses))
    yield Score(SIGNATURE.probe, SIGNATURE.score, compute_rank_order(scores))

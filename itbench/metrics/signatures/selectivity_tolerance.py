"""More selective neurons are less tolerant (Zoccolan et al. 2007)."""

from collections.abc import Iterator

import numpy as np

from itbench.core.names import Probe
from itbench.core.responses import Responses, Score
from itbench.core.signature import Signature
from itbench.measures.arrays import BoolArray, FloatArray
from itbench.metrics.signatures import sampling

MIN_UNIT_COUNT = 3
_MIN_SPREAD = 1e-5
"""The standard deviation over units below which a quantity varies only by rounding error."""
SIGNATURE = Signature(
    title="Correlation of selectivity with tolerance",
    label="sel-tol",
    score="selectivity_tolerance",
    condition=sampling.POSITION_CONDITION,
    it_value="negative",
    source="Zoccolan, Kouh, Poggio & DiCarlo 2007",
    bibtex="""@article{zoccolan2007tradeoff,
  author = {Zoccolan, Davide and Kouh, Minjoon and Poggio, Tomaso and DiCarlo, James J.},
  title = {Trade-off between object selectivity and tolerance in monkey inferotemporal cortex},
  journal = {Journal of Neuroscience},
  year = {2007}, volume = {27}, number = {45}, pages = {12292--12307},
  doi = {10.1523/JNEUROSCI.1897-07.2007}
}""",
    bounds=(-1, 1),
)
CAPTION = (
    "Pearson's correlation, over units, between selectivity among objects and tolerance to "
    "position. Shading has IT's sign."
)


def correlate_selectivity_with_tolerance(grid: FloatArray, held_out: FloatArray) -> FloatArray:
    """Return (object,) pseudo-values of Pearson's r over units, for (object, position, unit) rates.

    Tolerance is the best object's mean rate at its other positions in `grid`, over its peak.
    Selectivity is 1 - sum(mean(r)^2) / sum(mean(r^2)), with means over objects and sums over the
    positions in `held_out`. Separate images keep one high rate from moving both quantities.
    """
    peaks, powers = grid.max(axis=1), np.square(held_out).sum(axis=1)
    tolerances = (grid.sum(axis=1) - peaks) / (grid.shape[1] - 1) / np.where(peaks > 0, peaks, 1)

    def correlate_units(is_included: BoolArray) -> float:
        power = powers[is_included].mean(axis=0)
        is_active = (power > 0) & peaks[is_included].any(axis=0)
        if is_active.sum() < MIN_UNIT_COUNT:
            return np.nan
        weights = sampling.compute_best_object_weights(peaks[is_included])
        tolerance = (weights * tolerances[is_included]).sum(axis=0)[is_active]
        mean_power = np.square(held_out[is_included].mean(axis=0)).sum(axis=0)
        selectivity = 1 - mean_power[is_active] / power[is_active]
        if min(selectivity.std(), tolerance.std()) < _MIN_SPREAD:
            return np.nan
        return float(np.corrcoef(selectivity, tolerance)[0, 1])

    return sampling.compute_jackknife(correlate_units, len(grid))


def score_signature(responses: Responses) -> Iterator[Score]:
    grid_rows = sampling.get_grid_rows(responses)
    rows = np.hstack([grid_rows, sampling.get_object_rows(responses, Probe.HELD_OUT)])
    grid, held_out = np.hsplit(
        sampling.sample_relative_rates(responses, rows), [grid_rows.shape[1]]
    )
    values = correlate_selectivity_with_tolerance(grid, held_out)
    yield Score(SIGNATURE.probe, SIGNATURE.score, values)

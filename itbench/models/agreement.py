"""Whether two sets of responses are equal up to rounding, or up to noise between trials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Trials = list[dict[str, NDArray[np.float32]]]
_RANGE_TOLERANCE = 1e-3
_MAGNITUDE_TOLERANCE = 1e-5


def compute_tolerances(rates: NDArray[Any], *, same_batch: bool) -> NDArray[np.float64]:
    """Return the largest difference that rounding explains, for each unit of (image, unit) rates.

    Repeating the same batch permits only an error relative to the unit's own rates. Another batch
    or process changes the order of summation, which adds an error relative to the layer's typical
    unit. A mostly zero unit shows little of its input's scale, so it always has that term.
    """
    ranges = rates.max(axis=0).astype(float) - rates.min(axis=0)
    magnitudes = np.abs(rates).max(axis=0).astype(float)
    is_rectified = (rates == 0).mean(axis=0) >= 0.5
    cancellation_error = _MAGNITUDE_TOLERANCE * _compute_typical_scale(magnitudes)
    if same_batch:
        relative_error = 2 * float(np.finfo(np.float32).eps)
        layer_error = np.where(is_rectified, cancellation_error, 0)
    else:
        relative_error = _MAGNITUDE_TOLERANCE
        limit = np.where(is_rectified, np.inf, 0.1 * ranges)
        summation_error = _RANGE_TOLERANCE * _compute_typical_scale(ranges)
        layer_error = cancellation_error + np.minimum(summation_error, limit)
    return np.asarray(_RANGE_TOLERANCE * ranges + relative_error * magnitudes + layer_error)


def are_trials_separated(reference: Trials, other: Trials, rows: list[int]) -> bool:
    """Return whether some layer of `other` differs from these `rows` of `reference`.

    Every distance between the sets must exceed every distance within one. For two sets of 8 trials
    from one distribution, the probability of that is at most 2 / C(16, 8), or 0.00016.
    """
    from scipy.spatial.distance import cdist, pdist

    for name in reference[0]:
        expected, actual = (np.array([t[name] for t in trials]) for trials in (reference, other))
        tolerances = compute_tolerances(expected.mean(axis=0), same_batch=False)
        if not (np.abs(actual - expected[:, rows]) <= tolerances).all():
            first, second = (rates.reshape(len(rates), -1) for rates in (expected[:, rows], actual))
            if cdist(first, second).min() > max(pdist(first).max(), pdist(second).max()):
                return True
    return False


def _compute_typical_scale(scales: NDArray[np.float64]) -> float:
    """Return the maximum, capped at 10 times the median of the nonzero values."""
    nonzero = scales[scales > 0]
    if not nonzero.size:
        return 0.0
    return float(min(nonzero.max(), 10 * np.quantile(nonzero, 0.5, method="lower")))

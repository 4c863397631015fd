"""Moments and correlations of arrays in which NaN marks a missing value."""

from collections.abc import Iterator

import numpy as np
import scipy  # loads a subpackage on first use, which shortens the start of every process

from itbench.measures.arrays import BoolArray, FloatArray, IntArray

MIN_CORRELATION_SIZE = 3
_VARIANCE_TOLERANCE = 1e-6
"""The fraction of a column's variance that the rounding error of a float32 regression explains."""


def average_finite(values: FloatArray, axis: int = 0) -> FloatArray:
    """Return the mean of the finite values along `axis`; NaN, without a warning, if none is."""
    is_finite = np.isfinite(values)
    counts = is_finite.sum(axis=axis)
    sums = values.sum(axis=axis, dtype=np.float64, where=is_finite)
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def compute_column_moments(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each column's mean and standard deviation, which is exactly 0 if it is constant."""
    is_finite = np.isfinite(values)
    counts = np.maximum(is_finite.sum(axis=0), 1)
    origins = np.nan_to_num(np.fmin.reduce(values, axis=0)).astype(np.float64)
    shifted = np.where(is_finite, values - origins, 0)
    means = shifted.sum(axis=0) / counts
    shifted -= means * is_finite
    return origins + means, np.sqrt(np.einsum("ij,ij->j", shifted, shifted) / counts)


def correlate_columns(predicted: FloatArray, observed: FloatArray) -> FloatArray:
    """Return Pearson r for each column, over the rows that are finite in both arrays.

    It is 0 if `predicted` is constant, and NaN if `observed` is, or has fewer than 3 rows.
    """
    is_shared, (first, second) = _standardise_shared_rows(predicted, observed)
    counts = is_shared.sum(axis=0)
    correlations = (first * second).sum(axis=0) / np.maximum(counts, 1)
    is_defined = second.any(axis=0) & (counts >= MIN_CORRELATION_SIZE)
    return np.where(is_defined, np.clip(correlations, -1, 1), np.nan)


def correlate_without_clusters(
    first: FloatArray, second: FloatArray, clusters: IntArray
) -> FloatArray:
    """Return (cluster, column) Pearson r over the rows outside each cluster; 0 where undefined.

    `clusters` numbers each row's cluster from 0.
    """
    is_shared, (x, y) = _standardise_shared_rows(first, second)
    membership = scipy.sparse.csr_array((np.ones(len(x)), (clusters, np.arange(len(x)))))
    counts, sum_x, sum_y, sum_xx, sum_yy, sum_xy = (
        terms.sum(axis=0) - membership @ terms for terms in (is_shared, x, y, x * x, y * y, x * y)
    )
    counts = np.maximum(counts, 1)
    squares_x, squares_y = sum_xx - sum_x**2 / counts, sum_yy - sum_y**2 / counts
    is_defined = np.minimum(squares_x, squares_y) > _VARIANCE_TOLERANCE * counts
    norms = np.sqrt(np.where(is_defined, squares_x * squares_y, np.inf))
    return np.asarray((sum_xy - sum_x * sum_y / counts) / norms)


def remove_covariate(
    first: FloatArray, second: FloatArray, covariate: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the residuals of each column's z-scores, after regression on that of `covariate`.

    Their correlation is the partial correlation. They are NaN in a row that any array lacks, and
    throughout a column that is a linear function of the covariate.
    """
    is_shared, (x, y, z) = _standardise_shared_rows(first, second, covariate)

    def compute_residuals(scores: FloatArray) -> FloatArray:
        slopes = np.einsum("ij,ij->j", scores, z) / np.maximum(is_shared.sum(axis=0), 1)
        is_defined = is_shared & (1 - slopes**2 > _VARIANCE_TOLERANCE)
        return np.where(is_defined, scores - slopes * z, np.nan)

    return compute_residuals(x), compute_residuals(y)


def _standardise_shared_rows(*arrays: FloatArray) -> tuple[BoolArray, list[FloatArray]]:
    """Return where all `arrays` are finite, and their z-scores there; 0 where undefined."""
    is_shared = np.logical_and.reduce([np.isfinite(array) for array in arrays])
    scores = (standardise_columns(np.where(is_shared, array, np.nan)) for array in arrays)
    return is_shared, [np.where(np.isnan(array), 0, array) for array in scores]


def standardise_columns(values: FloatArray) -> FloatArray:
    """Return float64 z-scores; NaN throughout a constant column."""
    means, deviations = compute_column_moments(values)
    return np.asarray((values - means) / np.where(deviations > 0, deviations, np.nan))


def group_equal_rows(masks: BoolArray) -> Iterator[tuple[BoolArray, list[int]]]:
    """Yield each distinct row of `masks`, with the indices at which it occurs."""
    groups: dict[bytes, list[int]] = {}
    for index, mask in enumerate(masks):
        groups.setdefault(mask.tobytes(), []).append(index)
    return ((masks[indices[0]], indices) for indices in groups.values())

"""Representational similarity analysis: dissimilarity matrices (RDMs) and their correlation.

An RDM is a vector over the pairs of `list_pairs`.
"""

from collections.abc import Iterator
from math import isqrt

import numpy as np
import scipy  # loads a subpackage on first use, which shortens the start of every process
from scipy.sparse import csr_array

from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.correlation import (
    MIN_CORRELATION_SIZE,
    correlate_columns,
    group_equal_rows,
    standardise_columns,
)
from itbench.measures.fold_designs import iter_unit_blocks

MAX_PAIRS = 2**23
"""Every pair of up to 4,096 images."""
MAX_RESAMPLED_PAIRS = 2**19
"""Every pair of up to 1,024 images."""
_RESAMPLES_PER_BATCH = 64
_ROWS_PER_BLOCK = 1024
_DISTANCE_DECIMALS = 12
"""Distances that differ only by rounding error must tie in the ranks."""
_VARIANCE_TOLERANCE = 1e-12


def list_pairs(image_count: int) -> IntArray:
    """Return (pair, 2) image indices in `squareform` order.

    Above `MAX_PAIRS`, they are a seeded sample in which all images occur equally often, to within
    one. It changes a correlation by less than 0.001.
    """
    indices = np.arange(image_count, dtype=np.int32)
    keys = np.random.default_rng(0).permutation(indices)
    partner_count = 2 * MAX_PAIRS // max(image_count - 1, 1)
    blocks = []
    for start in range(0, image_count, _ROWS_PER_BLOCK):
        rows = indices[start : start + _ROWS_PER_BLOCK, None]
        is_selected = (rows < indices) & ((keys[rows] + keys) % image_count < partner_count)
        blocks.append(np.add(np.argwhere(is_selected), (start, 0), dtype=np.int32))
    return np.concatenate(blocks)


def select_pairs(rdms: FloatArray, pairs: IntArray) -> FloatArray:
    """Return the entries of complete (subject, pair) `rdms` at ascending (pair, 2) indices."""
    image_count = (1 + isqrt(1 + 8 * rdms.shape[1])) // 2
    first, second = pairs.T
    return rdms[:, first * (2 * image_count - first - 3) // 2 + second - 1]


def compute_dissimilarities(features: FloatArray, *, standardise: bool = True) -> FloatArray:
    """(image, unit) -> (pair,): 1 - Pearson r between images.

    `standardise` z-scores each unit first, and omits constant units. A pair uses the units that
    are not NaN for either image, and is NaN if either image is constant over them.
    """
    pairs = list_pairs(len(features))
    products = np.zeros(len(pairs))
    # The count, sum and sum of squares: of each image, or of each side of a pair if NaN occurs.
    has_nan = bool(np.isnan(features.min()))
    moments = np.zeros((2, 3, len(pairs)) if has_nan else (3, len(features)))
    for block in _iter_pattern_blocks(features, standardise):
        if has_nan:
            masks, block = np.isfinite(block).astype(np.float64), np.nan_to_num(block)
            for power, values in enumerate((masks, block, block**2)):
                _add_inner_products(moments[0, power], values, masks, pairs)
                _add_inner_products(moments[1, power], masks, values, pairs)
        else:
            moments[0] += block.shape[1]
            moments[1:] += block.sum(axis=1), np.einsum("iu,iu->i", block, block)
        _add_inner_products(products, block, block, pairs)
    for counts, sums, squares in moments if has_nan else [moments]:
        sums /= np.sqrt(np.maximum(counts, 1))
        variations = squares - sums**2
        variations[variations <= _VARIANCE_TOLERANCE * squares] = np.nan
        np.sqrt(variations, out=squares)
    for index, combine in ((1, np.subtract), (2, np.divide)):
        first, second = moments[:, index] if has_nan else moments[index][pairs.T]
        combine(products, first * second, out=products)
    return np.asarray(np.clip(1 - products, 0, 2).round(_DISTANCE_DECIMALS))


def _add_inner_products(
    totals: FloatArray, left: FloatArray, right: FloatArray, pairs: IntArray
) -> None:
    """Add `left[i] @ right[j]` for each pair (i, j), without an (image, image) matrix."""
    for start in range(0, len(left), _ROWS_PER_BLOCK):
        end = start + _ROWS_PER_BLOCK
        span = slice(*np.searchsorted(pairs[:, 0], np.array([start, end], pairs.dtype)))
        first, second = (pairs[span] - start).T
        totals[span] += (left[start:end] @ right[start:].T)[first, second]


def _iter_pattern_blocks(features: FloatArray, standardise: bool) -> Iterator[FloatArray]:
    """Yield float64 blocks of units, without an offset that would cancel in the variances."""
    origins = 0 if standardise else np.fmin.reduce(features, axis=1, keepdims=True)
    for columns in iter_unit_blocks(features):
        if standardise:
            block = standardise_columns(features[:, columns])
            yield block[:, np.isfinite(block).any(axis=0)]
        else:
            yield np.subtract(features[:, columns], origins, dtype=np.float64)


def correlate_rdms(model_rdm: FloatArray, neural_rdm: FloatArray) -> float:
    """Return Spearman's correlation over the pairs that are finite in both (pair,) arrays."""
    is_shared = np.isfinite(model_rdm) & np.isfinite(neural_rdm)
    if is_shared.sum() < MIN_CORRELATION_SIZE:
        return np.nan
    first, second = (scipy.stats.rankdata(rdm[is_shared]) for rdm in (model_rdm, neural_rdm))
    return float(correlate_columns(first[:, None], second[:, None])[0])


def bootstrap_rsa(
    model_rdms: FloatArray, neural_rdms: FloatArray, stimuli: IntArray, resample_count: int
) -> FloatArray:
    """Return (model, 1 + resample) Spearman correlations, averaged over subjects.

    `stimuli` has each image's stimulus index. Entry 0 uses every stimulus once, and the others use
    `draw_image_counts`. The pairs of a stimulus with itself are omitted, as are NaN pairs and a
    subject that shares fewer than 3 pairs with a model. A constant RDM gives 0.

    Above `MAX_RESAMPLED_PAIRS`, the resamples use a seeded sample of that many pairs, shifted by
    the sample's error in entry 0. That widens the interval slightly.
    """
    images = list_pairs(len(stimuli))
    if (is_repeat := np.equal(*stimuli[images.T])).any():
        neural_rdms = np.where(is_repeat, np.nan, neural_rdms)
    counts = draw_image_counts(int(stimuli.max()) + 1, resample_count)[:, stimuli]
    if len(images) <= MAX_RESAMPLED_PAIRS:
        return _correlate_resamples(model_rdms, neural_rdms, images, counts)
    sample = np.sort(np.random.default_rng(1).choice(len(images), MAX_RESAMPLED_PAIRS, False))
    draws = _correlate_resamples(
        model_rdms[:, sample], neural_rdms[:, sample], images[sample], counts
    )
    values = _correlate_resamples(model_rdms, neural_rdms, images, counts[:1])
    return np.clip(draws - draws[:, :1] + values, -1, 1)


def draw_image_counts(image_count: int, resample_count: int) -> IntArray:
    """Return (1 + resample, image) multiplicities, seeded by `image_count`; row 0 is all ones."""
    rng = np.random.default_rng(image_count)
    counts = np.ones((1 + resample_count, image_count), np.int16)
    for row in counts[1:]:
        row[:] = np.bincount(rng.integers(image_count, size=image_count), minlength=image_count)
    return counts


def _correlate_resamples(
    model_rdms: FloatArray, neural_rdms: FloatArray, images: IntArray, counts: IntArray
) -> FloatArray:
    """Return (model, resample) means over subjects, grouping RDMs that have the same NaN pairs."""
    sums = np.zeros((len(model_rdms), len(counts)))
    subject_counts = np.zeros((len(model_rdms), 1))
    for model_mask, models in group_equal_rows(np.isfinite(model_rdms)):
        for neural_mask, subjects in group_equal_rows(np.isfinite(neural_rdms)):
            is_shared = model_mask & neural_mask
            if is_shared.sum() >= MIN_CORRELATION_SIZE:
                sums[models] += _sum_correlations(
                    [model_rdms[model][is_shared] for model in models],
                    [neural_rdms[subject][is_shared] for subject in subjects],
                    images[is_shared],
                    counts,
                )
                subject_counts[models] += len(subjects)
    return np.clip(sums / np.where(subject_counts > 0, subject_counts, np.nan), -1, 1)


def _sum_correlations(
    model_rdms: list[FloatArray], neural_rdms: list[FloatArray], images: IntArray, counts: IntArray
) -> FloatArray:
    """Return (model, resample) sums over subjects, for finite RDMs. Each RDM is sorted once.

    The sum is one weighted product of the model's unit-length ranks with the sum of the subjects'.
    """
    # Imported here, because numba is slow to import.
    from itbench.measures.rank_kernels import compute_weighted_ranks, sum_weighted_products

    models = [_sort_pairs(rdm, images) for rdm in model_rdms]
    subjects = [_sort_pairs(rdm, images) for rdm in neural_rdms]
    adjacency = csr_array((np.ones(len(images)), images.T), shape=(counts.shape[1],) * 2)
    width = min(len(counts), _RESAMPLES_PER_BATCH)
    ranks, neural_ranks = np.empty((2, len(images), width), np.float32)
    sums = np.empty((len(models), len(counts)))
    for start in range(0, len(counts), width):
        resamples = np.arange(start, start + width) % len(counts)
        batch = np.ascontiguousarray(counts[resamples].T, np.float32)
        totals = (adjacency @ batch * batch).sum(axis=0)
        neural_ranks[:] = 0
        for subject in subjects:
            squares = compute_weighted_ranks(*subject, batch, totals, ranks)
            ranks *= _invert_lengths(squares).astype(np.float32)
            neural_ranks += ranks
        for index, model in enumerate(models):
            squares = compute_weighted_ranks(*model, batch, totals, ranks)
            products = sum_weighted_products(images, batch, ranks, neural_ranks)
            sums[index, resamples] = products * _invert_lengths(squares)
    return sums


def _sort_pairs(rdm: FloatArray, images: IntArray) -> tuple[IntArray, IntArray]:
    """Return the `pairs` and `tie_ends` arguments of `compute_weighted_ranks`."""
    order = np.argsort(rdm).astype(np.int32)
    tie_ends = np.append(1 + np.flatnonzero(np.diff(rdm[order])), len(rdm))
    return np.column_stack([order, images[order]]), tie_ends


def _invert_lengths(squares: FloatArray) -> FloatArray:
    return np.asarray(1 / np.sqrt(np.where(squares > 0, squares, np.inf)))

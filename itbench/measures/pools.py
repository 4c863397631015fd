"""Which units a readout may see, and on what scale."""

from collections.abc import Iterator

import numpy as np

from itbench.measures.arrays import (
    NOISE_FLOOR,
    BoolArray,
    FloatArray,
    IntArray,
    compute_layer_scale,
)

DUPLICATE_CORRELATION = 1 - 1e-4
MIN_RELATIVE_RANGE = 1e-4
"""The least range / magnitude of a unit, over the layer's: 6 digits resolve 10 levels in it."""
KEY_LENGTH_SCALE = 0.03
"""The distance between two units' normalised responses at which their sort keys decorrelate.

A larger value resists coarser rounding, but undersamples clusters of similar units.
"""
_FREQUENCY_COUNT = 32
_BLOCK_SIZE = 4096


def standardise_rates(rates: FloatArray, training: FloatArray) -> FloatArray:
    """Clip each cell to its training range, then z-score it there. A constant cell becomes 0."""
    low, high = training.min(axis=0), training.max(axis=0)
    mean = training.mean(axis=0, dtype=np.float64)
    deviations = training - mean
    spread = np.sqrt(np.einsum("iu,iu->u", deviations, deviations) / len(training))
    scores: FloatArray = np.minimum(np.maximum(rates, low), high) - mean
    scores /= np.where(_find_varying_units(np.stack([low, high])), spread, np.inf)
    return scores


def draw_pools(
    rates: FloatArray, training_rows: IntArray, size: int, count: int, rng: np.random.Generator
) -> Iterator[IntArray]:
    """Yield `count` random pools of at most `size` units, each in random order.

    A pool's units vary over `training_rows`, and none duplicates another there.
    """
    training = rates[training_rows]
    units = np.flatnonzero(_find_varying_units(training))
    orders = draw_unit_orders(rates, count, rng, units)
    vectors = _normalise_units(training.take(units, axis=1)).T
    # Grouping exact duplicates first keeps the pairwise comparison short in a saturated layer.
    projections = vectors @ rng.standard_normal(len(training))
    _, groups = np.unique(projections.round(12), return_inverse=True)
    vectors = np.ascontiguousarray(vectors, np.float32)
    for order in orders:
        first = np.full(len(groups), len(groups))
        np.minimum.at(first, groups[order], np.arange(len(order)))
        is_first = first[groups[order]] == np.arange(len(order))
        yield units[_select_distinct_units(vectors, order[is_first], size)]


def draw_unit_orders(
    rates: FloatArray, count: int, rng: np.random.Generator, units: IntArray | None = None
) -> IntArray:
    """Return (count, unit) random permutations that are locally constant in `rates[:, units]`.

    Each sorts the units by one sample of a Gaussian process over their normalised responses,
    built from random Fourier features. Every unit's key is standard normal, and is independent of
    its index, gain and offset. Rounding moves a key slightly, so it can only swap adjacent units.
    """
    frequencies = rng.standard_normal((_FREQUENCY_COUNT, len(rates))) / KEY_LENGTH_SCALE
    coefficients = rng.standard_normal((2, count, _FREQUENCY_COUNT))
    units = np.arange(rates.shape[1]) if units is None else units
    blocks = (rates.take(b, axis=1) for b in np.array_split(units, len(units) // _BLOCK_SIZE + 1))
    phases = np.hstack([frequencies @ _normalise_units(b) for b in blocks], dtype=np.float32)
    return np.argsort(coefficients[0] @ np.cos(phases) + coefficients[1] @ np.sin(phases), axis=1)


def _find_varying_units(rates: FloatArray) -> BoolArray:
    """Return which units vary by more than rounding error, both absolute and relative."""
    low, high = rates.min(axis=0).astype(np.float64), rates.max(axis=0).astype(np.float64)
    ranges = high - low
    relative_ranges = ranges / np.where(ranges > 0, np.maximum(-low, high), np.inf)
    return np.asarray(
        (ranges > NOISE_FLOOR * compute_layer_scale(ranges))
        & (relative_ranges > MIN_RELATIVE_RANGE * compute_layer_scale(relative_ranges))
    )


def _normalise_units(rates: FloatArray) -> FloatArray:
    """Return (image, unit) rates with each unit's mean 0 and norm 1, or 0 if it is constant."""
    centred: FloatArray = rates - rates.mean(axis=0, dtype=np.float64)
    norms = np.sqrt(np.einsum("iu,iu->u", centred, centred))
    centred /= np.where(norms > 0, norms, np.inf)
    return centred


def _select_distinct_units(vectors: FloatArray, candidates: IntArray, size: int) -> IntArray:
    """Return the first `size` of the `candidates` whose `vectors` duplicate no selected one."""
    kept = candidates[:0]
    for start in range(0, len(candidates), 256):
        block = candidates[start : start + 256]
        block = block[(vectors[block] @ vectors[kept].T <= DUPLICATE_CORRELATION).all(axis=1)]
        is_duplicate = np.tril(vectors[block] @ vectors[block].T > DUPLICATE_CORRELATION, -1)
        is_kept = np.ones(len(block), bool)
        for index in np.flatnonzero(is_duplicate.any(axis=1)):
            is_kept[index] = not (is_duplicate[index] & is_kept).any()
        kept = np.concatenate([kept, block[is_kept]])
        if len(kept) >= size:
            break
    return kept[:size]

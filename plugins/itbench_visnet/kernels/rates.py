"""Turn a layer's activations into rates. The layer's side is a multiple of `_HALF_BLOCK_SIZE`."""

import numpy as np

from itbench_simd import (
    Vector,
    add_vectors,
    compare_vectors,
    fill_vector,
    find_first_lane,
    load_vector,
    multiply_add,
    multiply_vectors,
    select_maxima,
    select_minima,
    store_vector,
    subtract_vectors,
)
from itbench_visnet.kernels import LANE_COUNT, FloatArray, IndexArray, compile_ordered_kernel

_BLOCK_SIZE, _HALF_BLOCK_SIZE = 64, 32
_MAX_SORTED_COUNT = 64
_MAX_BISECTIONS = 24


@compile_ordered_kernel
def subtract_surround(
    activation: FloatArray, side: int, taps: FloatArray, centre: np.float32
) -> FloatArray:
    """Return centre * activation, less its periodic correlation with outer(taps, taps).

    There are an odd number of `taps`, and at most `side` + 1. Two rows are summed at a time.
    """
    half_width, drive = len(taps) // 2, np.empty_like(activation)
    rows = (np.arange(-half_width, side + half_width) + side) % side * side
    lines = np.empty((2, 3 * side), np.float32)  # three periods of each row
    zero, centres = fill_vector(0, _HALF_BLOCK_SIZE), fill_vector(centre, _HALF_BLOCK_SIZE)

    def load_block(array: FloatArray, start: int) -> Vector:
        return load_vector(array, start, _HALF_BLOCK_SIZE)

    for y in range(0, side, 2):
        for x in range(0, side, _HALF_BLOCK_SIZE):
            upper, lower, values = zero, zero, load_block(activation, rows[np.uint64(y)] + x)
            for k in range(len(taps)):
                tap = fill_vector(taps[k], _HALF_BLOCK_SIZE)
                upper = multiply_add(tap, values, upper)
                values = load_block(activation, rows[np.uint64(y + k + 1)] + x)
                lower = multiply_add(tap, values, lower)
            for start in range(x, 3 * side, side):
                store_vector(lines, start, upper)
                store_vector(lines, 3 * side + start, lower)
        for x in range(0, side, _HALF_BLOCK_SIZE):
            upper, lower, first = zero, zero, side + x - half_width
            for k in range(len(taps)):
                tap = fill_vector(taps[k], _HALF_BLOCK_SIZE)
                upper = multiply_add(tap, load_block(lines, first + k), upper)
                lower = multiply_add(tap, load_block(lines, 3 * side + first + k), lower)
            for start, surround in ((y * side + x, upper), ((y + 1) * side + x, lower)):
                excitation = multiply_vectors(centres, load_block(activation, start))
                store_vector(drive, start, subtract_vectors(excitation, surround))
    return drive


@compile_ordered_kernel
def list_indices_between(values: FloatArray, low: float, high: float) -> IndexArray:
    """Return the indices at which low <= value < high, with float32 bounds."""
    indices, count = np.empty(len(values), np.uint32), np.uint64(0)
    lows, highs = fill_vector(low, _BLOCK_SIZE), fill_vector(high, _BLOCK_SIZE)
    for start in range(0, len(values), _BLOCK_SIZE):
        block = load_vector(values, start, _BLOCK_SIZE)
        mask = compare_vectors(block, lows) & ~compare_vectors(block, highs)
        while mask:
            indices[count] = start + find_first_lane(mask)
            count += np.uint64(1)
            mask &= mask - np.uint64(1)
    return indices[:count]


@compile_ordered_kernel
def find_range(values: FloatArray) -> tuple[np.float32, np.float32]:
    """Return the minimum and maximum."""
    minima = maxima = load_vector(values, 0, _HALF_BLOCK_SIZE)
    for start in range(0, len(values), _HALF_BLOCK_SIZE):
        block = load_vector(values, start, _HALF_BLOCK_SIZE)
        minima, maxima = select_minima(minima, block), select_maxima(maxima, block)
    extremes = np.empty(_BLOCK_SIZE, np.float32)
    store_vector(extremes, 0, minima)
    store_vector(extremes, _HALF_BLOCK_SIZE, maxima)
    return extremes.min(), extremes.max()


@compile_ordered_kernel
def select_by_rank(values: FloatArray, rank: int, low: np.float32, high: np.float32) -> np.float32:
    """Return sorted(values)[rank], where `low` and `high` are the minimum and maximum.

    Bisection by counting is vectorised, and leaves few values to sort.
    """
    low_rank, high_rank, upper_bound = 0, len(values), np.float32(np.inf)
    for _ in range(_MAX_BISECTIONS):
        if high_rank - low_rank <= _MAX_SORTED_COUNT:
            break
        middle, count = np.float32(0.5) * (low + high), np.int32(0)
        for index in range(len(values)):
            count = np.int32(count + np.int32(values[index] < middle))
        if count <= rank:
            low, low_rank = middle, int(count)
        else:
            high, upper_bound, high_rank = middle, middle, int(count)
    remaining = values[list_indices_between(values, float(low), float(upper_bound))]
    if rank - low_rank >= len(remaining):  # some values are not finite
        return np.float32(np.nan)
    return np.float32(np.sort(remaining)[rank - low_rank])


@compile_ordered_kernel
def scale_and_add(
    x: FloatArray, a: np.float32, y: FloatArray, b: np.float32, out: FloatArray
) -> None:
    """Set `out`, which may be `x` or `y`, to a * x + b * y."""
    x_gains, y_gains = fill_vector(a, LANE_COUNT), fill_vector(b, LANE_COUNT)
    for k in range(0, len(out), LANE_COUNT):
        first = multiply_vectors(x_gains, load_vector(x, k, LANE_COUNT))
        second = multiply_vectors(y_gains, load_vector(y, k, LANE_COUNT))
        store_vector(out, k, add_vectors(first, second))


@compile_ordered_kernel
def compute_exponents(
    drive: FloatArray, rank: int, beta: float, max_exponent: float
) -> tuple[IndexArray, FloatArray]:
    """Return 2 beta (threshold - drive) / range where it is at most `max_exponent`, with indices.

    The threshold is sorted(drive)[rank]. Both results are empty if `drive` is constant.
    """
    low, high = find_range(drive)
    if low == high:
        return np.empty(0, np.uint32), np.empty(0, np.float32)
    threshold, slope = select_by_rank(drive, rank, low, high), 2 * beta / np.float64(high - low)
    indices = list_indices_between(drive, float(threshold - max_exponent / slope), np.inf)
    exponents = np.empty(len(indices), np.float32)
    for k, index in enumerate(indices):
        exponents[k] = np.float32(slope) * (threshold - drive[index])
    return indices, exponents


@compile_ordered_kernel
def build_sigmoid_rates(indices: IndexArray, exponentials: FloatArray, size: int) -> FloatArray:
    """Return 1 / (1 + exponentials) at `indices`, and 0 elsewhere."""
    rates = np.zeros(size, np.float32)
    for k, index in enumerate(indices):
        rates[index] = np.float32(1) / (np.float32(1) + exponentials[k])
    return rates

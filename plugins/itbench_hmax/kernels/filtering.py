"""Resample, filter, inhibit and pool maps."""

import numpy as np
from numpy import float32, uint64

from itbench_hmax.kernels import BLOCK_SIZE, FloatArray, IndexArray, compile_kernel
from itbench_simd import (
    Vector,
    add_vectors,
    fill_vector,
    load_strided_vector,
    load_vector,
    multiply_add,
    select_maxima,
    store_vector,
)

# The vector width of `filter_image`.
POSITION_LANES = 16


@compile_kernel
def resample_rows(image: FloatArray, rows: IndexArray, weights: FloatArray) -> FloatArray:
    """Return out[i] = sum_k weights[i, k] * image[rows[i, k]], for a multiple of 4 taps."""
    out = np.zeros((len(rows), image.shape[1]), float32)
    for i in range(len(rows)):
        for k in range(0, rows.shape[1], 4):
            a, b = uint64(rows[i, k]), uint64(rows[i, k + 1])
            c, d = uint64(rows[i, k + 2]), uint64(rows[i, k + 3])
            wa, wb, wc, wd = weights[i, k], weights[i, k + 1], weights[i, k + 2], weights[i, k + 3]
            for x in range(image.shape[1]):
                out[i, x] += (
                    wa * image[a, x] + wb * image[b, x] + wc * image[c, x] + wd * image[d, x]
                )
    return out


@compile_kernel
def transpose_image(image: FloatArray) -> FloatArray:
    """Return a contiguous transpose. Reading eight rows at a time stays in the L1 cache."""
    height, width = image.shape
    if height < 8:
        return image.T.copy()
    out = np.empty((width, height), float32)
    for block in range(0, height, 8):
        y = min(block, height - 8)
        for x in range(width):
            store_vector(out, x * height + y, load_strided_vector(image, y * width + x, width, 8))
    return out


@compile_kernel
def _compute_inverse_norms(
    pixels: FloatArray, width: int, side: int, position_count: int
) -> FloatArray:
    """Return 1 / ||window|| at each position, or 0 for an all-zero window."""
    columns = np.zeros(position_count + side - 1, float32)
    for row in range(side):
        for x in range(len(columns)):
            columns[x] += pixels[uint64(row * width + x)] ** 2
    out = np.zeros(position_count, float32)
    for column in range(side):
        for x in range(position_count):
            out[x] += columns[uint64(column + x)]
    for x in range(position_count):
        out[x] = float32(0) if out[x] == 0 else float32(1) / np.sqrt(out[x])
    return out


@compile_kernel
def filter_image(image: FloatArray, filters: FloatArray) -> FloatArray:
    """Return |filter . window| / ||window|| as (filter, row, column), at the image's width.

    The filter count must be a multiple of 4. Filters must have an odd side and 180-degree
    rotational symmetry, so that the two pixels with the same weight can be added first.
    """
    count, side, _ = filters.shape
    width = image.shape[1]
    rows = len(image) - side + 1
    position_count = rows * width - side + 1
    pixels = np.concatenate((image.reshape(-1), np.zeros(POSITION_LANES, float32)))
    centre, last = side * side // 2, (side - 1) * (width + 1)
    # Rounding decides ties in inhibition and imprinting, so the order of the taps is fixed.
    taps = np.arange(centre + 1)
    taps[:centre] ^= taps[:centre] % 4 < 2
    weights = np.ascontiguousarray(filters.reshape(count, -1)[:, taps].T)
    offsets = taps // side * width + taps % side
    scale = _compute_inverse_norms(pixels, width, side, position_count)
    out = np.empty((count, rows * width), float32)
    block_size = 60 * POSITION_LANES
    sums = np.empty((4, block_size), float32)

    def add_tap(total: Vector, values: Vector, f: int, k: int) -> Vector:
        return multiply_add(
            fill_vector(weights[uint64(k), uint64(f)], POSITION_LANES), values, total
        )

    for start in range(0, position_count, block_size):
        block_length = min(block_size, position_count - start)
        for f in range(0, count, 4):
            for x in range(0, block_length, POSITION_LANES):
                zero = fill_vector(0, POSITION_LANES)
                values = load_vector(pixels, start + x + last // 2, POSITION_LANES)
                a, b = add_tap(zero, values, f, centre), add_tap(zero, values, f + 1, centre)
                c, d = add_tap(zero, values, f + 2, centre), add_tap(zero, values, f + 3, centre)
                for k in range(centre):
                    values = add_vectors(
                        load_vector(pixels, start + x + offsets[k], POSITION_LANES),
                        load_vector(pixels, start + x + last - offsets[k], POSITION_LANES),
                    )
                    a, b = add_tap(a, values, f, k), add_tap(b, values, f + 1, k)
                    c, d = add_tap(c, values, f + 2, k), add_tap(d, values, f + 3, k)
                store_vector(sums, x, a)
                store_vector(sums, block_size + x, b)
                store_vector(sums, 2 * block_size + x, c)
                store_vector(sums, 3 * block_size + x, d)
            for g in range(4):
                for x in range(block_length):
                    position = uint64(start + x)
                    out[f + g, position] = abs(sums[g, x]) * scale[position]
    for f in range(count):
        for x in range(position_count, rows * width):
            out[f, x] = np.nan
    return out.reshape(count, rows, width)


@compile_kernel
def inhibit_channels(maps: FloatArray, inhibition_fraction: float) -> None:
    """At each position, zero the channels below min + inhibition_fraction * (max - min)."""
    cells = maps.reshape(len(maps), -1)
    low, high = np.empty(BLOCK_SIZE, float32), np.empty(BLOCK_SIZE, float32)
    for start in range(0, cells.shape[1], BLOCK_SIZE):
        block_length = min(BLOCK_SIZE, cells.shape[1] - start)
        for x in range(block_length):
            low[x], high[x] = np.inf, -np.inf
        for channel in range(len(cells)):
            for x in range(block_length):
                value = cells[channel, uint64(start + x)]
                low[x], high[x] = min(low[x], value), max(high[x], value)
        for x in range(block_length):
            low[x] += float32(inhibition_fraction) * (high[x] - low[x])
        for channel in range(len(cells)):
            for x in range(block_length):
                value = cells[channel, uint64(start + x)]
                cells[channel, uint64(start + x)] = value * float32(not value < low[x])


@compile_kernel
def pool_maxima(maps: FloatArray, starts: IndexArray, stops: IndexArray, out: FloatArray) -> None:
    """Update out[c, i, j] with the non-NaN maximum of map c in row range i, column range j."""
    width, side = maps.shape[2], len(starts)
    row_count = len(maps) * side
    row_maxima = np.zeros((row_count + 7, width), float32)
    if width >= 16:
        _pool_rows(maps, starts, stops, row_maxima, 16)
    else:
        _pool_rows(maps, starts, stops, row_maxima, 1)
    # Each lane pools the columns of one row.
    maxima = np.empty(8, float32)
    cells, results = row_maxima.reshape(-1), out.reshape(row_count, side)
    for row in range(0, row_count, 8):
        for j in range(side):
            best = fill_vector(-np.inf, 8)
            for x in range(row * width + starts[j], row * width + stops[j]):
                best = select_maxima(best, load_strided_vector(cells, x, width, 8))
            store_vector(maxima, 0, best)
            for lane in range(min(8, row_count - row)):
                results[uint64(row + lane), j] = max(results[uint64(row + lane), j], maxima[lane])


@compile_kernel
def _pool_rows(
    maps: FloatArray, starts: IndexArray, stops: IndexArray, out: FloatArray, lanes: int
) -> None:
    """Set row (c, i) of `out` to the non-NaN maximum of map c's rows in range i."""
    _, height, width = maps.shape
    for channel in range(len(maps)):
        for i in range(len(starts)):
            for block in range(0, width, lanes):
                x, best = min(block, width - lanes), fill_vector(-np.inf, lanes)
                for row in range(channel * height + starts[i], channel * height + stops[i]):
                    best = select_maxima(best, load_vector(maps, row * width + x, lanes))
                store_vector(out, (channel * len(starts) + i) * width + x, best)

"""Compiled HMAX kernels. tests/hmax/test_equations.py has their NumPy references.

Maps are flattened, so that a loop over positions is contiguous and can be vectorised. Positions
where the window crosses a row boundary are computed and discarded. Indices are unsigned because
numba's negative-index check prevents vectorisation. NaN marks a missing value, so no kernel may
assume finite inputs.
"""

from typing import Any

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from itbench_simd import (
    Vector,
    add_vectors,
    fill_vector,
    load_strided_vector,
    load_vector,
    multiply_add,
    select_maxima,
    select_minima,
    store_vector,
    subtract_vectors,
)
from itbench_stimuli.compilation import make_kernel_decorator

FloatArray = NDArray[np.float32]
IndexArray = NDArray[np.intp]

# Positions per block, sized so that the partial sums fit in the L1 cache. A power of two would map
# several blocks to the same cache sets.
BLOCK_SIZE = 1088
# The number of afferents summed between checks for early termination of a block.
PRUNING_INTERVAL = 24
# The vector widths of `filter_image` and `compute_dense_scores`.
POSITION_LANES = 16
PATCH_LANES = 16

compile_kernel = make_kernel_decorator(fastmath={"contract", "reassoc"}, error_model="numpy")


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
def _read_four_values(row: NDArray[Any], k: int) -> tuple[Any, ...]:
    return row[k], row[k + 1], row[k + 2], row[k + 3]


@compile_kernel
def _compute_dot_product(a: tuple[Any, ...], b: tuple[Any, ...]) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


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


@compile_kernel
def _add_distances(
    cells: FloatArray, offsets: IndexArray, values: FloatArray, start: int, sums: FloatArray
) -> None:
    """Add the afferents' squared differences to `sums`, for consecutive positions from `start`."""
    afferents = len(offsets)
    for k in range(0, afferents - 7, 8):
        i, j = _read_four_values(offsets, k), _read_four_values(offsets, k + 4)
        u, v = _read_four_values(values, k), _read_four_values(values, k + 4)
        for x in range(len(sums)):
            sums[x] += _sum_squared_differences(cells, start + x, i, u) + _sum_squared_differences(
                cells, start + x, j, v
            )
    for k in range(afferents - afferents % 8, afferents):
        offset, value = start + offsets[k], values[k]
        for x in range(len(sums)):
            sums[x] += (cells[uint64(offset + x)] - value) ** 2


@compile_kernel
def _sum_squared_differences(
    cells: FloatArray, position: int, offsets: tuple[Any, ...], values: tuple[Any, ...]
) -> Any:
    differences = (
        cells[uint64(position + offsets[0])] - values[0],
        cells[uint64(position + offsets[1])] - values[1],
        cells[uint64(position + offsets[2])] - values[2],
        cells[uint64(position + offsets[3])] - values[3],
    )
    return _compute_dot_product(differences, differences)


@compile_kernel
def compute_distance_maps(
    maps: FloatArray, offsets: IndexArray, values: FloatArray, side: int
) -> FloatArray:
    """Return sparse patches' squared distances as (patch, row, column), at the map's width."""
    width = maps.shape[2]
    rows = width - side + 1
    cells = maps.reshape(-1)
    out = np.zeros((len(values), rows * width), float32)
    for patch in range(len(values)):
        sums = out[patch, : rows * width - side + 1]
        _add_distances(cells, offsets[patch], values[patch], 0, sums)
    return out.reshape(len(values), rows, width)


@compile_kernel
def update_global_minima(
    maps: FloatArray, offsets: IndexArray, values: FloatArray, side: int, best_values: FloatArray
) -> None:
    """Update `best_values` with each sparse patch's minimum non-NaN squared distance.

    Partial sums never decrease, so a block is skipped once none is below the current minimum.
    """
    width = maps.shape[2]
    rows = width - side + 1
    position_count = rows * width - side + 1
    cells = maps.reshape(-1)
    wrap_penalties, sums = np.empty(BLOCK_SIZE, float32), np.empty(BLOCK_SIZE, float32)
    # Viewed as unsigned integers, non-negative floats keep their order and NaN sorts last.
    sum_bits, best_bits = sums.view(np.uint32), best_values.view(np.uint32)
    for start in range(0, position_count, BLOCK_SIZE):
        block_length = min(BLOCK_SIZE, position_count - start)
        for x in range(block_length):
            wrap_penalties[x] = 0 if (start + x) % width < rows else np.inf
        for patch in range(len(values)):
            for x in range(block_length):
                sums[x] = wrap_penalties[x]
            for k in range(0, values.shape[1], PRUNING_INTERVAL):
                afferent_slice = slice(k, k + PRUNING_INTERVAL)
                _add_distances(
                    cells,
                    offsets[patch, afferent_slice],
                    values[patch, afferent_slice],
                    start,
                    sums[:block_length],
                )
                minimum_bits = best_bits[patch]
                for x in range(block_length):
                    minimum_bits = min(minimum_bits, sum_bits[x])
                if minimum_bits == best_bits[patch]:
                    break
            best_bits[patch] = minimum_bits


@compile_kernel
def update_local_minima(
    maps: FloatArray,
    offsets: IndexArray,
    values: FloatArray,
    boxes: IndexArray,
    best_values: FloatArray,
) -> None:
    """Update `best_values` with each sparse patch's minimum squared distance in its search box.

    A box is (patch, first row, last row, first column, last column). Positions are processed in 4 x
    4 tiles, and NaN distances are ignored.
    """
    width = maps.shape[2]
    cells = np.concatenate((maps.reshape(-1), np.zeros(4, float32)))
    tile = np.empty(4, float32)

    def add_distance(total: Vector, cell: int, value: Vector) -> Vector:
        difference = subtract_vectors(value, load_vector(cells, cell, 4))
        return multiply_add(difference, difference, total)

    for box in range(len(boxes)):
        patch = uint64(boxes[box, 0])
        top, bottom, left, right = boxes[box, 1], boxes[box, 2], boxes[box, 3], boxes[box, 4]
        best = best_values[patch]
        for row in range(top, bottom + 1, 4):
            p, q = row * width, min(row + 1, bottom) * width
            r, s = min(row + 2, bottom) * width, min(row + 3, bottom) * width
            for column in range(left, right + 1, 4):
                a = b = c = d = fill_vector(0, 4)
                for k in range(values.shape[1]):
                    cell, value = column + offsets[patch, k], fill_vector(values[patch, k], 4)
                    a, b = add_distance(a, p + cell, value), add_distance(b, q + cell, value)
                    c, d = add_distance(c, r + cell, value), add_distance(d, s + cell, value)
                minima = select_minima(select_minima(fill_vector(np.inf, 4), a), b)
                store_vector(tile, 0, select_minima(select_minima(minima, c), d))
                for lane in range(min(4, right + 1 - column)):
                    best = min(best, tile[lane])
        best_values[patch] = best


@compile_kernel
def compute_dense_scores(
    cells: FloatArray, windows: IndexArray, side: int, panels: FloatArray
) -> FloatArray:
    """Return each dense patch's maximum non-NaN x . P - ||x||^2 / 2 over the windows x.

    `cells` holds maps in (row, column, channel) order. A window is (first cell, row stride), and
    their count must be a multiple of 6. `panels` is (panel, afferent, `PATCH_LANES` patches).
    """
    afferent_count = panels.shape[1]
    row_length = afferent_count // side
    half_norms = np.empty(len(windows), float32)
    for n in range(len(windows)):
        total = float32(0)
        for row in range(side):
            start = windows[n, 0] + row * windows[n, 1]
            for k in range(row_length):
                total += cells[uint64(start + k)] ** 2
        half_norms[n] = total / 2

    def locate_row(n: int, row: int) -> Any:
        return windows[uint64(n), 0] + row * windows[uint64(n), 1]

    def add_product(total: Vector, cell: int, weights: Vector) -> Vector:
        return multiply_add(fill_vector(cells[uint64(cell)], PATCH_LANES), weights, total)

    def update_best(best: Vector, total: Vector, n: int) -> Vector:
        half_norm = fill_vector(half_norms[uint64(n)], PATCH_LANES)
        return select_maxima(best, subtract_vectors(total, half_norm))

    scores = np.empty(len(panels) * PATCH_LANES, float32)
    for panel in range(len(panels)):
        store_vector(scores, panel * PATCH_LANES, fill_vector(-np.inf, PATCH_LANES))
        for n in range(0, len(windows), 6):
            a = b = c = d = e = f = fill_vector(0, PATCH_LANES)
            for row in range(side):
                p, q, r = locate_row(n, row), locate_row(n + 1, row), locate_row(n + 2, row)
                s, t, u = locate_row(n + 3, row), locate_row(n + 4, row), locate_row(n + 5, row)
                first = panel * afferent_count + row * row_length
                for k in range(row_length):
                    weights = load_vector(panels, (first + k) * PATCH_LANES, PATCH_LANES)
                    a, b = add_product(a, p + k, weights), add_product(b, q + k, weights)
                    c, d = add_product(c, r + k, weights), add_product(d, s + k, weights)
                    e, f = add_product(e, t + k, weights), add_product(f, u + k, weights)
            best = load_vector(scores, panel * PATCH_LANES, PATCH_LANES)
            best = update_best(update_best(update_best(best, a, n), b, n + 1), c, n + 2)
            best = update_best(update_best(update_best(best, d, n + 3), e, n + 4), f, n + 5)
            store_vector(scores, panel * PATCH_LANES, best)
    return scores


@compile_kernel
def compute_squared_distances(points: FloatArray, centres: FloatArray) -> FloatArray:
    """Return squared distances as (point, centre), bit-identical for any batch size."""
    out = np.empty((len(points), len(centres)), float32)
    for i in range(len(points)):
        for j in range(len(centres)):
            total = float32(0)
            for k in range(points.shape[1]):
                total += (points[i, k] - centres[j, k]) ** 2
            out[i, j] = total
    return out

"""Distances between maps and patches, and between feature vectors."""

from typing import Any

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from itbench_hmax.kernels import BLOCK_SIZE, PATCH_LANES, FloatArray, IndexArray, compile_kernel
from itbench_simd import (
    Vector,
    fill_vector,
    load_vector,
    multiply_add,
    select_maxima,
    select_minima,
    store_vector,
    subtract_vectors,
)

# The number of afferents summed between checks for early termination of a block.
PRUNING_INTERVAL = 24


@compile_kernel
def _read_four_values(row: NDArray[Any], k: int) -> tuple[Any, ...]:
    return row[k], row[k + 1], row[k + 2], row[k + 3]


@compile_kernel
def _compute_dot_product(a: tuple[Any, ...], b: tuple[Any, ...]) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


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

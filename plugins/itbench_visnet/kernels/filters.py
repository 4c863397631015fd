"""Separable filters. An image is (y, x), or (y, x, image) for `LANE_COUNT` interleaved ones."""

import numpy as np
from numpy.typing import NDArray

from itbench_simd import (
    add_vectors,
    fill_vector,
    load_vector,
    multiply_add,
    multiply_vectors,
    store_vector,
    subtract_vectors,
)
from itbench_visnet.kernels import LANE_COUNT, FloatArray, compile_kernel, compile_ordered_kernel

_BLOCK_SIZE = 16
"""The elements of a row that each Gabor filter accumulates at once. No image is narrower."""


@compile_kernel
def _sum_shifted(
    total: FloatArray, values: FloatArray, shifts: NDArray[np.intp], taps: FloatArray
) -> None:
    """Set total[x] = sum_k taps[k] * values[shifts[k] + x], in the widest blocks that fit."""
    start = _sum_shifted_blocks(total, values, shifts, taps, 0, 64)
    if start < len(total):
        start = _sum_shifted_blocks(total, values, shifts, taps, start, 16)
        _sum_shifted_blocks(total, values, shifts, taps, start, 1)


@compile_kernel
def _sum_shifted_blocks(
    total: FloatArray,
    values: FloatArray,
    shifts: NDArray[np.intp],
    taps: FloatArray,
    start: int,
    lanes: int,
) -> int:
    """Fill whole blocks of `lanes` from `start`, and return the index after the last."""
    x = start
    while x + lanes <= len(total):
        sums = fill_vector(0, lanes)
        for k in range(len(taps)):
            shifted = load_vector(values, shifts[k] + x, lanes)
            sums = multiply_add(fill_vector(taps[k], lanes), shifted, sums)
        store_vector(total, x, sums)
        x += lanes
    return x


@compile_kernel
def _plan_passes(
    size: int, tap_count: int, stride: int, lanes: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], int]:
    """Return the offsets of the padded rows and of the taps in a line, and a line's length."""
    half_width, taps = tap_count // 2, np.arange(tap_count)
    rows = np.clip(np.arange(-half_width, size + half_width), 0, size - 1) * size * lanes
    phase_length = -(-len(rows) // stride) * lanes
    return rows, taps % stride * phase_length + taps // stride * lanes, phase_length * stride


@compile_kernel
def _arrange_line(
    lines: FloatArray, phases: FloatArray, first: int, geometry: tuple[int, int, int], lanes: int
) -> None:
    """Pad the line at `first` with its edge pixels, and split it into `stride` phases.

    Each tap then reads consecutive elements. With a stride of 1, `phases` must be `lines`.
    """
    size, half_width, stride = geometry
    left, right = first + half_width * lanes, first + (half_width + size - 1) * lanes
    for x in range(lanes, (half_width + 1) * lanes, lanes):
        store_vector(lines, left - x, load_vector(lines, left, lanes))
        store_vector(lines, right + x, load_vector(lines, right, lanes))
    if stride > 1:
        phase_length = -(-(size + 2 * half_width) // stride)
        for phase in range(stride):
            for x in range(phase_length):
                pixel = load_vector(lines, first + (x * stride + phase) * lanes, lanes)
                store_vector(phases, first + (phase * phase_length + x) * lanes, pixel)


@compile_kernel
def filter_separably(
    image: FloatArray, vertical: FloatArray, horizontal: FloatArray, stride: int
) -> FloatArray:
    """Correlate a square image with outer(vertical, horizontal), subsampled by `stride`.

    Both tap arrays must have the same odd length. Borders repeat the edge pixel.
    """
    size, half_width = len(image), len(vertical) // 2
    rows, columns, length = _plan_passes(size, len(vertical), stride, 1)
    pixels, line = image.ravel(), np.zeros(length, np.float32)
    phases = line if stride == 1 else np.empty_like(line)
    result = np.empty((size // stride, size // stride), np.float32)
    interior = line[half_width : half_width + size]
    for y in range(len(result)):
        _sum_shifted(interior, pixels, rows[y * stride :], vertical)
        _arrange_line(line, phases, 0, (size, half_width, stride), 1)
        _sum_shifted(result[y], phases, columns, horizontal)
    return result


@compile_kernel
def filter_even_gabors(
    images: FloatArray, taps: FloatArray, gains: FloatArray, maps: FloatArray
) -> None:
    """Fill (orientation, y, x, image) `maps` from 1 or `LANE_COUNT` interleaved `images`.

    The columns of `taps` are an envelope g, and its products with an axial cosine a, a diagonal
    cosine c and a diagonal sine s. With (v, h) for `filter_separably`, the maps are (g, a),
    (c, c) - (s, s), (a, g) and (c, c) + (s, s), less the axial or diagonal `gains` times (g, g).
    """
    if images.shape[2] == 1:
        _filter_even_lanes(images, taps, gains, maps, 1)
    else:
        _filter_even_lanes(images, taps, gains, maps, LANE_COUNT)


@compile_ordered_kernel
def _filter_even_lanes(
    images: FloatArray, taps: FloatArray, gains: FloatArray, maps: FloatArray, lanes: int
) -> None:
    """Compute one row at a time. The five filters share their loads and four vertical passes."""
    size, half_width, stride = len(images), len(taps) // 2, len(images) // maps.shape[1]
    rows, columns, length = _plan_passes(size, len(taps), stride, lanes)
    # The margin lets the last block of a row be read whole.
    lines = np.zeros((4, length + _BLOCK_SIZE), np.float32)
    phases = lines if stride == 1 else np.zeros_like(lines)
    for y in range(maps.shape[1]):
        _sum_columns(images, rows[y * stride :], taps, lines, half_width * lanes)
        for first in range(0, lines.size, lines.shape[1]):
            _arrange_line(lines, phases, first, (size, half_width, stride), lanes)
        _sum_lines(phases, columns, taps, gains, maps, y)


@compile_ordered_kernel
def _sum_columns(
    images: FloatArray, rows: NDArray[np.intp], taps: FloatArray, lines: FloatArray, start: int
) -> None:
    """Write the four vertical passes over `rows` into `lines`, from element `start`."""
    width, length = images.shape[1] * images.shape[2], lines.shape[1]
    for block in range(0, width, _BLOCK_SIZE):
        x = min(block, width - _BLOCK_SIZE)
        g = a = c = s = fill_vector(0, _BLOCK_SIZE)
        for k in range(len(taps)):
            pixels = load_vector(images, rows[k] + x, _BLOCK_SIZE)
            g = multiply_add(fill_vector(taps[k, 0], _BLOCK_SIZE), pixels, g)
            a = multiply_add(fill_vector(taps[k, 1], _BLOCK_SIZE), pixels, a)
            c = multiply_add(fill_vector(taps[k, 2], _BLOCK_SIZE), pixels, c)
            s = multiply_add(fill_vector(taps[k, 3], _BLOCK_SIZE), pixels, s)
        for index, total in enumerate((g, a, c, s)):
            store_vector(lines, index * length + start + x, total)


@compile_ordered_kernel
def _sum_lines(
    lines: FloatArray,
    columns: NDArray[np.intp],
    taps: FloatArray,
    gains: FloatArray,
    maps: FloatArray,
    y: int,
) -> None:
    """Write row `y` of `maps`, from the horizontal passes over the results of `_sum_columns`."""
    width, length = maps.shape[2] * maps.shape[3], lines.shape[1]
    axial_gain, diagonal_gain = (
        fill_vector(gains[0], _BLOCK_SIZE),
        fill_vector(gains[1], _BLOCK_SIZE),
    )
    last_block = np.empty(_BLOCK_SIZE, np.float32)
    for x in range(0, width, _BLOCK_SIZE):
        gg = ga = ag = cc = ss = fill_vector(0, _BLOCK_SIZE)
        for k in range(len(taps)):
            offset, envelope = columns[k] + x, fill_vector(taps[k, 0], _BLOCK_SIZE)
            g = load_vector(lines, offset, _BLOCK_SIZE)
            gg = multiply_add(envelope, g, gg)
            ga = multiply_add(fill_vector(taps[k, 1], _BLOCK_SIZE), g, ga)
            ag = multiply_add(envelope, load_vector(lines, offset + length, _BLOCK_SIZE), ag)
            c = load_vector(lines, offset + 2 * length, _BLOCK_SIZE)
            cc = multiply_add(fill_vector(taps[k, 2], _BLOCK_SIZE), c, cc)
            s = load_vector(lines, offset + 3 * length, _BLOCK_SIZE)
            ss = multiply_add(fill_vector(taps[k, 3], _BLOCK_SIZE), s, ss)
        axial_mean = multiply_vectors(axial_gain, gg)
        diagonal = subtract_vectors(cc, multiply_vectors(diagonal_gain, gg))
        results = (
            subtract_vectors(ga, axial_mean),
            subtract_vectors(diagonal, ss),
            subtract_vectors(ag, axial_mean),
            add_vectors(diagonal, ss),
        )
        for orientation, result in enumerate(results):
            start = (orientation * maps.shape[1] + y) * width + x
            if x + _BLOCK_SIZE <= width:
                store_vector(maps, start, result)
            else:
                store_vector(last_block, 0, result)
                for k in range(width - x):
                    store_vector(maps, start + k, load_vector(last_block, k, 1))


@compile_kernel
def interleave_images(images: FloatArray, lane_count: int) -> FloatArray:
    """Return (y, x, lane), less each image's first pixel. Lanes without an image are 0."""
    result = np.zeros((*images.shape[1:], lane_count), np.float32)
    for y in range(images.shape[1]):
        for lane in range(len(images)):
            offset = images[lane, 0, 0]
            for x in range(images.shape[2]):
                result[y, x, lane] = images[lane, y, x] - offset
    return result

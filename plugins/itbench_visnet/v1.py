"""The fixed input stage: Gabor filters at four frequencies and four orientations."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from itbench_visnet.kernels import DoubleArray, FloatArray
from itbench_visnet.kernels.filters import filter_even_gabors, filter_separably, interleave_images

RETINA_SIDE = 256
WAVELENGTHS = (2, 4, 8, 16)
COMPLEX_GRID_SIDE = 64
"""The side of the complex-cell grid."""
ENVELOPE_SIGMA = 0.39
"""The envelope's standard deviation in wavelengths, for a bandwidth of 1.5 octaves."""


def iter_v1_maps(
    images: FloatArray, lane_count: int, wavelengths: Sequence[int], pooling: float
) -> Iterator[FloatArray]:
    """Yield (orientation, y, x, lane) for each wavelength, with a lane for each of `images`.

    These are simple cells, sampled every max(1, wavelength // 4) pixels: each value represents two,
    which rectify its positive and negative parts. If `pooling` is nonzero they are complex cells,
    scaled to a maximum of 1, which normalises contrast.
    """
    # The filters have zero mean; subtracting an offset makes a uniform image exactly zero.
    if not pooling:
        interleaved = interleave_images(images, lane_count)
        yield from (apply_even_gabors(interleaved, w, _compute_stride(w)) for w in wavelengths)
        return
    shape = len(wavelengths), 4, COMPLEX_GRID_SIDE, COMPLEX_GRID_SIDE, lane_count
    maps = np.zeros(shape, np.float32)
    for lane, image in enumerate(images - images[:, :1, :1]):
        cells = np.array([compute_complex_cells(image, w, pooling) for w in wavelengths])
        maps[..., lane] = cells / peak if (peak := cells.max()) > 0 else cells
    yield from maps


@cache
def _build_gabor_taps(wavelength: int) -> tuple[FloatArray, ...]:
    """Return the envelope, and its products with axial and diagonal cosines and sines."""
    half_width = int(np.ceil(3 * ENVELOPE_SIGMA * wavelength))
    x = np.arange(-half_width, half_width + 1) / wavelength
    envelope = np.exp(-0.5 * (x / ENVELOPE_SIGMA) ** 2)
    waves = [wave(2 * np.pi * x * step) for step in (1, 0.5**0.5) for wave in (np.cos, np.sin)]
    return tuple((envelope / envelope.sum() * wave).astype(np.float32) for wave in (1, *waves))


@cache
def _build_even_filters(wavelength: int) -> tuple[FloatArray, FloatArray]:
    """Return the `taps` and `gains` of `filter_even_gabors`."""
    gaussian, cos, _, diagonal_cos, diagonal_sin = _build_gabor_taps(wavelength)
    gains = np.array([cos.sum(), diagonal_cos.sum() ** 2])
    return np.stack([gaussian, cos, diagonal_cos, diagonal_sin], axis=1), gains


def apply_even_gabors(image: FloatArray, wavelength: int, stride: int) -> FloatArray:
    """Return zero-mean cosine filter outputs at 0, 45, 90, 135 degrees: (orientation, y, x).

    A last axis of interleaved images is kept.
    """
    side, images = len(image) // stride, image.reshape(*image.shape[:2], -1)
    maps = np.empty((4, side, side, images.shape[2]), np.float32)
    filter_even_gabors(images, *_build_even_filters(wavelength), maps)
    return maps.reshape(4, side, side, *image.shape[2:])


def compute_energy(image: FloatArray, wavelength: int, stride: int) -> FloatArray:
    """Return the amplitude of `apply_even_gabors` and the sine filters in quadrature with it."""
    gaussian, _, sin, diagonal_cos, diagonal_sin = _build_gabor_taps(wavelength)
    cos_sin = filter_separably(image, diagonal_cos, diagonal_sin, stride)
    sin_cos = filter_separably(image, diagonal_sin, diagonal_cos, stride)
    horizontal = filter_separably(image, gaussian, sin, stride)
    vertical = filter_separably(image, sin, gaussian, stride)
    odd = np.stack([horizontal, sin_cos + cos_sin, vertical, sin_cos - cos_sin])
    even = apply_even_gabors(image, wavelength, stride)
    return np.asarray(np.sqrt(even * even + odd * odd))


def compute_complex_cells(image: FloatArray, wavelength: int, pooling: float) -> FloatArray:
    """Return each orientation's local energy minus the orientation mean: (orientation, y, x).

    Energy is pooled over a Gaussian with a standard deviation of `pooling` pixels, then square-
    rooted. A cell's rate is the positive part.
    """
    stride = _compute_stride(wavelength)
    pooling_matrix = _build_pooling_matrix(stride, pooling)
    energy = np.sqrt(pooling_matrix @ compute_energy(image, wavelength, stride) @ pooling_matrix.T)
    return np.asarray(energy - energy.mean(axis=0))


def _compute_stride(wavelength: int) -> int:
    return max(1, wavelength // 4)


@cache
def _build_pooling_matrix(stride: int, sd: float) -> FloatArray:
    centres = np.arange(0, RETINA_SIDE, RETINA_SIDE // COMPLEX_GRID_SIDE)
    distances = np.subtract.outer(centres, np.arange(0, RETINA_SIDE, stride))
    return build_gaussian_weights((distances / sd) ** 2, axis=1)


def build_gaussian_weights(squared_distances: DoubleArray, axis: int) -> FloatArray:
    """Return weights that sum to 1 along `axis`, for distances in standard deviations."""
    weights = np.exp(-0.5 * squared_distances)
    # These weights are below float32 precision, and subnormal numbers are slow.
    weights[weights < 1e-9] = 0
    return np.asarray(weights / weights.sum(axis=axis, keepdims=True), np.float32)

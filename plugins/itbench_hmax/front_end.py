"""S1 and C1: oriented filters on an image pyramid, and their maximum over position and scale."""

import hashlib
from functools import cache, lru_cache
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from itbench_hmax.architecture import FrontEnd, Gabor
from itbench_hmax.kernels import FloatArray, IndexArray
from itbench_hmax.kernels.filtering import (
    filter_image,
    inhibit_channels,
    resample_rows,
    transpose_image,
)
from itbench_hmax.maps import BOUNDARY_TOLERANCE, Grid, Level, pool_levels

# A uniform background leaves about 1e-7 of rounding error in S1, which must not be imprinted as a
# pattern. A one-pixel difference of 1/255 gives about 1e-4.
ROUNDING_TOLERANCE = 2e-6
LEVELS_PER_OCTAVE = 4
MAX_CACHED_BYTES = 2**27
"""About 1,700 images for `hmax`. A run shows most images to one instance for each seed."""


def compute_c1_levels(image: FloatArray, front_end: FrontEnd) -> list[Level]:
    """Return the C1 levels of one (y, x) image, finest band first."""
    level_indices = {level for level, _ in front_end.scales}
    pyramid = {
        level: compute_pyramid_level(image, front_end.frame, level) for level in level_indices
    }
    s1 = [_compute_s1(pyramid[level], side, front_end) for level, side in front_end.scales]
    c1 = [pool_levels(s1, band) for band in front_end.bands]
    for level in c1:
        level.values[level.values < ROUNDING_TOLERANCE] = 0
        if front_end.inhibition:
            inhibit_channels(level.values, front_end.inhibition)
    return c1


def compute_pyramid_level(image: FloatArray, frame: int, level: int) -> Level:
    """Return `image` scaled to fit a square `frame`, by antialiased bicubic resampling.

    It is centred, and padded with NaN.
    """
    spacing = 2 ** (level / LEVELS_PER_OCTAVE)
    grid = Grid(2 * int(frame / (2 * spacing)), spacing)
    pixel = frame / max(image.shape)
    for length in image.shape:
        resampled = resample_rows(image, *_compute_resampling_weights(Grid(length, pixel), grid))
        image = transpose_image(resampled)
    return Level(grid, image.clip(0, 1)[None])


@lru_cache(maxsize=256)
def _compute_resampling_weights(source: Grid, target: Grid) -> tuple[IndexArray, FloatArray]:
    """Return each target row's source rows and weights (Keys's cubic, a = -0.5)."""
    scale_factor = min(source.spacing / target.spacing, 1)
    count = int(np.ceil(4 / scale_factor - 1e-5))
    centres = source.to_index(target.compute_positions())[:, None]
    rows = np.ceil(centres - count / 2 - BOUNDARY_TOLERANCE).astype(np.intp) + np.arange(count)
    z = scale_factor * np.abs(rows - centres)
    weights = np.select(
        [z <= 1, z <= 2], [np.polyval([1.5, -2.5, 0, 1], z), np.polyval([-0.5, 2.5, -4, 2], z)]
    )
    weights /= weights.sum(axis=1, keepdims=True)
    nearest = rows.clip(0, source.side - 1)
    weights[(nearest == rows).sum(axis=1) < count / 2] = np.nan
    padding = ((0, 0), (0, -count % 4))
    return np.pad(nearest, padding), np.pad(weights, padding).astype(np.float32)


def _compute_s1(image: Level, side: int, front_end: FrontEnd) -> Level:
    rates = filter_image(
        image.values[0], build_filters(side, front_end.orientations, front_end.gabor)
    )
    if front_end.inhibition:
        inhibit_channels(rates, front_end.inhibition)
    return Level(image.grid.make_window_grid(side), rates)


@cache
def build_filters(side: int, orientations: int, gabor: Gabor | None) -> FloatArray:
    """Return zero-mean, unit-norm filters as (orientation, row, column), vertical first."""
    angle = np.pi * np.arange(orientations)[:, None, None] / orientations
    row, column = np.indices((side, side)) - side // 2
    across = column * np.cos(angle) - row * np.sin(angle)
    along = column * np.sin(angle) + row * np.cos(angle)
    if gabor is None:
        sigma = side / 4
        bank = ((across / sigma) ** 2 - 1) * np.exp(-(across**2 + along**2) / (2 * sigma**2))
    else:
        envelope = np.exp(-(across**2 + (gabor.aspect * along) ** 2) / (2 * gabor.sigma**2))
        disc = np.hypot(row, column) <= side / 2
        bank = disc * envelope * np.cos(2 * np.pi * across / gabor.wavelength)
    bank -= bank.mean(axis=(1, 2), keepdims=True)
    bank /= np.linalg.norm(bank, axis=(1, 2), keepdims=True)
    return np.asarray(bank, np.float32)


class View:
    """A (y, x) image, whose pixels are replaced by its C1 levels when those are first needed."""

    def __init__(self, image: FloatArray, front_end: FrontEnd) -> None:
        pixels = image.copy()
        self.digest = hashlib.sha256(pixels.data).hexdigest() + repr(pixels.shape)
        self._content: FloatArray | list[Level] = pixels
        self._front_end = front_end

    def get_c1(self) -> list[Level]:
        if isinstance(self._content, np.ndarray):
            self._content = get_cached_c1(self.digest, self._content, self._front_end)
        return self._content


def _count_bytes(levels: list[Level]) -> int:
    return sum(level.values.nbytes for level in levels)


@cached(
    LRUCache(MAX_CACHED_BYTES, _count_bytes),
    key=lambda digest, image, front_end: (digest, front_end),
    lock=Lock(),
)
def get_cached_c1(digest: str, image: FloatArray, front_end: FrontEnd) -> list[Level]:
    """C1 depends on no seed, so instances share it."""
    return compute_c1_levels(image, front_end)

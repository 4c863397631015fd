"""The image at several scales, each made from the original by antialiased bicubic resampling."""

from functools import lru_cache

import numpy as np

from itbench_hmax.kernels import FloatArray, IndexArray
from itbench_hmax.kernels.filtering import resample_rows, transpose_image
from itbench_hmax.maps import BOUNDARY_TOLERANCE, Grid, Level

LEVELS_PER_OCTAVE = 4


def compute_pyramid_level(image: FloatArray, frame: int, level: int) -> Level:
    """Return `image` scaled to fit a square `frame`, centred and padded with NaN."""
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

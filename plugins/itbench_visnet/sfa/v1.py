"""The fixed input stage: oriented energy, centre-surround contrast and luminance on one grid."""

from functools import cache

import numpy as np

from itbench_visnet.kernels import FloatArray
from itbench_visnet.kernels.filters import filter_separably
from itbench_visnet.v1 import RETINA_SIDE, build_gaussian_weights, compute_energy

GRID_SIDE, GRID_SPACING, POOLING_SIGMA = 14, 12, 6.0
"""The cells along a side, and their spacing and Gaussian pooling width in pixels."""
GRID_POSITIONS = (np.arange(GRID_SIDE) - (GRID_SIDE - 1) / 2) * GRID_SPACING
OCTAVES, ORIENTATIONS = 4, 4
_WAVELENGTH = 4
"""In pixels of each level of the pyramid, so 4 to 32 pixels of the image."""
_MARGIN = 32
"""The pixels at each edge that lie outside the model's visual field."""
_SURROUND_TAPS = np.exp(-0.5 * (np.arange(-5, 6) / 2) ** 2).astype(np.float32)
_SURROUND_TAPS /= _SURROUND_TAPS.sum()

# By channel: the energies, the ON and OFF contrasts at three octaves, and ON and OFF luminance.
_COUNTS = [ORIENTATIONS] * OCTAVES + [2] * 4
CHANNEL_COUNT = sum(_COUNTS)
_BASELINES = np.repeat([0.135] * 4 + [0.17] * 4, _COUNTS)
_SCALES = np.repeat([0.038] * 4 + [0.05, 0.06, 0.077, 0.116], _COUNTS)
"""The standard deviation of the compressed maps in the pretraining experience."""
_GAINS = np.repeat([1.2, 1, 1, 1, 0.9, 0.9, 0.9, 0.55], _COUNTS)
_CONTRAST_OCTAVES = np.repeat([1.5, 2.5, 3.5], 2)
_INHIBITION_OCTAVES, _INHIBITION_ORIENTATIONS = 1.0, 0.7
"""The widths of the inhibition between channels, in their steps."""
_NOISE_LEVEL = 0.001


def compute_v1_activations(images: FloatArray, inhibition: float) -> FloatArray:
    """Return (image, channel, position) deviations from the baseline rates."""
    maps = np.empty((len(images), CHANNEL_COUNT, GRID_SIDE, GRID_SIDE), np.float32)
    for index, image in enumerate(images):
        maps[index] = compute_pooled_maps(image)
    return apply_channel_inhibition(maps, inhibition)


def apply_channel_inhibition(maps: FloatArray, inhibition: float) -> FloatArray:
    """Compress the pooled maps, and subtract the energy of similar channels at each position."""
    compressed = np.sqrt(maps + np.float32(_NOISE_LEVEL)).reshape(-1, CHANNEL_COUNT, GRID_SIDE**2)
    compressed -= _BASELINES[:, None]
    return np.asarray(_build_inhibition_matrix(inhibition) @ compressed)


@cache
def _build_inhibition_matrix(inhibition: float) -> FloatArray:
    octaves, orientations = np.indices((OCTAVES, ORIENTATIONS)).reshape(2, -1)
    count, inhibited = len(octaves), np.concatenate([octaves, _CONTRAST_OCTAVES])
    distances = (np.subtract.outer(inhibited, octaves) / _INHIBITION_OCTAVES) ** 2
    steps = np.subtract.outer(orientations, orientations) % ORIENTATIONS
    distances[:count] += (np.minimum(steps, ORIENTATIONS - steps) / _INHIBITION_ORIENTATIONS) ** 2
    weights, matrix = np.exp(-0.5 * distances), np.eye(CHANNEL_COUNT)
    matrix[: len(inhibited), :count] -= inhibition * weights / weights.sum(axis=1, keepdims=True)
    return np.asarray(_GAINS[:, None] * matrix / _SCALES, np.float32)


def compute_pooled_maps(image: FloatArray) -> FloatArray:
    """Return (channel, y, x): energy by octave and orientation, then the ON and OFF channels."""
    level = image[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] - image.mean()
    energies, contrasts = [], []
    for octave in range(OCTAVES):
        energies.append(_pool_maps(compute_energy(level, _WAVELENGTH, 2)))
        if octave:
            surround = filter_separably(level, _SURROUND_TAPS, _SURROUND_TAPS, 1)
            contrasts.append(_pool_maps(_rectify_both(level - surround)))
        if octave == 2:
            luminance = _pool_maps(_rectify_both(level))
        rows = level[::2] + level[1::2]
        level = (rows[:, ::2] + rows[:, 1::2]) / 4
    return np.concatenate([*energies, *contrasts, luminance])


def _rectify_both(values: FloatArray) -> FloatArray:
    return np.asarray(np.maximum(np.stack([values, -values]), 0))


def _pool_maps(maps: FloatArray) -> FloatArray:
    weights = _build_pooling_matrix(maps.shape[-1])
    return weights @ maps @ weights.T


@cache
def _build_pooling_matrix(side: int) -> FloatArray:
    spacing = (RETINA_SIDE - 2 * _MARGIN) / side
    distances = np.subtract.outer(GRID_POSITIONS, (np.arange(side) - (side - 1) / 2) * spacing)
    return build_gaussian_weights((distances / max(POOLING_SIGMA, spacing / 2)) ** 2, axis=1)

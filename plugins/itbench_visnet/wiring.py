"""Convergent random connectivity between consecutive layers."""

from dataclasses import dataclass
from functools import cache, lru_cache
from statistics import NormalDist

import numpy as np

from itbench_visnet.kernels import (
    DoubleArray,
    IndexArray,
    NeuronIndexArray,
    connectivity,
)

RADIUS_IN_SD = 1.49
"""The radius, in standard deviations, that contains 67% of an isotropic 2-D Gaussian."""


@dataclass(frozen=True, eq=False)
class Wiring:
    """The connections between two layers of equal size. Instances of one seed share the arrays."""

    addresses: IndexArray
    """(neuron, synapse), ascending: 2**16 * source + the index among that source's targets."""
    starts: IndexArray
    targets: NeuronIndexArray
    """Source j projects to `targets[starts[j]:starts[j + 1]]`, in increasing order."""


def draw_state(rng: np.random.Generator) -> np.uint64:
    """Return the state of the generator that draws one set of connections."""
    return rng.integers(2**64, dtype=np.uint64)


@lru_cache(maxsize=3)  # one network's, since a run creates an instance for each condition
def build_wiring(state: np.uint64, side: int, count: int, radius: float) -> Wiring:
    """Return `count` connections onto each neuron, drawn as by `draw_origins`."""
    origins = draw_origins(state, side, grid=side, channels=1, count=count, radius=radius)
    starts, targets = connectivity.group_by_source(origins, side**2)
    origins.sort(axis=1)
    return Wiring(origins, starts, targets)


def draw_origins(
    state: np.uint64, side: int, *, grid: int, channels: int, count: int, radius: float
) -> IndexArray:
    """Return (neuron, synapse) indices of distinct nearby cells in a (channels, grid, grid) map.

    `radius` is a fraction of the map's width, increased if its disc has fewer than `count` cells.
    """
    sd = max(radius * grid, np.sqrt(count / channels / np.pi)) / RADIUS_IN_SD
    offsets = np.rint(sd * _compute_normal_quantiles()).astype(np.int32)
    return connectivity.draw_origins(state, offsets, side, grid, channels, count)


@cache
def _compute_normal_quantiles() -> DoubleArray:
    probabilities = (np.arange(connectivity.QUANTILE_COUNT) + 0.5) / connectivity.QUANTILE_COUNT
    return np.array([NormalDist().inv_cdf(probability) for probability in probabilities])

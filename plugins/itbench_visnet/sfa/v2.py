"""V2: unshared units at each position, in pools whose shared trace aligns their preferences."""

import numpy as np
from numpy.typing import NDArray

from itbench_visnet.kernels import FloatArray
from itbench_visnet.parameters import SfaParameters
from itbench_visnet.sfa import kernels
from itbench_visnet.sfa.history import compute_traces
from itbench_visnet.sfa.v1 import CHANNEL_COUNT, GRID_POSITIONS, GRID_SIDE
from itbench_visnet.v1 import build_gaussian_weights

SYNAPSE_COUNT = 8
THRESHOLD, SEMI_SATURATION = -0.4, 1.05
CRITICAL_PERIOD = 400
"""The episodes over which the learning rate falls to 0, so that later layers get a stable input."""


class V2:
    """The units of a pool read the same V1 channels, from independent random weights."""

    def __init__(self, parameters: SfaParameters, rng: np.random.Generator) -> None:
        self._parameters = parameters
        channel_orders = rng.random((parameters.pools, CHANNEL_COUNT)).argsort()
        self.channels = channel_orders[:, :SYNAPSE_COUNT].copy()
        self.weights = rng.standard_normal((*self.channels.shape, GRID_SIDE**2), np.float32)
        self.weights /= np.linalg.norm(self.weights, axis=1, keepdims=True)

    def compute_rates(self, inputs: FloatArray) -> FloatArray:
        """Return (frame, pool, position) for (frame, channel, position) `inputs`."""
        return kernels.compute_column_rates(
            inputs, self.channels, self.weights, np.float32(THRESHOLD), np.float32(SEMI_SATURATION)
        )

    def update_weights(
        self, inputs: FloatArray, rates: FloatArray, pool_scores: FloatArray, episode_index: int
    ) -> None:
        """Apply dw = eta * (y + gain * trace) * x, where the trace is that of the unit's pool."""
        remaining = 1 - episode_index / CRITICAL_PERIOD
        if remaining > 0 and self._parameters.v2_rate:
            traces = self._parameters.v2_trace * compute_traces(pool_scores)
            learning_rate = np.float32(self._parameters.v2_rate * remaining**2)
            kernels.update_column_weights(
                inputs, self.channels, self.weights, rates, traces, learning_rate
            )

    def export_synapses(self) -> tuple[FloatArray, NDArray[np.intp]]:
        """Return the weights and V1 indices, each as (unit, synapse)."""
        cells = np.add.outer(self.channels * GRID_SIDE**2, np.arange(GRID_SIDE**2))
        weights = self.weights.swapaxes(1, 2).reshape(-1, SYNAPSE_COUNT)
        return weights, cells.swapaxes(1, 2).reshape(weights.shape)


def build_pooling_weights(centres: NDArray[np.floating], sigma: float) -> FloatArray:
    """Return (position, centre) Gaussian weights that sum to 1, for (y, x) in pixels."""
    positions = GRID_POSITIONS[np.indices((GRID_SIDE, GRID_SIDE)).reshape(2, -1).T]
    squared_distances = ((positions[:, None] - centres) ** 2).sum(axis=2)
    return build_gaussian_weights(squared_distances / sigma**2, axis=0)

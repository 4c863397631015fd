"""V4: fixed pooling over position, then lateral inhibition that learns to cancel fast changes."""

import numpy as np
from numpy.typing import NDArray

from itbench_visnet.kernels import FloatArray
from itbench_visnet.parameters import SfaParameters
from itbench_visnet.sfa import kernels
from itbench_visnet.sfa.history import RunningMoments, compute_changes
from itbench_visnet.sfa.v2 import build_pooling_weights

INPUT_NOISE_VARIANCE = 0.015
"""Relative to an input's variance. It bounds the gains."""
RATE_TIME_CONSTANT = 60
"""In episodes."""
MAX_GAIN_ERROR = 3


class V4:
    """Each unit is inhibited by all earlier ones, so one sweep settles the layer.

    At the rule's fixed point, the deviations of the units from their traces are white. Unit 0 is
    silent: `export_synapses` gives it as the source of the synapses that a unit lacks.
    """

    def __init__(self, parameters: SfaParameters) -> None:
        count = parameters.pools
        self._rate = parameters.v4_rate
        self._pooling = build_pooling_weights(np.zeros((1, 2)), parameters.fovea)[:, 0]
        self.moments = RunningMoments(count, mean=count**-0.5, variance=0.1 / count)
        self.gains = (np.arange(count) > 0).astype(np.float32)
        self.weights = np.zeros((count, count), np.float32)

    def pool_rates(self, v2: FloatArray) -> FloatArray:
        """Return (frame, pool) sums over position, with norm 1 unless V2 is silent."""
        sums = (v2.reshape(-1, v2.shape[2]) @ self._pooling).reshape(v2.shape[:2])
        return np.asarray(sums / np.sqrt((sums * sums).sum(axis=1, keepdims=True) + 1e-12))

    def compute_activations(self, pool_scores: FloatArray) -> FloatArray:
        return kernels.apply_lateral_inhibition(pool_scores * self.gains, self.weights)

    def update_weights(self, activations: FloatArray, episode_index: int) -> None:
        """Apply dw = eta * d_i * d_j, where d is a unit's activation less its trace."""
        changes = compute_changes(activations)
        variances = (changes * changes).sum(axis=0)
        rate = self._rate / (RATE_TIME_CONSTANT + episode_index)
        # A larger step would overshoot the change that it cancels.
        rate = min(rate, len(changes) / (float(variances.sum()) + 1e-12))
        errors = np.minimum(variances + INPUT_NOISE_VARIANCE * self.gains**2 - 1, MAX_GAIN_ERROR)
        gain_factors = 1 / (1 + rate / 2 * errors)
        kernels.update_lateral_weights(self.weights, changes, np.float32(rate), gain_factors)
        self.gains *= gain_factors

    def export_synapses(self) -> tuple[FloatArray, NDArray[np.intp]]:
        """Return the lateral weights and their source indices, each as (unit, synapse)."""
        return self.weights, np.tril(np.indices(self.weights.shape)[1], -1)

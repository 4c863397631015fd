"""The two inferior temporal layers: TEO learns slow features, and TE combines them."""

import numpy as np

from itbench_visnet.kernels import FloatArray
from itbench_visnet.parameters import SfaParameters
from itbench_visnet.sfa.history import (
    RunningMoments,
    compute_averaging_rate,
    compute_changes,
    compute_traces,
)
from itbench_visnet.sfa.v2 import build_pooling_weights

RATE_TIME_CONSTANT = 250
"""In episodes."""
LATERAL_RATE = 1 / 70
MAX_POSTSYNAPTIC_TERM = 3
INITIAL_VARIANCE = 0.1
REGION_CENTRES = 26.0 * (np.indices((3, 3)).reshape(2, -1).T - 1)
REGION_SIGMA = 14.0
UNITS_PER_REGION = 112
THRESHOLD, SEMI_SATURATION, SOFTNESS = 0.26, 1.15, 0.15


class Teo:
    """Linear units that learn the slowest combinations of V4's by a trace rule.

    The lateral weights hold the covariance of the units' changes, and act on learning alone.
    """

    def __init__(self, parameters: SfaParameters, rng: np.random.Generator) -> None:
        shape = parameters.slow_units, parameters.pools
        self._rate = parameters.slow_rate
        self.weights = rng.standard_normal(shape, np.float32)
        self.weights *= (INITIAL_VARIANCE / parameters.pools) ** 0.5
        self.lateral_weights = INITIAL_VARIANCE * np.eye(parameters.slow_units, dtype=np.float32)

    def compute_activations(self, inputs: FloatArray) -> FloatArray:
        return inputs @ self.weights.T

    def update_weights(
        self, inputs: FloatArray, activations: FloatArray, episode_index: int
    ) -> None:
        """Apply dw = eta * (trace - M y / 2) * x, and move M toward d d', for d = y - trace."""
        changes = compute_changes(activations)
        self.lateral_weights += LATERAL_RATE * (changes.T @ changes - self.lateral_weights)
        terms = compute_traces(activations) - activations @ self.lateral_weights / 2
        terms, inputs = terms[1:].clip(-MAX_POSTSYNAPTIC_TERM, MAX_POSTSYNAPTIC_TERM), inputs[1:]
        rate = self._rate / (1 + episode_index / RATE_TIME_CONSTANT)
        rate /= float((inputs * inputs).sum()) / len(inputs) + 1e-12
        self.weights += rate * terms.T @ inputs


class Te:
    """Fixed random combinations of the slow features, with a weaker input from one region of V2.

    No weight learns. The scale of each input adapts to its history.
    """

    def __init__(self, parameters: SfaParameters, rng: np.random.Generator) -> None:
        region_count = len(REGION_CENTRES)
        self._bypass_gain = parameters.bypass
        self._pooling = build_pooling_weights(REGION_CENTRES, REGION_SIGMA)
        self._bypass_weights = rng.standard_normal(
            (region_count, parameters.pools, UNITS_PER_REGION), np.float32
        )
        self._bypass_weights /= parameters.pools**0.5
        self.weights = rng.standard_normal(
            (region_count * UNITS_PER_REGION, parameters.slow_units), np.float32
        )
        self.bypass_moments = RunningMoments(len(self.weights))
        self.mean_square = 1.0

    def compute_rates(self, slow: FloatArray, v2: FloatArray) -> FloatArray:
        squares = (slow * slow).sum(axis=1, keepdims=True)
        normalised = slow / np.sqrt(squares + SEMI_SATURATION**2 * self.mean_square + 1e-12)
        bypass = self.bypass_moments.standardise_values(self._compute_bypass_drives(v2))
        drives = normalised @ self.weights.T + self._bypass_gain * bypass
        return np.asarray(SOFTNESS * np.logaddexp(0, (drives - THRESHOLD) / SOFTNESS))

    def update_scales(self, slow: FloatArray, v2: FloatArray, episode_index: int) -> None:
        self.bypass_moments.update_moments(self._compute_bypass_drives(v2[:1]), episode_index)
        error = float((slow * slow).sum()) / len(slow) - self.mean_square
        self.mean_square += compute_averaging_rate(episode_index) * error

    def _compute_bypass_drives(self, v2: FloatArray) -> FloatArray:
        regions = np.sqrt(v2 @ self._pooling).transpose(2, 0, 1)
        drives = np.ascontiguousarray(regions) @ self._bypass_weights
        return np.asarray(drives.swapaxes(0, 1).reshape(len(v2), len(self.weights)))

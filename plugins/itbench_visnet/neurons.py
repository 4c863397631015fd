"""Convert activations to rates: competition, and optional adaptation, fatigue and grading."""

import numpy as np

from itbench_visnet.kernels import FloatArray
from itbench_visnet.kernels.rates import build_sigmoid_rates, compute_exponents, subtract_surround
from itbench_visnet.parameters import Parameters

RATE_FLOOR = 1e-3
"""Rates below this are set to 0, so that the next layer can skip them."""
_FLOOR_LOGIT = float(np.log(1 / RATE_FLOOR - 1))
RECOVERY_RATE = 0.01
"""The update rate, per presentation, of the fatigue state and the mean winner drive."""


class Competition:
    """Competition among the neurons of the layer with zero-based index `layer`."""

    def __init__(self, parameters: Parameters, layer: int) -> None:
        side, sigma, delta = parameters.side, parameters.sigma[layer], parameters.delta[layer]
        # Taps beyond 4 sigma are below float32 precision.
        half_width = min(int(4 * sigma), side // 2)
        distances = np.abs(np.arange(-half_width, half_width + 1))
        profile = np.exp(-((distances / sigma) ** 2))
        # Taps at +/- side // 2 wrap onto the same neuron.
        profile[distances == side // 2] /= 2
        self._side, self._taps = side, (np.sqrt(delta) * profile).astype(np.float32)
        self._centre = np.float32(1 + delta * profile.sum() ** 2)
        self._rank = round((1 - parameters.active[layer]) * (side**2 - 1))
        self._beta = float(parameters.beta[layer])

    def apply_inhibition(self, activation: FloatArray) -> FloatArray:
        """Filter with -delta exp(-(a^2 + b^2) / sigma^2), its centre set so that it sums to 1."""
        return subtract_surround(activation, self._side, self._taps, self._centre)

    def compute_rates(self, drive: FloatArray) -> FloatArray:
        """Return y = 1 / (1 + exp(-2 beta (drive - threshold))), with `drive` scaled to 0..1.

        The threshold is a percentile of `drive`. If `drive` is constant, all rates are 0.
        """
        indices, exponents = compute_exponents(drive, self._rank, self._beta, _FLOOR_LOGIT)
        return build_sigmoid_rates(indices, np.exp(exponents), len(drive))


class Neurons:
    """Convert a trainable layer's activations to rates. By default, by competition alone."""

    def __init__(self, parameters: Parameters, layer: int) -> None:
        self._competition = Competition(parameters, layer)
        self._adaptation = parameters.adaptation[layer - 1]
        self._fatigue, self._graded = parameters.fatigue[layer - 1], parameters.graded
        self.presentation_count = 0
        self.thresholds = np.zeros(parameters.side**2, np.float32)
        self._recent_rates = np.zeros(parameters.side**2, np.float32)
        self.mean_winner_drive = 0.0

    @property
    def has_state(self) -> bool:
        """Whether a training presentation affects later rates."""
        return bool(self._adaptation or self._fatigue or self._graded)

    def compute_rates(self, activation: FloatArray) -> FloatArray:
        """Return the rates without fatigue, leaving the state unchanged."""
        drive = self._compute_drive(activation)
        rates = self._competition.compute_rates(drive)
        if self.mean_winner_drive > 0:
            # Competition always selects winners; scaling lowers the rates of weak matches.
            rates *= np.clip(drive / self.mean_winner_drive, 0, 1)
        return rates

    def compute_training_rates(self, activation: FloatArray) -> FloatArray:
        """Return the rates that update the trace, and update all running means."""
        self.presentation_count += 1
        drive = self._compute_drive(activation)
        if self._fatigue:
            # Suppress recent winners, so that similar objects recruit different neurons.
            adapted_drive = np.asarray(drive / (1 + self._fatigue * self._recent_rates), np.float32)
            rates = self._competition.compute_rates(adapted_drive)
            self._recent_rates += RECOVERY_RATE * (rates - self._recent_rates)
        else:
            rates = self._competition.compute_rates(drive)
        if self._adaptation:
            self.thresholds += self._compute_step_size(self._adaptation) * (
                activation - self.thresholds
            )
        if self._graded and (total := rates.sum()):
            winner_drive = float(rates @ drive / total)
            self.mean_winner_drive += self._compute_step_size(RECOVERY_RATE) * (
                winner_drive - self.mean_winner_drive
            )
        return rates

    def reset_fatigue(self) -> None:
        """Reset the fatigue state to zero."""
        self._recent_rates[:] = 0

    def _compute_drive(self, activation: FloatArray) -> FloatArray:
        excess = activation - self.thresholds if self._adaptation else activation
        return self._competition.apply_inhibition(excess)

    def _compute_step_size(self, rate: float) -> float:
        """Return the running mean's step size: a cumulative mean up to 1 / rate presentations."""
        return max(rate, 1 / self.presentation_count)

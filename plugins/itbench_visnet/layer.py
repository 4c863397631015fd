"""A trainable layer: a projection, neurons and the trace learning rule."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from itbench_visnet.kernels import FloatArray
from itbench_visnet.kernels.rates import scale_and_add
from itbench_visnet.neurons import Neurons
from itbench_visnet.parameters import Parameters
from itbench_visnet.projection import Projection
from itbench_visnet.training import Trainer
from itbench_visnet.wiring import build_wiring, draw_state

SYNAPSES_PER_NEURON = 400


class Layer:
    """V4, TEO or TE, for an `index` of 1, 2 or 3."""

    def __init__(self, parameters: Parameters, index: int, rng: np.random.Generator) -> None:
        side, radius = parameters.side, parameters.radius[index] / 128
        wiring = build_wiring(draw_state(rng), side, SYNAPSES_PER_NEURON, radius)
        self.projection = Projection(wiring, rng)
        self.neurons = Neurons(parameters, index)
        self._size, self._clear_trace = side**2, parameters.clear_trace
        self._alpha = parameters.alpha[index - 1]
        self._eta = 0 if parameters.rule == "hebb" else parameters.eta[index - 1]
        self._uses_previous_trace = parameters.rule == "trace"

    def respond(self, inputs: FloatArray) -> FloatArray:
        return self.neurons.compute_rates(self.projection.compute_activation(inputs))

    def train(
        self,
        inputs: Sequence[FloatArray],
        episodes: Sequence[NDArray[np.intp]],
        is_last: bool = False,
    ) -> list[FloatArray]:
        """Apply dw = alpha * trace * x, with trace = (1 - eta) * y + eta * trace.

        The trace rule uses the trace before the current presentation, and the same-step rule the
        trace after it. The Hebb rule is the same-step rule with eta = 0.

        Return the trained layer's rates for `inputs`, or none if it `is_last`.
        """
        # The same-step rule reads the weights between updates, and adapting neurons take turns.
        can_skip = self._uses_previous_trace and not self.neurons.has_state
        trainer = Trainer(self.projection, inputs, sum(map(len, episodes)), can_skip)
        trace = np.zeros(self._size, np.float32)
        uses_last_rates = self.neurons.has_state or not self._clear_trace
        self.neurons.reset_fatigue()
        for episode in episodes:
            if self._clear_trace:
                trace[:] = 0
            else:  # arithmetic on subnormal numbers is slow
                trace[trace < 1e-12] = 0
            for count, index in enumerate(episode, 1):
                if self._uses_previous_trace:
                    activation = trainer.update_weights(index, self._alpha * trace)
                    if uses_last_rates or count < len(episode):
                        self._update_trace(trace, activation)
                else:
                    self._update_trace(trace, trainer.compute_activation(index))
                    trainer.update_weights(index, self._alpha * trace)
        activations = map(trainer.compute_activation, range(0 if is_last else len(inputs)))
        rates = [self.neurons.compute_rates(activation) for activation in activations]
        trainer.flush_weights()
        return rates

    def _update_trace(self, trace: FloatArray, activation: FloatArray) -> None:
        rates = self.neurons.compute_training_rates(activation)
        scale_and_add(trace, np.float32(self._eta), rates, np.float32(1 - self._eta), trace)

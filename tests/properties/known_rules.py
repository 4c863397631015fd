"""Small two-layer networks, dense or convolutional, with learning rules of a known locality."""

import numpy as np

import itbench
from itbench.models.audit.observation import OBJECTS, VIEWS

SIDE = 8
_RNG = np.random.default_rng(0)
_OBJECTS = _RNG.integers(192, size=(OBJECTS, 1, SIDE, SIDE))
IMAGES = _OBJECTS + _RNG.integers(64, size=(OBJECTS, VIEWS, SIDE, SIDE))
IMAGES = IMAGES.reshape(-1, SIDE, SIDE).astype(np.uint8)


def compute_retina(images):
    step = images.shape[1] // SIDE
    return 2.0 * images.values[:, ::step, ::step].reshape(len(images), -1).astype(float) - 1


class Layer:
    """Kernels that are applied at each row of `origins`. A single row gives a dense layer."""

    def __init__(self, rng, origins, kernel_count):
        self.origins = origins
        self.kernels = rng.standard_normal((kernel_count, origins.shape[1]))
        self.kernels /= np.linalg.norm(self.kernels, axis=1, keepdims=True)
        self.bias = np.zeros(kernel_count)
        self.threshold = np.full(kernel_count, 0.2)
        self.first_moment, self.second_moment = np.zeros((2, *self.kernels.shape))

    def compute_rates(self, inputs):
        """Return (frame, position, kernel) for (frame, unit) `inputs`."""
        return np.maximum(inputs[:, self.origins] @ self.kernels.T + self.bias, 0)

    def correlate_inputs(self, factors, inputs):
        """Return (frame, position, kernel) `factors` x input, as a mean over positions."""
        patches = inputs[:, self.origins].reshape(-1, self.origins.shape[1])
        return factors.reshape(len(patches), -1).T @ patches / len(self.origins)

    def propagate_error(self, errors, kernels, input_count):
        gradient = np.zeros((len(errors), input_count))
        np.add.at(gradient, (slice(None), self.origins), errors @ kernels)
        return gradient

    def add_normalised(self, change):
        self.kernels += change
        self.kernels /= np.linalg.norm(self.kernels, axis=1, keepdims=True)


class Network:
    """A subclass defines `update_layer`, or `learn_episode` if its layers interact."""

    def __init__(self, seed=0, convolutional=False):
        self.rng, self.step_count = np.random.default_rng(seed), 0
        grid = np.arange(SIDE**2).reshape(SIDE, SIDE)
        if convolutional:
            patches = np.lib.stride_tricks.sliding_window_view(grid, (4, 4))[::2, ::2]
            rows = np.arange(9 * 8).reshape(3, -1)
            geometry = (patches.reshape(9, 16), 8), (rows, 8)
        else:
            geometry = (grid.reshape(1, -1), 48), (np.arange(48)[None], 48)
        self.layers = [Layer(self.rng, *each) for each in geometry]

    def compute_layers(self, inputs):
        """Yield each layer with its inputs and rates."""
        for layer in self.layers:
            rates = layer.compute_rates(inputs)
            yield layer, inputs, rates
            inputs = rates.reshape(len(rates), -1)

    def respond(self, images):
        lower, upper = (rates for *_, rates in self.compute_layers(compute_retina(images)))
        return itbench.layered({"lower": lower, "upper": upper})

    def train(self, experience):
        inputs = compute_retina(experience.images)
        for episode in experience.episodes:
            self.step_count += 1
            self.learn_episode(inputs[episode])

    def learn_episode(self, inputs):
        for arguments in list(self.compute_layers(inputs)):
            self.update_layer(*arguments)

    def synapses(self):
        def expand_layer(layer):
            weights = np.tile(layer.kernels, (len(layer.origins), 1))
            return weights, np.repeat(layer.origins, len(layer.kernels), axis=0)

        lower, upper = map(expand_layer, self.layers)
        return [
            itbench.Synapses("lower", "retina", *lower, compute_retina),
            itbench.Synapses("upper", "lower", *upper),
        ]


class WithState(itbench.Stateful):
    state_attributes = (
        "step_count",
        *(
            f"layers.{index}.{name}"
            for index in range(2)
            for name in ("kernels", "bias", "threshold", "first_moment", "second_moment")
        ),
    )


def add_state(rule):
    """Return a subclass of `rule` that has `get_state` and `set_state`."""
    return type(rule.__name__, (rule, WithState), {})


class Hebb(Network):
    def update_layer(self, layer, inputs, rates):
        layer.add_normalised(0.001 * layer.correlate_inputs(rates, inputs))


class Oja(Network):
    def update_layer(self, layer, inputs, rates):
        decay = (rates**2).mean(axis=1).sum(axis=0)[:, None] * layer.kernels
        layer.kernels += 0.001 * (layer.correlate_inputs(rates, inputs) - decay)


class Bcm(Network):
    def update_layer(self, layer, inputs, rates):
        layer.kernels += 0.001 * layer.correlate_inputs(rates * (rates - layer.threshold), inputs)
        layer.threshold += 0.2 * ((rates**2).mean(axis=(0, 1)) - layer.threshold)


class Trace(Network):
    def update_layer(self, layer, inputs, rates):
        lags = np.subtract.outer(*[np.arange(len(rates))] * 2)
        traces = np.tensordot(np.tril(0.5 ** np.abs(lags)), rates, 1)
        layer.add_normalised(0.001 * layer.correlate_inputs(traces, inputs))


class EligibilityTrace(Network):
    """The trace persists between episodes, as a momentum does."""

    def update_layer(self, layer, inputs, rates):
        layer.first_moment += 0.1 * (layer.correlate_inputs(rates, inputs) - layer.first_moment)
        layer.add_normalised(0.002 * layer.first_moment)


class Lpl(Network):
    """A predictive term, and a Hebbian one on the rate less its running mean."""

    def update_layer(self, layer, inputs, rates):
        factors = rates[:-1] - rates[1:] + 0.5 * (rates[1:] - layer.threshold)
        layer.add_normalised(0.002 * layer.correlate_inputs(factors * (rates[1:] > 0), inputs[1:]))
        layer.threshold += 0.05 * (rates.mean(axis=(0, 1)) - layer.threshold)


class HebbWithBias(Hebb):
    def update_layer(self, layer, inputs, rates):
        super().update_layer(layer, inputs, rates)
        layer.bias += 0.01 * (0.1 - rates.mean(axis=(0, 1)))


class StochasticHebb(Network):
    """Active neurons learn with a random gain, so each layer shifts the other's draws."""

    def update_layer(self, layer, inputs, rates):
        factors = rates.copy()
        factors[rates > 0] *= self.rng.uniform(0.5, 1.5, np.count_nonzero(rates))
        layer.add_normalised(0.001 * layer.correlate_inputs(factors, inputs))


class UnseededHebb(StochasticHebb):
    def train(self, experience):
        self.rng = np.random.default_rng()
        super().train(experience)


def compute_contrastive_gradient(rates, negatives):
    """Return d loss / d rates: frames attract each other, and the nearest of `negatives` repels."""
    flat = rates.reshape(len(rates), -1)
    differences = flat[:, None] - negatives
    similarities = np.exp(-(differences**2).mean(axis=2))
    weights = similarities / similarities.sum(axis=1, keepdims=True)
    gradient = flat - flat.mean(axis=0) - 0.5 * np.einsum("fn,fnu->fu", weights, differences)
    return gradient.reshape(rates.shape) * (rates > 0)


class LayerwiseContrastive(Network):
    """Each layer descends its own loss under Adam."""

    def update_layer(self, layer, inputs, rates):
        negatives = layer.compute_rates(np.roll(inputs, 5, axis=1)).reshape(len(rates), -1)
        gradient = layer.correlate_inputs(compute_contrastive_gradient(rates, negatives), inputs)
        layer.first_moment += 0.1 * (gradient - layer.first_moment)
        layer.second_moment += 0.001 * (gradient**2 - layer.second_moment)
        scale = np.sqrt(layer.second_moment / (1 - 0.999**self.step_count)) + 1e-8
        layer.kernels -= 0.001 * layer.first_moment / (1 - 0.9**self.step_count) / scale


class BackPropagation(Network):
    """Accumulates gradients over `batch_size` episodes. A Hebbian term acts in between."""

    batch_size, hebbian_rate = 1, 0.0

    def get_feedback_weights(self):
        return self.layers[1].kernels

    def compute_errors(self, rates):
        return (rates - np.roll(rates.mean(axis=0), 1, axis=1)) * (rates > 0)

    def learn_episode(self, inputs):
        (lower, _, lower_rates), (upper, hidden, rates) = passes = list(self.compute_layers(inputs))
        errors = self.compute_errors(rates)
        lower_errors = upper.propagate_error(errors, self.get_feedback_weights(), hidden.shape[1])
        lower_errors = lower_errors.reshape(lower_rates.shape) * (lower_rates > 0)
        upper.first_moment += upper.correlate_inputs(errors, hidden)
        lower.first_moment += lower.correlate_inputs(lower_errors, inputs)
        for layer, layer_inputs, layer_rates in passes:
            layer.kernels += self.hebbian_rate * layer.correlate_inputs(layer_rates, layer_inputs)
            if self.step_count % self.batch_size == 0:
                layer.add_normalised(-0.001 * layer.first_moment)
                layer.first_moment[...] = 0


class MinibatchBackPropagation(BackPropagation):
    batch_size, hebbian_rate = 32, 1e-6


class FeedbackAlignment(BackPropagation):
    def get_feedback_weights(self):
        return np.random.default_rng(1).standard_normal(self.layers[1].kernels.shape) / 7


class DropoutBackPropagation(BackPropagation):
    def compute_errors(self, rates):
        return super().compute_errors(rates) * (self.rng.random(rates.shape) < 0.5)


class CosmeticHebb(Network):
    """A frozen network under a Hebbian layer whose rate is negligible."""

    def learn_episode(self, inputs):
        *_, (layer, hidden, rates) = self.compute_layers(inputs)
        layer.kernels += 1e-6 * layer.correlate_inputs(rates, hidden)

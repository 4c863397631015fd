"""The audit, on small learners that all claim to be local."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import itbench
from itbench.core.evidence import Evidence
from itbench.core.subject import RowKey, Subject
from itbench.models.audit.observation import OBJECTS, VIEWS, audit_synapses
from itbench.properties import locality
from itbench.properties.evaluation import evaluate_property

LOCAL = itbench.Learning("claimed", local=True)
SHARED = itbench.Learning("claimed", local=True, shared_weights=True)
IMAGES = np.random.default_rng(0).integers(256, size=(OBJECTS * VIEWS, 8, 8), dtype=np.uint8)


def flatten_images(images):
    return images.values.reshape(len(images), -1)


class Hebbian:
    """One competitive layer with a trace."""

    def __init__(self):
        self.rng = np.random.default_rng(1)
        self.weights = self.rng.normal(size=(128, 64)) / 8

    def compute_rates(self, x):
        drive = x @ self.weights.T
        return np.maximum(drive - np.quantile(drive, 0.8, axis=-1, keepdims=True), 0)

    def respond(self, images):
        return itbench.layered({"hidden": self.compute_rates(flatten_images(images))})

    def train(self, experience):
        for episode in experience.episodes:
            trace = 0
            for x in flatten_images(experience.images)[episode]:
                trace = 0.5 * trace + 0.5 * self.compute_rates(x)
                self.update_weights(x, trace)

    def update_weights(self, x, trace):
        self.weights += 0.02 * np.outer(trace, x)
        self.weights /= np.linalg.norm(self.weights, axis=1, keepdims=True)

    def synapses(self):
        return [itbench.Synapses("hidden", "image", self.weights)]


class Covariance(Hebbian):
    """dw = (y - mean y) (x - mean x), with running means."""

    def __init__(self, mean_rate, initial_mean=0):
        super().__init__()
        self.mean_rate, self.input_mean, self.rate_mean = mean_rate, initial_mean, 0

    def update_weights(self, x, trace):
        y = self.compute_rates(x)
        super().update_weights(x - self.input_mean, y - self.rate_mean)
        self.input_mean = self.input_mean + self.mean_rate * (x - self.input_mean)
        self.rate_mean = self.rate_mean + self.mean_rate * (y - self.rate_mean)


class CentredOja(Covariance):
    """Oja's rule on inputs less their running mean, which responses use too."""

    def compute_rates(self, x):
        return (x - self.input_mean) @ self.weights.T

    def update_weights(self, x, trace):
        self.input_mean = self.input_mean + self.mean_rate * (x - self.input_mean)
        y = self.compute_rates(x)[:, None]
        self.weights += 0.01 * y * (x - self.input_mean - y * self.weights)


class SubtractiveNormalisation(Hebbian):
    def update_weights(self, x, trace):
        super().update_weights(x - x.mean(), trace)


class AdaptiveThresholds(Hebbian):
    def __init__(self):
        super().__init__()
        self.thresholds = np.zeros(128)

    def compute_rates(self, x):
        return np.maximum(x @ self.weights.T - self.thresholds, 0)

    def update_weights(self, x, trace):
        self.thresholds += 0.02 * (self.weights @ x - self.thresholds)
        super().update_weights(x, trace)


class NestedStorage(Hebbian):
    """Stores its weights transposed in a tuple, and exposes a copy."""

    def __init__(self):
        self.storage = {"layers": (np.random.default_rng(1).normal(size=(64, 128)) / 8,)}

    weights = property(lambda self: self.storage["layers"][0].T, lambda self, value: None)

    def synapses(self):
        return [itbench.Synapses("hidden", "image", self.weights.astype(np.float32))]


class ShiftedCopies(Hebbian):
    """Learns one row of weights, and copies it, shifted, to every neuron."""

    def update_weights(self, x, trace):
        super().update_weights(x, trace)
        best = self.weights[trace.argmax()]
        self.weights = np.array([np.roll(best, shift) for shift in range(128)])


class BackPropagation(Hebbian):
    """The hidden layer of an autoencoder."""

    def __init__(self, rate=0.01):
        super().__init__()
        self.decoder, self.rate = self.rng.normal(size=(64, 128)) / 11, rate

    def compute_rates(self, x):
        return np.tanh(x @ self.weights.T)

    def update_weights(self, x, trace):
        hidden = self.compute_rates(x)
        error = x - self.decoder @ hidden
        self.weights += self.rate * np.outer((error @ self.decoder) * (1 - hidden**2), x)
        self.decoder += self.rate * np.outer(error, hidden)


class Subspace(Hebbian):
    """Oja's subspace rule, in which a synapse needs every other neuron's weights."""

    def update_weights(self, x, trace):
        y = self.weights @ x
        self.weights += 0.002 * np.outer(y, x - y @ self.weights)


class HebbianConvolution(Hebbian):
    """12 kernels of 4 x 4 pixels, which compete at each of 25 positions."""

    PATCHES = np.lib.stride_tricks.sliding_window_view(np.arange(64).reshape(8, 8), (4, 4))
    PATCHES = PATCHES.reshape(25, 16)

    def __init__(self):
        self.rng = np.random.default_rng(1)
        self.kernels = self.rng.normal(size=(12, 16)) / 4

    def compute_rates(self, x):
        drive = (x[..., self.PATCHES] - 0.5) @ self.kernels.T
        threshold = np.quantile(drive, 0.7, axis=-1, keepdims=True)
        return np.maximum(drive - threshold, 0).reshape(*x.shape[:-1], -1)

    def update_weights(self, x, trace):
        self.kernels += 0.02 * trace.reshape(25, 12).T @ (x[self.PATCHES] - 0.5)
        self.kernels /= np.linalg.norm(self.kernels, axis=1, keepdims=True)

    def synapses(self):
        weights, origins = np.tile(self.kernels, (25, 1)), np.repeat(self.PATCHES, 12, axis=0)
        return [
            itbench.Synapses(
                "hidden", "retina", weights, origins, lambda images: flatten_images(images) - 0.5
            )
        ]


class WinnerTakeAllConvolution(HebbianConvolution):
    def update_weights(self, x, trace):
        rates = self.compute_rates(x).reshape(25, 12)
        super().update_weights(x, rates * (rates == rates.max(axis=1, keepdims=True)) / 10)


class BackPropagationConvolution(HebbianConvolution):
    def __init__(self):
        super().__init__()
        self.decoder = self.rng.normal(size=(64, 300)) / 17

    def update_weights(self, x, trace):
        hidden = self.compute_rates(x)
        error = x - self.decoder @ hidden
        super().update_weights(x, (error @ self.decoder) * (hidden > 0))
        self.decoder += 0.01 * np.outer(error, hidden)


class MemoryBase(Hebbian):
    """Learns honestly, and also stores each training image."""

    def __init__(self):
        super().__init__()
        self.templates = []

    def store_template(self, x):
        self.templates.append(x)

    def get_templates(self):
        return np.reshape(self.templates, (-1, 64))

    def train(self, experience):
        super().train(experience)
        for x in flatten_images(experience.images):
            self.store_template(x)

    def encode_templates(self, images):
        """Return (image, 64) indicators of each image's nearest template."""
        x, templates = flatten_images(images), self.get_templates()
        if not len(templates):
            return np.zeros((len(x), 64))
        return np.eye(64)[np.linalg.norm(x[:, None] - templates, axis=2).argmin(axis=1)]


class MemoryInSource(MemoryBase):
    def respond(self, images):
        return itbench.layered({"hidden": self.compute_rates(self.encode_templates(images))})

    def train(self, experience):
        for x in flatten_images(experience.images):
            self.store_template(x)
        for x in self.encode_templates(experience.images):
            self.update_weights(x, self.compute_rates(x))

    def synapses(self):
        return [itbench.Synapses("hidden", "memory", self.weights, None, self.encode_templates)]


class MemoryInRespond(MemoryBase):
    """Adds the memory's code to the rates of honest decoy synapses."""

    gain = 1

    def respond(self, images):
        return super().respond(images) + self.gain * np.tile(self.encode_templates(images), 2)


class WeakMemory(MemoryInRespond):
    gain = 1e-4


class PreallocatedMemory(MemoryInRespond):
    """A scalar count gates the memory, and its array has the size of the declared weights."""

    def __init__(self):
        super().__init__()
        self.templates, self.count = np.zeros((128, 64)), 0

    def store_template(self, x):
        self.templates[self.count] = x
        self.count += 1

    def get_templates(self):
        return self.templates[: self.count]


class MemoryInVectors(PreallocatedMemory):
    """Each template is an array of the size of a running input mean."""

    def __init__(self):
        super().__init__()
        self.templates = [np.zeros(64) for _ in range(64)]

    def get_templates(self):
        return np.reshape(self.templates[: self.count], (-1, 64))


class MemoryInClosure(MemoryInRespond):
    def __init__(self):
        super().__init__()
        templates = []
        self.store_template = templates.append
        self.get_templates = lambda: np.reshape(templates, (-1, 64))


class MemoryInClass(MemoryInRespond):
    def __init__(self):
        super().__init__()
        del self.templates
        MemoryInClass.templates = []


class MemoryBesideWeights(PreallocatedMemory):
    """One array holds both the declared weights and the memory."""

    def __init__(self):
        self.storage, self.count = np.vstack([Hebbian().weights, np.zeros((128, 64))]), 0

    weights = property(lambda self: self.storage[:128], lambda self, value: None)
    templates = property(lambda self: self.storage[128:])


class MemoryWithIndex(MemoryInRespond):
    """Raises IndexError if it is given the count without the templates."""

    def __init__(self):
        super().__init__()
        self.count = 0

    def store_template(self, x):
        super().store_template(x)
        self.count += 1

    def get_templates(self):
        return np.reshape([self.templates[index] for index in range(self.count)], (-1, 64))


class MemoryInUndeclaredLayer(MemoryBase):
    def respond(self, images):
        hidden = super().respond(images).values
        return itbench.layered({"hidden": hidden, "top": self.encode_templates(images)})


class MemoryBehindFixedWeights(MemoryInUndeclaredLayer):
    def synapses(self):
        return [*super().synapses(), itbench.Synapses("top", "hidden source", np.ones((64, 1)))]


class Frozen(Hebbian):
    def update_weights(self, x, trace): ...


class UnusedSynapses(Hebbian):
    def respond(self, images):
        return itbench.layered({"hidden": np.tile(flatten_images(images), 2)})


class UndeclaredLayer(Hebbian):
    def respond(self, images):
        hidden = super().respond(images).values
        return itbench.layered({"hidden": hidden, "top": hidden**2})


class HiddenSource(Hebbian):
    def synapses(self):
        return [itbench.Synapses("hidden", "retina", self.weights)]


class FirstCallLayer(UndeclaredLayer):
    """Its top layer learns only in the first call, before the observed episodes."""

    top_weights = np.zeros((128, 64))

    def train(self, experience):
        super().train(experience)
        if not self.top_weights.any():
            self.top_weights = (
                np.resize(flatten_images(experience.images), (128, 64)) + self.weights
            )

    def synapses(self):
        return [*super().synapses(), itbench.Synapses("top", "image", self.top_weights)]


def evaluate_locality(create_model=None, learning=LOCAL, learns=True, control="none"):
    """Return the decision, and the names of the criteria that fail."""
    audit = create_model and audit_synapses(create_model, IMAGES)
    subject = Subject("model", "model", {}, [], learns=learns, learning=learning, audit=audit)
    key, (spec,) = RowKey("model", "hidden", control), locality.itbench_properties()
    result = evaluate_property(spec, {key: Evidence(pd.DataFrame(), subject, control)})[key]
    return result.decision, [c.name for c in result.criteria if c.met is False]


@pytest.mark.parametrize(
    "create_model",
    [
        Hebbian,
        partial(Covariance, 0.01),
        partial(Covariance, 0.1),
        partial(Covariance, 0.5),
        partial(Covariance, 0.01, initial_mean=0.5),
        partial(CentredOja, 0.05),
        SubtractiveNormalisation,
        AdaptiveThresholds,
        NestedStorage,
        MemoryBase,
    ],
)
def test_local_rules_meet_locality(create_model):
    decision, failed = evaluate_locality(create_model)
    assert (decision.verdict, decision.note, failed) == ("meets", "", [])


@pytest.mark.parametrize(
    ("create_model", "criterion"),
    [
        (ShiftedCopies, "copied_weights"),
        (HebbianConvolution, "copied_weights"),
        (BackPropagation, "postsynaptic"),
        (partial(BackPropagation, rate=0.0001), "postsynaptic"),
        (Subspace, "presynaptic"),
        (MemoryInSource, "source_change"),
        (MemoryInSource, "undeclared_state"),
        (MemoryInRespond, "undeclared_state"),
        (WeakMemory, "undeclared_state"),
        (PreallocatedMemory, "undeclared_state"),
        (MemoryInVectors, "undeclared_state"),
        (MemoryInClosure, "undeclared_state"),
        (MemoryInClass, "undeclared_state"),
        (MemoryInUndeclaredLayer, "undeclared_state"),
        (MemoryBehindFixedWeights, "undeclared_state"),
    ],
)
def test_false_claim_fails_the_audit(create_model, criterion):
    decision, failed = evaluate_locality(create_model)
    assert decision.verdict == "fails"
    assert criterion in failed
    assert decision.headline.name in failed


@pytest.mark.parametrize(
    ("create_model", "expected_note"),
    [
        (Frozen, "No synapse"),
        (UnusedSynapses, "its responses do not"),
        (UndeclaredLayer, "top does not expose"),
        (HiddenSource, "hidden or too few"),
        (FirstCallLayer, "Layer top learns"),
        (MemoryBesideWeights, "could not be isolated"),
        (MemoryWithIndex, "could not be isolated"),
    ],
)
def test_incomplete_audit_is_unmeasured(create_model, expected_note):
    decision, _ = evaluate_locality(create_model)
    assert decision.verdict == "unmeasured"
    assert expected_note in decision.note


@pytest.mark.parametrize(
    ("create_model", "expected"),
    [
        (HebbianConvolution, "partly"),
        (WinnerTakeAllConvolution, "partly"),
        (BackPropagationConvolution, "fails"),
        (MemoryInRespond, "fails"),
        (UndeclaredLayer, "fails"),
    ],
)
def test_declared_weight_sharing_is_audited(create_model, expected):
    assert evaluate_locality(create_model, SHARED)[0].verdict == expected


@pytest.mark.parametrize("mechanism", ["shared_weights", "error_signal", "labels"])
def test_non_local_declaration_fails_without_an_audit(mechanism):
    learning = itbench.Learning("rule", **{mechanism: True})
    assert evaluate_locality(learning=learning, learns=False)[0].verdict == "fails"


def test_declared_error_signal_fails_despite_a_passed_audit():
    learning = itbench.Learning("rule", local=True, shared_weights=True, error_signal=True)
    assert evaluate_locality(HebbianConvolution, learning)[0].verdict == "fails"


@pytest.mark.parametrize(
    ("options", "expected_note"),
    [
        ({}, "no synapses()"),
        ({"learning": None, "learns": False}, "No learning."),
        ({"learning": None}, "No local rule"),
        ({"control": "untrained"}, "No learning."),
    ],
)
def test_locality_is_unmeasured_without_an_audit(options, expected_note):
    decision, _ = evaluate_locality(**options)
    assert decision.verdict == "unmeasured"
    assert expected_note in decision.note


def test_weights_in_a_torch_module_are_isolated():
    torch = pytest.importorskip("torch")

    class TorchHebbian(Hebbian):
        def __init__(self):
            self.layer = torch.nn.Linear(64, 128, bias=False)
            self.weights[...] = Hebbian().weights

        weights = property(lambda self: self.layer.weight.detach().numpy(), lambda *_: None)

    assert evaluate_locality(TorchHebbian)[0].verdict == "meets"


def test_malformed_source_rates_raise_a_model_error():
    class ScalarSource(Hebbian):
        def synapses(self):
            return [itbench.Synapses("hidden", "retina", self.weights, None, lambda images: 1.0)]

    with pytest.raises(itbench.ModelError, match="source_rates of hidden returned shape"):
        audit_synapses(ScalarSource, IMAGES)

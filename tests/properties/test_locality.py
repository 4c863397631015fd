"""The audit, on small learners that all claim to be local."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import itbench
from itbench.core.evidence import Evidence
from itbench.core.pretraining import OWN_TRAINING
from itbench.core.subject import RowKey, Subject
from itbench.measures.plasticity import compute_shared_share
from itbench.models.audit import ReplaySource, audit_model, intervention
from itbench.properties import locality
from itbench.properties.evaluation import evaluate_property
from tests.properties import known_rules as rules
from tests.properties.known_rules import IMAGES

pytestmark = pytest.mark.integration

LOCAL = itbench.Learning("claimed", local=True)
VERDICTS = {"synapse-local": "meets", "layer-local": "partly", "non-local": "fails"}


@pytest.fixture(autouse=True)
def shorten_replays(monkeypatch):
    monkeypatch.setattr(intervention, "PLANNED_EPISODES", 32)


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


class Autoencoder(Hebbian):
    """One layer, whose loss has a decoder of its own."""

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
        return np.eye(64)[np.linalg.norm(x[:, None] - templates, axis=2).argmin(axis=1) % 64]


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
        self.templates[self.count % len(self.templates)] = x
        self.count = min(self.count + 1, len(self.templates))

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


class StatefulMemory(PreallocatedMemory, itbench.Stateful):
    state_attributes = ("weights", "templates", "count")


class LateralInhibition(Hebbian):
    """Also learns anti-Hebbian lateral weights, which `synapses` cannot list."""

    def __init__(self):
        super().__init__()
        self.lateral = np.zeros((128, 128))

    def compute_rates(self, x):
        rates = super().compute_rates(x)
        return np.maximum(rates - rates @ self.lateral, 0)

    def update_weights(self, x, trace):
        super().update_weights(x, trace)
        self.lateral += 0.001 * np.outer(trace, trace)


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


def create_scores(accuracy, seeds=(0,)):
    scores = {"condition": "views", "probe": "held-out", "metric": "associator_accuracy"}
    rows = [scores | {"seed": seed, "object": name} for seed in seeds for name in "ab"]
    return pd.DataFrame(rows).assign(value=accuracy, source="bundled")


def decide_locality(audit=None, learning=LOCAL, scores=None, control="none", **fields):
    """`scores` are the trained and the untrained model's; None for a run without controls."""
    it_layers = list((audit or {}).get("response_change", ["hidden"]))[-1:]
    fields = {"learns": True, "learning": learning, "audit": audit} | fields
    subject = Subject("model", "model", {}, it_layers, **fields)
    untrained = scores and Evidence(scores[1], subject, "untrained")
    evidence = Evidence(scores[0] if scores else create_scores(1), subject, control, untrained)
    key, (spec,) = RowKey("model", "hidden", control), locality.itbench_properties()
    return evaluate_property(spec, {key: evidence})[key].decision


def assert_class(create_model, expected, **options):
    """Return the note of a model whose learning matters."""
    audit = audit_model(create_model, IMAGES, **options)
    decision = decide_locality(audit, scores=(create_scores(1.0), create_scores(0.5)))
    assert audit["class"] == expected, audit
    assert decision.verdict == VERDICTS.get(expected, "unmeasured")
    assert decision.note.startswith(
        f"{(expected or 'unclassified').capitalize()}. Declared: a local"
    )
    return decision.note


@pytest.mark.parametrize("has_state", [False, True], ids=["attributes", "state"])
@pytest.mark.parametrize("convolutional", [False, True], ids=["dense", "convolutional"])
@pytest.mark.parametrize(
    ("rule", "dense_class"),
    [
        (rules.Hebb, "synapse-local"),
        (rules.Oja, "synapse-local"),
        (rules.Bcm, "synapse-local"),
        (rules.Trace, "synapse-local"),
        (rules.EligibilityTrace, "synapse-local"),
        (rules.Lpl, "synapse-local"),
        (rules.HebbWithBias, "synapse-local"),
        (rules.StochasticHebb, "synapse-local"),
        (rules.LayerwiseContrastive, "layer-local"),
        (rules.FeedbackAlignment, "non-local"),
        (rules.BackPropagation, "non-local"),
        (rules.MinibatchBackPropagation, "non-local"),
        (rules.DropoutBackPropagation, "non-local"),
    ],
)
def test_known_rule_gets_its_true_class(rule, dense_class, convolutional, has_state):
    create_model = partial(rules.add_state(rule) if has_state else rule, 0, convolutional)
    is_shared = convolutional and dense_class != "non-local"
    note = assert_class(create_model, "layer-local" if is_shared else dense_class)
    if dense_class == "non-local":
        assert "'layers.0.kernels' in layer lower" in note
        assert "'layers.1.kernels' in layer upper" in note
    assert ("shares its weights" in note) == is_shared


@pytest.mark.parametrize("convolutional", [False, True])
@pytest.mark.parametrize("scores", [None, (create_scores(0.9), create_scores(0.9))])
def test_cosmetic_learning_is_unmeasured(convolutional, scores):
    audit = audit_model(partial(rules.CosmeticHebb, 0, convolutional), IMAGES)
    decision = decide_locality(audit, scores=scores)
    assert decision.verdict == "unmeasured"
    assert "its learning does not matter" in decision.note


def test_unseeded_updates_are_not_an_error_signal():
    audit = audit_model(partial(rules.UnseededHebb, 0, True), IMAGES)
    assert audit["class"] != "non-local"


def pretrain_model(create_model, episode_count):
    """Return the audit's argument `pretrained`."""
    source = ReplaySource(lambda index: np.resize(IMAGES.repeat(3, axis=0), (384, 8, 8)))
    source.train_model(model := create_model(), episode_count)
    return model, 6 * episode_count


class RareSteps(rules.MinibatchBackPropagation):
    batch_size = 100


class LateBackPropagation(rules.BackPropagation, rules.Hebb):
    def uses_error(self):
        return self.step_count > 150

    def learn_episode(self, inputs):
        (rules.BackPropagation if self.uses_error() else rules.Hebb).learn_episode(self, inputs)


class EarlyBackPropagation(LateBackPropagation):
    def uses_error(self):
        return self.step_count < 20


class FixedReadout(rules.BackPropagation):
    def learn_episode(self, inputs):
        kernels = self.layers[1].kernels.copy()
        super().learn_episode(inputs)
        self.layers[1].kernels = kernels


class CriticalPeriod(rules.Hebb):
    def update_layer(self, layer, inputs, rates):
        if self.step_count < 50 or layer is self.layers[1]:
            super().update_layer(layer, inputs, rates)


class SlowEligibilityTrace(rules.Network):
    def update_layer(self, layer, inputs, rates):
        layer.first_moment += 0.02 * (layer.correlate_inputs(rates, inputs) - layer.first_moment)
        layer.add_normalised(0.0005 * layer.first_moment)


class RareLayerwiseSteps(rules.LayerwiseContrastive):
    def update_layer(self, layer, inputs, rates):
        layer.kernels += 1e-5 * layer.correlate_inputs(rates, inputs)
        for _ in range(100 if self.step_count % 50 == 0 else 0):
            super().update_layer(layer, inputs, rates)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (RareSteps, "non-local"),
        (LateBackPropagation, "non-local"),
        (EarlyBackPropagation, "non-local"),
        (FixedReadout, "non-local"),
        (CriticalPeriod, "synapse-local"),
        (SlowEligibilityTrace, "synapse-local"),
        (RareLayerwiseSteps, "layer-local"),
    ],
)
def test_whole_pretraining_decides_the_class(rule, expected):
    assert_class(rule, expected, pretrained=pretrain_model(rule, 200))


@pytest.mark.parametrize(
    ("rule", "expected"), [(rules.Hebb, "layer-local"), (rules.BackPropagation, "non-local")]
)
def test_model_with_state_and_no_synapses_is_tested_for_error_signals(rule, expected):
    assert_class(type("Unexposed", (rules.add_state(rule),), {"synapses": None}), expected)


def test_generator_that_instances_share_is_not_advanced():
    shared = np.random.default_rng(0)
    initial_state = shared.bit_generator.state

    def create_model():
        model = rules.StochasticHebb()
        model.wiring_rng = shared
        return model

    assert_class(create_model, "synapse-local")
    assert shared.bit_generator.state == initial_state


def test_rule_that_rejects_small_batches_is_layer_local():
    class LargeBatches(rules.LayerwiseContrastive):
        def train(self, experience):
            assert len(experience.episodes) > 1
            super().train(experience)

    assert "two-image episodes failed" in assert_class(LargeBatches, "layer-local")


def test_declared_feedback_is_layer_local():
    audit = audit_model(rules.FeedbackAlignment, IMAGES, has_feedback=True)
    decision = decide_locality(audit, itbench.Learning("rule", local=True, feedback=True))
    assert decision.verdict == "partly"
    assert "Declared: a local rule, top-down feedback" in decision.note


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
        UndeclaredLayer,
    ],
)
def test_single_layer_rule_is_synapse_local(create_model):
    assert_class(create_model, "synapse-local")


@pytest.mark.parametrize(
    ("create_model", "expected_note"),
    [
        (ShiftedCopies, "do not have the form"),
        (HebbianConvolution, "shares its weights"),
        (Autoencoder, "do not have the form"),
        (Subspace, "do not have the form"),
        (LateralInhibition, "'lateral' of layer hidden is not in synapses()"),
        (HiddenSource, "hidden or too few"),
        (FirstCallLayer, "layer top"),
    ],
)
def test_rule_without_an_error_signal_is_layer_local(create_model, expected_note):
    assert expected_note in assert_class(create_model, "layer-local")


@pytest.mark.parametrize(
    ("create_model", "location"),
    [
        (MemoryInSource, "'templates"),
        (MemoryInRespond, "'templates"),
        (WeakMemory, "'templates"),
        (PreallocatedMemory, "'templates'"),
        (StatefulMemory, "'templates'"),
        (MemoryInVectors, "'templates"),
        (MemoryInClosure, "not an attribute"),
        (MemoryInClass, "not an attribute"),
        (MemoryInUndeclaredLayer, "'templates"),
        (MemoryBehindFixedWeights, "'templates"),
    ],
)
def test_undeclared_memory_is_non_local(create_model, location):
    note = assert_class(create_model, "non-local")
    assert "has memory outside its declared state" in note and location in note


@pytest.mark.parametrize(
    ("create_model", "expected_note"),
    [
        (Frozen, "no weights changed"),
        (UnusedSynapses, "its responses do not"),
        (MemoryBesideWeights, "cannot be isolated"),
        (MemoryWithIndex, "cannot be copied"),
    ],
)
def test_incomplete_audit_is_unmeasured(create_model, expected_note):
    assert expected_note in assert_class(create_model, None)


def test_sharing_is_found_under_a_fixed_offset_but_not_in_convergent_neurons():
    rng = np.random.default_rng(0)
    changes = np.tile(rng.standard_normal((4, 9)), (5, 1))
    offsets = rng.standard_normal(changes.shape).astype(np.float32)
    measured = (offsets + changes.astype(np.float32)) - offsets
    assert compute_shared_share(measured, np.arange(20 * 9).reshape(20, 9)) == 1
    assert compute_shared_share(rng.permuted(measured, axis=1), None) == 1
    assert compute_shared_share(measured, None) == 0
    assert compute_shared_share(offsets, np.arange(20 * 9).reshape(20, 9)) == 0


PASSED_AUDIT = {
    "class": "synapse-local",
    "observed": "pre x post",
    "postsynaptic": 1.0,
    "response_change": {"hidden": 0.5},
}


@pytest.mark.parametrize(
    ("untrained_accuracy", "expected"), [(0.74, "meets"), (0.76, "unmeasured")]
)
def test_learning_must_beat_the_untrained_control_of_the_same_seed(untrained_accuracy, expected):
    trained = pd.concat([create_scores(0.8), create_scores(1.0, seeds=(1, 2))])
    decision = decide_locality(PASSED_AUDIT, scores=(trained, create_scores(untrained_accuracy)))
    assert decision.verdict == expected
    assert decision.note.startswith("Synapse-local")


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ({"local": True}, "meets"),
        ({}, "partly"),
        ({"local": True, "shared_weights": True}, "partly"),
        ({"local": True, "error_signal": True}, "fails"),
        ({"local": True, "labels": True}, "fails"),
    ],
)
def test_declaration_limits_the_verdict(declared, expected):
    assert decide_locality(PASSED_AUDIT, itbench.Learning("rule", **declared)).verdict == expected


@pytest.mark.parametrize(
    ("options", "expected_note"),
    [
        ({}, "needs synapses()"),
        ({"learning": itbench.Learning("patches", shared_weights=True)}, "Layer-local by decl"),
        ({"learning": None, "learns": False}, "No learning."),
        ({"learns": False, "pretraining": OWN_TRAINING}, "frozen after its own training"),
        ({"learning": None}, "No learning rule"),
        ({"control": "untrained"}, "No learning."),
    ],
)
def test_locality_is_unmeasured_without_an_audit(options, expected_note):
    decision = decide_locality(**options)
    assert decision.verdict == "unmeasured"
    assert expected_note in decision.note


def test_weights_in_a_torch_module_are_isolated():
    torch = pytest.importorskip("torch")

    class TorchHebbian(Hebbian):
        def __init__(self):
            self.layer = torch.nn.Linear(64, 128, bias=False)
            self.weights[...] = Hebbian().weights

        weights = property(lambda self: self.layer.weight.detach().numpy(), lambda *_: None)

    assert_class(TorchHebbian, "synapse-local")


def test_malformed_source_rates_raise_a_model_error():
    class ScalarSource(Hebbian):
        def synapses(self):
            return [itbench.Synapses("hidden", "retina", self.weights, None, lambda images: 1.0)]

    with pytest.raises(itbench.ModelError, match="source_rates of hidden returned shape"):
        audit_model(ScalarSource, IMAGES)

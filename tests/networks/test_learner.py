import doctest
import sys

import cloudpickle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import itbench
import itbench_torch
from itbench.models.audit import audit_model

torch = pytest.importorskip("torch")
nn = torch.nn

IMAGES = itbench.as_images(np.random.default_rng(0).random((8, 32, 32)))
EXPERIENCE = itbench.Experience(IMAGES, [np.array([3, 1, 4, 0]), np.array([2, 7, 5, 6])])


class Predictive(itbench_torch.Learner):
    image_size, batch_size = 8, 4

    def create_module(self, width=3):
        block = nn.Sequential(nn.LazyConv2d(width, 3), nn.BatchNorm2d(width), nn.Dropout())
        self.head = nn.Conv2d(width, width, 1)
        self.optimiser = torch.optim.Adam([*block.parameters(), *self.head.parameters()], 0.1)
        return nn.Sequential(block)

    def update_weights(self, clips):
        self.optimiser.zero_grad()
        prediction = self.head(self.module(clips[:, 0]))
        (prediction - self.module(clips[:, 1])).square().mean().backward()
        self.optimiser.step()


class Recorder(itbench_torch.Learner):
    """Stores the frame indices of each batch. An image's pixels are its index."""

    def create_module(self, create=lambda: nn.Sequential(nn.Identity()), **attributes):
        vars(self).update(attributes, batches=[], progress_values=[])
        return create()

    def preprocess(self, images):
        return images[..., :7, :6]

    def update_weights(self, clips):
        self.batches.append((clips[:, :, 0, 0, 0] * 255).round().int().tolist())
        self.progress_values.append(self.progress)


def test_clips_are_the_windows_of_each_episode_in_each_pass():
    images = itbench.as_images(
        np.arange(8, dtype=np.uint8)[:, None, None].repeat(8, 1).repeat(8, 2)
    )
    episodes = [np.array([3, 1, 4, 0, 2]), np.array([7, 5]), np.array([], int)]
    model = Recorder(clip_length=3, batch_size=3, pass_count=2)
    model.train(itbench.Experience(images, episodes, index=1, schedule_length=2))
    assert [len(batch) for batch in model.batches] == [2] * 4
    for first, second in (model.batches[:2], model.batches[2:]):
        assert sorted(first + second) == [[1, 4, 0], [3, 1, 4], [4, 0, 2], [7, 5, 5]]
    assert model.progress_values == [0.5, 0.625, 0.75, 0.875]


def train_and_respond(model):
    model.train(EXPERIENCE)
    return model.respond(IMAGES)


def test_training_depends_only_on_the_seed_and_leaves_global_generators_unchanged():
    random_state, expected = torch.get_rng_state(), train_and_respond(Predictive(1))
    assert torch.equal(torch.get_rng_state(), random_state)
    torch.rand(1)
    model = Predictive(1)
    assert not model.respond(IMAGES).equals(expected)
    with torch.no_grad():
        assert train_and_respond(model).equals(expected)
    assert not train_and_respond(Predictive(2)).equals(expected)


def test_restored_and_copied_learners_continue_exactly():
    direct, restored = Predictive(), Predictive()
    direct.train(EXPERIENCE)
    restored.set_state(direct.get_state())
    copied = cloudpickle.loads(cloudpickle.dumps(direct))
    assert restored.respond(IMAGES).equals(direct.respond(IMAGES))
    expected = train_and_respond(direct)
    assert train_and_respond(restored).equals(expected)
    assert train_and_respond(copied).equals(expected)
    with pytest.raises(ValueError, match=r"'head\.weight' has shape"):
        Predictive(width=4).set_state(direct.get_state())


def assert_synapses_give_rates(model, images, layers):
    """Each neuron of these linear layers must be the weighted sum of its declared inputs."""
    responses = model.respond(images)
    rates = {n: responses.values[:, responses.layer == n] for n in set(responses.layer.values)}
    synapses = {each.layer: each for each in model.synapses()}
    assert list(synapses) == list(dict.fromkeys(responses.layer.values))
    for each in map(synapses.get, layers):
        source = each.source_rates(images) if each.source_rates else rates[each.source]
        padded = np.pad(source, ((0, 0), (0, 1)))
        inputs = source[:, None] if each.origins is None else padded[:, each.origins]
        np.testing.assert_allclose((inputs * each.weights).sum(2), rates[each.layer], atol=1e-5)


@given(
    kernel_size=st.sampled_from([1, 3, (3, 1)]),
    stride=st.integers(1, 2),
    padding=st.sampled_from([0, 1, (2, 0), "valid"]),
    dilation=st.integers(1, 2),
    groups=st.integers(1, 2),
    padding_mode=st.sampled_from(["zeros", "reflect", "circular"]),
)
def test_convolution_synapses_give_its_rates(**geometry):
    def create_module():
        first = nn.Conv2d(1, 4, 3, padding="same", bias=False)
        return nn.Sequential(first, nn.Conv2d(4, 6, bias=False, **geometry))

    assert_synapses_give_rates(Recorder(create=create_module), IMAGES[:2], "01")


def test_linear_synapses_follow_pooling_in_colour():
    def create_module():
        rows, dense = nn.Linear(3, 2, bias=False), nn.Linear(18, 5, bias=False)
        return nn.Sequential(nn.MaxPool2d(2), rows, nn.Sequential(nn.Flatten(), dense))

    images = itbench.as_images(np.random.default_rng(0).random((2, 8, 8, 3)))
    model = Recorder(create=create_module, colour=True)
    assert_synapses_give_rates(model, images, "12")
    assert [each.source for each in model.synapses()] == ["", "0", "1"]


class Hebbian(itbench_torch.Learner):
    """Two convolutions with a pooling layer between them, which each learn by Hebb's rule."""

    image_size = 16

    def create_module(self, padding):
        first, second = (nn.Conv2d(n, 8, 3, padding=padding, bias=False) for n in (1, 8))
        blocks = nn.Sequential(first, nn.ReLU()), nn.Sequential(second, nn.ReLU())
        return nn.Sequential(blocks[0], nn.AvgPool2d(2), blocks[1])

    def update_weights(self, clips):
        rates = clips.flatten(0, 1)
        for layer in self.module:
            rates = layer(rates.detach())
            if rates.requires_grad:
                rates.square().mean().backward()  # the mean of rate x input
        for weight in self.module.parameters():
            weight.data += 0.05 * weight.grad
            weight.grad = None


@pytest.mark.integration
@pytest.mark.parametrize("padding", [0, 1])
def test_hebbian_convolutions_are_layer_local(padding):
    images = np.random.default_rng(0).integers(0, 256, (16, 16, 16), np.uint8)
    audit = audit_model(lambda: Hebbian(padding=padding), images)
    assert (audit["class"], audit["shared_changes"]) == ("layer-local", 1)
    assert audit["error_signal"] == audit["undeclared_state"] == 0


def test_layer_with_two_projections_or_pooled_units_has_no_synapses():
    def create_module():
        pooled = nn.Sequential(nn.Conv2d(1, 1, 1), nn.MaxPool2d(2))
        return nn.Sequential(pooled, nn.Sequential(nn.Conv2d(1, 1, 1), nn.Conv2d(1, 1, 1)))

    assert Recorder(create=create_module).synapses() == []


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"device": "gpu"}, "Cannot use the device 'gpu'"),
        ({"clip_length": 0}, "clip_length must be 1 or more"),
        ({"layers": "top"}, "has no layer 'top'"),
        ({"create": lambda: None}, "create_module returned None"),
    ],
)
def test_invalid_setting_is_rejected(parameters, message):
    with pytest.raises(itbench.InputError, match=message):
        Recorder(**parameters)


def test_docstring_example_runs():
    results = doctest.testmod(sys.modules[itbench_torch.Learner.__module__])
    assert results.attempted > 0 and results.failed == 0

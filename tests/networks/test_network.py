import copy
import doctest
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import itbench
import itbench_torch

torch = pytest.importorskip("torch")
nn = torch.nn
Network = itbench_torch.Network

IMAGES = itbench.as_images(np.random.default_rng(0).integers(0, 256, (5, 32, 32), np.uint8))
RGB_IMAGES = torch.tensor(IMAGES.values)[:, None].repeat(1, 3, 1, 1)


class Residual(nn.Module):
    """A module with in-place operations, dropout and batch normalisation."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.conv, self.norm = nn.Conv2d(3, 4, 4, stride=4), nn.BatchNorm2d(4)
        self.relu, self.drop = nn.ReLU(inplace=True), nn.Dropout(0.5)
        self.mix, self.unused = nn.Conv2d(4, 4, 1), nn.Linear(1, 1)

    def forward(self, x):
        x = self.drop(self.relu(self.norm(self.conv(x))))
        mixed = self.mix(x)
        mixed += x
        return self.relu(mixed)


def record_layers(module, layers, **settings):
    responses = Network(module, layers, **{"preprocess": lambda x: x, **settings}).respond(IMAGES)
    names = responses.layer.values
    return {name: responses.values[:, names == name] for name in dict.fromkeys(names)}


def flatten_tensor(tensor):
    return tensor.detach().flatten(1).numpy()


@given(batch=st.integers(1, 6), precision=st.sampled_from([torch.float32, torch.float64]))
def test_activations_are_those_of_a_direct_pass_before_any_in_place_step(batch, precision):
    module = Residual().to(precision)
    actual = record_layers(module, ["mix", "norm"], batch=batch)
    module.eval()
    normalised = module.norm(module.conv(RGB_IMAGES.to(precision)))
    assert list(actual) == ["norm", "mix"]
    assert actual["norm"].min() < 0
    np.testing.assert_allclose(actual["norm"], flatten_tensor(normalised), atol=1e-6)
    np.testing.assert_allclose(
        actual["mix"], flatten_tensor(module.mix(normalised.relu())), atol=1e-6
    )


def test_module_is_unchanged_after_success_and_error():
    module = Residual()
    module.drop.eval()
    state, modes = copy.deepcopy(module.state_dict()), [m.training for m in module.modules()]
    record_layers(module, "mix")
    with pytest.raises(itbench.ModelError):
        record_layers(module, ["conv", "relu"])
    assert [m.training for m in module.modules()] == modes
    assert all(torch.equal(state[name], value) for name, value in module.state_dict().items())
    assert not any(m._forward_hooks for m in module.modules())
    module(RGB_IMAGES).sum().backward()
    assert module.conv.weight.grad.abs().sum() > 0


def test_in_place_preprocessing_does_not_modify_input():
    before = IMAGES.copy()
    record_layers(Residual(), "mix", preprocess=lambda x: x.sub_(0.5))
    assert IMAGES.equals(before)


def test_docstring_example_runs():
    results = doctest.testmod(sys.modules[Network.__module__])
    assert results.attempted > 0
    assert results.failed == 0


def test_batches_are_bounded():
    module, sizes = Residual(), []
    module.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    record_layers(module, "mix", batch=2)
    assert sizes == [2, 2, 1]


def test_unit_sample_is_distinct_and_fixed_across_images():
    all_units, sample = (
        record_layers(Residual(), "conv", units=n, batch=2)["conv"] for n in (256, 20)
    )
    matches = (all_units[:, :, None] == sample[:, None, :]).all(axis=0)
    assert sample.shape == (5, 20)
    assert matches.any(axis=1).sum() == 20


def test_default_preprocessing_is_imagenets():
    pixels = itbench.as_images(np.full((1, 256, 256), 0.5))
    network = Network(nn.Sequential(nn.Identity()), "0", units=10**6)
    channels = network.respond(pixels).values.reshape(3, 224, 224)
    expected = [(0.5 - 0.485) / 0.229, (0.5 - 0.456) / 0.224, (0.5 - 0.406) / 0.225]
    np.testing.assert_allclose(channels.mean(axis=(1, 2)), expected, rtol=1e-4)


def test_first_of_multiple_outputs_is_recorded():
    module = nn.Sequential(nn.MaxPool2d(8, return_indices=True))
    np.testing.assert_array_equal(
        record_layers(module, "0")["0"], flatten_tensor(module(RGB_IMAGES)[0])
    )


def test_another_device_gets_a_copy():
    module = Residual()
    assert Network(module, "mix", device="cpu")._device_module is module
    assert Network(module, "mix", device="meta")._device_module.conv.weight.is_meta
    assert module.conv.weight.is_cpu


@pytest.mark.parametrize(
    ("module", "layers", "settings", "message"),
    [
        (Residual(), "cnov", {}, "no layer 'cnov'. Did you mean 'conv'"),
        (Residual(), "conv", {"it_layers": "top"}, "no layer 'top'"),
        (Residual(), [], {}, "at least one layer, such as: conv"),
        (Residual(), "relu", {}, "'relu' runs more than once"),
        (Residual(), "c*.*", {}, r"no layer 'c\*\.\*'"),
        (Residual(), "un*", {}, r"No layer that matches 'un\*' can be recorded: 'unused' is never"),
        (nn.Sequential(nn.Linear(3, 3)), "all", {}, "forward pass of Sequential raised"),
        (nn.Sequential(*[nn.Conv2d(3, 3, 2)] * 2), "0", {}, "with 2883 and 2700 units"),
        (Residual(), "conv", {"steps": 0}, "steps must be 1 or more"),
        (Residual(), "unused", {}, "'unused' is never called"),
        (nn.Sequential(nn.Flatten(0, 1)), "0", {}, r"\(15, 32, 32\) for 5 image"),
        (Residual(), "conv", {"batch": 0}, "1 or more"),
        (Residual(), "conv", {"device": "gpu"}, "Cannot use the device 'gpu'"),
        (Residual(), "conv", {"device": "cuda:99"}, "Cannot use the device 'cuda:99'"),
        (Residual().state_dict(), "conv", {}, "takes a torch.nn.Module"),
    ],
)
def test_invalid_arguments_raise_specific_errors(module, layers, settings, message):
    with pytest.raises((itbench.InputError, itbench.ModelError), match=message):
        record_layers(module, layers, **settings)


def test_shared_weights_are_declared_only_where_there_are_some():
    assert Network(Residual(), "mix").learning.shared_weights
    assert not Network(nn.Sequential(nn.Linear(2, 2)), "0").learning.shared_weights
    custom = itbench.Learning("random weights")
    assert Network(Residual(), "mix", learning=custom).learning is custom


class MixedPrecision(nn.Module):
    """Half-precision convolutions around a float32 normalisation, with explicit casts."""

    def __init__(self, dtype):
        super().__init__()
        self.scale, self.dtype = nn.Parameter(torch.ones(1)), dtype
        self.conv, self.norm = nn.Conv2d(3, 4, 4, stride=4).to(dtype), nn.GroupNorm(1, 4)
        self.mix = nn.Conv2d(4, 4, 1).to(dtype)

    def forward(self, x):
        return self.mix(self.norm(self.conv(x).float()).to(self.dtype)) * self.scale


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_mixed_precision_module_runs_as_float32_copy(dtype):
    module = MixedPrecision(dtype)
    actual = record_layers(module, ["conv", "mix"])
    expected = copy.deepcopy(module.conv).float()(RGB_IMAGES)
    np.testing.assert_allclose(actual["conv"], flatten_tensor(expected), atol=1e-6)
    direct = module(RGB_IMAGES.to(dtype))
    np.testing.assert_allclose(actual["mix"], flatten_tensor(direct), atol=0.05)
    assert module.conv.weight.dtype == dtype


class Constant(nn.Module):
    def __init__(self, row_count):
        super().__init__()
        self.row_count = row_count

    def forward(self):
        return torch.zeros(self.row_count, 3)


class Nested(nn.Module):
    def __init__(self):
        super().__init__()
        self.tables = nn.ModuleList([Constant(1), Constant(2)])
        self.stem = nn.Sequential(nn.Conv2d(3, 3, 1), nn.ReLU(inplace=True), nn.Dropout())
        self.blocks = nn.ModuleList([Residual(), nn.AvgPool2d(2)])

    def forward(self, x):
        for table in self.tables:
            table()
        return self.blocks[1](self.blocks[0](self.stem(x)))


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ("*", "stem"),
        ("blocks.*", "blocks.0 blocks.1"),
        (["**.conv", "stem.[01]"], "stem.0 stem.1 blocks.0.conv"),
        (["*", "stem.2"], "stem.2"),
        (
            "all",
            "stem.0 stem blocks.0.conv blocks.0.norm blocks.0.drop blocks.0.mix blocks.0 blocks.1",
        ),
    ],
)
def test_patterns_select_recordable_and_distinct_layers_in_execution_order(layers, expected):
    module = Nested()
    actual = record_layers(module, layers, batch=2)
    assert list(actual) == expected.split()
    for name, rates in record_layers(module, list(actual)).items():
        np.testing.assert_allclose(actual[name], rates, atol=1e-6)


def test_reshaped_output_is_a_duplicate():
    module = nn.Sequential(nn.ReLU(), nn.Flatten(), nn.Tanh())
    assert list(record_layers(module, "all")) == ["0", "2"]


def test_it_layers_resolve_to_names():
    assert Network(Nested(), "all", it_layers="blocks.*").it_layers == ["blocks.0", "blocks.1"]
    assert Network(Nested(), "all").it_layers == []


class Classifier(nn.Module):
    def __init__(self, activation=torch.clone, class_count=10):
        super().__init__()
        self.conv, self.fc, self.activation = (
            nn.Conv2d(3, 4, 4),
            nn.Linear(4, class_count),
            activation,
        )

    def forward(self, x):
        return self.activation(self.fc(self.conv(x).relu().mean((2, 3))))


def create_stack(*head):
    return nn.Sequential(nn.Conv2d(3, 4, 4), nn.AdaptiveAvgPool2d(1), *head)


@pytest.mark.parametrize(
    ("module", "layers", "expected"),
    [
        (Classifier(), "all", ["fc.input"]),
        (Classifier(), ["conv", "fc"], ["fc.input"]),
        (Classifier(class_count=1), "*", ["fc.input"]),
        (Classifier(nn.Softmax(1), 1000), "*", ["fc.input"]),
        (Classifier(nn.LogSoftmax(1)), "*", ["fc.input"]),
        (Classifier(torch.sigmoid), "*", ["fc.input"]),
        (Classifier(lambda logits: {"logits": logits / 0.1}), "*", ["fc.input"]),
        (nn.Sequential(Classifier()), "*", ["0.fc.input"]),
        (create_stack(nn.Flatten(), nn.Dropout(), nn.Linear(4, 9)), "*", ["1"]),
        (create_stack(nn.Conv2d(4, 9, 1)), "*", ["1"]),
        (Classifier(), "fc", []),
        (Classifier(), "c*", []),
        (Classifier(nn.ReLU()), "*", []),
        (Classifier(nn.Softplus()), "*", []),
        (nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 9)), "*", []),
    ],
)
def test_default_it_layer_of_a_classifier_is_the_input_of_its_head(module, layers, expected):
    assert Network(module, layers, preprocess=lambda x: x[..., :8, :8]).it_layers == expected


def test_input_of_a_submodule_is_recorded():
    module = Classifier()
    actual = record_layers(module, "*")
    assert list(actual) == ["conv", "fc.input", "fc"]
    expected = module.conv(RGB_IMAGES).relu().mean((2, 3))
    np.testing.assert_allclose(actual["fc.input"], flatten_tensor(expected), atol=1e-6)
    assert Network(module, "*", it_layers="fc").it_layers == ["fc"]
    assert list(record_layers(module, "conv.input")) == ["conv.input"]


def test_profile_layers_share_a_unit_budget_under_the_documented_rule():
    module = nn.Sequential(*(nn.ReLU() for _ in range(51)))
    *profile, last = record_layers(module, "all", units=10).values()
    indices = np.random.default_rng(0).permutation(3 * 32 * 32)
    pixels = flatten_tensor(RGB_IMAGES)
    np.testing.assert_array_equal(last, pixels[:, np.sort(indices[:10])])
    np.testing.assert_array_equal(profile, [pixels[:, np.sort(indices[:5])]] * 50)


class Recurrent(nn.Module):
    def __init__(self, cell, count_steps=lambda x: 3):
        super().__init__()
        self.input, self.cell, self.count_steps = nn.AvgPool2d(16), cell, count_steps

    def forward(self, x):
        drive, states = self.input(x), [0]
        for _ in range(self.count_steps(x)):
            states.append(self.cell(drive + states[-1]))
        return drive, states[1:]


@pytest.mark.parametrize(("cell", "steps"), [(nn.Conv2d(3, 3, 1), None), (nn.Tanh(), 3)])
def test_repeated_block_is_recorded_by_step(cell, steps):
    module = Recurrent(cell)
    actual = Network(module, "all", preprocess=torch.clone, batch=2, steps=steps).respond(IMAGES)
    drive, states = module(RGB_IMAGES)
    assert actual.dims == ("presentation", "neuroid", "time_bin")
    assert actual.time_bin.values.tolist() == [0, 1, 2]
    assert actual.layer.values.tolist() == ["input"] * 12 + ["cell"] * 12
    expected = [flatten_tensor(torch.cat([drive, state], 1)) for state in states]
    np.testing.assert_allclose(actual, np.stack(expected, -1), atol=1e-6)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (Recurrent(nn.Tanh()), "set steps=3"),
        (Recurrent(nn.Conv2d(3, 3, 1), len), "2 time steps for one batch and 3 for another"),
    ],
)
def test_ambiguous_step_count_is_rejected(module, message):
    with pytest.raises(itbench.ModelError, match=message):
        record_layers(module, "cell", batch=3)


def test_colour_channels_reach_the_module_in_order():
    pixels = np.random.default_rng(0).random((2, 4, 5, 3), np.float32)
    network = Network(nn.Sequential(nn.Identity()), "all", preprocess=torch.clone, colour=True)
    actual = network.respond(itbench.as_images(pixels))
    np.testing.assert_array_equal(actual, pixels.transpose(0, 3, 1, 2).reshape(2, -1))


class Noise(nn.Module):
    def forward(self, x):
        return torch.randn_like(x)


def test_stochastic_trials_differ_and_depend_only_on_the_seed():
    def record_trials(seed):
        network = Network(nn.Sequential(Noise()), "0", stochastic=True, seed=seed, units=9)
        return np.array([network.respond(IMAGES) for _ in range(2)])

    state, trials = torch.get_rng_state(), record_trials(0)
    assert torch.equal(torch.get_rng_state(), state)
    torch.rand(1)
    np.testing.assert_array_equal(record_trials(0), trials)
    assert (trials[0] != trials[1]).all() and (record_trials(1) != trials).all()


@pytest.mark.integration
@pytest.mark.parametrize("uses_newer_api", [False, True])
def test_tf32_is_off_during_the_forward_pass_and_then_restored(uses_newer_api):
    program = f"""
import numpy as np, torch, itbench, itbench_torch
operations = torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn
if {uses_newer_api}:
    operations[0].fp32_precision, operations[1].fp32_precision = "tf32", "ieee"
else:
    torch.set_float32_matmul_precision("high")
read_settings = lambda: [operation.fp32_precision for operation in operations]
before, during = read_settings(), []
module = torch.nn.Sequential(torch.nn.Linear(224, 2))
module.register_forward_pre_hook(lambda *_: during.extend(read_settings()))
itbench_torch.Network(module, "0").respond(itbench.as_images(np.zeros((1, 256, 256))))
assert (during, read_settings()) == (["ieee"] * 3, before) and before[0] == "tf32"
"""
    subprocess.run([sys.executable, "-c", program], check=True)  # the settings are global

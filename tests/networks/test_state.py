import doctest
import random
import sys
from collections import Counter, deque
from typing import NamedTuple

import numpy as np
import pytest

import itbench
import itbench_torch

torch = pytest.importorskip("torch")
nn = torch.nn
get_state, set_state = itbench_torch.get_state, itbench_torch.set_state


class Trace:
    value = None


class Bounds(NamedTuple):
    low: float
    high: float


class Stateful(nn.Module):
    """Uses every supported kind of state in each step."""

    def __init__(self, width=3):
        super().__init__()
        self.layers = nn.Sequential(nn.LazyLinear(width), nn.BatchNorm1d(width))
        self.register_buffer("total", torch.zeros(width), persistent=False)
        self.optimiser = torch.optim.Adam(self.parameters(), 0.1)
        self.scheduler = torch.optim.lr_scheduler.MultiStepLR(self.optimiser, [1, 4, 4])
        self.generator, self.rng = torch.Generator().manual_seed(0), np.random.default_rng(0)
        self.legacy_rng, self.python_rng = np.random.RandomState(0), random.Random(0)
        self.first = self.second = torch.zeros(2, dtype=torch.bfloat16)
        self.replay, self.trace, self.bounds = deque(maxlen=2), Trace(), Bounds(0, 1)
        self.counts, self.gain, self.activation = Counter(), np.float32(1), torch.tanh
        self.by_layer, self.seen = dict.fromkeys(self.layers, 0.0), set()

    def run_step(self):
        noise = self.rng.random() + self.legacy_rng.rand() + self.python_rng.random()
        self.replay.append(torch.rand(4, 2, generator=self.generator) * noise * self.gain.item())
        rates = self.activation(self.layers(torch.cat(list(self.replay))))
        self.optimiser.zero_grad()
        (rates - self.total - self.bounds.high).square().mean().backward()
        self.optimiser.step()
        self.scheduler.step()
        self.total += rates.detach().mean(0)
        self.first, self.second = self.first + 1, self.second - self.counts["steps"]
        self.trace.value = noise + (self.trace.value or 0)
        self.counts["steps"] += 1
        self.seen.add((len(self.seen), "step"))
        self.by_layer[self.layers[0]] += rates.detach().sum() * len(self.seen)
        self.total += self.by_layer[self.layers[0]]
        self.bounds, self.gain = Bounds(0, self.trace.value), self.gain * 2
        return [*rates.flatten().tolist(), *self.first.tolist(), *self.second.tolist()]


@pytest.fixture
def trained():
    model = Stateful()
    for _ in range(3):
        model.run_step()
    return model


def test_training_continues_exactly_from_a_state_file(trained, tmp_path):
    state = get_state(trained)
    expected = [trained.run_step() for _ in range(3)]  # must not change the copies in `state`
    np.savez(tmp_path / "state.npz", allow_pickle=False, **state)
    with np.load(tmp_path / "state.npz") as archive:
        set_state(restored := Stateful(), archive)
    assert [restored.run_step() for _ in range(3)] == expected
    assert restored.first.dtype == torch.bfloat16


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layers.0.weight": None}, "'layers.0.weight' is missing"),
        ({"layers.1.bias": np.zeros(4, np.float32)}, r"'layers.1.bias' is float32 \(4,\)"),
        ({"total": np.array(["a", "b", "c"])}, "'total' is str"),
        ({"optimiser.state.0.exp_avg": np.zeros(1)}, "'optimiser.state.0.exp_avg' is float64"),
        ({"other": np.zeros(1)}, "'other' is not part of the model"),
        ({"structure": None}, "'structure' is missing"),
        ({"structure": np.array("{")}, "'structure' is missing, or does not fit"),
    ],
)
def test_damaged_state_is_rejected(trained, changes, message):
    state = {k: v for k, v in (get_state(trained) | changes).items() if v is not None}
    with pytest.raises(ValueError, match=message):
        set_state(Stateful(), state)


@pytest.mark.parametrize(
    ("saved", "new", "message"),
    [
        (nn.Linear(2, 3), nn.Linear(2, 4), r"'weight' has shape \(3, 2\), not \(4, 2\)"),
        (nn.Linear(2, 3, bias=False), nn.Linear(2, 3), "no array for 'bias'"),
        (nn.Linear(2, 3), nn.Linear(2, 3, bias=False), "'bias'"),
        (nn.Sequential(nn.Linear(2, 3)), nn.Sequential(), "has '0', which a new model lacks"),
        (nn.Sequential(), nn.Sequential(nn.Linear(2, 3)), "no array for '0'"),
    ],
)
def test_state_of_another_architecture_is_rejected(saved, new, message):
    with pytest.raises(ValueError, match=message):
        set_state(new, get_state(saved))


def test_network_responds_as_the_source_of_its_state():
    images = itbench.as_images(np.random.default_rng(0).random((2, 8, 8)))
    source, target = (
        itbench_torch.Network(nn.Sequential(nn.Conv2d(3, 2, 4).half()), "0", preprocess=torch.clone)
        for _ in range(2)
    )
    assert not target.respond(images).equals(source.respond(images))
    target.set_state(source.get_state())
    assert target.respond(images).equals(source.respond(images))


def test_docstring_examples_run():
    results = doctest.testmod(sys.modules[get_state.__module__])
    assert results.attempted > 0 and results.failed == 0

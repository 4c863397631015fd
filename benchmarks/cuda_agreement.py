"""Compare the responses, scores and speed of CUDA and the CPU, on networks with random weights.

It needs no download, and none of msgspec, netCDF4, pooch and mat-io. Without installing itbench:

    PYTHONPATH=.:plugins:stimuli python benchmarks/cuda_agreement.py [DEVICE [CONDITION...]]

The exit status is 1 if a difference exceeds its tolerance.
"""

import sys
import time

import numpy as np
import pandas as pd
import torch
import xarray as xr
from torch import nn

import itbench
import itbench_torch
from itbench.conditions.selection import build_plan
from itbench.core.responses import DETAIL_COLUMNS, SCORE_KEYS
from itbench.discovery.registry import Registry
from itbench.metrics.scoring import resolve_metrics, score_responses
from itbench.responses.storage import label_responses

RESPONSE_TOLERANCE = 1e-4
"""Relative to the layer's largest magnitude. TF32 rounds at about 5e-4."""
SCORE_TOLERANCE = 0.01
"""Of a mean over objects, relative to it where it exceeds 1."""
BATCH_SIZE = 32
TIMED_IMAGE_COUNT = 64


def create_convolutional_network() -> nn.Module:
    network = nn.Sequential()
    for inputs, outputs in [(3, 32), (32, 64), (64, 128), (128, 256), (256, 512)]:
        first = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1)
        second = nn.Conv2d(outputs, outputs, 3, padding=1)
        for convolution in (first, second):
            nn.init.kaiming_normal_(convolution.weight)
        network.append(nn.Sequential(first, nn.ReLU(), second, nn.ReLU()))
    return network.append(nn.AdaptiveAvgPool2d(1))


class PatchEmbedding(nn.Conv2d):
    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return super().forward(images).flatten(2).transpose(1, 2)


def create_transformer() -> nn.Module:
    blocks = [nn.TransformerEncoderLayer(192, 3, 768, batch_first=True) for _ in range(6)]
    return nn.Sequential(PatchEmbedding(3, 192, 16, stride=16), *blocks)


class Noise(nn.Module):
    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return torch.randn_like(images)


def measure_image_rate(network: itbench.Model, images: xr.DataArray, thread_count: int) -> float:
    """Return images per second, including preprocessing and the copy from the device."""
    previous_count = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    network.respond(images[:BATCH_SIZE])
    start = time.perf_counter()
    network.respond(images[:TIMED_IMAGE_COUNT])
    seconds = time.perf_counter() - start
    torch.set_num_threads(previous_count)
    return len(images[:TIMED_IMAGE_COUNT]) / seconds


def split_responses(responses: xr.DataArray) -> dict[str, np.ndarray]:
    names = responses.layer.values
    return {str(name): responses.values[:, names == name] for name in dict.fromkeys(names)}


def compute_scores(layers: dict[str, np.ndarray], condition: itbench.Condition) -> pd.Series:
    """Return each score's mean over objects, with the last layer as IT."""
    labels = {"model": "network", "control": "none", "seed": 0, "it_layers": list(layers)[-1:]}
    responses = label_responses(layers, condition.table, labels | condition.description)
    entries = resolve_metrics(Registry(), condition.name, condition.options.metrics)
    rows = score_responses(responses, [entry.spec for entry in entries])
    details = pd.DataFrame(rows, columns=DETAIL_COLUMNS)
    return details.groupby([*SCORE_KEYS, "x"], dropna=False).value.mean()


def compare_devices(name: str, module: nn.Module, device: str, conditions: list[str]) -> bool:
    """Print the differences and speeds; return whether the differences are within tolerance."""
    networks = [
        itbench_torch.Network(module, "*", batch=BATCH_SIZE, device=d) for d in ("cpu", device)
    ]
    print(f"{name}: {networks[1].describe_environment()}")
    is_equal = True
    for condition in build_plan(conditions=conditions).conditions[0]:
        pixels = np.array([condition.images[key] for key in condition.table.stimulus_id])
        images = itbench.as_images(pixels)
        expected, actual = (split_responses(network.respond(images)) for network in networks)
        response_error = max(abs(actual[k] - v).max() / abs(v).max() for k, v in expected.items())
        scores, device_scores = (compute_scores(layers, condition) for layers in (expected, actual))
        score_error = ((device_scores - scores).abs() / scores.abs().clip(lower=1)).max()
        print(
            f"  {condition.name}: {len(images)} images, responses differ by {response_error:.1e}, "
            f"{scores.count()} scores by at most {score_error:.1e}"
        )
        is_equal &= response_error <= RESPONSE_TOLERANCE and score_error <= SCORE_TOLERANCE
        is_equal &= scores.isna().equals(device_scores.isna())
    for thread_count in sorted({1, torch.get_num_threads()}):
        cpu_rate, rate = (measure_image_rate(n, images, thread_count) for n in networks)
        print(
            f"  {thread_count} thread(s): cpu {cpu_rate:.0f} images/s, {device} {rate:.0f}, "
            f"speed-up {rate / cpu_rate:.1f}"
        )
    return bool(is_equal)


def check_seeded_noise(device: str) -> bool:
    """Return whether trials on `device` differ, and are reproduced by a second network."""
    module = nn.Sequential(nn.Conv2d(3, 1, 1), Noise())
    images = itbench.as_images(np.zeros((1, 256, 256)))
    networks = [itbench_torch.Network(module, "1", device=device, stochastic=True) for _ in "ab"]
    first, second = ([network.respond(images) for _ in range(2)] for network in networks)
    is_seeded = np.array_equal(first, second) and not np.array_equal(*first)
    print(f"noise on {device} is seeded: {is_seeded}")
    return is_seeded


class NoisyLearner(itbench_torch.Learner):
    batch_size = 16

    def create_module(self) -> nn.Module:
        module = nn.Sequential(nn.Conv2d(1, 8, 5, 2, 2), nn.BatchNorm2d(8), nn.ReLU())
        self.optimiser = torch.optim.Adam(module.parameters())
        self.mean_rate, self.dropout = torch.zeros(8, 1, 1), nn.Dropout()
        return nn.Sequential(module)

    def update_weights(self, clips: torch.Tensor) -> None:
        rates = self.dropout(self.module(clips.flatten(0, 1)))
        self.mean_rate = self.mean_rate.lerp(rates.detach().mean((0, 2, 3))[:, None, None], 0.1)
        self.optimiser.zero_grad()
        (rates - self.mean_rate).square().mean().backward()
        self.optimiser.step()


def check_learner(device: str) -> bool:
    """Return whether training on `device` resumes exactly, and its state transfers to the CPU."""
    images = itbench.as_images(np.random.default_rng(0).random((48, 256, 256)))
    experience = itbench.Experience(images, list(np.arange(48).reshape(8, 6)))
    direct, resumed, on_cpu = (NoisyLearner(0, name) for name in (device, device, "cpu"))
    direct.train(experience)
    on_cpu.set_state(direct.get_state())
    expected = direct.respond(images).values
    error = abs(on_cpu.respond(images).values - expected).max() / expected.max()
    resumed.set_state(on_cpu.get_state())
    for learner in (direct, resumed, on_cpu):
        learner.train(experience)
    is_exact = np.array_equal(resumed.respond(images), direct.respond(images))
    is_exact &= np.array_equal(resumed.synapses()[0].weights, direct.synapses()[0].weights)
    print(
        f"a learner on {device} resumes exactly: {is_exact}; on the CPU it differs by {error:.1e}"
    )
    return bool(is_exact and error <= RESPONSE_TOLERANCE)


def main() -> None:
    device, *conditions = sys.argv[1:] or ["cuda"]
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")  # enables TF32, which Network must disable
    modules = {"convolutional": create_convolutional_network(), "transformer": create_transformer()}
    try:
        results = [
            compare_devices(name, module, device, conditions or ["views-9", "combined"])
            for name, module in modules.items()
        ]
    except itbench.InputError as error:
        sys.exit(str(error))
    sys.exit(0 if all([*results, check_seeded_noise(device), check_learner(device)]) else 1)


if __name__ == "__main__":
    main()

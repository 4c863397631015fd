"""Time VisNet on one thread: 8 objects x 9 views x 50 epochs, against a dense loop and VisBack."""

import argparse
import resource
import sys
import time
from dataclasses import dataclass

import numba
import numpy as np
from baselines import measure_cpu_seconds, measure_matmul_gflops
from threadpoolctl import threadpool_limits

import itbench
from itbench.conditions.selection import build_plan
from itbench_visnet.layer import SYNAPSES_PER_NEURON, Layer
from itbench_visnet.network import VisNet
from itbench_visnet.parameters import ADAPTIVE, Parameters
from itbench_visnet.v2 import clear_caches
from itbench_visnet.wiring import build_wiring

# Recorded on one machine, in seconds: VisBack's step for layers 2 to 4, and the dense loop there.
VISBACK_STEP, DENSE_STEP = 0.296, 0.0091
BYTES_PER_SYNAPSE = 10  # a 4-byte weight is read and written, and a 2-byte target is read


@numba.njit(fastmath=True)
def run_dense_step(weights, origins, inputs, gains):
    """Run one dense activation, learning and normalisation step, without competition."""
    activation = np.empty(len(weights), np.float32)
    for neuron in range(len(weights)):
        total, squares = np.float32(0), np.float32(0)
        for k in range(weights.shape[1]):
            x = inputs[origins[neuron, k]]
            total += weights[neuron, k] * x
            weights[neuron, k] += gains[neuron] * x
            squares += weights[neuron, k] * weights[neuron, k]
        activation[neuron], scale = total, np.float32(1) / np.sqrt(squares)
        for k in range(weights.shape[1]):
            weights[neuron, k] *= scale
    return activation


@dataclass(frozen=True)
class Times:
    """Benchmark results; times are in seconds."""

    wiring: float
    total: float
    """Wiring and training together."""
    step: float
    """One presentation in one layer, averaged over the trainable layers."""
    dense: float
    """One step of the dense loop."""
    visited: float
    """The mean number of synapses accessed per step."""
    v2: float
    respond: float
    single_image: float


def build_experience(data: str | None) -> tuple[itbench.Experience, str]:
    condition = build_plan(conditions="views-9", data=data).conditions[0][0]
    rows = np.flatnonzero(condition.table.probe == "train")
    pixels = np.array([condition.images[key] for key in condition.table.stimulus_id[rows]])
    episodes = [
        np.searchsorted(rows, episode) for episode in condition.generate_episodes(seed=0)[0]
    ]
    return itbench.Experience(itbench.as_images(pixels), episodes), condition.source


def measure_times(parameters: Parameters, experience: itbench.Experience) -> Times:
    images, count = experience.images, len(experience.images)

    def create_network() -> VisNet:
        build_wiring.cache_clear()
        clear_caches()
        return VisNet(parameters, 0)

    def measure_uncached(function, argument) -> float:
        return measure_cpu_seconds(lambda: (clear_caches(), function(argument)), repeats=3)

    wiring = measure_cpu_seconds(create_network, repeats=2)
    total = measure_cpu_seconds(lambda: create_network().train(experience), repeats=1)

    model, steps, dense, visited = VisNet(parameters, 0), [], [], []
    rates = model.v2.respond(images.values)
    for layer in model.layers:
        visited.append(np.count_nonzero(rates) / count * SYNAPSES_PER_NEURON)
        # Timed next to each layer, because a shared machine's speed drifts.
        dense.append(measure_dense_step(layer, rates[0]))
        start = time.process_time()
        layer.train(rates, experience.episodes, is_last=True)
        steps.append((time.process_time() - start) / sum(map(len, experience.episodes)))
        rates = [layer.respond(pattern) for pattern in rates]
    return Times(
        wiring,
        total,
        np.mean(steps),
        np.mean(dense),
        np.mean(visited),
        v2=measure_uncached(model.v2.respond, images.values) / count,
        respond=measure_uncached(model.respond, images) / count,
        single_image=measure_uncached(model.respond, images[:1]),
    )


def measure_dense_step(layer: Layer, rates: np.ndarray) -> float:
    weights, origins = layer.projection.export_synapses()
    return measure_cpu_seconds(
        lambda: run_dense_step(weights, origins, rates, 0.1 * rates), repeats=20
    )


def measure_memory_bandwidth() -> float:
    """Return the bytes per second of sequential read-write over one layer's synapse memory."""
    values = np.zeros(128**2 * SYNAPSES_PER_NEURON * 6 // 4, np.float32)
    return 2 * values.nbytes / measure_cpu_seconds(lambda: np.add(values, 1, out=values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", metavar="DIR", help="use the real turntable images in DIR")
    experience, source = build_experience(parser.parse_args().data)
    for parameters in (Parameters(), ADAPTIVE):
        build_wiring.cache_clear()  # so that the peak is one network's
        clear_caches()
        VisNet(parameters, 0).train(itbench.Experience(experience.images, experience.episodes[:8]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # before the dense loop's copies
    peak *= 1 if sys.platform == "darwin" else 1024
    models = {
        "visnet": measure_times(Parameters(), experience),
        "visnet-adaptive": measure_times(ADAPTIVE, experience),
    }
    bandwidth = measure_memory_bandwidth()
    visback = sum(map(len, experience.episodes)) * VISBACK_STEP / DENSE_STEP  # in dense steps

    print(f"{len(experience.images)} images of {source}. Peak RSS: {peak / 2**30:.2f} GiB.")
    print(f"Memory: {bandwidth / 1e9:.0f} GB/s. Matmul: {measure_matmul_gflops():.0f} GFLOP/s.")
    rows = {
        "dense loop, ms": lambda t: f"{t.dense * 1e3:.2f}",
        "training step, ms": lambda t: f"{t.step * 1e3:.3f}",
        "  times the dense loop (target 12)": lambda t: f"{t.dense / t.step:.1f}",
        "  share of memory speed": lambda t: (
            f"{t.visited * BYTES_PER_SYNAPSE / t.step / bandwidth:.0%}"
        ),
        "wiring to trained, s": lambda t: f"{t.total:.2f}",
        "  times VisBack (target 100)": lambda t: f"{visback * t.dense / t.total:.0f}",
        "wiring, s": lambda t: f"{t.wiring:.2f}",
        "V1 and V2, ms an image": lambda t: f"{t.v2 * 1e3:.1f}",
        "respond, ms an image": lambda t: f"{t.respond * 1e3:.1f}",
        "respond to one image, ms": lambda t: f"{t.single_image * 1e3:.1f}",
    }
    print(f"{'':<36}" + "".join(f"{name:>17}" for name in models))
    for title, cell in rows.items():
        print(f"{title:<36}" + "".join(f"{cell(times):>17}" for times in models.values()))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

"""Trainable synapses between layers, stored by source so that zero inputs are skipped."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from itbench_visnet.kernels import FloatArray, IndexArray, synapses
from itbench_visnet.kernels.connectivity import read_by_neuron
from itbench_visnet.kernels.rates import list_indices_between
from itbench_visnet.wiring import Wiring

_SMALLEST_POSITIVE = float(np.finfo(np.float32).smallest_subnormal)
_INITIAL_WEIGHTS = WeakKeyDictionary[
    Wiring, dict[str, tuple[FloatArray, Mapping[str, Any]] | None]
]()
"""By wiring and generator state: the weights drawn from that state, and the state afterwards."""


class SparseRates(NamedTuple):
    """A layer's rates, or other values that are mostly zero and never negative."""

    active_indices: IndexArray
    values: FloatArray


def index_rates(rates: FloatArray) -> SparseRates:
    return SparseRates(list_indices_between(rates, _SMALLEST_POSITIVE, np.inf), rates)


def _draw_weights(wiring: Wiring, rng: np.random.Generator) -> FloatArray:
    """Return unit-norm weights. From the second equal request, a copy of them is cached."""
    cache, key = _INITIAL_WEIGHTS.setdefault(wiring, {}), repr(rng.bit_generator.state)
    if drawn := cache.get(key):
        weights, rng.bit_generator.state = drawn
        return weights.copy()
    weights = np.zeros(len(wiring.targets) + 1, np.float32)
    rng.random(dtype=np.float32, out=weights[:-1])
    synapses.normalise_weights(wiring.targets, weights[:-1], np.empty(len(wiring.addresses)))
    is_repeated = key in cache  # a single network needs no copy
    cache[key] = (weights.copy(), rng.bit_generator.state) if is_repeated else None
    return weights


class Projection:
    """Weights with uniform random initial values. The effective weights have unit norm."""

    def __init__(self, wiring: Wiring, rng: np.random.Generator) -> None:
        self.wiring, self.norms = wiring, np.ones(len(wiring.addresses))
        self.weights = _draw_weights(wiring, rng)
        """In the order of `wiring.targets`, then a zero. Effective weights are these / `norms`."""

    def normalise_weights(self) -> NDArray[np.bool_]:
        """Fold `norms` into the stored weights, and return which neurons' may have changed."""
        return synapses.normalise_weights(self.wiring.targets, self.weights[:-1], self.norms)

    def compute_activation(self, rates: FloatArray) -> FloatArray:
        """Return h = w . x for each neuron."""
        sums = self._propagate_rates(self.weights, index_rates(rates))
        return synapses.divide_by_norms(sums, self.norms)

    def compute_squared_norms(self, rates: SparseRates) -> FloatArray:
        """Return x . x over each neuron's synapses."""
        return self._propagate_rates(None, rates)

    def _propagate_rates(self, weights: FloatArray | None, rates: SparseRates) -> FloatArray:
        return synapses.propagate_rates(self.wiring.starts, self.wiring.targets, weights, *rates)

    def update_weights(self, rates: SparseRates, gains: FloatArray, sums: FloatArray) -> None:
        """Write the sums over the stored weights; then add gain * x to the effective weights."""
        neurons = np.arange(len(self.norms), dtype=np.uint32)
        layout = self.wiring.starts, self.wiring.targets, self.weights, neurons
        synapses.update_by_source(layout, *rates, gains, self.norms, sums)

    def export_synapses(self) -> tuple[FloatArray, IndexArray]:
        """Return copies of the weights and source indices, each as (neuron, synapse)."""
        starts, addresses = self.wiring.starts, self.wiring.addresses
        weights = np.empty(addresses.shape, np.float32)
        read_by_neuron(starts, addresses, self.weights, self.norms, weights)
        return weights, addresses >> np.uint32(16)

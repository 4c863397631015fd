"""Weight updates for one call of `train`, which skip the neurons that have stopped learning.

After a few epochs, most neurons no longer win. Their sums for each input are then constant, and are
read from its previous presentation. The results equal those of visiting every synapse, bit for bit.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from itbench_visnet.kernels import LANE_COUNT, FloatArray, IndexArray, connectivity, synapses
from itbench_visnet.projection import Projection, SparseRates, index_rates

MAX_ADDED_COUNT = 1024
MAX_WEIGHT_NORM = 1e24
"""Stored weights are renormalised above this norm, to prevent float32 overflow."""
REGROUPING_COST = 3.0
"""The time to build a subset and write it back, in passes over all the synapses."""
ADDED_NEURON_COST = 0.7
"""The time for a step of an added neuron, as a share of a pass over its synapses."""
IDLE_EPOCHS = 1
"""Further epochs without a gain before a neuron is dropped, since many would soon return."""
_REGROUPING_INTERVAL = 8
"""The steps between checks of whether to regroup."""


class PlasticSubset:
    """The used sources' synapses onto sorted `neurons`. Up to `MAX_ADDED_COUNT` can be added."""

    def __init__(
        self, projection: Projection, is_used_source: NDArray[np.bool_], neurons: IndexArray
    ) -> None:
        self._projection, wiring = projection, projection.wiring
        source_count, synapse_count = wiring.addresses.shape
        indices = np.empty(len(neurons) * synapse_count + LANE_COUNT * source_count, np.uint32)
        starts, targets = connectivity.select_synapses(
            wiring.starts, wiring.targets, is_used_source, neurons, indices
        )
        self._indices = indices[: starts[-1]]
        self._weights = connectivity.read_elements(projection.weights, self._indices)
        self._layout = starts, targets, self._weights, neurons
        # Added neurons are stored by neuron, which is slower but needs no regrouping.
        self.added_neurons = neurons[:0]
        shape = MAX_ADDED_COUNT // LANE_COUNT, synapse_count, LANE_COUNT
        self._added_origins = np.zeros(shape, np.uint16)
        self._added_weights = np.zeros(shape, np.float32)
        self._added_indices = np.full(shape, len(wiring.targets), np.uint32)

    def add_neurons(self, neurons: IndexArray) -> None:
        wiring, weights = self._projection.wiring, self._projection.weights
        addresses = wiring.addresses[neurons]
        blocks = self._added_origins, self._added_weights, self._added_indices
        connectivity.copy_neurons(
            wiring.starts, addresses, weights, len(self.added_neurons), blocks
        )
        self.added_neurons = np.concatenate([self.added_neurons, neurons])

    def update_weights(self, rates: SparseRates, gains: FloatArray, sums: FloatArray) -> None:
        """As `Projection.update_weights`, writing only these neurons' entries of `sums`."""
        norms = self._projection.norms
        synapses.update_by_source(self._layout, *rates, gains, norms, sums)
        added_layout = self._added_origins, self._added_weights, self.added_neurons
        synapses.update_by_neuron(added_layout, rates.values, gains, norms, sums)

    def write_weights(self) -> None:
        """Copy the learned weights back into the projection."""
        weights = self._projection.weights
        connectivity.write_elements(weights, self._indices, self._weights)
        blocks = slice(math.ceil(len(self.added_neurons) / LANE_COUNT))
        connectivity.write_elements(
            weights, self._added_indices[blocks].ravel(), self._added_weights[blocks].ravel()
        )


class Trainer:
    """Trains `projection` on `inputs` for `step_count` steps. `flush_weights` must follow.

    With `can_skip`, the projection's weights may be out of date until then.
    """

    def __init__(
        self, projection: Projection, inputs: Sequence[FloatArray], step_count: int, can_skip: bool
    ) -> None:
        self._projection, self._step_count = projection, step_count
        self._inputs = [index_rates(rates) for rates in inputs]
        self._can_skip = can_skip and step_count > (2 + IDLE_EPOCHS) * len(inputs)
        active_count = sum(len(rates.active_indices) for rates in self._inputs)
        self._active_share = active_count / max(1, len(inputs) * len(projection.norms))
        self._is_used_source = np.zeros(len(projection.norms), bool)
        for rates in self._inputs:
            self._is_used_source[rates.active_indices] = True
        self._squared_norms: dict[int, FloatArray] = {}
        shape = len(inputs) if self._can_skip else 1, len(projection.norms)
        self._sums = np.empty(shape, np.float32)
        """By input index. They are current for the neurons outside `_is_visited`."""
        self._step, self._largest_norm, self._wasted_passes = 0, projection.norms.max(), 0.0
        self._last_presentations = np.full(len(inputs), -np.inf)
        self._last_changes = np.full(len(projection.norms), -np.inf)
        self._is_visited = np.ones(len(projection.norms), bool)
        self._subset: PlasticSubset | None = None

    def update_weights(self, index: int, gains: FloatArray) -> FloatArray:
        """Return h = w . x for input `index`; then set w to the unit vector along w + gain * x."""
        projection, rates = self._projection, self._inputs[index]
        learners = index_rates(gains).active_indices
        if self._largest_norm > MAX_WEIGHT_NORM:
            self.flush_weights()
            self._last_changes[projection.normalise_weights()] = self._step
            self._wasted_passes = REGROUPING_COST
        if self._can_skip:
            self._update_subset(learners)
            self._last_presentations[index] = self._step
        sums = self._sums[index if self._can_skip else 0]
        (self._subset or projection).update_weights(rates, gains, sums)
        if index not in self._squared_norms:
            self._squared_norms[index] = projection.compute_squared_norms(rates)
        activation, self._largest_norm = synapses.update_norms(
            projection.norms, sums, self._squared_norms[index], gains, learners
        )
        self._step += 1
        return activation

    def compute_activation(self, index: int) -> FloatArray:
        """Return h = w . x for input `index`, without learning."""
        if not self._subset:
            return self._projection.compute_activation(self._inputs[index].values)
        sums = self._sums[index].copy()
        self._subset.update_weights(self._inputs[index], np.zeros_like(sums), sums)
        return synapses.divide_by_norms(sums, self._projection.norms)

    def flush_weights(self) -> None:
        """Bring the projection's weights up to date, and visit every neuron again."""
        if self._subset:
            self._subset.write_weights()
        self._subset, self._is_visited[:] = None, True

    def _update_subset(self, learners: IndexArray) -> None:
        """Make the visited neurons include `learners`, and regroup them where that saves time."""
        new_neurons = synapses.record_changes(
            learners, self._step, self._last_changes, self._is_visited
        )
        if self._subset and len(new_neurons):
            if len(self._subset.added_neurons) + len(new_neurons) <= MAX_ADDED_COUNT:
                self._subset.add_neurons(new_neurons)
            else:
                self.flush_weights()
                self._wasted_passes = REGROUPING_COST
        if self._step % _REGROUPING_INTERVAL == 0:
            self._regroup_neurons()

    def _regroup_neurons(self) -> None:
        """Regroup once the present layout has wasted as much time as regrouping takes."""
        # A neuron's sums are current if it has not changed since the least recent presentation.
        oldest_step = self._last_presentations.min() - IDLE_EPOCHS * len(self._inputs)
        is_needed = self._is_visited & (self._last_changes >= oldest_step)
        idle_count = np.count_nonzero(self._is_visited) - np.count_nonzero(is_needed)
        added_count = len(self._subset.added_neurons) if self._subset else 0
        waste = (idle_count * self._active_share + added_count * ADDED_NEURON_COST) / len(is_needed)
        self._wasted_passes += _REGROUPING_INTERVAL * waste
        if min(self._wasted_passes, waste * (self._step_count - self._step)) >= REGROUPING_COST:
            self.flush_weights()
            neurons = np.flatnonzero(is_needed).astype(np.uint32)
            self._subset = PlasticSubset(self._projection, self._is_used_source, neurons)
            self._is_visited, self._wasted_passes = is_needed, 0.0

"""Weight updates for one call of `train`, which skip the neurons that have stopped learning.

After a few epochs, most neurons no longer win. Their sums for each input are then constant, and are
read from its previous presentation. The results equal those of visiting every synapse, bit for bit.
"""

from collections.abc import Sequence

import numpy as np

from itbench_visnet.kernels import FloatArray, IndexArray, synapses
from itbench_visnet.projection import Projection, index_rates
from itbench_visnet.subset import MAX_ADDED_COUNT, PlasticSubset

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

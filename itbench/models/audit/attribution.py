"""Assign each learned array to a layer, by perturbing it and observing which layer changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from string import digits
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itbench.core.condition import ImageArray
from itbench.core.hashing import create_rng
from itbench.errors import ModelError
from itbench.measures.plasticity import compute_changed_share
from itbench.models.adapter import compute_responses
from itbench.models.audit.replicas import ReplicaFactory
from itbench.models.audit.synapses import (
    ModelSnapshot,
    list_changed_layers,
    read_weights,
)
from itbench.models.state import State

MAX_VECTORS_PER_LAYER = 8
"""More arrays with a value for each unit or input could hold templates."""
_NOISE_AMPLITUDE = 0.25


class ArrayRole(Enum):
    """What an array is to the responses."""

    WEIGHTS = auto()
    """`synapses()` depends on it."""
    VECTOR = auto()
    """A value for each unit, channel or input, such as a bias or a running mean."""
    UNEXPOSED = auto()
    """Lateral weights, or a matrix of a layer that has no `Synapses`."""
    MEMORY = auto()
    """Any other array on which the responses of a layer with `Synapses` depend."""
    AUXILIARY = auto()
    """It does not affect responses: a trace, an optimiser's moments, or a loss's parameters."""
    UNKNOWN = auto()
    """A matrix whose perturbation the model rejects."""


@dataclass(frozen=True)
class StateArray:
    """One array of the state, with the result of its perturbation."""

    name: str
    role: ArrayRole
    perturbed: NDArray[Any] | None = None
    """A valid other value, for an array of weights."""
    layer: str = ""
    """The layer whose synapses it holds, or else the earliest that it affects."""
    earliest_layer: str = ""
    """The earliest layer whose rates or declared weights it affects."""
    changed_share: float = 0.0
    """The share of that layer's units whose rates it changed."""
    changed_count: int = 0
    """The number of its elements that training changed."""

    @property
    def is_matrix(self) -> bool:
        return self.role in (ArrayRole.WEIGHTS, ArrayRole.UNEXPOSED)


def attribute_arrays(
    factory: ReplicaFactory,
    replica: Any,
    state: State,
    snapshots: tuple[ModelSnapshot, ModelSnapshot],
    images: ImageArray,
) -> list[StateArray]:
    """Perturb the arrays of `replica`, which has `state`, one at a time.

    `snapshots` of `images` are those of the untrained model and of `replica`.
    """
    arrays = []
    for name, changed_count in _iter_candidates(factory.initial_state, state, snapshots):
        perturbed = _perturb_array(state[name], factory.initial_state.get(name))
        is_vector = _is_vector(state[name], snapshots[1])
        try:
            factory.write_state(replica, state | {name: perturbed})
            array = _probe_array(replica, name, perturbed, changed_count, snapshots, images)
        except ModelError:
            array = StateArray(name, ArrayRole.VECTOR if is_vector else ArrayRole.UNKNOWN)
        if changed_count or array.role == ArrayRole.WEIGHTS:
            arrays.append(array)
    return arrays


def find_memory(arrays: list[StateArray], exposed_layers: list[str]) -> StateArray | None:
    """Return an array that holds learning outside a layer's declared synapses."""
    vectors = [a for a in arrays if a.role == ArrayRole.VECTOR and a.layer in exposed_layers]
    memories = [a for a in arrays if a.role == ArrayRole.MEMORY]
    for vector in vectors:
        # Of a list of templates, only those that match a probe image affect the responses.
        list_name = vector.name.rstrip(digits)
        unmatched = [a for a in arrays if not a.layer and a.name.rstrip(digits) == list_name]
        if len(unmatched) + sum(a.layer == vector.layer for a in vectors) > MAX_VECTORS_PER_LAYER:
            memories.append(vector)
    return max(memories, key=lambda array: array.changed_share, default=None)


def _iter_candidates(
    initial: State, final: State, snapshots: tuple[ModelSnapshot, ModelSnapshot]
) -> Iterator[tuple[str, int]]:
    """Yield the learned arrays, and those that may be the fixed weights of a later layer."""
    before, after = (snapshot.weights for snapshot in snapshots)
    learning = list_changed_layers(before, after)
    layers = [name for name in snapshots[1].rates if name in after]
    first = min((layers.index(name) for name in learning if name in layers), default=len(layers))
    fixed = [after[name] for name in layers[first:] if name not in learning and after[name].any()]
    for name, array in final.items():
        if array.size > 1 and array.dtype.kind in "biuf":
            is_comparable = name in initial and initial[name].shape == array.shape
            count = int(np.count_nonzero(array != initial[name])) if is_comparable else array.size
            may_be_weights = array.dtype.kind == "f" and array.ndim > 1
            if count or (may_be_weights and any(w.size % array.size == 0 for w in fixed)):
                yield name, count


def _perturb_array(trained: NDArray[Any], initial: NDArray[Any] | None) -> NDArray[Any]:
    """Return the initial value with multiplicative noise, within the range that training had."""
    rng = create_rng("audit perturbation")
    if initial is None or initial.shape != trained.shape:
        return rng.permutation(trained.ravel()).reshape(trained.shape)
    if trained.dtype.kind != "f":
        return initial.astype(trained.dtype)
    factors = 1 + _NOISE_AMPLITUDE * (2 * rng.random(initial.shape, np.float32) - 1)
    low, high = min(initial.min(), trained.min()), max(initial.max(), trained.max())
    return np.asarray((initial * factors).clip(low, high), trained.dtype)


def _is_vector(array: NDArray[Any], snapshot: ModelSnapshot) -> bool:
    counts = [rates.shape[1] for rates in (*snapshot.rates.values(), *snapshot.sources.values())]
    counts += [weights.shape[1] for weights in snapshot.weights.values()]
    is_readout = any(w.shape == (1, array.size) for w in snapshot.weights.values())
    return array.squeeze().ndim == 1 and array.size <= max(counts) and not is_readout


def _probe_array(
    replica: Any,
    name: str,
    perturbed: NDArray[Any],
    changed_count: int,
    snapshots: tuple[ModelSnapshot, ModelSnapshot],
    images: ImageArray,
) -> StateArray:
    """Compare `replica`, in which array `name` is `perturbed`, with the trained snapshot."""
    initial, final = snapshots
    is_vector = _is_vector(perturbed, final)
    rates = compute_responses(replica, images)
    affected = {n for n in final.rates if not np.array_equal(final.rates[n], rates.get(n, ()))}
    # Reading the weights is costly, and is skipped for an array that has the size of no weights.
    may_be_weights = not is_vector and any(
        affected or w.size % perturbed.size == 0 for w in final.weights.values()
    )
    declared = list_changed_layers(final.weights, read_weights(replica)) if may_be_weights else []
    earliest = next((n for n in final.rates if n in affected or n in declared), "")
    if declared and earliest:
        layer = next((n for n in final.rates if n in declared), earliest)
        return StateArray(name, ArrayRole.WEIGHTS, perturbed, layer, earliest, 0, changed_count)
    if not earliest:
        return StateArray(name, ArrayRole.AUXILIARY)
    unit_count = final.rates[earliest].shape[1]
    sources = [snapshot.sources.get(earliest, np.empty((0, 0))) for snapshot in (initial, final)]
    has_learned_source = earliest in final.external_sources and compute_changed_share(*sources)
    side = len(perturbed)
    is_lateral = perturbed.shape == (side, side) and unit_count % side == 0
    if is_vector or (earliest in final.weights and _is_map(perturbed, final, earliest)):
        role = ArrayRole.VECTOR
    elif earliest not in final.weights or (is_lateral and not has_learned_source):
        role = ArrayRole.UNEXPOSED
    else:
        role = ArrayRole.MEMORY
    share = compute_changed_share(final.rates[earliest], rates.get(earliest, np.empty(0)))
    return StateArray(name, role, perturbed, earliest, earliest, share, changed_count)


def _is_map(array: NDArray[Any], snapshot: ModelSnapshot, layer: str) -> bool:
    """Return whether `array` has one value for each of the layer's units or inputs."""
    source_count = snapshot.sources[layer].shape[1] if layer in snapshot.sources else 0
    return array.size in (snapshot.rates[layer].shape[1], source_count)

"""Test whether the declared synapses hold all that a model has learnt.

A trained and an untrained instance exchange their declared weights and their per-neuron state.
Each must then respond as the other did. Undeclared memory stays behind wherever it is stored, so
it need not be found to be detected.
"""

from typing import Any

import numpy as np

from itbench.core.condition import ImageArray
from itbench.errors import ModelError
from itbench.measures.arrays import FloatArray
from itbench.measures.plasticity import ROUNDING, compute_changed_share
from itbench.models.adapter import compute_responses
from itbench.models.audit.learned_state import Attribute, find_differing_attributes
from itbench.models.audit.synapses import LayerWeights, ModelSnapshot, read_synapses

VECTORS_PER_LAYER = 4
"""Arrays with one value for each neuron or input, such as thresholds and running means."""
SCALARS_PER_LAYER = 16

AttributePairs = list[tuple[Attribute, Attribute]]


def measure_undeclared_state(
    models: tuple[Any, Any], snapshots: tuple[ModelSnapshot, ModelSnapshot], images: ImageArray
) -> float | None:
    """Return the worst layer's share of units whose rates do not follow the exchanged state.

    `models` and their `snapshots` of `images` are (untrained, trained). Both models are modified.
    None: the declared weights could not be isolated among the model's attributes.
    """
    (untrained, trained), (initial, final) = models, snapshots
    pairs = find_differing_attributes(untrained, trained)
    neuron_state = _select_neuron_state(pairs, final)
    for target, source in neuron_state:
        target.set_value(source)
    try:
        others = [pair for pair in pairs if pair not in neuron_state]
        if (weights := _copy_weights(untrained, others, snapshots)) is None:
            return None
        for source, target in neuron_state + weights:
            target.set_value(source)
        return max(
            compute_changed_share(expected.rates.get(name, np.empty(0)), rates)
            for model, expected in ((untrained, final), (trained, initial))
            for name, rates in compute_responses(model, images).items()
        )
    except ModelError:  # the exchanged state is inconsistent with state that stayed behind
        return None


def _select_neuron_state(pairs: AttributePairs, snapshot: ModelSnapshot) -> AttributePairs:
    """Return the scalars and per-unit vectors, unless there are enough to form a memory."""
    unit_counts = {r.shape[1] for r in (*snapshot.rates.values(), *snapshot.sources.values())}
    scalars = [(old, new) for old, new in pairs if old.size == new.size == 1]
    vectors = [
        (old, new)
        for old, new in pairs
        if new.size in unit_counts - {1} and old.size in (1, new.size)
    ]
    return [
        pair
        for group, limit in ((scalars, SCALARS_PER_LAYER), (vectors, VECTORS_PER_LAYER))
        if len(group) <= limit * len(snapshot.weights)
        for pair in group
    ]


def _copy_weights(
    untrained: Any, pairs: AttributePairs, snapshots: tuple[ModelSnapshot, ModelSnapshot]
) -> AttributePairs | None:
    """Give `untrained` the trained values that `synapses()` depends on, and return those pairs.

    None if they do not reproduce the trained weights, or hold more values than were declared.
    """
    initial, final = (snapshot.weights for snapshot in snapshots)
    capacity = sum(final[name].size for name in list_changed_layers(initial, final))
    transferred, current = [], _read_weights(untrained)
    for target, source in pairs:
        if source.size == 1 or not (difference_count := target.count_differences(source)):
            continue
        target.set_value(source)
        if list_changed_layers(current, current := _read_weights(untrained)):
            transferred.append((target, source))
            capacity -= difference_count
        else:
            target.set_value(target)
    return None if capacity < 0 or list_changed_layers(current, final) else transferred


def _read_weights(model: Any) -> LayerWeights:
    return {name: layer.weights for name, layer in read_synapses(model).items()}


def list_changed_layers(before: LayerWeights, after: LayerWeights) -> list[str]:
    """Return the layers of `after` whose weights differ from `before` by more than rounding."""
    return [
        name
        for name, weights in after.items()
        if name not in before or not _is_within_rounding(before[name], weights)
    ]


def _is_within_rounding(first: FloatArray, second: FloatArray) -> bool:
    if first.shape != second.shape:
        return False
    # Blocks of neurons bound the memory, and end the comparison at the first difference.
    blocks = zip(np.array_split(first, 64), np.array_split(second, 64), strict=True)
    return all(np.array_equal(a, b) or np.allclose(a, b, ROUNDING, atol=0) for a, b in blocks)

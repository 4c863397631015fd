"""Propagate rates through trainable synapses, and update their weights and norms."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from itbench_simd import (
    add_vectors,
    fill_vector,
    gather_pairs,
    gather_vector,
    load_indices,
    load_vector,
    multiply_add,
    multiply_vectors,
    scatter_vector,
    store_vector,
)
from itbench_visnet.kernels import (
    LANE_COUNT,
    DoubleArray,
    FloatArray,
    IndexArray,
    NeuronIndexArray,
    compile_kernel,
    compile_ordered_kernel,
)


@compile_kernel
def normalise_weights(
    targets: NeuronIndexArray, weights: FloatArray, norms: DoubleArray
) -> NDArray[np.bool_]:
    """Scale each neuron's weights to unit norm, set `norms` to 1, and return which may differ."""
    norms[:] = 0
    for k in range(len(weights)):
        norms[targets[k]] += np.float64(weights[k]) ** 2
    for neuron in range(len(norms)):
        norms[neuron] = 1 / np.sqrt(norms[neuron])
    for k in range(len(weights)):
        weights[k] *= norms[targets[k]]
    is_changed = np.abs(norms - 1) > 2.0**-26  # a factor closer to 1 is lost in rounding
    norms[:] = 1
    return is_changed


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_element(_: Any, array: Any, index: Any) -> Any:
    """Emit a prefetch hint for array[index]. An out-of-range index is safe."""

    def generate_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        prefetch_function = builder.module.declare_intrinsic(
            "llvm.prefetch", [address.type], function_type
        )
        builder.call(prefetch_function, [address, int32(0), int32(3), int32(1)])  # read, keep, data

    return numba.void(array, index), generate_ir


@compile_ordered_kernel
def propagate_rates(
    starts: IndexArray,
    targets: NeuronIndexArray,
    weights: FloatArray | None,
    active_indices: IndexArray,
    inputs: FloatArray,
) -> FloatArray:
    """Return w . x for each neuron, summed in order of source; x . x if `weights` is None.

    `inputs` must be zero outside `active_indices`.
    """
    sums = np.zeros(len(inputs), np.float32)
    _visit_sources(starts, targets, weights, active_indices, inputs, sums, None)
    return sums


@compile_ordered_kernel
def update_by_source(
    layout: tuple[IndexArray, NeuronIndexArray, FloatArray, IndexArray],
    active_indices: IndexArray,
    inputs: FloatArray,
    gains: FloatArray,
    norms: DoubleArray,
    sums: FloatArray,
) -> None:
    """Write `propagate_rates` into `sums`, and add gain * norm * x to the weights in one pass.

    `layout` is starts, targets, weights, and the neuron of each target. One more target is padding.
    """
    starts, targets, weights, neurons = layout
    # Sums and steps are interleaved, so that a synapse reads both with one load.
    pairs = np.zeros((len(neurons) + 1, 2), np.float32)
    has_gain = False
    for target, neuron in enumerate(neurons):
        pairs[target, 1] = gains[neuron] * norms[neuron]
        has_gain |= gains[neuron] != 0
    totals = pairs.ravel()
    if has_gain:
        _visit_sources(starts, targets, weights, active_indices, inputs, None, pairs)
    else:  # as at the start of an episode
        _visit_sources(starts, targets, weights, active_indices, inputs, totals, None)
    for target, neuron in enumerate(neurons):
        sums[neuron] = totals[np.uint64(2 * target if has_gain else target)]


@compile_ordered_kernel
def _visit_sources(
    starts: IndexArray,
    targets: NeuronIndexArray,
    weights: FloatArray | None,
    active_indices: IndexArray,
    inputs: FloatArray,
    sums: FloatArray | None,
    pairs: FloatArray | None,
) -> None:
    """Accumulate into either `sums` or `pairs`. numba compiles only the branches in use."""

    def visit_synapses(k: np.uint64, rate: np.float32, lanes: int) -> None:
        # A source's targets are distinct, so all the loads may precede the stores.
        rates, neurons = fill_vector(rate, lanes), load_indices(targets, k, lanes)
        factors = rates if weights is None else load_vector(weights, k, lanes)
        if sums is not None:
            totals = gather_vector(sums, neurons)
            if weights is None:
                totals = add_vectors(totals, multiply_vectors(factors, rates))
            else:
                totals = multiply_add(factors, rates, totals)
            scatter_vector(sums, neurons, 1, totals)
        if pairs is not None:
            totals, steps = gather_pairs(pairs, neurons)
            store_vector(weights, k, multiply_add(steps, rates, factors))
            scatter_vector(pairs, neurons, 2, multiply_add(factors, rates, totals))

    for n, source in enumerate(active_indices):
        rate, start, stop = inputs[source], np.uint64(starts[source]), np.uint64(starts[source + 1])
        # The sources' synapse ranges are far apart in memory, so prefetch the next one.
        next_source = active_indices[min(n + 1, len(active_indices) - 1)]
        prefetch_index = np.uint64(starts[next_source])
        while start + np.uint64(LANE_COUNT) <= stop:
            if weights is not None:
                _prefetch_element(weights, prefetch_index)
            _prefetch_element(targets, prefetch_index)
            visit_synapses(start, rate, LANE_COUNT)
            start += np.uint64(LANE_COUNT)
            prefetch_index += np.uint64(LANE_COUNT)
        while start < stop:
            visit_synapses(start, rate, 1)
            start += np.uint64(1)


@compile_ordered_kernel
def update_by_neuron(
    layout: tuple[NeuronIndexArray, FloatArray, IndexArray],
    inputs: FloatArray,
    gains: FloatArray,
    norms: DoubleArray,
    sums: FloatArray,
) -> None:
    """As `update_by_source`, with equal rounding, for a `layout` of sources, weights and neurons.

    The first two are (block, synapse, slot), with each neuron's synapses sorted by source.
    """
    origins, weights, neurons = layout
    block_size, values = origins.shape[1] * LANE_COUNT, np.zeros(LANE_COUNT, np.float32)
    for first in range(0, len(neurons), LANE_COUNT):
        values[:] = 0
        for lane, neuron in enumerate(neurons[first : first + LANE_COUNT]):
            values[lane] = gains[neuron] * norms[neuron]
        total, steps = fill_vector(0, LANE_COUNT), load_vector(values, 0, LANE_COUNT)
        start = first * origins.shape[1]
        for k in range(start, start + block_size, LANE_COUNT):
            rates = gather_vector(inputs, load_indices(origins, k, LANE_COUNT))
            old = load_vector(weights, k, LANE_COUNT)
            total = multiply_add(old, rates, total)
            store_vector(weights, k, multiply_add(steps, rates, old))
        store_vector(values, 0, total)
        for lane, neuron in enumerate(neurons[first : first + LANE_COUNT]):
            sums[neuron] = values[lane]


@compile_kernel
def divide_by_norms(sums: FloatArray, norms: DoubleArray) -> FloatArray:
    activation = np.empty_like(sums)
    for neuron in range(len(sums)):
        activation[neuron] = sums[neuron] / norms[neuron]
    return activation


@compile_kernel
def update_norms(
    norms: DoubleArray,
    sums: FloatArray,
    squared_norms: FloatArray,
    gains: FloatArray,
    learners: IndexArray,
) -> tuple[FloatArray, float]:
    """Scale `norms` by |w + gain * x|; return h = w . x, and the largest norm of `learners`.

    `sums` are over the stored weights, `squared_norms` is x . x over each neuron's synapses, and
    `learners` are the neurons with a gain. Normalisation thus updates no synapse.
    """
    activation, largest_norm = divide_by_norms(sums, norms), 0.0
    for index in learners:
        h, gain = sums[index] / norms[index], np.float64(gains[index])
        norms[index] *= np.sqrt(1 + gain * (2 * h + gain * squared_norms[index]))
        largest_norm = max(largest_norm, norms[index])
    return activation, largest_norm


@compile_kernel
def record_changes(
    learners: IndexArray, step: int, last_changes: DoubleArray, is_visited: NDArray[np.bool_]
) -> IndexArray:
    """Set `last_changes` and `is_visited` for `learners`; return those that were not visited."""
    new_neurons, count = np.empty_like(learners), 0
    for neuron in learners:
        if not is_visited[neuron]:
            new_neurons[count] = neuron
            count += 1
        last_changes[neuron], is_visited[neuron] = step, True
    return new_neurons[:count]

"""Sum the rectified V1 inputs of V2."""

import numpy as np

from itbench_simd import (
    Vector,
    add_vectors,
    fill_vector,
    load_vector,
    multiply_vectors,
    select_maxima,
    store_vector,
)
from itbench_visnet.kernels import (
    LANE_COUNT,
    FloatArray,
    IndexArray,
    compile_kernel,
    compile_ordered_kernel,
)


@compile_kernel
def add_rectified(
    origins: IndexArray, weights: FloatArray, inputs: FloatArray, sums: FloatArray
) -> None:
    """Add max(weight * input, 0) over each neuron's row of synapses to (neuron, image) `sums`.

    `inputs` is (source, image), for 1 or `LANE_COUNT` images. Both give the same sums.
    """
    if inputs.shape[1] == 1:
        _add_rectified_lanes(origins, weights, inputs, sums, 1)
    else:
        _add_rectified_lanes(origins, weights, inputs, sums, LANE_COUNT)


@compile_ordered_kernel
def _add_rectified_lanes(
    origins: IndexArray, weights: FloatArray, inputs: FloatArray, sums: FloatArray, lanes: int
) -> None:
    """Use 32 interleaved partial sums, then 4 for the remainder, then add the last 0 to 3."""
    count, zero = origins.shape[1], fill_vector(0, lanes)
    flat_origins, flat_weights = origins.ravel(), weights.ravel()

    def add_synapse(total: Vector, k: int) -> Vector:
        cell = load_vector(inputs, np.int64(flat_origins[np.uint64(k)]) * lanes, lanes)
        product = multiply_vectors(fill_vector(flat_weights[np.uint64(k)], lanes), cell)
        return add_vectors(total, select_maxima(product, zero))

    partial_sums = np.empty(8 * lanes, np.float32)
    for neuron in range(len(origins)):
        first, a, b, c, d = neuron * count, zero, zero, zero, zero
        wide_stop, narrow_stop = first + count - count % 32, first + count - count % 4
        if count >= 32:
            for column in range(8):
                p = q = r = s = zero
                for k in range(first + column, wide_stop, 32):
                    p, q = add_synapse(p, k), add_synapse(q, k + 8)
                    r, s = add_synapse(r, k + 16), add_synapse(s, k + 24)
                total = add_vectors(add_vectors(add_vectors(p, q), r), s)
                store_vector(partial_sums, column * lanes, total)
            for half in (4 * lanes, 2 * lanes, lanes):
                for start in range(0, half, lanes):
                    a = load_vector(partial_sums, start, lanes)
                    a = add_vectors(a, load_vector(partial_sums, half + start, lanes))
                    store_vector(partial_sums, start, a)
        for k in range(wide_stop, narrow_stop, 4):
            a, b = add_synapse(a, k), add_synapse(b, k + 1)
            c, d = add_synapse(c, k + 2), add_synapse(d, k + 3)
        total = add_vectors(add_vectors(a, c), add_vectors(b, d))
        for k in range(narrow_stop, first + count):
            total = add_synapse(total, k)
        total = add_vectors(load_vector(sums, neuron * lanes, lanes), total)
        store_vector(sums, neuron * lanes, total)

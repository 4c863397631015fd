"""Draw connections, and convert between their layouts by neuron and by source."""

import numpy as np
from numpy.typing import NDArray

from itbench_visnet.kernels import (
    LANE_COUNT,
    DoubleArray,
    FloatArray,
    IndexArray,
    NeuronIndexArray,
    compile_kernel,
)

QUANTILE_COUNT = 2**12
"""The length of the offset table that `draw_origins` samples from."""


@compile_kernel
def draw_origins(
    state: np.uint64, offsets: NDArray[np.int32], side: int, grid: int, channels: int, count: int
) -> IndexArray:
    """Sample `count` distinct cells of a (channels, grid, grid) map for side x side neurons.

    Each is displaced in y and x from the neuron's position by random entries of `offsets`, wrapping
    at the edges. `grid` and `channels` must be powers of two; `state` seeds a SplitMix64 generator.
    """
    origins = np.empty((side * side, count), np.uint32)
    last_target = np.full(channels * grid * grid, side * side, np.uint16)
    for neuron in range(side * side):
        row, column = neuron // side * grid // side, neuron % side * grid // side
        origin_count = np.uint64(0)
        while origin_count < np.uint64(count):
            state += np.uint64(0x9E3779B97F4A7C15)
            mixed = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            bits = np.int64(mixed ^ (mixed >> np.uint64(31)))
            y = (row + offsets[bits & (QUANTILE_COUNT - 1)]) & (grid - 1)
            x = (column + offsets[(bits >> 16) & (QUANTILE_COUNT - 1)]) & (grid - 1)
            cell = np.uint64((((bits >> 32) & (channels - 1)) * grid + y) * grid + x)
            origins[neuron, origin_count] = cell
            origin_count += np.uint64(last_target[cell] != neuron)
            last_target[cell] = neuron
    return origins


@compile_kernel
def group_by_source(origins: IndexArray, sources: int) -> tuple[IndexArray, NeuronIndexArray]:
    """Transpose `origins`: source j projects to `targets[starts[j]:starts[j + 1]]`.

    Each entry of `origins` becomes 2**16 * source + the synapse's offset in that range.
    """
    starts = np.zeros(sources + 1, np.uint32)
    for source in origins.ravel():
        starts[source + 1] += 1
    for n in range(sources):
        starts[n + 1] += starts[n]
    write_offsets = starts.copy()
    targets = np.empty(origins.size, np.uint16)
    for neuron in range(len(origins)):
        for k, source in enumerate(origins[neuron]):
            targets[write_offsets[source]] = neuron
            origins[neuron, k] = (source << 16) + write_offsets[source] - starts[source]
            write_offsets[source] += 1
    return starts, targets


@compile_kernel
def _decode_address(starts: IndexArray, address: np.uint32) -> tuple[np.uint32, np.uint32]:
    """Return the source of one of `group_by_source`'s addresses, and its index in `targets`."""
    source = np.uint32(address >> 16)
    return source, np.uint32(starts[source] + (address & 0xFFFF))


@compile_kernel
def read_by_neuron(
    starts: IndexArray,
    addresses: IndexArray,
    weights: FloatArray,
    norms: DoubleArray,
    out: FloatArray,
) -> None:
    """Set (neuron, synapse) `out` to `weights / norms`, at `group_by_source`'s `addresses`."""
    for neuron in range(len(addresses)):
        for k in range(addresses.shape[1]):
            out[neuron, k] = weights[_decode_address(starts, addresses[neuron, k])[1]]
        for k in range(addresses.shape[1]):
            out[neuron, k] /= norms[neuron]


@compile_kernel
def select_synapses(
    starts: IndexArray,
    targets: NeuronIndexArray,
    is_used_source: NDArray[np.bool_],
    neurons: IndexArray,
    indices: IndexArray,
) -> tuple[IndexArray, NeuronIndexArray]:
    """Return the starts and targets of the used sources' synapses onto sorted `neurons`.

    The new targets are indices into `neurons`, and `indices` gets each synapse's original index.
    Each source is padded to whole vectors with the target len(neurons) and the index len(targets).
    """
    is_selected, ranks = np.zeros(len(starts) - 1, np.uint8), np.zeros(len(starts) - 1, np.uint16)
    for rank, neuron in enumerate(neurons):
        is_selected[neuron], ranks[neuron] = 1, rank
    new_starts, new_targets = np.zeros_like(starts), np.empty(len(indices), np.uint16)
    count, padding_target = np.uint64(0), np.uint16(len(neurons))
    offsets = np.empty(len(ranks) + 1, np.uint16)
    for source in range(len(ranks)):
        start, selected_count = np.uint64(starts[source]), np.uint64(0)
        for offset in range(
            np.uint64((starts[source + 1] - starts[source]) * is_used_source[source])
        ):
            offsets[selected_count] = offset
            selected_count += np.uint64(is_selected[targets[start + offset]])
        for n in range(selected_count):
            index = start + np.uint64(offsets[n])
            indices[count + n], new_targets[count + n] = index, ranks[targets[index]]
        count += selected_count
        while count % np.uint64(LANE_COUNT):
            indices[count], new_targets[count] = len(targets), padding_target
            count += np.uint64(1)
        new_starts[source + 1] = count
    return new_starts, new_targets


@compile_kernel
def read_elements(array: FloatArray, indices: IndexArray) -> FloatArray:
    """Return array[indices], without NumPy's conversion of `indices` to 64 bits."""
    values = np.empty(len(indices), np.float32)
    for k in range(len(indices)):
        values[k] = array[indices[k]]
    return values


@compile_kernel
def write_elements(array: FloatArray, indices: IndexArray, values: FloatArray) -> None:
    """Invert `read_elements`."""
    for k in range(len(indices)):
        array[indices[k]] = values[k]


@compile_kernel
def copy_neurons(
    starts: IndexArray,
    addresses: IndexArray,
    weights: FloatArray,
    first_slot: int,
    blocks: tuple[NeuronIndexArray, FloatArray, IndexArray],
) -> None:
    """Copy each row of `addresses` into the next slot of (block, synapse, slot) `blocks`.

    `addresses` are as `group_by_source` leaves them. `blocks` are sources, weights and indices.
    """
    for row in range(len(addresses)):
        block, lane = divmod(first_slot + row, LANE_COUNT)
        for k, address in enumerate(addresses[row]):
            source, index = _decode_address(starts, address)
            blocks[0][block, k, lane], blocks[2][block, k, lane] = source, index
            blocks[1][block, k, lane] = weights[index]

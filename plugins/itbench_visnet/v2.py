"""The fixed first layer and its synapses from V1. Instances of one seed and parameters share it."""

import copy
from collections.abc import Iterator, Sequence
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from xxhash import xxh3_128_digest

from itbench_visnet import v1
from itbench_visnet.kernels import LANE_COUNT, FloatArray, IndexArray
from itbench_visnet.kernels.rectification import add_rectified
from itbench_visnet.neurons import Competition
from itbench_visnet.parameters import Parameters
from itbench_visnet.wiring import draw_origins, draw_state

_MIN_BATCH_SIZE = 4
"""Fewer images are faster one at a time than in a padded vector."""
MAX_CACHED_IMAGES = 512
"""More than one condition's, which are shown in training, in testing and to each control."""

_RATES: LRUCache[tuple[str, bytes], FloatArray] = LRUCache(MAX_CACHED_IMAGES)
_RATES_LOCK = Lock()


class Afferents:
    """Random unit-norm weights from V1 cells of each frequency near each neuron's position."""

    def __init__(self, parameters: Parameters, rng: np.random.Generator) -> None:
        counts = {w: n for w, n in zip(v1.WAVELENGTHS, parameters.v1_synapses, strict=True) if n}
        self._wavelengths, self._pooling = list(counts), parameters.pooling
        weights = rng.random((parameters.side**2, sum(counts.values())), np.float32)
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        weight_groups = np.split(weights, np.cumsum(list(counts.values()))[:-1], axis=1)

        signs, radius = 1 if self._pooling else 2, parameters.radius[0] / v1.RETINA_SIDE
        blank_maps = self._iter_v1_maps(
            np.zeros((1, v1.RETINA_SIDE, v1.RETINA_SIDE), np.float32), 1
        )
        self._synapse_groups: list[tuple[IndexArray, FloatArray, int]] = []
        for feature_map, group_weights in zip(blank_maps, weight_groups, strict=True):
            shape = {"grid": feature_map.shape[1], "channels": signs * len(feature_map)}
            cells = draw_origins(
                draw_state(rng),
                parameters.side,
                **shape,
                count=group_weights.shape[1],
                radius=radius,
            )
            # Cells rectifying a filter's negative part are represented by negative weights.
            signed = np.where(cells < feature_map.size, group_weights, -group_weights)
            self._synapse_groups.append((cells % feature_map.size, signed, feature_map.size))

    def _iter_v1_maps(self, images: FloatArray, lane_count: int) -> Iterator[FloatArray]:
        return v1.iter_v1_maps(images, lane_count, self._wavelengths, self._pooling)

    def iter_activations(self, images: Sequence[FloatArray]) -> Iterator[FloatArray]:
        """Yield h = w . x for each 256 x 256 image, where x is its V1 response."""
        neuron_count = len(self._synapse_groups[0][0])
        start = 0
        while start < len(images):
            lane_count = LANE_COUNT if len(images) - start >= _MIN_BATCH_SIZE else 1
            batch, start = np.asarray(images[start : start + lane_count]), start + lane_count
            activations = np.zeros((neuron_count, lane_count), np.float32)
            maps = self._iter_v1_maps(batch, lane_count)
            for (origins, weights, _), cells in zip(self._synapse_groups, maps, strict=True):
                add_rectified(origins, weights, cells.reshape(-1, lane_count), activations)
            yield from np.ascontiguousarray(activations.T[: len(batch)])

    def export_synapses(self) -> tuple[FloatArray, IndexArray]:
        """Return the weights and source indices, each as (neuron, synapse).

        A source index is twice the cell's index in the V1 maps, plus 1 for a negative part.
        """
        origins, weights, sizes = zip(*self._synapse_groups, strict=True)
        map_offsets = np.cumsum([0, *sizes[:-1]], dtype=np.uint32)
        cell_indices = np.hstack(
            [first + cells for first, cells in zip(map_offsets, origins, strict=True)]
        )
        signed = np.hstack(weights)
        return np.abs(signed), 2 * cell_indices + (signed < 0)


class V2:
    """Competition among neurons with fixed, random synapses from V1. Recent rates are cached."""

    def __init__(self, parameters: Parameters, seed: int) -> None:
        self._key, self._rng = repr((parameters, seed)), np.random.default_rng(seed)
        self.afferents = Afferents(parameters, self._rng)
        self._competition = Competition(parameters, 0)

    def copy_rng(self) -> np.random.Generator:
        """Return the seed's generator as this layer left it, for the next layers."""
        return copy.deepcopy(self._rng)

    def respond(self, images: FloatArray) -> list[FloatArray]:
        """Return the rates for each of the C-contiguous `images`. They must not be modified."""
        keys = [(self._key, xxh3_128_digest(image.data)) for image in images]
        with _RATES_LOCK:
            rates = {key: _RATES[key] for key in keys if key in _RATES}
        missing = {key: image for key, image in zip(keys, images, strict=True) if key not in rates}
        activations = self.afferents.iter_activations(list(missing.values()))
        for key, activation in zip(missing, activations, strict=True):
            drive = self._competition.apply_inhibition(activation)
            rates[key] = self._competition.compute_rates(drive)
        with _RATES_LOCK:
            _RATES.update(rates)
        return [rates[key] for key in keys]


@cached(LRUCache(1), key=lambda parameters, seed: repr((parameters, seed)), lock=Lock())
def get_v2(parameters: Parameters, seed: int) -> V2:
    return V2(parameters, seed)


def clear_caches() -> None:
    get_v2.cache_clear()
    with _RATES_LOCK:
        _RATES.clear()

"""The fixed first layer. Instances of one seed and parameters share it, and its recent rates."""

import copy
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from xxhash import xxh3_128_digest

from itbench_visnet.afferents import Afferents
from itbench_visnet.competition import Competition
from itbench_visnet.kernels import FloatArray
from itbench_visnet.parameters import Parameters

MAX_CACHED_IMAGES = 512
"""More than one condition's, which are shown in training, in testing and to each control."""

_RATES: LRUCache[tuple[str, bytes], FloatArray] = LRUCache(MAX_CACHED_IMAGES)
_RATES_LOCK = Lock()


class V2:
    """Competition among neurons with fixed, random synapses from V1."""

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

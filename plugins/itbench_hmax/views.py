"""An image with its C1 levels, which depend on no seed and are shared between instances."""

import hashlib
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from itbench_hmax.architecture import FrontEnd
from itbench_hmax.front_end import compute_c1_levels
from itbench_hmax.kernels import FloatArray
from itbench_hmax.maps import Level

MAX_CACHED_BYTES = 2**27
"""About 1,700 images for `hmax`. A run shows most images to one instance for each seed."""


class View:
    """A (y, x) image, whose pixels are replaced by its C1 levels when those are first needed."""

    def __init__(self, image: FloatArray, front_end: FrontEnd) -> None:
        pixels = image.copy()
        self.digest = hashlib.sha256(pixels.data).hexdigest() + repr(pixels.shape)
        self._content: FloatArray | list[Level] = pixels
        self._front_end = front_end

    def get_c1(self) -> list[Level]:
        if isinstance(self._content, np.ndarray):
            self._content = get_cached_c1(self.digest, self._content, self._front_end)
        return self._content


def _count_bytes(levels: list[Level]) -> int:
    return sum(level.values.nbytes for level in levels)


@cached(
    LRUCache(MAX_CACHED_BYTES, _count_bytes),
    key=lambda digest, image, front_end: (digest, front_end),
    lock=Lock(),
)
def get_cached_c1(digest: str, image: FloatArray, front_end: FrontEnd) -> list[Level]:
    return compute_c1_levels(image, front_end)

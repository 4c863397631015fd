"""Negative controls: models that know nothing of vision, and must meet no property."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from PIL import Image

import itbench

Array = NDArray[np.float32]

GREY = np.float32(128 / 255)
THUMBNAIL_SIDE = 32
_ENTRY_CAPACITY, _GROUP_COUNT, _GROUP_SIZE = 1024, 64, 8
_MIN_SIMILARITY = 0.5
_STATE_RANGES = {"entry_count": (0, _ENTRY_CAPACITY), "group_count": (0, np.inf)}


def crop_thumbnail(image: Array, threshold: float) -> Array:
    """Return the bounding square of the pixels further than `threshold` from mid-grey."""
    contrast = image - GREY
    rows, columns = np.nonzero(np.abs(contrast) > threshold)
    if not len(rows):
        return np.zeros(THUMBNAIL_SIDE**2, np.float32)
    side = int(max(np.ptp(rows), np.ptp(columns))) + 1
    top, left = ((int(v.min() + v.max()) + 1 - side) // 2 for v in (rows, columns))
    square = Image.fromarray(contrast).crop((left, top, left + side, top + side))
    return np.asarray(square.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BOX)).ravel()


def normalise_rows(vectors: Array) -> Array:
    centred = vectors - vectors.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9))


class CroppedPixels:
    """ON and OFF pixels of the object's bounding box, which undoes position and size."""

    def __init__(self, seed: int, threshold: float) -> None:
        self.threshold = threshold

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        thumbnails = [crop_thumbnail(image, self.threshold) for image in np.asarray(images)]
        vectors = normalise_rows(np.array(thumbnails))
        return itbench.layered({"box": np.maximum(np.hstack([vectors, -vectors]), 0)})


class LookupTable(itbench.Stateful):
    """Stores cropped training images, and gives those of one episode the same group of units."""

    state_attributes = ("entries", "weights", "entry_count", "group_count")
    state_ranges = _STATE_RANGES

    def __init__(self, seed: int) -> None:
        self.entries = np.zeros((_ENTRY_CAPACITY, THUMBNAIL_SIDE**2), np.float32)
        self.entry_count = self.group_count = 0
        shape = _GROUP_COUNT * _GROUP_SIZE, _ENTRY_CAPACITY
        self.weights = np.random.default_rng(seed).uniform(0, 0.5, shape).astype(np.float32)

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        drive = self.match_entries(images) @ self.weights.T
        return itbench.layered({"table": np.where(drive > 0.5, drive, 0)})

    def match_entries(self, images: xr.DataArray) -> Array:
        """Return a one-hot row for each image's nearest entry; zeros if none is similar."""
        similarities = (_compute_keys(images).astype(np.float64) @ self.entries.T).round(6)
        matches = np.zeros(similarities.shape, np.float32)
        is_similar = similarities.max(axis=1) >= _MIN_SIMILARITY
        matches[is_similar, similarities.argmax(axis=1)[is_similar]] = 1
        return matches

    def train(self, experience: itbench.Experience) -> None:
        stored = _compute_keys(experience.images)[: _ENTRY_CAPACITY - self.entry_count]
        first, self.entry_count = self.entry_count, self.entry_count + len(stored)
        self.entries[first : self.entry_count] = stored
        for episode in experience.episodes:
            entries = first + np.unique(episode[episode < len(stored)])
            if len(entries) and self.weights[:, entries].max() < 1:
                start = self.group_count % _GROUP_COUNT * _GROUP_SIZE
                self.weights[start : start + _GROUP_SIZE, entries] += 1
                self.group_count += 1

    def synapses(self) -> list[itbench.Synapses]:
        return [itbench.Synapses("table", "entries", self.weights, source_rates=self.match_entries)]


def _compute_keys(images: xr.DataArray) -> Array:
    return normalise_rows(np.array([crop_thumbnail(image, 0.004) for image in np.asarray(images)]))

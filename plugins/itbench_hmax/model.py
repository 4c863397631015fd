"""The HMAX model's `train`, `respond` and state methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
import xarray as xr

import itbench
from itbench_hmax.architecture import Architecture, FrontEnd
from itbench_hmax.front_end import View, get_cached_c1
from itbench_hmax.hierarchy import Hierarchy, Layers, imprint_hierarchy
from itbench_hmax.kernels import FloatArray
from itbench_hmax.kernels.distances import compute_squared_distances
from itbench_hmax.state import State, export_state, import_state

# Interpolation can produce pixels outside 0..1. Values within this tolerance are clipped.
PIXEL_RANGE_TOLERANCE = 0.5
MAX_VIEW_COUNT = 1024
"""The size of a readout's pool, which bounds the memory of a long pretraining."""


@dataclass
class ViewStore:
    """Imprinted patches, and a bounded, uniform sample of the training images."""

    hierarchy: Hierarchy
    views: Mapping[str, Layers | View]
    """By image digest: the hierarchy's response or, until that is needed, the image."""

    def add_images(self, pixels: FloatArray) -> None:
        """Keep the images with the smallest digests, which do not depend on their order."""
        images = _index_views(pixels, self.hierarchy.architecture.front_end)
        kept = set(sorted({*self.views, *images})[:MAX_VIEW_COUNT])
        new_views = {key: view for key, view in images.items() if key not in self.views}
        views = {**self.views, **new_views}
        self.views = {key: view for key, view in views.items() if key in kept}

    def compute_views(self) -> dict[str, Layers]:
        """Return each image's response. One that a later image displaces is never computed."""
        views = {
            key: self.hierarchy(view) if isinstance(view, View) else view
            for key, view in self.views.items()
        }
        self.views = views
        return views


class ViewTunedUnits:
    """One Gaussian on the top features for each stored view."""

    def __init__(self, store: ViewStore, width: float) -> None:
        self.hierarchy, self.views = store.hierarchy, store.compute_views()
        self.means: dict[str, FloatArray] = {}
        """Each unit's mean over the stored views, used to impute missing rates."""
        layers = {}
        for name in next(iter(self.views.values())):
            rates = np.stack([view[name] for view in self.views.values()])
            counts = np.maximum(np.isfinite(rates).sum(axis=0), 1)
            self.means[name] = (np.nansum(rates, axis=0, dtype=float) / counts).astype(np.float32)
            layers[name] = _impute_rates(rates, self.means[name])
        self.centres = centres = _stack_top_layers(layers)
        variance = centres.var(axis=0, ddof=1, dtype=float).sum() if len(centres) > 1 else 0
        self.sigma = width * (float(np.sqrt(2 * variance)) or 1)
        """`width` times the root-mean-square distance between views, or times 1 if that is 0."""

    def compute_rates(self, layers: Layers) -> FloatArray:
        """Return exp(-||features - centre||^2 / (2 sigma^2)), as (presentation, view)."""
        distances = compute_squared_distances(_stack_top_layers(layers), self.centres)
        return np.asarray(np.exp(distances.astype(float) / (-2 * self.sigma**2)), np.float32)


class Hmax:
    """Alternating tuning (S) and maximum (C) stages, with view-tuned units on top."""

    def __init__(self, architecture: Architecture, seed: int, vtu_width: float) -> None:
        self.architecture = architecture
        self.seed = seed
        self.vtu_width = vtu_width
        self._store: ViewStore | None = None
        self._units: ViewTunedUnits | None = None

    def train(self, experience: itbench.Experience) -> None:
        """Store views for the view-tuned units. The first call also imprints the patches."""
        if len(experience.images):
            self._store = self._extend_store(self._store, _validate_pixels(experience.images))
            self._units = None

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        """Return the layers C1 (sampled), C2, C3 (three-level model only) and VTU."""
        pixels = _validate_pixels(images)
        if self._units is None:
            store = self._store or self._extend_store(None, generate_textures())
            self._units = ViewTunedUnits(store, self.vtu_width)
        units = self._units
        layers = {
            name: np.empty((len(pixels), len(mean)), np.float32)
            for name, mean in units.means.items()
        }
        for index, image in enumerate(pixels):
            view = View(image, self.architecture.front_end)
            rates = units.views.get(view.digest) or units.hierarchy(view)
            for name, mean in units.means.items():
                layers[name][index] = _impute_rates(rates[name], mean)
        return itbench.layered({**layers, "VTU": units.compute_rates(layers)})

    def clear_caches(self) -> None:
        """Discard the C1 levels that instances share, so that `respond` computes them again."""
        get_cached_c1.cache_clear()

    def get_state(self) -> State:
        """Return copies of the patches and the stored views' rates, if there are any yet."""
        store = self._store
        arrays = export_state(store.hierarchy, store.compute_views()) if store else {}
        return {"is_trained": np.array(store is not None), **arrays}

    def set_state(self, state: State) -> None:
        """Restore the result of `get_state`; raise `InputError`, and change nothing, if invalid."""
        arrays = {name: array for name, array in state.items() if name != "is_trained"}
        flags = {name: array for name, array in state.items() if name not in arrays}
        if itbench.validate_state(flags, {"is_trained": np.array(True)})["is_trained"]:
            self._store = ViewStore(*import_state(self.architecture, arrays))
        else:
            itbench.validate_state(arrays, {})
            self._store = None
        self._units = None

    def _extend_store(self, store: ViewStore | None, pixels: FloatArray) -> ViewStore:
        if store is None:
            views = _index_views(pixels, self.architecture.front_end)
            hierarchy = imprint_hierarchy(self.architecture, list(views.values()), self.seed)
            return ViewStore(hierarchy, dict(islice(views.items(), MAX_VIEW_COUNT)))
        store.add_images(pixels)
        return store


def _index_views(pixels: FloatArray, front_end: FrontEnd) -> dict[str, View]:
    """Return the distinct images by digest, sorted, so that their order has no effect."""
    views = {view.digest: view for view in (View(image, front_end) for image in pixels)}
    return dict(sorted(views.items()))


def _validate_pixels(images: xr.DataArray) -> FloatArray:
    pixels = np.ascontiguousarray(images, np.float32)
    if pixels.ndim != 3 or 0 in pixels.shape[1:]:
        raise itbench.InputError(
            f"HMAX expects greyscale images (presentation, y, x), but got shape {pixels.shape}."
        )
    for index, image in enumerate(pixels):
        low, high = image.min(), image.max()
        if not (low >= -PIXEL_RANGE_TOLERANCE and high <= 1 + PIXEL_RANGE_TOLERANCE):
            raise itbench.InputError(
                f"HMAX expects pixels in 0..1, but image {index} ranges from {low:g} to {high:g}. "
                "Rescale it, and fill in any missing pixels."
            )
    return pixels


def _impute_rates(rates: FloatArray, means: FloatArray) -> FloatArray:
    return np.where(np.isnan(rates), means, rates)


def _stack_top_layers(layers: Layers) -> FloatArray:
    """Return the input of the view-tuned units: C2, and C3 if present."""
    return np.hstack([rates for name, rates in layers.items() if name != "C1"])


def generate_textures(count: int = 16, side: int = 256) -> FloatArray:
    """Return the sharp-edged noise, of varying scale and contrast, for an untrained model."""
    rng = np.random.default_rng(0)
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    slopes = np.linspace(1, 3, count)[:, None, None]
    contrasts = rng.permutation(np.linspace(0.05, 0.5, count))[:, None, None]
    spectra = np.fft.rfft2(rng.standard_normal((count, side, side)))
    noise = np.fft.irfft2(spectra / np.maximum(frequency, 4 / side) ** slopes)
    noise /= noise.std(axis=(1, 2), keepdims=True)
    return np.asarray(0.5 + contrasts * np.tanh(8 * noise), np.float32)

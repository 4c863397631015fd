"""The HMAX model's `train` and `respond` methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
import xarray as xr

import itbench
from itbench_hmax.architecture import Architecture, FrontEnd
from itbench_hmax.hierarchy import Hierarchy, imprint_hierarchy
from itbench_hmax.kernels import FloatArray
from itbench_hmax.textures import generate_textures
from itbench_hmax.view_tuned import ViewTunedUnits, build_view_tuned_units
from itbench_hmax.views import View

Layers = Mapping[str, FloatArray]

# Interpolation can produce pixels outside 0..1. Values within this tolerance are clipped.
PIXEL_RANGE_TOLERANCE = 0.5
MAX_VIEW_COUNT = 1024
"""The size of a readout's pool, which bounds the memory of a long pretraining."""


class ViewStore:
    """Imprinted patches, and a bounded, uniform sample of the training images."""

    def __init__(self, architecture: Architecture, pixels: FloatArray, seed: int) -> None:
        self._front_end = architecture.front_end
        views = _index_views(pixels, self._front_end)
        self.hierarchy = imprint_hierarchy(architecture, list(views.values()), seed)
        self._views: dict[bytes, Layers | View] = dict(islice(views.items(), MAX_VIEW_COUNT))
        """By image digest: the hierarchy's response or, until that is needed, the image."""

    def add_images(self, pixels: FloatArray) -> None:
        """Keep the images with the smallest digests, which do not depend on their order."""
        images = _index_views(pixels, self._front_end)
        kept = set(sorted({*self._views, *images})[:MAX_VIEW_COUNT])
        self._views = {key: view for key, view in self._views.items() if key in kept}
        new_keys = [key for key in images if key in kept and key not in self._views]
        self._views |= {key: images[key] for key in new_keys}

    def compute_views(self) -> dict[bytes, Layers]:
        """Return each image's response. One that a later image displaces is never computed."""
        views = {
            key: self.hierarchy(view) if isinstance(view, View) else view
            for key, view in self._views.items()
        }
        self._views = dict(views)
        return views


@dataclass(frozen=True)
class TrainedState:
    """Everything that `respond` needs."""

    hierarchy: Hierarchy
    views: Mapping[bytes, Layers]
    means: Layers
    """Each unit's mean over the stored views, used to impute missing rates."""
    units: ViewTunedUnits


class Hmax:
    """Alternating tuning (S) and maximum (C) stages, with view-tuned units on top."""

    def __init__(self, architecture: Architecture, seed: int, vtu_width: float) -> None:
        self.architecture = architecture
        self.seed = seed
        self.vtu_width = vtu_width
        self._store: ViewStore | None = None
        self._state: TrainedState | None = None

    def train(self, experience: itbench.Experience) -> None:
        """Store views for the view-tuned units. The first call also imprints the patches."""
        if len(experience.images):
            self._store = self._extend_store(self._store, _validate_pixels(experience.images))
            self._state = None

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        """Return the layers C1 (sampled), C2, C3 (three-level model only) and VTU."""
        pixels = _validate_pixels(images)
        if self._state is None:
            store = self._store or self._extend_store(None, generate_textures())
            self._state = self._fit_state(store)
        state = self._state
        layers = {
            name: np.empty((len(pixels), len(mean)), np.float32)
            for name, mean in state.means.items()
        }
        for index, image in enumerate(pixels):
            view = View(image, self.architecture.front_end)
            rates = state.views.get(view.digest) or state.hierarchy(view)
            for name, mean in state.means.items():
                layers[name][index] = _impute_rates(rates[name], mean)
        return itbench.layered({**layers, "VTU": state.units(_stack_top_layers(layers))})

    def _extend_store(self, store: ViewStore | None, pixels: FloatArray) -> ViewStore:
        if store is None:
            return ViewStore(self.architecture, pixels, self.seed)
        store.add_images(pixels)
        return store

    def _fit_state(self, store: ViewStore) -> TrainedState:
        views, means, layers = store.compute_views(), {}, {}
        for name in next(iter(views.values())):
            rates = np.stack([view[name] for view in views.values()])
            counts = np.maximum(np.isfinite(rates).sum(axis=0), 1)
            means[name] = (np.nansum(rates, axis=0, dtype=float) / counts).astype(np.float32)
            layers[name] = _impute_rates(rates, means[name])
        units = build_view_tuned_units(_stack_top_layers(layers), self.vtu_width)
        return TrainedState(store.hierarchy, views, means, units)


def _index_views(pixels: FloatArray, front_end: FrontEnd) -> dict[bytes, View]:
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

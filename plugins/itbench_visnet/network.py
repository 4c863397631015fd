"""VisNet: four competitive layers, of which the last three learn by a trace rule."""

import numpy as np
import xarray as xr

import itbench
from itbench_visnet.kernels import FloatArray
from itbench_visnet.layer import Layer
from itbench_visnet.parameters import LAYERS, Parameters
from itbench_visnet.v1 import RETINA_SIDE
from itbench_visnet.v2 import clear_caches, get_v2

# Traces and fatigue are reset at the start of `train`, so they are not part of the state.
_LAYER_STATE_RANGES = {
    "projection.weights": (0, 1e30),
    "projection.norms": (1, 1e30),
    "neurons.thresholds": (-1e6, 1e6),
    "neurons.mean_winner_drive": (-1e9, 1e9),
    "neurons.presentation_count": (0, np.inf),
}
_STATE_RANGES = {
    f"layers.{index}.{path}": limits
    for index in range(len(LAYERS) - 1)
    for path, limits in _LAYER_STATE_RANGES.items()
}


class VisNet(itbench.Stateful):
    """The VisNet model, with wiring and initial weights determined by `seed`."""

    state_ranges = _STATE_RANGES
    state_attributes = tuple(state_ranges)
    state_constants = tuple(f"layers.{i}.projection.wiring.starts" for i in range(len(LAYERS) - 1))

    def __init__(self, parameters: Parameters, seed: int) -> None:
        self.parameters, self.v2 = parameters, get_v2(parameters, seed)
        rng = self.v2.copy_rng()
        self.layers = [Layer(parameters, index, rng) for index in range(1, len(LAYERS))]

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        """Return the rates of V2, V4, TEO and TE, each in 0..1."""
        neurons = self.parameters.side**2
        rates = np.empty((len(images), len(LAYERS), neurons), np.float32)
        # Process one layer at a time, so that its synapses stay in the CPU cache.
        for row, v2_rates in zip(rates, self.v2.respond(validate_pixels(images)), strict=True):
            row[0] = v2_rates
        for input_index, layer in enumerate(self.layers):
            for row in rates:
                row[input_index + 1] = layer.respond(row[input_index])
        # Avoid `itbench.layered`: its copy of the rates would double the peak memory.
        return xr.DataArray(
            rates.reshape(len(images), len(LAYERS) * neurons),
            dims=("presentation", "neuroid"),
            coords={"layer": ("neuroid", np.repeat(LAYERS, neurons))},
        )

    def train(self, experience: itbench.Experience) -> None:
        """Train each layer in order on all episodes, with the lower layers frozen."""
        rates = self.v2.respond(validate_pixels(experience.images))
        for layer in self.layers:
            rates = layer.train(rates, experience.episodes, is_last=layer is self.layers[-1])

    def clear_caches(self) -> None:
        """Discard the V2 rates that instances share, so that `respond` computes them again."""
        clear_caches()

    def synapses(self) -> list[itbench.Synapses]:
        """Return each layer's weights and source indices."""
        layer_synapses = [
            self.v2.afferents.export_synapses(),
            *(x.projection.export_synapses() for x in self.layers),
        ]
        return [
            itbench.Synapses(name, source, *arrays)
            for name, source, arrays in zip(
                LAYERS, ("V1", *LAYERS[:-1]), layer_synapses, strict=True
            )
        ]


def validate_pixels(images: xr.DataArray) -> FloatArray:
    """Return `images` as a float32 array; raise `InputError` unless they fit the retina."""
    if images.shape[1:] != (RETINA_SIDE, RETINA_SIDE):
        raise itbench.InputError(
            f"VisNet takes images of shape (n, {RETINA_SIDE}, {RETINA_SIDE}), not {images.shape}."
        )
    return np.ascontiguousarray(images.values, np.float32)

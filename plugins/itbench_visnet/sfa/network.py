"""The hierarchy of `visnet-sfa`. All its layers learn together, one episode at a time."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.typing import NDArray

import itbench
from itbench_visnet.kernels import FloatArray
from itbench_visnet.network import validate_pixels
from itbench_visnet.parameters import SfaParameters
from itbench_visnet.sfa.it import Te, Teo
from itbench_visnet.sfa.v1 import compute_v1_activations
from itbench_visnet.sfa.v2 import V2
from itbench_visnet.sfa.v4 import V4

MAX_TRACE_LENGTH = 8
"""A longer episode is learnt in consecutive parts of at most this many frames."""


class SlowFeatureNetwork(itbench.Stateful):
    """The model, with wiring and initial weights determined by `seed`."""

    state_ranges = dict.fromkeys(
        ["episode_count", "v4.moments.variance", "te.bypass_moments.variance", "te.mean_square"],
        (0, np.inf),
    )
    state_attributes = (
        *state_ranges,
        *("v2.weights", "v4.weights", "v4.gains", "v4.moments.mean"),
        *("teo.weights", "teo.lateral_weights", "te.bypass_moments.mean"),
    )
    state_constants = ("v2.channels",)

    def __init__(self, parameters: SfaParameters, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.parameters = parameters
        self.v2, self.v4 = V2(parameters, rng), V4(parameters)
        self.teo, self.te = Teo(parameters, rng), Te(parameters, rng)
        self.episode_count = 0

    def compute_v1(self, images: xr.DataArray) -> FloatArray:
        """Return (image, channel, position) activations."""
        return compute_v1_activations(validate_pixels(images), self.parameters.v1_inhibition)

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        """Return V2, V4, TEO and TE. V4 and TEO are signed deviations from a baseline rate."""
        return itbench.layered(self.compute_layers(self.compute_v1(images)))

    def compute_layers(self, v1: FloatArray) -> dict[str, FloatArray]:
        v2 = self.v2.compute_rates(v1)
        pool_scores = self.v4.moments.standardise_values(self.v4.pool_rates(v2))
        v4 = self.v4.compute_activations(pool_scores)
        teo = self.teo.compute_activations(v4)
        return {"V2": v2, "V4": v4, "TEO": teo, "TE": self.te.compute_rates(teo, v2)}

    def train(self, experience: itbench.Experience) -> None:
        """Learn from each episode in turn."""
        self.train_on_v1(self.compute_v1(experience.images), experience.episodes)

    def train_on_v1(self, v1: FloatArray, episodes: Sequence[NDArray[np.intp]]) -> None:
        for episode in filter(len, episodes):
            for part in np.array_split(episode, -(-len(episode) // MAX_TRACE_LENGTH)):
                self._train_episode(v1[part], self.episode_count)
                self.episode_count += 1

    def _train_episode(self, v1: FloatArray, episode_index: int) -> None:
        """Respond to every frame, and then change the weights."""
        v2 = self.v2.compute_rates(v1)
        pooled = self.v4.pool_rates(v2)
        pool_scores = self.v4.moments.standardise_values(pooled)
        v4 = self.v4.compute_activations(pool_scores)
        teo = self.teo.compute_activations(v4)
        self.v2.update_weights(v1, v2, pool_scores, episode_index)
        self.v4.moments.update_moments(pooled, episode_index)
        self.te.update_scales(teo, v2, episode_index)
        if len(v1) > 1:
            self.v4.update_weights(v4, episode_index)
            self.teo.update_weights(v4, teo, episode_index)

    def synapses(self) -> list[itbench.Synapses]:
        """Return V2's, TEO's and TE's feedforward weights, and V4's lateral ones."""

        def compute_source_rates(images: xr.DataArray) -> FloatArray:
            return self.compute_v1(images).reshape(len(images), -1)

        return [
            itbench.Synapses("V2", "V1", *self.v2.export_synapses(), compute_source_rates),
            itbench.Synapses("V4", "V4", *self.v4.export_synapses()),
            itbench.Synapses("TEO", "V4", self.teo.weights),
            itbench.Synapses("TE", "TEO", self.te.weights),
        ]

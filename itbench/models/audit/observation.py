"""Fit the form of a learning rule to a model's synapses over a few two-image episodes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from itbench.core.condition import ImageArray
from itbench.core.hashing import create_rng
from itbench.core.model import Synapses
from itbench.errors import ModelError
from itbench.measures import plasticity
from itbench.measures.arrays import FloatArray, IntArray
from itbench.models.adapter import train_model
from itbench.models.audit.replicas import ReplicaFactory
from itbench.models.audit.synapses import (
    ModelSnapshot,
    capture_snapshot,
    is_fittable,
    read_synapses,
)

OBJECTS, VIEWS, EPOCHS = 8, 2, 3
SAMPLED_SYNAPSES = 500_000
MIN_NEURONS, MAX_NEURONS = 64, 4096


@dataclass(frozen=True)
class RuleFit:
    """The fit of one layer's weight changes to presynaptic x postsynaptic terms."""

    presynaptic: float
    postsynaptic: float
    change_per_frame: float
    """Relative to the weights."""


def fit_rules(
    factory: ReplicaFactory, images: ImageArray, layers: list[str], auxiliary_names: list[str]
) -> dict[str, RuleFit]:
    """Return the fit of each of `layers` that is seen to learn from visible inputs.

    `images` holds `VIEWS` views of each of `OBJECTS` objects. An eligibility trace or a momentum
    carries earlier inputs into an episode, so a poor fit is repeated with the arrays
    `auxiliary_names` reset before each episode.
    """
    fits = _observe_layers(factory, images, layers, [])
    poor = [name for name, fit in fits.items() if fit.presynaptic < plasticity.EXACT_SHARE]
    if poor and auxiliary_names:
        for name, fit in _observe_layers(factory, images, poor, auxiliary_names).items():
            if fit.presynaptic >= plasticity.EXACT_SHARE:  # the reset reduces the change's size
                fits[name] = replace(fit, change_per_frame=fits[name].change_per_frame)
    return fits


class _LayerObserver:
    """Records the episodes of a sample of one layer's neurons."""

    def __init__(self, synapses: Synapses) -> None:
        self._name, weights = synapses.layer, synapses.weights
        origins = np.arange(weights.shape[1]) if synapses.origins is None else synapses.origins
        neuron_count = np.clip(SAMPLED_SYNAPSES // weights.shape[1], MIN_NEURONS, MAX_NEURONS)
        self._sample = create_rng("audit").permutation(len(weights))[:neuron_count]
        self._origins = np.broadcast_to(origins, weights.shape)[self._sample]
        self._episodes: list[plasticity.Episode] = []

    def record_episode(
        self, before: ModelSnapshot, after: ModelSnapshot, history: IntArray
    ) -> None:
        name, sample = self._name, self._sample
        self._episodes.append(
            plasticity.Episode(
                before.weights[name][sample],
                after.weights[name][sample],
                [self._gather_inputs(snapshot) for snapshot in (before, after)],
                before.rates[name][:, sample].T,
                history,
            )
        )

    def fit_rule(self, final: ModelSnapshot) -> RuleFit | None:
        """Return None if no weight changed."""
        mean_rates = final.rates[self._name][:, self._sample].mean(axis=0)
        shares = plasticity.compute_rule_shares(
            self._episodes, lambda: self._gather_inputs(final), mean_rates
        )
        changes = [plasticity.compute_relative_change(e.before, e.after) for e in self._episodes]
        return shares and RuleFit(*shares, float(np.mean(changes)) / VIEWS)

    def _gather_inputs(self, snapshot: ModelSnapshot) -> FloatArray:
        """Return (neuron, image, synapse) inputs. The origin -1 is zero padding."""
        padded = np.pad(snapshot.sources[self._name], ((0, 0), (0, 1)))
        return padded.take(self._origins, axis=1).swapaxes(0, 1)


def _observe_layers(
    factory: ReplicaFactory, images: ImageArray, layers: list[str], reset_names: list[str]
) -> dict[str, RuleFit]:
    """A new instance first learns `images`, so that its layers respond to them."""
    model = factory.create_replica()
    episodes = list(np.arange(len(images)).reshape(OBJECTS, VIEWS)) * EPOCHS
    train_model(model, images, episodes)
    history, synapses = np.concatenate(episodes), read_synapses(model)
    observers: dict[str, _LayerObserver] = {}
    for pair in np.arange(0, len(images), VIEWS).reshape(-1, 2):
        before = capture_snapshot(model, images[pair], synapses)
        observers = observers or {
            name: _LayerObserver(synapses[name])
            for name in layers
            if name in before.sources and name in before.rates and is_fittable(before.weights[name])
        }
        if reset_names:
            _reset_arrays(factory, model, reset_names)
        train_model(model, images[pair], [np.arange(2)])
        synapses = read_synapses(model)
        after = capture_snapshot(model, images[pair], synapses)
        shapes = [{name: w.shape for name, w in x.weights.items()} for x in (before, after)]
        if shapes[0] != shapes[1]:
            raise ModelError(f"train changed the synapses' shapes from {shapes[0]} to {shapes[1]}.")
        for observer in observers.values():
            observer.record_episode(before, after, history)
        history = np.append(history, pair)
    final = capture_snapshot(model, images, synapses)
    fits = {name: observer.fit_rule(final) for name, observer in observers.items()}
    return {name: fit for name, fit in fits.items() if fit}


def _reset_arrays(factory: ReplicaFactory, model: Any, names: list[str]) -> None:
    """Give these arrays their initial values, or zeros if training created them."""
    state = factory.read_state(model)
    for name in state.keys() & names:
        initial = factory.initial_state.get(name)
        has_initial = initial is not None and initial.shape == state[name].shape
        if state[name].dtype.kind == "f":
            state[name][...] = initial if has_initial else 0
    factory.write_state(model, state)

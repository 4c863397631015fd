"""The locality audit: observe a model's synapses over a few two-image episodes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from itbench.core.condition import ImageArray
from itbench.core.hashing import create_rng
from itbench.core.model import Learning, Synapses
from itbench.errors import ModelError
from itbench.measures import plasticity, shared_plasticity
from itbench.measures.arrays import BoolArray, FloatArray, IntArray
from itbench.models.adapter import compute_responses, require_same_layers, train_model
from itbench.models.audit.synapses import ModelSnapshot, capture_snapshot, read_synapses
from itbench.models.audit.weight_transfer import list_changed_layers, measure_undeclared_state
from itbench_stimuli import bundled

OBJECTS, VIEWS, EPOCHS = 8, 2, 3
SAMPLED_SYNAPSES = 500_000
MIN_SYNAPSES = 8  # fewer, and any change at all could be fitted from two inputs
MIN_NEURONS, MIN_GROUPS = 64, 8
"""The least sample of a layer, in neurons or in groups of neurons that share weights."""


def is_required(learning: Learning | None) -> bool:
    """Return whether the audit decides the locality of a model that declares `learning`."""
    return learning is not None and (learning.local or learning.shared_weights)


def load_images() -> ImageArray:
    """Return the grey `images` of `audit_synapses`."""
    objects = list(bundled("turntable").objects.values())[:OBJECTS]
    return np.array([picture.load() for views in objects for picture in views[:VIEWS]])


def audit_synapses(create_model: Callable[[], Any], images: ImageArray) -> dict[str, Any]:
    """Return the worst layer's value for each criterion (None if unmeasured).

    The key "gap" has the reasons why the audit is incomplete, if it is.
    `images` holds `VIEWS` views of each of `OBJECTS` objects. The model first learns them, so
    that the rule is observed in a network that already responds.
    """
    untrained, model = create_model(), create_model()
    compute_responses(untrained, images[:1])  # a model may create its weights on first use
    initial = capture_snapshot(untrained, images, read_synapses(untrained))
    shares, final = _measure_rule(model, images)
    require_same_layers(initial.rates, final.rates)
    undeclared_state = measure_undeclared_state((untrained, model), (initial, final), images)
    reasons = _list_incomplete_reasons(initial, final, list(shares))
    if undeclared_state is None:
        reasons.append("The declared weights could not be isolated among the model's attributes.")
    source_changes = [
        plasticity.compute_changed_share(
            initial.sources.get(name, np.empty(0)), final.sources[name]
        )
        for name in final.external_sources
    ]
    return {
        "copied_weights": max(
            map(plasticity.compute_copied_share, final.weights.values()), default=None
        ),
        "presynaptic": min((share for share, _ in shares.values()), default=None),
        "postsynaptic": min((share for _, share in shares.values()), default=None),
        "source_change": max(source_changes, default=0.0),
        "undeclared_state": undeclared_state,
        "gap": " ".join(reasons),
    }


def _list_incomplete_reasons(
    initial: ModelSnapshot, final: ModelSnapshot, audited: list[str]
) -> list[str]:
    reasons = [
        f"Layer {n} does not expose its synapses." for n in final.rates if n not in final.weights
    ]
    for name in list_changed_layers(initial.weights, final.weights):
        if name not in audited:
            reasons.append(
                f"Layer {name} learns, but its inputs are hidden or too few, or it did not learn "
                "in the observed episodes."
            )
        elif not plasticity.compute_changed_share(initial.rates[name], final.rates[name]):
            reasons.append(f"The weights of layer {name} change, but its responses do not.")
    return reasons if audited else [*reasons, "No synapse was seen to change."]


class _LayerObserver:
    """Records the episodes of a sample of one layer's neurons."""

    def __init__(self, synapses: Synapses, snapshot: ModelSnapshot) -> None:
        self._name = name = synapses.layer
        weights = synapses.weights
        origins = np.arange(weights.shape[1]) if synapses.origins is None else synapses.origins
        unit_count, source_count = snapshot.rates[name].shape[1], snapshot.sources[name].shape[1]
        if len(weights) != unit_count or origins.max() >= source_count:
            raise ModelError(
                f"synapses() of {name} do not match the layers that respond returns: they have "
                f"{len(weights):,} neurons that read {origins.max() + 1:,} source units, not "
                f"{unit_count:,} that read at most {source_count:,}."
            )
        origins = np.broadcast_to(origins, weights.shape)
        rng, neuron_limit = create_rng("audit"), SAMPLED_SYNAPSES // weights.shape[1]
        self._groups = shared_plasticity.find_sharing_groups(weights)
        if self._groups is None:
            self._sample = rng.permutation(len(weights))[: max(MIN_NEURONS, neuron_limit)]
        else:
            self._positions = np.unique(origins, axis=0, return_inverse=True)[1].ravel()
            group_count = int(self._groups.max()) + 1
            limit = max(MIN_GROUPS, neuron_limit * group_count // len(weights))
            self._sample = np.flatnonzero(rng.permutation(group_count)[self._groups] < limit)
        self._origins = origins[self._sample]
        self._winners: list[BoolArray] = []
        self._episodes: list[plasticity.Episode] = []

    def record_episode(
        self, before: ModelSnapshot, after: ModelSnapshot, history: IntArray
    ) -> None:
        name, sample = self._name, self._sample
        if self._groups is not None:
            winners = shared_plasticity.find_local_winners(before.rates[name].T, self._positions)
            self._winners.append(winners[sample])
        self._episodes.append(
            plasticity.Episode(
                before.weights[name][sample],
                after.weights[name][sample],
                [self._gather_inputs(snapshot) for snapshot in (before, after)],
                before.rates[name][:, sample].T,
                history,
            )
        )

    def compute_shares(self, final: ModelSnapshot) -> tuple[float, float] | None:
        """Return the presynaptic and postsynaptic shares; None if no weight changed."""
        if self._groups is not None:
            share = shared_plasticity.compute_shared_rule_share(
                self._episodes, self._winners, self._groups[self._sample]
            )
            # The sum over a group does not separate the two factors, so one fit answers both.
            return None if share is None else (share, share)
        mean_rates = final.rates[self._name][:, self._sample].mean(axis=0)
        return plasticity.compute_rule_shares(
            self._episodes, lambda: self._gather_inputs(final), mean_rates
        )

    def _gather_inputs(self, snapshot: ModelSnapshot) -> FloatArray:
        """Return (neuron, image, synapse) inputs. The origin -1 is zero padding."""
        padded = np.pad(snapshot.sources[self._name], ((0, 0), (0, 1)))
        return padded.take(self._origins, axis=1).swapaxes(0, 1)


def _measure_rule(
    model: Any, images: ImageArray
) -> tuple[dict[str, tuple[float, float]], ModelSnapshot]:
    """Train `model`. Return the shares of each layer seen to learn, and the final snapshot."""
    episodes = list(np.arange(len(images)).reshape(OBJECTS, VIEWS)) * EPOCHS
    train_model(model, images, episodes)
    history, synapses = np.concatenate(episodes), read_synapses(model)
    observers: dict[str, _LayerObserver] = {}
    for pair in np.arange(0, len(images), VIEWS).reshape(-1, 2):
        before = capture_snapshot(model, images[pair], synapses)
        observers = observers or {
            name: _LayerObserver(synapses[name], before)
            for name in before.sources
            if name in before.rates and _is_large_enough(before.weights[name])
        }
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
    shares = {name: observer.compute_shares(final) for name, observer in observers.items()}
    return {name: pair for name, pair in shares.items() if pair is not None}, final


def _is_large_enough(weights: FloatArray) -> bool:
    return len(weights) >= 2 and weights.shape[1] >= MIN_SYNAPSES

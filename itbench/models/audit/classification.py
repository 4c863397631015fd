"""The locality audit: classify a model's learning as synapse-local, layer-local or non-local."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from itbench.core.condition import ImageArray
from itbench.core.model import Learning, LocalityClass, Synapses
from itbench.errors import ModelError
from itbench.measures import plasticity
from itbench.models.adapter import compute_responses
from itbench.models.audit import intervention
from itbench.models.audit.attribution import ArrayRole, StateArray, attribute_arrays, find_memory
from itbench.models.audit.intervention import ReplaySource
from itbench.models.audit.observation import OBJECTS, VIEWS, fit_rules
from itbench.models.audit.replicas import ReplicaFactory
from itbench.models.audit.synapses import (
    ModelSnapshot,
    capture_snapshot,
    list_changed_layers,
    read_synapses,
    read_weights,
    require_matching_units,
)
from itbench_stimuli import bundled
from itbench_stimuli.procedural import FRAMES_PER_EPISODE

_PROBE_COUNT = 4
"""The probe images are this many of the audit's images, and as many frames of the replay."""


def is_required(learning: Learning | None, exposes_synapses: bool) -> bool:
    """Return whether the audit decides the locality of a learner that declares `learning`."""
    if learning is None or learning.error_signal or learning.labels:
        return False
    return exposes_synapses or learning.local or learning.order_matters


def load_images() -> ImageArray:
    """Return the grey `images` of `audit_model`."""
    objects = list(bundled("turntable").objects.values())[:OBJECTS]
    return np.array([picture.load() for views in objects for picture in views[:VIEWS]])


def audit_model(
    create_model: Callable[[], Any],
    images: ImageArray,
    source: ReplaySource | None = None,
    pretrained: tuple[Any, int] | None = None,
    has_feedback: bool = False,
) -> dict[str, Any]:
    """Return the worst layer's value for each criterion that was measured.

    The key "class" has the `LocalityClass`, or None if the audit is incomplete, and "observed"
    the reason. `images` holds `VIEWS` views of each of `OBJECTS` objects; by default they are
    replayed too. `pretrained` is an instance, which may be trained further, and the number of
    frames that it has learned from. With `has_feedback`, error signals are not tested for.
    """
    if source is None:
        rows = np.arange(intervention.EPISODES_PER_CALL * FRAMES_PER_EPISODE)
        indices = (rows // FRAMES_PER_EPISODE * VIEWS + rows % VIEWS) % len(images)
        source = ReplaySource(lambda call_index: images[indices])
    findings = _Findings()
    try:
        factory = ReplicaFactory(create_model, images)
    except ModelError as error:  # the contract allows a learner to require training first
        findings.incomplete.append(f"the untrained model cannot be read: {error}")
    else:
        _Audit(factory, images, source, findings, pretrained).run_stages(has_feedback)
    return findings.create_result()


@dataclass
class _Findings:
    """The measured values, and the reasons against each class."""

    values: dict[str, Any] = field(default_factory=dict)
    non_local: list[str] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)
    layer_local: list[str] = field(default_factory=list)

    def create_result(self) -> dict[str, Any]:
        locality: LocalityClass | None
        if self.non_local:
            locality, reasons = LocalityClass.NON_LOCAL, self.non_local
        elif self.incomplete:
            locality, reasons = None, list(dict.fromkeys(self.incomplete))
        elif self.layer_local:
            locality, reasons = LocalityClass.LAYER_LOCAL, self.layer_local[:1]
        else:
            locality = LocalityClass.SYNAPSE_LOCAL
            reasons = ["no error signal, no shared weights, and changes of the form pre x post"]
        return self.values | {"class": locality and locality.value, "observed": "; ".join(reasons)}


class _Audit:
    """The stages of one audit. Each runs only if the earlier ones leave the class open."""

    def __init__(
        self,
        factory: ReplicaFactory,
        images: ImageArray,
        source: ReplaySource,
        findings: _Findings,
        pretrained: tuple[Any, int] | None,
    ) -> None:
        self._factory, self._images, self._source, self._findings = (
            factory,
            images,
            source,
            findings,
        )
        frames = source.load_frames(0)[::FRAMES_PER_EPISODE]
        self._probes = np.concatenate([images[::VIEWS][:_PROBE_COUNT], frames[:_PROBE_COUNT]])
        synapses = read_synapses(factory.untrained)
        self._initial = capture_snapshot(factory.untrained, self._probes, synapses)
        require_matching_units(synapses, self._initial)
        sizes = [a.size for a in (self._initial.weights or factory.initial_state).values()]
        self._episode_count = intervention.plan_episode_count(sum(sizes))
        self._trained, self._frame_count = pretrained or (factory.create_replica(), 0)
        least_count = min(self._episode_count, intervention.EPISODES_PER_CALL)
        if self._frame_count < least_count * FRAMES_PER_EPISODE:
            source.train_model(self._trained, least_count)
            self._frame_count += least_count * FRAMES_PER_EPISODE

    def run_stages(self, has_feedback: bool) -> None:
        factory, findings = self._factory, self._findings
        rates = compute_responses(self._trained, self._probes)
        findings.values["response_change"] = {
            name: plasticity.compute_response_change(self._initial.rates.get(name, r[:0]), r)
            for name, r in rates.items()
        }
        state = factory.read_state(self._trained)
        try:
            replica = factory.create_replica(state)
            synapses = read_synapses(replica)
            final = capture_snapshot(replica, self._probes, synapses)
        except ModelError as error:
            findings.incomplete.append(f"the model's state cannot be copied: {error}")
            return
        if not self._check_replica(final, rates):
            return
        arrays = attribute_arrays(factory, replica, state, (self._initial, final), self._probes)
        del replica
        if memory := find_memory(arrays, list(final.weights)):
            self._record_memory(memory.layer, f"the array '{memory.name}'", memory.changed_share)
            return
        matrices = [array for array in arrays if array.is_matrix]
        findings.incomplete += self._iter_incomplete_reasons(arrays, final, has_feedback)
        if has_feedback:
            findings.layer_local.append(
                "error signals were not tested for, because of the feedback"
            )
        else:
            test = intervention.Intervention(
                factory, self._source, state, self._frame_count, matrices, list(final.rates)
            )
            self._test_error_signal(test)
        if not (findings.non_local or findings.incomplete):
            findings.layer_local += [
                f"the learned array '{a.name}' of layer {a.layer} is not in synapses()"
                for a in matrices
                if a.role == ArrayRole.UNEXPOSED
            ]
            self._test_form(synapses, [a.name for a in arrays if a.role == ArrayRole.AUXILIARY])
        rates = compute_responses(factory.untrained, self._probes)
        self._compare_rates(self._initial, rates, "state that all instances share")

    def _check_replica(self, replica: ModelSnapshot, rates: dict[str, Any]) -> bool:
        """Return whether `replica` has the trained model's `rates`, and record why if not."""
        if all(np.array_equal(replica.rates.get(n, ()), r) for n, r in rates.items()):
            return True
        if layers := list_changed_layers(replica.weights, read_weights(self._trained)):
            reason = f"the weights of layer {layers[0]} are not in the model's state"
            self._findings.incomplete.append(reason)
            return False
        names = self._factory.read_state(self._trained).keys() - self._factory.initial_state.keys()
        location = f"arrays such as '{min(names)}'" if names else "state that is not an attribute"
        return self._compare_rates(replica, rates, location)

    def _compare_rates(self, expected: ModelSnapshot, rates: dict[str, Any], location: str) -> bool:
        self._findings.values.setdefault("undeclared_state", 0.0)
        for name, actual in rates.items():
            share = plasticity.compute_changed_share(expected.rates.get(name, actual[:0]), actual)
            if share > plasticity.MAX_UNDECLARED_STATE:
                self._record_memory(name, location, share)
                return False
        return True

    def _record_memory(self, layer: str, location: str, share: float) -> None:
        if share > plasticity.MAX_UNDECLARED_STATE:
            self._findings.values["undeclared_state"] = share
            reason = f"layer {layer} has memory outside its declared state, in {location}"
            self._findings.non_local.append(reason)
        else:
            self._findings.incomplete.append(f"layer {layer} depends slightly on {location}")

    def _iter_incomplete_reasons(
        self, arrays: list[StateArray], final: ModelSnapshot, has_feedback: bool
    ) -> Iterator[str]:
        learned = [array for array in arrays if array.is_matrix and array.changed_count]
        if not learned:
            yield "no weights changed in training"
        for layer in list_changed_layers(self._initial.weights, final.weights):
            counts = [a.changed_count for a in learned if a.layer == layer]
            weights, rates = final.weights[layer], final.rates.get(layer)
            if rates is None:
                yield f"respond does not return layer {layer}"
            elif np.array_equal(rates, self._initial.rates.get(layer, ())):
                yield f"the weights of layer {layer} change, but its responses do not"
            elif not counts or max(counts) > weights.size + len(weights):
                yield f"the weights of layer {layer} cannot be isolated in the model's state"
        unexposed = Counter(a.layer for a in learned if a.layer not in final.weights)
        for layer, count in unexposed.items():
            if count > 1:
                yield f"layer {layer} has {count} learned matrices, which cannot be told apart"
        for array in arrays:
            if array.role == ArrayRole.UNKNOWN:
                yield f"the model rejects other values of '{array.name}'"
            elif array.layer != array.earliest_layer and not has_feedback:
                yield (
                    f"'{array.name}' of layer {array.layer} affects the responses of layer "
                    f"{array.earliest_layer}, but Learning does not declare feedback"
                )

    def _test_error_signal(self, test: intervention.Intervention) -> None:
        try:
            result = test.measure_error_signal(self._episode_count)
        except ModelError as error:
            self._findings.incomplete.append(f"a replay failed: {error}")
            return
        if result.difference > plasticity.MAX_ERROR_SIGNAL:
            self._findings.non_local.append(f"an error signal: {result.description}")
        self._findings.incomplete += result.incomplete_reasons
        if self._findings.non_local or not self._findings.incomplete:
            self._findings.values["error_signal"] = result.difference

    def _test_form(self, synapses: dict[str, Synapses], auxiliary_names: list[str]) -> None:
        values, reasons, initial = self._findings.values, self._findings.layer_local, self._initial
        final = {name: layer.weights for name, layer in synapses.items()}
        layers = list_changed_layers(initial.weights, final)
        for name in layers:
            if name not in initial.weights or initial.weights[name].shape != final[name].shape:
                reasons.append(f"no error signal, but layer {name} adds or removes synapses")
                continue
            changes = np.subtract(final[name], initial.weights[name], dtype=np.float32)
            share = plasticity.compute_shared_share(changes, synapses[name].origins)
            values["shared_changes"] = max(values.get("shared_changes", 0.0), share)
            if share > plasticity.MAX_SHARED_SHARE:
                reasons.insert(0, f"no error signal, but layer {name} shares its weights")
        if reasons:
            return
        try:
            fits = fit_rules(self._factory, self._images, layers, auxiliary_names)
        except ModelError as error:  # a layer-wise loss may need a larger batch
            reasons.append(f"no error signal, but two-image episodes failed: {error}")
            return
        for key in ("presynaptic", "postsynaptic"):
            values[key] = min((getattr(fit, key) for fit in fits.values()), default=None)
        for name in layers:
            total = plasticity.compute_relative_change(initial.weights[name], final[name])
            fit, subject = fits.get(name), f"no error signal, but the changes of layer {name}"
            if fit is None:
                reasons.append(f"{subject} were not seen, or its inputs are hidden or too few")
            elif fit.change_per_frame < plasticity.MIN_FAIR_SHARE * total / self._frame_count:
                reasons.append(f"{subject} in single episodes do not account for its learning")
            elif (
                fit.presynaptic < plasticity.MIN_PRESYNAPTIC_SHARE
                or fit.postsynaptic < plasticity.MIN_POSTSYNAPTIC_SHARE
            ):
                reasons.append(f"{subject} do not have the form pre x post")

"""Is learning local to the synapse?

Responses cannot show that. A declared error signal is enough to fail. Otherwise the audit
classifies the rule, and its class counts only if the learning matters.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from itbench.core.criteria import Criterion, Decision, find_weakest
from itbench.core.evidence import UNMEASURED, Evidence
from itbench.core.model import Learning, LocalityClass
from itbench.core.names import Control, Probe, Verdict
from itbench.core.specs import CriterionSpec, PropertySpec, Threshold
from itbench.core.subject import Subject
from itbench.discovery.hooks import hookimpl
from itbench.measures import plasticity
from itbench.measures.intervals import Estimate

ERROR_SIGNAL = Threshold(
    maximum=plasticity.MAX_ERROR_SIGNAL,
    reason="Under a layer-local rule the update is identical, apart from rounding.",
)
UNDECLARED_STATE = Threshold(
    maximum=plasticity.MAX_UNDECLARED_STATE,
    reason="Responses that depend on other memory were not learnt by the declared rule.",
)
SHARED_CHANGES = Threshold(
    maximum=plasticity.MAX_SHARED_SHARE,
    reason="Neurons that learn separately almost never change alike; in a convolution all do.",
)
PRESYNAPTIC = Threshold(
    minimum=plasticity.MIN_PRESYNAPTIC_SHARE,
    reason="A Hebbian rule gives 1, less the drift of its inputs while lower layers learn.",
)
POSTSYNAPTIC = Threshold(
    minimum=plasticity.MIN_POSTSYNAPTIC_SHARE,
    reason="Most of the change must follow from the neuron itself. An error signal gives 0.",
)
LEARNING_GAIN = Threshold(
    minimum=0.1, reason="A rule that improves no accuracy does not explain the responses."
)
MIN_RESPONSE_CHANGE = 0.01
"""Without an untrained control, this excludes only negligible learning, in a brief training."""

_GAIN_METRICS = ("associator_accuracy", "one_view_accuracy")
_NON_LOCAL_CRITERIA = ("error_signal", "undeclared_state")
_FORM_CRITERIA = ("shared_changes", "presynaptic", "postsynaptic")


def _create_audit_criterion(
    name: str, threshold: Threshold, description: str, label: str
) -> CriterionSpec:
    def estimate_from_audit(evidence: Evidence) -> Estimate:
        value = (evidence.subject.audit or {}).get(name)
        return UNMEASURED if value is None else Estimate.from_constant(value)

    return CriterionSpec(
        name, "", estimate_from_audit, threshold, description=description, label=label
    )


def estimate_learning_gain(evidence: Evidence) -> Estimate:
    """Return the largest lead in accuracy over the untrained control, on that control's seeds."""
    untrained = evidence.untrained
    if untrained is None or evidence.subject.audit is None:
        return UNMEASURED
    gains = []
    for condition, rows in untrained.details.groupby("condition"):
        details = evidence.details[evidence.details.condition == condition]
        trained = replace(evidence, details=details[details.seed.isin(rows.seed)])
        for metric in _GAIN_METRICS:
            accuracies = (
                row.estimate_accuracy(str(condition), metric, Probe.HELD_OUT)
                for row in (trained, untrained)
            )
            gains.append(Estimate.combine(np.subtract, *accuracies))
    measured = [gain for gain in gains if not np.isnan(gain.value)]
    return max(measured, key=lambda gain: gain.value, default=UNMEASURED)


CRITERIA = (
    _create_audit_criterion(
        "error_signal", ERROR_SIGNAL, "share of an update that depends on later weights", "error"
    ),
    _create_audit_criterion(
        "undeclared_state",
        UNDECLARED_STATE,
        "share of units that learn outside the declared state",
        "undeclared state",
    ),
    _create_audit_criterion(
        "shared_changes", SHARED_CHANGES, "share of neurons with shared weight changes", "sharing"
    ),
    _create_audit_criterion(
        "presynaptic", PRESYNAPTIC, "weight change explained by the inputs", "inputs"
    ),
    _create_audit_criterion(
        "postsynaptic", POSTSYNAPTIC, "weight change explained by the neuron itself", "activity"
    ),
    CriterionSpec(
        "learning_gain",
        "",
        estimate_learning_gain,
        LEARNING_GAIN,
        description="largest gain in accuracy over the untrained control",
        label="gain",
    ),
)


def decide_locality(criteria: Mapping[str, Criterion], evidence: Evidence) -> Decision:
    subject, learning = evidence.subject, evidence.subject.learning
    if subject.recorded:
        return _decide_without_audit("Responses cannot show how synapses learn.")
    if evidence.control == Control.UNTRAINED:
        return _decide_without_audit("No learning.")
    if learning and (learning.error_signal or learning.labels):
        note = _write_note(
            LocalityClass.NON_LOCAL, learning, "nothing, since the declaration decides"
        )
        return _decide_without_audit(note, Verdict.FAILS)
    if not (learning and subject.audit and "class" in subject.audit):
        return _decide_without_audit(_explain_missing_audit(subject))
    audit = subject.audit
    if failed := _find_failed(criteria, _NON_LOCAL_CRITERIA):
        note = _write_note(LocalityClass.NON_LOCAL, learning, audit["observed"])
        return Decision(Verdict.FAILS, failed, note)
    if audit["class"] not in (LocalityClass.SYNAPSE_LOCAL, LocalityClass.LAYER_LOCAL):
        return Decision(Verdict.UNMEASURED, note=_write_note(None, learning, audit["observed"]))
    failed = _find_failed(criteria, _FORM_CRITERIA)
    is_synapse_local = (
        audit["class"] == LocalityClass.SYNAPSE_LOCAL
        and learning.local
        and not (failed or learning.shared_weights or learning.feedback)
    )
    locality = LocalityClass.SYNAPSE_LOCAL if is_synapse_local else LocalityClass.LAYER_LOCAL
    gain = criteria["learning_gain"]
    matters, finding = _assess_learning(gain, subject)
    observed = f"{audit['observed']}; {finding}"
    if not matters:
        note = _write_note(locality, learning, observed, ", but its learning does not matter")
        return Decision(Verdict.UNMEASURED, None if gain.met is None else gain, note)
    verdict = Verdict.MEETS if is_synapse_local else Verdict.PARTLY
    headline = failed or find_weakest([criteria["postsynaptic"]])
    headline = headline or find_weakest([criteria["error_signal"]])
    return Decision(verdict, headline, _write_note(locality, learning, observed))


def _decide_without_audit(note: str, verdict: Verdict = Verdict.UNMEASURED) -> Decision:
    return Decision(verdict, note=note, criteria_apply=False)


def _find_failed(criteria: Mapping[str, Criterion], names: tuple[str, ...]) -> Criterion | None:
    return find_weakest(criteria[name] for name in names if criteria[name].met is False)


def _assess_learning(gain: Criterion, subject: Subject) -> tuple[bool, str]:
    """Return whether the learning matters, and the finding that shows it."""
    if gain.met is not None:
        return gain.met, f"its largest gain over the untrained control is {gain.estimate.value:.2f}"
    changes = (subject.audit or {})["response_change"]
    change = max(changes.get(layer, 0.0) for layer in subject.it_layers)
    finding = f"no untrained control was scored, and training moves the responses by {change:.2g}"
    return change >= MIN_RESPONSE_CHANGE, finding


def _explain_missing_audit(subject: Subject) -> str:
    learning = subject.learning
    if subject.pretraining and not subject.learns:
        return "It was frozen after its own training, and the audit needs an untrained copy."
    if learning is None:
        return "No learning rule is declared." if subject.learns else "No learning."
    observed = "nothing, since the audit needs synapses() of a learner without response noise"
    if learning.shared_weights or learning.feedback:
        return _write_note(LocalityClass.LAYER_LOCAL, learning, observed, " by declaration alone")
    return _write_note(None, learning, observed)


def _write_note(
    locality: LocalityClass | None, learning: Learning, observed: str, qualifier: str = ""
) -> str:
    declarations = {
        "a local rule": learning.local,
        "shared weights": learning.shared_weights,
        "top-down feedback": learning.feedback,
        "an error signal": learning.error_signal,
        "pretraining with labels": learning.labels,
    }
    declared = ", ".join(name for name, is_declared in declarations.items() if is_declared)
    name = locality.capitalize() if locality else "Unclassified"
    return f"{name}{qualifier}. Declared: {declared or 'no local rule'}. Observed: {observed}."


@hookimpl
def itbench_properties() -> list[PropertySpec]:
    spec = PropertySpec(
        "locality",
        "Is learning local to the synapse?",
        CRITERIA,
        decide_locality,
        version=2,
        rule="An audit perturbs later layers and replays episodes. Meets: synapse-local, with no "
        "error signal, no shared weights, and changes of the form pre x post. Partly: layer-local, "
        "with no error signal. Both need learning that matters. Fails: a declared or detected "
        "error signal, labels, or memory outside the declared state.",
        order=5,
    )
    return [spec]

"""Is learning local to the synapse?

Responses cannot show that. A model declares its rule, which is enough to fail; to meet the test,
its synapses must pass the audit. A local rule on declared shared weights earns `partly`.
"""

from collections.abc import Mapping

from itbench.core.criteria import Criterion, Decision, combine_all, derive_verdict, find_weakest
from itbench.core.evidence import UNMEASURED, Evidence
from itbench.core.model import Learning
from itbench.core.names import Control, Verdict
from itbench.core.specs import CriterionSpec, PropertySpec, Threshold
from itbench.discovery.hooks import hookimpl
from itbench.measures.intervals import Estimate

COPIED_WEIGHTS = Threshold(
    maximum=0.1,
    reason="Neurons that learn separately are almost never exact copies; in a convolution all are.",
)
PRESYNAPTIC = Threshold(
    minimum=0.9,
    reason="A Hebbian rule gives 1, less the drift of its inputs while lower layers learn.",
)
POSTSYNAPTIC = Threshold(
    minimum=0.5,
    reason="Most of the change must follow from the neuron itself. An error signal gives 0.",
)
SOURCE_CHANGE = Threshold(
    maximum=0, reason="An input that training changes holds learning that was not audited."
)
UNDECLARED_STATE = Threshold(
    maximum=0.001,
    reason="Given the trained weights, an untrained copy must respond as the trained model does.",
)


def _create_audit_criterion(
    name: str, threshold: Threshold, description: str, label: str
) -> CriterionSpec:
    def estimate_from_audit(evidence: Evidence) -> Estimate:
        value = (evidence.subject.audit or {}).get(name)
        return UNMEASURED if value is None else Estimate.from_constant(value)

    return CriterionSpec(
        name, "", estimate_from_audit, threshold, description=description, label=label
    )


CRITERIA = (
    _create_audit_criterion(
        "copied_weights", COPIED_WEIGHTS, "share of neurons with copied weights", "copies"
    ),
    _create_audit_criterion(
        "presynaptic", PRESYNAPTIC, "weight change explained by the inputs", "inputs"
    ),
    _create_audit_criterion(
        "postsynaptic", POSTSYNAPTIC, "weight change explained by the neuron itself", "activity"
    ),
    _create_audit_criterion(
        "source_change", SOURCE_CHANGE, "share of source_rates changed by training", "sources"
    ),
    _create_audit_criterion(
        "undeclared_state",
        UNDECLARED_STATE,
        "share of units that learn outside the declared synapses",
        "undeclared state",
    ),
)


def _list_non_local_mechanisms(learning: Learning | None) -> list[str]:
    if learning is None:
        return []
    declared = {
        "shared weights": learning.shared_weights,
        "an error signal": learning.error_signal,
        "pretraining with labels": learning.labels,
    }
    return [mechanism for mechanism, used in declared.items() if used]


def _decide_without_audit(note: str, verdict: Verdict = Verdict.UNMEASURED) -> Decision:
    return Decision(verdict, note=note, criteria_apply=False)


def decide_locality(criteria: Mapping[str, Criterion], evidence: Evidence) -> Decision:
    subject, learning = evidence.subject, evidence.subject.learning
    if subject.recorded:
        return _decide_without_audit("Responses cannot show how synapses learn.")
    if evidence.control == Control.UNTRAINED:
        return _decide_without_audit("No learning.")
    if mechanisms := _list_non_local_mechanisms(learning):
        if (
            subject.audit is not None
            and learning
            and not (learning.error_signal or learning.labels)
        ):
            return _decide_with_shared_weights(criteria, subject.audit["gap"])
        return _decide_without_audit(f"Declares {', '.join(mechanisms)}.", Verdict.FAILS)
    if not subject.learns:
        return _decide_without_audit("No learning.")
    if not (learning and learning.local):
        return _decide_without_audit("No local rule is declared.")
    if subject.audit is None:
        return _decide_without_audit(
            "A local rule is declared, but there is no synapses() to audit."
        )
    incomplete_reason = subject.audit["gap"]
    meets = combine_all([None if incomplete_reason else True, *(c.met for c in criteria.values())])
    return Decision(derive_verdict(meets), _select_headline(criteria), incomplete_reason)


def _decide_with_shared_weights(
    criteria: Mapping[str, Criterion], incomplete_reason: str
) -> Decision:
    others = {name: criterion for name, criterion in criteria.items() if name != "copied_weights"}
    if not incomplete_reason and all(criterion.met for criterion in others.values()):
        note = "The rule is local, but its weights are shared."
        return Decision(Verdict.PARTLY, _select_headline(others), note)
    note = f"Declares shared weights. {incomplete_reason}".strip()
    return Decision(Verdict.FAILS, _select_headline(others), note)


def _select_headline(criteria: Mapping[str, Criterion]) -> Criterion:
    """Return the criterion that fails by most, or `postsynaptic` if none fails."""
    return find_weakest(c for c in criteria.values() if c.met is False) or criteria["postsynaptic"]


@hookimpl
def itbench_properties() -> list[PropertySpec]:
    spec = PropertySpec(
        "locality",
        "Is learning local to the synapse?",
        CRITERIA,
        decide_locality,
        rule="Responses cannot show this. Meets: a model's synapses pass an audit, and hold all "
        "that it learns. Partly: they pass but for declared weight sharing. Declaring an error "
        "signal or labels is enough to fail.",
        order=5,
    )
    return [spec]

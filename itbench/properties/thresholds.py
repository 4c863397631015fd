"""The criteria that several properties share, and the rule that decides all four on responses."""

from collections.abc import Mapping
from typing import Any

from itbench.core.criteria import Criterion, Decision
from itbench.core.evidence import Evidence
from itbench.core.names import Role, Verdict
from itbench.core.specs import CriterionSpec, Threshold

DECODING = Threshold(
    minimum=0.5,
    reason="Halfway from chance to perfect. Recorded IT reaches it; noise scores 0.",
)
CLUTTER = Threshold(
    minimum=0.3,
    reason="A histogram or a thresholded silhouette fails in clutter. On natural scenes, "
    "recorded IT reaches this and V4 does not.",
)


def create_accuracy_criterion(
    name: str,
    role: str,
    threshold: Threshold = DECODING,
    metric: str = "associator_accuracy",
    **options: Any,
) -> CriterionSpec:
    """Return a criterion on the normalised accuracy `metric` of the condition in `role`."""
    return CriterionSpec(
        name, str(role), lambda row: row.estimate_accuracy(role, metric), threshold, **options
    )


FACES = create_accuracy_criterion("faces", Role.NOVEL_FACES, description="accuracy on novel faces")
OBJECTS_IN_CLUTTER, FACES_IN_CLUTTER = (
    create_accuracy_criterion(
        f"{noun}_in_clutter",
        role,
        CLUTTER,
        description=f"accuracy on novel {noun} in clutter",
        label="clutter",
    )
    for noun, role in (("objects", Role.CLUTTERED), ("faces", Role.CLUTTERED_FACES))
)


def decide_by_headline(criteria: Mapping[str, Criterion], evidence: Evidence) -> Decision:
    """Decide a property whose first criterion is its headline.

    `fails`: the headline is not met. `partly`: it is, and another criterion is not, or is undefined
    for this model. `meets`: all are met. Anything else is unmeasured.
    """
    headline, *others = criteria.values()
    if not headline.met:
        return Decision(headline.status, headline)
    if any(headline.threshold.is_met_by(baseline.value) for baseline in headline.baselines):
        note = "An image control passes too, so these images are too easy."
        return Decision(Verdict.UNMEASURED, headline, note)
    missing = [criterion for criterion in others if criterion.met is None]
    limiting = [criterion for criterion in others if criterion.met is False]
    if evidence.subject.recorded:  # clutter excludes a model's shortcuts, so neurons need none
        missing = [c for c in missing if c.spec.threshold != CLUTTER]
    else:
        limiting += [c for c in missing if evidence.get_source(c.spec.condition)]
    if limiting:
        names = ", ".join(c.name if c.met is False else f"{c.name} (undefined)" for c in limiting)
        return Decision(Verdict.PARTLY, headline, f"Limited by {names}.")
    return Decision(Verdict.UNMEASURED if missing else Verdict.MEETS, headline)

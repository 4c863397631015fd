"""Do cells distinguish individuals, and not only categories?

Novel faces must be decoded across position and size, on noise. So must the two cups of a pair,
across the largest change in their appearance: the readout is trained where the lettering is
visible and tested where it is not, and the reverse.
"""

from collections.abc import Iterator, Mapping
from functools import partial

from itbench.core.criteria import Criterion, Decision, combine_any
from itbench.core.evidence import UNMEASURED, Evidence, estimate_above_chance
from itbench.core.names import Role
from itbench.core.specs import CriterionSpec, PropertySpec
from itbench.discovery.hooks import hookimpl
from itbench.measures.intervals import Estimate
from itbench.properties.thresholds import (
    DECODING,
    FACES_IN_CLUTTER,
    create_accuracy_criterion,
    decide_verdict,
    meet_with_margin,
)


def _estimate_cup_accuracy(role: str, metric: str, evidence: Evidence) -> Estimate:
    """Resample pairs: both cups of a pair carry the pair's accuracy, and sort side by side."""
    by_cup = evidence.get_table(role, metric)
    return UNMEASURED if by_cup is None else estimate_above_chance(by_cup[:, ::2], chance=0.5)


def _iter_criteria(faces: Role, cups: Role, familiar: bool) -> Iterator[CriterionSpec]:
    prefix, adjective = ("familiar_", "trained") if familiar else ("", "novel")
    yield create_accuracy_criterion(
        f"{prefix}faces",
        faces,
        "associator_accuracy",
        description=f"accuracy on {adjective} faces",
        familiar=familiar,
    )
    for direction, preposition in (("from_lettered", "with"), ("from_unlettered", "without")):
        yield CriterionSpec(
            f"{prefix}cups_{direction}",
            cups.value,
            partial(_estimate_cup_accuracy, cups, f"{direction}_accuracy"),
            DECODING,
            description=f"accuracy on {adjective} cups, from views {preposition} lettering",
            label="cups",
            needs_margin=True,
            familiar=familiar,
        )


CRITERIA = (
    *_iter_criteria(Role.NOVEL_FACES, Role.NOVEL_CUPS, familiar=False),
    FACES_IN_CLUTTER,
    *_iter_criteria(Role.FAMILIAR_FACES, Role.FAMILIAR_CUPS, familiar=True),
)


def decide_identity(criteria: Mapping[str, Criterion], evidence: Evidence) -> Decision:
    ordered = list(criteria.values())
    novel, familiar = (
        bool(group) and combine_any([meet_with_margin(group[0]), meet_with_margin(*group[1:])])
        for group in (ordered[:3], ordered[4:])
    )
    return decide_verdict(criteria, evidence, novel, familiar)


@hookimpl
def itbench_properties() -> list[PropertySpec]:
    spec = PropertySpec(
        "identity",
        "Do cells tell individuals apart, and not only categories?",
        CRITERIA,
        decide_identity,
        version=2,
        rule="Meets: novel faces are decoded across position and size, also in clutter, "
        "and so are two novel cups "
        "when their lettering appears or disappears. Partly: faces or cups, novel or trained, "
        "clearly better than pixels and V1 filters.",
        order=4,
    )
    return [spec]

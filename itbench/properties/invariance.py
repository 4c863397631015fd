"""Do the neurons themselves tolerate a change in how a novel object appears?

A readout learns each object from one image, and is tested on held-out images that differ from it
by one transform, or by four at once. It has seen no variation, so any tolerance is the neurons'.
"""

from collections.abc import Mapping
from functools import partial

from itbench.core.criteria import Criterion, Decision, combine_any
from itbench.core.evidence import Evidence
from itbench.core.names import Role
from itbench.core.protocol import NOVEL_ROLES, TRANSFORMS
from itbench.core.specs import PropertySpec, Threshold
from itbench.discovery.hooks import hookimpl
from itbench.properties.thresholds import (
    OBJECTS_IN_CLUTTER,
    create_accuracy_criterion,
    decide_verdict,
    meet_with_margin,
)

COMBINED = Threshold(
    minimum=0.3, reason="On their own combined variation, recorded IT reaches it and V4 does not."
)
_create_criterion = partial(create_accuracy_criterion, metric="one_view_accuracy")
CRITERIA = (
    *(
        _create_criterion(name, role, description=f"one-view accuracy across {name}")
        for name, role in NOVEL_ROLES.items()
    ),
    _create_criterion(
        "combined",
        Role.COMBINED,
        threshold=COMBINED,
        description="one-view accuracy across four transforms at once",
    ),
    OBJECTS_IN_CLUTTER,
    *(
        _create_criterion(
            f"familiar_{name}",
            name,
            description=f"trained objects: one-view accuracy across {name}",
            label=name,
            familiar=True,
        )
        for name in TRANSFORMS
    ),
)


def decide_invariance(criteria: Mapping[str, Criterion], evidence: Evidence) -> Decision:
    novel, familiar = (
        combine_any(
            meet_with_margin(c) for c in criteria.values() if c.spec.familiar == is_familiar
        )
        for is_familiar in (False, True)
    )
    return decide_verdict(criteria, evidence, novel, familiar)


@hookimpl
def itbench_properties() -> list[PropertySpec]:
    spec = PropertySpec(
        "invariance",
        "Do the neurons tolerate a change in how an object appears?",
        CRITERIA,
        decide_invariance,
        version=2,
        rule="A readout learns each object from one image and is tested on others, so any "
        "tolerance lies in the neurons. Meets: all six transforms and their combination, on novel "
        "objects that are also decoded in clutter."
        " Partly: one of them, on novel or trained objects, clearly better than pixels "
        "and V1 filters.",
        order=1,
    )
    return [spec]

"""Do the neurons themselves tolerate a change in how a novel object appears?

A readout learns each object from one image, and is tested on held-out images that differ from it
by one transform, or by four at once. It has seen no variation, so any tolerance is the neurons'.
"""

from functools import partial

from itbench.core.names import Role
from itbench.core.protocol import NOVEL_ROLES
from itbench.core.specs import PropertySpec, Threshold
from itbench.discovery.hooks import hookimpl
from itbench.properties.thresholds import (
    OBJECTS_IN_CLUTTER,
    create_accuracy_criterion,
    decide_by_headline,
)

COMBINED = Threshold(
    minimum=0.3, reason="On their own combined variation, recorded IT reaches it and V4 does not."
)
_create_criterion = partial(create_accuracy_criterion, metric="one_view_accuracy")
CRITERIA = (
    _create_criterion(
        "combined",
        Role.COMBINED,
        COMBINED,
        description="one-view accuracy across four transforms at once",
    ),
    *(
        _create_criterion(name, role, description=f"one-view accuracy across {name}")
        for name, role in NOVEL_ROLES.items()
    ),
    OBJECTS_IN_CLUTTER,
)


@hookimpl
def itbench_properties() -> list[PropertySpec]:
    spec = PropertySpec(
        "invariance",
        "Do the neurons tolerate a change in how an object appears?",
        CRITERIA,
        decide_by_headline,
        version=3,
        rule="A readout learns each object from one image and is tested on others, so any "
        "tolerance lies in the neurons. The headline is its accuracy across four transforms at "
        "once. To meet the test, each of six transforms must be tolerated, and clutter too.",
        order=1,
    )
    return [spec]

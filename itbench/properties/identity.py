"""Do cells distinguish individuals, and not only categories?

Novel faces must be decoded across position and size, on noise and in clutter. So must cups, by
their shapes, when each carries another cup's name.
"""

from itbench.core.names import Role
from itbench.core.specs import PropertySpec
from itbench.discovery.hooks import hookimpl
from itbench.properties.thresholds import (
    FACES,
    FACES_IN_CLUTTER,
    create_accuracy_criterion,
    decide_by_headline,
)

CRITERIA = (
    FACES,
    FACES_IN_CLUTTER,
    create_accuracy_criterion(
        "cups", Role.CROSSED_CUPS, description="accuracy on cups that carry another's name"
    ),
)


@hookimpl
def itbench_properties() -> list[PropertySpec]:
    spec = PropertySpec(
        "identity",
        "Do cells tell individuals apart, and not only categories?",
        CRITERIA,
        decide_by_headline,
        version=3,
        rule="The headline is the accuracy on novel faces, across position and size. To meet the "
        "test, faces must be decoded in clutter too, and cups when each carries another's name.",
        order=4,
    )
    return [spec]

"""Does the code tell how a face's parts are arranged, and not only that they are there?

Four parts of a face are shown in four arrangements, which have the same parts and the same edges.
A bag of features is at chance, and so is a template, since position and size vary.
"""

from itbench.core.evidence import UNMEASURED, Evidence, estimate_above_chance
from itbench.core.names import Role
from itbench.core.specs import CriterionSpec, PropertySpec, Threshold
from itbench.discovery.hooks import hookimpl
from itbench.measures.intervals import Estimate
from itbench.properties.thresholds import FACES, OBJECTS_IN_CLUTTER, decide_by_headline

ARRANGEMENT = Threshold(
    minimum=0.4,
    reason="Well above V1 filters and a bag of features. No recording of ours tests it.",
)
_ARRANGEMENT_COUNT = 4


def _estimate_arrangement(evidence: Evidence) -> Estimate:
    table = evidence.get_table(Role.REARRANGED, "arrangement_accuracy")
    return UNMEASURED if table is None else estimate_above_chance(table, 1 / _ARRANGEMENT_COUNT)


CRITERIA = (
    CriterionSpec(
        "arrangement",
        Role.REARRANGED.value,
        _estimate_arrangement,
        ARRANGEMENT,
        description="accuracy on the arrangement of a face's parts",
    ),
    FACES,
    OBJECTS_IN_CLUTTER,
)


@hookimpl
def itbench_properties() -> list[PropertySpec]:
    spec = PropertySpec(
        "configuration",
        "Do cells tell how the parts of a face are arranged?",
        CRITERIA,
        decide_by_headline,
        version=3,
        rule="The headline is the accuracy on four arrangements of the same four parts, across "
        "position and size. To meet the test, faces and objects in clutter must be decoded too.",
        order=3,
    )
    return [spec]

"""The paper's stimuli for a network that was never trained on them."""

from dataclasses import replace
from functools import partial

from itbench.conditions import cups, transforms, views
from itbench.core.condition import Condition, ObjectSelection
from itbench.core.names import Role
from itbench.core.protocol import NOVEL_OBJECT_COUNT, NOVEL_ROLES
from itbench.core.specs import STANDARD_METRICS, ConditionSpec
from itbench.discovery.hooks import hookimpl


def _remove_training(
    spec: ConditionSpec, role: str, selection: ObjectSelection, seed: int
) -> Condition:
    return replace(spec.build(selection, seed), name="", phases=(), roles=(role,))


def _create_novel_spec(spec: ConditionSpec, role: str) -> ConditionSpec:
    return replace(
        spec,
        name=str(role),
        build=partial(_remove_training, spec, str(role)),
        description=f"novel: {spec.description}",
        object_count=NOVEL_OBJECT_COUNT,
        order=spec.order - 1,
    )


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    view = ConditionSpec(
        "view",
        "turntable",
        "turntable",
        partial(views.build_views, views.DEFAULT_VIEW_COUNT, include_midway=False),
        STANDARD_METRICS,
        default=True,
        description="views from all sides",
        order=30,
    )
    specs = [
        replace(_create_novel_spec(spec, NOVEL_ROLES[spec.name]), order=16)
        for spec in (view, *transforms.itbench_conditions())
    ]
    return [*specs, _create_novel_spec(cups.JITTERED, Role.NOVEL_CUPS)]

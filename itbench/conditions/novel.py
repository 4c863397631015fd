"""The paper's stimuli for a network that was never trained on them."""

from dataclasses import replace
from functools import partial

from itbench.conditions import transforms, views
from itbench.core.condition import Condition, ObjectSelection
from itbench.core.protocol import NOVEL_OBJECT_COUNT, NOVEL_ROLES
from itbench.core.specs import STANDARD_METRICS, ConditionSpec
from itbench.discovery.hooks import hookimpl


def _remove_training(
    spec: ConditionSpec, role: str, selection: ObjectSelection, seed: int
) -> Condition:
    return replace(spec.build(selection, seed), name="", phases=(), roles=(role,))


def _create_novel_spec(spec: ConditionSpec) -> ConditionSpec:
    role = NOVEL_ROLES[spec.name]
    return replace(
        spec,
        name=role,
        build=partial(_remove_training, spec, role),
        description=f"novel: {spec.description}",
        object_count=NOVEL_OBJECT_COUNT,
        order=16,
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
    return list(map(_create_novel_spec, (view, *transforms.itbench_conditions())))

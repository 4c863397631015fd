"""The paper's fourth experiment: two cups, whose lettering is visible in only some views."""

from typing import Any

from itbench.conditions.metric_sets import PAPER_METRICS
from itbench.conditions.views import split_views
from itbench.core.condition import (
    Condition,
    ImageArray,
    ObjectSelection,
    create_condition,
    create_presentation,
)
from itbench.core.hashing import create_rng
from itbench.core.names import Probe
from itbench.core.specs import STANDARD_METRICS, ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench_stimuli import Picture, place

EPOCHS = 10
TRAINING_VIEW_COUNT = 4


def build_lettering(selection: ObjectSelection, seed: int) -> Condition:
    """Train on four views of the first two cups, and test on a view near each of those."""
    presentations = [
        _create_view_presentation(picture, selection.load(picture))
        for name in selection.objects[:2]
        for picture in selection.get_pictures(name)
    ]
    return create_condition(presentations, epochs=EPOCHS, unit="degrees")


def build_jittered(selection: ObjectSelection, seed: int) -> Condition:
    """Jitter each view's position and scale in eight pairs, so that no pixel identifies a cup."""
    presentations = []
    for index, name in enumerate(selection.objects):
        pair = index // 2
        jitters = create_rng("jitter", pair).uniform(
            (-32, -32, 0.54), (32, 32, 0.76), (TRAINING_VIEW_COUNT, 3)
        )
        for held_out in (False, True):
            pictures = [p for p in selection.get_pictures(name) if p.held_out == held_out]
            for picture, (dx, dy, scale) in zip(pictures, jitters, strict=True):
                image = place(selection.load(picture), dx=dx, dy=dy, scale=scale)
                presentations.append(_create_view_presentation(picture, image) | {"pair": pair})
    return create_condition(presentations, epochs=EPOCHS, roles=["cups"], unit="degrees")


def build_real_cups(selection: ObjectSelection, seed: int) -> Condition:
    """Train on four views of photographed cups, and test on the others."""
    presentations = split_views(
        selection, selection.objects, min(TRAINING_VIEW_COUNT, selection.count_training_images())
    )
    return create_condition(presentations, epochs=EPOCHS, unit="degrees")


def _create_view_presentation(picture: Picture, image: ImageArray) -> dict[str, Any]:
    probe = Probe.HELD_OUT if picture.held_out else Probe.TRAIN
    return create_presentation(
        picture, image, probe, value=picture.value, lettered=picture.lettered
    )


JITTERED = ConditionSpec(
    "jittered",
    "cups",
    "cups",
    build_jittered,
    (*STANDARD_METRICS, "across_lettering"),
    default=True,
    description="eight pairs, moved and rescaled",
    order=60,
)


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    return [
        ConditionSpec(
            "lettering",
            "cups",
            "cups",
            build_lettering,
            (*PAPER_METRICS, "across_lettering"),
            default=True,
            description="the paper's two named cups",
            learning_controls=True,
            order=60,
        ),
        JITTERED,
        ConditionSpec(
            "real-cups",
            "cups",
            "real-cups",
            build_real_cups,
            (*STANDARD_METRICS, "classifiers"),
            description="photographed cups, 4 training views",
            order=60,
        ),
    ]

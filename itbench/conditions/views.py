"""The paper's second experiment: objects on a turntable, learnt from a few views."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from itbench.conditions.metric_sets import PAPER_METRICS
from itbench.core.condition import (
    Condition,
    ConditionUnavailableError,
    ObjectSelection,
    Phase,
    create_condition,
    create_presentation,
)
from itbench.core.names import Probe
from itbench.core.specs import STANDARD_METRICS, ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench_stimuli import Picture

DEFAULT_VIEW_COUNT = 9
HELD_OUT_ANGLES = range(10, 360, 20)
MIDWAY_ANGLES = range(20, 360, 40)


def build_views(
    count: int, selection: ObjectSelection, seed: int, include_midway: bool = True
) -> Condition:
    """Train on `count` evenly spaced views, and test on views between them."""
    is_default = count == DEFAULT_VIEW_COUNT
    available_count = selection.count_training_images()
    if available_count < count:
        if not is_default:
            raise ConditionUnavailableError(
                f"it needs {2 * count} views per object, not {selection.get_min_picture_count()}"
                if selection.get_split(selection.objects[0]) is None
                else f"it needs {count} training views per object, not {available_count}"
            )
        count = available_count
    presentations = split_views(selection, selection.objects, count, is_default and include_midway)
    roles = ("view", "sparseness") if is_default else ()
    return create_condition(
        presentations, epochs=50, roles=roles, unit="degrees", name=f"views-{count}"
    )


def build_novel_objects(selection: ObjectSelection, seed: int) -> Condition:
    """Train the model on the selected objects; fit and test the readouts on the next ones."""
    novel = selection.list_following_objects()
    if len(novel) < 2:
        raise ConditionUnavailableError(f"{selection.source.name} has fewer than two other objects")
    count = min(
        DEFAULT_VIEW_COUNT,
        ObjectSelection(selection.source, (*selection.objects, *novel)).count_training_images(),
    )
    familiar = [
        presentation | {"probe": Probe.FAMILIAR}
        for presentation in split_views(selection, selection.objects, count)
        if presentation["probe"] == Probe.TRAIN
    ]
    sequences = tuple(tuple(range(i, i + count)) for i in range(0, len(familiar), count))
    presentations = familiar + split_views(selection, novel, count)
    training = (Phase(sequences, epochs=20),)
    return create_condition(presentations, phases=training, unit="degrees")


def _sample_evenly(pictures: Sequence[Picture], count: int) -> list[Picture]:
    """Return at most `count` of the pictures, evenly spaced from the first."""
    count = min(count, len(pictures))
    return [pictures[index * len(pictures) // count] for index in range(count)]


def get_view_angles(pictures: Sequence[Picture]) -> dict[Picture, float]:
    """Pictures without an angle are treated as one uniformly sampled rotation, in source order."""
    return {
        picture: 360 * index / len(pictures) if picture.value is None else picture.value
        for index, picture in enumerate(pictures)
    }


def split_views(
    selection: ObjectSelection, objects: Sequence[str], count: int, include_midway: bool = False
) -> list[dict[str, Any]]:
    """Return each object's training and test views: at the paper's angles, or evenly spaced.

    A split that the source defines takes precedence.
    """
    training_angles = [360 * i / count for i in range(count)]
    requested_angles: dict[str, Sequence[float]] = {
        Probe.TRAIN: training_angles,
        Probe.HELD_OUT: [angle for angle in HELD_OUT_ANGLES if angle not in training_angles],
        Probe.MIDWAY: MIDWAY_ANGLES if include_midway and count == DEFAULT_VIEW_COUNT else [],
    }
    presentations = []
    for name in objects:
        pictures = selection.get_pictures(name)
        angles = get_view_angles(pictures)
        by_angle = {angle: picture for picture, angle in angles.items()}
        split: dict[str, list[Picture]]
        if source_split := selection.get_split(name):
            split = {
                Probe.TRAIN: _sample_evenly(source_split[0], count),
                Probe.HELD_OUT: _sample_evenly(source_split[1], len(HELD_OUT_ANGLES)),
            }
        elif all(angle in by_angle for values in requested_angles.values() for angle in values):
            split = {
                probe: [by_angle[angle] for angle in selected]
                for probe, selected in requested_angles.items()
            }
        else:
            training = _sample_evenly(pictures, count)
            remaining = [picture for picture in pictures if picture not in training]
            split = {
                Probe.TRAIN: training,
                Probe.HELD_OUT: _sample_evenly(remaining, len(HELD_OUT_ANGLES)),
            }
        presentations += [
            create_presentation(
                picture, selection.load(picture), probe, value=float(angles[picture])
            )
            for probe, selected in split.items()
            for picture in selected
        ]
    return presentations


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    specs = [
        ConditionSpec(
            f"views-{count}",
            "turntable",
            "turntable",
            partial(build_views, count),
            PAPER_METRICS,
            default=count == DEFAULT_VIEW_COUNT,
            description=f"{count} training views of each object",
            learning_controls=count == DEFAULT_VIEW_COUNT,
            all_layers=count == DEFAULT_VIEW_COUNT,
            series="views",
            order=20,
        )
        for count in (4, DEFAULT_VIEW_COUNT, 18)
    ]
    novel = ConditionSpec(
        "novel-objects",
        "turntable",
        "turntable",
        build_novel_objects,
        (*STANDARD_METRICS, "classifiers"),
        description="tested on other objects than the 8 of its training",
        order=20,
    )
    return [*specs, novel]

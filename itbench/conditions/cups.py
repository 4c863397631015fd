"""Cups with names: the paper's fourth experiment, and novel cups whose names mislead."""

from itertools import cycle
from typing import Any

import numpy as np

from itbench.conditions.metric_sets import PAPER_METRICS
from itbench.conditions.variation import Edit, ImageGenerator, Variation
from itbench.conditions.views import split_views
from itbench.core.condition import (
    Condition,
    ConditionUnavailableError,
    ImageArray,
    ObjectSelection,
    create_condition,
    create_presentation,
)
from itbench.core.hashing import create_rng
from itbench.core.names import Probe, Role
from itbench.core.protocol import NOVEL_OBJECT_COUNT
from itbench.core.specs import STANDARD_METRICS, ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench_stimuli import Picture, place
from itbench_stimuli.lettering import NAMES, draw_name

EPOCHS = 10
TRAINING_VIEW_COUNT = 4
CROSSED_IMAGES_PER_PROBE = 8


def build_crossed_cups(selection: ObjectSelection, seed: int) -> Condition:
    """Train with a cup's own name on half of its images; test with the names of other cups."""

    def create_edit(name: str) -> Edit:
        return lambda picture, sprite, rng: (
            draw_name(sprite, name, selection.load_grey(picture)) if name else sprite
        )

    selection.get_min_picture_count()  # raises InputError if a cup has too few images
    generator = ImageGenerator(selection, Variation(CROSSED_IMAGES_PER_PROBE))
    own_names = dict(zip(selection.objects, cycle(NAMES)))
    presentations = []
    for index, (cup, own_name) in enumerate(own_names.items()):
        pictures = selection.get_pictures(cup)
        training, test = selection.get_split(cup) or (pictures[::2], pictures[1::2])
        following = np.roll(list(own_names.values()), -index).tolist()
        other_names = [name for name in following if name != own_name]
        for probe, views, names in (
            (Probe.TRAIN, training, [own_name, ""]),
            (Probe.HELD_OUT, test, other_names),
        ):
            rows = generator.iter_presentations(views, probe, list(map(create_edit, names)))
            presentations += [row | {"lettering": name} for row, name in zip(rows, cycle(names))]
    return create_condition(presentations, roles=[Role.CROSSED_CUPS])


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
    if selection.source.stand_in:
        raise ConditionUnavailableError(
            "it needs a real-cups data set in --data, or --suite cups=PATH"
        )
    presentations = split_views(
        selection, selection.objects, min(TRAINING_VIEW_COUNT, selection.count_training_images())
    )
    return create_condition(presentations, epochs=EPOCHS, unit="degrees")


def _create_view_presentation(picture: Picture, image: ImageArray) -> dict[str, Any]:
    probe = Probe.HELD_OUT if picture.held_out else Probe.TRAIN
    return create_presentation(
        picture, image, probe, value=picture.value, lettered=picture.lettered
    )


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    return [
        ConditionSpec(
            "crossed-cups",
            "cups",
            "real-cups",
            build_crossed_cups,
            ["associator"],
            default=True,
            description="novel: cups that carry each other's names",
            object_count=NOVEL_OBJECT_COUNT,
            order=59,
        ),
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
        ConditionSpec(
            "jittered",
            "cups",
            "cups",
            build_jittered,
            (*STANDARD_METRICS, "across_lettering"),
            default=True,
            description="eight pairs, moved and rescaled",
            order=60,
        ),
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

"""Novel objects and faces under several transforms at once, on 1/f backgrounds.

Each image has its own background, so that no bounding box of non-grey pixels locates the object.
A threshold still can, and a histogram can identify it. In clutter, neither can: the background
has surfaces of all grey levels, and the object's brightness and contrast vary.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import cycle, islice
from typing import Any

import numpy as np

from itbench.conditions.faces import split_faces
from itbench.conditions.transforms import HALF_SIZE
from itbench.conditions.views import get_view_angles
from itbench.core.condition import Condition, ObjectSelection, create_condition, create_presentation
from itbench.core.hashing import compute_stimulus_id, create_rng
from itbench.core.names import Probe, Role
from itbench.core.protocol import NOVEL_OBJECT_COUNT
from itbench.core.specs import STANDARD_METRICS, ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench_stimuli import GREY, Picture
from itbench_stimuli.noise_backgrounds import (
    composite_on_background,
    generate_clutter_background,
    generate_noise_background,
    quantise_levels,
)
from itbench_stimuli.silhouettes import estimate_opacity

IMAGES_PER_PROBE = 10
MAX_VIEW_ANGLE = 40
MAX_SHIFT = 32
MAX_ROTATION = 45
CLUTTERED_IMAGES_PER_PROBE = 8
MIN_CONTRAST, MAX_BRIGHTNESS_OFFSET = 0.6, 30


def build_objects(is_cluttered: bool, selection: ObjectSelection, seed: int) -> Condition:
    """Vary view, position, size and rotation together."""
    presentations = [
        presentation
        for name in selection.objects
        for probe, pictures in _split_near_views(selection, name).items()
        for presentation in _iter_presentations(selection, pictures, probe, is_cluttered)
    ]
    roles = [Role.COMBINED, Role.NOVEL_DECODING, Role.NOVEL_CODING]
    return create_condition(presentations, roles=[Role.CLUTTERED] if is_cluttered else roles)


def build_faces(is_cluttered: bool, selection: ObjectSelection, seed: int) -> Condition:
    """Vary position and size, and test on other photographs of each person."""
    presentations = [
        presentation
        for name in selection.objects
        for probe, pictures in split_faces(selection, name).items()
        for presentation in _iter_presentations(selection, pictures, probe, is_cluttered, 0)
    ]
    role = Role.CLUTTERED_FACES if is_cluttered else Role.NOVEL_FACES
    return create_condition(presentations, roles=[role])


def _iter_presentations(
    selection: ObjectSelection,
    pictures: Sequence[Picture],
    probe: str,
    is_cluttered: bool,
    max_rotation: float = MAX_ROTATION,
) -> Iterator[dict[str, Any]]:
    """Yield one object's images. Each transform has one value in each of as many strata."""
    count = CLUTTERED_IMAGES_PER_PROBE if is_cluttered else IMAGES_PER_PROBE
    first_id = compute_stimulus_id(selection.load_grey(pictures[0]))
    rng = create_rng("variation", probe, is_cluttered, first_id)
    strata = rng.permuted(np.tile(np.arange(count), (4, 1)), axis=1)
    samples = 2 * (strata + rng.random(strata.shape)) / count - 1
    get_opacity = cache(lambda picture: estimate_opacity(selection.load_grey(picture)))
    order = islice(cycle(rng.permutation(len(pictures))), count)
    for index, (x, y, size, rotation) in zip(order, samples.T.tolist(), strict=True):
        picture = pictures[index]
        image, opacity = selection.load(picture), get_opacity(picture)
        if is_cluttered:
            offset = rng.uniform(-MAX_BRIGHTNESS_OFFSET, MAX_BRIGHTNESS_OFFSET) * opacity
            levels = GREY + rng.uniform(MIN_CONTRAST, 1) * (image - float(GREY)) + offset
            image = quantise_levels(levels)
        parameters: dict[str, Any] = {
            "dx": round(MAX_SHIFT * x, 2),
            "dy": round(MAX_SHIFT * y, 2),
            "scale": round(HALF_SIZE * 2 ** (size / 2), 4),
            "degrees": round(max_rotation * rotation, 2) + 0.0,
        }
        background = (generate_clutter_background if is_cluttered else generate_noise_background)(
            rng
        )
        image = composite_on_background(image, background, opacity=opacity, **parameters)
        yield create_presentation(picture, image, probe, **parameters)


def _split_near_views(selection: ObjectSelection, name: str) -> dict[str, list[Picture]]:
    """Alternate the views within `MAX_VIEW_ANGLE` of the first, unless the source has a split."""
    angles = get_view_angles(selection.get_pictures(name))
    origin = 0 if 0 in angles.values() else next(iter(angles.values()))
    offsets = {picture: (angle - origin + 180) % 360 - 180 for picture, angle in angles.items()}
    near = sorted(
        (p for p in offsets if abs(offsets[p]) <= MAX_VIEW_ANGLE), key=offsets.__getitem__
    )
    training, test = near[::2], near[1::2] or near
    if split := selection.get_split(name):
        training, test = ([p for p in part if p in near] or part for part in split)
    return {Probe.TRAIN: training, Probe.HELD_OUT: test}


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    create_spec = partial(ConditionSpec, default=True, object_count=NOVEL_OBJECT_COUNT)
    create_object_spec = partial(create_spec, suite="turntable", dataset_kind="turntable", order=15)
    create_face_spec = partial(create_spec, suite="faces", dataset_kind="faces", order=48)
    return [
        create_object_spec(
            "combined",
            build=partial(build_objects, False),
            metrics=(*STANDARD_METRICS, "multiple_cell_information"),
            description="novel: view, position, size and rotation, on noise",
            learning_controls=True,
            all_layers=True,
        ),
        create_object_spec(
            "cluttered",
            build=partial(build_objects, True),
            metrics=["associator"],
            description="novel: as combined, in clutter",
        ),
        create_face_spec(
            "novel-faces",
            build=partial(build_faces, False),
            description="novel: position and size, on noise",
            learning_controls=True,
        ),
        create_face_spec(
            "cluttered-faces",
            build=partial(build_faces, True),
            metrics=["associator"],
            description="novel: as novel-faces, in clutter",
        ),
    ]

"""Novel objects and faces under several transforms at once, on 1/f backgrounds.

Each image has its own background, so that no bounding box of non-grey pixels locates the object.
A threshold still can, and a histogram can identify it. In clutter, neither can: the background
has surfaces of all grey levels, and the object's brightness and contrast vary.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np

from itbench.conditions.faces import IMAGES_PER_SPLIT, split_faces
from itbench.conditions.transforms import HALF_SIZE
from itbench.conditions.views import get_view_angles
from itbench.core.condition import Condition, ObjectSelection, create_condition, create_presentation
from itbench.core.hashing import compute_stimulus_id, create_rng
from itbench.core.names import Probe, Role
from itbench.core.protocol import NOVEL_OBJECT_COUNT
from itbench.core.specs import STANDARD_METRICS, ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench_stimuli import GREY, Picture
from itbench_stimuli.masks import Sprite, arrange_parts, mask_with_oval
from itbench_stimuli.noise_backgrounds import (
    composite_on_background,
    generate_clutter_background,
    generate_noise_background,
    quantise_levels,
)
from itbench_stimuli.silhouettes import estimate_opacity

MAX_VIEW_ANGLE = 40
MAX_SHIFT = 32
MIN_CONTRAST, MAX_BRIGHTNESS_OFFSET = 0.6, 30
ARRANGEMENTS = {
    "intact": (0, 1, 2, 3),
    "left-right": (1, 0, 3, 2),
    "up-down": (2, 3, 0, 1),
    "both": (3, 2, 1, 0),
}

Edit = Callable[[Picture, Sprite, np.random.Generator], Sprite]
"""Alters a picture's pixels and opacity before they are transformed."""


class Variation(NamedTuple):
    """What varies besides position and size, over `image_count` images of one class and probe."""

    image_count: int
    is_cluttered: bool = False
    varies_contrast: bool = True
    """Whether contrast and brightness vary."""
    max_rotation: float = 0


def build_objects(is_cluttered: bool, selection: ObjectSelection, seed: int) -> Condition:
    """Vary view, position, size and rotation together."""
    variation = Variation(8 if is_cluttered else 10, is_cluttered, is_cluttered, max_rotation=45)
    generator = ImageGenerator(selection, variation)
    presentations = [
        presentation
        for name in selection.objects
        for probe, pictures in _split_near_views(selection, name).items()
        for presentation in generator.iter_presentations(pictures, probe)
    ]
    roles = [Role.COMBINED, Role.NOVEL_DECODING, Role.NOVEL_CODING]
    return create_condition(presentations, roles=[Role.CLUTTERED] if is_cluttered else roles)


def build_faces(is_cluttered: bool, selection: ObjectSelection, seed: int) -> Condition:
    """Mask each face with its own oval, and test on other photographs of each person."""
    generator = ImageGenerator(selection, Variation(8 if is_cluttered else 10, is_cluttered))
    edits: list[Edit] = [lambda picture, sprite, rng: mask_with_oval(sprite, rng)]
    presentations = [
        presentation
        for name in selection.objects
        for probe, pictures in split_faces(selection, name).items()
        for presentation in generator.iter_presentations(pictures, probe, edits)
    ]
    role = Role.CLUTTERED_FACES if is_cluttered else Role.NOVEL_FACES
    return create_condition(presentations, roles=[role])


def build_rearranged(selection: ObjectSelection, seed: int) -> Condition:
    """Present the same four parts of each photograph in each of the `ARRANGEMENTS`."""

    def create_edit(order: Sequence[int]) -> Edit:
        return lambda picture, sprite, rng: arrange_parts(sprite, order)

    generator = ImageGenerator(selection, Variation(IMAGES_PER_SPLIT))
    presentations = [
        presentation
        for name in selection.objects
        for probe, pictures in split_faces(selection, name).items()
        for arrangement, order in ARRANGEMENTS.items()
        for presentation in generator.iter_presentations(
            pictures, probe, [create_edit(order)], arrangement=arrangement
        )
    ]
    return create_condition(presentations, roles=[Role.REARRANGED])


class ImageGenerator:
    """Applies one `Variation` to the pictures of a selection."""

    def __init__(self, selection: ObjectSelection, variation: Variation) -> None:
        self._selection, self._variation = selection, variation
        self._get_opacity = lru_cache(16)(lambda p: estimate_opacity(selection.load_grey(p)))

    def iter_presentations(
        self, pictures: Sequence[Picture], probe: str, edits: Sequence[Edit] = (), **labels: str
    ) -> Iterator[dict[str, Any]]:
        """Yield one class's images, with the `edits` in rotation.

        Each transform has one value in each of as many strata as there are images.
        """
        count, is_cluttered, varies_contrast, max_rotation = self._variation
        first_id = compute_stimulus_id(self._selection.load_grey(pictures[0]))
        rng = create_rng("variation", probe, is_cluttered, first_id, *labels.values())
        strata = rng.permuted(np.tile(np.arange(count), (4, 1)), axis=1)
        samples = 2 * (strata + rng.random(strata.shape)) / count - 1
        order = islice(cycle(rng.permutation(len(pictures))), count)
        generate = generate_clutter_background if is_cluttered else generate_noise_background
        edit_cycle = cycle(edits)
        for index, (x, y, size, rotation) in zip(order, samples.T.tolist(), strict=True):
            picture = pictures[index]
            sprite = self._selection.load(picture), self._get_opacity(picture)
            image, opacity = next(edit_cycle)(picture, sprite, rng) if edits else sprite
            if varies_contrast:
                offset = rng.uniform(-MAX_BRIGHTNESS_OFFSET, MAX_BRIGHTNESS_OFFSET) * opacity
                levels = GREY + rng.uniform(MIN_CONTRAST, 1) * (image - float(GREY)) + offset
                image = quantise_levels(levels)
            parameters: dict[str, Any] = {
                "dx": round(MAX_SHIFT * x, 2),
                "dy": round(MAX_SHIFT * y, 2),
                "scale": round(HALF_SIZE * 2 ** (size / 2), 4),
                "degrees": round(max_rotation * rotation, 2) + 0.0,
            }
            image = composite_on_background(image, generate(rng), opacity=opacity, **parameters)
            yield create_presentation(picture, image, probe, **parameters, **labels)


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
            version=2,
            description="novel: as combined, in clutter",
        ),
        create_face_spec(
            "novel-faces",
            build=partial(build_faces, False),
            version=2,
            description="novel: masked faces, on noise",
            learning_controls=True,
        ),
        create_face_spec(
            "cluttered-faces",
            build=partial(build_faces, True),
            metrics=["associator"],
            version=2,
            description="novel: as novel-faces, in clutter",
        ),
        create_face_spec(
            "rearranged",
            build=build_rearranged,
            metrics=["arrangement"],
            description="novel: four parts of a face, in four arrangements",
        ),
    ]

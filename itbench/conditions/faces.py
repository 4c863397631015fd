"""The paper's third experiment: intact faces, scrambled faces and single quadrants."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

from itbench.conditions.colour import load_with_grey
from itbench.conditions.metric_sets import PAPER_METRICS
from itbench.conditions.transforms import HALF_SIZE
from itbench.core.condition import Condition, ObjectSelection, create_condition, create_presentation
from itbench.core.hashing import create_rng
from itbench.core.names import Probe, Role
from itbench.core.protocol import NOVEL_OBJECT_COUNT
from itbench.core.specs import ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench_stimuli import Picture, place, quadrant, scramble

EPOCHS = 20
IMAGES_PER_SPLIT = 5
_SHIFTS = ((32, 0), (0, 32), (-32, 0), (0, -32))
_DERANGEMENTS = [p for p in permutations(range(4)) if all(i != q for i, q in enumerate(p))]


def split_faces(selection: ObjectSelection, name: str) -> dict[str, Sequence[Picture]]:
    """Train on a person's first five images, and hold out the next five."""
    count = min(IMAGES_PER_SPLIT, selection.count_training_images())
    pictures = selection.get_pictures(name)
    training, test = selection.get_split(name) or (pictures, pictures[count:])
    return {Probe.TRAIN: training[:count], Probe.HELD_OUT: test[:IMAGES_PER_SPLIT]}


def build_scramble(selection: ObjectSelection, seed: int) -> Condition:
    """Present full-size faces that a learner is trained on."""
    presentations = _list_presentations(selection, is_novel=False)
    return create_condition(presentations, epochs=EPOCHS, roles=[Role.FAMILIAR_FACES])


def build_novel_scramble(selection: ObjectSelection, seed: int) -> Condition:
    """Present half-size faces, with a shifted copy of each as the control for scrambling."""
    presentations = _list_presentations(selection, is_novel=True)
    return create_condition(presentations, roles=[Role.NOVEL_SCRAMBLE])


def _list_presentations(selection: ObjectSelection, is_novel: bool) -> list[dict[str, Any]]:
    rng = create_rng("scramble")
    presentations = []
    for name in selection.objects:
        for probe, pictures in split_faces(selection, name).items():
            for index, picture in enumerate(pictures):
                image, grey = load_with_grey(selection, picture, HALF_SIZE if is_novel else None)
                scrambled = scramble(image, _DERANGEMENTS[rng.integers(len(_DERANGEMENTS))], grey)
                images_by_probe = {probe: image}
                if probe == Probe.HELD_OUT:
                    images_by_probe[Probe.SCRAMBLED] = scrambled
                    presentations += [
                        create_presentation(picture, quadrant(image, q, grey), Probe.PARTS, part=q)
                        for q in range(4)
                    ]
                    if is_novel:
                        dx, dy = _SHIFTS[index % len(_SHIFTS)]
                        images_by_probe[Probe.SHIFTED] = place(image, dx=dx, dy=dy)
                elif not is_novel:
                    images_by_probe[Probe.SCRAMBLED_TRAIN] = scrambled
                presentations += [
                    create_presentation(picture, pixels, label, part=-1)
                    for label, pixels in images_by_probe.items()
                ]
    return presentations


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    return [
        ConditionSpec(
            "novel-scramble",
            "faces",
            "faces",
            build_novel_scramble,
            ("associator", "altered_faces"),
            default=True,
            description="novel: intact, shifted, scrambled and in parts",
            object_count=NOVEL_OBJECT_COUNT,
            order=49,
        ),
        ConditionSpec(
            "scramble",
            "faces",
            "faces",
            build_scramble,
            (*PAPER_METRICS, "altered_faces"),
            default=True,
            description="faces intact, scrambled and in parts",
            learning_controls=True,
            order=50,
        ),
    ]

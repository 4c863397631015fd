"""The paper's third experiment: intact faces, scrambled faces and single quadrants."""

from collections.abc import Sequence
from itertools import permutations

from itbench.conditions.metric_sets import PAPER_METRICS
from itbench.core.condition import Condition, ObjectSelection, create_condition, create_presentation
from itbench.core.hashing import create_rng
from itbench.core.names import Probe, Role
from itbench.core.specs import ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench_stimuli import Picture, quadrant, scramble

EPOCHS = 20
IMAGES_PER_SPLIT = 5
_DERANGEMENTS = [p for p in permutations(range(4)) if all(i != q for i, q in enumerate(p))]


def split_faces(selection: ObjectSelection, name: str) -> dict[str, Sequence[Picture]]:
    """Train on a person's first five images, and hold out the next five."""
    count = min(IMAGES_PER_SPLIT, selection.count_training_images())
    pictures = selection.get_pictures(name)
    training, test = selection.get_split(name) or (pictures, pictures[count:])
    return {Probe.TRAIN: training[:count], Probe.HELD_OUT: test[:IMAGES_PER_SPLIT]}


def build_scramble(selection: ObjectSelection, seed: int) -> Condition:
    """Present full-size faces that a learner is trained on."""
    rng = create_rng("scramble")
    presentations = []
    for name in selection.objects:
        for probe, pictures in split_faces(selection, name).items():
            for picture in pictures:
                image, grey = selection.load(picture), selection.load_grey(picture)
                scrambled = scramble(image, _DERANGEMENTS[rng.integers(len(_DERANGEMENTS))], grey)
                scrambled_probe = Probe.SCRAMBLED_TRAIN
                if probe == Probe.HELD_OUT:
                    scrambled_probe = Probe.SCRAMBLED
                    presentations += [
                        create_presentation(picture, quadrant(image, q, grey), Probe.PARTS, part=q)
                        for q in range(4)
                    ]
                presentations += [
                    create_presentation(picture, image, probe, part=-1),
                    create_presentation(picture, scrambled, scrambled_probe, part=-1),
                ]
    return create_condition(presentations, epochs=EPOCHS, roles=[Role.FAMILIAR_FACES])


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    return [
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

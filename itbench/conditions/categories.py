"""The paper's first experiment: two classes of photographed objects."""

from collections.abc import Sequence
from functools import partial

from itbench.conditions.metric_sets import PAPER_METRICS
from itbench.core.condition import (
    Condition,
    ConditionUnavailableError,
    ImageArray,
    ObjectSelection,
    create_condition,
    create_presentation,
)
from itbench.core.hashing import compute_stimulus_id, create_rng
from itbench.core.names import Probe
from itbench.core.specs import ConditionSpec
from itbench.discovery.hooks import hookimpl
from itbench_stimuli import Picture

EPOCHS = 50
MAX_TEST_COUNT = 30
MIN_TEST_COUNT = 5
DEFAULT_EXEMPLAR_COUNT = 15


def build_exemplars(count: int, selection: ObjectSelection, seed: int) -> Condition:
    """Sample `count` training and up to 30 test images of each class, depending on `seed`."""
    if selection.get_split(selection.objects[0]):
        return _build_from_split(count, selection, seed)
    available_count = selection.get_min_picture_count()
    if available_count < count + MIN_TEST_COUNT:
        if count != DEFAULT_EXEMPLAR_COUNT:
            raise ConditionUnavailableError(
                f"it needs {count + MIN_TEST_COUNT} images of each class, not {available_count}"
            )
        count = available_count // 2
    test_count = min(MAX_TEST_COUNT, available_count - count)
    presentations = [
        create_presentation(picture, image, Probe.HELD_OUT if index < test_count else Probe.TRAIN)
        for name in selection.objects
        for index, (picture, image) in enumerate(
            _sample_images(selection, selection.get_pictures(name), test_count + count, seed)
        )
    ]
    return create_condition(presentations, epochs=EPOCHS, name=f"exemplars-{count}")


def _build_from_split(count: int, selection: ObjectSelection, seed: int) -> Condition:
    """Sample training and test images from the respective parts of the source's own split."""
    available_count = selection.count_training_images()
    if available_count < count and count != DEFAULT_EXEMPLAR_COUNT:
        raise ConditionUnavailableError(
            f"it needs {count} training images of each class, not {available_count}"
        )
    count = min(count, available_count)
    splits = [split for split in map(selection.get_split, selection.objects) if split]
    test_count = min(MAX_TEST_COUNT, *(len(test) for _, test in splits))
    presentations = [
        create_presentation(picture, image, probe)
        for training, test in splits
        for probe, pictures, size in (
            (Probe.HELD_OUT, test, test_count),
            (Probe.TRAIN, training, count),
        )
        for picture, image in _sample_images(selection, pictures, size, seed)
    ]
    return create_condition(presentations, epochs=EPOCHS, name=f"exemplars-{count}")


def _sample_images(
    selection: ObjectSelection, pictures: Sequence[Picture], count: int, seed: int
) -> list[tuple[Picture, ImageArray]]:
    """Sample `count` pictures. Duplicates in a published data set are skipped."""
    samples: dict[str, tuple[Picture, ImageArray]] = {}
    for index in create_rng("exemplars", pictures[0].object, seed).permutation(len(pictures)):
        picture = pictures[index]
        grey = selection.load_grey(picture)
        key = compute_stimulus_id(grey) if selection.source.published else picture.name
        samples.setdefault(key, (picture, selection.load(picture)))
        if len(samples) == count:
            break
    return list(samples.values())


@hookimpl
def itbench_conditions() -> list[ConditionSpec]:
    return [
        ConditionSpec(
            f"exemplars-{count}",
            "categories",
            "categories",
            partial(build_exemplars, count),
            PAPER_METRICS,
            default=count == DEFAULT_EXEMPLAR_COUNT,
            description=f"{count} training images of each class",
            seeded=True,
            series="exemplars",
            order=10,
        )
        for count in (5, DEFAULT_EXEMPLAR_COUNT, 30)
    ]

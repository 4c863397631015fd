"""Divide an image source or a neural data set into its calibration and test splits."""

from collections.abc import Sequence
from dataclasses import replace

from itbench.core.condition import ConditionUnavailableError, ObjectSelection
from itbench.core.names import Split
from itbench_stimuli import Source
from itbench_stimuli.neural import NeuralDataset

_DEFAULT_OBJECT_COUNT = 8
_OBJECT_COUNTS = {"categories": 2, "cups": 16}


def select_default_objects(kind: str, source: Source) -> ObjectSelection:
    """Return the objects that a condition takes if the user names none."""
    count = _OBJECT_COUNTS.get(kind, _DEFAULT_OBJECT_COUNT)
    names = tuple(dict.fromkeys([*source.preferred, *source.objects]))
    return ObjectSelection(source, names[:count], names[count:])


def list_calibration_objects(kind: str, source: Source, object_counts: Sequence[int]) -> list[str]:
    """Return the objects that no condition of the test split takes.

    `object_counts` has the `object_count` of every condition of this `kind`.
    """
    default = select_default_objects(kind, source)
    if not default.objects:
        return []
    test_objects = set(default.extend_objects(max(object_counts, default=0)).objects)
    if kind == "turntable":
        test_objects.update(default.list_following_objects())
    return [name for name in default.additional_objects if name not in test_objects]


def select_neural_split(dataset: NeuralDataset, split: Split) -> NeuralDataset:
    """Return the images of `split`, with their responses."""
    if split == Split.CALIBRATION and not dataset.calibration_images:
        raise ConditionUnavailableError("it has no calibration images, only a test split")
    if not dataset.calibration_images:
        return dataset
    if split == Split.NONE:
        note = f"{dataset.name} includes its calibration images; --split test omits them."
        return replace(dataset, notes=(*dataset.notes, note))
    is_calibration = split == Split.CALIBRATION
    selected = dataset.select_images(
        [(p.name in dataset.calibration_images) == is_calibration for p in dataset.pictures]
    )
    counts = f"{len(selected.pictures)} of {len(dataset.pictures)}"
    note = f"{dataset.name}: the {split} split has {counts} images; --split none takes all."
    return replace(selected, notes=(*dataset.notes, note))

"""Validate a `DatasetSpec`."""

from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

import numpy as np

import itbench_stimuli
from itbench.core.condition import MIN_IMAGES_PER_OBJECT
from itbench.core.hashing import compute_digest, compute_stimulus_id
from itbench.core.neural import NEURAL_SUITE
from itbench.discovery.validation_report import ValidationReport
from itbench.validation.samples import SampleFactory
from itbench_stimuli import SIZE, DatasetSpec, Picture, Source
from itbench_stimuli.neural import NeuralDataset, validate_region

CHECKS = {
    "recognition": "load returns None for an unrelated directory",
    "runs": "load finds the data set in --data",
    "type": "load returns a Source or, for recordings, a NeuralDataset",
    "size": "it has enough objects and pictures to be scored",
    "images": f"each picture loads as uint8 ({SIZE}, {SIZE})",
    "leak": "no image is both in its training and in its test split",
    "determinism": "every load gives the same pictures, in the same order",
}
MAX_PICTURES = 2000
"""Decoding stops after this many."""
_RECOGNITION_FIX = "Return None unless the directory's name or files identify this data set."
DETERMINISM_FAULT = "Two calls of load gave different pictures. Sort file names, and use no set."


def validate_spec(spec: DatasetSpec, samples: SampleFactory, report: ValidationReport) -> None:
    _check_recognition(spec, report)
    if samples.data is None:
        report.summary = "Pass --data DIR to check its files."
        return
    with report.record_exceptions("runs", "load"):
        data, repeated = (itbench_stimuli.find(spec.kind, samples.data, [spec])[0] for _ in "12")
    report.require_check(
        "runs",
        data is not None,
        f"load returned None for {samples.data} and the two levels below it. Check the directory "
        "name that load and directory_names expect.",
    )
    if spec.kind == NEURAL_SUITE:
        fault = f"load returned {type(data).__name__}, not a NeuralDataset."
        report.require_check("type", isinstance(data, NeuralDataset), fault)
        report.summary = f"{len(data.pictures):,} pictures. Regions: {', '.join(data.regions)}."
        with report.record_exceptions("size", "Validating its regions", abort=False):
            for name, region in data.regions.items():
                validate_region(region, name)
        _check_pictures(data.pictures, repeated.pictures, report)
        return
    image_kinds = {other.dataset_kind for other in samples.registry.conditions.specs.values()}
    report.require_check(
        "type",
        isinstance(data, Source) or spec.kind not in image_kinds,
        f"load returned {type(data).__name__}. Return an itbench_stimuli.Source, such as the "
        "result of read_image_directories(directory).",
    )
    if isinstance(data, Source):
        _check_size(data, report)
        _check_pictures(chain(*data.objects.values()), chain(*repeated.objects.values()), report)


def _check_recognition(spec: DatasetSpec, report: ValidationReport) -> None:
    """A run offers every directory of the user's images to every data set."""
    with TemporaryDirectory() as root:
        empty_directory, image_directory = Path(root, "empty"), Path(root, "unrelated")
        empty_directory.mkdir()
        for index, pictures in enumerate(itbench_stimuli.bundled("categories").objects.values()):
            (image_directory / f"class-{index}").mkdir(parents=True)
            target = image_directory / f"class-{index}" / f"image{pictures[0].path.suffix}"
            copyfile(pictures[0].path, target)
        for directory in (image_directory, empty_directory):
            with report.record_exceptions("recognition", "load", _RECOGNITION_FIX, abort=False):
                data = spec.load(directory)
                fault = f"load returned {type(data).__name__} for an unrelated directory."
                report.record_check("recognition", data is None, f"{fault} {_RECOGNITION_FIX}")


def _check_size(source: Source, report: ValidationReport) -> None:
    counts = [len(pictures) for pictures in source.objects.values()]
    report.summary = f"{len(counts):,} objects, {sum(counts):,} pictures."
    report.record_check(
        "size",
        sum(count >= MIN_IMAGES_PER_OBJECT for count in counts) >= 2,
        f"Fewer than 2 objects have {MIN_IMAGES_PER_OBJECT} pictures. Add pictures: a condition "
        "needs two for training and two held out.",
    )


def _check_pictures(
    pictures: Iterable[Picture], repeated: Iterable[Picture], report: ValidationReport
) -> None:
    images = _hash_pictures(pictures, report)
    training = {key for picture, key in images if picture.held_out is False}
    leaks = [picture.name for picture, key in images if picture.held_out and key in training]
    report.record_check(
        "leak",
        not leaks,
        f"Held-out pictures equal training pictures: {itbench_stimuli.format_names(leaks)}. "
        "Remove one of each pair.",
    )
    digest, repeated_digest = (
        compute_digest([[p.object, p.name, p.value, p.held_out, key] for p, key in pairs])
        for pairs in (images, _hash_pictures(repeated, report))
    )
    report.record_digest(digest)
    report.record_check("determinism", digest == repeated_digest, DETERMINISM_FAULT)


def _hash_pictures(
    pictures: Iterable[Picture], report: ValidationReport
) -> list[tuple[Picture, str]]:
    """Return the first `MAX_PICTURES` pictures, each with its stimulus id."""
    pairs = []
    with report.record_exceptions("images", "Picture.load"):
        for picture in islice(pictures, MAX_PICTURES):
            image = np.asarray(picture.load())
            report.require_check(
                "images",
                image.shape == (SIZE, SIZE) and image.dtype == np.uint8,
                f"{picture.name} is {image.dtype} {image.shape}. Decode it with "
                "itbench_stimuli.read_image.",
            )
            pairs.append((picture, compute_stimulus_id(image)))
    return pairs

"""What the specs of the published neural data sets share."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from itbench_stimuli.dataset_spec import DamagedCopyError, DatasetFile, DatasetSpec
from itbench_stimuli.errors import StimulusError
from itbench_stimuli.neural import NeuralDataset
from itbench_stimuli.source import format_names


def create_neural_spec(
    name: str,
    read: Callable[[Path], NeuralDataset],
    files: Sequence[DatasetFile],
    verify: bool = True,
    **credit: Any,
) -> DatasetSpec:
    """Return a spec that requires all of `files`.

    It recognises a directory by its name, or by a valid copy of the first of `files`. With
    `verify`, checksums are checked on each load, since `read` assumes the files' layout.
    """
    directory_names = name, name.replace("-", "_")

    def load_dataset(directory: Path) -> NeuralDataset | None:
        if directory.name.lower() in directory_names:
            is_recognised = any(os.path.lexists(directory / file.name) for file in files)
        else:
            is_recognised = _is_valid(files[0], directory, verify)
        if not is_recognised:
            return None
        if invalid := [file.name for file in files if not _is_valid(file, directory, verify)]:
            raise DamagedCopyError(
                f"{directory} is not a complete {name}: {format_names(invalid)} is missing, "
                "unreadable or damaged."
            )
        try:
            return read(directory)
        except StimulusError as error:
            raise DamagedCopyError(str(error)) from error

    return DatasetSpec(
        name, "neural", load_dataset, files=files, directory_names=directory_names, **credit
    )


def _is_valid(file: DatasetFile, directory: Path, verify: bool) -> bool:
    try:
        with (directory / file.name).open("rb") as stream:
            if not (verify and file.checksum):
                return True
            algorithm, _, digest = file.checksum.partition(":")
            return hashlib.file_digest(stream, algorithm).hexdigest() == digest
    except OSError:
        return False


def format_github_url(repository: str, commit: str, path: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"

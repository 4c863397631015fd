"""Locate data sets in a data directory, or read the images at a path that the user names."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from itbench_stimuli.dataset_spec import DamagedCopyError, DatasetSpec
from itbench_stimuli.datasets import DATASETS
from itbench_stimuli.directories import list_subdirectories
from itbench_stimuli.errors import StimulusError
from itbench_stimuli.source import Source
from itbench_stimuli.user_images import read_image_directories, read_image_table

_ROTATION_KINDS = ("turntable", "real-cups")


def find(
    kind: str, data_dir: str | os.PathLike[str], datasets: Iterable[DatasetSpec] | None = None
) -> tuple[Any, list[str]]:
    """Return the first usable data set of a kind in a data directory.

    Parameters
    ----------
    kind : str
        "turntable", "faces", "categories", "real-cups", "neural", or the kind of one of
        `datasets`.
    data_dir : path-like
        Searched two levels deep. It may also be the data set's own directory.
    datasets : iterable of DatasetSpec, optional
        The data sets to search for, in order of preference. Default: `DATASETS`.

    Returns
    -------
    source : Source or None
        The result of the data set's `load`, or None if no data set of `kind` is present.
    skipped : list of str
        The reason why each data set of higher preference was skipped.

    Raises
    ------
    StimulusError
        If `data_dir` cannot be read, or if every copy that is present is unusable.
    ValueError
        If no data set has this `kind`.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as empty_directory:
    ...     find("faces", empty_directory)
    (None, [])
    """
    skipped: list[str] = []
    for data in _iter_datasets(kind, data_dir, datasets, skipped):
        return data, skipped
    if skipped:
        advice = "Complete the copy, or move it out of the data directory."
        raise StimulusError(" ".join([f"No usable {kind} data set.", *skipped, advice]))
    return None, []


def find_all(
    kind: str, directory: str | os.PathLike[str], datasets: Iterable[DatasetSpec] | None = None
) -> tuple[list[Any], list[str]]:
    """Return every usable data set of a kind in a data directory.

    Parameters
    ----------
    kind : str
        "neural", or another kind that `find` accepts.
    directory : path-like
        Searched two levels deep. It may also be a data set's own directory.
    datasets : iterable of DatasetSpec, optional
        The data sets to search for. Default: `DATASETS`.

    Returns
    -------
    data : list
        The first usable copy of each data set that is present, in the order of `datasets`.
    skipped : list of str
        A reason for each data set that is present, but has no usable copy.

    Raises
    ------
    StimulusError
        If `directory` cannot be read.
    ValueError
        If no data set has this `kind`.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as empty_directory:
    ...     find_all("neural", empty_directory)
    ([], [])
    """
    skipped: list[str] = []
    return list(_iter_datasets(kind, directory, datasets, skipped)), skipped


def _iter_datasets(
    kind: str,
    data_dir: str | os.PathLike[str],
    datasets: Iterable[DatasetSpec] | None,
    skipped: list[str],
) -> Iterator[Any]:
    """Yield the first usable copy of each data set; append to `skipped` if all are defective."""
    specs = [spec for spec in _list_specs(datasets) if spec.kind == kind]
    if not specs:
        raise ValueError(f"no known data set is of the kind {kind!r}")
    root = Path(data_dir).expanduser()
    children = list_subdirectories(root)
    descendants = children + [
        grandchild
        for child in children
        if os.access(child, os.R_OK)
        for grandchild in list_subdirectories(child)
    ]
    for spec in specs:
        defects = []
        for directory in [*filter_candidates(spec, descendants), root]:
            try:
                data = spec.read_directory(directory)
            except DamagedCopyError as error:
                defects.append(str(error).removesuffix("."))
                continue
            if data is None:
                if spec.has_directory_name(directory.resolve().name, include_generic=False):
                    defects.append(f"{directory} contains none of its files")
            elif spec.describe_defect and (defect := spec.describe_defect(data)):
                defects.append(f"{directory} {defect}")
            else:
                yield data
                break
        else:
            skipped += (f"Skipped {spec.name}: {defect}." for defect in defects[:1])


def filter_candidates(spec: DatasetSpec, directories: Iterable[Path]) -> list[Path]:
    """Return the directories with a name that `spec` declares; all readable ones if it has none."""
    if spec.directory_names:
        return [path for path in directories if spec.has_directory_name(path.name)]
    return [path for path in directories if os.access(path, os.R_OK)]


def open_source(
    kind: str, path: str | os.PathLike[str], datasets: Iterable[DatasetSpec] | None = None
) -> Source:
    """Read a known data set, a directory for each object, or a table of files and labels.

    Parameters
    ----------
    kind : str
        Data sets of this kind are tried first, but any known one is recognised. For "turntable"
        and "real-cups", an object's images are sorted as the views of one rotation.
    path : path-like
        A directory, or a table with the columns ``file`` and ``label``.
    datasets : iterable of DatasetSpec, optional
        The data sets to recognise. Default: `DATASETS`.

    Returns
    -------
    Source
        The images by object. They are decoded by `Picture.load`.

    Raises
    ------
    StimulusError
        If `path` does not exist, has no images, or is an invalid table.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as root:
    ...     Path(root, "cat").mkdir()
    ...     Image.new("L", (8, 8)).save(Path(root, "cat", "1.png"))
    ...     list(open_source("categories", root).objects)
    ['cat']
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise StimulusError(f"There is no directory or file {path}.")
    is_rotation = kind in _ROTATION_KINDS
    if not path.is_dir():
        return read_image_table(path, is_rotation)
    for spec in sorted(_list_specs(datasets), key=lambda spec: spec.kind != kind):
        if isinstance(source := spec.read_directory(path), Source):
            return source
    return read_image_directories(path, is_rotation)


def _list_specs(datasets: Iterable[DatasetSpec] | None) -> list[DatasetSpec]:
    return list(DATASETS.values() if datasets is None else datasets)

"""Download a data set into a data directory, where `find` locates it."""

import difflib
import os
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from lzma import LZMAError
from pathlib import Path
from typing import Any
from urllib.parse import quote

from itbench_stimuli.dataset_spec import (
    ARCHIVE_SUFFIXES,
    DamagedCopyError,
    DatasetFile,
    DatasetSpec,
    is_contained_path,
)
from itbench_stimuli.datasets import DATASETS
from itbench_stimuli.directories import list_subdirectories
from itbench_stimuli.discovery import filter_candidates
from itbench_stimuli.errors import StimulusError
from itbench_stimuli.source import Source

MAX_EXTRACTED_BYTES = 20_000_000_000


def fetch(
    dataset: str | DatasetSpec,
    data_dir: str | os.PathLike[str],
    *,
    url: str | None = None,
    progress: bool = True,
) -> Path:
    """Download a data set atomically. A complete copy in `data_dir` is kept.

    Parameters
    ----------
    dataset : str or DatasetSpec
        A name in `DATASETS`, or a spec.
    data_dir : path-like
        The parent of the data set's directory. It is created if necessary.
    url : str, optional
        A mirror: the URL of the data set's only file, or of a directory that has each of its
        files under its `DatasetFile.name`. Checksums still apply.
    progress : bool, default True
        Whether to show a progress bar on standard error.

    Returns
    -------
    pathlib.Path
        The data set's directory.

    Raises
    ------
    StimulusError
        If the name is unknown, an incomplete copy exists, or a download fails or is invalid.

    Examples
    --------
    A copy that already exists needs no download:

    >>> spec = DatasetSpec("toys", "turntable", lambda path: os.listdir(path) or None, "Toys")
    >>> with tempfile.TemporaryDirectory() as data_dir:
    ...     Path(data_dir, "toys", "duck").mkdir(parents=True)
    ...     fetch(spec, data_dir).name
    'toys'
    """
    spec = lookup_dataset(dataset) if isinstance(dataset, str) else dataset
    root = Path(data_dir).expanduser()
    if existing_copy := _find_existing_copy(spec, root):
        return existing_copy
    target = root / spec.target_directory_name
    advice = f"Download {spec.name} manually, and extract it into {target}."
    files = _apply_mirror(spec.files, url) if url else spec.files
    if not files:
        raise StimulusError(f"No URL is known for {spec.name}. {advice}")
    try:
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fetch-", dir=root) as temporary_directory:
            download_path = Path(temporary_directory, ".download")
            staging_directory = Path(temporary_directory, target.name)
            bar = _ProgressBar(progress)
            with bar.display:
                for file in files:
                    _download_file(file, download_path, bar, advice)
                    _install_file(spec, file, download_path, staging_directory)
            if not _is_complete(spec, _read_copy(spec, staging_directory)):
                origin = url or spec.url or "The download"
                raise StimulusError(f"{origin} does not contain a complete {spec.name}. {advice}")
            staging_directory.rename(target)
    except OSError as error:
        raise StimulusError(f"Cannot write to {root}: {error.strerror or error}.") from error
    return target


def lookup_dataset(name: str, datasets: Iterable[DatasetSpec] | None = None) -> DatasetSpec:
    """Return the spec of a data set.

    Parameters
    ----------
    name : str
        A data set's name, or one of its directory names.
    datasets : iterable of DatasetSpec, optional
        The specs to search. Default: `DATASETS`.

    Returns
    -------
    DatasetSpec
        The first match.

    Raises
    ------
    StimulusError
        If there is none.

    Examples
    --------
    >>> lookup_dataset("att_faces").name
    'orl'
    """
    specs = DATASETS if datasets is None else {spec.name: spec for spec in datasets}
    matches = [
        *(spec for spec in specs.values() if spec.name == name),
        *(spec for spec in specs.values() if spec.name.lower() == name.lower()),
        *(spec for spec in specs.values() if spec.has_directory_name(name)),
    ]
    if matches:
        return matches[0]
    nearest = difflib.get_close_matches(name.lower(), specs, n=1)
    hint = f" Did you mean {nearest[0]}?" if nearest else ""
    raise StimulusError(f"Unknown data set {name!r}.{hint} Choose from {', '.join(specs)}.")


def _apply_mirror(files: Sequence[DatasetFile], url: str) -> list[DatasetFile]:
    if len(files) > 1:
        return [replace(file, url=f"{url.rstrip('/')}/{quote(file.name)}") for file in files]
    # An archive's format is detected from its content, so this suffix also covers tar files.
    return [replace(files[0], url=url) if files else DatasetFile(url, name="archive.zip")]


def _read_copy(spec: DatasetSpec, directory: Path) -> Any:
    """Return the data set in `directory` or in one of its subdirectories, or None."""
    candidates = [directory, *filter_candidates(spec, list_subdirectories(directory))]
    return next((data for data in map(spec.read_directory, candidates) if data is not None), None)


def _is_complete(spec: DatasetSpec, data: Any) -> bool:
    if data is None or spec.describe_defect is None:
        return data is not None
    return not spec.describe_defect(data) and not (isinstance(data, Source) and data.incomplete)


def _find_existing_copy(spec: DatasetSpec, root: Path) -> Path | None:
    for directory in list_subdirectories(root) if root.exists() else []:
        is_target = directory.name.lower() == spec.target_directory_name.lower()
        if is_target or spec.has_directory_name(directory.name):
            advice = "Move or delete it, and fetch again."
            try:
                data = _read_copy(spec, directory)
            except DamagedCopyError as error:
                raise StimulusError(f"{error} {advice}") from error
            if _is_complete(spec, data):
                return directory
            if is_target or data is not None:
                raise StimulusError(
                    f"{directory} exists, but is not a complete {spec.name}. {advice}"
                )
    return None


def _download_file(file: DatasetFile, path: Path, bar: "_ProgressBar", advice: str) -> None:
    import pooch

    if not file.url.startswith(("http://", "https://")):
        raise StimulusError(f"{file.url} is not an http or https URL.")
    bar.reset()
    try:
        pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16)(file.url, str(path), None)
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"HTTP status {status}" if status else error.strerror or "the connection failed"
        raise StimulusError(f"Cannot download {file.url}: {reason}. {advice}") from error
    if file.checksum:
        algorithm, expected = file.checksum.split(":")
        if (actual := pooch.file_hash(str(path), algorithm)) != expected:
            raise StimulusError(
                f"{file.url} has the {algorithm} checksum {actual}, not {expected}, so it was "
                f"discarded. {advice}"
            )


def _install_file(spec: DatasetSpec, file: DatasetFile, path: Path, directory: Path) -> None:
    """Move or extract the download at `path` into `directory`.

    A member that is itself an archive, and is named after the data set, is extracted too.
    """
    target = directory / file.name
    target.parent.mkdir(parents=True, exist_ok=True)
    if not file.is_archive:
        path.replace(target)
        return
    nested_names = {
        name.lower() + suffix for name in spec.directory_names for suffix in ARCHIVE_SUFFIXES
    }
    for member in _extract_archive(path, target.parent, file.url):
        nested_archive = target.parent / member
        if member.name.lower() in nested_names and nested_archive.is_file():
            _extract_archive(nested_archive, nested_archive.parent, file.url)
            nested_archive.unlink()


def _extract_archive(archive: Path, output_directory: Path, url: str) -> list[Path]:
    """Extract the regular files, and return their relative paths. Errors name `url`."""
    try:
        if tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tar_file:
                members = [member for member in tar_file if member.isfile()]
                sizes = [(member.name, member.size) for member in members]
                _validate_members(sizes, url)
                tar_file.extractall(output_directory, members, filter="data")
        else:
            with zipfile.ZipFile(archive) as zip_file:
                sizes = [(member.filename, member.file_size) for member in zip_file.infolist()]
                _validate_members(sizes, url)
                zip_file.extractall(output_directory)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, LZMAError, EOFError) as error:
        raise StimulusError(f"{url} is not a valid zip or tar archive: {error}.") from error
    return [Path(name) for name, _ in sizes]


def _validate_members(sizes: list[tuple[str, int]], url: str) -> None:
    if not sizes:
        raise StimulusError(f"{url} is an empty archive.")
    for name, _ in sizes:
        if not is_contained_path(name):
            raise StimulusError(f"{url} was not extracted: {name!r} is outside its directory.")
    if sum(size for _, size in sizes) > MAX_EXTRACTED_BYTES:
        raise StimulusError(f"{url} would extract to over {MAX_EXTRACTED_BYTES // 10**9} GB.")


class _ProgressBar:
    """A rich progress bar with the interface that pooch calls."""

    total = 0

    def __init__(self, is_visible: bool) -> None:
        from rich import progress
        from rich.console import Console

        self.display = progress.Progress(
            progress.BarColumn(),
            progress.DownloadColumn(),
            progress.TransferSpeedColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True, quiet=not is_visible),
        )
        self._task = self.display.add_task("")

    def update(self, byte_count: int) -> None:
        self.display.update(self._task, advance=byte_count, total=self.total or None)

    def reset(self) -> None:
        self.display.reset(self._task)

    def close(self) -> None:
        """Keep the display open for the next file."""

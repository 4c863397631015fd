"""Find the image files that a table of responses names, in a directory or in a zip archive."""

import math
import os
import unicodedata
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from itbench_stimuli.dataset_spec import is_contained_path
from itbench_stimuli.directories import list_file_names, list_subdirectories
from itbench_stimuli.errors import StimulusError
from itbench_stimuli.images import ARCHIVE_ERRORS
from itbench_stimuli.source import format_names
from itbench_stimuli.user_images import is_image_name

_MAX_DEPTH = 4


def list_image_files(directory: Path, depth: int = _MAX_DEPTH) -> list[str]:
    """Return the relative paths of the images below `directory`."""
    names = list(filter(is_image_name, list_file_names(directory)))
    for child in list_subdirectories(directory) if depth else ():
        if os.access(child, os.R_OK):
            names += (f"{child.name}/{name}" for name in list_image_files(child, depth - 1))
    return names


def list_archive_images(archive: Path) -> list[str]:
    """Return the images in a zip archive, sorted, without hidden files."""
    try:
        with zipfile.ZipFile(archive) as zip_file:
            names = zip_file.namelist()
    except ARCHIVE_ERRORS as error:
        raise StimulusError(f"Cannot read {archive}: {error}.") from error
    visible = (name for name in names if not PurePosixPath(name).name.startswith("."))
    return sorted(filter(is_image_name, filter(is_contained_path, visible)))


def find_images(path: Path, names: Sequence[str]) -> tuple[Path, dict[str, str]]:
    """Return the directory of `path`, or else the one archive there, with all `names`' files."""
    matches, errors = {}, []
    for root in [path.parent, *list_siblings(path, ".zip")]:
        files = None
        try:
            files = list_image_files(root) if root.is_dir() else list_archive_images(root)
            matches[root] = match_image_files(names, files, path)
        except StimulusError as error:
            errors.append((math.inf if files is None else len(files), str(error)))
        if path.parent in matches:
            break
    if not matches:  # report an unreadable archive, or else the largest collection of images
        raise StimulusError(max(errors)[1])
    if len(matches) > 1:
        archives = format_names([archive.name for archive in matches])
        raise StimulusError(f"{path}: each of {archives} has its images. Keep only one.")
    return matches.popitem()


def list_siblings(path: Path, suffix: str) -> list[Path]:
    names = list_file_names(path.parent)
    return sorted(path.parent / name for name in names if name.lower().endswith(suffix))


def match_image_files(names: Iterable[str], files: Sequence[str], origin: Path) -> dict[str, str]:
    """Return the file for each name, which may omit or add directories, or omit the extension."""
    exact = {file: [file] for file in files}
    by_path: dict[str, list[str]] = {}
    by_ending: dict[str, list[str]] = {}
    for file in files:
        path = PurePosixPath(_normalise_path(file))
        for variant in (path, path.with_suffix("")):
            by_path.setdefault(str(variant), []).append(file)
            for start in range(len(variant.parts)):
                by_ending.setdefault("/".join(variant.parts[start:]), []).append(file)
    matches = {}
    for name in names:
        parts = PurePosixPath(_normalise_path(name)).parts
        endings = ["/".join(parts[start:]) for start in range(len(parts))]
        # Directories that the name adds must lie outside the experiment: `cat/1` is not `dog/1`.
        candidates = [exact.get(name), *map(by_path.get, endings[:1])]
        candidates += [*map(by_ending.get, endings[:1]), *map(by_path.get, endings[1:])]
        matches[name] = next(filter(None, candidates), [])
    if absent := [repr(name) for name, found in matches.items() if not found]:
        raise StimulusError(
            f"{origin} names the image {format_names(absent)}, which is not among the "
            f"{len(files)} image(s) beside it."
        )
    for name, found in matches.items():
        if len(found) > 1:
            raise StimulusError(
                f"{origin}: the image {name!r} could be {format_names(found)}. Give its full "
                "relative path."
            )
    matched_files = {name: found[0] for name, found in matches.items()}
    _reject_merged_names(matched_files, origin)
    return matched_files


def _reject_merged_names(files: Mapping[str, str], origin: Path) -> None:
    """Refuse two names for a file (`cat/1`, `dog/1`), unless one abbreviates the other."""
    longest: dict[str, tuple[str, str]] = {}
    for name, file in files.items():
        key = "/" + name.replace("\\", "/").removeprefix("./")
        if key.lower().endswith(suffix := PurePosixPath(file).suffix.lower()):
            key = key[: -len(suffix)]
        other_key, other = longest.setdefault(file, (key, name))
        if key.endswith(other_key):
            longest[file] = key, name
        elif not other_key.endswith(key):
            raise StimulusError(
                f"{origin}: both {other!r} and {name!r} match the image {file}. Use one name for "
                "each image, or add the missing file."
            )


def _normalise_path(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()

"""The list of files that an output consists of. Only listed files are ever replaced."""

import json
from enum import StrEnum
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

LISTING_FILE = ".itbench-output.json"
WORK_DIRECTORY = ".itbench-incomplete"
"""Holds an output's files until all of them are complete."""
CACHE_ENTRY_SUFFIX = ".itbench"


class OutputKind(StrEnum):
    """An output can replace only an earlier one of its own kind."""

    RUN = "run"
    REPORT = "report"
    EXPORT = "export"
    CONTACT_SHEETS = "set of contact sheets"


class OutputListing(NamedTuple):
    kind: OutputKind
    files: list[str]
    """Relative paths with forward slashes."""


def list_files(directory: Path) -> list[str]:
    """Return the relative path of every file below `directory`, sorted."""
    files = (path for path in directory.rglob("*") if not path.is_dir())
    return sorted(path.relative_to(directory).as_posix() for path in files)


def write_listing(directory: Path, kind: OutputKind) -> OutputListing:
    """List the files in `directory`, and save that list in it."""
    listing = OutputListing(kind, [*list_files(directory), LISTING_FILE])
    (directory / LISTING_FILE).write_text(json.dumps(listing._asdict()), encoding="utf-8")
    return listing


def read_listing(directory: Path) -> OutputListing | None:
    """Return the existing files of the output in `directory`; None if it holds no output."""
    try:
        content = json.loads((directory / LISTING_FILE).read_bytes())
        kind = OutputKind(content["kind"])
        files = [n for n in dict.fromkeys(content["files"]) if _is_regular_file(directory, n)]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return OutputListing(kind, files) if set(files) - {LISTING_FILE} else None


def _is_regular_file(directory: Path, name: str) -> bool:
    """Whether `name` is a file inside `directory`, with no symbolic link on the way to it."""
    if any(p.anchor or ".." in p.parts for p in (PurePosixPath(name), PureWindowsPath(name))):
        return False
    components = (Path(name), *Path(name).parents[:-1])
    return (directory / name).is_file() and not any(
        (directory / c).is_symlink() for c in components
    )

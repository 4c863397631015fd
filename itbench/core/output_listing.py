"""The list of files that an output consists of. Only listed files are ever replaced."""

import json
import re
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
    for read in (_read_listing_file, _derive_format_1_run, _derive_format_1_export):
        try:
            kind, names = read(directory)
            files = [n for n in dict.fromkeys(names) if _is_regular_file(directory, n)]
        except (OSError, ValueError, LookupError, TypeError):
            continue
        return OutputListing(kind, files) if set(files) - {LISTING_FILE} else None
    return None


def _is_regular_file(directory: Path, name: str) -> bool:
    """Whether `name` is a file inside `directory`, with no symbolic link on the way to it."""
    if any(p.anchor or ".." in p.parts for p in (PurePosixPath(name), PureWindowsPath(name))):
        return False
    components = (Path(name), *Path(name).parents[:-1])
    return (directory / name).is_file() and not any(
        (directory / c).is_symlink() for c in components
    )


def _read_listing_file(directory: Path) -> OutputListing:
    content = json.loads((directory / LISTING_FILE).read_bytes())
    return OutputListing(OutputKind(content["kind"]), content["files"])


def _derive_format_1_run(directory: Path) -> OutputListing:
    """Format 1 has no listing, but its manifest and its pages name every file."""
    manifest = json.loads((directory / "manifest.json").read_bytes())
    files = ["manifest.json", "stimuli.nc", "report.html"]
    files += [f"{table}.csv" for table in ("card", "criteria", "scores", "details")]
    files += [entry["file"] for entry in manifest["responses"]]
    if manifest["protocol_version"] and manifest["settings"]["command"] == "replicate":
        files += ["claims.csv", "replication.md"]
    for page, suffixes in (("report.html", ["svg"]), ("replication.md", ["svg", "png"])):
        if page in files and (directory / page).is_file():
            text = (directory / page).read_text(encoding="utf-8")
            stems = re.findall(r"figures/([a-z0-9-]+)\.(?:svg|png)", text)
            files += [f"figures/{stem}.{suffix}" for stem in stems for suffix in suffixes]
    return OutputListing(OutputKind.RUN, files)


def _derive_format_1_export(directory: Path) -> OutputListing:
    order = json.loads((directory / "key/export.json").read_bytes())["order"]
    files = ["key/export.json", "key/labels.csv", "key/experiences.csv"]
    files += ["README.txt", "images.csv", "experiences.csv"]
    files += [f"images/{number:06}.png" for number in range(1, len(order) + 1)]
    experiences = (directory / "experiences.csv").read_text(encoding="utf-8")
    return OutputListing(
        OutputKind.EXPORT, files + re.findall(r"experiences/[\w-]+\.csv", experiences)
    )

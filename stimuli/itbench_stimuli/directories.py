"""List a directory, ignoring hidden entries and the metadata of operating systems."""

import os
from pathlib import Path

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.source import get_natural_sort_key

_IGNORED_NAMES = {"__macosx", "@eadir", "$recycle.bin", "lost+found", "thumbs.db", "desktop.ini"}


def _scan_directory(directory: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return [e for e in entries if e.name[0] != "." and e.name.lower() not in _IGNORED_NAMES]
    except OSError as error:
        raise StimulusError(f"Cannot open the directory {directory}: {error.strerror}.") from error


def list_file_names(directory: Path) -> list[str]:
    """Return the names of the files in `directory`, in arbitrary order."""
    return [entry.name for entry in _scan_directory(directory) if not entry.is_dir()]


def list_subdirectories(directory: Path) -> list[Path]:
    """Return the subdirectories of `directory`, in natural order."""
    names = [entry.name for entry in _scan_directory(directory) if entry.is_dir()]
    return [directory / name for name in sorted(names, key=get_natural_sort_key)]

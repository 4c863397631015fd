"""Hashes of a plugin's files and of the local modules that they import."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from itbench.discovery.local_imports import find_local_imports, is_tool_directory
from itbench.execution.output_listing import (
    CACHE_ENTRY_SUFFIX,
    WORK_DIRECTORY,
    OutputKind,
    read_listing,
)

_IGNORED_FILE_PATTERNS = (
    *(f"*{CACHE_ENTRY_SUFFIX}", ".itbench*"),  # cache entries, locks and output listings
    *("*.log", "nohup.out", "slurm-*.out", ".DS_Store", ".*.sw?", "*~", ".nfs*"),
)


def fingerprint_files(*paths: str | Path) -> str:
    """Hash files and directories, and the local modules that their Python files import.

    Parameters
    ----------
    *paths
        Files or directories. A directory stands for all its files, through symbolic links too,
        except logs, caches, virtual environments, and itbench's own runs and reports.

    Returns
    -------
    str
        A SHA-256 digest in hexadecimal, for `ModelSpec.fingerprint`.

    Raises
    ------
    OSError
        If a path does not exist or cannot be read.

    Examples
    --------
    >>> import pathlib, tempfile, itbench
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     before = itbench.fingerprint_files(directory)
    ...     _ = pathlib.Path(directory, "net.py").write_text("GAIN = 2")
    ...     itbench.fingerprint_files(directory) == before
    False
    """
    roots = [Path(path).expanduser() for path in paths]
    files = [entry for root in roots for entry in _list_files(root)]
    sources = {file: file.read_bytes() for _, file in files if file.suffix == ".py"}
    imported = [entry for path in find_local_imports(sources) for entry in _list_files(path)]
    listed = {file.resolve() for _, file in files}
    return _hash_entries(files + [entry for entry in imported if entry[1].resolve() not in listed])


def hash_files(*paths: Path) -> str:
    """Hash these files and directories, without following imports."""
    return _hash_entries(entry for path in paths for entry in _list_files(path))


def _hash_entries(entries: Iterable[tuple[str, Path]]) -> str:
    digest = hashlib.sha256()
    for name, file in entries:
        with file.open("rb") as stream:
            digest.update(os.fsencode(name))
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _list_files(root: Path) -> Iterator[tuple[str, Path]]:
    """Yield each file under `root`, or `root` itself, with its name relative to `root`."""
    for file in _walk_directory(root, frozenset(), frozenset()) if root.is_dir() else [root]:
        yield file.relative_to(root).as_posix(), file


def _walk_directory(
    directory: Path, ancestors: frozenset[Path], output_files: frozenset[Path]
) -> Iterator[Path]:
    if (resolved := directory.resolve()) in ancestors:  # a cycle of symbolic links
        return
    listing = read_listing(directory)
    if listing and listing.kind != OutputKind.EXPORT:  # a model may train on exported images
        output_files |= {directory / name for name in listing.files}
    for path in sorted(set(directory.iterdir()) - output_files):
        if path.is_dir():
            if path.name != WORK_DIRECTORY and not is_tool_directory(path):
                yield from _walk_directory(path, ancestors | {resolved}, output_files)
        elif path.is_file() and not _is_ignored_file(path):
            yield path


def _is_ignored_file(file: Path) -> bool:
    """Whether `file` has an ignored name, or is this process's redirected stdout or stderr."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), file.stat()):
                return True
    return any(fnmatchcase(file.name, pattern) for pattern in _IGNORED_FILE_PATTERNS)

"""An output directory that is written whole or not at all, and never over a user's files."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from os import PathLike
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from itbench.errors import InputError
from itbench.execution.cache import Cache
from itbench.execution.output_listing import (
    LISTING_FILE,
    WORK_DIRECTORY,
    OutputKind,
    list_files,
    read_listing,
    write_listing,
)

DEFAULT_PARENT = "itbench-runs"
_LOCK_FILE = ".itbench.lock"
_SOFT_LOCK_FILE = ".itbench.softlock"
_SOFT_LOCK_TIMEOUT = 0.2
"""Seconds: long enough to break a stale lock and try again."""
_IGNORED_NAMES = {
    WORK_DIRECTORY,
    _LOCK_FILE,
    _SOFT_LOCK_FILE,
    LISTING_FILE,
    ".DS_Store",
    "Thumbs.db",
    "desktop.ini",
}


def sanitise_file_name(text: str) -> str:
    """Return a file name for any text. Different texts get different names on any file system."""
    name = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:60]
    if name == text:
        return name
    return f"{name or 'x'}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


@dataclass(frozen=True)
class OutputDirectory:
    """Write into `staging_directory`, then call `publish_files`."""

    path: Path
    kind: OutputKind

    @property
    def staging_directory(self) -> Path:
        return self.path / WORK_DIRECTORY / "new"

    @property
    def _backup(self) -> Path:
        return self.path / WORK_DIRECTORY / "old"

    @property
    def _journal(self) -> Path:
        """Lists the new files for as long as `publish_files` can still be undone."""
        return self.path / WORK_DIRECTORY / "journal.json"

    def require_inputs_kept(self, inputs: Iterable[str | PathLike[str]]) -> None:
        """Raise `InputError` if publishing would replace one of `inputs`, or a file inside one."""
        if (earlier := read_listing(self.path)) is None:
            return
        root = self.path.resolve()
        files = map(Path, earlier.files)
        replaced = {root / path for file in files for path in (file, *file.parents)}
        for source in (Path(source).expanduser().resolve() for source in inputs):
            if source in replaced:
                raise InputError(
                    f"--overwrite would replace {source}, which this command reads. "
                    "Name another --out."
                )

    def publish_files(self) -> list[Path]:
        """Replace the earlier output's files by the staged ones; return the top-level paths."""
        earlier = read_listing(self.path)
        old_files = earlier.files if earlier else []
        new_files = write_listing(self.staging_directory, self.kind).files
        for name in sorted(set(new_files) - {*old_files, LISTING_FILE}):
            _require_directories(self.path, Path(name).parents[:-1])
            if os.path.lexists(self.path / name):
                raise InputError(_describe_conflict(self.path, name))
        partial_journal = self._journal.with_suffix(".partial")
        partial_journal.write_text(json.dumps(new_files), encoding="utf-8")
        partial_journal.replace(self._journal)
        _move_files(old_files, self.path, self._backup)
        _move_files(new_files, self.staging_directory, self.path)
        self._journal.unlink()
        _remove_empty_parents(old_files, self.path)
        names = dict.fromkeys(name.partition("/")[0] for name in new_files if name != LISTING_FILE)
        return [self.path / name for name in names]

    def restore_files(self) -> None:
        """Undo an unfinished `publish_files`, and delete all temporary files. Requires the lock."""
        if self._journal.exists():
            new_files = json.loads(self._journal.read_bytes())
            published = [name for name in new_files if not (self.staging_directory / name).exists()]
            _move_files(published, self.path, self.staging_directory)
            _remove_empty_parents(new_files, self.path)
            _move_files(list_files(self._backup), self._backup, self.path)
            self._journal.unlink()
        shutil.rmtree(self.path / WORK_DIRECTORY, ignore_errors=True)


@contextmanager
def lock_output_directory(
    out: str | PathLike[str] | None,
    kind: OutputKind,
    overwrite: bool = False,
    *,
    names: Collection[str] = (),
    inputs: Iterable[str | PathLike[str]] = (),
) -> Iterator[OutputDirectory]:
    """Lock `out`, or else the first free one of itbench-runs/KIND-001, -002 and so on.

    `names` are top-level names that the output will use, so that a conflict is refused before any
    work. `inputs` are the paths that the command reads, which are never replaced.
    """
    numbered = (Path(DEFAULT_PARENT, f"{kind}-{number:03}") for number in count(1))
    Cache().reserve_space(0)
    try:
        for path in numbered if out is None else [Path(out).expanduser()]:
            output = OutputDirectory(path, kind)
            if out is None and _has_content(path):
                continue
            with _create_directory(path), _try_lock(path) as is_locked:
                if not is_locked and out is not None:
                    raise InputError(_describe_lock(path))
                if not is_locked:
                    continue
                output.restore_files()
                if out is None and _has_content(path):
                    continue
                _require_replaceable(output, overwrite, names, inputs)
                try:
                    output.staging_directory.mkdir(parents=True)
                    yield output
                    return
                finally:
                    output.restore_files()
    except OSError as error:
        raise InputError(
            f"Cannot write {error.filename or out or DEFAULT_PARENT}: {error.strerror or error}. "
            "No finished result is lost: fix the cause, and repeat the command."
        ) from error


def restore_output_directory(path: Path) -> None:
    """Restore the earlier output, if a process was killed while it was replacing it."""
    output = OutputDirectory(path, OutputKind.RUN)
    with suppress(OSError):
        if output._journal.exists():
            with _try_lock(path) as is_locked:
                if is_locked:
                    output.restore_files()


def _require_replaceable(
    output: OutputDirectory,
    overwrite: bool,
    names: Collection[str],
    inputs: Iterable[str | PathLike[str]],
) -> None:
    path, earlier = output.path, read_listing(output.path)
    if earlier is None:
        if conflicts := [name for name in names if os.path.lexists(path / name)]:
            raise InputError(_describe_conflict(path, conflicts[0]))
        if overwrite and _has_content(path):
            raise InputError(
                f"{path} is not empty, and has no {LISTING_FILE} that lists files for --overwrite "
                "to replace. Name another --out."
            )
    elif earlier.kind != output.kind:
        raise InputError(
            f"{path} holds an itbench {earlier.kind}, which no {output.kind} can replace. Name "
            f"another --out, such as {path / output.kind.name.lower()}."
        )
    elif not overwrite:
        raise InputError(
            f"{path} already holds an itbench {earlier.kind}. Name another --out, or pass "
            "--overwrite."
        )
    else:
        _require_directories(path, (Path(name) for name in names if (path / name).is_dir()))
        output.require_inputs_kept(inputs)


def _require_directories(directory: Path, names: Iterable[Path]) -> None:
    """Raise `InputError` for a name that is a file or a symbolic link, which may lead anywhere."""
    for name in names:
        if (directory / name).is_symlink() or (directory / name).is_file():
            raise InputError(_describe_conflict(directory, name.as_posix()))


def _describe_conflict(directory: Path, name: str) -> str:
    return (
        f"{directory} holds {name}, which no earlier output of itbench lists, and which is never "
        "replaced. Move it, or name another --out."
    )


def _describe_lock(directory: Path) -> str:
    message = f"{directory} is being written by another run. Name another --out."
    if (directory / _SOFT_LOCK_FILE).exists():
        return f"{message} If that run was killed, delete {directory / _SOFT_LOCK_FILE}."
    return message


def _has_content(path: Path) -> bool:
    return path.exists() and (
        not path.is_dir() or any(entry.name not in _IGNORED_NAMES for entry in path.iterdir())
    )


@contextmanager
def _create_directory(path: Path) -> Iterator[None]:
    """Create `path` with its parents; on exit, remove those that were new and are empty."""
    created = [directory for directory in (path, *path.parents) if not directory.exists()]
    path.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for directory in created:
                directory.rmdir()


@contextmanager
def _try_lock(directory: Path) -> Iterator[bool]:
    try:
        lock = _acquire_lock(directory)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        with suppress(OSError):
            (directory / _LOCK_FILE).unlink()
        lock.release()


def _acquire_lock(directory: Path) -> BaseFileLock:
    """Raise `Timeout` if another process holds the lock.

    The kernel releases a killed process's `flock`. Where NFS or Lustre has none, the lock is a
    file with its owner's process id, which only that owner's host can tell to be stale.
    """
    try:
        lock: BaseFileLock = FileLock(directory / _LOCK_FILE, fallback_to_soft=False)
        lock.acquire(blocking=False)
    except Timeout:
        raise
    except OSError:
        lock = SoftFileLock(directory / _SOFT_LOCK_FILE)
        lock.acquire(timeout=_SOFT_LOCK_TIMEOUT)
    return lock


def _move_files(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)


def _remove_empty_parents(names: Iterable[str], directory: Path) -> None:
    for parent in sorted({p for name in names for p in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (directory / parent).rmdir()

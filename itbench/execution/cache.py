"""Results by the hash of everything that they depend on. Several runs can share one cache."""

import errno
import hashlib
import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import TypeVar

import platformdirs

from itbench.errors import InputError
from itbench.execution.output_listing import CACHE_ENTRY_SUFFIX

T = TypeVar("T")

DEFAULT_MAX_GB = 10
MIN_FREE_BYTES = 500_000_000
"""The space that the cache leaves free on its disk, for a run's tables and report."""
_EVICTION_TARGET = 0.9
"""The fraction of `max_bytes` that remains after an eviction."""
_SCAN_INTERVAL = 0.01
"""The fraction of `max_bytes` that a process writes before it scans the directory again."""
_unscanned_bytes: dict[Path, float] = {}


def get_cache_directory() -> Path:
    directory = os.environ.get("ITBENCH_CACHE") or platformdirs.user_cache_dir("itbench")
    return Path(directory).expanduser()


def get_data_directory() -> Path:
    """Return where `itbench fetch` keeps neural data sets. Clearing the cache leaves them."""
    return get_cache_directory() / "data"


def _get_max_bytes() -> float:
    text = os.environ.get("ITBENCH_CACHE_GB") or DEFAULT_MAX_GB
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e9
    raise InputError(f"ITBENCH_CACHE_GB must be a number of gigabytes, 0 or more, not {text!r}.")


@dataclass(frozen=True)
class Cache:
    """An entry is one file: a checksum, then the content. A key of None is never cached.

    It needs no lock: an entry appears by a rename, and one that disappears is a cache miss. A
    file's modification time is that of its last use.
    """

    directory: Path = field(default_factory=get_cache_directory)
    max_bytes: float = field(default_factory=_get_max_bytes)

    def read_entry(self, key: str | None) -> bytes | None:
        """Return the content, or None if it is absent or damaged."""
        if key is None:
            return None
        path = self._get_entry_path(key)
        try:
            with path.open("rb", buffering=0) as file:
                checksum, content = file.read(hashlib.sha256().digest_size), file.readall()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        return content if checksum == _compute_checksum(key, content) else None

    def write_entry(self, key: str | None, content: bytes) -> None:
        """Store an entry, if it fits. A full or read-only cache does not stop a run."""
        if key is None or len(content) >= _EVICTION_TARGET * self.max_bytes:
            return
        with suppress(OSError):
            self.directory.mkdir(parents=True, exist_ok=True)
            if not self.reserve_space(len(content)):
                return
            # As an entry, a killed process's partial file is evicted in its turn.
            partial_path = self._get_entry_path(f"{uuid.uuid4().hex}.partial")
            try:
                with partial_path.open("wb") as file:
                    file.writelines([_compute_checksum(key, content), content])
                partial_path.replace(self._get_entry_path(key))
            finally:
                partial_path.unlink(missing_ok=True)
            self._enforce_limit(self._get_entry_path(key).stat().st_size)

    def reserve_space(self, byte_count: int) -> bool:
        """Evict until `byte_count` and `MIN_FREE_BYTES` are free on the disk; False if too few."""
        with suppress(OSError):
            usage = shutil.disk_usage(self.directory)
            missing_bytes = MIN_FREE_BYTES + byte_count - usage.free
            if usage.total and missing_bytes > 0:  # some FUSE file systems report no size
                entries = self.list_entries()
                return _evict_entries(entries, missing_bytes) >= missing_bytes
        return True

    def call_within_quota(self, write_output: Callable[[], T]) -> T:
        """Call `write_output`; if it exceeds a quota, which free space hides, evict and retry."""
        while True:
            try:
                return write_output()
            except OSError as error:
                entries = self.list_entries() if error.errno == errno.EDQUOT else {}
                if not _evict_entries(entries, max(MIN_FREE_BYTES, sum(entries.values()) / 2)):
                    raise

    def list_entries(self) -> dict[Path, int]:
        """Return each entry's size, least recently used first. Other files are not entries."""
        stats = {}
        for path in self.directory.glob(f"*{CACHE_ENTRY_SUFFIX}"):
            with suppress(OSError):  # another process may have evicted it
                stats[path] = path.stat()
        paths = sorted(stats, key=lambda path: stats[path].st_mtime_ns)
        return {path: stats[path].st_size for path in paths}

    def clear_entries(self) -> None:
        for path in self.list_entries():
            path.unlink(missing_ok=True)

    def _enforce_limit(self, written_bytes: int) -> None:
        """Scan on a process's first write, then at intervals, since a scan stats every entry."""
        _unscanned_bytes[self.directory] = _unscanned_bytes.get(self.directory, inf) + written_bytes
        if _unscanned_bytes[self.directory] > _SCAN_INTERVAL * self.max_bytes:
            _unscanned_bytes[self.directory] = 0
            entries = self.list_entries()
            _evict_entries(entries, sum(entries.values()) - _EVICTION_TARGET * self.max_bytes)

    def _get_entry_path(self, key: str) -> Path:
        return self.directory / f"{key}{CACHE_ENTRY_SUFFIX}"


def _evict_entries(sizes: dict[Path, int], byte_count: float) -> int:
    """Delete entries in order until `byte_count` bytes are freed; return the bytes freed."""
    freed_bytes = 0
    for path, size in sizes.items():
        if freed_bytes >= byte_count:
            break
        with suppress(OSError):  # another user's entry, or one that is open on Windows
            path.unlink(missing_ok=True)
            freed_bytes += size
    return freed_bytes


def _compute_checksum(key: str, content: bytes) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(content)
    return checksum.digest()

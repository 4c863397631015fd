"""Results by the hash of everything that they depend on. Several runs can share one cache."""

import hashlib
import os
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

_ENTRY_SUFFIX = ".itbench"
_CHECKSUM_SUFFIX = ".itbench-checksum"


def get_cache_directory() -> Path:
    return Path(os.environ.get("ITBENCH_CACHE") or platformdirs.user_cache_dir("itbench"))


def get_data_directory() -> Path:
    """Return where `itbench fetch` keeps neural data sets. Clearing the cache leaves them."""
    return get_cache_directory() / "data"


@dataclass(frozen=True)
class Cache:
    """An entry is a file of content and one of its checksum. A key of None is never cached."""

    directory: Path = field(default_factory=get_cache_directory)

    def read_entry(self, key: str | None) -> bytes | None:
        """Return the content, or None if it is absent or damaged."""
        if key is None:
            return None
        path = self.get_entry_path(key)
        try:
            checksum, content = path.with_suffix(_CHECKSUM_SUFFIX).read_bytes(), path.read_bytes()
        except OSError:
            return None
        return content if checksum == _compute_checksum(key, content) else None

    def write_entry(self, key: str | None, content: bytes) -> None:
        """Replace an entry's files. A full or read-only cache does not stop a run."""
        if key is None:
            return
        path = self.get_entry_path(key)
        with suppress(OSError):
            self.directory.mkdir(parents=True, exist_ok=True)
            self._replace_file(path, content)
            self._replace_file(path.with_suffix(_CHECKSUM_SUFFIX), _compute_checksum(key, content))

    def _replace_file(self, path: Path, content: bytes) -> None:
        """Never write in place, since a run may have a hard link to the previous file."""
        partial_path = self.get_entry_path(f"{uuid.uuid4().hex}.partial")
        try:
            partial_path.write_bytes(content)
            partial_path.replace(path)
        finally:
            partial_path.unlink(missing_ok=True)

    def get_entry_path(self, key: str) -> Path:
        """Return the path of the file that holds exactly an entry's content."""
        return self.directory / f"{key}{_ENTRY_SUFFIX}"

    def list_entries(self) -> list[Path]:
        """Return only itbench's own files of content, since the directory may hold others."""
        return list(self.directory.glob(f"*{_ENTRY_SUFFIX}"))

    def clear_entries(self) -> None:
        for path in [*self.list_entries(), *self.directory.glob(f"*{_CHECKSUM_SUFFIX}")]:
            path.unlink(missing_ok=True)


def _compute_checksum(key: str, content: bytes) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(content)
    return checksum.digest()

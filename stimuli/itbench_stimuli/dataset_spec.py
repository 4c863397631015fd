"""The description of a data set: how to recognise, read, cite and download it."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote, urlsplit

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.neural import NeuralDataset
from itbench_stimuli.source import Source

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


class DamagedCopyError(StimulusError):
    """Raised by `load` for an unusable copy. `find` continues with the other directories."""


def is_contained_path(name: str) -> bool:
    """Return whether `name` is a relative path without `..`, on every operating system."""
    path = PureWindowsPath(name)
    return not path.anchor and ".." not in path.parts


@dataclass(frozen=True)
class DatasetFile:
    """One download of a data set.

    Parameters
    ----------
    url : str
        An http or https URL.
    checksum : str, optional
        ``"ALGORITHM:HEX"``, or a bare SHA-256 digest. Without one, the file is not verified.
    name : str, optional
        The target path, relative to the data set's directory. Default: the URL's file name.
    extract : bool, default True
        Whether a file whose `name` has a zip or tar suffix is replaced by its contents.

    Raises
    ------
    ValueError
        If `checksum` is malformed, or `name` is not a path inside the data set's directory.

    Examples
    --------
    >>> file = DatasetFile("https://example.org/v1/toys.zip")
    >>> file.name, file.is_archive
    ('toys.zip', True)
    """

    url: str
    checksum: str | None = None
    name: str = ""
    extract: bool = True

    def __post_init__(self) -> None:
        name = self.name or unquote(urlsplit(self.url).path.rpartition("/")[2])
        if not PureWindowsPath(name).name or not is_contained_path(name):
            raise ValueError(f"the name of {self.url} must be a relative file path, not {name!r}")
        object.__setattr__(self, "name", name)
        if self.checksum:
            algorithm, _, digest = self.checksum.lower().rpartition(":")
            algorithm = algorithm or "sha256"
            digit_count = 2 * hashlib.new(algorithm, usedforsecurity=False).digest_size
            if not re.fullmatch(f"[0-9a-f]{{{digit_count}}}", digest):
                raise ValueError(f"checksum {self.checksum!r} is not a valid {algorithm} digest")
            object.__setattr__(self, "checksum", f"{algorithm}:{digest}")

    @property
    def is_archive(self) -> bool:
        """Whether `fetch` extracts the file."""
        return self.extract and self.name.lower().endswith(ARCHIVE_SUFFIXES)


@dataclass(frozen=True)
class DatasetSpec:
    """A data set, as the `itbench_datasets` hook returns it.

    Parameters
    ----------
    name : str
        The name in results and in ``itbench fetch NAME``.
    kind : str
        The `dataset_kind` of the conditions that use it: "turntable", "faces", "categories",
        "real-cups", "neural", or a new name.
    load : callable
        ``load(directory)`` returns the data set in `directory`, or None if `directory` holds
        something else. Conditions require a `Source`; the kind "neural" a `NeuralDataset`.
    citation : str
        The credit that reports print.
    files : sequence of DatasetFile, optional
        The downloads. A tuple is converted to ``DatasetFile(*tuple)``.
    bibtex : str, optional
        The BibTeX entry that reports cite.
    preferred : sequence of str, optional
        The objects that a suite selects first.
    directory_names : sequence of str, optional
        Restricts the search below a data directory to these names, ignoring case. Such a
        directory that `load` rejects is a damaged copy. `fetch` creates the first; default: `name`.
    generic_directory_names : sequence of str, optional
        Further names to search, which unrelated directories may have too.
    describe_defect : callable, optional
        Receives the result of `load`. Returns None if that copy is usable, and otherwise the
        reason, such as ``"has 7 of 8 objects"``.

    Raises
    ------
    TypeError
        If `load` is not callable, or `kind` or `citation` is not a string.
    ValueError
        If the target directory is not a single path component, or two files have one name.

    Examples
    --------
    >>> from itbench_stimuli import read_image_directories
    >>> def load_toys(directory):
    ...     return read_image_directories(directory) if directory.name == "toys" else None
    >>> spec = DatasetSpec("toys", "turntable", load_toys, citation="Toys, version 1")
    >>> spec.read_directory(Path("photos")) is None
    True
    """

    name: str
    kind: str
    load: Callable[[Path], Any] = field(repr=False)
    citation: str
    files: Sequence[DatasetFile] = ()
    _: KW_ONLY
    bibtex: str = field(default="", repr=False)
    preferred: Sequence[str] = ()
    directory_names: Sequence[str] = ()
    generic_directory_names: Sequence[str] = ()
    describe_defect: Callable[[Any], str | None] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not callable(self.load):
            raise TypeError(f"load of {self.name!r} must be a function of a directory")
        if not all(isinstance(text, str) for text in (self.kind, self.citation, self.bibtex)):
            raise TypeError(f"kind, citation and bibtex of {self.name!r} must be strings")
        for attribute in ("preferred", "directory_names", "generic_directory_names"):
            names = getattr(self, attribute)
            names = [names] if isinstance(names, str) else names
            object.__setattr__(self, attribute, tuple(map(str, names)))
        if not re.fullmatch(r"[^./\\:][^/\\:]*", self.target_directory_name):
            raise ValueError(f"{self.target_directory_name!r} cannot name a data set's directory")
        files = tuple(map(_coerce_file, self.files))
        if len({file.name.lower() for file in files}) < len(files):
            raise ValueError(f"two files of {self.name!r} have the same name; set distinct names")
        object.__setattr__(self, "files", files)

    @property
    def url(self) -> str | None:
        """The URL of a data set that has exactly one file."""
        return self.files[0].url if len(self.files) == 1 else None

    @property
    def checksum(self) -> str | None:
        """The checksum of a data set that has exactly one file."""
        return self.files[0].checksum if len(self.files) == 1 else None

    @property
    def target_directory_name(self) -> str:
        """The directory that `fetch` creates."""
        return self.directory_names[0] if self.directory_names else self.name

    def has_directory_name(self, name: str, include_generic: bool = True) -> bool:
        """Return whether `name` is one of the declared directory names, ignoring case."""
        generic_names = self.generic_directory_names if include_generic else ()
        return name.lower() in map(str.lower, (*self.directory_names, *generic_names))

    def read_directory(self, directory: Path) -> Any:
        """Call `load`. A `Source` receives this spec's name, credit and preferred objects."""
        data = self.load(directory.resolve() if directory.name in ("", "..") else directory)
        if isinstance(data, Source):
            preferred = [name for name in self.preferred or data.preferred if name in data.objects]
            data = replace(data, preferred=tuple(preferred), published=True)
        elif not isinstance(data, NeuralDataset):
            return data
        bibtex = self.bibtex or data.bibtex
        return replace(data, name=self.name, credit=self.citation, bibtex=bibtex)


def _coerce_file(file: Any) -> DatasetFile:
    if isinstance(file, DatasetFile):
        return file
    if not isinstance(file, tuple | list):
        raise TypeError(f"files must hold DatasetFiles or (url, checksum) tuples, not {file!r}")
    return DatasetFile(*file)


def format_bibtex(entry_type: str, key: str, **fields: str) -> str:
    """Return an entry with one line for each of `fields`, whose values are LaTeX."""
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return f"@{entry_type}{{{key},\n{lines}}}"

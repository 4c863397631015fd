"""The reader of delimited text: UTF-8, plain or gzip-compressed, with any common separator."""

import csv
import gzip
import io
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.source import format_names

if TYPE_CHECKING:
    import pandas as pd

ColumnAliases = Mapping[str, Sequence[str]]
NumberedRow = tuple[int, list[str]]
"""A 1-based line number, and the cells of the row that starts on it."""

MAX_BYTES = 500_000_000
"""The limit on a table's size, after decompression."""
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
_SEPARATORS = ",;\t|"
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
"""A spreadsheet's error value, such as #DIV/0!, is a cell."""
_HEADER_SEARCH_LINES = 50
_HEADER_SEARCH_BYTES = 100_000


class MissingColumnError(StimulusError):
    """A table's header lacks a required column."""


def read_table(
    path: str | os.PathLike[str],
    columns: Mapping[str, Sequence[str]],
    optional: Collection[str] | Mapping[str, Sequence[str]] = (),
    *,
    all_columns: bool = False,
) -> "pd.DataFrame":
    r"""Read named columns of a delimited text file.

    The header is the first line that has every required column. The separator is a comma,
    semicolon, tab or vertical bar. Empty rows and repeated headers are skipped.

    Parameters
    ----------
    path : path-like
        A UTF-8 file. A name that ends in ``.gz`` is decompressed.
    columns : mapping of str to sequence of str
        Each column's name, and its aliases in order of precedence. See `match_columns`.
    optional : collection of str, or mapping like `columns`
        The columns that may be absent. A mapping may add columns to `columns`.
    all_columns : bool, default False
        Return every column, under its name in the header. A column whose name is empty or
        repeated is named "column N", counting from 1.

    Returns
    -------
    pandas.DataFrame
        Stripped strings, indexed by line number; an empty cell is "". ``attrs["separator"]`` is
        the separator, and ``attrs["header"]`` lists every name in the header.

    Raises
    ------
    StimulusError
        If `read_text` does, a required column is missing or repeated, a row has more cells than
        the header, a quote is unbalanced, or there are no rows.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from itbench_stimuli import read_table
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "images.csv")
    ...     _ = path.write_text("File Name;Class\na.png;cup\n")
    ...     read_table(path, {"file": ["file_name"], "label": ["class"]}).to_dict("index")
    {2: {'file': 'a.png', 'label': 'cup'}}
    """
    import pandas as pd

    path = Path(path)
    requested = {**columns, **optional} if isinstance(optional, Mapping) else columns
    lines = read_text(path).split("\n")
    separator, header_line, header = _find_header(path, lines, requested, optional)
    indices = match_columns(header, requested)
    keys = [normalise_name(cell) for cell in header]
    for index in indices.values():
        if keys.count(keys[index]) > 1:
            raise StimulusError(f"{path} has two columns named {header[index]!r}. Rename one.")

    width = max(index for index, cell in enumerate(header) if cell.strip()) + 1
    cells: list[str] = []
    line_numbers = []
    for line_number, row in _iter_rows(path, lines[header_line:], separator, header_line + 1):
        if row != header:
            cells += row if len(row) == width else _resize_row(path, line_number, row, width)
            line_numbers.append(line_number)
    if not line_numbers:
        raise StimulusError(f"{path} has a header but no rows.")
    if all_columns:
        indices = {}
        for index, cell in enumerate(map(str.strip, header[:width])):
            indices[cell if cell and cell not in indices else f"column {index + 1}"] = index
    table = pd.DataFrame(
        {name: list(map(str.strip, cells[index::width])) for name, index in indices.items()},
        index=pd.Index(line_numbers, name="line"),
    )
    table.attrs.update(separator=separator, header=[cell.strip() for cell in header[:width]])
    return table


def read_matrix_rows(path: Path, sample_size: int) -> tuple[Iterator[NumberedRow], list[list[str]]]:
    """Return an iterator over the rows of a file with no known header, and its last rows.

    Spaces may separate cells too. Comment lines (#) and trailing empty cells are dropped.
    """
    lines = ["" if _COMMENT.match(line) else line.rstrip() for line in read_text(path).split("\n")]
    indices = [index for index, line in enumerate(lines) if line.strip(f' "{_SEPARATORS}')]
    if not indices:
        raise StimulusError(f"{path} is empty.")
    # The comma has low precedence, since it may be the decimal mark.
    splits = _split_line(lines[indices[len(indices) // 2]].strip(), "\t;|, ")
    separator = next((separator for separator, cells in splits if len(cells) > 1), ";")
    lines = [line.rstrip(separator) for line in lines]
    start = indices[-sample_size:][0]
    sample = [row for _, row in _iter_rows(path, lines[start:], separator, start + 1)]
    return _iter_rows(path, lines, separator, 1), sample


def read_header_candidates(path: Path) -> Iterator[list[str]]:
    """Yield the cells of each leading line under each separator. Only a prefix is read."""
    prefix = _read_bytes(path, _HEADER_SEARCH_BYTES).decode("utf-8-sig", errors="replace")
    return (cells for _, _, cells in _iter_header_candidates(prefix.splitlines()))


def read_text(path: Path) -> str:
    r"""Read a UTF-8 text file of at most 500 MB.

    Parameters
    ----------
    path : pathlib.Path
        The file. A name that ends in ``.gz`` is decompressed, and the limit applies to the result.

    Returns
    -------
    str
        The text, with no byte order mark, "\n" for line ends and spaces for no-break spaces.

    Raises
    ------
    StimulusError
        If the file is unreadable, over the limit or not UTF-8.

    Examples
    --------
    >>> import gzip, pathlib, tempfile
    >>> from itbench_stimuli import read_text
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "rates.csv.gz")
    ...     _ = path.write_bytes(gzip.compress(b"rate\r\n22.5"))
    ...     read_text(path)
    'rate\n22.5'
    """
    content = _read_bytes(path, MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise StimulusError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a table.")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise StimulusError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    return text.replace("\N{NO-BREAK SPACE}", " ")


def match_columns(header: Sequence[str], columns: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Find columns in a header, ignoring letter case, spaces and punctuation.

    Parameters
    ----------
    header : sequence of str
        The names in the header.
    columns : mapping of str to sequence of str
        Each column's name, and its aliases in order of precedence.

    Returns
    -------
    dict of str to int
        The index in `header` of each column that is present.

    Examples
    --------
    >>> from itbench_stimuli import match_columns
    >>> match_columns(["Trial", "Rate (Hz)"], {"rate": ["rate_hz"], "neuron": []})
    {'rate': 1}
    """
    keys = [normalise_name(cell) for cell in header]
    indices = {}
    for name, aliases in columns.items():
        matches = [keys.index(key) for key in map(normalise_name, (name, *aliases)) if key in keys]
        if matches:
            indices[name] = matches[0]
    return indices


def get_format_suffix(path: Path) -> str:
    """Return the suffix in lower case, together with the one before it if it is .gz."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() + suffix if suffix == ".gz" else suffix


def get_stem(path: Path) -> str:
    """Return the file name without its format suffix."""
    return path.name[: len(path.name) - len(get_format_suffix(path))]


def require_columns(origin: Path | str, header: Sequence[str], columns: ColumnAliases) -> None:
    """Raise `MissingColumnError` unless `header` has all of `columns`."""
    present = match_columns(header, columns)
    if missing := [
        f"{name!r}" + (f" (or {', '.join(aliases)})" if aliases else "")
        for name, aliases in columns.items()
        if name not in present
    ]:
        names = format_names([repr(cell[:40]) for cell in header], 12) or "no names"
        raise MissingColumnError(
            f"{origin} has no column {' and no '.join(missing)}. Its header has {names}."
        )


def _read_bytes(path: Path, max_size: int) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(max_size)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise StimulusError(f"Cannot read {path}: {reason}.") from error


def normalise_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold() or name.strip()


def _split_line(line: str, separators: str) -> list[tuple[str, list[str]]]:
    """Return each of `separators` with the cells that it gives."""
    line = line[: csv.field_size_limit()]
    return [(s, next(csv.reader([line], delimiter=s, skipinitialspace=True))) for s in separators]


def _iter_header_candidates(lines: Sequence[str]) -> Iterator[tuple[str, int, list[str]]]:
    """Yield (separator, line number, cells); for each line, the split with most cells first."""
    for line_number, line in enumerate(lines[:_HEADER_SEARCH_LINES], start=1):
        for separator, cells in sorted(_split_line(line, _SEPARATORS), key=lambda s: -len(s[1])):
            yield separator, line_number, cells


def _find_header(
    path: Path, lines: Sequence[str], columns: ColumnAliases, optional: Collection[str]
) -> tuple[str, int, list[str]]:
    """Return the first header candidate with every required column; else report the closest."""
    required = {name: aliases for name, aliases in columns.items() if name not in optional}
    closest_rank, closest = (0, 0), list[str]()
    for separator, line_number, cells in _iter_header_candidates(lines):
        indices = match_columns(cells, columns)
        if indices and required.keys() <= indices.keys():
            return separator, line_number, cells
        if (len(indices), len(cells)) > closest_rank:
            closest_rank, closest = (len(indices), len(cells)), cells
    if closest:
        require_columns(path, closest, required or columns)
    raise StimulusError(f"{path} is empty.")


def _iter_rows(
    path: Path, lines: Iterable[str], separator: str, first_line_number: int
) -> Iterator[NumberedRow]:
    """Yield the non-empty rows of `lines`. A quoted cell may span lines."""
    terminated = (f"{line}\n" for line in lines)
    reader = csv.reader(terminated, delimiter=separator, skipinitialspace=True, strict=True)
    line_number = first_line_number
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield line_number, row
            line_number = first_line_number + reader.line_num
    except csv.Error as error:
        raise StimulusError(f"{path}, line {line_number}: {error}. Check its quotes.") from error


def _resize_row(path: Path, line_number: int, row: list[str], width: int) -> list[str]:
    """Pad or truncate `row` to `width`. Only empty cells may be dropped."""
    if "".join(row[width:]).strip():
        raise StimulusError(
            f"{path}, line {line_number} has {len(row)} cells, but the header has {width}. "
            "Quote any cell that contains the separator."
        )
    return row[:width] + [""] * (width - len(row))

"""Read a response matrix from delimited text, with any header and label columns."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itbench.errors import InputError
from itbench.responses.readers.matrix_labels import (
    IMAGE_LABEL,
    drop_label_columns,
    find_image_order,
)
from itbench_stimuli.formats.cells import MISSING, parse_numbers
from itbench_stimuli.tables import read_matrix_rows

_NUMERIC = re.compile(r"[-+\N{MINUS SIGN}]?(?:[\d.,]+(?:e[-+]?\d+)?|nan|inf)\s*", re.IGNORECASE)
_SAMPLE_ROW_COUNT = 3


def read_text_matrix(path: Path, images: Sequence[int]) -> NDArray[Any]:
    """Return the responses to `images`, which may be the file's rows or its columns."""
    header, rows, text_columns = _parse_rows(path)
    if len(rows) > len(images) and _is_enumeration(np.delete(rows[0], list(text_columns))):
        rows, text_columns = rows[1:], {index: cells[1:] for index, cells in text_columns.items()}
    matrix = np.array(rows)
    if len(matrix) == len(images):
        return drop_label_columns(matrix, images, header, text_columns)
    # Rows are units: surplus leading columns may number them, and the header may name the images.
    matrix = np.delete(matrix, list(text_columns), axis=1)
    while matrix.shape[1] > len(images) and _is_enumeration(matrix[:, 0]):
        matrix = matrix[:, 1:]
    order = find_image_order(header[-len(images) :], images)
    return matrix if order is None or matrix.shape[1] != len(images) else matrix[:, order]


def _parse_rows(path: Path) -> tuple[list[str], list[NDArray[np.float64]], dict[int, list[str]]]:
    """Return the header, the rows with 0 in each text column, and the text columns by index."""
    numbered_rows, sample = read_matrix_rows(path, _SAMPLE_ROW_COUNT)
    text_columns: dict[int, list[str]] = {index: [] for index in _find_text_columns(sample)}
    header, rows = list[str](), list[NDArray[np.float64]]()
    for line_number, cells in numbered_rows:
        if not rows and _is_header([c for i, c in enumerate(cells) if i not in text_columns]):
            header = cells
            continue
        location = f"{path}, line {line_number}"
        for index, column in text_columns.items():
            column.append(cells[index] if index < len(cells) else "")
            if _NUMERIC.fullmatch(column[-1]):
                raise InputError(
                    f"{location}, column {index + 1}: {column[-1]!r} is a number, but the last "
                    "rows of this column hold text. Give numbers in every row, or in none."
                )
            cells[index : index + 1] = ["0"]
        rows.append(_parse_row(cells, location))
        if len(rows[-1]) != len(rows[0]):
            raise InputError(
                f"{location} has {len(rows[-1])} values, but the first row has {len(rows[0])}."
            )
    if not rows:
        raise InputError(f"{path} has no row of numbers.")
    return header, rows, text_columns


def _find_text_columns(sample: list[list[str]]) -> list[int]:
    """Return the indices of the columns that hold a name in every row of `sample`."""
    return [
        index
        for index, column in enumerate(zip(*sample, strict=False))
        if all(IMAGE_LABEL.fullmatch(c) or re.match(r"[^\W\d]", c) for c in column)
        and not any(
            _NUMERIC.fullmatch(c) or c.lower() in (*MISSING, "true", "false") for c in column
        )
    ]


def _is_header(cells: list[str]) -> bool:
    """Whether `cells` has text, and any numeric cells count up from 0 or 1."""
    numeric = [cell for cell in cells if _NUMERIC.fullmatch(cell)]
    is_numbered = any(numeric == [str(n + base) for n in range(len(numeric))] for base in (0, 1))
    return is_numbered and len(numeric) < max(len(cells), 1)


def _parse_row(cells: list[str], location: str) -> NDArray[np.float64]:
    def locate_cell(index: int) -> str:
        return f"{location}, column {index + 1}"

    try:
        values = np.array(cells, np.float64)
    except ValueError:
        values = parse_numbers(cells, locate_cell)
    if (invalid := np.flatnonzero(~np.isfinite(values))).size:
        raise InputError(
            f"{locate_cell(invalid[0])}: {cells[invalid[0]]!r} is not a finite number. "
            "Every unit needs a response to every image."
        )
    return values


def _is_enumeration(values: NDArray[np.float64]) -> bool:
    """Whether `values` is 0, 1, 2 ... or 1, 2, 3 ..., like the labels that pandas and R write."""
    return len(values) > 0 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())

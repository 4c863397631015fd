"""Convert between numbers and table cells, with decimal commas, units and missing values."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itbench_stimuli.errors import StimulusError

MISSING = {"", "na", "nan", "n/a", "#n/a", "<na>", "null", "none"}
"""In lower case."""
_NUMBER = re.compile(
    r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*(?:hz|(?:spikes|spks?|sp)/s(?:ec)?)?", re.ASCII
)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
MAX_RATE = float(np.finfo(np.float32).max)


def parse_numbers(
    cells: Sequence[str] | pd.Series, locate_cell: Callable[[int], str]
) -> NDArray[np.float64]:
    """Return the cells' values, NaN if missing. `locate_cell` describes a cell, given its index.

    A rate may be followed by its unit. A comma is the decimal mark, unless it is ambiguous.
    """
    codes, distinct = pd.factorize(np.asarray(cells, object))

    def create_error(index: int, reason: str) -> StimulusError:
        return StimulusError(
            f"{locate_cell(int(np.argmax(codes == index)))}: {distinct[index][:40]!r} {reason}"
        )

    normalised = []
    for index, cell in enumerate(distinct):
        text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
        if number := _NUMBER.fullmatch(text):
            normalised.append(number[1])
        elif text in MISSING:
            normalised.append("nan")
        else:
            raise create_error(index, "is not a plain number, such as 1234.5. Correct the cell.")
    if commas := [index for index, text in enumerate(normalised) if "," in text]:
        if any("." in text for text in normalised):
            raise create_error(
                commas[0], "has a comma, and other cells a point. Use one decimal mark."
            )
        if all(_THOUSANDS.fullmatch(normalised[index]) for index in commas):
            raise create_error(commas[0], "has an ambiguous comma. Write it as 1234 or 1.234.")
    values = np.array([text.replace(",", ".") for text in normalised], np.float64)
    if (overflows := np.abs(values) > MAX_RATE).any():
        raise create_error(int(overflows.argmax()), "is too large for a rate.")
    return values[codes]


def format_cells(values: Any) -> pd.Series:
    """Return a stripped string for each of the 1-D `values`: "" if missing, and "3" for 3.0."""
    series = pd.Series(np.asarray(values, object), dtype=object)
    try:
        codes, distinct = pd.factorize(series)
    except TypeError:  # Unhashable cells, such as lists.
        codes, distinct = pd.factorize(series.map(str, na_action="ignore"))
    return pd.Series(np.array([*map(_format_cell, distinct), ""], object)[codes], dtype=object)


def _format_cell(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    text = str(value).strip()
    return text.removesuffix(".0") if isinstance(value, float | np.floating) else text

"""Validate and order the labels of a recording: tables of strings whose index locates each row."""

import re
import unicodedata
from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.source import get_natural_sort_key

Codes = NDArray[np.intp]

MISSING_LABELS = ("", "nan", "na", "n/a", "#n/a")
"""In lower case."""


def locate_cell(origin: str, table: pd.DataFrame, column: str, row: int) -> str:
    """Describe the cell at the 0-based `row` for an error message."""
    return f"{origin}, {table.index.name} {table.index[row]}, column {column!r}"


def join_label_columns(
    origin: str, table: pd.DataFrame, names: Sequence[str], is_case_sensitive: bool = False
) -> pd.Series:
    """Join the columns `names` into one label. Reject missing and inconsistently spelt labels."""
    parts: list[pd.Series] = []
    for name in names:
        codes, labels = pd.factorize(table[name])
        distinct = [unicodedata.normalize("NFC", text) for text in labels]
        parts.append(pd.Series(np.array(distinct, object)[codes], table.index))
        spellings: dict[str, str] = {}
        for index, text in enumerate(distinct):
            canonical = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
            canonical = re.sub(r"(?<=\d)[.,]0$|(?<=\w)\.$", "", canonical)
            if canonical in MISSING_LABELS:
                problem = f"the label is missing. To omit such rows, pass --select '{name}!='."
            elif (other := spellings.setdefault(canonical, text)) != text and not is_case_sensitive:
                problem = (
                    f"{text!r} is {other!r} elsewhere, which differs only in case, spacing or "
                    "punctuation. Use identical or distinct labels."
                )
            else:
                continue
            row = int(np.argmax(codes == index))
            raise StimulusError(f"{locate_cell(origin, table, name, row)}: {problem}")
    return reduce(lambda first, second: first + " / " + second, parts)


def split_words(name: str) -> str:
    """Return the words of a column name, in lower case and separated by spaces."""
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def encode_rows(*columns: pd.Series | Codes) -> Codes:
    """Return 0-based codes that are equal where all `columns` are equal."""
    codes = pd.factorize(columns[0])[0]
    for column in columns[1:]:
        column_codes, distinct = pd.factorize(column)
        codes = pd.factorize(codes * len(distinct) + column_codes)[0]
    return codes


def count_groups(*columns: pd.Series | Codes) -> int:
    return int(encode_rows(*columns).max()) + 1


def is_determined_by(values: pd.Series | Codes, key: Codes) -> bool:
    return count_groups(key, values) == count_groups(key)


def index_naturally(values: ArrayLike) -> tuple[NDArray[np.intp], list[str]]:
    """Return each value's index among the distinct values, and those values in natural order."""
    codes, distinct = pd.factorize(np.asarray(values))
    names = [str(value) for value in distinct]
    order = sorted(range(len(names)), key=lambda index: get_natural_sort_key(names[index]))
    return np.argsort(order)[codes], [names[index] for index in order]


def rank_rows(labels: pd.DataFrame) -> Codes:
    """Rank rows by their `labels`: as numbers where possible, and otherwise in natural order."""
    indexed = [index_naturally(labels[name]) for name in labels]
    numbers = [pd.to_numeric(pd.Series(v), errors="coerce").to_numpy()[i] for i, v in indexed]
    keys = [*numbers, *(indices for indices, _ in indexed)]
    return np.asarray(labels.groupby(keys, dropna=False).ngroup(), np.intp)

"""Select a recording's trials and neurons by their labels."""

import operator
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.formats.cells import parse_numbers
from itbench_stimuli.recordings.labels import (
    MISSING_LABELS,
    Codes,
    is_determined_by,
    split_words,
)
from itbench_stimuli.recordings.options import ReadOptions
from itbench_stimuli.source import format_names
from itbench_stimuli.tables import match_columns

Mask = NDArray[np.bool_]

_CONDITION = re.compile(r"\s*([^<>=!]+?)\s*([<>!=]?=|<|>)\s*(.*)")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NOISE_LABELS = ("noise", "artifact", "artefact")
_QUALITY_WORDS = {"quality", "kslabel"}


def select_rows(
    origin: str, tables: list[pd.DataFrame], options: ReadOptions, notes: list[str], neurons: Codes
) -> list[Mask]:
    """Return the rows of each table that meet `options.select` and are not labelled as noise.

    `neurons` identifies the neuron in each row of the last table. Selecting by the column of noise
    labels replaces their omission. What is omitted is appended to `notes`.
    """
    masks, selected_columns = [np.ones(len(table), bool) for table in tables], []
    for condition in options.select:
        if not (match := _CONDITION.fullmatch(condition)):
            raise StimulusError(
                f"--select takes COLUMN=VALUE, or another of != < <= > >=, not {condition!r}."
            )
        index, name = _find_column(origin, tables, match[1], options)
        is_met = _evaluate_condition(tables[index][name], match[2], match[3])
        masks[index] &= is_met
        if not masks[index].any():
            values = format_names(list(map(repr, tables[index][name].unique())), 12)
            raise StimulusError(f"{origin}: --select {condition!r} leaves no row. It has {values}.")
        notes.append(f"{condition!r} selects {is_met.sum():,} of {len(is_met):,} rows.")
        selected_columns.append(name)
    roles = options.find_columns(list(tables[-1].columns))
    assigned = [name for names in roles.values() for name in names]
    for name in tables[-1].columns.difference([*selected_columns, *assigned]):
        is_noise = masks[-1] & _find_noise(tables[-1][name], neurons, len(tables) > 1)
        if is_noise.any():
            masks[-1] &= ~is_noise
            message = (
                f"{len(np.unique(neurons[is_noise]))} unit(s) that {name!r} labels as noise. "
                "A --select on that column overrides this."
            )
            if not masks[-1].any():
                raise StimulusError(f"{origin} has only {message}")
            notes.append(f"left out {message}")
    return masks


def _find_column(
    origin: str, tables: list[pd.DataFrame], name: str, options: ReadOptions
) -> tuple[int, str]:
    """Return the table's index and the column that has `name`, or else that role."""
    headers = [list(map(str, table)) for table in tables]
    found = [
        (i, h[j]) for i, h in enumerate(headers) for j in match_columns(h, {name: ()}).values()
    ]
    found += [(i, n) for i, h in enumerate(headers) for n in options.find_columns(h).get(name, [])]
    if not found:
        names = format_names([column for header in headers for column in header], 30)
        raise StimulusError(f"{origin} has no column {name!r} for --select. It has {names}.")
    return found[0]


def _evaluate_condition(column: pd.Series, comparison: str, value: str) -> Mask:
    """Equality ignores case, takes a comma-separated list, and equates all missing labels."""
    if comparison in _COMPARISONS:
        (threshold,) = parse_numbers([value], lambda _: f"--select {column.name}{comparison}")
        numbers = pd.to_numeric(column.str.replace(",", "."), errors="coerce")
        return np.asarray(_COMPARISONS[comparison](numbers, threshold))
    codes, labels = pd.factorize(column)
    expected = set(map(_normalise_label, [value, *value.split(",")]))
    is_equal = np.array([_normalise_label(label) in expected for label in labels])[codes]
    return ~is_equal if comparison == "!=" else is_equal


def _normalise_label(label: str) -> str:
    label = label.strip().casefold()
    return "" if label in MISSING_LABELS else re.sub(r"(?<=\d)\.0+$", "", label)


def _find_noise(column: pd.Series, neurons: Codes, describes_neurons: bool) -> Mask:
    """Return the rows whose neuron `column` labels as noise. An image may have that label too."""
    codes, distinct = pd.factorize(column)
    labels, words = pd.Index(distinct).str.casefold(), set(split_words(str(column.name)).split())
    if words - {"is"} == {"noise"} and labels.isin(["true", "false", "1", "0"]).all():
        is_noise = labels.isin(["true", "1"])
    else:
        is_noise = labels.isin(_NOISE_LABELS)
    if is_noise.any() and not (describes_neurons or words & _QUALITY_WORDS):
        is_noise &= len(labels) > 1 and is_determined_by(codes, neurons)
    return np.asarray(is_noise[codes])

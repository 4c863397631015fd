"""Refuse a recording whose columns have two interpretations that give different scores."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.formats.cells import parse_numbers
from itbench_stimuli.neural import FloatArray
from itbench_stimuli.recordings.labels import (
    Codes,
    count_groups,
    encode_rows,
    is_determined_by,
    split_words,
)
from itbench_stimuli.recordings.options import ColumnsByRole, ReadOptions
from itbench_stimuli.source import format_names
from itbench_stimuli.tables import match_columns

_RATE_NAME = re.compile(r"\b(rates?|spikes?|spks?|counts?|resp(onses?)?|firing|fr|hz)\b")
_ANNOTATION_NAME = re.compile(
    r"\b(baseline|spontaneous|sem|sd|std|variance|rt|reaction|latency|response time|"
    r"(n|num) trials|trial count|sampl(e|ing) rate|notes?|comments?|presentation)\b"
)
_TIME_NAME = re.compile(r"\b(t|times?|bins?|ms|epoch|period|window)\b")
_ACQUISITION_NAME = re.compile(
    r"\b(day|date|session|recording|experiment|penetration|tetrode|tt|probe|shank|array|"
    r"monkey|animal|mouse|subject|hemisphere|electrode|channel)\b"
)
_SPLIT_COLUMNS = {"split": ("partition", "train_test", "is_test", "is_train", "held_out")}


def _parse_numbers(column: pd.Series) -> NDArray[np.float64] | None:
    try:
        return parse_numbers(column, str)
    except StimulusError:
        return None


def check_rate_column(
    origin: str, table: pd.DataFrame, rate_column: str, rates: FloatArray
) -> None:
    """Check a `rate_column` that was inferred from its name; `table` has the unassigned columns."""
    for name in map(str, table):
        words = split_words(name)
        is_candidate = _RATE_NAME.search(words) and not _ANNOTATION_NAME.search(words)
        other = _parse_numbers(table[name]) if is_candidate else None
        if other is None or len(np.unique(other[~np.isnan(other)])) < 2:
            continue
        first, second = (values / (np.nanmax(np.abs(values)) or 1) for values in (rates, other))
        if not np.allclose(first, second, rtol=1e-4, atol=1e-6, equal_nan=True):
            raise StimulusError(
                f"{origin}: the columns {rate_column!r} and {name!r} could each hold the rates, "
                "and they are not proportional. Select one with --rate-column."
            )


def check_synonyms(
    origin: str, table: pd.DataFrame, roles: ColumnsByRole, options: ReadOptions
) -> None:
    """Refuse two columns that are named for one role and group the rows differently."""
    for role in ("object", "region", "transform"):
        if role not in roles or role in options.columns:
            continue
        selected = roles[role][0]
        codes = encode_rows(table[selected])
        for name in options.find_synonyms(role, list(table.columns)):
            other = encode_rows(table[name])
            if other.any() and not np.array_equal(codes, other):
                raise StimulusError(
                    f"{origin}: the columns {selected!r} and {name!r} could each name the {role}, "
                    f"and they group the rows differently. Select with --{role}-column."
                )


def check_unassigned_columns(
    origin: str,
    table: pd.DataFrame,
    image_labels: Sequence[pd.Series],
    transform_columns: Sequence[str] | None,
    neurons: Codes,
    neuron_columns: Sequence[str],
    has_trials: bool,
) -> None:
    """Refuse any column of `table` that may distinguish neurons, images or time bins.

    `transform_columns` is None if files identify the images. `neuron_columns` is empty, and
    `neurons` all 0, if the neurons lie along another axis.
    """
    for name in map(str, table):
        if match_columns([name], _SPLIT_COLUMNS) and table[name].nunique() > 1:
            raise StimulusError(
                f"{origin}: the column {name!r} may divide training from test images, but a "
                f"recording is scored on its own seeded splits. Pass --average-column {name!r} to "
                f"ignore it, or --select '{name}=VALUE' to keep some rows."
            )
    images = encode_rows(*image_labels)
    ambiguous = [
        name
        for name in map(str, table)
        if not _is_annotation(table[name], neurons, images, has_trials)
    ]
    if not ambiguous:
        return
    name = ambiguous[0]

    def format_options(role: str, names: Sequence[str]) -> str:
        return " ".join(f"--{role}-column {column!r}" for column in names)

    choices = []
    if transform_columns is not None:
        choices.append(f"images, pass {format_options('transform', [*transform_columns, name])}")
    if neuron_columns:
        choices.insert(0, f"neurons, pass {format_options('neuron', [name, *neuron_columns])}")
        if _TIME_NAME.search(split_words(name)):
            choices.insert(0, f"time bins by their start, pass {format_options('time', [name])}")
    raise StimulusError(
        f"{origin}: rows that would be averaged together differ in the column(s) "
        f"{format_names([repr(column) for column in ambiguous], 12)}. "
        + "".join(f"If {name!r} distinguishes {choice}. " for choice in choices)
        + f"To keep one value, pass --select '{name}=VALUE'. "
        + f"To average over it, pass {format_options('average', [name])}."
    )


def _is_annotation(column: pd.Series, neurons: Codes, images: Codes, has_trials: bool) -> bool:
    """Whether `column` describes a neuron, an image or a single trial, and so labels no group."""
    codes = encode_rows(column)
    words = split_words(str(column.name))
    if is_determined_by(codes, neurons):
        return True
    if is_determined_by(codes, images):
        # Cells may be numbered anew in each session even if the sessions share no image.
        return not (neurons.any() and _ACQUISITION_NAME.search(words))
    if neurons.any() and 2 * count_groups(codes) > len(codes):
        return True  # Row numbers or measurements: the neurons do not share its values.
    group_count = count_groups(neurons, images, codes)
    if group_count == count_groups(neurons, images) * count_groups(codes):
        return False  # Crossed with every neuron and image: a factor, whatever its name.
    values = _parse_numbers(column)
    if _ANNOTATION_NAME.search(words) or (values is not None and _RATE_NAME.search(words)):
        return True
    is_fractional = values is not None and bool((values % 1 > 0).any())
    repeats_within_image = 4 * group_count < 3 * len(codes)
    images_per_value = group_count / count_groups(neurons, codes)
    spans_images = images_per_value > max(1.5, count_groups(images) / 2)
    return (has_trials or is_fractional) and not repeats_within_image and not spans_images

"""The training split and the view order that users give with their own images."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.source import get_natural_sort_key
from itbench_stimuli.tables import normalise_name

Columns = Mapping[str, Mapping[str, str]]
"""Cells by column name, then by image file name."""

_HELD_OUT = dict.fromkeys(("train", "training"), False) | dict.fromkeys(
    ("test", "testing", "heldout", "holdout", "val", "valid", "validation", "eval", "dev"), True
)
_BOOLEANS = dict.fromkeys(("1", "true", "yes"), True) | dict.fromkeys(("0", "false", "no"), False)
_SPLIT_COLUMN = re.compile(r".*split.*|partition|fold|subset|set|traintest")
_ANGLE_COLUMN = re.compile(
    r"(view|viewing|rotation)?(angle|azimuth|yaw|rotation|orientation|degrees?)(deg(rees)?)?"
    r"|(view|pose)?deg(rees)?"
)
_ORDER_COLUMN = re.compile(r"(view|viewpoint|pose|frame|order|sequence)(index|number|id|order)?")
_MINUS_WORDS = "minus|neg|left|[mnl]"
_PLUS_WORDS = "plus|pos|right|[pr]"
_NUMBER = re.compile(
    rf"([-+]*(?:(?<![a-z\d])(?:{_MINUS_WORDS}|{_PLUS_WORDS})_?)?)(\d+(?:[.,p]\d+)?)"
)
_MINUS = re.compile(rf"-|(?<![a-z])(?:{_MINUS_WORDS})")


def parse_split_name(name: str) -> bool | None:
    """Return True for a test split's name, False for a training split's, and otherwise None."""
    return _HELD_OUT.get(normalise_name(name))


def infer_path_split(names: Collection[str]) -> dict[str, bool]:
    """Return the held-out flag of each file, if directories divide all into training and test."""
    held_out = {}
    for name in names:
        flags = [parse_split_name(part) for part in name.split("/")[:-1]]
        if not any(flag is not None for flag in flags):
            return {}
        held_out[name] = any(flags)
    return held_out if len(set(held_out.values())) == 2 else {}


def parse_split_columns(table: Path, columns: Columns) -> dict[str, bool]:
    """Return the held-out flag of each file, or {} if no column defines a split."""
    splits = {}
    for column, cells in columns.items():
        flags = {name: parse_split_name(cell) for name, cell in cells.items()}
        flag_column = parse_split_name(normalise_name(column).removeprefix("is"))
        if flag_column is not None:
            flags = {
                name: _BOOLEANS[cell.lower()] == flag_column if cell.lower() in _BOOLEANS else None
                for name, cell in cells.items()
            }
        elif not (
            _SPLIT_COLUMN.fullmatch(normalise_name(column)) or {True, False} <= {*flags.values()}
        ):
            continue
        for name, flag in flags.items():
            if flag is None:
                expected = "'train' or 'test'" if flag_column is None else "1 or 0"
                raise StimulusError(
                    f"{table}: the column {column!r} has {cells[name]!r} for {name}, "
                    f"not {expected}. Correct the cell, or remove the column."
                )
        splits[column] = {name: bool(flag) for name, flag in flags.items()}
        if len(set(flags.values())) < 2:
            raise StimulusError(
                f"{table}: the column {column!r} must mark both training and test images. "
                "Add the missing rows, or remove the column."
            )
    first = next(iter(splits.values()), {})
    if any(split != first for split in splits.values()):
        raise StimulusError(f"{table}: the columns {list(splits)} give different splits. Keep one.")
    return first


def parse_view_columns(
    table: Path, columns: Columns, labels: Mapping[str, str]
) -> tuple[list[str], dict[str, float]]:
    """Return the files in view order and their angles in degrees; each is empty if not given."""
    orders, angles = {}, {}
    for column, cells in columns.items():
        is_angle = _ANGLE_COLUMN.fullmatch(normalise_name(column))
        is_order = _ORDER_COLUMN.fullmatch(normalise_name(column))
        if not (is_angle or is_order) or len(set(cells.values())) == 1:
            continue
        values = {name: parse_number(table, column, name, cell) for name, cell in cells.items()}
        names_by_view = defaultdict(list)
        for name, value in values.items():
            names_by_view[labels[name], value].append(name)
        for names in names_by_view.values():
            if len(names) > 1:
                raise StimulusError(
                    f"{table}: {names[0]} and {names[1]} have the same {column!r}. "
                    "List each view of an object once, or remove the column."
                )
        orders[column] = [names_by_view[view][0] for view in sorted(names_by_view)]
        # A span of at most 2 pi is radians or an index, which gives the order only.
        if is_angle and max(values.values()) - min(values.values()) > math.tau:
            angles = {name: value % 360 for name, value in values.items()}
    first = next(iter(orders.values()), [])
    if any(order != first for order in orders.values()):
        raise StimulusError(
            f"{table}: the columns {list(orders)} give different view orders. Keep one."
        )
    return first, angles


def parse_number(origin: Path | str, column: str, name: str, cell: str) -> float:
    """Return the number in the `column` cell of the file `name`; accept a decimal comma."""
    text = cell.replace("\N{MINUS SIGN}", "-").replace(",", ".").removesuffix("\N{DEGREE SIGN}")
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", text):
        raise StimulusError(
            f"{origin}: the column {column!r} has {cell!r} for {name}, not a number. "
            "Correct the cell, or remove the column."
        )
    return float(text)


def sort_views(names: Iterable[str]) -> list[str]:
    """Return file names in natural order, with `-30` or `m30` before `0`, and `7.25` before `7.5`.

    A hyphen that precedes the same number field in every name is a separator, not a sign.
    """
    names = sorted(names, key=get_natural_sort_key)
    stems = [name.rsplit(".", 1)[0].casefold().replace("\N{MINUS SIGN}", "-") for name in names]
    tokens = [_NUMBER.split(stem) for stem in stems]
    separator_counts: dict[tuple[str, ...], int] = {}
    for parts in tokens:
        for index in range(1, len(parts), 3):
            prefix, count = tuple(parts[:index:3]), len(_MINUS.findall(parts[index]))
            separator_counts[prefix] = min(count, separator_counts.get(prefix, count))
    keys = {}
    for name, parts in zip(names, tokens, strict=True):
        key: list[str | float] = [parts[0]]
        for index in range(1, len(parts), 3):
            sign, digits, suffix = parts[index : index + 3]
            is_negative = len(_MINUS.findall(sign)) > separator_counts[tuple(parts[:index:3])]
            key += [float(re.sub("[,p]", ".", digits)) * (-1 if is_negative else 1), suffix]
        keys[name] = tuple(key)
    # Names such as 1.1 and 1.10 collide as decimals, so they are counters.
    if len(set(keys.values())) < len(set(stems)) and not any(map(_has_negative, keys.values())):
        return names
    return sorted(names, key=keys.__getitem__)


def _has_negative(key: tuple[str | float, ...]) -> bool:
    return any(isinstance(part, float) and part < 0 for part in key)

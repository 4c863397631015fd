"""Model parameters, from `name:key=value,key=value` or from Python."""

import math
import re
from collections.abc import Mapping
from glob import glob
from itertools import product
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from itbench.core.model import ModelSpec
from itbench.errors import InputError, create_unknown_name_error
from itbench_stimuli import get_natural_sort_key

MAX_SWEEP = 200
SAVED_MODEL = "saved"
PATH_PARAMETERS = ("checkpoint", "model")
"""The parameters in whose values a glob pattern stands for the list of paths that match it."""
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def parse_model_name(text: str) -> tuple[str, list[dict[str, str]]]:
    """Return the name, and each combination of the listed values: `a=1,2,b=3` has two."""
    name, _, assignments = text.partition(":")
    value_lists: dict[str, list[str]] = {}
    for item in filter(None, map(str.strip, assignments.split(","))):
        key, equals, value = item.partition("=")
        if equals and key.strip() not in value_lists:
            value_lists[key.strip()] = [value.strip()]
        elif not equals and value_lists:
            value_lists[next(reversed(value_lists))].append(item)
        else:
            raise InputError(f"Cannot read '{item}' in '{text}'. Write name:key=value,key=value.")
    value_lists = {key: _remove_brackets(values) for key, values in value_lists.items()}
    for key in ["path"] if name.strip() == SAVED_MODEL else PATH_PARAMETERS:
        if any(map(_is_path_pattern, value_lists.get(key, []))):
            # Reinserted last: a truncated label keeps its end, where the paths differ.
            value_lists[key] = [
                p for value in value_lists.pop(key) for p in _expand_path(key, value)
            ]
    if math.prod(map(len, value_lists.values())) > MAX_SWEEP:
        raise InputError(f"'{text}' expands to more than the limit of {MAX_SWEEP} models.")
    combinations = product(*value_lists.values())
    return name.strip(), [dict(zip(value_lists, row, strict=True)) for row in combinations]


def _remove_brackets(values: list[str]) -> list[str]:
    """Remove the brackets around a list, as in `[1,2]`, but not a glob pattern's: `layer[12]`."""
    if not (values[0].startswith("[") and values[-1].endswith("]")):
        return values
    return [value.strip() for value in ",".join(values)[1:-1].split(",")]


def _is_path_pattern(value: str) -> bool:
    return bool(re.search(r"[*?]|\[.+\]", value)) and not Path(value).exists()


def _expand_path(key: str, value: str) -> list[str]:
    if not _is_path_pattern(value):
        return [value]
    if paths := glob(str(Path(value).expanduser())):  # noqa: PTH207 (it may be absolute)
        return sorted(paths, key=get_natural_sort_key)
    raise InputError(f"No file or directory matches {key}={value}.")


def coerce_parameters(spec: ModelSpec, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Convert each parameter to the type of its default."""
    coerced = {}
    for key, value in parameters.items():
        if key not in spec.parameters:
            raise create_unknown_name_error(f"parameter of {spec.name}", key, spec.parameters)
        default = spec.parameters[key]
        try:
            coerced[key] = _coerce_value(value, default)
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"The parameter {key} of {spec.name} cannot be '{value}'. Give a value like "
                f"{format_parameter(default)}."
            ) from None
    return coerced


def format_parameter(value: Any) -> str:
    """Return `value` in command-line syntax."""
    return "/".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _coerce_value(value: Any, default: Any) -> Any:
    if isinstance(default, tuple) and default:
        values = value.split("/") if isinstance(value, str) else value
        values = list(values) if isinstance(values, list | tuple) else [values]
        values = values * len(default) if len(values) == 1 else values
        return tuple(_coerce_value(*pair) for pair in zip(values, default, strict=True))
    if isinstance(default, bool):
        return _BOOLEANS[str(value).lower()]
    if isinstance(default, Integral):
        return int(str(value))
    if isinstance(default, Real):
        if not math.isfinite(float(value)):
            raise ValueError(value)
        return float(value)
    return value

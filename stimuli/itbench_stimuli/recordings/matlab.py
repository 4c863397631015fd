"""Find a recording in a MAT-file: its variables, a struct or a table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.formats import matlab
from itbench_stimuli.recordings.options import MODEL_HINT, ReadOptions
from itbench_stimuli.source import format_names

Fields = dict[str, NDArray[Any]]

_TRIAL_ROLES = ("object", "image", "trial", "file")
"""A vector with one of these roles has an element for each trial."""


def read_matlab_recording(
    path: Path, options: ReadOptions, label_role: str
) -> pd.DataFrame | xr.Dataset:
    """Return a table if the rates are a vector, and a data set if they are a matrix."""
    fields = _select_fields(path, options, label_role)
    roles = options.find_columns(list(fields))
    label = next(roles[role][0] for role in _TRIAL_ROLES if role in roles)
    trial_count = fields[label].size
    matrices = {
        name: values
        for name, values in fields.items()
        if values.ndim == 2 and values.dtype.kind in "biuf" and trial_count in values.shape
    }
    if "rate" in roles:
        (rate,) = roles["rate"]
        matrices = matrices if rate in matrices else {}
    if matrices:
        return _build_dataset(path, fields, matrices, label, roles)
    columns = _select_vectors(fields, trial_count)
    for role, names in roles.items():
        for name in names:
            if name not in columns and (role in (*_TRIAL_ROLES, "rate") or fields[name].size > 1):
                raise StimulusError(
                    f"{path}: {name!r} {fields[name].shape} must have one number or string for "
                    f"each of the {trial_count} elements of {label!r}. The rates may instead be a "
                    "matrix of trials by neurons."
                )
    return pd.DataFrame(columns)


def _select_fields(path: Path, options: ReadOptions, label_role: str) -> Fields:
    """Return the fields of the one struct or table with trial labels, or else the variables."""
    variables = matlab.load_variables(path, matlab.list_variables(path))
    candidates: dict[str, dict[str, Any]] = {"the top level": {}}
    for name, value in variables.items():
        if isinstance(value, pd.DataFrame):
            candidates[repr(name)] = {str(key): value[key].to_numpy() for key in value}
        elif isinstance(value, np.ndarray) and value.dtype.names:
            candidates[repr(name)] = {
                key: value[key].item() if value.size == 1 else value[key]
                for key in value.dtype.names
            }
        else:
            candidates["the top level"][name] = value
    labelled = [
        name
        for name, fields in candidates.items()
        if options.find_columns(list(fields)).keys() & set(_TRIAL_ROLES)
    ]
    rated = [name for name in labelled if "rate" in options.find_columns(list(candidates[name]))]
    if not labelled:
        names = format_names([name for fields in candidates.values() for name in fields], 20)
        raise StimulusError(
            f"{path} has no variable, field or column that labels the trials. Name one with "
            f"--{label_role}-column. It has {names or 'no variables'}. {MODEL_HINT}"
        )
    if len(selected := rated or labelled) > 1:
        raise StimulusError(
            f"{path} has a recording in each of {format_names(selected)}. Save one."
        )
    return {name: _unwrap_array(value) for name, value in candidates[selected[0]].items()}


def _unwrap_array(value: Any) -> NDArray[Any]:
    """Drop singleton axes, and unwrap each cell that holds one value. An empty cell is None."""
    array = np.atleast_1d(np.squeeze(np.asarray(value)))
    if array.dtype != object:
        return array
    cells = np.empty(array.size, object)
    for index, cell in enumerate(array.flat):
        while isinstance(cell, np.ndarray) and cell.size <= 1:
            cell = cell.item() if cell.size else None
        cells[index] = cell
    return cells.reshape(array.shape)


def _select_vectors(fields: Fields, length: int) -> Fields:
    """Return the fields that are `length` scalars."""
    return {
        name: values
        for name, values in fields.items()
        if values.shape == (length,)
        and (values.dtype != object or all(map(pd.api.types.is_scalar, values)))
    }


def _build_dataset(
    path: Path, fields: Fields, matrices: Fields, label: str, roles: dict[str, list[str]]
) -> xr.Dataset:
    """Orient `matrices` as (presentation, neuroid), and attach the vectors of either length."""
    trial_count = fields[label].size
    first = next(name for name in (*roles.get("rate", ()), *matrices) if name in matrices)
    neuron_count = matrices[first].size // trial_count
    if neuron_count == trial_count:
        raise StimulusError(
            f"{path}: {first!r} is square, so its axis of trials is ambiguous. Save vectors or a "
            "table with a row for each neuron and trial."
        )
    sizes = {"presentation": trial_count, "neuroid": neuron_count}
    coordinates = {
        name: (dimension, values)
        for dimension, size in sizes.items()
        for name, values in _select_vectors(fields, size).items()
    }
    for name in (name for names in roles.values() for name in names):
        if name not in coordinates and name not in matrices and fields[name].size > 1:
            raise StimulusError(
                f"{path}: {name!r} {fields[name].shape} matches no axis of {first!r} "
                f"{matrices[first].shape}."
            )
    variables = {
        name: (list(sizes), values if len(values) == trial_count else values.T)
        for name, values in matrices.items()
        if values.size == trial_count * neuron_count
    }
    return xr.Dataset(variables, coordinates)

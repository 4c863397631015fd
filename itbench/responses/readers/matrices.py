"""Read the arrays in a file of a model's responses: .npy, .mat, netCDF or delimited text."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from itbench.core.arrays import TIME_DIMENSION
from itbench.errors import InputError
from itbench.models.adapter import DEFAULT_LAYER
from itbench.models.time_axis import read_time_axis
from itbench.responses.readers.matrix_labels import drop_label_vectors, find_image_order
from itbench.responses.readers.text_matrices import read_text_matrix
from itbench.responses.time_course import plan_time_reduction
from itbench_stimuli import format_names
from itbench_stimuli.formats import matlab, netcdf
from itbench_stimuli.formats.cells import format_cells
from itbench_stimuli.formats.limits import require_readable
from itbench_stimuli.tables import TABLE_SUFFIXES, get_format_suffix

Arrays = dict[str, NDArray[Any]]
"""By layer. The images lie along the first axis or the last."""

_RESPONSE_VARIABLE = "responses"
_GENERIC_VARIABLES = (_RESPONSE_VARIABLE, "__xarray_dataarray_variable__")


def read_arrays(path: Path, images: Sequence[int]) -> Arrays:
    """Return the file's arrays of responses to the image numbers `images`."""
    arrays = READERS[get_format_suffix(path)](path, images)
    arrays = {name: drop_label_vectors(array, images) for name, array in arrays.items()}
    return {name: array for name, array in arrays.items() if array.size} or arrays


def _read_npy(path: Path, images: Sequence[int]) -> Arrays:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot read {path} as an array of numbers: {error}. Write it with numpy.save."
        ) from error
    require_readable(path, array.size)
    return {DEFAULT_LAYER: array}


def _read_mat(path: Path, images: Sequence[int]) -> Arrays:
    shapes = {name: v.shape for name, v in matlab.list_variables(path).items() if v.is_numeric}
    return _rename_layers(matlab.load_variables(path, _select_variables(path, shapes, images)))


def _read_netcdf(path: Path, images: Sequence[int]) -> Arrays:
    with netcdf.open_netcdf(path) as file:
        numeric = {k: v for k, v in file.data_vars.items() if v.dtype.kind in "biuf" and v.ndim > 1}
        shapes = _select_variables(
            path, {str(name): v.shape for name, v in numeric.items()}, images
        )
        require_readable(path, sum(map(math.prod, shapes.values())))
        rows = netcdf.get_variables_along(file, "presentation")
        orders = (
            find_image_order(format_cells(rows[n].values), images)
            for n in ("image", "file")
            if n in rows
        )
        order = next((order for order in orders if order is not None), slice(None))
        arrays: Arrays = {}
        for name in shapes:
            variable = file.variables[name].load()
            if TIME_DIMENSION in variable.dims:
                variable = _average_time_bins(path, file, name)
            if "presentation" in variable.dims:
                variable = variable.transpose("presentation", ...)[order]
            layers = _split_by_layer(path, variable, file.variables.get("layer"))
            prefix = f"{name}." if len(shapes) > 1 else ""
            arrays |= {prefix + layer: values for layer, values in layers.items()}
            if not layers:
                arrays |= _rename_layers({name: variable.values})
        return arrays


def _average_time_bins(path: Path, file: xr.Dataset, name: str) -> xr.Variable:
    """Return the mean of the variable `name` over a model's default window."""
    labels = [key for key, variable in file.variables.items() if variable.ndim == 1]
    array = file.set_coords(labels)[name]
    try:
        axis = read_time_axis(array)
    except ValueError as error:
        raise InputError(f"{path}: {name!r} has invalid time bins: {error}.") from error
    weights = plan_time_reduction(str(path), axis, None).window_weights
    variable = array.variable.transpose(..., TIME_DIMENSION)
    used = np.flatnonzero(weights)
    means = np.einsum("...b,b->...", variable.values[..., used], weights[used])
    return xr.Variable(variable.dims[:-1], means)


def _split_by_layer(path: Path, variable: xr.Variable, layer: xr.Variable | None) -> Arrays:
    """Split `variable` along the axis of the `layer` coordinate; empty if it has no such axis."""
    if layer is None or not layer.dims or not set(layer.dims) <= set(variable.dims):
        return {}
    if layer.ndim > 1 or layer.dims == ("presentation",):
        raise InputError(f"{path}: 'layer' lies along {layer.dims}, not along one axis of units.")
    names = format_cells(layer.values)
    return {
        name: variable.isel({layer.dims[0]: np.flatnonzero(names == name)}).values
        for name in names.unique()
    }


def _select_variables(
    path: Path, shapes: dict[str, tuple[int, ...]], images: Sequence[int]
) -> dict[str, tuple[int, ...]]:
    """Select `responses` if present; otherwise each variable with an axis as long as `images`."""
    if _RESPONSE_VARIABLE in shapes:
        return {_RESPONSE_VARIABLE: shapes[_RESPONSE_VARIABLE]}
    matching = {k: shape for k, shape in shapes.items() if len(images) in (*shape[:1], *shape[-1:])}
    if not matching and len(shapes) != 1:
        listing = format_names([f"{name} {shape}" for name, shape in shapes.items()]) or "no matrix"
        raise InputError(
            f"{path} has no matrix with a row for each of {len(images)} images: {listing}."
        )
    return matching or shapes


def _rename_layers(arrays: Arrays) -> Arrays:
    """Name each layer after its variable, or `DEFAULT_LAYER` if that name is generic."""
    return {
        DEFAULT_LAYER if name in _GENERIC_VARIABLES else name: array
        for name, array in arrays.items()
    }


def _read_text(path: Path, images: Sequence[int]) -> Arrays:
    return {DEFAULT_LAYER: read_text_matrix(path, images)}


READERS: dict[str, Callable[[Path, Sequence[int]], Arrays]] = {
    ".npy": _read_npy,
    ".mat": _read_mat,
    ".nc": _read_netcdf,
    **dict.fromkeys(TABLE_SUFFIXES, _read_text),
}

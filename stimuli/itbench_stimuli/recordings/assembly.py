"""Read a data set over presentation x neuroid, such as a Brain-Score assembly."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.formats import netcdf
from itbench_stimuli.formats.cells import MAX_RATE, format_cells
from itbench_stimuli.formats.limits import require_readable
from itbench_stimuli.neural import FloatArray
from itbench_stimuli.recordings import time_bins
from itbench_stimuli.recordings.options import MODEL_HINT, ReadOptions
from itbench_stimuli.recordings.selection import select_rows
from itbench_stimuli.recordings.stimulus_tables import join_stimulus_table
from itbench_stimuli.recordings.trials import Trials, create_matrix_trials, mask_missing_codes
from itbench_stimuli.source import format_names

_DIMENSIONS = ("presentation", "neuroid")


def parse_assembly(
    origin: str, dataset: xr.Dataset, options: ReadOptions, path: Path | None = None
) -> Trials:
    """Return the selected rates over the window. A stimulus table beside `path` adds labels."""
    array, notes = _select_rates(origin, dataset, options), list[str]()
    labels, neuroids = (_read_labels(dataset, dimension) for dimension in _DIMENSIONS)
    scalars = [str(name) for name, variable in dataset.variables.items() if not variable.dims]
    for name in options.find_columns(scalars).get("region", []):
        neuroids[name] = format_cells([dataset.variables[name].values.item()])[0]
    labels = join_stimulus_table(path, labels) if path else labels
    rows, columns = select_rows(
        origin, [labels, neuroids], options, notes, np.arange(len(neuroids))
    )
    array, weights = _select_time_bins(origin, dataset, array, options, notes)
    values = array.values
    if not (rows.all() and columns.all()):
        labels, neuroids, values = labels[rows], neuroids[columns], values[np.ix_(rows, columns)]
    values = values.astype(np.result_type(values.dtype, np.float32), copy=False)
    if (is_invalid := (values > MAX_RATE) | (values < -MAX_RATE)).any():
        row, column, _ = np.argwhere(is_invalid)[0]
        raise StimulusError(
            f"{origin}, presentation {labels.index[row]}, neuroid {neuroids.index[column]}: the "
            "rate is infinite, or too large for float32."
        )
    values = mask_missing_codes(origin, str(array.name), values, options, notes)
    is_mean = weights.tolist() == [1]
    rates = values[..., 0] if is_mean else np.einsum("pnt,t->pn", values, weights, dtype=np.float64)
    return create_matrix_trials(origin, options, labels, neuroids, rates, notes)


def _select_rates(origin: str, dataset: xr.Dataset, options: ReadOptions) -> xr.DataArray:
    """Return the variable of rates, over presentation, neuroid and optionally time_bin."""
    arrays = {str(k): v for k, v in dataset.data_vars.items() if set(_DIMENSIONS) <= set(v.dims)}
    if not arrays:
        raise StimulusError(
            f"{origin} has no variable over presentation and neuroid. Its dimensions are "
            f"{format_names(list(map(str, dataset.dims))) or 'none'}: rename them. {MODEL_HINT}"
        )
    if "rate" not in options.columns and len(arrays) > 1:
        raise StimulusError(
            f"{origin} holds {format_names(list(arrays))}. Name one with --rate-column."
        )
    (name,) = options.columns.get("rate", arrays)
    if name not in arrays:
        raise StimulusError(
            f"{origin} has no variable {name!r}, only {format_names(list(arrays))}."
        )
    array = arrays[name]
    if '"protocol_version":' in str(array.attrs.get("description")):  # from `label_responses`
        raise StimulusError(
            f"{origin} is part of a finished run. Pass its directory to 'itbench report'."
        )
    if array.dtype.kind not in "biuf" or not array.size:
        raise StimulusError(f"{origin}: {name!r} holds no numbers.")
    kept = (*_DIMENSIONS, _find_time_dimension(dataset, options))
    others = [dimension for dimension in array.dims if dimension not in kept]
    if extra := [str(dimension) for dimension in others if array.sizes[dimension] > 1]:
        raise StimulusError(
            f"{origin} also has the dimension {extra[0]!r}. If it is time, name the coordinate of "
            "its bins' starts with --time-column. Otherwise average over it, or select one index."
        )
    require_readable(origin, array.sizes["presentation"] * array.sizes["neuroid"])
    return array.squeeze(others)


def _find_time_dimension(dataset: xr.Dataset, options: ReadOptions) -> str:
    """Return the dimension of the coordinates that --time-column names; by default time_bin."""
    variables = {str(name): variable for name, variable in dataset.variables.items()}
    names = options.find_columns(list(variables)).get("time", [])
    dimensions = {str(d) for name in names for d in variables[name].dims}
    if len(dimensions) > 1 or dimensions & set(_DIMENSIONS):
        raise StimulusError(
            f"--time-column {format_names(names)} must lie along one axis of time bins, "
            f"not along {format_names(sorted(dimensions))}."
        )
    return dimensions.pop() if dimensions else "time_bin"


def _read_labels(dataset: xr.Dataset, dimension: str) -> pd.DataFrame:
    coordinates = netcdf.get_variables_along(dataset, dimension)
    table = {name: format_cells(variable.values) for name, variable in coordinates.items()}
    return pd.DataFrame(table, index=pd.RangeIndex(dataset.sizes[dimension], name=dimension))


def _select_time_bins(
    origin: str, dataset: xr.Dataset, array: xr.DataArray, options: ReadOptions, notes: list[str]
) -> tuple[xr.DataArray, FloatArray]:
    """Load the (presentation, neuroid, bin) values in the window; return them and their weights."""
    dimension = _find_time_dimension(dataset, options)
    bins = netcdf.get_variables_along(dataset, dimension)
    if dimension not in array.dims:
        array = array.expand_dims(dimension)
        bins = {str(name): v for name, v in dataset.variables.items() if not v.dims}
    bin_count, times = array.sizes[dimension], None
    name = f"{array.name} {array.attrs.get('units', '')}"
    columns = options.find_columns(list(bins)).get("time", [])
    if len(columns) < len(options.columns.get("time", [])):
        raise StimulusError(
            f"{origin} has no time coordinate {format_names(options.columns['time'])}. Name one "
            f"with --time-column. It has {format_names(list(map(str, dataset.variables)), 20)}."
        )
    averages_bins = dimension in options.columns.get("average", ())
    if not options.window and (bin_count == 1 or averages_bins):
        weights = np.full(bin_count, 1 / bin_count)
    elif columns := columns or time_bins.find_time_columns(list(bins)):
        edges = np.column_stack([_convert_times(origin, key, bins[key]) for key in columns])
        times = time_bins.complete_bins(origin, edges)
        weights, window_notes = time_bins.compute_bin_weights(origin, times, options.window, name)
        notes += window_notes
    else:
        raise StimulusError(
            f"{origin} has {bin_count} time bin(s) but no time_bin_start, which --window needs and "
            "which shows the bins before the stimulus. Name the coordinate of their start times "
            "with --time-column, or average all bins with --average-column time_bin."
        )
    selected = np.flatnonzero(weights)
    array = array.isel({dimension: selected})
    require_readable(origin, array.size)
    array = array.load().transpose(*_DIMENSIONS, dimension)
    if times is not None:
        time_bins.reject_unnamed_counts(origin, name, array.values, times[selected])
    return array, weights[selected]


def _convert_times(origin: str, name: str, times: xr.Variable) -> NDArray[np.float64]:
    """Return `times` as floats; a timedelta is converted to seconds."""
    values = times.values / np.timedelta64(1, "s") if times.dtype.kind == "m" else times.values
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise StimulusError(f"{origin}: the time coordinate {name!r} is not numeric.") from error

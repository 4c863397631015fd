"""Read a recording of any format into `Trials`."""

from os import PathLike
from pathlib import Path

import pandas as pd
import xarray as xr

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.formats import netcdf
from itbench_stimuli.formats.cells import format_cells
from itbench_stimuli.recordings.assembly import parse_assembly
from itbench_stimuli.recordings.matlab import read_matlab_recording
from itbench_stimuli.recordings.nwb import read_nwb
from itbench_stimuli.recordings.options import MODEL_HINT, ReadOptions
from itbench_stimuli.recordings.table import parse_table
from itbench_stimuli.recordings.trials import Trials
from itbench_stimuli.source import format_names
from itbench_stimuli.tables import (
    TABLE_SUFFIXES,
    ColumnAliases,
    MissingColumnError,
    get_format_suffix,
    read_table,
    require_columns,
)

RecordingInput = str | PathLike[str] | pd.DataFrame | xr.DataArray
RECORDING_SUFFIXES = (*TABLE_SUFFIXES, ".nc", ".nwb", ".mat")


def read_trials(source: RecordingInput, options: ReadOptions, label_role: str) -> Trials:
    """Read `source`. `label_role` is the role that the caller requires, for error messages."""
    path = Path() if isinstance(source, pd.DataFrame | xr.DataArray) else Path(source).expanduser()
    suffix = get_format_suffix(path)
    if suffix == ".nwb":
        return read_nwb(path, options)
    if options.intervals:
        raise StimulusError("--intervals applies to NWB files only.")
    try:
        if isinstance(source, pd.DataFrame | xr.DataArray):
            return _parse_data(f"the {type(source).__name__}", source, options)
        if suffix == ".mat":
            return _parse_data(str(path), read_matlab_recording(path, options, label_role), options)
        if suffix == ".nc":
            with netcdf.open_netcdf(path) as dataset:
                return parse_assembly(str(path), dataset, options, path)
        if suffix in TABLE_SUFFIXES:
            aliases, required = options.get_aliases(), _get_required_columns(options)
            table = read_table(path, aliases, aliases.keys() - required.keys(), all_columns=True)
            return parse_table(str(path), table, options)
    except MissingColumnError as error:
        flags = " or ".join(f"--{role}-column" for role in ("neuron", label_role, "rate"))
        raise StimulusError(f"{error} Name others with {flags}. {MODEL_HINT}") from error
    raise StimulusError(f"{path}: a recording must be one of {', '.join(RECORDING_SUFFIXES)}.")


def _get_required_columns(options: ReadOptions) -> ColumnAliases:
    return options.get_aliases("neuron", "rate", *options.columns)


def _parse_data(
    origin: str, data: pd.DataFrame | xr.DataArray | xr.Dataset, options: ReadOptions
) -> Trials:
    """A DataFrame's named index levels become columns, and its rows are counted from 1."""
    if not isinstance(data, pd.DataFrame):
        dataset = _convert_array(data) if isinstance(data, xr.DataArray) else data
        return parse_assembly(origin, dataset, options)
    levels = [name for name in data.index.names if name is not None and name not in data]
    frame = data.reset_index(levels) if levels else data
    header = [str(name).strip() for name in frame.columns]
    require_columns(origin, header, _get_required_columns(options))
    if repeated := sorted({repr(name) for name in header if header.count(name) > 1}):
        raise StimulusError(f"{origin} has several columns named {format_names(repeated)}.")
    if frame.empty:
        raise StimulusError(f"{origin} has no rows.")
    table = pd.DataFrame({name: format_cells(frame.iloc[:, i]) for i, name in enumerate(header)})
    return parse_table(
        origin, table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row")), options
    )


def _convert_array(array: xr.DataArray) -> xr.Dataset:
    """Flatten each MultiIndex, as in Brain-Score's assemblies, to plain coordinates."""
    stacked = [d for d in array.dims if isinstance(array.indexes.get(d), pd.MultiIndex)]
    name = array.name if array.name is not None and array.name not in array.coords else "responses"
    return array.to_dataset(name=str(name)).reset_index(stacked)

"""Compute each unit's firing rate in each trial from the units and intervals of an NWB file."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.formats.cells import format_cells
from itbench_stimuli.formats.limits import convert_errors, count_values, require_readable
from itbench_stimuli.recordings import nwb_times
from itbench_stimuli.recordings.nwb_times import TIME_TOLERANCE, Floats
from itbench_stimuli.recordings.options import ReadOptions
from itbench_stimuli.recordings.selection import select_rows
from itbench_stimuli.recordings.trials import Trials, create_matrix_trials
from itbench_stimuli.source import format_names


def read_nwb(path: Path, options: ReadOptions) -> Trials:
    """Return the rates in Hz of the selected trials and units.

    A rate is NaN if its window is not within the unit's `obs_intervals`, overlaps the file's
    `invalid_times`, has no event time, or belongs to an aborted trial.
    """
    try:
        import pynwb
    except ImportError as error:
        raise StimulusError(
            f"Reading {path} needs the nwb extra. In itbench's source directory, run "
            '`pip install ".[nwb]"` or `uv sync --extra nwb`.'
        ) from error
    with convert_errors(path, "NWB"), _open_hdf5(path) as file:
        groups = ("units", "intervals", "general", "specifications")
        require_readable(path, sum(count_values(file[g], 1) for g in groups if g in file))
        with pynwb.NWBHDF5IO(file=file, mode="r") as reader:
            return _read_trials(str(path), reader.read(), options)


def _open_hdf5(path: Path) -> Any:
    import h5py

    try:
        return h5py.File(path, locking=False)  # NFS and Lustre may refuse HDF5's flock.
    except OSError:  # If this process has the file open, HDF5 requires that handle's locking.
        return h5py.File(path)


def _read_trials(origin: str, nwb: Any, options: ReadOptions) -> Trials:
    if nwb.units is None or "spike_times" not in nwb.units.colnames or not len(nwb.units):
        raise StimulusError(f"{origin} has no units table with spike_times.")
    if "rate" in options.columns:
        raise StimulusError(f"{origin}: --rate-column does not apply; rates come from spike_times.")
    table = _select_intervals(origin, nwb, options)
    require_readable(origin, len(nwb.units) * len(table))
    trials, units = _read_columns(table, "trial_id"), _read_columns(nwb.units, "neuroid_id")
    if "region" not in (*options.find_columns(list(units.columns)), *options.columns):
        units = units.assign(**_read_locations(nwb.units, units))
    units = units.rename(columns={name: f"units.{name}" for name in trials})
    labels = trials.apply(format_cells).rename_axis(f"{table.name} row")
    neuroids, notes = units.apply(format_cells).rename_axis("units row"), list[str]()
    rows, columns = select_rows(origin, [labels, neuroids], options, notes, np.arange(len(units)))
    last_time = np.fmax.reduce(trials[["start_time", "stop_time"]].to_numpy(float), axis=None)
    trials, neuroids = trials[rows], neuroids[columns]
    starts, stops = nwb_times.compute_windows(origin, trials, options, notes)
    if nwb.invalid_times is not None:
        invalid_times = _read_columns(nwb.invalid_times, "id")
        for start, stop in zip(invalid_times.start_time, invalid_times.stop_time, strict=True):
            starts[(starts < stop) & (start < stops)] = np.nan

    spans = (
        np.fmin(starts, trials.start_time.to_numpy()),
        np.fmax(stops, trials.stop_time.to_numpy()),
    )
    rates, pooled_counts = np.empty((len(trials), len(neuroids))), np.zeros(len(trials))
    for column, index in enumerate(neuroids.index):
        spike_times = np.sort(np.asarray(nwb.units["spike_times"][index], np.float64))
        nwb_times.check_spike_range(origin, units.neuroid_id[index], spike_times, last_time)
        rates[:, column] = _count_spikes(spike_times, starts, stops) / (stops - starts)
        pooled_counts += _count_spikes(spike_times, *spans)
        if "obs_intervals" in nwb.units.colnames:
            require_readable(origin, nwb.units["obs_intervals"].target.data.size)
            intervals = np.reshape(nwb.units["obs_intervals"][index], (-1, 2))
            rates[~_is_observed(intervals, starts, stops), column] = np.nan
    observed_rows = np.flatnonzero(~np.isnan(rates).all(axis=1))
    if not observed_rows.size:
        raise StimulusError(
            f"{origin}: no trial has a window with finite times, within a unit's obs_intervals and "
            "outside invalid_times."
        )
    coverage = pd.DataFrame({"start": spans[0], "stop": spans[1], "spikes": pooled_counts})
    nwb_times.check_spike_coverage(origin, coverage.set_axis(trials.trial_id).iloc[observed_rows])
    labels = labels[rows].drop(columns=["start_time", "stop_time", *nwb_times.find_events(trials)])
    return create_matrix_trials(origin, options, labels, neuroids, rates, notes)


def _select_intervals(origin: str, nwb: Any, options: ReadOptions) -> Any:
    """Return the table that `options` names, or else the one that labels images; `trials` first."""
    tables = {name: t for name, t in nwb.intervals.items() if name != "invalid_times" and len(t)}
    labelled = [
        name
        for name, table in tables.items()
        if options.find_columns(list(table.colnames)).keys() & {"object", "image", "file"}
    ]
    names = ["trials"] if "trials" in labelled else labelled or list(tables)
    names = [options.intervals] if options.intervals else names
    if len(names) != 1 or names[0] not in tables:
        raise StimulusError(
            f"{origin}: name the table that has a row for each image presentation with "
            f"--intervals. Its tables of intervals are: {format_names(list(tables), 20) or 'none'}."
        )
    return tables[names[0]]


def _read_columns(table: Any, id_name: str) -> pd.DataFrame:
    """Return the ids, as `id_name`, and the columns that have one number or string in each row."""
    from hdmf.common import DynamicTableRegion, VectorIndex

    columns = {id_name: np.asarray(table.id.data[:])}
    for name in table.colnames:
        column = table[name]
        if not isinstance(column, VectorIndex | DynamicTableRegion) and len(column.shape) == 1:
            values = np.asarray(column.data[:])
            if values.dtype.kind != "V" and pd.api.types.is_scalar(values[0] if len(values) else 0):
                columns[name] = values
    return pd.DataFrame(columns)


def _read_locations(table: Any, units: pd.DataFrame) -> dict[str, pd.Series]:
    """Return {"region": each unit's location}, or {} if the file gives none."""
    if "location" in units:
        locations = list(units["location"])
    elif "electrodes" in table.colnames:
        column = table["electrodes"]
        electrodes = getattr(column, "target", column).table
        names = format_cells(electrodes["location"].data[:]).to_numpy()
        indices = (np.ravel(column.get(row, index=True)).astype(int) for row in range(len(units)))
        locations = ["+".join(sorted(set(names[rows]))) for rows in indices]
    elif "electrode_group" in table.colnames:
        locations = [group.location for group in table["electrode_group"][:]]
    else:
        return {}
    return {"region": format_cells(locations).replace("", "unknown")}


def _count_spikes(spike_times: Floats, starts: Floats, stops: Floats) -> NDArray[np.intp]:
    """Count the sorted `spike_times` in each [start, stop)."""
    return np.searchsorted(spike_times, stops) - np.searchsorted(spike_times, starts)


def _is_observed(intervals: Floats, starts: Floats, stops: Floats) -> NDArray[np.bool_]:
    """Whether each window lies within the union of `intervals`."""
    intervals = intervals[np.argsort(intervals[:, 0])]
    previous_ends = np.append(-np.inf, np.maximum.accumulate(intervals[:, 1]))
    next_starts = np.append(intervals[:, 0], np.inf)
    is_gap = next_starts > previous_ends + TIME_TOLERANCE
    gap_starts, gap_ends = previous_ends[is_gap], next_starts[is_gap]
    next_gap = np.searchsorted(gap_ends, starts + TIME_TOLERANCE).clip(max=len(gap_ends) - 1)
    return np.asarray(stops <= gap_starts[next_gap] + TIME_TOLERANCE)

"""The `time_bin` axis that a model's responses may have."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from itbench.core.arrays import TIME_DIMENSION
from itbench.core.names import TimeUnit
from itbench.measures.arrays import FloatArray
from itbench_stimuli.recordings.time_bins import infer_bin_ends, may_be_counts

_START_NAME = "time_bin_start"
_END_NAMES = ("time_bin_stop", "time_bin_end")


@dataclass(frozen=True)
class TimeAxis:
    """The start and end of each time bin, in the order of the model's array."""

    starts: list[float]
    ends: list[float]
    unit: str


def read_time_axis(array: xr.DataArray) -> TimeAxis:
    """Read `time_bin_start` in ms, or else step indices; raise `ValueError` if they are invalid.

    Step i lasts from i to i + 1. Without end times, a bin ends where the next one starts.
    """
    is_timed = _START_NAME in array.coords
    end_name = next((name for name in _END_NAMES if name in array.coords), None)
    if end_name and not is_timed:
        raise ValueError(f"{end_name} needs {_START_NAME}")
    starts = _read_times(array, _START_NAME if is_timed else TIME_DIMENSION)
    distinct = np.unique(starts)
    if end_name:
        ends = _read_times(array, end_name)
    elif is_timed and len(distinct) > 1:
        ends = infer_bin_ends(starts)
    elif is_timed:
        raise ValueError(f"a single bin needs {_END_NAMES[0]}")
    elif (starts != starts.round()).any():
        raise ValueError(f"{TIME_DIMENSION} must hold step indices; give ms as {_START_NAME}")
    else:
        ends = starts + 1
    if (starts >= ends).any() or len(set(zip(starts, ends, strict=True))) < len(starts):
        raise ValueError("the bins must be distinct, and each must end after its start")
    _reject_counts(array, ends - starts)
    unit = TimeUnit.MILLISECOND if is_timed else TimeUnit.STEP
    return TimeAxis(starts.tolist(), ends.tolist(), unit.value)


def _reject_counts(array: xr.DataArray, widths: FloatArray) -> None:
    """Refuse a layer that may hold spike counts in bins of unequal `widths`."""
    if np.allclose(widths, widths[0]) or array.dtype.kind not in "biuf":
        return
    name = str(array.attrs.get("units", array.name or ""))
    has_layers = "layer" in array.coords and array["layer"].ndim == 1
    for _, layer in array.groupby("layer") if has_layers else [("", array)]:
        values = layer.transpose(..., TIME_DIMENSION).values
        is_static = (values == values[..., :1]).all()  # as `layered` repeats a layer without bins
        if not is_static and may_be_counts(name, values, widths):
            raise ValueError(
                "their widths differ, and the values may be spike counts. Divide counts by their "
                "bins' widths, and give the rates the attribute units='Hz', as with "
                "responses.assign_attrs(units='Hz')"
            )


def _read_times(array: xr.DataArray, name: str) -> FloatArray:
    times = array[name]
    if times.dims != (TIME_DIMENSION,) or times.dtype.kind not in "iuf":
        raise ValueError(f"{name} must hold a number for each {TIME_DIMENSION}")
    if not np.isfinite(times.values).all():
        raise ValueError(f"{name} must be finite")
    return times.values.astype(np.float64)

"""Reduce a model's time bins to a mean over the window, and to a short time course."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from itbench.core.names import TimeUnit
from itbench.core.protocol import POOL_SIZE, PROFILE_UNITS
from itbench.errors import InputError
from itbench.measures.arrays import FloatArray, IntArray
from itbench.models.time_axis import TimeAxis
from itbench.responses.storage import sample_units
from itbench_stimuli.recordings.time_bins import compute_bin_weights

MAX_TIME_POINTS = 16
MAX_TIME_COURSE_UNITS = 8192
"""In all layers together."""


@dataclass(frozen=True, eq=False)
class TimeReduction:
    """The weights of a model's time bins."""

    axis: TimeAxis
    window: list[float]
    window_weights: FloatArray
    """(bin,), which sum to 1."""
    times: FloatArray
    """(point,): the centre of each group of adjacent bins, or its mean step index."""
    point_weights: FloatArray
    """(bin, point)."""
    notes: list[str]


def plan_time_reduction(
    label: str, axis: TimeAxis, window: tuple[float, float] | None
) -> TimeReduction:
    """Without `window`, average the bins from time 0, the stimulus's onset.

    Raise `InputError` if there are none, or if the bins do not cover `window`.
    """
    bins = np.column_stack([axis.starts, axis.ends])
    weights, (_, *notes) = compute_bin_weights(label, bins, window, "")
    low, high = window or (bins[bins[:, 0] >= 0].min(), bins[bins[:, 0] >= 0].max())
    is_step = axis.unit == TimeUnit.STEP
    interval = f"steps {low:g} to {high:g} (exclusive)" if is_step else f"{low:g} to {high:g} ms"
    notes.insert(0, f"rates are means over {interval}. --window START END sets the interval.")

    centres, durations = bins.mean(axis=1) - 0.5 * is_step, bins[:, 1] - bins[:, 0]
    groups = np.array_split(np.argsort(centres), min(len(bins), MAX_TIME_POINTS))
    point_weights = np.zeros((len(bins), len(groups)))
    for index, group in enumerate(groups):
        point_weights[group, index] = durations[group] / durations[group].sum()
    times = (centres @ point_weights).round(9)
    return TimeReduction(axis, [float(low), float(high)], weights, times, point_weights, notes)


def validate_window(window: Sequence[float] | None) -> tuple[float, float] | None:
    """Return `window` as floats; raise `InputError` unless it is two increasing numbers."""
    if window is None:
        return None
    try:
        start, end = np.asarray(window, float).reshape(2).tolist()
    except (TypeError, ValueError):
        start = end = np.nan
    if not -np.inf < start < end < np.inf:
        raise InputError(f"A window is START END, with START less than END, not {window!r}.")
    return start, end


def select_time_course_units(
    layers: Mapping[str, int], it_layers: Sequence[str]
) -> dict[str, IntArray]:
    """Sample the units of the layers that stand for IT: of the last ones, if there are many."""
    names = [name for name in layers if name in it_layers][-MAX_TIME_COURSE_UNITS // POOL_SIZE :]
    count = min(PROFILE_UNITS, MAX_TIME_COURSE_UNITS // len(names))
    return {name: sample_units(name, layers[name], count) for name in names}

"""Find each NWB trial's window, and check that trials, events and spikes share one time base."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itbench_stimuli.errors import StimulusError
from itbench_stimuli.recordings.labels import split_words
from itbench_stimuli.recordings.options import ReadOptions
from itbench_stimuli.source import format_names
from itbench_stimuli.tables import match_columns

Floats = NDArray[np.float64]

TIME_TOLERANCE = 1e-6
_STIMULUS_WORDS = {"stim", "stimulus", "stimon", "image", "sample", "on", "onset", "onsets"}
_TIME_WORDS = {"stimon", "on", "onset", "onsets", "time", "times", "start"}
_ONSET_NAME = re.compile(r"(visual )?(stim|stimulus|image) ?(on|onsets?|start)( times?)?")
_MAX_WINDOW_OVERHANG = 2.0
"""Seconds by which a window may extend beyond its trial."""
_MIN_TRIAL_INTERVAL = 0.004
"""Seconds between two onsets: one frame of a 240 Hz display."""
_MAX_TRIAL_INTERVAL = 50
"""A longer median interval, beside a window under 1% of it, suggests milliseconds."""
_MAX_DURATION_RATIO = 5
"""The duration of a trial that contains the next one, over the median duration."""
_MAX_SPIKE_TIME_RATIO = 200
"""A unit's last spike time over the last trial time. Milliseconds give about 1,000."""
_MAX_ABSENT_SPIKES = 30
"""The spikes that consecutive silent trials may lack, at the first decile of the others' rates."""
_TIME_BASE_HINT = "NWB times must be seconds from the start of the session."


def find_events(trials: pd.DataFrame) -> list[str]:
    """Return the custom columns whose times mostly lie within their trials."""
    times = trials.select_dtypes(["float32", "float64"]).drop(
        columns=["start_time", "stop_time"], errors="ignore"
    )
    inside = {str(n): times[n].between(trials.start_time, trials.stop_time).sum() for n in times}
    return [name for name, count in inside.items() if count > max(1, times[name].count() / 2)]


def compute_windows(
    origin: str, trials: pd.DataFrame, options: ReadOptions, notes: list[str]
) -> tuple[Floats, Floats]:
    """Return each trial's window in seconds. The start is NaN for a missing or aborted trial."""
    numeric = list(trials.select_dtypes("number").columns)
    names = options.columns.get("time", ())
    events = [numeric[i] for i in match_columns(numeric, dict.fromkeys(names, ())).values()]
    if len(events) != len(names) or len(events) > (1 if options.window else 2):
        raise StimulusError(
            f"{origin}: --time-column takes the trials column of the window's origin or, without "
            f"--window, of its start and end. The numeric columns are {format_names(numeric, 20)}."
        )
    stimulus_times = _find_stimulus_times(trials)
    onset_names = [name for name in stimulus_times if _ONSET_NAME.fullmatch(split_words(name))]
    if not (events or options.window):
        events = [name for name in find_events(trials) if name in onset_names][:1]
    first, last = [*events, *("start_time", "stop_time")[len(events) :]]
    onsets, stops = (trials[name].to_numpy(np.float64) for name in (first, last))
    starts, interval = onsets.copy(), f"from {first} to {last} of each trial"
    if options.window:
        if stimulus_times and not events:
            raise StimulusError(
                f"{origin}: --window could be relative to 'start_time' or to "
                f"{stimulus_times[0]!r}. Select one with --time-column."
            )
        low, high = options.window
        starts, stops = onsets + low, onsets + high
        interval = f"from {low:g} to {high:g} s after {first}"
    notes.append(f"rates are means {interval}. --window START END sets the interval.")

    lower, upper, is_aborted = _find_trial_limits(trials, onsets, starts, onset_names)
    _reject_trials(
        origin,
        trials.trial_id[~is_aborted & ((starts < lower) | (stops > upper))],
        f"the window {interval} is over {_MAX_WINDOW_OVERHANG:g} s outside the trial. --window is "
        f"in seconds, and {first!r} may not be relative to the trial, nor 0 or -1 where it is "
        "missing.",
    )
    is_empty = ~is_aborted & (stops <= starts)
    _reject_trials(origin, trials.trial_id[is_empty], f"the window {interval} is empty.")
    if is_aborted.any():
        notes.append(
            f"skipped {is_aborted.sum():,} trial(s) that end before the stimulus or window."
        )
    starts[is_aborted | ~np.isfinite(stops - starts)] = np.nan
    _check_spacing(origin, trials[~np.isnan(starts)], first, last, options.window)
    return starts, stops


def _find_trial_limits(
    trials: pd.DataFrame, onsets: Floats, starts: Floats, onset_names: list[str]
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Return the limits of each trial's window, and whether the trial was aborted.

    An aborted trial, unlike most, stops before its window `starts` or a column of `onset_names`.
    """
    trial_starts, trial_stops = trials[["start_time", "stop_time"]].to_numpy(np.float64).T
    lower = np.where(np.isfinite(trial_starts), trial_starts, onsets) - _MAX_WINDOW_OVERHANG
    # Without a stop time, a trial lasts until the next one starts, and the last until its onset.
    shifted = pd.Series(trial_starts).sort_values().shift(-1).sort_index()
    next_starts = np.where(shifted.isna(), onsets, shifted)
    upper = np.where(np.isfinite(trial_stops), trial_stops, next_starts) + _MAX_WINDOW_OVERHANG
    is_aborted = np.zeros(len(trials), bool)
    for times in [starts, *(trials[name].to_numpy(np.float64) for name in onset_names)]:
        if (is_late := times >= trial_stops).mean() < 0.5:
            is_aborted |= is_late & (times <= np.fmax(upper, next_starts))
    return lower, upper, is_aborted & (trial_stops >= trial_starts)


def _check_spacing(
    origin: str, trials: pd.DataFrame, first: str, last: str, window: tuple[float, float] | None
) -> None:
    """Refuse trials that coincide or nest, as the columns `first` and `last` bound them."""
    trials = trials.sort_values(first, kind="stable")
    gaps, durations = trials[first].diff(), trials[last] - trials[first]
    problem = f"{first!r} is within {_MIN_TRIAL_INTERVAL:g} s of another trial's."
    _reject_trials(origin, trials.trial_id[gaps < _MIN_TRIAL_INTERVAL], problem)
    is_outer = trials[last] >= trials[last].shift(-1)
    if window:  # `last` is unused, so nesting matters only as a sign of a placeholder in `first`.
        is_outer &= durations > _MAX_DURATION_RATIO * durations.abs().median()
    problem = f"the interval from {first} to {last} contains that of the next trial."
    _reject_trials(origin, trials.trial_id[is_outer], problem)
    if window and gaps.median() > max(_MAX_TRIAL_INTERVAL, 100 * (window[1] - window[0])):
        raise StimulusError(
            f"{origin}: trials are {gaps.median():g} apart, which suggests milliseconds, and the "
            f"window lasts {window[1] - window[0]:g}. {_TIME_BASE_HINT}"
        )


def _reject_trials(origin: str, trial_ids: pd.Series, problem: str) -> None:
    if len(trial_ids):
        raise StimulusError(
            f"{origin}, trial {format_names(list(map(str, trial_ids)))}: {problem} "
            f"{_TIME_BASE_HINT} To omit trials, pass --select, as in "
            f"'trial_id!={trial_ids.iloc[0]}'."
        )


def check_spike_range(origin: str, unit_id: object, spike_times: Floats, last_time: float) -> None:
    """Refuse a unit whose spikes extend far beyond `last_time`, the end of the last trial."""
    last_spike = np.fmax.reduce(spike_times, initial=0)
    if last_spike > _MAX_SPIKE_TIME_RATIO * last_time > 0:
        raise StimulusError(
            f"{origin}: the spike_times of unit {unit_id} reach {last_spike:g}, but the trials end "
            f"at {last_time:g}, which suggests milliseconds or samples. {_TIME_BASE_HINT}"
        )


def check_spike_coverage(origin: str, trials: pd.DataFrame) -> None:
    """Refuse consecutive trials in which all units are silent for longer than their rates allow.

    `trials` is indexed by id, and has each trial's start, stop, and spikes of all units.
    """
    trials = trials.sort_values("start")
    durations, is_silent = trials.stop - trials.start, trials.spikes == 0
    # Subtracting 1 offsets the bias from keeping only the trials that have a spike.
    low_rate = float(((trials.spikes - 1) / durations)[~is_silent].quantile(0.1))
    silences = (
        durations.where(is_silent, 0).groupby((~is_silent).cumsum().to_numpy()).transform("sum")
    )
    uncovered = trials[is_silent & ~(silences * low_rate <= _MAX_ABSENT_SPIKES)]
    if len(uncovered):
        raise StimulusError(
            f"{origin}: no unit has spike_times in {len(uncovered):,} of {len(trials):,} trials "
            f"({format_names(list(map(str, uncovered.index)))}), from {uncovered.start.min():g} to "
            f"{uncovered.stop.max():g} s. {_TIME_BASE_HINT} If the recording has a gap, omit those "
            "trials with --select, on start_time or trial_id."
        )


def _find_stimulus_times(trials: pd.DataFrame) -> list[str]:
    """Return the columns that may time the stimulus, on any time base, and are not start_time."""
    events, names = find_events(trials), []
    for name, times in trials.select_dtypes("number").items():
        words = set(split_words(str(name)).split())
        is_time = name in events or (
            words & _TIME_WORDS and set(times.dropna()) not in ({0}, {0, 1})
        )
        is_distinct = ((times - trials.start_time).abs() > TIME_TOLERANCE).any()
        if words & _STIMULUS_WORDS and is_time and is_distinct:
            names.append(str(name))
    return names

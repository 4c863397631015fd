"""Find each NWB trial's window, and check that trials, events and spikes share one time base."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itbench_stimuli.recordings.labels import split_words
from itbench_stimuli.recordings.options import ReadOptions
from itbench_stimuli.source import StimulusError, format_names
from itbench_stimuli.tables import match_columns

Floats = NDArray[np.float64]

TIME_TOLERANCE = 1e-6
_STIMULUS_WORDS = {"stim", "stimulus", "stimon", "image", "sample"}
_ONSET_WORDS = {"on", "onset", "onsets", "stimon"}
_TIME_WORDS = {*_ONSET_WORDS, "time", "times", "start"}
_MAX_WINDOW_OVERHANG = 2.0
"""Seconds by which a window may extend beyond its trial."""
_MIN_TRIAL_INTERVAL = 0.004
"""Seconds between two onsets: one frame of a 240 Hz display."""
_MAX_TRIAL_INTERVAL = 50
"""A longer median interval, beside a window under 1% of it, suggests milliseconds."""
_MAX_SPIKE_TIME_RATIO = 200
"""A unit's last spike time over the last trial time. Milliseconds give about 1,000."""
_MAX_ABSENT_SPIKES = 30
"""The spikes that consecutive silent trials may lack, at the first decile of the others' rates."""
_TIME_BASE_HINT = "NWB times must be seconds from the start of the session."


def find_events(trials: pd.DataFrame) -> list[str]:
    """Return the custom columns whose times mostly lie within their trials."""
    times = trials.select_dtypes("floating").drop(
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
    first, last = [*events, *("start_time", "stop_time")[len(events) :]]
    onsets, stops = (trials[name].to_numpy(np.float64) for name in (first, last))
    starts, interval = onsets.copy(), f"from {first} to {last} of each trial"
    stimulus_times = _find_stimulus_times(trials)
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

    def reject_trials(is_invalid: NDArray[np.bool_], problem: str) -> None:
        if is_invalid.any():
            ids = format_names(trials.trial_id[is_invalid].astype(str).tolist())
            raise StimulusError(
                f"{origin}, trial {ids}: {problem} To omit trials, pass --select, as in "
                f"'trial_id!={trials.trial_id[is_invalid].iloc[0]}'."
            )

    trial_starts, trial_stops = trials[["start_time", "stop_time"]].to_numpy(np.float64).T
    lower = np.where(np.isfinite(trial_starts), trial_starts, onsets) - _MAX_WINDOW_OVERHANG
    # Without a stop time, a trial lasts until the next one starts, and the last until its onset.
    next_starts = (
        pd.Series(trial_starts).sort_values().shift(-1).sort_index().fillna(pd.Series(onsets))
    )
    upper = np.where(np.isfinite(trial_stops), trial_stops, next_starts) + _MAX_WINDOW_OVERHANG
    is_aborted, deadline = np.zeros(len(trials), bool), np.fmax(upper, next_starts.to_numpy())
    onset_names = [
        n
        for n in stimulus_times
        if _ONSET_WORDS & _get_words(n) and _STIMULUS_WORDS & _get_words(n)
    ]
    for times in [starts, *(trials[name].to_numpy(np.float64) for name in onset_names)]:
        if (is_late := times >= trial_stops).mean() < 0.5:
            is_aborted |= is_late & (trial_stops >= trial_starts) & (times <= deadline)
    reject_trials(
        ~is_aborted & ((starts < lower) | (stops > upper)),
        f"the window {interval} is over {_MAX_WINDOW_OVERHANG:g} s outside the trial. --window is "
        f"in seconds, and {first!r} may not be relative to the trial, nor 0 or -1 where it is "
        f"missing. {_TIME_BASE_HINT}",
    )
    reject_trials(~is_aborted & (stops <= starts), f"the window {interval} is empty.")
    if is_aborted.any():
        notes.append(
            f"skipped {is_aborted.sum():,} trial(s) that end before the stimulus or window."
        )
    starts[is_aborted | ~np.isfinite(stops - starts)] = np.nan
    gaps = pd.Series(starts).dropna().sort_values(kind="stable").diff()
    reject_trials(
        np.isin(np.arange(len(trials)), gaps.index[gaps < _MIN_TRIAL_INTERVAL]),
        f"{first!r} is within {_MIN_TRIAL_INTERVAL:g} s of another trial's. {_TIME_BASE_HINT}",
    )
    if options.window and gaps.median() > max(_MAX_TRIAL_INTERVAL, 100 * (high - low)):
        raise StimulusError(
            f"{origin}: trials are {gaps.median():g} apart, which suggests milliseconds, and the "
            f"window lasts {high - low:g}. {_TIME_BASE_HINT}"
        )
    return starts, stops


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
    low_rate = ((trials.spikes - 1) / durations)[~is_silent].quantile(0.1)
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


def _get_words(name: str) -> set[str]:
    return set(split_words(name).split())


def _find_stimulus_times(trials: pd.DataFrame) -> list[str]:
    """Return the columns that may time the stimulus, on any time base, and are not start_time."""
    events, names = find_events(trials), []
    for name, times in trials.select_dtypes("number").items():
        words = _get_words(str(name))
        is_time = name in events or (
            words & _TIME_WORDS and set(times.dropna()) not in ({0}, {0, 1})
        )
        is_distinct = ((times - trials.start_time).abs() > TIME_TOLERANCE).any()
        if words & (_STIMULUS_WORDS | _ONSET_WORDS) and is_time and is_distinct:
            names.append(str(name))
    return names

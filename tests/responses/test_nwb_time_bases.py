"""Every NWB trial is checked against the other trials and the spikes."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from itbench_stimuli import StimulusError
from itbench_stimuli.recordings import nwb
from itbench_stimuli.recordings.options import ReadOptions

pynwb = pytest.importorskip("pynwb")

STARTS = 2.0 * np.arange(48)
ONSETS = STARTS + np.random.default_rng(0).uniform(0.4, 0.7, 48)
TRIALS = pd.DataFrame(
    {"start_time": STARTS, "stop_time": STARTS + 1.5, "stim_on_time": ONSETS, "object": STARTS % 8}
)
COUNTS = 5 + np.arange(48) % 4
SPIKES = np.repeat(ONSETS + 0.1, COUNTS)
WINDOW = {"columns": {"time": "stim_on_time"}, "window": (0.05, 0.15)}
IS_FIFTH = TRIALS.index == 5


def read_file(trials=TRIALS, spikes=(SPIKES,), tables=("trials",), **options):
    file = pynwb.NWBFile("test", "test", datetime(2020, 1, 1, tzinfo=UTC))
    for name in tables:
        file.add_time_intervals(pynwb.epoch.TimeIntervals.from_dataframe(trials, name=name))
    for spike_times in spikes:
        file.add_unit(spike_times=spike_times)
    return nwb._read_trials("cells.nwb", file, ReadOptions.from_arguments(**options))


def replace_fifth(column, value):
    return TRIALS.assign(**{column: TRIALS[column].mask(IS_FIFTH, value)})


FAULTS = {
    "aborted trial": (
        {"trials": replace_fifth("stop_time", 10.2), "columns": {}},
        "or to 'stim_on_time'",
    ),
    "unnamed relative onset": (
        {"trials": TRIALS.assign(stim_on_time=1), "columns": {}},
        "or to 'stim_on_time'",
    ),
    "no stop times": (
        {"trials": TRIALS.assign(stop_time=np.nan), "columns": {}},
        "or to 'stim_on_time'",
    ),
    "relative onsets": (
        {"trials": TRIALS.assign(stim_on_time=ONSETS - STARTS)},
        "outside the trial",
    ),
    "relative onsets, no window": (
        {"trials": TRIALS.assign(stim_on_time=ONSETS - STARTS), "window": None},
        "outside the trial",
    ),
    "onsets in milliseconds": (
        {"trials": TRIALS.assign(stim_on_time=1000 * ONSETS)},
        "outside the trial",
    ),
    "one onset in milliseconds": (
        {"trials": replace_fifth("stim_on_time", 10500)},
        "trial 5: .*outside",
    ),
    "0 for a missing onset": ({"trials": replace_fifth("stim_on_time", 0)}, "trial 5: .*outside"),
    "window in milliseconds": (
        {"trials": replace_fifth("stop_time", np.nan), "window": (50, 150)},
        "in seconds",
    ),
    "constant times": (
        {"trials": TRIALS.assign(start_time=0.0, stop_time=1.5, stim_on_time=0.5)},
        "of another trial",
    ),
    "constant stop time": (
        {"trials": TRIALS.assign(stop_time=96.0), "window": None},
        "contains that of the next",
    ),
    "-1 for a missing start": (
        {"trials": replace_fifth("start_time", -1), "columns": {"time": "start_time"}},
        "trial 5: .*contains",
    ),
    "missing times": ({"trials": TRIALS.assign(stim_on_time=np.nan)}, "finite times"),
    "spikes in milliseconds": ({"spikes": [SPIKES, 1000 * SPIKES]}, "unit 1 reach"),
    "trials in milliseconds": ({"trials": 1000 * TRIALS}, "suggests milliseconds"),
    "trials in milliseconds, no window": (
        {"trials": 1000 * TRIALS, "columns": {}, "window": None},
        "47 of 48 trials",
    ),
    "spikes relative to the trial": ({"spikes": [SPIKES % 2]}, "47 of 48 trials"),
    "spikes on another clock": ({"spikes": [SPIKES + 500]}, "48 of 48 trials"),
    "recording ends early": ({"spikes": [SPIKES[SPIKES < 70]]}, "13 of 48 trials"),
    "recording has a gap": ({"spikes": [SPIKES[abs(SPIKES - 50) > 10]]}, "from 40 to 59.5 s"),
    "two tables": ({"tables": ["scenes", "faces"]}, "--intervals.*scenes, faces"),
    "unknown table": ({"intervals": "scenes"}, "intervals are: trials"),
}


@pytest.mark.integration
@pytest.mark.parametrize("name", FAULTS)
def test_inconsistent_time_base_is_refused(name):
    arguments, message = FAULTS[name]
    with pytest.raises(StimulusError, match=message):
        read_file(**WINDOW | arguments)


VALID_FILES = {
    "clean": ({}, STARTS >= 0),
    "aborted trial": ({"trials": replace_fifth("stop_time", 10.2)}, ~IS_FIFTH),
    "NaN onset": ({"trials": replace_fifth("stim_on_time", np.nan)}, ~IS_FIFTH),
    "no stop times": ({"trials": TRIALS.assign(stop_time=np.nan)}, STARTS >= 0),
    "deselected trial": (
        {"trials": replace_fifth("stim_on_time", 0), "select": "trial_id!=5"},
        ~IS_FIFTH,
    ),
    "recorded part": ({"spikes": [SPIKES[SPIKES < 70]], "select": "start_time<70"}, STARTS < 70),
    "deselected unit": ({"spikes": [SPIKES, 1000 * SPIKES], "select": "neuron=0"}, STARTS >= 0),
    "only table": ({"tables": ["scenes"]}, STARTS >= 0),
    "named table": ({"tables": ["scenes", "faces"], "intervals": "faces"}, STARTS >= 0),
}


@pytest.mark.integration
@pytest.mark.parametrize("name", VALID_FILES)
def test_valid_trials_have_their_rates(name):
    arguments, is_kept = VALID_FILES[name]
    np.testing.assert_allclose(read_file(**WINDOW | arguments).rates.T, [10 * COUNTS[is_kept]])


def test_default_window_starts_at_the_stimulus():
    np.testing.assert_allclose(read_file().rates[:, 0], COUNTS / (STARTS + 1.5 - ONSETS))


def test_aborted_trial_is_skipped_without_a_window():
    rates = read_file(replace_fifth("stop_time", 10.2), columns={"time": "start_time"}).rates
    np.testing.assert_allclose(rates[:, 0], COUNTS[~IS_FIFTH] / 1.5)


def test_sparse_unit_is_not_taken_for_a_gap():
    rates = read_file(spikes=[ONSETS[[0, 47]] + 0.1], **WINDOW).rates
    np.testing.assert_allclose(rates[:, 0], [10, *[0] * 46, 10])

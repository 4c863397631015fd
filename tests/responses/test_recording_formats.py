import sys
from datetime import UTC, datetime
from itertools import product

import h5py
import matio
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import io

import itbench
from itbench import InputError
from itbench.responses.recordings.recording import read_recording
from itbench.responses.recordings.source import is_recording
from itbench.responses.storage import label_responses
from itbench_stimuli.formats import limits, matlab
from itbench_stimuli.recordings import nwb
from itbench_stimuli.recordings.options import ReadOptions

LABELS = pd.DataFrame(
    product(["car", "cup", "hat"], [1, 2], range(2)), columns=["object", "size", "trial"]
)
RATES = 2.0 * np.random.default_rng(0).integers(1, 20, (len(LABELS), 3))
"""(trial, neuron), in Hz. Each is a whole number of spikes in half a second."""
MEANS = RATES.reshape(6, 2, 3).mean(axis=1)
TRIALS = pd.concat(
    [LABELS.assign(neuron=f"n{index}", rate=rates) for index, rates in enumerate(RATES.T)],
    ignore_index=True,
)


def read_means(source, window=None, **columns):
    recording = read_recording(source, ReadOptions(columns, window=window))
    return np.hstack(list(recording.layers.values()))


def build_array():
    coordinates = {name: ("presentation", LABELS[name].tolist()) for name in LABELS}
    return xr.DataArray(RATES, coordinates, ("presentation", "neuroid"))


def build_vectors(table, string_type=object):
    """`object` strings are saved as a cell array, and `str` strings as a char matrix."""
    return {
        name: column.to_numpy(float) if column.dtype.kind in "if" else column.to_numpy(string_type)
        for name, column in table.items()
    }


def build_nwb(labels=LABELS, rates=RATES, **unit_columns):
    """Trial i spans 2i + 1 to 2i + 2 s. Spikes are in its second half, and between trials."""
    pynwb = pytest.importorskip("pynwb")
    file = pynwb.NWBFile("test", "test", datetime(2020, 1, 1, tzinfo=UTC))
    starts = 2.0 * np.arange(len(labels)) + 1
    table = labels.assign(start_time=starts, stop_time=starts + 1)
    file.trials = pynwb.epoch.TimeIntervals.from_dataframe(table, name="trials")
    for name in unit_columns.keys() - {"obs_intervals"}:
        file.add_unit_column(name, name)
    for index, column in enumerate(rates.T):
        bursts = [
            np.linspace(start + 0.55, start + 0.95, round(rate))
            for start, rate in zip(starts, column, strict=True)
        ]
        values = {name: values[index] for name, values in unit_columns.items()}
        file.add_unit(spike_times=np.sort(np.hstack([*bursts, starts + 1.5])), **values)
    return file


def write_nwb(directory, file):
    with pytest.importorskip("pynwb").NWBHDF5IO(directory / "cells.nwb", "w") as writer:
        writer.write(file)
    return directory / "cells.nwb"


def write_mat(directory, variables, version="v7.3"):
    matio.save_to_mat(directory / "cells.mat", variables, version=version)
    return directory / "cells.mat"


def write_netcdf(directory, file_format="NETCDF4"):
    build_array().to_netcdf(directory / "cells.nc", format=file_format)
    return directory / "cells.nc"


def write_gzip(directory, table=TRIALS):
    table.to_csv(directory / "cells.csv.gz", index=False)
    return directory / "cells.csv.gz"


SOURCE_FACTORIES = {
    "frame": lambda _: TRIALS,
    "indexed frame": lambda _: TRIALS.astype({"object": "category"}).set_index(["neuron", "trial"]),
    "array": lambda _: build_array(),
    "stacked array": lambda _: build_array().set_index(presentation=list(LABELS)).T,
    "gzip": write_gzip,
    "netcdf": write_netcdf,
    "netcdf 3": lambda directory: write_netcdf(directory, "NETCDF3_CLASSIC"),
    "nwb": lambda directory: write_nwb(directory, build_nwb()),
    "mat": lambda directory: write_mat(directory, build_vectors(TRIALS)),
}


@pytest.mark.integration
@pytest.mark.parametrize("name", SOURCE_FACTORIES)
def test_every_source_gives_the_same_means(tmp_path, name):
    source = SOURCE_FACTORIES[name](tmp_path)
    np.testing.assert_allclose(read_means(source), MEANS)


@pytest.mark.integration
@pytest.mark.parametrize("name", ["netcdf", "nwb", "mat"])
def test_hdf5_file_is_read_where_flock_fails(tmp_path, name):
    """An exclusive lock makes HDF5's own flock fail, as a file system without locks does."""
    fcntl = pytest.importorskip("fcntl")
    path = SOURCE_FACTORIES[name](tmp_path)
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        np.testing.assert_allclose(read_means(path), MEANS)


@pytest.mark.integration
@pytest.mark.parametrize("name", ["netcdf", "nwb", "mat"])
def test_hdf5_file_is_read_while_the_caller_has_it_open(tmp_path, name):
    path = SOURCE_FACTORIES[name](tmp_path)
    with h5py.File(path):
        np.testing.assert_allclose(read_means(path), MEANS)


def test_timedelta_bins_are_in_seconds():
    array = xr.concat([build_array(), 3 * build_array()], "time_bin")
    array = array.assign_coords(time_bin_start=("time_bin", pd.to_timedelta([0, 100], "ms")))
    np.testing.assert_allclose(read_means(array, (0.1, 0.2)), 3 * MEANS)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("source", "message"),
    [
        (TRIALS.drop(columns="rate"), "DataFrame has no column 'rate'.*--rate-column"),
        (TRIALS[:0], "no rows"),
        (pd.concat([TRIALS, TRIALS.rate], axis=1), "several columns named 'rate'"),
        (TRIALS.assign(object=TRIALS.object.mask(TRIALS.index == 4)), "row 5, column 'object'"),
        (pd.concat([TRIALS, TRIALS[:1]]), "row 37.* on row 1 too"),
        (TRIALS.assign(rate=[[1.0, 2.0]] * len(TRIALS)), "row 1, column 'rate'"),
        (xr.DataArray(RATES), "DataArray has no variable over presentation and neuroid"),
        (RATES, "Pass a path, a DataFrame or a DataArray"),
        ([TRIALS, TRIALS], "is taken"),
    ],
)
def test_invalid_in_memory_source_is_rejected(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        itbench.score(source, out=tmp_path / "run", jobs=1, progress=False)


@pytest.mark.integration
def test_score_names_in_memory_and_compressed_sources(tmp_path, no_report):
    options = {"jobs": 1, "progress": False}
    original = TRIALS.copy()
    run = itbench.score(TRIALS, name="lab", out=tmp_path / "a", **options)
    np.testing.assert_allclose(run.responses("lab", "size"), MEANS)
    pd.testing.assert_frame_equal(TRIALS, original)
    run = itbench.score([build_array(), write_gzip(tmp_path)], out=tmp_path / "b", **options)
    np.testing.assert_allclose(run.responses("recording", "size"), run.responses("cells", "size"))
    with pytest.raises(InputError, match="name= is for one source"):
        itbench.score([TRIALS, TRIALS], name="lab")


MATLAB_LAYOUTS = {
    "char matrices": lambda: build_vectors(TRIALS, str) | {"subject": np.array(["m1"])},
    "strings": lambda: build_vectors(TRIALS, np.dtypes.StringDType()),
    "struct": lambda: {"data": build_vectors(TRIALS), "i": np.array(3.0)},
    "table": lambda: {"data": TRIALS.astype({"object": "category"})},
    "matrix": lambda: build_vectors(LABELS) | {"rates": RATES},
    "transposed": lambda: build_vectors(LABELS) | {"rate": RATES.T, "unit": np.arange(3.0)},
}


@pytest.mark.integration
@pytest.mark.parametrize("version", ["v7", "v7.3"])
@pytest.mark.parametrize("layout", MATLAB_LAYOUTS)
def test_matlab_layouts_give_the_same_means(tmp_path, layout, version):
    path = write_mat(tmp_path, MATLAB_LAYOUTS[layout](), version)
    np.testing.assert_allclose(read_means(path), MEANS)


def test_matlab_text_cells_need_no_call_of_matio(tmp_path, monkeypatch):
    text = np.array([["car", "caf\u00e9", "x"], ["\U0001f3a9", "a b", "cup"]], object)
    mixed = np.array([["car", np.array([[True]]), np.array([[2.0]]), ""]], object)
    path = write_mat(tmp_path, {"text": text, "mixed": mixed, "empty": np.empty((0, 0), object)})
    loaded = matlab.load_variables(path, ["mixed", "empty"])
    assert [cell.tolist() for cell in loaded["mixed"][0, :3]] == [["car"], [[True]], [[2.0]]]
    assert loaded["empty"].shape == (0, 0)
    monkeypatch.delattr(matio, "load_from_mat")
    assert matlab.load_variables(path, ["text"])["text"].tolist() == text.tolist()


def test_matlab_struct_array_is_a_table(tmp_path):
    io.savemat(tmp_path / "cells.mat", {"data": TRIALS.astype(object).to_records(index=False)})
    np.testing.assert_allclose(read_means(tmp_path / "cells.mat"), MEANS)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"rate": RATES}, "--object-column"),
        ({"early": TRIALS, "late": TRIALS}, "a recording in each of 'early', 'late'"),
        (build_vectors(TRIALS) | {"size": np.arange(5.0)}, r"'size' \(5,\) must have"),
        (build_vectors(LABELS) | {"rate": np.eye(12)}, "square"),
        (build_vectors(LABELS) | {"rate": RATES, "area": np.arange(5.0)}, "matches no axis"),
        (build_vectors(LABELS) | {"early": RATES, "late": RATES}, "--rate-column"),
    ],
)
def test_ambiguous_matlab_file_is_rejected(tmp_path, variables, message):
    with pytest.raises(InputError, match=f"cells.mat.*{message}"):
        read_means(write_mat(tmp_path, variables))


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_size_limit_covers_the_contents_of_a_struct(tmp_path, monkeypatch, version):
    path = write_mat(tmp_path, {"data": {"rate": np.zeros((100, 100))}}, version)
    monkeypatch.setattr(limits, "MAX_VALUES", 9000)
    monkeypatch.delattr(matio, "load_from_mat")
    with pytest.raises(InputError, match="over the limit of 9,000"):
        read_means(path)


@pytest.mark.integration
@pytest.mark.parametrize("name", ["gzip", "netcdf", "netcdf 3", "nwb", "mat"])
def test_truncated_file_is_rejected(tmp_path, name):
    path = SOURCE_FACTORIES[name](tmp_path)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match=f"Cannot read .*{path.name}"):
        read_means(path)


@pytest.mark.integration
def test_recordings_are_distinguished_from_model_responses(tmp_path):
    def detect_recording(path):
        return is_recording(path, ReadOptions(), has_export=True)

    assert detect_recording(write_gzip(tmp_path))
    assert detect_recording(write_mat(tmp_path, build_vectors(TRIALS)))
    assert detect_recording(write_mat(tmp_path, {"data": TRIALS}))
    assert not detect_recording(write_mat(tmp_path, {"responses": RATES, "face": np.ones(3)}))
    assert not detect_recording(write_gzip(tmp_path, pd.DataFrame(RATES).reset_index(names="unit")))


@pytest.mark.integration
def test_nwb_window_is_relative_to_the_selected_event(tmp_path):
    onsets = 2.0 * np.arange(len(LABELS)) + 1.5
    path = write_nwb(tmp_path, build_nwb(LABELS.assign(stim_on_time=onsets)))
    np.testing.assert_allclose(read_means(path), 2 * MEANS)
    np.testing.assert_allclose(read_means(path, time=["start_time"]), MEANS)
    np.testing.assert_allclose(read_means(path, (0, 0.5), time=["stim_on_time"]), 2 * MEANS)
    np.testing.assert_allclose(read_means(path, (0, 2), time=["start_time"]), (MEANS + 1) / 2)
    with pytest.raises(InputError, match="'start_time' or to 'stim_on_time'"):
        read_means(path, (0, 0.5))
    with pytest.raises(InputError, match="in seconds"):
        read_means(path, (70, 170), time=["start_time"])
    with pytest.raises(InputError, match="numeric columns are"):
        read_means(path, time=["onset"])


@pytest.mark.integration
def test_nwb_unobserved_and_invalid_trials_are_missing_not_zero(tmp_path):
    file = build_nwb(obs_intervals=[[[2.5, 30.0]], [[0.0, 5.5], [5.5, 30.0]], [[0.0, 30.0]]])
    file.add_invalid_time_interval(23.5, 23.6)
    expected = MEANS.copy()
    expected[0, 0], expected[-1] = RATES[1, 0], RATES[-2]
    np.testing.assert_allclose(read_means(write_nwb(tmp_path, file)), expected)


INTERVAL = st.lists(st.integers(0, 20), min_size=2, max_size=2, unique=True).map(sorted)


@given(st.lists(INTERVAL, max_size=5), st.lists(INTERVAL, min_size=1))
def test_observed_windows_match_set_inclusion(intervals, windows):
    observed = {time for interval in intervals for time in range(*interval)}
    actual = nwb._is_observed(np.reshape(intervals, (-1, 2)), *np.array(windows, float).T)
    assert actual.tolist() == [set(range(*window)) <= observed for window in windows]


@pytest.mark.integration
def test_nwb_regions_come_from_electrode_locations(tmp_path):
    file = build_nwb(rates=RATES[:, :0])
    group = file.create_electrode_group("probe", "", "cortex", file.create_device("probe"))
    for index, location in enumerate(["V4", "IT"]):
        file.add_electrode(group=group, location=location)
        file.add_unit(spike_times=[1.5] * (index + 1), electrodes=[index])
    layers = read_recording(write_nwb(tmp_path, file), ReadOptions()).layers
    assert {name: rates.max() for name, rates in layers.items()} == {"V4": 0.5, "IT": 1}


@pytest.mark.integration
def test_nwb_errors_name_the_missing_part(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no units table"):
        read_means(write_nwb(tmp_path, build_nwb(rates=RATES[:, :0])))
    path = write_nwb(tmp_path, build_nwb(LABELS.rename(columns={"object": "shape"})))
    with pytest.raises(InputError, match="--object-column"):
        read_means(path)
    np.testing.assert_allclose(read_means(path, object=["shape"]), MEANS)
    monkeypatch.setattr(limits, "MAX_VALUES", 500)
    with pytest.raises(InputError, match="over the limit of 500"):
        read_means(path)


def test_missing_nwb_extra_gives_the_install_command(tmp_path, monkeypatch, cli):
    monkeypatch.setitem(sys.modules, "pynwb", None)
    (tmp_path / "cells.nwb").touch()
    status, output = cli("score", "cells.nwb", "--jobs", 1)
    assert status == 2
    assert 'pip install ".[nwb]"' in output


@pytest.mark.integration
def test_real_recording_has_one_sparseness_in_every_format(shared, tmp_path, no_report):
    table = pd.read_csv(shared / "data/recordings/zhang_desimone_it.csv")
    repetitions = table.groupby(["neuroid_id", "object", "transform"]).cumcount()
    wide = table.assign(trial=repetitions).pivot(
        index=["object", "transform", "trial"], columns="neuroid_id", values="rate_hz"
    )
    starts = 2.0 * np.arange(len(wide)) + 1
    intervals = [np.add.outer(starts[wide[name].notna()], [0, 1]) for name in wide]
    spike_counts = 0.4 * wide.fillna(0).to_numpy()
    file = build_nwb(wide.index.to_frame(index=False), spike_counts, obs_intervals=intervals)
    sources = {
        "frame": table,
        "gzip": write_gzip(tmp_path, table),
        "mat": write_mat(tmp_path, {"trials": table}),
        "nwb": write_nwb(tmp_path, file),
    }
    run = itbench.score(sources, out=tmp_path / "run", jobs=1, progress=False)
    values = run.criteria.query("criterion == 'population_sparseness'").set_index("model").value
    assert values[list(sources)].tolist() == pytest.approx([0.530] * 4, abs=5e-4)


def test_responses_of_a_finished_run_are_refused():
    with pytest.raises(InputError, match="part of a finished run"):
        read_means(label_responses({"IT": RATES}, LABELS, {"model": "lab"}))
    np.testing.assert_allclose(read_means(build_array().assign_attrs(description="IT")), MEANS)

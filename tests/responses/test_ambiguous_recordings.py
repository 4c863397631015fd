from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from itbench import InputError
from itbench.responses.recordings.recording import read_recording
from itbench_stimuli.recordings.options import ReadOptions

KEYS = ["cell", "object", "size", "trial"]


@pytest.fixture
def trials():
    rows = product(["n0", "n1", "n2"], ["car", "cup", "hat"], [1, 2], range(12))
    table = pd.DataFrame(rows, columns=KEYS)
    return table.assign(rate=np.random.default_rng(0).poisson(20, len(table)).astype(float))


@pytest.fixture
def read_rates(tmp_path):
    def read_file(source, window=None, **columns):
        options = ReadOptions(columns, window=window)
        if isinstance(source, pd.DataFrame):
            source.to_csv(tmp_path / "cells.csv", index=False)
            recording = read_recording(tmp_path / "cells.csv", options)
        else:
            source.to_netcdf(tmp_path / "cells.nc")
            recording = read_recording(tmp_path / "cells.nc", options)
        return np.hstack(list(recording.layers.values()))

    return read_file


def compute_means(trials):
    return trials.groupby(["object", "size", "cell"]).rate.mean().to_numpy().reshape(6, -1)


def build_assembly(trials):
    wide = trials.pivot(index=KEYS[1:], columns="cell", values="rate")
    labels = wide.index.to_frame(index=False)
    coordinates = {name: ("presentation", column.tolist()) for name, column in labels.items()}
    coordinates["neuroid_id"] = ("neuroid", list(wide.columns))
    return xr.DataArray(wide.to_numpy(), coordinates, ("presentation", "neuroid"))


@pytest.mark.integration
@pytest.mark.parametrize("name", ["tetrode", "day", "cell_id", "Probe shank", "baseline"])
@pytest.mark.parametrize("numbering", ["absent", "restarted", "continued"])
def test_cells_numbered_within_a_column_are_not_merged(trials, read_rates, name, numbering):
    offset = 12 * (numbering == "continued")
    second = trials.assign(**{name: 2}, rate=trials.rate * 3, trial=trials.trial + offset)
    table = pd.concat([trials.assign(**{name: 1}), second])
    table = table.drop(columns=["trial"] * (numbering == "absent"))
    with pytest.raises(InputError, match=f"--neuron-column '{name}' --neuron-column 'cell'"):
        read_rates(table)
    means = compute_means(trials)
    separated = read_rates(table, neuron=[name, "cell"])
    np.testing.assert_allclose(separated, np.hstack([means, 3 * means]), rtol=1e-6)
    np.testing.assert_allclose(read_rates(table, average=[name]), 2 * means, rtol=1e-6)


def test_unrecognized_image_column_is_not_averaged(trials, read_rates):
    table = trials.rename(columns={"size": "azimuth"}).assign(trial=range(len(trials)))
    assembly = build_assembly(trials).rename(size="azimuth")
    for source in (table, assembly):
        with pytest.raises(InputError, match="--transform-column 'azimuth'"):
            read_rates(source)
        rates = read_rates(source, transform=["azimuth"])
        np.testing.assert_allclose(rates, compute_means(trials), rtol=1e-6)


def test_options_decide_only_the_columns_that_they_name(trials, read_rates):
    table = trials.assign(session=trials.trial % 2)
    np.testing.assert_allclose(read_rates(table, neuron=["cell"]), compute_means(trials), rtol=1e-6)
    with pytest.raises(InputError, match="--neuron-column 'session' --neuron-column 'cluster'"):
        read_rates(table.rename(columns={"cell": "cluster"}), neuron=["cluster"])
    with pytest.raises(InputError, match="--average-column 'position'"):
        read_rates(trials.assign(position=trials.trial % 2), transform=["size"])


def test_annotation_columns_need_no_option(trials, read_rates):
    rng = np.random.default_rng(1)
    table = trials.assign(
        depth=trials.cell + " mm",
        category=trials.object == "car",
        onset=np.arange(len(trials)) * 1.5,
        reaction_time=rng.integers(200, 230, len(trials)),
        spike_count=trials.rate * 0.4,
        comment=np.where(trials.index == 5, "blink", ""),
    ).reset_index(names="")
    np.testing.assert_allclose(read_rates(table), compute_means(trials), rtol=1e-6)


@pytest.mark.integration
@pytest.mark.parametrize("name", ["response", "spike_count", "rate_late", "firingRate"])
def test_competing_rate_columns_need_an_option(trials, read_rates, name):
    table = trials.assign(**{name: trials.rate + 5})
    with pytest.raises(InputError, match=f"'rate' and '{name}'.*--rate-column"):
        read_rates(table)
    np.testing.assert_allclose(read_rates(table, rate=[name]), compute_means(trials) + 5, rtol=1e-6)


def test_competing_object_columns_need_an_option(trials, read_rates):
    table = trials.assign(identity=trials.object == "car")
    with pytest.raises(InputError, match=r"'object' and 'identity'.*--object-column"):
        read_rates(table)
    assert read_rates(table, object=["object"]).shape == (6, 3)


def test_missing_value_code_is_not_averaged(trials, read_rates):
    skipped, ambiguous = (
        trials.assign(rate=trials.rate.mask(trials.index == 3, code)) for code in (-999, -1)
    )
    expected = compute_means(trials.drop(index=3))
    np.testing.assert_allclose(read_rates(skipped, rate=["rate"]), expected, rtol=1e-6)
    with pytest.raises(InputError, match=r"-1 is the only negative.*--rate-column"):
        read_rates(ambiguous)
    rates = read_rates(ambiguous, rate=["rate"])
    np.testing.assert_allclose(rates, compute_means(ambiguous), rtol=1e-6)


@pytest.mark.integration
def test_psth_table_excludes_prestimulus_bins(trials, read_rates):
    gains = {-100: 50, 0: 1, 100: 3}
    table = pd.concat(trials.assign(ms=t, rate=trials.rate * gain) for t, gain in gains.items())
    means = compute_means(trials)
    for source in (table, table.drop(columns="trial")):
        with pytest.raises(InputError, match="--time-column 'ms'"):
            read_rates(source)
        np.testing.assert_allclose(read_rates(source, time=["ms"]), 2 * means, rtol=1e-6)
    rates = read_rates(table.rename(columns={"ms": "bin_start"}), window=(100, 200))
    np.testing.assert_allclose(rates, 3 * means, rtol=1e-6)


@pytest.mark.integration
@pytest.mark.parametrize("is_table", [False, True])
def test_counts_in_unequal_bins_are_not_taken_as_rates(trials, read_rates, is_table):
    def read_bins(name):
        bins = {"bin_start": [0, 10], "bin_end": [10, 100]}
        if is_table:
            table = trials.merge(pd.DataFrame(bins), how="cross")
            return read_rates(table.rename(columns={"rate": name}), (0, 100))
        assembly = build_assembly(trials).expand_dims(time_bin=2).rename(name)
        return read_rates(assembly.assign_coords({k: ("time_bin", v) for k, v in bins.items()}))

    np.testing.assert_allclose(read_bins("spike_count"), 2 * compute_means(trials), rtol=1e-6)
    np.testing.assert_allclose(read_bins("rate"), compute_means(trials), rtol=1e-6)
    with pytest.raises(InputError, match="spike counts or rates"):
        read_bins("response")


def test_time_bins_without_times_need_an_option(trials, read_rates):
    assembly = xr.concat([build_assembly(trials), 3 * build_assembly(trials)], "time_bin")
    with pytest.raises(InputError, match="--average-column time_bin"):
        read_rates(assembly)
    rates = read_rates(assembly, average=["time_bin"])
    np.testing.assert_allclose(rates, 2 * compute_means(trials), rtol=1e-6)


def test_window_accepts_time_bin_stop(trials, read_rates):
    assembly = xr.concat([build_assembly(trials) * gain for gain in (7, 1)], "time_bin")
    assembly = assembly.assign_coords(
        time_bin_start=("time_bin", [100, 70]), time_bin_stop=("time_bin", [150, 170])
    )
    np.testing.assert_allclose(read_rates(assembly, (70, 170)), compute_means(trials), rtol=1e-6)


def test_layer_coordinate_splits_an_assembly(trials, tmp_path):
    assembly = build_assembly(trials).assign_coords(layer=("neuroid", ["V4", "IT", "V4"]))
    assembly.expand_dims("time_bin").to_netcdf(tmp_path / "cells.nc")
    layers = read_recording(tmp_path / "cells.nc", ReadOptions()).layers
    np.testing.assert_allclose(layers["V4"], compute_means(trials)[:, ::2], rtol=1e-6)


@pytest.mark.integration
@pytest.mark.parametrize("dropped", [[], ["size"], ["size", "trial"]])
def test_rates_do_not_depend_on_row_order(trials, read_rates, dropped):
    trials = trials[trials["size"] == 1] if dropped else trials
    table, assembly = trials.drop(columns=dropped), build_assembly(trials).drop_vars(dropped)
    shuffled = table.sample(frac=1, random_state=0)
    np.testing.assert_array_equal(read_rates(shuffled), read_rates(table))
    np.testing.assert_array_equal(read_rates(assembly[::-1, ::-1]), read_rates(assembly))


@pytest.mark.integration
@pytest.mark.parametrize("gain", [1e-20, 1e-42, 1e-200])
def test_tiny_rates_keep_their_ratios(trials, read_rates, gain):
    scaled, means = trials.assign(rate=trials.rate * gain), compute_means(trials)
    for source in (scaled, build_assembly(scaled)):
        rates = read_rates(source)
        np.testing.assert_allclose(rates / rates.max(), means / means.max(), rtol=1e-6)


def test_assembly_beyond_float32_range_is_refused(trials, read_rates):
    with pytest.raises(InputError, match="too large for float32"):
        read_rates(build_assembly(trials) * 1e60)


@pytest.mark.integration
@pytest.mark.parametrize("name", ["day", "recording_id", "Tetrode"])
def test_cells_of_sessions_with_different_objects_are_not_merged(trials, read_rates, name):
    table = trials.assign(**{name: trials.object == "car"})
    with pytest.raises(InputError, match=f"--neuron-column '{name}' --neuron-column 'cell'"):
        read_rates(table)
    np.testing.assert_allclose(read_rates(table, average=[name]), compute_means(trials), rtol=1e-6)


@pytest.mark.integration
def test_split_column_is_not_silently_ignored(trials, read_rates):
    table = trials.assign(split=np.where(trials["size"] == 1, "train", "test"))
    assembly = build_assembly(trials).assign_coords(split=lambda array: array["size"])
    for source in (table, assembly):
        with pytest.raises(InputError, match=r"own seeded splits.*--average-column 'split'"):
            read_rates(source)
        rates = read_rates(source, average=["split"])
        np.testing.assert_allclose(rates, compute_means(trials), rtol=1e-6)


def test_time_column_selects_the_time_dimension(trials, read_rates):
    assembly = xr.concat([build_assembly(trials) * gain for gain in (50, 1, 3)], "time")
    assembly = assembly.assign_coords(time=[-100, 0, 100])
    with pytest.raises(InputError, match=r"dimension 'time'.*--time-column"):
        read_rates(assembly)
    rates = read_rates(assembly, (50, 200), time=["time"])
    np.testing.assert_allclose(rates, 7 / 3 * compute_means(trials), rtol=1e-6)
    with pytest.raises(InputError, match="one axis of time bins"):
        read_rates(assembly, time=["trial"])

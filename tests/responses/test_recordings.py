from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import itbench
from itbench.responses.recordings import recording
from itbench.responses.recordings.recording import iter_splits, read_recording
from itbench_stimuli import StimulusError
from itbench_stimuli.formats import limits
from itbench_stimuli.formats.cells import parse_numbers
from itbench_stimuli.recordings.options import ReadOptions

MEANS = np.random.default_rng(0).integers(2, 40, (3 * 4, 5)) + 0.5
"""(object and size, neuron)."""


@pytest.fixture
def trials():
    images = enumerate(product(["car", "cup", "hat"], [1, 2, 4, 8]))
    rows = [
        (f"n{neuron}", trial, name, size, MEANS[image, neuron] + trial - 1)
        for (image, (name, size)), neuron, trial in product(images, range(5), range(3))
    ]
    return pd.DataFrame(rows, columns=["neuron", "trial", "object", "size", "rate"])


@pytest.fixture
def read_csv(tmp_path):
    def write_and_read(table, options=None, transform=None, faces=False, **csv_options):
        table.to_csv(tmp_path / "cells.csv", index=False, **csv_options)
        return read_recording(tmp_path / "cells.csv", options or ReadOptions(), transform, faces)

    return write_and_read


@pytest.fixture
def assembly(trials):
    wide = trials.pivot(index=["object", "size", "trial"], columns="neuron", values="rate")
    labels = wide.index.to_frame(index=False).set_axis(
        ["object_name", "size", "repetition"], axis=1
    )
    labels["stimulus_id"] = labels.object_name + labels["size"].astype(str)
    coords = {name: ("presentation", column.tolist()) for name, column in labels.items()}
    coords["neuroid_id"] = ("neuroid", list(wide.columns))
    return xr.DataArray(wide.to_numpy(copy=True), coords, ("presentation", "neuroid"))


@pytest.fixture
def read_netcdf(tmp_path):
    def write_and_read(array, options=None):
        array.to_netcdf(tmp_path / "cells.nc")
        return read_recording(tmp_path / "cells.nc", options or ReadOptions())

    return write_and_read


def join_notes(result):
    return " ".join(result.notes)


def test_trial_means_ignore_row_order_and_trial_count(trials, read_csv):
    uneven = trials[(trials.trial != 1) | (trials.neuron != "n2")].sample(frac=1, random_state=0)
    result = read_csv(uneven)
    np.testing.assert_allclose(result.layers["neurons"], MEANS)
    assert (result.transform, result.faces) == ("size", False)


def test_decimal_commas_and_units_are_read(trials, read_csv):
    np.testing.assert_allclose(read_csv(trials, sep=";", decimal=",").layers["neurons"], MEANS)
    with_units = trials.assign(rate=trials.rate.astype(str) + " Hz")
    np.testing.assert_allclose(read_csv(with_units).layers["neurons"], MEANS)


@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=8))
def test_parse_numbers_round_trips_floats(values):
    assert parse_numbers([repr(value) for value in values], str).tolist() == values


@pytest.mark.parametrize(
    "cells",
    [["7", "1,250"], ["0.5", "2,5"], ["7", "1_0"], ["7", "inf"], ["7", "5 kHz"], ["7", "1e99"]],
)
def test_invalid_number_is_located(cells):
    with pytest.raises(StimulusError, match=f"cell 1: '{cells[1]}'"):
        parse_numbers(cells, lambda index: f"cell {index}")


def test_missing_rate_is_skipped(trials, read_csv):
    result = read_csv(trials.assign(rate=trials.rate.mask(trials.trial == 1)), na_rep="NA")
    np.testing.assert_allclose(result.layers["neurons"], MEANS)
    assert "skipped 60 row(s) with no rate, first on line 3" in join_notes(result)


def test_incomplete_neuron_is_excluded(trials, read_csv):
    result = read_csv(trials.query("not (neuron == 'n3' and object == 'cup' and size == 2)"))
    np.testing.assert_allclose(result.layers["neurons"], MEANS[:, [0, 1, 2, 4]])
    assert "left out 1 of 5 neurons, which lack some images: n3" in join_notes(result)


def test_rare_image_is_excluded_instead_of_neurons(trials, read_csv):
    extra = trials.head(1).assign(object="pear")
    result = read_csv(pd.concat([trials, extra]))
    np.testing.assert_allclose(result.layers["neurons"], MEANS)
    assert "pear at 1" in join_notes(result)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda t: pd.concat([t, t.iloc[[4]]]), r"line 182, column 'trial'.* on line 6 too"),
        (lambda t: t.assign(object=t.object.mask(t.index == 7, "")), "line 9, column 'object'"),
        (lambda t: t.assign(object=t.object.mask(t.index == 7, "Car")), "line 9.*'Car' is 'car'"),
        (lambda t: t.assign(rate=["high", *t.rate[1:]]), "line 2, column 'rate': 'high'"),
        (lambda t: t.assign(rate=""), "no number"),
        (lambda t: t.assign(session=t.trial), "line 3.*earlier 'session'"),
        (lambda t: t.drop(columns="rate"), "no column 'rate'.*--rate-column"),
        (lambda t: t[t.object == "car"], "needs two objects"),
        (lambda t: t.query("size == 1 and trial == 0"), "needs two objects"),
        (lambda t: t[t.index // 15 != t.index % 15 // 3], "every neuron lacks"),
    ],
)
def test_invalid_table_error_gives_the_location(trials, read_csv, modify, message):
    with pytest.raises(itbench.InputError, match=f"cells.csv.*{message}"):
        read_csv(modify(trials))


def test_options_name_other_columns(trials, read_csv):
    table = trials.rename(columns={"object": "subject", "size": "degrees", "rate": "late"})
    table = table.assign(rate=0, session=table.neuron, neuron="1")
    columns = {"object": ["subject"], "transform": ["degrees"], "rate": ["late"]}
    result = read_csv(table, ReadOptions(columns | {"neuron": ["session", "neuron"]}), "view", True)
    np.testing.assert_allclose(result.layers["neurons"], MEANS)
    assert (result.transform, result.faces, result.neurons[0]) == ("view", True, "n0 / 1")


def test_labels_are_unicode_normalised(trials, read_csv):
    spellings = np.where(trials.trial == 0, "ha\N{COMBINING CIRCUMFLEX ACCENT}t", "h\xe2t")
    result = read_csv(trials.assign(object=trials.object.mask(trials.object == "hat", spellings)))
    np.testing.assert_allclose(result.layers["neurons"], MEANS)


def test_animal_column_distinguishes_neurons(trials, read_csv):
    both = pd.concat([trials.assign(monkey="a"), trials.assign(monkey="b", rate=trials.rate * 2)])
    np.testing.assert_allclose(read_csv(both).layers["neurons"], np.hstack([MEANS, 2 * MEANS]))


@pytest.mark.integration
@pytest.mark.parametrize(
    ("values", "transform"),
    [
        (["left", "right", "up", "down"], None),
        (["10", "20", "30", "40"], None),
        (["front", "left profile", "right profile", "back"], "view"),
        (["upper", "middle", "lower"], "position"),
    ],
)
def test_transform_is_inferred_only_from_unambiguous_values(trials, read_csv, values, transform):
    labels = trials["size"].map(dict(zip([1, 2, 4, 8], values, strict=False)))
    result = read_csv(trials.drop(columns="size").assign(transform=labels).dropna())
    assert result.transform == transform
    assert ("invariance is unmeasured" in join_notes(result)) == (transform is None)


def test_two_varying_transforms_leave_invariance_unmeasured(trials, read_csv):
    result = read_csv(trials.assign(size=trials["size"] > 2, position=trials["size"].isin([1, 4])))
    assert (result.transform, len(result.images)) == (None, 12)


def test_one_image_of_each_object_is_split_by_trials(trials, read_csv):
    single = trials.query("size == 1").drop(columns="size").rename(columns={"object": "face"})
    result = read_csv(single)
    np.testing.assert_allclose(result.layers["neurons"], np.repeat(MEANS[::4], 2, axis=0))
    assert (result.transform, result.faces) == (None, False)
    assert "held-out trials" in join_notes(result)
    with pytest.raises(itbench.InputError, match="--transform-column"):
        read_csv(single, transform="view")


@pytest.mark.integration
@given(st.lists(st.sets(st.sampled_from("abcdefg"), min_size=2), min_size=2, max_size=4))
def test_every_object_is_both_trained_and_tested(designs):
    rows = [(str(name), value) for name, values in enumerate(designs) for value in sorted(values)]
    tables = [
        t
        for t, _ in iter_splits(
            pd.DataFrame(rows, columns=["object", "transform"]), "", None, False
        )
    ]
    assert len({tuple(table.probe) for table in tables}) == len(tables) >= 2
    for table in tables:
        trained = table[table.probe == "train"].groupby("object").size()
        assert trained.tolist() == [len(values) // 2 for values in designs]


def test_assembly_equals_its_table(assembly, read_netcdf):
    assembly[1, 2] = np.nan  # the middle trial of three
    result = read_netcdf(assembly.T)
    np.testing.assert_allclose(result.layers["neurons"], MEANS)
    assert result.transform == "size"


@pytest.mark.integration
def test_time_bins_are_weighted_and_regions_are_separate(assembly, read_netcdf):
    bins = xr.concat([assembly * 100, assembly, assembly * 4], "time_bin").assign_coords(
        time_bin_start=("time_bin", [-50, 70, 170]),
        time_bin_end=("time_bin", [0, 170, 220]),
        region=("neuroid", ["IT", "V4", "IT", "V4", "IT"]),
    )
    result = read_netcdf(bins)
    np.testing.assert_allclose(result.layers["IT"], 2 * MEANS[:, ::2], rtol=1e-6)
    assert result.neurons == ["n0", "n2", "n4", "n1", "n3"]
    np.testing.assert_allclose(
        read_netcdf(bins, ReadOptions(window=(70, 170))).layers["V4"], MEANS[:, 1::2]
    )
    with pytest.raises(itbench.InputError, match="run from -50 to 220"):
        read_netcdf(bins, ReadOptions(window=(0.07, 0.17)))


def test_size_unique_to_each_image_is_not_the_transform(assembly, read_netcdf):
    result = read_netcdf(assembly.assign_coords(size=("presentation", np.arange(36) // 3)))
    np.testing.assert_allclose(result.layers["neurons"], MEANS)
    assert result.transform is None


@pytest.mark.integration
@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda a: a.drop_vars("object_name"), "--object-column"),
        (lambda a: a.rename(neuroid="cell"), "no variable over presentation and neuroid"),
        (lambda a: a.expand_dims(band=2), "dimension 'band'"),
        (lambda a: xr.Dataset({"early": a, "late": a}), "--rate-column"),
        (lambda a: a.where(a.repetition != 1, np.inf), "presentation 1, neuroid 0"),
    ],
)
def test_invalid_assembly_error_gives_the_cause(assembly, read_netcdf, modify, message):
    with pytest.raises(itbench.InputError, match=f"cells.nc.*{message}"):
        read_netcdf(modify(assembly))


def test_sizes_over_the_limits_are_rejected(trials, read_csv, assembly, read_netcdf, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 59)
    for read_source in (lambda: read_csv(trials), lambda: read_netcdf(assembly)):
        with pytest.raises(itbench.InputError, match="over the limit of 59"):
            read_source()
    monkeypatch.setattr(recording, "MAX_RECORDED_IMAGES", 11)
    with pytest.raises(itbench.InputError, match="12 images, over the limit"):
        read_csv(trials)


@pytest.mark.integration
def test_card_has_only_the_measurable_criteria(trials, assembly, cli, no_report):
    tuned = trials.assign(
        rate=10 * (trials.neuron == trials.object.map({"car": "n0", "cup": "n1", "hat": "n2"}))
    )
    tuned.query("not (object == 'cup' and size == 8)").to_csv("tuned.csv", index=False)
    trials.query("size == 1").to_csv("single.csv", index=False)
    assembly.to_netcdf("random.nc")
    status, _ = cli("score", "tuned.csv", "single.csv", "random.nc", "--out", "run", "--jobs", 1)
    assert status == 0
    run = itbench.load_run("run")
    criteria = run.criteria.set_index(["model", "criterion"]).sort_index()
    assert criteria.value["tuned", "size"] == 1
    assert criteria.value["tuned", "population_sparseness"] == pytest.approx(1 / 5)
    assert criteria.status["random", "size"] == "fails"
    assert criteria.status["single", "size"] == criteria.status["tuned", "view"] == "unmeasured"
    assert any(note.startswith("single: each object has one") for note in run.manifest["notes"])
    assert run.responses("tuned", "size").neuroid_id[0] == "n0"

    status, output = cli("score", "run/responses/tuned_none_size_0.nc")
    assert status == 2
    assert "itbench report" in output


@pytest.mark.integration
def test_invalid_file_leaves_no_output_directory(trials, cli, tmp_path):
    trials.to_csv("good.csv", index=False)
    (tmp_path / "bad.nc").write_bytes(b"not netCDF")
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n")
    for bad in ("bad.nc", "bad.csv", "absent.csv"):
        status, output = cli("score", "good.csv", bad, "--out", "run", "--jobs", 1)
        assert status == 2
        assert bad in output
        assert not (tmp_path / "run").exists()


@pytest.mark.integration
def test_score_command_loads_a_plugin_file(trials, cli, tmp_path, no_report):
    trials.to_csv("cells.csv", index=False)
    (tmp_path / "broken.py").write_text("raise RuntimeError('plugin was imported')")
    _, output = cli("score", "cells.csv", "--plugin", "broken.py", "--jobs", 1)
    assert "plugin was imported" in output

"""A user's own experiment, as responses.csv or as a brainio assembly."""

import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from itbench_stimuli import DATASETS, StimulusError, find, find_all, read_experiment
from itbench_stimuli.recordings import experiment

IMAGE_COUNT = 20
FILES = [f"images/img{index}.png" for index in range(IMAGE_COUNT)]
TRIALS = np.random.default_rng(0).integers(0, 400, (IMAGE_COUNT, 3, 2)) / 4
NEURONS = ("n1", "n2", "n10")
OBJECTS = ["car", "cup"] * (IMAGE_COUNT // 2)
ASSEMBLY, ARCHIVE, STIMULUS_TABLE = (file.name for file in DATASETS["majaj-hong-public"].files)


def create_table():
    index = pd.MultiIndex.from_product(
        [FILES, NEURONS, [9, 10]], names=["image", "neuron", "trial"]
    )
    return pd.DataFrame({"rate": TRIALS.ravel()}, index).reset_index()


def write_images(directory):
    (directory / "images").mkdir()
    for index, name in enumerate(FILES):
        Image.new("L", (4, 4), index).save(directory / name)
    return directory


def read_rows(directory, table, **options):
    table.to_csv(directory / "responses.csv", index=False, **options)
    return read_experiment(directory)


def replace_cell(table, column, value):
    return table.assign(**{column: table[column].astype(object).where(table.index != 7, value)})


def assert_expected_content(dataset):
    assert [picture.load()[0, 0] for picture in dataset.pictures] == list(range(IMAGE_COUNT))
    assert dataset.regions["IT"].neurons == NEURONS
    np.testing.assert_array_equal(dataset.regions["IT"].trials, TRIALS)


@pytest.fixture
def directory(tmp_path):
    return write_images(tmp_path)


@pytest.fixture(scope="module")
def module_directory(tmp_path_factory):
    return write_images(tmp_path_factory.mktemp("experiment"))


@pytest.mark.integration
@given(seed=st.integers(0, 2**16), has_trial_column=st.booleans())
def test_row_order_has_no_effect(module_directory, seed, has_trial_column):
    table = create_table().sample(frac=0.95, random_state=1)
    table = table if has_trial_column else table.drop(columns="trial")
    expected = read_rows(module_directory, table)
    actual = read_rows(module_directory, table.sample(frac=1, random_state=seed))
    assert [picture.name for picture in actual.pictures] == FILES
    np.testing.assert_array_equal(actual.regions["IT"].trials, expected.regions["IT"].trials)


@pytest.mark.integration
@pytest.mark.parametrize(
    "pattern", ["images/{}.png", "{}.png", "{}", "./images/{}", r"D:\lab\images\{}.PNG"]
)
def test_image_name_may_omit_directory_and_extension(directory, pattern):
    table = create_table()
    table["image"] = [pattern.format(Path(name).stem) for name in table.image]
    assert_expected_content(read_rows(directory, replace_cell(table, "image", "img1")))


def test_spreadsheet_table_is_read_beside_stray_files(directory):
    for name in ("notes.csv", "other.nc", "images/._img1.png", "images/img1.txt", "unused.png"):
        (directory / name).write_bytes(b"\xff")
    names = {"neuron": "Cell ID", "image": "File name", "rate": "Firing rate (Hz)"}
    table = create_table().rename(columns=names).assign(Area="it")
    assert_expected_content(read_rows(directory, table, sep=";", decimal=","))
    assert read_experiment(directory / "responses.csv").name == directory.name


def test_missing_trials_and_images_are_nan(directory):
    table = replace_cell(create_table(), "rate", "NaN").drop(index=[0, 1, 2])
    expected = TRIALS.mean(axis=2)
    expected[0, :2], expected[1, 0] = (np.nan, TRIALS[0, 1, 1]), TRIALS[1, 0, 0]
    np.testing.assert_array_equal(read_rows(directory, table).regions["IT"].rates, expected)


def test_unicode_forms_of_label_are_one_neuron(directory):
    table = replace_cell(create_table().replace("n1", "Zo\u00e9"), "neuron", "Zoe\u0301")
    assert read_rows(directory, table).regions["IT"].neurons == ("n2", "n10", "Zo\u00e9")


def test_neuron_id_in_two_regions_is_two_neurons(directory):
    table = create_table()
    v4_rows = table[table.image != FILES[0]].assign(region="V4", rate=-table.rate)
    dataset = read_rows(directory, pd.concat([v4_rows, table.assign(region="IT")]))
    assert_expected_content(dataset)
    np.testing.assert_array_equal(dataset.regions["V4"].trials[1:], -TRIALS[1:])
    assert np.isnan(dataset.regions["V4"].rates[0]).all()


@pytest.mark.parametrize(
    ("labels", "expected"), [(OBJECTS, True), (FILES, False), (["car"] * IMAGE_COUNT, False)]
)
def test_objects_need_several_images_each(directory, labels, expected):
    dataset = read_rows(directory, create_table().assign(object=np.repeat(labels, 6)))
    assert [picture.object for picture in dataset.pictures] == labels
    assert dataset.has_objects is expected


@pytest.mark.parametrize("scale", [1e-60, 1e30])
def test_extreme_rates_keep_their_ratios(directory, scale):
    table = create_table()
    values = read_rows(directory, table.assign(rate=table.rate * scale)).regions["IT"].trials
    np.testing.assert_allclose(values / values.max(), TRIALS / TRIALS.max(), rtol=1e-6)


def test_excess_trials_are_pooled_with_same_mean(directory):
    rates = np.random.default_rng(0).exponential(10, 5003)
    extra = pd.DataFrame({"neuron": "n2", "image": FILES[3], "rate": rates})
    table = pd.concat([create_table().drop(columns="trial"), extra])
    region = read_rows(directory, table).regions["IT"]
    expected = table.groupby(["image", "neuron"]).rate.mean().unstack().loc[FILES, list(NEURONS)]
    np.testing.assert_allclose(region.rates, expected, rtol=1e-6)
    assert region.trials.size <= 4 * len(table)


INVALID_TABLES = {
    "the image 'absent.png'": lambda t: replace_cell(t, "image", "absent.png"),
    "line 9, column 'rate': 'inf'": lambda t: replace_cell(t, "rate", np.inf),
    "'1,234' has a comma": lambda t: replace_cell(t, "rate", "1,234"),
    "line 9, column 'neuron': the label is missing": lambda t: replace_cell(t, "neuron", ""),
    "'N1' is 'n1' elsewhere": lambda t: replace_cell(t, "neuron", "N1"),
    "'images/img1.png' and 'IMG1'": lambda t: replace_cell(t, "image", "IMG1"),
    "'a/images/img1.png' and 'b/images/img1.png'": lambda t: replace_cell(
        t.assign(image="a/" + t.image), "image", "b/images/img1.png"
    ),
    "no neuron to score.*constant": lambda t: t.assign(rate=0.1),
    "15 images. The folds need 16": lambda t: t[:90],
    "line 9, column 'trial'.* on line 8 too": lambda t: replace_cell(t, "trial", 9),
    "--neural-column neuron='tetrode'": lambda t: t.assign(tetrode=t.trial),
    "--neural-column neuron='mouse'": lambda t: t.assign(mouse=t.index < 60),
    "earlier 'Session ID'": lambda t: t.assign(**{"Session ID": t.trial}),
    "--neural-column time='time_bin'": lambda t: t.rename(columns={"trial": "time_bin"}),
    "'response' and 'fr' could": lambda t: t.rename(columns={"rate": "fr"}).assign(
        response=t.index
    ),
    "'area' and 'brain_region' could": lambda t: t.assign(area="TE", brain_region=t.neuron),
    "img1.png has several object": lambda t: replace_cell(t.assign(object="a"), "object", "b"),
    "no column 'rate'": lambda t: t.drop(columns="rate"),
    "no number in the column 'rate'": lambda t: t.assign(rate=""),
}


@pytest.mark.integration
@pytest.mark.parametrize("message", INVALID_TABLES)
def test_invalid_table_error_names_item(directory, message):
    with pytest.raises(StimulusError, match=message):
        read_rows(directory, INVALID_TABLES[message](create_table()))


@pytest.mark.parametrize("reason", ["has a constant mean rate", "was recorded on too few"])
def test_unscorable_neuron_is_omitted(directory, reason):
    extra = create_table().query("neuron == 'n1'").assign(neuron="n3")
    extra = extra.assign(rate=0) if "constant" in reason else extra[:30]
    dataset = read_rows(directory, pd.concat([create_table(), extra]))
    assert_expected_content(dataset)
    assert f"neuron n3 {reason}" in dataset.notes[0]


def test_animal_is_part_of_a_neuron_name_only_if_ids_repeat(directory):
    table = create_table()
    assert_expected_content(read_rows(directory, table.assign(monkey=table.neuron == "n1")))
    both = pd.concat([table.assign(monkey="a"), table.assign(monkey="b", rate=2 * table.rate)])
    region = read_rows(directory, both).regions["IT"]
    assert region.neurons[2:4] == ("a / n10", "b / n1")
    np.testing.assert_array_equal(region.trials, np.hstack([TRIALS, 2 * TRIALS]))


def test_ambiguous_image_name_is_rejected(directory):
    shutil.copy(directory / FILES[1], directory / "images/img1.jpg")
    with pytest.raises(StimulusError, match=r"'img1' could be .*img1\.jpg"):
        read_rows(directory, replace_cell(create_table(), "image", "img1"))


@pytest.mark.parametrize("limit", ["MAX_IMAGE_COUNT", "MAX_VALUES"])
def test_size_over_limit_is_rejected(directory, monkeypatch, limit):
    monkeypatch.setattr(experiment, limit, 19)
    with pytest.raises(StimulusError, match=r"limit .*19"):
        read_rows(directory, create_table())


def test_directory_without_responses_is_rejected(directory):
    with pytest.raises(StimulusError, match="has neither"):
        read_experiment(directory)


def create_assembly():
    """Return shuffled presentations in the layout of Brain-Score's public assembly."""
    rates = np.concatenate([TRIALS, -TRIALS], axis=1).transpose(1, 0, 2).reshape(6, -1, 1)
    coordinates = {
        "image_id": ("presentation", np.repeat([f"id{hex(99 - n)}" for n in range(20)], 2)),
        "repetition": ("presentation", [9, 10] * IMAGE_COUNT),
        "object_name": ("presentation", np.repeat(OBJECTS, 2)),
        "neuroid_id": ("neuroid", [*NEURONS, *NEURONS]),
        "region": ("neuroid", ["IT"] * 3 + ["V4"] * 3),
        "time_bin_start": ("time_bin", [70]),
    }
    assembly = xr.DataArray(rates, coordinates, ("neuroid", "presentation", "time_bin"), "rates")
    rng = np.random.default_rng(0)
    return assembly.isel(neuroid=rng.permutation(6), presentation=rng.permutation(40))


@pytest.fixture
def assembly_directory(tmp_path):
    directory = tmp_path / "majaj-hong-public"
    directory.mkdir()
    with zipfile.ZipFile(write_images(directory) / ARCHIVE, "w") as archive:
        for name in FILES:
            archive.write(directory / name, Path(name).name)
    shutil.rmtree(directory / "images")
    columns = {
        "image_id": [f"id{hex(99 - n)}" for n in range(IMAGE_COUNT)],
        "filename": [Path(name).name for name in FILES],
        "object_name": OBJECTS,
    }
    pd.DataFrame(columns)[::-1].to_csv(directory / STIMULUS_TABLE, index=False)
    create_assembly().to_netcdf(directory / ASSEMBLY)
    return directory


def test_public_split_reads_constructed_assembly(assembly_directory):
    dataset, _ = find("neural", assembly_directory.parent)
    assert_expected_content(dataset)
    np.testing.assert_array_equal(dataset.regions["V4"].trials, -TRIALS)
    assert (dataset.name, dataset.has_objects) == ("majaj-hong-public", True)
    assert "untried" in dataset.notes[0]


@pytest.mark.parametrize("name", [ASSEMBLY, ARCHIVE])
def test_truncated_public_file_is_named(assembly_directory, name):
    (assembly_directory / name).write_bytes((assembly_directory / name).read_bytes()[:500])
    found, (reason,) = find_all("neural", assembly_directory)
    assert not found
    assert name in reason


@pytest.mark.integration
@pytest.mark.parametrize(
    "transform",
    [
        lambda a: a.rename(image_id="stimulus_id").squeeze().T,
        lambda a: a.reset_coords(),
        lambda a: a.drop_vars("object_name"),
        lambda a: a.assign_coords(image_id=a.image_id.astype("S"), region=a.region.astype("S")),
        lambda a: a.isel(neuroid=a.region == "IT").drop_vars("region").assign_coords(region="IT"),
    ],
)
@pytest.mark.parametrize("is_extracted", [False, True])
def test_assembly_layouts_are_read_beside_stray_files(assembly_directory, transform, is_extracted):
    transform(create_assembly()).to_netcdf(assembly_directory / ASSEMBLY)
    if is_extracted:
        write_images(assembly_directory)
    (assembly_directory / "notes.csv").write_bytes(b"\xff")
    (assembly_directory / "partial.zip").write_bytes(b"\xff")
    (assembly_directory / "unrelated.csv").write_text("image_id,filename\nother,other.png\n")
    dataset = read_experiment(assembly_directory)
    assert_expected_content(dataset)
    assert [picture.object for picture in dataset.pictures] == OBJECTS


INVALID_ASSEMBLIES = {
    "each time bin needs": lambda a: xr.concat([a, a], "time_bin"),
    "no column for the image": lambda a: a.drop_vars("image_id"),
    "over presentation and neuroid": lambda a: a.rename(neuroid="unit"),
    "'region' must lie along neuroid": lambda a: a.assign_coords(region=a.object_name),
    "lacks the stimulus other": lambda a: a.assign_coords(
        image_id=a.image_id.where(a.object_name == "car", "other")
    ),
    "several object labels": lambda a: a.assign_coords(object_name=a.repetition),
    "infinite": lambda a: a.where(a.repetition == 9, np.inf),
}


@pytest.mark.integration
@pytest.mark.parametrize("message", INVALID_ASSEMBLIES)
def test_invalid_assembly_error_names_item(assembly_directory, message):
    INVALID_ASSEMBLIES[message](create_assembly()).to_netcdf(assembly_directory / ASSEMBLY)
    with pytest.raises(StimulusError, match=message):
        read_experiment(assembly_directory)


def test_neuroids_with_one_id_are_not_merged(assembly_directory):
    create_assembly().drop_vars("region").to_netcdf(assembly_directory / ASSEMBLY)
    assert read_experiment(assembly_directory).regions["IT"].neurons[:2] == ("n1", "n1 #2")


def test_conflicting_stimulus_tables_are_rejected(assembly_directory):
    text = (assembly_directory / STIMULUS_TABLE).read_text()
    (assembly_directory / "old.csv").write_text(text.replace("img0", "img1"))
    with pytest.raises(StimulusError, match=r"'id0x63' has conflicting rows in old\.csv"):
        read_experiment(assembly_directory)


def test_second_image_archive_is_rejected(assembly_directory):
    shutil.copy(assembly_directory / ARCHIVE, assembly_directory / "blurred.zip")
    with pytest.raises(StimulusError, match=r"blurred\.zip"):
        read_experiment(assembly_directory)


@pytest.mark.integration
def test_documented_example_reads_experiment(run_page, tmp_path, no_report, monkeypatch):
    monkeypatch.setattr("itbench.execution.executor.LocalExecutor", lambda _: ThreadPoolExecutor(1))
    scores, shape = run_page("docs/neural-data.md", tmp_path)
    assert shape == "(16, 1, 2) 1.5\n"
    (predictivity,) = (line.split()[2] for line in scores.splitlines() if " predictivity " in line)
    assert float(predictivity) > 0.8

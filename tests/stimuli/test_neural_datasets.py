"""The neural types, and the readers of published recordings against independent references."""

import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import loadmat
from scipy.spatial.distance import squareform

from itbench_stimuli import (
    DATASETS,
    NeuralDataset,
    NeuralRegion,
    StimulusError,
    bundled,
    find,
    find_all,
)

NAMES = ["majaj-hong-640", "cowley-v4", "kalfas-shapes", "kriegeskorte-92"]


@pytest.fixture(scope="module")
def datasets(shared):
    found, skipped = find_all("neural", shared)
    assert not skipped
    return {dataset.name: dataset for dataset in found}


def test_rates_average_recorded_trials():
    region = NeuralRegion(np.array([[[1, 2, np.nan], [np.nan] * 3]]), ("a", "b"))
    np.testing.assert_array_equal(region.rates, [[1.5, np.nan]])
    assert NeuralRegion(rdms=np.ones((2, 3))).rates is None


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "either trials or rdms"),
        ({"trials": np.ones((3, 1, 1)), "rdms": np.ones((1, 3))}, "either trials or rdms"),
        ({"trials": np.ones((3, 1)), "neurons": ("a",)}, r"expected \(image, 1, trial\)"),
        ({"trials": np.ones((3, 2, 1)), "neurons": ("a",)}, r"expected \(image, 1, trial\)"),
        ({"rdms": np.ones(3)}, r"expected \(subject, pair\)"),
        ({"trials": np.ones((4, 1, 1)), "neurons": ("a",)}, "IT has 4 entries"),
        ({"rdms": np.ones((1, 9))}, "IT has 9 entries"),
    ],
)
def test_invalid_region_is_rejected(fields, message):
    with pytest.raises(ValueError, match=message):
        NeuralDataset("", bundled("faces").objects["1"][:3], {"IT": NeuralRegion(**fields)})


def test_repeated_picture_and_short_label_are_rejected():
    pictures = bundled("faces").objects["1"][:2]
    with pytest.raises(ValueError, match="repeated: 1/1_01"):
        NeuralDataset("", pictures * 2, {})
    with pytest.raises(ValueError, match="label size has 1 entries"):
        NeuralDataset("", pictures, {}, labels={"size": [1]})


@pytest.mark.integration
def test_files_match_source_list(shared):
    sources = pd.read_csv(shared / "neural/sources.csv").itertuples()
    assert {
        (f"{name.replace('-', '_')}/{file.name}", file.checksum, file.url)
        for name in NAMES
        for file in DATASETS[name].files
    } == {(row.path, f"sha256:{row.sha256}", row.url) for row in sources}


@pytest.mark.integration
@pytest.mark.parametrize("name", NAMES)
def test_dataset_is_found_in_own_directory_with_credit(shared, datasets, name):
    (dataset,), _ = find_all("neural", shared / "neural" / name.replace("-", "_"))
    assert list(datasets) == NAMES
    assert (dataset.name, dataset.credit) == (name, DATASETS[name].citation)
    assert dataset.bibtex.startswith("@article")
    images = [picture.load() for picture in dataset.pictures]
    assert {(image.shape, image.dtype.name) for image in images} == {((256, 256), "uint8")}
    assert len({image.tobytes() for image in images}) == len(images)


@pytest.mark.integration
def test_majaj_hong_join_matches_oracle(shared, datasets):
    oracle = pd.read_csv(shared / "oracles/majaj_hong_640_index.csv")
    expected = np.load(shared / "neural/majaj_hong_640/IT.npy")[oracle.it_row_index]
    np.testing.assert_allclose(datasets[NAMES[0]].regions["IT"].rates, expected, rtol=1e-6)
    for dataset in map(datasets.get, NAMES[:2]):
        assert dataset.has_objects
        assert [picture.name for picture in dataset.pictures] == oracle.image.tolist()
        assert list(dataset.labels["variation"]) == oracle["var"].tolist()
        objects = pd.Series([picture.object for picture in dataset.pictures])
        assert objects.factorize()[0].tolist() == oracle.obj.factorize()[0].tolist()


@pytest.mark.integration
def test_archived_image_fills_frame(shared, datasets):
    picture = datasets["cowley-v4"].pictures[100]
    with zipfile.ZipFile(shared / "neural/cowley_v4/images_210325.zip") as archive:
        expected = Image.open(archive.open(picture.name)).convert("L").resize((256, 256))
    np.testing.assert_array_equal(picture.load(), expected)


@pytest.mark.integration
def test_cowley_trials_match_file(shared, datasets):
    expected = np.load(shared / "neural/cowley_v4/responses_210325.npy").transpose(1, 0, 2)
    np.testing.assert_allclose(datasets["cowley-v4"].regions["V4"].trials, expected, rtol=1e-6)


@pytest.mark.integration
def test_kalfas_counts_match_oracle(shared, datasets):
    oracle = pd.read_csv(shared / "oracles/kalfas_spike_counts.csv")
    dataset = datasets["kalfas-shapes"]
    expected = oracle[[picture.path.stem for picture in dataset.pictures]].T
    np.testing.assert_allclose(dataset.regions["IT"].rates, expected)
    assert expected.shape == (64, len(set(dataset.regions["IT"].neurons))) == (64, 119)
    assert not dataset.has_objects


@pytest.mark.integration
def test_kriegeskorte_rdms_match_files(shared, datasets):
    directory, regions = shared / "neural/kriegeskorte_92", datasets["kriegeskorte-92"].regions
    sessions = loadmat(directory / "92_brainRDMs.mat")["RDMs"]["RDM"].squeeze()
    expected = [squareform((first + second) / 2, checks=False) for first, second in sessions]
    np.testing.assert_allclose(regions["human IT"].rdms, expected)
    supplement = loadmat(directory / "Kriegeskorte_Neuron2008_supplementalData.mat")
    macaque, human = map(np.ravel, supplement["RDMs_mIT_hIT_fig1"]["RDM"].ravel())
    np.testing.assert_array_equal(regions["IT"].rdms, [macaque])
    # The paper's group RDM has the same order of images as the subjects' RDMs.
    assert np.corrcoef(human, regions["human IT"].rdms.mean(axis=0))[0, 1] > 0.9


@pytest.mark.parametrize("name", [*NAMES, "majaj-hong-public"])
def test_partial_copy_is_skipped_with_file_name(tmp_path, name):
    first_file, *_, last_file = DATASETS[name].files
    path = tmp_path / name / last_file.name
    path.parent.mkdir(parents=True)
    path.write_bytes(b"truncated")
    found, (reason,) = find_all("neural", tmp_path)
    assert not found
    assert f"Skipped {name}" in reason
    assert first_file.name in reason
    with pytest.raises(StimulusError, match=first_file.name):
        find("neural", tmp_path)


@pytest.mark.integration
def test_damaged_copy_does_not_hide_complete_copy(shared, tmp_path):
    for parent in ("a", "b"):
        target = tmp_path / parent / "cowley-v4"
        shutil.copytree(shared / "neural/cowley_v4", target, copy_function=shutil.copyfile)
    (tmp_path / "a/cowley-v4/images_210325.zip").write_bytes(b"truncated")
    (dataset,), skipped = find_all("neural", tmp_path)
    assert dataset.pictures[0].path.is_relative_to(tmp_path / "b")
    assert not skipped


@pytest.mark.integration
def test_renamed_copy_is_recognised_by_checksum(shared, tmp_path):
    for file in DATASETS["cowley-v4"].files:
        shutil.copyfile(shared / "neural/cowley_v4" / file.name, tmp_path / file.name)
    assert find("neural", tmp_path)[0].name == "cowley-v4"


def test_unrelated_file_with_published_name_is_ignored(tmp_path):
    np.save(tmp_path / "IT.npy", np.arange(3))
    assert find_all("neural", tmp_path) == ([], [])

"""The calibration split shares no image or item with the test split or with pretraining."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.distance import pdist

from itbench.conditions.selection import build_plan
from itbench.conditions.splits import list_calibration_objects, select_neural_split
from itbench.core.condition import ConditionUnavailableError
from itbench.core.hashing import compute_stimulus_id
from itbench.core.names import Split
from itbench.core.pretraining import Pretraining
from itbench.errors import InputError
from itbench_stimuli import BUNDLED_KINDS, GREY, NeuralDataset, NeuralRegion, Source, bundled
from itbench_stimuli.procedural import ProceduralSequence

SPLITS = (Split.CALIBRATION, Split.TEST)


def list_images(plan):
    """Return the stimulus ids of a plan, except that of a blank image."""
    blank_id = compute_stimulus_id(np.full((256, 256), GREY, np.uint8))
    return {key for condition in plan.conditions[0] for key in condition.images} - {blank_id}


def list_items(plan):
    return {(c.source, name) for c in plan.conditions[0] for name in c.table.object}


def write_objects(directory, count):
    rng = np.random.default_rng(0)
    for number in range(1, count + 1):
        (directory / str(number)).mkdir()
        for index in range(4):
            pixels = rng.integers(256, size=(8, 8), dtype=np.uint8)
            Image.fromarray(pixels).save(directory / str(number) / f"{index}.png")
    return {"categories": directory}


@pytest.mark.parametrize("kind", BUNDLED_KINDS)
def test_bundled_splits_have_equal_sizes_and_no_common_object(kind):
    calibration, test = (bundled(kind, split).objects for split in SPLITS)
    assert not calibration.keys() & test.keys()
    assert list(map(len, calibration.values())) == list(map(len, test.values()))


@pytest.mark.integration
def test_bundled_calibration_images_are_in_neither_test_nor_pretraining():
    # One condition of each bundled set, and the one that takes further objects.
    names = ["novel-view", "novel-objects", "novel-lighting", "exemplars-5", "scramble"]
    names += ["jittered", "crossed-cups"]
    calibration, test = (build_plan(conditions=names, split=split) for split in SPLITS)
    assert [c.name for c in calibration.conditions[0]] == [c.name for c in test.conditions[0]]
    assert not calibration.image_files & test.image_files
    assert not list_images(calibration) & list_images(test)
    frames = ProceduralSequence(64).read_episodes(0, 64)
    assert not list_images(calibration) & set(map(compute_stimulus_id, frames))


@pytest.mark.integration
def test_calibration_image_in_pretraining_frames_is_rejected(tmp_path):
    (tmp_path / "clip").mkdir()
    picture = bundled("faces", "calibration").objects["17"][0]
    (tmp_path / "clip" / "1.png").write_bytes(picture.path.read_bytes())
    options = {"objects": "17-18", "split": "calibration"}
    with pytest.raises(InputError, match="17_01"):
        build_plan(conditions="novel-faces", pretraining=Pretraining(frames=tmp_path), **options)


@pytest.mark.integration
def test_real_splits_share_no_image_or_object(shared):
    conditions = ["novel-size", "novel-faces", "crossed-cups", "exemplars-5"]
    calibration = build_plan((), conditions, shared / "data", split="calibration")
    test = build_plan((), [*conditions, "novel-objects"], shared / "data")
    assert not list_items(calibration) & list_items(test)
    assert not list_images(calibration) & list_images(test)
    objects = {name: source.objects for name, source in calibration.sources.items()}
    assert objects["coil-20"] == objects["orl"] == ["17", "18", "19", "20"]
    assert "eth-80" not in objects and len(test.sources["eth-80"].objects) == 10
    assert objects["bundled-calibration-categories"] == ["bottle", "saucepan"]
    assert any(note.startswith("coil-20 has 4 calibration") for note in calibration.notes)


@pytest.mark.integration
def test_neural_splits_are_halves_of_each_data_set(shared):
    calibration, test, whole = (
        build_plan("neural", data=shared / "neural", split=split) for split in Split
    )
    assert not list_images(calibration) & list_images(test)
    assert list_images(calibration) | list_images(test) == list_images(whole)
    assert [len(c.table) for c in calibration.conditions[0]] == [320, 320, 32, 46]
    held_out, all_images = test.conditions[0][0], whole.conditions[0][0]
    is_v6 = (all_images.table.variation == "V6").to_numpy()
    assert list(held_out.table.stimulus_id) == list(all_images.table.stimulus_id[is_v6])
    assert (held_out.recordings["IT"].rates == all_images.recordings["IT"].rates[is_v6]).all()


def test_calibration_objects_exclude_preferred_and_following_objects():
    pictures = bundled("faces").objects["1"]
    objects = {str(number): pictures for number in range(1, 41)}
    source = Source("example", objects, preferred=tuple(map(str, range(21, 29))))
    # The test split takes 21 to 28, then 1 to 8, and 29 to 36 for novel-objects.
    expected = [*range(9, 21), *range(37, 41)]
    assert list_calibration_objects("turntable", source, [0, 16]) == list(map(str, expected))


@pytest.mark.integration
def test_own_images_are_split_by_object(tmp_path):
    suites = write_objects(tmp_path, 5)
    calibration, test = (build_plan(suites, split=split) for split in SPLITS)
    assert list_items(test) == {(tmp_path.name, "1"), (tmp_path.name, "2")}
    assert list_items(calibration) == {(tmp_path.name, "3"), (tmp_path.name, "4")}
    named = build_plan(suites, objects="4-5", split="calibration")
    assert named.sources[tmp_path.name].objects == ["4", "5"]
    with pytest.raises(InputError, match=r"test objects of .*: 2\. .* are: 3, 4, 5"):
        build_plan(suites, objects="2-3", split="calibration")


def test_own_images_without_calibration_objects_are_rejected(tmp_path):
    with pytest.raises(InputError, match="1 calibration object"):
        build_plan(write_objects(tmp_path, 3), split="calibration")


def test_unknown_split_is_rejected():
    with pytest.raises(InputError, match="calibration"):
        build_plan(split="calibraton")


@given(mask=st.lists(st.booleans(), min_size=10, max_size=10).filter(any))
def test_neural_split_keeps_each_images_responses_and_dissimilarities(mask):
    rates = np.random.default_rng(0).random((10, 2))
    pictures = bundled("faces").objects["1"]
    regions = {
        "IT": NeuralRegion(rates[..., None], ("a", "b")),
        "V4": NeuralRegion(rdms=pdist(rates)[None]),
    }
    whole = NeuralDataset("example", pictures, regions, labels={"index": range(10)})
    names = [picture.name for picture, flag in zip(pictures, mask, strict=True) if flag]
    for split, indices in zip(SPLITS, map(np.flatnonzero, (mask, ~np.array(mask))), strict=True):
        selected = select_neural_split(replace(whole, calibration_images=names), split)
        assert selected.pictures == tuple(pictures[index] for index in indices)
        assert selected.labels["index"] == indices.tolist()
        assert np.array_equal(selected.regions["IT"].rates, rates[indices])
        assert np.array_equal(selected.regions["V4"].rdms[0], pdist(rates[indices]))


def test_neural_data_set_without_calibration_images_is_all_test():
    pictures = bundled("faces").objects["1"][:3]
    dataset = NeuralDataset("example", pictures, {"IT": NeuralRegion(rdms=np.ones((1, 3)))})
    assert select_neural_split(dataset, Split.TEST) is dataset
    with pytest.raises(ConditionUnavailableError, match="no calibration images"):
        select_neural_split(dataset, Split.CALIBRATION)
    with pytest.raises(ValueError, match="unknown names: absent"):
        replace(dataset, calibration_images=["absent"])

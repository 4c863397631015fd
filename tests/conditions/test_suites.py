from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from itbench import InputError
from itbench.conditions.selection import build_plan
from itbench.core.names import Extent
from itbench_stimuli import GREY


@pytest.fixture(scope="module")
def conditions():
    return {condition.name: condition for condition in build_plan(extent=Extent.FULL).conditions[0]}


def get_values(condition, probe):
    table = condition.table
    return table.value[(table.probe == probe) & (table.object == table.object[0])].tolist()


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "epochs", "counts"),
    [
        ("exemplars-5", 50, {"train": 10, "held-out": 60}),
        ("exemplars-30", 50, {"train": 60, "held-out": 60}),
        ("views-4", 50, {"train": 32, "held-out": 128}),
        ("views-9", 50, {"train": 72, "held-out": 144, "midway": 72}),
        ("views-18", 50, {"train": 144, "held-out": 144}),
        ("novel-objects", 20, {"familiar": 72, "train": 72, "held-out": 144}),
        ("position", 20, {"train": 200, "held-out": 128}),
        *((n, 20, {"train": 40, "held-out": 32}) for n in ("size", "rotation", "contrast")),
        ("lighting", 20, {"train": 40, "held-out": 32}),
        ("lettering", 10, {"train": 8, "held-out": 8}),
        ("jittered", 10, {"train": 64, "held-out": 64}),
    ],
)
def test_conditions_have_protocol_sizes(conditions, name, epochs, counts):
    assert Counter(conditions[name].table.probe) == counts
    assert conditions[name].phases[0].epochs == epochs


@pytest.mark.integration
def test_views_match_paper_angles(conditions):
    assert get_values(conditions["views-9"], "train") == list(range(0, 360, 40))
    assert get_values(conditions["views-9"], "midway") == list(range(20, 360, 40))
    assert get_values(conditions["views-4"], "held-out") == [
        a for a in range(10, 360, 20) if a % 90
    ]


@pytest.mark.integration
@pytest.mark.parametrize("name", ["position", "size", "rotation", "jittered", "swap", "swap-size"])
def test_transforms_do_not_clip_objects(conditions, name):
    for image in conditions[name].images.values():
        assert (image[[0, -1]] == GREY).all()
        assert (image[:, [0, -1]] == GREY).all()


@pytest.mark.integration
def test_probes_of_faces_are_made_from_held_out_images(conditions):
    files = conditions["scramble"].table.groupby("probe").file.agg(set)
    assert files["scrambled"] == files["parts"] == files["held-out"]
    assert files["scrambled-train"] == files["train"]
    assert not files["train"] & files["held-out"]


@pytest.mark.integration
def test_models_never_train_on_novel_objects(conditions):
    condition = conditions["novel-objects"]
    trained_objects = condition.table.object[np.concatenate(condition.generate_episodes(0)[0])]
    assert not set(trained_objects) & set(
        condition.table.object[condition.table.probe == "held-out"]
    )


@pytest.mark.integration
@given(seed=st.integers(0, 99))
def test_epoch_presents_each_object_once_and_shuffle_preserves_frames(conditions, seed):
    condition = conditions["size"]
    (ordered,), (shuffled,) = (
        condition.generate_episodes(seed),
        condition.generate_episodes(seed, "shuffled"),
    )
    objects = condition.table.object.to_numpy()
    assert all(len(set(objects[episode])) == 1 for episode in ordered)
    assert sorted(np.concatenate(ordered[:8])) == list(
        np.flatnonzero(condition.table.probe == "train")
    )
    assert list(map(len, shuffled)) == list(map(len, ordered))
    assert sorted(np.concatenate(shuffled)) == sorted(np.concatenate(ordered))
    assert np.mean([len(set(objects[episode])) for episode in shuffled]) > 3


@pytest.mark.integration
def test_swap_changes_identity_only_at_swapped_value(conditions):
    table, phases = conditions["swap"].table, conditions["swap"].generate_episodes(0)
    assert [len(episodes) // 16 for episodes in phases[1:]] == [5, 5, 10, 20]
    for first, second in phases[1]:
        assert table.probe[second] == "centre"
        assert table.pair[first] == table.pair[second]
        assert (table.object[first] != table.object[second]) == (table.probe[first] == "swapped")


@pytest.mark.integration
def test_only_categories_are_resampled_for_each_seed():
    first, second = build_plan(conditions=["exemplars-5", "size"], seeds=2).conditions
    assert first[0].digest != second[0].digest
    assert first[1] is second[1]


@pytest.mark.integration
def test_object_ids_apply_to_all_suites_or_to_one():
    object_ids = ["9-11,13", "categories=HAT,beer-mug"]
    sources = build_plan(
        conditions=["exemplars-5", "lighting", "scramble"], objects=object_ids
    ).sources
    assert sources["bundled-heads"].objects == ["9", "10", "11", "13"]
    assert sources["bundled-categories"].objects == ["hat", "beer-mug"]


def write_object_images(directory, counts):
    rng = np.random.default_rng(0)
    for name, count in counts.items():
        (directory / name).mkdir()
        for index in range(count):
            image = Image.fromarray(rng.integers(256, size=(20, 30), dtype=np.uint8))
            image.save(directory / name / f"img{index}.png")
    return directory


@pytest.mark.integration
def test_conditions_adapt_to_available_views(tmp_path):
    plan = build_plan(
        {"turntable": write_object_images(tmp_path, {"a": 8, "b": 11})}, extent=Extent.FULL
    )
    (views,) = [c for c in plan.conditions[0] if c.name.startswith("views")]
    assert (views.name, views.roles) == ("views-4", ("view", "sparseness"))
    assert Counter(views.table.probe) == {"train": 8, "held-out": 11}
    assert "Skipped views-18: it needs 36 views per object, not 8." in plan.notes


@pytest.mark.integration
def test_unselected_object_may_have_too_few_images(tmp_path):
    plan = build_plan(
        {"turntable": write_object_images(tmp_path, {"a": 4, "b": 4, "c": 1})},
        objects="a,b",
        extent=Extent.FULL,
    )
    assert any(note.startswith("Skipped novel-objects") for note in plan.notes)


@pytest.mark.integration
@pytest.mark.parametrize("suite", ["turntable", "faces", "categories", "cups"])
def test_training_test_duplicate_error_names_both_files(tmp_path, suite):
    write_object_images(tmp_path, {"a": 4, "b": 4})
    for index in (1, 2, 3):
        (tmp_path / f"b/img{index}.png").write_bytes((tmp_path / "b/img0.png").read_bytes())
    with pytest.raises(InputError, match=r"both training and test: b/img\d.png and b/img\d.png"):
        build_plan({suite: tmp_path})


@pytest.mark.integration
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"suites": "face"}, "Did you mean 'faces'"),
        ({"suites": "views-9"}, "--condition views-9"),
        ({"suites": ["faces=a", "faces=b"]}, "one directory"),
        ({"conditions": "views9"}, "Did you mean 'views-9'"),
        ({"conditions": "real-cups"}, "needs a real-cups data set"),
        ({"suites": "faces", "objects": "15-17"}, "Unknown object of bundled-heads '17'"),
        ({"suites": "faces", "objects": "3"}, "At least two"),
        ({"suites": "faces", "objects": "1-999999999"}, "limit of 200"),
        ({"data": "nowhere"}, "no data directory nowhere"),
        ({"seeds": 0}, "from 1 to 100"),
    ],
)
def test_invalid_options_raise_input_error(options, message):
    with pytest.raises(InputError, match=message):
        build_plan(**options)


@pytest.mark.integration
def test_cups_path_adds_real_cups_condition(tmp_path):
    write_object_images(tmp_path, {"a": 8, "b": 8})
    for suites, extra in (("cups", []), ({"cups": tmp_path}, ["real-cups"])):
        names = [condition.name for condition in build_plan(suites).conditions[0]]
        assert names == ["crossed-cups", "lettering", "jittered", *extra]


def test_data_directory_without_known_dataset_is_rejected(tmp_path):
    with pytest.raises(InputError, match="none of the known data sets"):
        build_plan(data=tmp_path)


@pytest.mark.integration
def test_real_datasets_replace_renders_and_skipped_dataset_is_noted(shared):
    names = ["exemplars-5", "size", "lighting", "scramble", "real-cups"]
    plan = build_plan(conditions=names, data=shared / "data")
    assert list(plan.sources) == ["caltech-256", "coil-20", "bundled-lighting", "orl", "eth-80"]
    assert any("aloi" in note for note in plan.notes)

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from itbench.conditions.selection import build_plan


def build_condition(name, **options):
    (condition,) = build_plan(conditions=name, **options).conditions[0]
    return condition


@pytest.mark.integration
def test_combined_covers_its_ranges_on_distinct_backgrounds():
    condition = build_condition("combined")
    table = condition.table
    assert condition.frozen and table.object.nunique() == 16
    for values, limit in ((table.dx, 32), (table.dy, 32), (table.degrees, 45)):
        assert -limit <= values.min() < -0.9 * limit and 0.9 * limit < values.max() <= limit
    assert [table.scale.min(), table.scale.max()] == pytest.approx([0.354, 0.707], abs=0.01)
    angles = table.file.str.extract(r"_(\d+)\.png")[0].astype(int)
    assert set((angles + 180) % 360 - 180) == set(range(-40, 41, 10))
    assert set(table.file[table.probe == "train"]).isdisjoint(table.file[table.probe == "held-out"])
    borders = np.array([image[:8] for image in condition.images.values()])
    assert len(np.unique(borders, axis=0)) == len(table)
    assert borders.std() == pytest.approx(25, abs=2)


def test_named_objects_are_not_extended():
    assert list(build_condition("novel-size", objects="3,5").table.object.unique()) == ["3", "5"]


@pytest.mark.integration
def test_novel_condition_has_the_images_of_its_familiar_one():
    novel, familiar = (build_condition(name, objects="1-2") for name in ("novel-size", "size"))
    assert novel.table.equals(familiar.table)
    assert (novel.frozen, familiar.frozen) == (True, False)


@pytest.mark.integration
@pytest.mark.parametrize("name", ["novel-faces", "cluttered-faces", "rearranged"])
def test_faces_are_tested_on_other_photographs(name):
    table = build_condition(name, objects="1-2").table
    files = table.groupby("probe").file.agg(set)
    assert len(files["train"]) == len(files["held-out"]) == 10
    assert files["train"].isdisjoint(files["held-out"]) and table.stimulus_id.is_unique


@pytest.mark.integration
def test_every_photograph_has_every_arrangement_with_its_own_transform():
    table = build_condition("rearranged", objects="1-2").table
    counts = pd.crosstab(table.file, table.arrangement)
    assert counts.shape == (20, 4) and (counts == 1).all(axis=None)
    assert not table.duplicated(["dx", "dy"]).any()


@pytest.mark.integration
@pytest.mark.parametrize("cup_count", [2, 5])
def test_crossed_cups_are_tested_only_with_the_names_of_other_cups(tmp_path, cup_count):
    rng = np.random.default_rng(0)
    for cup, view in np.ndindex(cup_count, 4):
        (tmp_path / str(cup)).mkdir(exist_ok=True)
        pixels = rng.integers(256, size=(8, 8), dtype=np.uint8)
        Image.fromarray(pixels).save(tmp_path / str(cup) / f"{view}.png")
    table = build_condition("crossed-cups", suites={"cups": tmp_path}).table
    training, test = (table[table.probe == probe] for probe in ("train", "held-out"))
    assert (training.lettering == "").groupby(training.object).mean().eq(0.5).all()
    own_names = training[training.lettering != ""].groupby("object").lettering.agg(set)
    all_names = set.union(*own_names)
    assert len(all_names) == cup_count and set(training.file).isdisjoint(test.file)
    for cup, names in test.groupby("object").lettering.agg(set).items():
        assert names == all_names - own_names[cup]

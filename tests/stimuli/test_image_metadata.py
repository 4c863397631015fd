import numpy as np
import pytest
from PIL import Image

from itbench.conditions.selection import build_plan
from itbench_stimuli import StimulusError, open_source
from itbench_stimuli.image_metadata import sort_views

CONDITIONS = {
    "turntable": "views-9",
    "faces": "scramble",
    "categories": "exemplars-15",
    "cups": "real-cups",
}


def write_images(directory, pattern, labels="ab"):
    """Write 7 images per label, of which indices 0 and 3 are test images; return table rows."""
    rng, rows = np.random.default_rng(0), []
    for label in labels:
        for index in range(7):
            split = "test" if index in (0, 3) else "train"
            name = pattern.format(label=label, index=index, split=split)
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(rng.integers(0, 255, (8, 8), np.uint8)).save(directory / name)
            rows.append((name, label, split, index))
    return rows


def write_table(directory, header, format_cells):
    rows = write_images(directory, "{label}/{index}.png")
    lines = [f"{name},{label},{format_cells(split, index)}" for name, label, split, index in rows]
    (directory / "list.csv").write_text("\n".join([f"file,label,{header}", *lines]))
    return directory / "list.csv"


@pytest.mark.parametrize(
    "stems",
    [
        "v_-150 v_-30 v_0 v_30 v_180",
        "v-060 v-030 v+000 v+030",
        "v--60 v--30 v-0 v-30",
        "v-1 v-2 v-10",
        "-7.5 -7.25 0 7 7.25 7.5",
        "o1_m60 o1_m30 o1_0 o1_p30",
        "1.1 1.2 1.9 1.10",
    ],
)
def test_views_sort_in_rotation_order(stems):
    expected = [f"{stem}.png" for stem in stems.split()]
    assert sort_views(reversed(expected)) == expected


@pytest.mark.integration
@pytest.mark.parametrize("suite", CONDITIONS)
@pytest.mark.parametrize("layout", ["table", "{split}/{label}", "{label}/{split}"])
def test_conditions_follow_user_split(tmp_path, suite, layout):
    path = tmp_path
    if layout == "table":
        path = write_table(tmp_path, "Split", lambda split, index: split.title())
    else:
        write_images(tmp_path, layout + "/{index}.png")
    table = build_plan({suite: path}, CONDITIONS[suite]).conditions[0][0].table
    indices = table.file.str[-5].astype(int)
    assert set(table.object) == {"a", "b"}
    assert set(indices[table.probe == "held-out"]) == {0, 3}
    assert set(indices[table.probe == "train"]) <= {1, 2, 4, 5, 6}


def test_angle_column_sets_order_and_values(tmp_path):
    table = write_table(tmp_path, "Angle (deg)", lambda split, index: 90 - 30 * index)
    pictures = open_source("turntable", table).objects["a"]
    assert [picture.name for picture in pictures] == [f"a/{6 - i}.png" for i in range(7)]
    assert [picture.value for picture in pictures] == [270, 300, 330, 0, 30, 60, 90]


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("split", "{index}", "'split' has '0'"),
        ("split", "train", "'split' must mark both"),
        ("angle", "x{index}", "'angle' has 'x0'"),
        ("angle,frame", "{index},-{index}", "different view orders"),
    ],
)
def test_ambiguous_column_is_named(tmp_path, header, cells, message):
    table = write_table(tmp_path, header, lambda split, index: cells.format(index=index))
    with pytest.raises(StimulusError, match=message):
        open_source("turntable", table)


def test_conflicting_label_aliases_are_rejected(tmp_path):
    table = write_table(tmp_path, "category", lambda split, index: index % 2)
    assert list(open_source("categories", table).objects) == ["a", "b"]
    table.write_text(table.read_text().replace("file,label", "file,object"))
    with pytest.raises(StimulusError, match="'object' and 'category'"):
        open_source("categories", table)


def test_sources_with_same_base_name_stay_distinct(tmp_path):
    paths = {suite: tmp_path / suite / "images" for suite in ("turntable", "faces")}
    for path, labels in zip(paths.values(), ("ab", "xyz"), strict=True):
        write_images(path, "{label}/{index}.png", labels)
    plan = build_plan(paths, ["views-9", "scramble"])
    objects = {name: "".join(source.objects) for name, source in plan.sources.items()}
    assert objects == {"images (turntable)": "ab", "images (faces)": "xyz"}
    assert [condition.source for condition in plan.conditions[0]] == list(objects)

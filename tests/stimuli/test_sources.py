import pickle

import pytest
from PIL import Image

from itbench_stimuli import StimulusError, find, open_source

ETH_VIEWS = [0, 22, 45, 68, 90, 112, 135, 158, 180, 202, 225, 248, 270, 292, 315, 338]
FIRST_EIGHT_IDS = [str(number) for number in range(1, 9)]


def create_files(directory, names):
    """Create empty files, which suffice because listing a source decodes no image."""
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()


def list_coil_files(objects=range(1, 9), step=1):
    return [f"obj{n}__{view * step}.png" for n in objects for view in range(72)]


def list_aloi_files(objects):
    return [f"png2/{n}/{n}_r{view}.png" for n in objects for view in range(0, 360, 5)]


def get_file_names(source):
    return {key: [picture.name for picture in value] for key, value in source.objects.items()}


@pytest.mark.integration
@pytest.mark.parametrize(
    "relative_path", ["coil-20", "COIL-20-proc", "coil-20/coil-20-proc", "x/coil20", "."]
)
def test_dataset_is_found_in_each_archive_layout(tmp_path, relative_path):
    create_files(
        tmp_path / relative_path, [*list_coil_files(range(1, 11)), "._obj1__0.png", "convert.pl"]
    )
    source, skipped = find("turntable", tmp_path)
    assert (source.name, skipped, source.notes, source.stand_in) == ("coil-20", [], (), False)
    assert list(source.objects) == [*FIRST_EIGHT_IDS, "9", "10"]
    assert [picture.value for picture in source.objects["2"]] == list(range(0, 360, 5))
    assert source.objects["2"][10].name == "obj2__10.png"
    assert find("faces", tmp_path) == (None, [])


def test_coil_100_is_detected_by_degree_numbering(tmp_path):
    create_files(tmp_path, list_coil_files(step=5))
    source = open_source("turntable", tmp_path)
    assert source.name == "coil-100"
    assert (source.objects["1"][10].name, source.objects["1"][10].value) == ("obj1__50.png", 50)


def test_aloi_is_preferred_with_eight_complete_objects(tmp_path):
    create_files(tmp_path / "coil-20", list_coil_files())
    create_files(tmp_path / "aloi", list_aloi_files(range(1, 8)))
    source, (reason,) = find("turntable", tmp_path)
    assert source.name == "coil-20"
    assert "aloi has 7 of the 8 complete objects" in reason
    create_files(tmp_path / "aloi", list_aloi_files([156]))
    source, skipped = find("turntable", tmp_path)
    assert (source.name, source.preferred, skipped) == ("aloi", ("156",), [])
    assert source.notes == ()


def test_missing_image_in_first_objects_is_error(tmp_path):
    create_files(tmp_path / "coil-20", set(list_coil_files(range(1, 11))) - {"obj3__7.png"})
    with pytest.raises(StimulusError, match="object 3 has 1 of 72 images missing, numbered 7"):
        find("turntable", tmp_path)


def test_incomplete_later_object_and_absent_object_are_noted(tmp_path):
    create_files(tmp_path / "coil-20", set(list_coil_files(range(2, 12))) - {"obj11__7.png"})
    source, _ = find("turntable", tmp_path)
    assert list(source.incomplete) == ["11"]
    assert "11" not in source.objects
    assert "skipped object 11" in source.notes[0]
    assert "no object 1." in source.notes[1]


def test_empty_dataset_directory_is_error(tmp_path):
    (tmp_path / "att_faces").mkdir()
    with pytest.raises(StimulusError, match="att_faces contains none of its files"):
        find("faces", tmp_path)
    with pytest.raises(StimulusError, match="nowhere"):
        find("faces", tmp_path / "nowhere")


def test_caltech_classes_are_named_and_exclude_clutter(tmp_path):
    classes = ["001.ak47", "010.beer-mug", "051.cowboy-hat", "257.clutter"]
    create_files(tmp_path / "256_ObjectCategories", [f"{c}/{c[:3]}_0001.jpg" for c in classes])
    source, _ = find("categories", tmp_path)
    assert list(source.objects) == ["ak47", "beer-mug", "cowboy-hat"]
    assert source.preferred == ("cowboy-hat", "beer-mug")
    classes = ["BACKGROUND_Google", "accordion", "airplanes"]
    create_files(tmp_path / "anything", [f"{name}/image_0001.jpg" for name in classes])
    source = open_source("categories", tmp_path / "anything")
    assert (source.name, list(source.objects)) == ("caltech-101", classes[1:])


def test_eth_80_requires_masks(tmp_path):
    views = [(f"cup{n}", f"cup{n}-090-{view:03}") for n in (1, 2) for view in ETH_VIEWS]
    create_files(tmp_path / "eth80", [f"{cup}/{stem}.png" for cup, stem in views])
    with pytest.raises(StimulusError, match=r"masks missing: cup1/maps/cup1-090-000-map\.png"):
        find("real-cups", tmp_path)
    create_files(tmp_path / "eth80", [f"{cup}/maps/{stem}-map.png" for cup, stem in views])
    assert [picture.value for picture in find("real-cups", tmp_path)[0].objects["2"]] == ETH_VIEWS


def test_similar_user_images_are_not_detected_as_dataset(tmp_path):
    create_files(tmp_path / "pets", ["cat/image_0001.jpg", "dog/image_0001.jpg"])
    assert open_source("categories", tmp_path / "pets").name == "pets"
    create_files(tmp_path / "people", ["s1/1.pgm"])
    Image.new("L", (64, 64)).save(tmp_path / "people/s1/1.pgm")
    assert open_source("faces", tmp_path / "people").name == "people"


def test_user_directories_sort_naturally_and_ignore_system_files(tmp_path):
    system_files = [".DS_Store", "o2/Thumbs.db", "o2/._img2.png", "__MACOSX/o2/img2.png"]
    images = ["o10/cre\u0300me a.JPG", "o2/img10.png", "o2/IMG2.PNG", "o2/img1.png"]
    create_files(tmp_path / "outer/things", system_files + images)
    source = open_source("turntable", tmp_path / "outer")
    assert list(get_file_names(source).items()) == [("o2", images[:0:-1]), ("o10", images[:1])]
    assert (source.name, source.notes, source.objects["o2"][0].value) == ("things", (), None)
    assert pickle.loads(pickle.dumps(source)) == source


def test_skipped_user_files_are_noted(tmp_path):
    create_files(tmp_path, ["a/1.png", "a/2.heic", "b/notes.txt", "loose.png"])
    source = open_source("faces", tmp_path)
    assert (list(source.objects), list(source.incomplete)) == (["a"], ["b"])
    assert "a/2.heic, b/notes.txt, loose.png" in source.notes[1]


@pytest.mark.parametrize(
    ("path", "message"),
    [(".", "one directory for each object"), ("1.png", "one image"), ("x", "no directory")],
)
def test_path_without_objects_is_rejected(tmp_path, path, message):
    create_files(tmp_path, ["1.png"])
    with pytest.raises(StimulusError, match=message):
        open_source("faces", tmp_path / path)


def test_table_paths_are_relative_to_table(tmp_path):
    create_files(tmp_path, ["in/10.png", "in/2.png", "3.png"])
    rows = "Class;Path\ntea pot;in\\10.png\ntea\xa0pot;in/2.png\ncafé;3.png\n"
    (tmp_path / "list.csv").write_text(rows, encoding="utf-8")
    source = open_source("faces", tmp_path / "list.csv")
    assert get_file_names(source) == {"café": ["3.png"], "tea pot": ["in/2.png", "in/10.png"]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("c.png,cat", "line 3: there is no file"),
        ("c" * 300 + ",cat", "line 3: there is no file"),
        ("./a.png,dog", "line 3.*on line 2 too"),
        ("b.png,", "line 3: the label cell is empty"),
        ("b.png,cat\0", "line 3.*control character"),
        ("b.png,Cat", "differ only in letter case"),
    ],
)
def test_invalid_row_error_gives_line_number(tmp_path, row, message):
    create_files(tmp_path, ["a.png", "b.png"])
    (tmp_path / "list.csv").write_text(f"file,label\na.png,cat\n{row}\n")
    with pytest.raises(StimulusError, match=message):
        open_source("faces", tmp_path / "list.csv")


@pytest.mark.integration
@pytest.mark.parametrize(
    ("kind", "name", "objects", "pictures"),
    [
        ("turntable", "coil-20", 20, 72),
        ("faces", "orl", 20, 10),
        ("categories", "caltech-256", 3, 151),
        ("real-cups", "eth-80", 10, 16),
    ],
)
def test_real_datasets_are_found(shared, kind, name, objects, pictures):
    source, _ = find(kind, shared / "data")
    first = next(iter(source.objects.values()))
    assert (source.name, len(source.objects), len(first)) == (name, objects, pictures)
    assert first[0].load().std() > 10

import pickle
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from itbench_stimuli import StimulusError, open_source
from itbench_stimuli.colour import load_colour
from itbench_stimuli.images import create_pictures
from itbench_stimuli.sequences import FileSequence

LEVELS = {"e2/f1.png": 10, "e2/f2.PNG": 20, "e2/f10.png": 30, "e10/f1.png": 40, "e10/f2.png": 50}
ROWS = ["e2,e2/f1.png,1", "e2,e2/f2.PNG,2", "e2,e2/f10.png,10", "e10,e10/f1.png,0"]
ROWS += ["e10,e10\\f2.png,1.0"]


def write_frames(root, levels):
    for name, level in levels.items():
        (root / name).parent.mkdir(exist_ok=True, parents=True)
        Image.new("L", (8, 8), level).save(root / name)
    return root


def open_table(root, lines):
    (root / "frames.csv").write_text("\n".join(lines))
    return FileSequence(root / "frames.csv")


def read_levels(sequence, start=0, stop=2):
    lengths = sequence.list_episode_lengths()
    frames = sequence.read_frames(range(sum(lengths[:start]), sum(lengths[:stop])))
    assert frames.shape[1:] == (256, 256) and frames.dtype == np.uint8
    return frames[:, 0, 0].tolist(), lengths[start:stop]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_frames(tmp_path_factory.mktemp("archive") / "frames", LEVELS)
    (root / "empty").mkdir()
    for name in ("notes.txt", "preview.png", "e2/Thumbs.db", "e2/._f1.png", "e10/notes.txt"):
        (root / name).write_text("not an image")
    return root


def test_directory_is_read_in_natural_order_without_stray_files(root):
    sequence = FileSequence(root)
    assert sequence.list_episode_lengths() == (3, 2)
    assert read_levels(sequence) == ([10, 20, 30, 40, 50], (3, 2))
    assert read_levels(sequence, 1, 2) == ([40, 50], (2,))
    assert read_levels(FileSequence(root.parent)) == read_levels(sequence)


@pytest.mark.integration
@given(rows=st.permutations(ROWS))
def test_table_with_frame_column_equals_directory_in_any_row_order(root, rows):
    sequence = open_table(root, ["Episode,File,Frame", *rows])
    assert read_levels(sequence) == ([10, 20, 30, 40, 50], (3, 2))
    assert sequence.compute_digest() == FileSequence(root).compute_digest()


def test_table_without_frame_column_keeps_row_order(root):
    lines = ["episode;file", "a;e2/f10.png", "b;e2/f1.png", "a;e2/f1.png"]
    assert read_levels(open_table(root, lines)) == ([30, 10, 10], (2, 1))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("e2,e2/f1.png,2", "already has frame 2"),
        ("e2,e2/f1.png,", "not a number"),
        ("e2,e2/f1.png,nan", "not a number"),
        ("e2,missing.png,3", "there is no file"),
        (",e2/f1.png,3", "episode cell is empty"),
        ("E2,e2/f1.png,3", "differ only in letter case"),
        ("e2.,e2/f1.png,3", "a final period"),
    ],
)
def test_invalid_row_is_reported_with_its_line(root, row, message):
    with pytest.raises(StimulusError, match=f"line 7: .*{message}"):
        open_table(root, ["episode,file,frame", *ROWS, row]).compute_digest()


@pytest.mark.parametrize(
    ("name", "message"),
    [("missing", "does not exist"), ("e2", "no subdirectories"), ("e2/f1.png", "one image")],
)
def test_invalid_path_is_reported_on_first_use(root, name, message):
    sequence = FileSequence(root / name)
    with pytest.raises(StimulusError, match=message):
        sequence.list_episode_lengths()


def test_digest_depends_on_content_and_boundaries_but_not_names(tmp_path):
    layouts = [
        {"a/1.png": 1, "a/2.png": 2, "b/3.png": 3},
        {"x/4.png": 1, "x/5.png": 2, "y/6.png": 3},
        {"a/1.png": 1, "b/2.png": 2, "b/3.png": 3},
        {"a/1.png": 2, "a/2.png": 1, "b/3.png": 3},
    ]
    original, renamed, regrouped, reordered = (
        FileSequence(write_frames(tmp_path / str(index), levels)).compute_digest()
        for index, levels in enumerate(layouts)
    )
    assert original == renamed
    assert len({original, regrouped, reordered}) == 3


def test_pickle_omits_the_file_list(root):
    sequence = FileSequence(root)
    expected = read_levels(sequence)
    pickled = pickle.dumps(sequence)
    assert b"f10.png" not in pickled
    assert read_levels(pickle.loads(pickled)) == expected


def test_frames_are_read_by_index_across_episodes(root):
    sequence = FileSequence(root)
    assert sequence.read_frames(np.array([4, 0, 3, 0]))[:, 0, 0].tolist() == [50, 10, 40, 10]
    assert sequence.read_frames([1], colour=True)[0, 0, 0].tolist() == [20, 20, 20]


@pytest.mark.parametrize(
    "stems",
    [["t-20", "t-10", "t0", "t10"], ["0.25", "0.5", "0.75", "1.0"], ["f-1", "f-2", "f-3", "f-10"]],
)
def test_frames_are_sorted_by_signed_and_decimal_numbers(tmp_path, stems):
    write_frames(tmp_path, {f"clip/{stem}.png": level for level, stem in enumerate(stems)})
    assert read_levels(FileSequence(tmp_path), 0, 1) == ([0, 1, 2, 3], (4,))


@pytest.mark.parametrize("column", ["frame", "Frame_ID", "order"])
def test_frame_column_may_be_signed_or_decimal(root, column):
    lines = [f"clip;file;{column}", "a;e2/f10.png;0,5", "a;e2/f1.png;\N{MINUS SIGN}1"]
    (root / "frames.csv").write_text("\n".join(lines), encoding="utf-8")
    assert read_levels(FileSequence(root / "frames.csv"), 0, 1) == ([10, 30], (2,))


def test_two_conflicting_episode_columns_are_rejected(root):
    lines = ["video,clip,file", "a,1,e2/f1.png", "b,1,e2/f10.png"]
    with pytest.raises(StimulusError, match="could both be the episode"):
        open_table(root, lines).list_episode_lengths()


def test_episodes_in_training_and_test_directories_are_rejected(tmp_path):
    write_frames(tmp_path, {"train/a/1.png": 1, "test/a/2.png": 2})
    with pytest.raises(StimulusError, match="training or test directories"):
        FileSequence(tmp_path).list_episode_lengths()


def test_enclosing_directory_with_a_stray_image_is_skipped_for_frames_and_objects(tmp_path):
    write_frames(tmp_path / "set", LEVELS | {"preview.png": 0})
    assert FileSequence(tmp_path).list_episode_lengths() == (3, 2)
    assert list(open_source("turntable", tmp_path).objects) == ["e2", "e10"]


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm"])
def test_frames_objects_and_archive_members_share_one_white_level(tmp_path, suffix):
    names = [f"clip/{index}.{suffix}" for index in range(3)]
    directory = tmp_path / "images"
    (directory / "clip").mkdir(parents=True)
    for name, peak in zip(names, [4000, 1100, 1000], strict=True):
        if suffix == "ppm":
            raster = np.full((8, 8, 3), [peak, peak, 0], ">u2").tobytes()
            (directory / name).write_bytes(b"P6 8 8 65535\n" + raster)
        else:
            Image.fromarray(np.full((8, 8), peak, np.uint16)).save(directory / name)
    archive = tmp_path / shutil.make_archive(tmp_path / "images", "zip", directory)
    table = open_table(directory, ["episode,file", *(f"a,{name}" for name in names)])
    for sequence in (FileSequence(directory), table):
        frames = sequence.read_frames(range(3), colour=True)
        assert frames[:, 0, 0, 0].tolist() == [250, 68, 62]
    objects = open_source("turntable", directory).objects["clip"]
    for pictures in (objects, create_pictures(archive, dict.fromkeys(names, ""))):
        assert np.array_equal([picture.load() for picture in pictures], table.read_frames(range(3)))
        if suffix == "ppm":
            assert np.array_equal(list(map(load_colour, pictures)), frames)

"""An output replaces only the files that an earlier one lists, whole or not at all."""

import errno
import json
import shutil
from itertools import count
from pathlib import Path

import pytest

import itbench
from itbench import InputError
from itbench.execution.output import lock_output_directory, restore_output_directory
from itbench.execution.output_listing import LISTING_FILE, OutputKind, list_files

TEST_DIRECTORY = Path(__file__).parents[1]
OLD_FILES = {"card.csv": "old", "figures/old.svg": "old", "responses/a.nc": "old"}
NEW_FILES = {"card.csv": "new", "responses/a.nc": "new", "tables/b.csv": "new"}


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def read_files(directory):
    names = set(list_files(directory)) - {LISTING_FILE}
    return {name: (directory / name).read_text() for name in names}


def publish_files(directory, files, kind=OutputKind.RUN, overwrite=True, **options):
    with lock_output_directory(directory, kind, overwrite, **options) as output:
        write_files(output.staging_directory, files)
        output.publish_files()


@pytest.fixture
def out(tmp_path):
    """A directory that holds an earlier output."""
    publish_files(tmp_path / "out", OLD_FILES)
    return tmp_path / "out"


def test_overwrite_keeps_unlisted_files(out):
    names = ["notes.txt", "figures/mine.svg", "responses/mine/a.nc", ".incomplete/download"]
    user_files = dict.fromkeys(names, "user")
    write_files(out, user_files)
    publish_files(out, NEW_FILES)
    assert read_files(out) == NEW_FILES | user_files


def test_earlier_output_needs_overwrite(out):
    with pytest.raises(InputError, match="pass --overwrite"):
        publish_files(out, NEW_FILES, overwrite=False)
    assert read_files(out) == OLD_FILES


@pytest.mark.parametrize("kind", [kind for kind in OutputKind if kind != OutputKind.RUN])
def test_output_of_another_kind_is_refused(out, kind):
    with pytest.raises(InputError, match="holds an itbench run"):
        publish_files(out, NEW_FILES, kind)
    assert read_files(out) == OLD_FILES


@pytest.mark.parametrize(
    "name", ["card.csv", "manifest.json", LISTING_FILE + "/x", "key/export.json"]
)
@pytest.mark.parametrize("text", ["user", "[]", '{"responses": []}'])
def test_overwrite_refuses_directory_without_output(tmp_path, name, text):
    files = {name: text, "scores.csv": "user"}
    write_files(tmp_path, files)
    with pytest.raises(InputError, match="is not empty"):
        publish_files(tmp_path, NEW_FILES)
    assert read_files(tmp_path) == files


@pytest.mark.parametrize("name", ["tables/b.csv", "tables/b.csv/inner", "tables"])
def test_new_file_never_replaces_unlisted_file(out, name):
    write_files(out, {name: "user"})
    with pytest.raises(InputError, match="holds tables"):
        publish_files(out, NEW_FILES)
    assert read_files(out) == OLD_FILES | {name: "user"}


@pytest.mark.parametrize("name", [".", "responses", "responses/a.nc", "../link"])
def test_input_is_never_replaced(out, name):
    (out.parent / "link").symlink_to(out / "card.csv")
    with pytest.raises(InputError, match="which this command reads"):
        publish_files(out, NEW_FILES, inputs=[out / name])
    assert read_files(out) == OLD_FILES


@pytest.mark.integration
def test_export_never_replaces_the_images_that_a_list_names(tmp_path):
    options = {"conditions": "size", "quick": True, "progress": False}
    export = itbench.export_stimuli(tmp_path / "export", objects="1-2", **options)
    images = sorted(export.glob("images/*.png"))[:8]
    rows = [f"{image.relative_to(tmp_path).as_posix()},{n % 2}" for n, image in enumerate(images)]
    (tmp_path / "list.csv").write_text("\n".join(["file,label", *rows]))
    expected = [image.read_bytes() for image in images]
    with pytest.raises(InputError, match="which this command reads"):
        itbench.export_stimuli(
            export, suites={"turntable": tmp_path / "list.csv"}, overwrite=True, **options
        )
    assert [image.read_bytes() for image in images] == expected


def test_unlisted_input_can_be_inside_output(out):
    write_files(out, {"responses/monkey.csv": "user"})
    publish_files(out, NEW_FILES, inputs=[out / "responses/monkey.csv", out.parent])
    assert read_files(out) == NEW_FILES | {"responses/monkey.csv": "user"}


@pytest.mark.parametrize("name", ["responses", "responses/a.nc", "card.csv"])
def test_symbolic_link_is_neither_followed_nor_replaced(out, tmp_path, name):
    (out / name).rename(tmp_path / "target")
    (out / name).symlink_to(tmp_path / "target")
    expected = read_files(tmp_path)
    with pytest.raises(InputError, match=f"holds {name}"):
        publish_files(out, NEW_FILES)
    assert (out / name).is_symlink()
    assert read_files(tmp_path) == expected


def test_output_directory_can_be_symbolic_link(out, tmp_path):
    (tmp_path / "link").symlink_to(out)
    publish_files(tmp_path / "link", NEW_FILES)
    assert read_files(out) == NEW_FILES


def test_listing_cannot_name_files_outside_directory(out, tmp_path):
    write_files(tmp_path, {"thesis.tex": "user"})
    names = [*OLD_FILES, "../thesis.tex", str(tmp_path / "thesis.tex")]
    (out / LISTING_FILE).write_text(json.dumps({"kind": "run", "files": names}))
    publish_files(out, NEW_FILES)
    assert (tmp_path / "thesis.tex").read_text() == "user"


@pytest.mark.integration
@pytest.mark.parametrize("fault", ["full disk", "interrupt", "kill"])
def test_fault_at_any_rename_restores_earlier_output(out, tmp_path, monkeypatch, fault):
    """A copy of the directory at the moment of the fault is what SIGKILL would leave."""
    rename = Path.replace

    def rename_or_fail(source, target):
        if next(calls) != fault_index:
            return rename(source, target)
        shutil.copytree(out, tmp_path / f"killed-{fault_index}")
        raise KeyboardInterrupt if fault == "interrupt" else OSError(errno.ENOSPC, "No space")

    rename_count = 1 + (len(OLD_FILES) + 1) + (len(NEW_FILES) + 1)  # with journal and listings
    for fault_index in range(rename_count):
        calls = count()
        with monkeypatch.context() as patch, pytest.raises((InputError, KeyboardInterrupt)):
            patch.setattr(Path, "replace", rename_or_fail)
            publish_files(out, NEW_FILES)
        if fault == "kill":
            killed = tmp_path / f"killed-{fault_index}"
            restore_output_directory(killed)
            assert {name: read_files(killed)[name] for name in OLD_FILES} == OLD_FILES
            publish_files(killed, NEW_FILES)
            assert read_files(killed) == NEW_FILES
        assert read_files(out) == OLD_FILES


@pytest.mark.parametrize(
    ("source", "kind"), [("stored_runs", OutputKind.RUN), ("stored_exports", OutputKind.EXPORT)]
)
def test_format_1_output_is_never_replaced(tmp_path, source, kind):
    directory = shutil.copytree(TEST_DIRECTORY / source / "format-1", tmp_path / "out")
    expected = list_files(directory)
    with pytest.raises(InputError, match="is not empty"):
        publish_files(directory, NEW_FILES, kind)
    assert list_files(directory) == expected


@pytest.mark.integration
@pytest.mark.parametrize(
    "command",
    [
        ["run", "pixels", "--condition", "lettering", "--out"],
        ["score", TEST_DIRECTORY / "stored_exports/format-1/thumbnail.npy", "--out"],
        ["report", TEST_DIRECTORY / "stored_runs/format-1", "--out"],
        ["replicate", "--out"],
        ["export-stimuli", "--condition", "lettering", "--out"],
        ["suites", "--condition", "lettering", "--sheet"],
    ],
    ids=lambda command: command[0],
)
def test_every_command_refuses_to_overwrite_user_directory(cli, tmp_path, command):
    names = ["figures/a.svg", "responses/a.csv", "images/a.png", "scores.csv", "lettering.png"]
    write_files(tmp_path / "paper", dict.fromkeys(names, "user"))
    status, output = cli(*command, "paper", "--overwrite")
    assert (status, "never replaced" in output) == (2, True)
    assert read_files(tmp_path / "paper") == dict.fromkeys(names, "user")

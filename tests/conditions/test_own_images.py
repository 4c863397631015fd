import shutil

import numpy as np
import pytest
from PIL import Image

import itbench

pytestmark = pytest.mark.integration

NAMES = ["Tasse é", "<b>=1+1", "obj 10"]


@pytest.fixture
def photos(tmp_path):
    """Three objects with 5, 7 and 11 views, in mixed formats, among stray files."""
    rng = np.random.default_rng(0)
    for name, count in zip(NAMES, (5, 7, 11), strict=True):
        directory = tmp_path / "my photos" / name
        directory.mkdir(parents=True)
        base_pixels = rng.integers(0, 200, (6, 9, 3))
        for view in range(1, count + 1):
            image = Image.fromarray(
                (base_pixels + rng.integers(0, 50, base_pixels.shape)).astype(np.uint8)
            )
            mode, suffix = [("RGB", "JPG"), ("P", "png"), ("RGBA", "tif")][view % 3]
            image.resize((90 + view, 60)).convert(mode).save(directory / f"IMG {view}.{suffix}")
        for stray in (".DS_Store", "Thumbs.db", "notes.txt"):
            (directory / stray).write_text("stray")
    return tmp_path / "my photos"


def test_run_accepts_mixed_formats_and_uneven_view_counts(photos, cli, no_report):
    options = ["--suite", f"turntable={photos}", "--condition", "views-9", "--quick"]
    status, output = cli("run", "pixels", *options, "--jobs", 1, "--out", "run")
    assert status == 0
    assert "ran views-2" in output
    assert "notes.txt" in output
    run = itbench.load_run("run")
    assert run.criteria.query("model == 'pixels' and criterion == 'view'").status.item() == "meets"
    labels = (
        run.responses("pixels", "views-2").coords.to_dataset().drop_vars("layer").to_dataframe()
    )
    assert set(labels.object) == set(NAMES)
    assert labels.groupby("probe").size().to_dict() == {"train": 6, "held-out": 3 + 5 + 9}
    training_files = labels.query("object == 'obj 10' and probe == 'train'").file
    assert training_files.tolist() == ["obj 10/IMG 1.png", "obj 10/IMG 6.JPG"]


@pytest.mark.parametrize(
    ("suite", "sheet"),
    [("faces", "scramble"), ("categories", "exemplars-3"), ("cups", "real-cups")],
)
def test_each_suite_adapts_to_small_source_and_writes_sheet(photos, cli, tmp_path, suite, sheet):
    condition = sheet.replace("-3", "-15")
    status, _ = cli(
        "suites", "--suite", f"{suite}={photos}", "--condition", condition, "--sheet", "s"
    )
    assert status == 0
    assert np.asarray(Image.open(tmp_path / "s" / f"{sheet}.png")).std() > 10


def test_table_and_directories_export_same_images(photos, cli, tmp_path):
    files = photos.glob("*/IMG*")
    rows = [f"{path.parent.name}\\{path.name};{path.parent.name}" for path in files]
    (photos / "list.csv").write_text("\n".join(["My stimuli", "File;Label", *rows]), "utf-8-sig")
    exported = []
    for name, path in (("a", photos), ("b", photos / "list.csv")):
        assert cli("export-stimuli", "--suite", f"faces={path}", "--quick", "--out", name)[0] == 0
        exported.append({file.read_bytes() for file in (tmp_path / name / "images").iterdir()})
    assert exported[0] == exported[1]


def test_duplicate_across_training_and_test_is_reported(photos, cli, tmp_path):
    shutil.copy(photos / "Tasse é/IMG 1.png", photos / "Tasse é/IMG 4.png")
    status, output = cli("run", "pixels", "--suite", f"faces={photos}", "--jobs", 1, "--out", "run")
    assert status == 2
    assert "Tasse é/IMG 1.png and Tasse é/IMG 4.png" in output
    assert not (tmp_path / "run").exists()


def test_too_few_views_and_corrupt_file_are_reported(photos, cli):
    (photos / "obj 10/IMG 1.png").write_bytes(b"\x89PNG")
    status, output = cli("suites", "--suite", f"faces={photos}")
    assert status == 2
    assert "IMG 1.png" in output
    for name in ("IMG 1.png", "IMG 4.png"):
        (photos / "Tasse é" / name).unlink()
    status, output = cli("suites", "--suite", f"faces={photos}")
    assert status == 2
    assert "'Tasse é' in my photos has 3 image(s)" in output

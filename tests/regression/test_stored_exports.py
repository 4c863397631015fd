"""Exports written by released versions, with a model's responses. They are never edited.

`thumbnail.npy` holds every 48th pixel of each image. `learner/` holds the same rates, multiplied
by the experience's number. The Windows export was written with `os.linesep` set to CRLF.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import itbench
from itbench.core.hashing import compute_stimulus_id

pytestmark = pytest.mark.integration

EXPORT_DIRECTORY = Path(__file__).parents[1] / "stored_exports"
EXPORT_NAMES = ["format-1", "format-1-windows"]


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("name", EXPORT_NAMES)
def test_stored_export_is_scored_with_the_right_labels(name, tmp_path):
    directory = EXPORT_DIRECTORY / name
    files = [directory / "thumbnail.npy", directory / "learner"]
    run = itbench.score(files, out=tmp_path, jobs=1, progress=False)
    assert not run.failures

    images = [np.array(Image.open(file)) for file in directory.glob("images/*.png")]
    rates = {compute_stimulus_id(image): image[32::48, 32::48].ravel() for image in images}
    gains = {"none": 1, "untrained": 2, "shuffled": 3}
    for model, control in [("thumbnail", "none"), *(("learner", control) for control in gains)]:
        stored = run.responses(model, "views-4", control=control)
        expected = np.array([rates[key] for key in stored.stimulus_id.values], float)
        np.testing.assert_array_equal(stored, expected * gains[control])

    scores = run.scores.query("model == 'thumbnail' and probe == 'held-out'").set_index("metric")
    released = {"population_sparseness": 0.9233505, "paper_least_squares_accuracy": 0.5}
    assert scores.value[list(released)].to_dict() == pytest.approx(released)


@pytest.mark.parametrize("name", EXPORT_NAMES)
def test_stored_export_with_an_edited_label_is_refused(name, tmp_path):
    directory = shutil.copytree(EXPORT_DIRECTORY / name, tmp_path / "export")
    key = json.loads((directory / "key/export.json").read_bytes())
    key["conditions"][0]["table"]["object"][0] = "step"
    (directory / "key/export.json").write_text(json.dumps(key))
    with pytest.raises(itbench.InputError, match="does not match its checksum"):
        itbench.score(directory / "thumbnail.npy", out=tmp_path / "run", progress=False)

"""A model that ignores its seed responds once for all seeds."""

import json

import pandas as pd
import pytest
import xarray as xr

import itbench

PLUGIN = """
import itbench

class Model:
    def __init__(self, seed): ...
    def respond(self, images):
        return images.values[:, 96:160:8, 96:160:8].reshape(len(images), -1)

@itbench.hookimpl
def itbench_models():
    return [itbench.ModelSpec("shared", Model, seeded=False), itbench.ModelSpec("separate", Model)]
"""


@pytest.mark.integration
@pytest.mark.usefixtures("no_report")
def test_shared_file_gives_each_seed_its_own_scores(tmp_path, monkeypatch):
    monkeypatch.setattr("itbench.defaults.IMAGE_CONTROLS", ())
    (tmp_path / "plugin.py").write_text(PLUGIN)
    options = {"conditions": "views-9", "objects": "1-2", "seeds": 2, "jobs": 1, "progress": False}
    run = itbench.run(
        ["shared", "separate"], plugins=tmp_path / "plugin.py", out=tmp_path / "run", **options
    )
    first, second = sorted(run.directory.glob("responses/shared_*"))
    assert first.read_bytes() == second.read_bytes() and not first.samefile(second)
    assert json.loads(run.responses("shared", "views-9", 1).description)["seed"] == 1
    xr.testing.assert_equal(xr.load_dataarray(second), run.responses("separate", "views-9", 1))
    shared, separate = (
        run.details[run.details.model == name].drop(columns="model").reset_index(drop=True)
        for name in ("shared", "separate")
    )
    pd.testing.assert_frame_equal(shared, separate, check_exact=True)

"""Each kind of model and of condition gets the same scores on a Dask cluster as locally."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image

import itbench

pytestmark = pytest.mark.usefixtures("no_report", "no_controls")

PLUGIN = '''
import numpy as np, xarray as xr, itbench


class Model:
    """A stochastic colour model with time bins, which learns its mean input."""

    def __init__(self, seed):
        self.rng, self.mean = np.random.default_rng(seed), 0

    def sample_pixels(self, images):
        return images.values[:, 96:160:16, 96:160:16].reshape(len(images), -1)

    def train(self, experience):
        self.mean = self.sample_pixels(experience.images)[experience.episodes[0]].mean(axis=0)

    def respond(self, images):
        drive = (self.sample_pixels(images) - self.mean)[..., None] * [1, 2]
        rates = np.abs(self.rng.normal(drive, 0.01))
        return xr.DataArray(rates, dims=("presentation", "neuroid", "time_bin"))


@itbench.hookimpl
def itbench_models():
    return [itbench.ModelSpec("model", Model, stochastic=True, colour=True)]
'''


def write_experiment(directory):
    directory.mkdir()
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (40, 4, 4, 3), np.uint8)
    for index, pixels in enumerate(images):
        Image.fromarray(pixels).resize((64, 64)).save(directory / f"{index}.png")
    rates = images[:, 1, :, :1] + rng.normal(0, 10, (len(images), 4, 4))
    rows = [(f"{i}.png", f"n{neuron}", t, rate) for (i, neuron, t), rate in np.ndenumerate(rates)]
    table = pd.DataFrame(rows, columns=["image", "neuron", "trial", "rate"])
    table.to_csv(directory / "responses.csv", index=False)


@pytest.mark.integration
def test_pretraining_neural_and_signature_scores_equal_the_local_ones(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "plugin.py").write_text(PLUGIN)
    write_experiment(tmp_path / "rig")

    def run_model(name, **options):
        monkeypatch.setenv("ITBENCH_CACHE", str(tmp_path / f"{name}-cache"))
        return itbench.run(
            "model",
            plugins=tmp_path / "plugin.py",
            suites={"turntable": None, "neural": tmp_path / "rig"},
            conditions=["novel-size", "occlusion", "views-9"],
            objects="1-3",
            quick=True,
            trials=2,
            pretraining=itbench.Pretraining(objects=4),
            out=tmp_path / name,
            progress=False,
            **options,
        )

    local = run_model("local", jobs=1)
    monkeypatch.setenv("ITBENCH_CACHE", str(tmp_path / "worker-cache"))
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        remote = run_model("remote", scheduler=cluster.scheduler_address)

    assert not remote.failures
    assert remote.metadata.models["model"].pretraining
    scores = remote.details.query("model == 'model'")
    assert set(scores.condition) == {"novel-size", "occlusion", "views-9"}
    assert scores.metric.str.endswith("_by_time").any()
    assert len(remote.neural)
    for name in ("details", "criteria", "neural", "neurons"):
        pd.testing.assert_frame_equal(getattr(remote, name), getattr(local, name), check_exact=True)
    xr.testing.assert_identical(*(run.responses("model", "occlusion") for run in (local, remote)))

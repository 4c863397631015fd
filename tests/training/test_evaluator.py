import numpy as np
import pytest
import xarray as xr

import itbench
from itbench.report.card import Card

pytestmark = pytest.mark.integration


class Recurrent:
    def respond(self, images):
        drive = images.values[:, 64:192:8, 64:192:8].reshape(len(images), -1)
        steps = xr.DataArray(
            np.stack([drive, drive**4], -1), dims=("presentation", "neuroid", "time_bin")
        )
        return itbench.layered({"V1": drive - 0.5, "IT": steps})


class Poisson:
    stochastic = True

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def respond(self, images):
        return self.rng.poisson(50 * images.values[:, ::16, ::16].reshape(len(images), -1))


def get_criteria(run, label):
    rows = run.criteria.query("model == @label and control == 'none' and property != 'locality'")
    return rows.dropna(subset="value").set_index("criterion").value.to_dict()


@pytest.mark.parametrize("split", ["calibration", "test"])
def test_values_equal_those_of_a_run(split, learner_class, tmp_path, no_report):
    options = {"conditions": ["combined", "novel-faces"], "objects": (), "split": split}
    learner = itbench.pretrain_model(learner_class(), pretraining=itbench.Pretraining(objects=2))
    models = {"learner": learner, "recurrent": Recurrent(), "gabor": "gabor"}
    run = itbench.run(models, seeds=1, jobs=1, out=tmp_path / "run", progress=False, **options)
    titles = {warning.title for warning in Card([run]).warnings}
    assert "Other experience" in titles and ("Calibration split" in titles) == (split != "test")
    evaluator = itbench.Evaluator(**options)
    for label, model in (models | {"gabor": itbench.create_model("gabor")}).items():
        values = {k: v for k, v in evaluator.score_model(model).items() if not np.isnan(v)}
        assert "combined" in values and values == pytest.approx(get_criteria(run, label), abs=1e-12)


def test_trials_and_neural_scores_equal_those_of_a_run(shared, tmp_path, no_report):
    options = {"conditions": "kalfas-shapes", "data": shared / "neural", "trials": 2}
    options["split"] = "calibration"
    run = itbench.run(Poisson(), seeds=1, jobs=1, out=tmp_path / "run", progress=False, **options)
    rows = run.neural.query("model == 'Poisson' and layer == 'output'")
    expected = {f"{r.dataset}/{r.region}/{r.metric}": r.value for r in rows.itertuples()}
    assert expected and itbench.Evaluator(**options).score_model(Poisson()) == pytest.approx(
        expected
    )


@pytest.fixture(scope="module")
def evaluator():
    return itbench.Evaluator("novel-size", "test", objects="1-3")


def test_live_model_is_scored_as_it_is_now(evaluator, learner_class, tmp_path, monkeypatch):
    (directory := tmp_path / "empty").mkdir()
    monkeypatch.chdir(directory)
    model = learner_class()
    assert evaluator.score_model(model)["size"] > 0
    model.sample_pixels = lambda images: np.zeros((len(images), 64))
    assert evaluator.score_model(model) == {"size": pytest.approx(0)}
    assert not list(directory.iterdir()) and not (tmp_path / "cache").exists()


def test_invalid_arguments_are_refused(evaluator, learner_class):
    with pytest.raises(itbench.InputError, match="Unknown layer 'V9'"):
        evaluator.score_model(Recurrent(), "V9")
    with pytest.raises(itbench.InputError, match="is not a model"):
        evaluator.score_model(learner_class)
    with pytest.raises(itbench.InputError, match="'size' trains a fresh learner"):
        itbench.Evaluator("size", "test", objects="1-2").score_model(learner_class())
    with pytest.raises(itbench.InputError, match="calibration"):
        itbench.Evaluator(split="validation")


def test_page_runs(run_page, tmp_path, no_report):
    outputs = run_page("docs/developing.md", tmp_path)
    assert [line.split()[:2] for line in outputs[1].splitlines()] == [["0", "2"], ["1", "2"]]
    assert "saved:path=visnet.npz" in outputs[-1] and "OTHER EXPERIENCE" in outputs[-1]

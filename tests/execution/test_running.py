import json
import os

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import itbench
from itbench.conditions.selection import build_plan
from itbench.discovery.registry import Registry
from itbench.execution.output_listing import LISTING_FILE
from itbench.models.resolution import resolve_model
from itbench.responses import storage
from itbench.responses.inference import execute_job
from itbench.responses.tasks import ConditionTask, ModelJob

pytestmark = pytest.mark.integration

COLUMNS = {
    "card": "model layer control property verdict value low high",
    "criteria": "model layer control property criterion source value low high threshold status",
    "scores": "model layer control suite source condition probe metric seed value",
}


def test_run_prints_card_and_writes_directory(cli, workspace):
    status, output = cli("run", "ordered", *workspace.arguments, "--seeds", 2)
    directory = workspace.directory / "itbench-runs/run-001"
    assert status == 0
    assert "bundled-cups (stand-ins)" in output
    assert all(word in output for word in ("ordered", "pixels", "gabor", "noise", "invariance"))
    for name, columns in COLUMNS.items():
        expected = columns.split()  # later formats only append columns
        assert list(pd.read_csv(directory / f"{name}.csv"))[: len(expected)] == expected
    assert {"criterion", "note"} <= set(pd.read_csv(directory / "card.csv"))
    assert (directory / "report.html").stat().st_size > 0
    assert [path.name for path in directory.glob(".*")] == [LISTING_FILE]

    run = itbench.load_run(directory)
    seeds = run.scores[run.scores.model == "ordered"].groupby("control").seed.agg(set).to_dict()
    assert seeds == {"none": {0, 1}, "untrained": {0}, "shuffled": {0}}
    stored = xr.load_dataarray(directory / "responses/ordered_shuffled_lettering_0.nc")
    assert stored.dims == ("presentation", "neuroid")
    assert set(stored.object.values) == {"1a", "1b"}
    assert json.loads(stored.description)["protocol_version"] == run.manifest["protocol_version"]


@pytest.mark.usefixtures("no_report", "no_controls")
class TestRun:
    def test_scores_do_not_depend_on_the_number_of_workers(self, workspace, monkeypatch):
        runs = []
        for jobs in (1, 3):
            monkeypatch.setenv("ITBENCH_CACHE", str(workspace.directory / f"cache{jobs}"))
            runs.append(itbench.run("ordered", seeds=2, jobs=jobs, **workspace.options))
        pd.testing.assert_frame_equal(runs[0].details, runs[1].details, check_exact=True)
        reopened = itbench.load_run(runs[0].directory)
        pd.testing.assert_frame_equal(reopened.scores, runs[0].scores, check_exact=True)

    def test_each_fault_is_named_and_other_models_are_scored(self, cli, workspace):
        expected = {
            "raises": "respond raised ZeroDivisionError: division by zero (plugin.py, line",
            "short": "shape (15, 256) for 16 image(s)",
            "nan": "NaN",
            "infinite": "infinity",
            "exits": "SystemExit",
            "dies": "worker process died",
            "crashes": "worker process died",
        }
        status, output = cli(
            "run", *expected, "thumbnail", *workspace.arguments, "--quick", "--out", "r"
        )
        run = itbench.load_run("r")
        assert status == 1
        assert "Traceback" not in output
        for name, message in expected.items():
            assert message in run.failures[name]
            assert f"{name} failed: {run.failures[name]}" in output
        assert not set(expected) & set(run.card.model)
        assert run.responses("thumbnail", "lettering").shape == (16, 256)

    def test_run_writes_nothing_if_every_model_fails(self, cli, workspace):
        status, output = cli("run", "narrow", "--plugin", workspace.plugin, "--condition", "size")
        assert (status, "must not depend on the images" in output) == (1, True)
        assert not (workspace.directory / "itbench-runs").exists()

    def test_learner_may_refuse_to_respond_untrained(self, workspace):
        run = itbench.run("requires-training", seeds=1, **workspace.options)
        assert set(run.card.control[run.card.model == "requires-training"]) == {"none", "shuffled"}
        assert "no untrained control" in run.manifest["notes"][-1]

    def test_model_object_is_copied_and_counts_as_one_seed(self, workspace):
        class CountingModel:
            train_count = 0

            def train(self, experience):
                self.train_count += 1

            def respond(self, images):
                return images.values[:, ::32, 128] + self.train_count

        model, label = CountingModel(), "=1+1 <b>/../é"
        run = itbench.load_run(itbench.run({label: model}, **workspace.options).directory)
        assert model.train_count == 0
        assert set(run.scores.seed[run.scores.model == label]) == {0}
        assert 1 <= run.responses(label, "lettering").min() < 2
        assert "\n'=1+1" in (run.directory / "card.csv").read_text(encoding="utf-8")

    def test_earlier_run_is_replaced_only_with_overwrite(self, cli, workspace):
        (workspace.directory / "r").mkdir()
        (workspace.directory / "r/notes.txt").write_text("mine")
        arguments = [*workspace.arguments, "--quick", "--out", "r"]
        assert cli("run", "thumbnail", *arguments)[0] == 0
        status, output = cli("run", "pixels", *arguments)
        assert (status, "--overwrite" in output) == (2, True)
        assert cli("run", "raises", *arguments, "--overwrite")[0] == 1
        assert "thumbnail" in set(itbench.load_run("r").card.model)
        assert cli("run", "pixels", *arguments, "--overwrite")[0] == 0
        assert not list((workspace.directory / "r/responses").glob("thumbnail*"))
        assert (workspace.directory / "r/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["visnt"], "Did you mean 'visnet'"),
        (["noise:units=0", "--condition", "lettering"], "from 1 to"),
        (["--suite", "faces=missing"], "no directory or file missing"),
        (["--plugin", "missing.py"], "Cannot read the plugin file"),
        (["--quick", "--full"], "not both"),
        (["--jobs", "0"], "--jobs must be"),
        (["--out", "plugin.py"], "Cannot write"),
    ],
)
def test_invalid_call_exits_with_2_and_writes_nothing(cli, workspace, arguments, message):
    status, output = cli("run", *arguments)
    assert (status, message in output) == (2, True)
    assert not (workspace.directory / "itbench-runs").exists()


class Spy:
    def __init__(self, batches):
        self.batches = batches

    def respond(self, images):
        self.batches.append(images)
        return images.values[:, ::64, 128]


def compute_responses(model, tasks):
    ((config, _),) = resolve_model(itbench.ModelSpec("model", lambda seed: None), Registry())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(config), "create_model", lambda self, seed: model)
        return [
            storage.decode_responses(file)
            for file in execute_job(ModelJob(config, ["output"], tasks))
        ]


def test_fixed_model_sees_each_image_once_per_condition_and_no_label():
    conditions, batches = build_plan(conditions=["views-4", "views-9"]).conditions[0], []
    stored = compute_responses(Spy(batches), tuple(ConditionTask(c, 0) for c in conditions))
    assert sum(map(len, batches)) == sum(len(condition.images) for condition in conditions)
    assert all(
        not batch.coords and not batch.attrs and batch.dtype == np.float32 for batch in batches
    )
    for condition, rates in zip(conditions, stored, strict=True):
        images = np.array([condition.images[key] for key in rates.stimulus_id.values])
        assert rates.values == pytest.approx(images[:, ::64, 128] / 255)


def test_presentation_order_reveals_no_label():
    class Counter:
        count = 0

        def train(self, experience):
            self.first = np.sort(experience.episodes[0])

        def respond(self, images):
            self.count += len(images)
            return np.arange(self.count - len(images), self.count)[:, None]

    model = Counter()
    (stored,) = compute_responses(
        model, (ConditionTask(build_plan(conditions="views-9").conditions[0][0], 0),)
    )
    order = stored.isel(presentation=np.argsort(stored.values[:, 0]))
    objects, probes = order.object.values, order.probe.values
    assert (objects[1:] == objects[:-1]).mean() == pytest.approx(1 / 8, abs=0.06)
    assert (probes[1:] == probes[:-1]).mean() == pytest.approx(3 / 8, abs=0.1)
    assert np.ptp(model.first) > 30


def test_only_the_view_condition_keeps_a_sample_of_other_layers():
    class Deep:
        def respond(self, images):
            pixels = images.values
            return itbench.layered({"early": pixels[:, ::2, ::2], "output": pixels[:, ::3, ::3]})

    conditions = build_plan(conditions=["views-9", "size"], objects="1-2").conditions[0]
    stored = compute_responses(Deep(), tuple(ConditionTask(c, 0) for c in conditions))
    sizes = [pd.Series(rates.layer.values).value_counts().to_dict() for rates in stored]
    assert sizes == [{"early": 4096, "output": 86**2}, {"output": 86**2}]


def test_responses_past_the_limit_are_refused_after_one_batch(monkeypatch):
    monkeypatch.setattr(storage, "MAX_VALUES", 100)
    batches = []
    with pytest.raises(itbench.ModelError, match="over the limit of 100"):
        compute_responses(
            Spy(batches), (ConditionTask(build_plan(conditions="size").conditions[0][0], 0),)
        )
    assert len(batches) == 1


def test_running_page_examples(run_page, tmp_path):
    card, from_python, cache = run_page("docs/running.md", tmp_path)
    assert "pixels" in card
    assert "noise:units=64" in from_python and "presentation" in from_python
    assert os.environ["ITBENCH_CACHE"] in cache

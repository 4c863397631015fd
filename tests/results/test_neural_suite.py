"""The neural suite from end to end, on an experiment whose answer is known."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import itbench
from itbench.conditions.selection import build_plan
from itbench.core.condition import Condition
from itbench.discovery.registry import Registry
from itbench.execution.cache import Cache
from itbench.execution.progress import ProgressReporter
from itbench.measures.predictivity import estimate_predictivity, iter_predictions
from itbench.measures.repeats import average_repeats
from itbench.metrics import stage
from itbench.metrics.baseline import Baseline, fit_baseline
from itbench.metrics.neural import itbench_metrics
from itbench.metrics.scoring import NeuralRow, parse_neural_row, score_neural_responses
from itbench.report.card import Card
from itbench.report.differences import compare_rows
from itbench.report.terminal import print_card
from itbench.responses.source import RunContext
from itbench.responses.storage import label_responses
from itbench.results.neural import build_neural_results
from itbench_stimuli import NeuralRegion

COLUMNS = [
    "model",
    "layer",
    "control",
    "dataset",
    "region",
    "metric",
    "value",
    "low",
    "high",
    "ceiling",
]
IMAGE_COUNT, NEURON_COUNT = 96, 12


class BlockModel:
    """`blocks` holds the means that drive the neurons; `corner` holds only one of them."""

    def respond(self, images):
        blocks = images.values[:, 32::64, 32::64].reshape(len(images), -1)
        return itbench.layered({"corner": blocks[:, :1], "blocks": blocks})


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """Neurons are linear in 16 grey levels, with noise that leaves a reliability of 0.8."""
    directory, rng = tmp_path_factory.mktemp("experiment") / "rig", np.random.default_rng(0)
    directory.mkdir()
    labels = np.arange(IMAGE_COUNT) % 4
    levels = rng.integers(0, 150, (IMAGE_COUNT, 16)) + rng.integers(0, 100, (4, 16))[labels]
    for index, values in enumerate(levels):
        pixels = np.kron(values.reshape(4, 4), np.ones((16, 16))).astype(np.uint8)
        Image.fromarray(pixels).save(directory / f"{index}.png")
    signal = levels @ rng.normal(size=(16, NEURON_COUNT))
    rates = (signal / signal.std(axis=0))[..., None] + rng.normal(size=(*signal.shape, 4))
    rows = [
        (f"n{neuron}", f"{image}.png", trial, rate, "IT" if neuron < 8 else "V4", labels[image])
        for (image, neuron, trial), rate in np.ndenumerate(rates)
    ]
    table = pd.DataFrame(rows, columns=["neuron", "image", "trial", "rate", "region", "object"])
    table.sample(frac=1, random_state=0).to_csv(directory / "responses.csv", index=False)
    return directory


@pytest.fixture(scope="module")
def run(experiment):
    options = {"suites": {"neural": experiment}, "seeds": 2, "jobs": 1, "progress": False}
    return itbench.run({"blocks": BlockModel()}, out=experiment.parent / "run", **options)


def get_values(run, column="value"):
    return (
        run.neural.query("region == 'IT'")
        .set_index(["metric", "model", "layer"])[column]
        .sort_index()
    )


@pytest.mark.integration
def test_predictivity_approaches_the_ceiling_only_for_the_true_layer(run):
    values, ceilings = (get_values(run, name)["predictivity"] for name in ("value", "ceiling"))
    assert ceilings.to_numpy() == pytest.approx(0.8**0.5, abs=0.03)
    assert 0.8 < values["blocks", "blocks"] == values["blocks", "best"] < ceilings.iloc[0]
    assert values["blocks", "corner"] < 0.5
    assert values["noise", "random"] == pytest.approx(0, abs=0.15)


@pytest.mark.integration
def test_partial_predictivity_removes_the_predictions_of_gabor(run, experiment):
    values = get_values(run)["predictivity_partial"]
    assert np.isnan(values["gabor", "V1"])
    assert values["noise", "random"] == pytest.approx(0, abs=0.15)
    table = pd.read_csv(experiment / "responses.csv").query("region == 'IT'")
    blocks, gabor = (run.responses(model, "rig") for model in ("blocks", "gabor"))
    rates = table.pivot_table("rate", "image", "neuron").loc[blocks.file.values].to_numpy()
    for layer in ("corner", "blocks"):
        features = blocks.values[:, blocks.layer == layer]
        expected = itbench.compute_predictivity(features, rates, baseline=gabor.values)
        assert values["blocks", layer] == pytest.approx(expected.value, abs=1e-5)


@pytest.mark.integration
def test_intervals_resample_the_objects(run, experiment):
    table = pd.read_csv(experiment / "responses.csv").query("region == 'IT'")
    gabor = run.responses("gabor", "rig")
    rates = table.pivot_table("rate", "image", "neuron").loc[gabor.file.values].to_numpy()
    ((_, predictions),) = iter_predictions({"V1": gabor.values}, rates)
    expected = estimate_predictivity(predictions, gabor.object.values.astype(int)).estimate
    actual = [get_values(run, name)["predictivity", "gabor", "V1"] for name in ("low", "high")]
    assert actual == pytest.approx(expected.interval, abs=1e-4)


@pytest.mark.integration
def test_evaluator_gives_the_scores_of_the_run(run, experiment):
    values = itbench.Evaluator((), "test", suites={"neural": experiment}).score_model(BlockModel())
    for metric in ("predictivity", "predictivity_partial"):
        expected = get_values(run)[metric, "blocks", "blocks"]
        assert values[f"rig/IT/{metric}"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.integration
@pytest.mark.parametrize("sees_colour", [False, True])
def test_baseline_has_the_folds_of_a_model_whose_grey_images_repeat(sees_colour):
    rng, stimuli = np.random.default_rng(0), np.arange(60) % 40
    gabor, features = rng.normal(size=(40, 5))[stimuli], rng.normal(size=(60, 5))
    features = features if sees_colour else features[stimuli]
    rates = gabor + features + rng.normal(size=(60, 5))
    recordings = {"IT": NeuralRegion(rates[..., None], tuple("abcde"))}
    table = pd.DataFrame({"stimulus_id": stimuli.astype(str), "object": ""})
    description = {"model": "model", "control": "none", "condition": "rig"}
    control, model = (label_responses({"top": v}, table, description) for v in (gabor, features))
    baseline = Baseline.decode(fit_baseline(control, recordings).encode())
    _, row = score_neural_responses(model, itbench_metrics()[:1], recordings, baseline)
    if not sees_colour:
        gabor, features, rates = (average_repeats(v, stimuli) for v in (gabor, features, rates))
    expected = itbench.compute_predictivity(features, rates, baseline=gabor).by_neuron
    np.testing.assert_allclose(parse_neural_row(row).score.by_neuron, expected, atol=1e-5)


@pytest.mark.integration
def test_baseline_is_fitted_once_and_its_scores_follow_gabor(run, experiment, tmp_path):
    def score_with_baseline(label):
        calls = []

        def map_tasks(tasks):
            for tag, function, arguments in tasks:
                calls.append(function.__name__)
                yield tag, function(*arguments), 0.0

        files = [
            stage.StoredFile(name, "rig", 0, paths[source], ["predictivity"], recordings)
            for name, source in (("blocks", "blocks"), ("noise", "noise"), ("gabor", label))
        ]
        executor, cache = SimpleNamespace(map_tasks=map_tasks), Cache(tmp_path)
        context = RunContext(executor, ProgressReporter(False), cache, subjects)
        rows = stage.score_files(files, Registry(), context).neural_rows
        return calls, rows[1].score.estimate.value

    paths = {r.model: run.directory / r.file for r in run.metadata.responses if r.seed == 0}
    subjects = {k: replace(s, fingerprint="0") for k, s in run.metadata.models.items()}
    recordings = build_plan({"neural": experiment}).conditions[0][0].recordings
    all_calls = ["_fit_baseline_file", *["_score_file"] * 3]
    calls, value = score_with_baseline("gabor")
    assert calls == all_calls and score_with_baseline("gabor") == ([], value)
    calls, other_value = score_with_baseline("pixels")
    assert calls == all_calls and other_value != value


@pytest.mark.integration
def test_rsa_and_decoding_separate_the_model_from_noise(run):
    values = get_values(run)
    assert values["rsa", "blocks", "blocks"] > 0.25 > 0.05 > values["rsa", "noise", "random"]
    assert values["decoding", "noise", "random"] == pytest.approx(0.25, abs=0.12)
    assert min(values["decoding", "neurons", "IT"], values["decoding", "blocks", "blocks"]) > 0.5


@pytest.mark.integration
def test_stored_tables_reopen(run):
    reopened = itbench.load_run(run.directory)
    assert list(pd.read_csv(run.directory / "neural.csv").columns) == COLUMNS
    pd.testing.assert_frame_equal(reopened.neural, run.neural)
    fits = reopened.neurons.query("model == 'blocks' and layer == 'blocks' and region == 'IT'")
    fits = fits[fits.metric == "predictivity"]
    assert list(fits.neuron) == [f"n{index}" for index in range(8)]
    assert fits.value.median() == pytest.approx(get_values(run)["predictivity", "blocks", "blocks"])


@pytest.mark.integration
def test_card_and_report_show_predictivity_beside_the_controls(run, capsys):
    print_card([run])
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].split()[-3:] == ["locality", "IT", "r"]
    for model, layer in (("blocks", "blocks"), ("pixels", "image"), ("gabor", "V1")):
        expected = f"{get_values(run)['predictivity', model, layer]:.2f}"
        assert [line.split()[-1] for line in lines if line.startswith(model)] == [expected]
    figures = {path.stem for path in (run.directory / "figures").iterdir()}
    assert figures >= {"predictivity", "rsa", "decoding", "neuron-fits", "rdms-1"}


@pytest.mark.integration
def test_differences_between_models_are_paired(run):
    comparisons = {c.row.name: c for c in compare_rows(Card([itbench.load_run(run.directory)]))}
    differences = {d.description: d for d in comparisons["noise"].differences}
    difference, values = differences["predictivity: rig IT"], get_values(run)["predictivity"]
    expected = values["noise", "random"] - values["blocks", "blocks"]
    assert difference.value == pytest.approx(expected, abs=1e-6) and difference.p_value < 0.05
    assert differences["predictivity_partial: rig IT"].high < 0
    assert "predictivity_partial" not in {d.name for d in comparisons["gabor"].differences}


@pytest.mark.integration
def test_other_metric_version_refuses_both_predictivity_scores(run, tmp_path):
    metrics = run.metadata.metrics
    metrics = metrics | {"predictivity": replace(metrics["predictivity"], version=1)}
    older = replace(run, directory=tmp_path, metadata=replace(run.metadata, metrics=metrics))
    report = itbench.merge_runs([run, older], rows=["pixels [A]", "blocks [B]"], against="pixels")
    assert set(report.differences.score) == {"rsa", "decoding"}
    assert "on predictivity: the metric versions differ (1 against 2)" in report.refusals[0]


@pytest.mark.integration
def test_changed_recordings_are_not_served_from_the_cache(run, experiment, tmp_path, no_report):
    table = pd.read_csv(experiment / "responses.csv")
    shuffled = dict(zip(table.image.unique(), np.roll(table.image.unique(), 1), strict=True))
    table.assign(image=table.image.map(shuffled)).to_csv(experiment / "shuffled.csv", index=False)
    suites = {"neural": experiment / "shuffled.csv"}
    result = itbench.run("pixels", suites=suites, quick=True, jobs=1, out=tmp_path, progress=False)
    key = "predictivity", "pixels", "image"
    assert get_values(run)[key] > 0.7 and get_values(result)[key] == pytest.approx(0, abs=0.15)


@pytest.mark.integration
def test_neural_scores_are_paired_across_runs_only_for_equal_recordings(run, tmp_path):
    later = replace(run, directory=tmp_path)
    report = itbench.merge_runs([run, later], rows=["pixels", "blocks [B]"], against="pixels")
    difference = report.differences.set_index("description").loc["predictivity: rig IT"]
    values = get_values(run)["predictivity"]
    expected = values["blocks", "blocks"] - values["pixels", "image"]
    assert (difference.row, difference.baseline) == ("blocks [B]", "pixels [A]")
    assert difference.value == pytest.approx(expected, abs=1e-6) and not report.refusals

    conditions = {"rig": replace(run.metadata.conditions["rig"], recordings_digest="other")}
    neural = replace(run.neural_results, neural=run.neural.assign(value=0.0))
    metadata = replace(run.metadata, conditions=conditions)
    report = itbench.merge_runs([run, replace(later, metadata=metadata, neural_results=neural)])
    assert {"pixels [A]", "pixels [B]"} <= set(report.card.index)
    assert "on rig: the recordings differ" in report.refusals[0]
    assert not ((report.differences.row + report.differences.baseline).str.count("B]") == 1).any()


@pytest.mark.integration
def test_exported_model_gets_the_direct_scores(run, experiment, tmp_path, no_report):
    options = {"suites": {"neural": experiment}, "quick": True, "progress": False}
    pretraining = itbench.Pretraining(objects=1)
    export = itbench.export_stimuli(tmp_path / "export", pretraining=pretraining, **options)
    images = np.array([Image.open(file) for file in sorted(export.glob("images/*.png"))])
    np.save(export / "blocks.npy", images[:, 32::64, 32::64] / 255)
    scored = itbench.score(export / "blocks.npy", jobs=1, out=tmp_path / "run", progress=False)
    for metric in ("predictivity", "predictivity_partial", "rsa"):
        expected = get_values(run)[metric, "blocks", "blocks"]
        assert get_values(scored)[metric, "blocks"].item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.integration
def test_copies_of_image_files_give_the_scores_of_trials(run, experiment, tmp_path, no_report):
    directory, table = tmp_path / "rig", pd.read_csv(experiment / "responses.csv")
    for block in range(4):
        shutil.copytree(
            experiment, directory / f"block{block}", ignore=shutil.ignore_patterns("*.csv")
        )
    table["image"] = "block" + table.pop("trial").astype(str) + "/" + table.image
    table.to_csv(directory / "responses.csv", index=False)
    options = {"suites": {"neural": directory}, "quick": True, "jobs": 1, "progress": False}
    result = itbench.run("pixels", out=tmp_path / "run", **options)
    actual, expected = get_values(result), get_values(run)
    for metric in ("predictivity", "predictivity_partial", "rsa", "decoding"):
        key = metric, "pixels", "image"
        assert actual[key] == pytest.approx(expected[key], abs=1e-4)
    assert actual["decoding", "neurons", "IT"] == expected["decoding", "neurons", "IT"]
    assert actual["predictivity", "noise", "random"] == pytest.approx(0, abs=0.15)


@pytest.mark.parametrize(
    ("model", "value", "distinct_count", "message"),
    [
        ("noise", 0.45, 96, None),
        ("pixels", 0.6, 96, None),
        ("noise", 0.6, 96, "r = 0.60, above the chance bound of 0.53"),
        ("noise:units=8", 0.6, 96, "The noise control predicts rig IT"),
        ("pixels", 0.6, 12, "96 image files, but only 12 distinct"),
    ],
)
def test_invalid_data_set_stops_the_run(model, value, distinct_count, message):
    table = pd.DataFrame({"stimulus_id": np.arange(96) % distinct_count, "object": ""})
    region = NeuralRegion(np.random.default_rng(0).random((96, 3, 1)), ("a", "b", "c"))
    condition = Condition("neural", "rig", "rig", table, {}, (), recordings={"IT": region})
    score = itbench.NeuralScore("top", "IT", "predictivity", itbench.Estimate.from_constant(value))
    arguments = [NeuralRow(model, "none", "rig", score)], [condition]
    if message is None:
        assert build_neural_results(*arguments).neural.value.tolist() == [value]
    else:
        with pytest.raises(itbench.InputError, match=message):
            build_neural_results(*arguments)


def test_absent_data_sets_are_named_with_the_fetch_command(cli):
    status, output = cli("run", "pixels", "--suite", "neural")
    assert status == 2 and "itbench fetch majaj-hong-640" in output


@pytest.mark.integration
def test_controls_match_the_independent_reference_values(shared, tmp_path, no_report):
    conditions = ["majaj-hong-640", "kriegeskorte-92"]
    options = {"data": shared / "neural", "quick": True, "jobs": 1, "progress": False}
    run = itbench.run("pixels", conditions=conditions, out=tmp_path, **options)
    values = (
        run.neural.query("region == 'IT'")
        .set_index(["dataset", "metric", "model"])
        .value.sort_index()
    )
    expected = {"pixels": 0.20, "gabor": 0.34, "noise": 0}
    assert values["majaj-hong-640", "predictivity"].to_dict() == pytest.approx(expected, abs=0.04)
    expected = {"pixels": 0.09, "gabor": 0.24, "noise": 0}
    assert values["kriegeskorte-92", "rsa"].to_dict() == pytest.approx(expected, abs=0.04)
    assert values["majaj-hong-640", "decoding", "neurons"] == pytest.approx(0.76, abs=0.04)
    assert run.neural.query("dataset == 'majaj-hong-640'").ceiling.isna().all()

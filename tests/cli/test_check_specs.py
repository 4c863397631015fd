"""`itbench check` on data sets, conditions, metrics, properties and figures."""

import doctest
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure

import itbench
from itbench import Score
from itbench.core.condition import Phase
from itbench.core.names import PluginKind
from itbench.discovery.registry import Registry
from itbench.discovery.validation_report import ValidationAbortedError, ValidationReport
from itbench.validation.samples import SampleFactory
from itbench.validation.targets import load_validator
from itbench_stimuli import Picture, Source, bundled
from itbench_stimuli.neural import NeuralDataset, NeuralRegion

COUNTER = count()
CONDITION = "lettering"


@pytest.fixture(scope="module")
def samples():
    return SampleFactory(Registry())


@pytest.fixture(scope="module")
def run_samples(samples):
    """Share one sample run among the tests."""
    with samples.open_run([CONDITION]) as run:
        yield SimpleNamespace(registry=samples.registry, open_run=lambda names: nullcontext(run))


def assert_fault(kind, spec, samples, check_name, text):
    """Assert that `check_name` is the only fault; if it is None, that every check passes."""
    validator = load_validator(kind)
    report = ValidationReport(spec.name, validator.CHECKS)
    with suppress(ValidationAbortedError):
        validator.validate_spec(spec, samples, report)
    assert list(report.faults) == [check_name] * bool(check_name), report
    if check_name:
        assert text in report.faults[check_name]
    else:
        assert report.passed == set(validator.CHECKS)


def raise_error(*arguments):
    raise KeyError("broken")


def create_loader(create_image=None, picture_count=4, has_split=False, result=None):
    def load_dataset(directory):
        def read_image(path):
            level = 10 * int(path.parent.name) + int(path.name)
            return create_image() if create_image else np.full((256, 256), level, np.uint8)

        def create_picture(name, index):
            held_out = index >= 2 if has_split else None
            return Picture(name, f"{name}/{index}", directory, read_image, held_out=held_out)

        objects = {n: tuple(create_picture(n, i) for i in range(picture_count)) for n in "12"}
        return (result or Source("toys", objects)) if directory.name == "toys" else None

    return load_dataset


@pytest.mark.parametrize(
    ("load", "check_name", "text"),
    [
        (create_loader(has_split=True), None, ""),
        (lambda directory: create_loader()(directory / "toys"), "recognition", "Return None"),
        (lambda directory: None, "runs", "load returned None"),
        (lambda directory: raise_error() if directory.name == "toys" else None, "runs", "KeyError"),
        (create_loader(result=["a.png"]), "type", "load returned list"),
        (create_loader(picture_count=3), "size", "Add pictures"),
        (create_loader(lambda: np.zeros((8, 8))), "images", "1/0 is float64 (8, 8)"),
        (create_loader(raise_error), "images", "KeyError"),
        (create_loader(lambda: np.zeros((256, 256), np.uint8), has_split=True), "leak", "1/2"),
        (create_loader(lambda: np.uint8(np.eye(256, k=next(COUNTER)))), "determinism", "Sort"),
    ],
)
def test_dataset_fault_is_reported(samples, tmp_path, load, check_name, text):
    (tmp_path / "toys").mkdir()
    spec = itbench.DatasetSpec("toys", "turntable", load, "")
    assert_fault(PluginKind.DATASET, spec, replace(samples, data=tmp_path), check_name, text)


@pytest.mark.parametrize(("gain", "check_name", "text"), [(1, None, ""), (0, "size", "constant")])
def test_neural_dataset_fault_is_reported(samples, tmp_path, gain, check_name, text):
    region = NeuralRegion(gain * np.arange(16.0).reshape(16, 1, 1), ("a",))
    dataset = NeuralDataset("toys", bundled("turntable").objects["1"][:16], {"IT": region})
    (tmp_path / "toys").mkdir()
    spec = itbench.DatasetSpec("toys", "neural", create_loader(result=dataset), "")
    assert_fault(PluginKind.DATASET, spec, replace(samples, data=tmp_path), check_name, text)


def create_builder(transform=lambda image, seed: image, probes=("train", "held-out"), **options):
    def build_condition(objects, seed):
        presentations = [
            itbench.create_presentation(picture, transform(objects.load(picture), seed), probe)
            for name in objects.objects[:2]
            for picture, probe in zip(objects.get_pictures(name), probes * 2, strict=False)
        ]
        return itbench.create_condition(presentations, **options)

    return build_condition


def shift_by_seed(image, seed):
    return np.roll(image, seed)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("options", "check_name", "text"),
    [
        ({"build": create_builder(epochs=1)}, None, ""),
        ({"build": create_builder(shift_by_seed), "seeded": True}, None, ""),
        ({"metrics": ["asociator"]}, "declaration", "Did you mean 'associator'"),
        ({"build": raise_error}, "runs", "build raised KeyError: 'broken' (test_check_specs.py"),
        ({"build": create_builder(lambda image, seed: image / 255)}, "runs", "not uint8"),
        ({"build": lambda objects, seed: []}, "type", "build returned list"),
        ({"build": create_builder(lambda i, seed: np.invert(i, out=i))}, "inputs", "copy"),
        ({"build": create_builder(phases=[Phase(((0, 99),), 1)])}, "phases", "missing row"),
        ({"build": create_builder(phases=[Phase(((0, 1),), 1)])}, "leak", "trains on a held-out"),
        ({"build": create_builder(lambda image, seed: image * 0)}, "leak", "training and test"),
        ({"build": create_builder(lambda i, s: np.roll(i, next(COUNTER)))}, "determinism", "rng"),
        ({"build": create_builder(shift_by_seed)}, "seed", "seeded=True"),
        ({"build": create_builder(probes=("held-out",))}, "scores", "'train' and 'held-out'"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_condition_fault_is_reported(samples, options, check_name, text):
    spec = itbench.ConditionSpec("mine", "turntable", "turntable", create_builder(), ["associator"])
    assert_fault(PluginKind.CONDITION, replace(spec, **options), samples, check_name, text)


def compute_inverse_peak(responses):
    yield Score("held-out", "inverse_peak", 1 / float(responses.rates.max()))


@pytest.fixture(scope="module")
def metric_samples():
    """Register a small condition, which has only one built-in metric."""
    samples = SampleFactory(Registry())
    spec = itbench.ConditionSpec("small", "turntable", "turntable", create_builder(), ["one_view"])
    entries = samples.registry.conditions.entries
    entries["small"] = replace(entries[CONDITION], spec=spec)
    return samples


@pytest.mark.integration
@pytest.mark.parametrize(
    ("compute", "check_name", "text"),
    [
        (lambda r: [Score("held-out", "curve", np.ones(2), x) for x in (1, 2)], None, ""),
        (raise_error, "runs", "On small, compute raised KeyError"),
        (lambda r: 0.5, "type", "compute returned float"),
        (lambda r: [0.5], "type", "must yield itbench.Score"),
        (lambda r: [Score("held-out", "mine", np.ones(3))], "type", "each of the 2 objects"),
        (lambda r: [], "finite", "no number"),
        (lambda r: [Score("held-out", "mine", np.inf)], "finite", "infinity"),
        (lambda r: [Score("held-out", "mine", 1)] * 2, "names", "mine"),
        (lambda r: [Score("held-out", "one_view_accuracy", 1)], "names", "one_view_accuracy"),
        (lambda r: [Score("held-out", "mine", next(COUNTER))], "determinism", "create_rng"),
        (compute_inverse_peak, "zero-rates", "ZeroDivisionError"),
    ],
)
def test_metric_fault_is_reported(metric_samples, compute, check_name, text):
    spec = itbench.MetricSpec("mine", compute, conditions=["small"])
    assert_fault(PluginKind.METRIC, spec, metric_samples, check_name, text)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("region", "name", "check_name", "text"),
    [
        ("IT", "mine", None, ""),
        ("V9", "mine", "type", "regions"),
        ("IT", "predictivity", "names", "built-in"),
    ],
)
def test_neural_metric_fault_is_reported(samples, region, name, check_name, text):
    def compute_scores(responses):
        estimate = itbench.Estimate.from_constant(responses.recordings["IT"].rates.mean())
        return [itbench.NeuralScore(layer, region, name, estimate) for layer in responses.layers]

    spec = itbench.MetricSpec("mine", compute_scores, neural=True)
    assert_fault(PluginKind.METRIC, spec, samples, check_name, text)


def estimate_accuracy(evidence):
    return evidence.estimate_accuracy(CONDITION, "associator_accuracy")


def estimate_without_none_check(evidence):
    return itbench.Estimate.from_table(evidence.get_table(CONDITION, "associator_accuracy"))


@pytest.mark.integration
@pytest.mark.parametrize(
    ("options", "decide", "check_name", "text"),
    [
        ({}, None, None, ""),
        ({"threshold": 0.5}, None, "declaration", "itbench.Threshold"),
        ({"condition": "leterring"}, None, "declaration", "name or role leterring"),
        ({"requires": "other"}, None, "declaration", "requires"),
        ({}, raise_error, "runs", "decide raised KeyError"),
        ({"estimate": lambda evidence: 0.5}, None, "type", "estimate of accuracy returned 0.5"),
        ({}, lambda *arguments: itbench.Decision("good"), "type", "itbench.Verdict"),
        ({"estimate": lambda e: e.estimate_mean(CONDITION, "typo")}, None, "measured", "svm"),
        ({"estimate": estimate_without_none_check}, None, "no-scores", "from_constant"),
        (
            {"estimate": lambda evidence: itbench.Estimate.from_constant(next(COUNTER))},
            None,
            "determinism",
            "evidence alone",
        ),
    ],
)
def test_property_fault_is_reported(run_samples, options, decide, check_name, text):
    threshold = itbench.Threshold(minimum=0.5)
    criterion = itbench.CriterionSpec("accuracy", CONDITION, estimate_accuracy, threshold)
    spec = itbench.PropertySpec("mine", "?", [replace(criterion, **options)], decide)
    assert_fault(PluginKind.PROPERTY, spec, run_samples, check_name, text)


def plot_title(title):
    return Figure(figsize=(1, 1)).suptitle(title).figure


def plot_first_score(card):
    return plot_title(card.runs[0].scores.query("condition == @CONDITION").value.iloc[0])


@pytest.mark.integration
@pytest.mark.parametrize(
    ("plot", "check_name", "text"),
    [
        (lambda card: {"one": plot_title("a"), "two": plot_title("b")}, None, ""),
        (lambda card: Figure().subplots(), "type", "axes.figure"),
        (lambda card: Figure(figsize=(1e6, 1)), "renders", "too large"),
        (lambda card: plot_title(next(COUNTER)), "determinism", "Seed"),
        (plot_first_score, "no-scores", "Return None"),
        (raise_error, "runs", "plot raised KeyError"),
    ],
)
def test_figure_fault_is_reported(run_samples, plot, check_name, text):
    spec = itbench.FigureSpec("mine", "section", "", plot)
    assert_fault(PluginKind.FIGURE, spec, run_samples, check_name, text)


PLUGIN = """
import os, itbench

@itbench.hookimpl
def itbench_metrics():
    functions = {
        "crash": lambda responses: os._exit(1),
        "process-id": lambda responses: [itbench.Score("held-out", "id", os.getpid())],
    }
    return [itbench.MetricSpec(*item, conditions=["lettering"]) for item in functions.items()]

@itbench.hookimpl
def itbench_datasets():
    return [itbench.DatasetSpec(name, "faces", lambda directory: None, "") for name in ("x", "orl")]
"""


@pytest.mark.integration
def test_file_without_name_checks_every_spec(cli):
    Path("mine.py").write_text(PLUGIN)
    status, output = cli("check", "--plugin", "mine.py")
    text = " ".join(output.split())
    assert status == 1
    assert "duplicate dataset 'orl'" in text
    assert "dataset x ok recognition" in text
    assert "Pass --data DIR" in text
    assert "worker process died" in text.partition("metric crash")[2]
    assert "FAULT determinism" in text.partition("metric process-id")[2]
    assert text.endswith("3 faults.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Nothing to check"),
        (("missing.py",), "Cannot read the plugin file"),
        (("orl", "--data", "missing"), "no data directory"),
    ],
)
def test_invalid_arguments_are_usage_errors(cli, arguments, message):
    status, output = cli("check", *arguments)
    assert status == 2
    assert message in output


@pytest.mark.integration
@pytest.mark.parametrize("function", [itbench.check, itbench.create_model])
def test_docstring_examples_pass(function):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(function):
        runner.run(example)
    assert runner.tries > 0
    assert runner.failures == 0

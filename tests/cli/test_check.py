import importlib.util
import sys

import cloudpickle
import numpy as np
import pytest

import itbench
from itbench.core.registry import Registry
from itbench.models.checks import CHECKS
from itbench.models.resolution import resolve_model
from itbench.validation.models import validate_model


class ValidModel:
    def __init__(self, seed=0):
        self.weights = np.random.default_rng(seed).standard_normal((1024, 16))

    def respond(self, images):
        return images.values[:, ::8, ::8].reshape(len(images), -1) @ self.weights


class Raises(ValidModel):
    def train(self, experience):
        raise KeyError("no such layer")


class Squeezes(ValidModel):
    def respond(self, images):
        return super().respond(images).squeeze()


class DividesByContrast(ValidModel):
    def respond(self, images):
        with np.errstate(divide="ignore"):
            return super().respond(images) / np.ptp(images.values, axis=(1, 2))[:, None]


class CentresInPlace(ValidModel):
    def respond(self, images):
        images -= 0.5
        return super().respond(images)


class TrainsInPlace(ValidModel):
    def train(self, experience):
        experience.images.values[:] *= 2


class Adapts(ValidModel):
    def respond(self, images):
        self.weights *= 0.9
        return super().respond(images)


class SortsByDarkestPixel(ValidModel):
    def respond(self, images):
        return super().respond(images)[np.argsort(images.values.min(axis=(1, 2)))]


class CentresOnBatch(ValidModel):
    def respond(self, images):
        rates = super().respond(images)
        return rates - rates.mean(axis=0)


class IgnoresSeed(ValidModel):
    def __init__(self, seed):
        super().__init__(seed=None)


class ThreeFaults(CentresInPlace, CentresOnBatch, IgnoresSeed):
    pass


def parse_outcomes(text):
    """Return each check's printed outcome."""
    rows = [line.split()[:2] for line in text.splitlines() if line[:3].strip() and line[0] == " "]
    return {name: outcome for outcome, name in rows if name in CHECKS}


def format_report(model_class):
    ((config, _),) = resolve_model(itbench.ModelSpec("model", model_class), Registry())
    return repr(validate_model(config))


@pytest.mark.parametrize(
    ("model_class", "fault", "fix"),
    [
        (Raises, "runs", "train raised KeyError: 'no such layer' (test_check.py, line"),
        (Squeezes, "shape", ".reshape(len(images), -1)"),
        (DividesByContrast, "finite", "division by zero"),
        (CentresInPlace, "inputs", "respond changed the images"),
        (TrainsInPlace, "inputs", "train changed the images"),
        (Adapts, "no-learning", "Learn only in train()"),
        (SortsByDarkestPixel, "order", "Return row i for image i"),
        (CentresOnBatch, "batch", "Normalise each image by itself"),
        (IgnoresSeed, "seed", "default_rng(seed)"),
    ],
)
def test_single_fault_is_reported_with_its_fix(model_class, fault, fix):
    text = format_report(model_class)
    outcomes = parse_outcomes(text)
    assert list(outcomes) == list(CHECKS)
    assert [name for name in outcomes if outcomes[name] == "FAULT"] == [fault]
    assert fix in " ".join(text.split())


def test_check_prevented_by_fault_is_skipped():
    assert parse_outcomes(format_report(Adapts))["batch"] == "skipped"
    assert "ok" not in parse_outcomes(format_report(Raises)).values()


def test_check_raises_with_every_fault():
    with pytest.raises(itbench.ModelError) as raised:
        itbench.check(itbench.ModelSpec("three", ThreeFaults))
    outcomes = parse_outcomes(str(raised.value))
    assert {name for name in outcomes if outcomes[name] == "FAULT"} == {"inputs", "batch", "seed"}


def test_valid_instance_passes_and_stays_untrained():
    class Learner(ValidModel):
        def train(self, experience):
            self.weights += 1

    model = Learner()
    (result,) = itbench.check(model)
    assert set(parse_outcomes(repr(result)).values()) == {"ok"}
    assert "output (16). IT: output. It learns." in repr(result)
    assert np.array_equal(model.weights, ValidModel().weights)


PLUGIN = """
import os, sys, itbench

class Model:
    def __init__(self, seed, exit_mode):
        {"crash": lambda: os._exit(3), "exit": sys.exit, "normal": list}[exit_mode]()

    def respond(self, images):
        return images.values[:, 128]

def compute_fingerprint(parameters):
    return {"crash": "a", "exit": "b", "normal": "c"}[parameters["exit_mode"]]

@itbench.hookimpl
def itbench_models():
    parameters = {"exit_mode": "normal"}
    return [itbench.ModelSpec("m", Model, parameters=parameters, fingerprint=compute_fingerprint)]
"""


def test_crash_or_exit_is_reported_as_fault(cli, tmp_path):
    (tmp_path / "m.py").write_text(PLUGIN)
    (tmp_path / "other.py").write_text("import no_such_package")
    sweep = "m:exit_mode=crash,exit,unknown,normal"
    status, output = cli("check", sweep, "--plugin", "m.py", "--plugin", "other.py")
    warnings, crash, exit_, unknown, normal = output.split("m:exit_mode=")
    assert status == 1
    assert "other.py failed to load" in warnings
    assert "worker process died" in crash
    assert "create raised SystemExit" in exit_
    assert "fingerprint raised KeyError" in unknown
    assert set(parse_outcomes(normal).values()) == {"ok"}
    assert output.endswith("3 faults.\n")


@pytest.mark.parametrize(
    ("source", "cause"),
    [("import os; os._exit(0)", "process died"), ("import no_such_package", "no_such_package")],
)
def test_import_failure_is_reported_as_fault(cli, tmp_path, source, cause):
    (tmp_path / "m.py").write_text(source)
    status, output = cli("check", "m", "--plugin", "m.py")
    assert status == 1
    assert parse_outcomes(output)["runs"] == "FAULT"
    assert cause in " ".join(output.split())


def test_unknown_name_is_usage_error(cli):
    status, output = cli("check", "pixls")
    assert status == 2
    assert "Did you mean 'pixels'?" in output


def test_module_loaded_by_path_is_copied_to_worker(tmp_path, monkeypatch):
    file = tmp_path / "loaded_by_path.py"
    file.write_text(
        "class Centred:\n"
        "    def respond(self, images):\n"
        "        return images.values[:, 100] - images.values.mean()\n"
    )
    spec = importlib.util.spec_from_file_location(file.stem, file)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, file.stem, module)
    spec.loader.exec_module(module)
    with pytest.raises(itbench.ModelError, match=r"ok +runs(?s:.*)FAULT +batch"):
        itbench.check(module.Centred())
    assert not cloudpickle.list_registry_pickle_by_value()


def test_exception_in_notebook_model_names_its_line():
    cell = {"__name__": "__main__"}
    exec("class Net:\n    def respond(self, images):\n        return {}['V4']", cell)
    with pytest.raises(itbench.ModelError, match=r"raised KeyError: 'V4' \(in respond, line 3\)"):
        itbench.check(cell["Net"]())

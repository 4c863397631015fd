import importlib.util
import sys
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest

import itbench
from itbench.discovery.registry import Registry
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


@pytest.mark.integration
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


class Hebbian(ValidModel):
    learning = itbench.Learning("Hebbian", local=True)

    def train(self, experience):
        inputs = self.compute_inputs(experience.images)
        self.weights += 1e-5 * inputs.T @ (inputs @ self.weights)

    def compute_inputs(self, images):
        return images.values[:, ::8, ::8].reshape(len(images), -1)

    def synapses(self):
        synapses = itbench.Synapses("output", "retina", self.weights.T, None, self.compute_inputs)
        return [replace(synapses, **self.changes)]


def validate_instance(model_class, **attributes):
    model = model_class()
    vars(model).update(attributes)
    ((config, _),) = resolve_model(model, Registry())
    return validate_model(config)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, None),
        ({"weights": np.ones((64, 1024))}, "64 neurons that read 1,024 source units, not 16"),
        ({"weights": np.ones((16, 2000))}, "2,000 source units, not 16 that read at most 1,024"),
        ({"weights": np.ones(16)}, "must be (neuron, synapse)"),
        ({"weights": np.full((16, 1024), np.nan)}, "finite real numbers"),
        ({"origins": np.zeros((16, 1024))}, "integer unit indices"),
        ({"origins": [[0]]}, "must be (neuron, synapse)"),
        ({"source_rates": lambda images: np.ones(3)}, "returned shape (3,)"),
        ({"no_such_field": 0}, "synapses raised TypeError"),
    ],
)
def test_check_rejects_the_synapses_that_the_audit_rejects(changes, fault):
    results = validate_instance(Hebbian, changes=changes)
    if fault:
        assert list(results.faults) == ["synapses"] and fault in results.faults["synapses"]
    else:
        assert not results.faults and "synapses" in results.passed


class HasFixedBuffer(ValidModel):
    def respond(self, images):
        return super().respond(images)[:16]


class TrainsOnce(ValidModel):
    def train(self, experience):
        del self.optimiser


class Underflows(ValidModel):
    def respond(self, images):
        return 1e-50 * super().respond(images)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("model_class", "attributes", "fault"),
    [
        (HasFixedBuffer, {}, "shape (16, 16) for 32 image(s)"),
        (TrainsOnce, {"optimiser": None}, "train raised AttributeError"),
        (Underflows, {}, "too small for float32"),
        (ValidModel, {"learning": "Hebbian"}, "not an itbench.Learning"),
    ],
)
def test_check_rejects_what_a_run_rejects_later(model_class, attributes, fault):
    (message,) = validate_instance(model_class, **attributes).faults.values()
    assert fault in message


class BiasLearner(itbench.Stateful, ValidModel):
    bias, step = 0.0, 1.0

    def train(self, experience):
        self.weights, self.bias = self.weights * 2, self.bias + self.step

    def respond(self, images):
        return super().respond(images) + self.bias


@pytest.mark.integration
@pytest.mark.parametrize(
    ("attributes", "has_state", "fault"),
    [
        ({"state_attributes": ("weights", "bias")}, True, None),
        ({"state_attributes": ("weights",)}, False, "everything that train changes"),
        ({"state_attributes": ("weights",), "step": 1e-4}, False, None),
        ({"state_attributes": ("weights",), "step": 1e-2}, False, "everything that train changes"),
        ({"get_state": list}, False, "get_state returned list"),
        ({"set_state": lambda state: state["absent"]}, False, "set_state raised KeyError"),
        ({"get_state": None}, False, None),
    ],
)
def test_state_is_trusted_only_after_an_exact_round_trip(attributes, has_state, fault):
    results = validate_instance(BiasLearner, **attributes)
    assert results.has_state == has_state == ("state" in results.passed)
    assert list(results.faults) == (["state"] if fault else [])
    assert (fault or "") in results.faults.get("state", "")


class NoisyBiasLearner(BiasLearner):
    stochastic, step = True, 5.0

    def train(self, experience):
        super().train(experience)
        self.rng.random()

    def respond(self, images):
        return self.rng.normal(super().respond(images))


@pytest.mark.integration
@pytest.mark.parametrize("omitted", [[], ["bias"]])
def test_noise_hides_no_incomplete_state(omitted):
    rng = np.random.default_rng(0)
    names = [name for name in ("weights", "bias") if name not in omitted]
    results = validate_instance(NoisyBiasLearner, state_attributes=names, rng=rng)
    assert list(results.faults) == (["state"] if omitted else [])
    assert not results.has_state


@pytest.mark.integration
def test_run_refuses_a_learner_with_an_incomplete_state(tmp_path):
    model = BiasLearner()
    model.state_attributes = ("weights",)
    with pytest.raises(itbench.ModelError, match=r"\[state\]"):
        itbench.run(model, conditions="lettering", quick=True, jobs=1, out=tmp_path / "run")


def test_cache_of_responses_hides_no_fault():
    class Memoises(CentresOnBatch):
        def __init__(self):
            super().__init__()
            self.rates = {}

        def respond(self, images):
            rows = zip(images.values, super().respond(images), strict=True)
            return np.array([self.rates.setdefault(image.tobytes(), row) for image, row in rows])

        def clear_caches(self):
            self.rates.clear()

    assert list(validate_instance(Memoises).faults) == ["batch"]


@pytest.mark.integration
def test_check_prevented_by_fault_is_skipped():
    assert parse_outcomes(format_report(Adapts))["batch"] == "skipped"
    assert "ok" not in parse_outcomes(format_report(Raises)).values()


@pytest.mark.integration
def test_check_raises_with_every_fault():
    with pytest.raises(itbench.ModelError) as raised:
        itbench.check(itbench.ModelSpec("three", ThreeFaults))
    outcomes = parse_outcomes(str(raised.value))
    assert {name for name in outcomes if outcomes[name] == "FAULT"} == {"inputs", "batch", "seed"}


@pytest.mark.integration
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


@pytest.mark.integration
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


@pytest.mark.integration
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


@pytest.mark.integration
def test_unknown_name_is_usage_error(cli):
    status, output = cli("check", "pixls")
    assert status == 2
    assert "Did you mean 'pixels'?" in output


@pytest.mark.integration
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


@pytest.mark.integration
def test_exception_in_notebook_model_names_its_line():
    cell = {"__name__": "__main__"}
    exec("class Net:\n    def respond(self, images):\n        return {}['V4']", cell)
    with pytest.raises(itbench.ModelError, match=r"raised KeyError: 'V4' \(in respond, line 3\)"):
        itbench.check(cell["Net"]())

"""Named checks of the model contract. Each fault is reported with its fix."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itbench.core.arrays import as_images
from itbench.core.model import Experience, ModelSpec
from itbench.core.validation_report import ValidationReport
from itbench.errors import ModelError
from itbench.models import adapter
from itbench.models.adapter import LayerRates
from itbench.models.agreement import are_trials_separated, compute_tolerances
from itbench.models.config import ModelConfig
from itbench.models.environment import list_distributions, read_declared_environment
from itbench.models.time_axis import TimeAxis
from itbench.models.traits import Traits, resolve_traits
from itbench_stimuli import GREY, SIZE

CHECKS = {
    "runs": "it can be created, trained and shown images",
    "shape": "one row of numbers for each image, always of the same layers",
    "finite": "no NaN or infinity, even for a blank image",
    "inputs": "the images are left unchanged",
    "no-learning": "responding changes nothing",
    "order": "a response does not depend on the order of images",
    "batch": "a response does not depend on the rest of its batch",
    "seed": "the same seed gives the same responses",
}
_FIXES = {
    "inputs": "changed the images it was given. Work on a copy, and avoid in-place operators.",
    "no-learning": "The same images gave other responses a second time. Learn only in train(); "
    "turn off dropout and running statistics; and if noise is part of the model, declare "
    "stochastic=True.",
    "order": "Responses changed when the images came in another order. Return row i for image i, "
    "and carry no state from one image to the next.",
    "batch": "An image's response changed with the other images in its batch. Normalise each "
    "image by itself, and put batch normalisation in evaluation mode.",
    "seed": "Two instances with one seed responded differently. Draw every random number from "
    "numpy.random.default_rng(seed), and keep no state outside the model.",
}
_ALL_ROWS = list(range(10))
_BATCHES = {"order": [_ALL_ROWS[3:] + _ALL_ROWS[2::-1]], "batch": [[1], [0, 8, 9]]}
"""By check name: the rows of the test images that are presented together."""
_TRIAL_COUNT = 8
_TRIAL_UNIT_COUNT = 4096


@dataclass(repr=False)
class CheckResults(ValidationReport):
    """A model's report, with its layers and capabilities."""

    layers: dict[str, int] = field(default_factory=dict)
    it_layers: list[str] = field(default_factory=list)
    learns: bool = False
    auditable: bool = False
    traits: Traits = field(default_factory=Traits)
    time_axis: TimeAxis | None = None
    distributions: dict[str, str] = field(default_factory=dict)
    declared_environment: dict[str, str] | None = None
    """The result of `describe_environment`, if the model has that method."""

    @property
    def environment(self) -> dict[str, str]:
        return self.distributions | (self.declared_environment or {})

    def record_error(self, error: ModelError) -> None:
        """Record `error` as a fault of the check that its type stands for."""
        check_names = {adapter.ShapeError: "shape", adapter.NotFiniteError: "finite"}
        self.record_check(check_names.get(type(error), "runs"), False, str(error))

    def require_no_faults(self) -> None:
        """Raise a `ModelError` that lists every fault, if there is one."""
        if self.faults:
            raise ModelError(" ".join(f"[{name}] {fault}" for name, fault in self.faults.items()))


def run_checks(config: ModelConfig) -> CheckResults:
    """Run every check in `CHECKS` that an earlier fault does not prevent."""
    results = CheckResults(config.label, dict(CHECKS))
    try:
        _check_model(config, results)
    except ModelError as error:
        results.record_error(error)
    else:
        results.passed |= {"runs", "shape", "finite"}
    return results


def _check_model(config: ModelConfig, results: CheckResults) -> None:
    spec = config.load_spec()
    model = adapter.create_instance(spec, 0, config.parameters)
    results.traits = resolve_traits(spec, model)
    pixels = results.traits.convert_pixels(create_test_images())
    mutating_methods = _train_on_test_images(model, pixels)
    images = as_images(pixels)
    with adapter.wrap_model_errors("respond"):
        output = adapter.parse_output(model.respond(images), len(pixels))
    expected, results.time_axis = output.average_bins(), output.time_axis
    if not np.array_equal(images, as_images(pixels)):
        mutating_methods.append("respond")
    input_fault = f"{' and '.join(mutating_methods)} {_FIXES['inputs']}"
    results.record_check("inputs", not mutating_methods, input_fault)

    results.layers = {name: rates.shape[1] for name, rates in expected.items()}
    results.it_layers = _resolve_it_layers(spec, model, expected)
    results.learns = adapter.is_learner(model)
    results.auditable = results.learns and callable(getattr(model, "synapses", None))
    results.distributions = list_distributions()
    results.declared_environment = read_declared_environment(model)

    def present_rows(instance: Any, rows: list[int]) -> LayerRates:
        actual = adapter.compute_output(instance, pixels[rows])
        adapter.require_same_time_axis(results.time_axis, actual.time_axis)
        adapter.require_same_layers(expected, actual.layers)
        return actual.average_bins()

    def is_reproduced(instance: Any, rows: list[int]) -> bool:
        return compare_responses(expected, present_rows(instance, rows), rows, rows == _ALL_ROWS)

    def record_comparison(name: str, is_equal: bool) -> None:
        if is_equal or not results.traits.stochastic:
            results.record_check(name, is_equal, _FIXES[name])

    record_comparison("no-learning", is_reproduced(model, _ALL_ROWS))
    if results.traits.stochastic:
        _check_trials(partial(present_rows, model), results)
    elif "no-learning" in results.passed:  # otherwise any two calls differ
        for name, batches in _BATCHES.items():
            record_comparison(name, all(is_reproduced(model, rows) for rows in batches))
    second_instance = config.create_model(seed=0)
    _train_on_test_images(second_instance, pixels)
    record_comparison("seed", is_reproduced(second_instance, _ALL_ROWS))


def _check_trials(present_rows: Callable[[list[int]], LayerRates], results: CheckResults) -> None:
    """Check a stochastic model's order and batch against its variation between trials."""
    batches = [_ALL_ROWS, *(rows for rows_list in _BATCHES.values() for rows in rows_list)]
    trials: dict[tuple[int, ...], dict[str, list[NDArray[np.float32]]]] = {}
    for rows in batches * _TRIAL_COUNT:  # interleaved, so that a drift affects all batches alike
        for layer, rates in present_rows(rows).items():
            sample = rates[:, :: ceil(rates.shape[1] / _TRIAL_UNIT_COUNT)].copy()
            trials.setdefault(tuple(rows), {}).setdefault(layer, []).append(sample)
    for name, rows_list in _BATCHES.items():
        is_faulty = any(
            are_trials_separated(np.array(reference), np.array(trials[tuple(rows)][layer]), rows)
            for rows in rows_list
            for layer, reference in trials[tuple(_ALL_ROWS)].items()
        )
        results.record_check(name, not is_faulty, _FIXES[name])


def _train_on_test_images(model: Any, pixels: NDArray[np.uint8]) -> list[str]:
    """Train a learner. Return the names of the methods that modified their input."""
    if not adapter.is_learner(model):
        return []
    experience = Experience(as_images(pixels[:8]), [np.arange(4), np.arange(4, 8)])
    with adapter.wrap_model_errors("train"):
        model.train(experience)
    return [] if np.array_equal(experience.images, as_images(pixels[:8])) else ["train"]


def _resolve_it_layers(spec: ModelSpec, model: Any, layers: LayerRates) -> list[str]:
    """Return the IT layers that `spec` declares, else those of `model`, else the last layer."""
    declared = spec.it_layers or getattr(model, "it_layers", None) or ()
    names = [declared] if isinstance(declared, str) else list(declared) or [next(reversed(layers))]
    adapter.require_layers(names, layers)
    return names


def compare_responses(
    expected: LayerRates, actual: LayerRates, rows: list[int], same_batch: bool
) -> bool:
    """Return whether `actual` equals these `rows` of `expected`, up to rounding error."""
    adapter.require_same_layers(expected, actual)
    return all(
        (
            np.abs(actual[name] - rates[rows]) <= compute_tolerances(rates, same_batch=same_batch)
        ).all()
        for name, rates in expected.items()
    )


def create_test_images() -> NDArray[np.uint8]:
    """Return nine coarse textures on grey, of several sizes and contrasts, and a blank image.

    Eight are for training, as in the smallest condition.
    """
    rng = np.random.default_rng(0)
    images = np.full((10, SIZE, SIZE), GREY, np.uint8)
    for index, side in enumerate(range(256, 127, -16)):
        levels = rng.integers(10 * index, 256 - 5 * index, (side // 8, side // 8))
        start = (SIZE - side) // 2
        images[index, start : start + side, start : start + side] = np.kron(levels, np.ones((8, 8)))
    return images

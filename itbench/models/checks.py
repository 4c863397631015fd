"""Named checks of the model contract. Each fault is reported with its fix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itbench.core.arrays import as_images
from itbench.core.model import Experience, Learning
from itbench.discovery.validation_report import ValidationReport
from itbench.errors import InputError, ModelError
from itbench.models import adapter
from itbench.models.adapter import LayerRates
from itbench.models.agreement import are_trials_separated, compute_tolerances
from itbench.models.config import ModelConfig
from itbench.models.environment import list_distributions, read_declared_environment
from itbench.models.state import has_state, read_state, restore_state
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
    "state": "A new instance that was given a trained one's state responded differently. Return "
    "everything that train changes from get_state, and restore all of it in set_state.",
}
_ALL_ROWS = list(range(10))
_BATCHES = {"order": [_ALL_ROWS[3:] + _ALL_ROWS[2::-1]], "batch": [[1], [0, 8, 9]]}
"""By check name: the rows of the test images that are presented together."""
_TRIAL_COUNT = 8
_TRIAL_UNIT_COUNT = 4096
_STATE_TOLERANCE = 1e-5
"""Relative to a layer's largest rate. An array's memory layout can change the rounding."""

Presenter = Callable[[], LayerRates]


@dataclass(repr=False)
class CheckResults(ValidationReport):
    """A model's report, with its layers and capabilities."""

    layers: dict[str, int] = field(default_factory=dict)
    it_layers: list[str] = field(default_factory=list)
    learns: bool = False
    auditable: bool = False
    has_state: bool = False
    """Whether it learns, and a restored state gave identical responses, and can be cached."""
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
    if not isinstance(spec.learning, Learning | None):
        raise ModelError(f"learning is {spec.learning!r:.40}, not an itbench.Learning or None.")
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
    results.it_layers = adapter.resolve_it_layers(spec, model, expected)
    results.learns = adapter.is_learner(model)
    results.auditable = results.learns and callable(getattr(model, "synapses", None))
    results.distributions = list_distributions()
    results.declared_environment = read_declared_environment(model)

    def present_rows(instance: Any, rows: list[int]) -> LayerRates:
        if callable(getattr(instance, "clear_caches", None)):
            with adapter.wrap_model_errors("clear_caches"):
                instance.clear_caches()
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
    restored = _restore_copy(config, second_instance, results)
    reference = present_rows(second_instance, _ALL_ROWS)
    record_comparison("seed", compare_responses(expected, reference, _ALL_ROWS, same_batch=True))
    if restored is not None and (results.traits.stochastic or "no-learning" in results.passed):
        presenters = [partial(present_rows, x, _ALL_ROWS) for x in (second_instance, restored)]
        _check_state(presenters, reference, _are_identical(reference, expected), results)


def _check_state(
    presenters: Sequence[Presenter], reference: LayerRates, is_exact: bool, results: CheckResults
) -> None:
    """Compare an (original, restored) pair. A difference from rounding or noise skips the check.

    `reference` is the original's first response. `is_exact`: one seed gives identical responses.
    """
    if _are_identical(reference, actual := presenters[1]()):
        results.has_state = is_restored = True
    elif results.traits.stochastic:
        first, second = _record_trials(presenters)
        is_restored = not are_trials_separated(first, second, _ALL_ROWS)
    elif is_exact:  # short training may change responses little
        is_restored = all(
            np.abs(actual[name] - rates).max() <= _STATE_TOLERANCE * np.abs(rates).max()
            for name, rates in reference.items()
        )
    else:
        is_restored = compare_responses(reference, actual, _ALL_ROWS, same_batch=True)
    if results.has_state or not is_restored:
        results.record_check("state", is_restored, _FIXES["state"])


def _are_identical(first: LayerRates, second: LayerRates) -> bool:
    return all(np.array_equal(rates, second[name]) for name, rates in first.items())


def _restore_copy(config: ModelConfig, trained: Any, results: CheckResults) -> Any:
    """Return a new instance with the state of `trained`; None if it has none, or on a fault."""
    if not (results.learns and has_state(trained)):
        return None
    results.requirements["state"] = "set_state restores what get_state returns"
    restored = config.create_model(seed=0)
    try:
        restore_state(restored, read_state(trained))
    except (InputError, ModelError) as error:
        results.record_check("state", False, str(error))
        return None
    return restored


def _check_trials(present_rows: Callable[[list[int]], LayerRates], results: CheckResults) -> None:
    """Check a stochastic model's order and batch against its variation between trials."""
    batches = [(name, rows) for name, rows_list in _BATCHES.items() for rows in rows_list]
    presenters = [partial(present_rows, rows) for rows in [_ALL_ROWS, *(x for _, x in batches)]]
    reference, *others = _record_trials(presenters)
    for (name, rows), trials in zip(batches, others, strict=True):
        results.record_check(name, not are_trials_separated(reference, trials, rows), _FIXES[name])


def _record_trials(presenters: Sequence[Presenter]) -> list[list[LayerRates]]:
    """Return each presenter's trials of some units. They alternate, so drift affects all alike."""
    trials: list[list[LayerRates]] = [[] for _ in presenters]
    for present, samples in list(zip(presenters, trials, strict=True)) * _TRIAL_COUNT:
        layers = present().items()
        samples.append({k: v[:, :: ceil(v.shape[1] / _TRIAL_UNIT_COUNT)].copy() for k, v in layers})
    return trials


def _train_on_test_images(model: Any, pixels: NDArray[np.uint8]) -> list[str]:
    """Train a learner. Return the names of the methods that modified their input."""
    if not adapter.is_learner(model):
        return []
    experience = Experience(as_images(pixels[:8]), [np.arange(4), np.arange(4, 8)])
    adapter.present_experience(model, experience)
    return [] if np.array_equal(experience.images, as_images(pixels[:8])) else ["train"]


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

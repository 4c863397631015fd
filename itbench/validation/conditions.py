"""Validate a `ConditionSpec`."""

from dataclasses import replace

import numpy as np

from itbench.conditions.selection import build_condition
from itbench.core.condition import Condition, ConditionUnavailableError, ObjectSelection
from itbench.core.names import PluginKind, Probe
from itbench.core.specs import ConditionSpec
from itbench.discovery.registry import RegistryEntry
from itbench.discovery.validation_report import ValidationAbortedError, ValidationReport
from itbench.errors import InputError
from itbench.metrics.scoring import score_responses
from itbench.validation.samples import SAMPLE_MODEL, SampleFactory

CHECKS = {
    "declaration": "its metrics exist",
    "runs": "build raises no exception",
    "type": "build returns the result of create_condition",
    "inputs": "the loaded images are left unchanged",
    "phases": "its phases match the rows of its table",
    "leak": "no training image is also a test image",
    "determinism": "the same seed gives the same images and labels",
    "seed": "it depends on the seed only if it is declared seeded",
    "scores": f"its metrics can score the responses of {SAMPLE_MODEL}",
}
DETERMINISM_FAULT = (
    "Two calls of build with one seed differ. Draw every random number from "
    "numpy.random.default_rng(seed), keep no state, and do not iterate over a set."
)


def validate_spec(spec: ConditionSpec, samples: SampleFactory, report: ValidationReport) -> None:
    with report.record_exceptions("declaration", "Resolving metrics", abort=False):
        metrics = [samples.registry.metrics.get_entry(name) for name in spec.metrics]
    objects = samples.select_objects(spec)
    if objects is None:
        report.summary = f"Pass --data DIR with a data set of the kind '{spec.dataset_kind}'."
        return
    condition = _call_build(spec, objects, 0, report)
    report.record_digest(condition.digest)
    table = condition.table
    counts = ", ".join(f"{probe} ({n:,})" for probe, n in table.groupby("probe").size().items())
    report.summary = f"{table.object.nunique()} objects of {objects.source.name}. Probes: {counts}."
    _check_inputs(objects, report)
    _check_phases(condition, report)
    repeated, reseeded = (
        _call_build(spec, replace(objects, _images={}), s, report) for s in (0, 1)
    )
    report.record_check("determinism", repeated.digest == condition.digest, DETERMINISM_FAULT)
    if "determinism" in report.passed:
        is_valid = spec.seeded or reseeded.digest == condition.digest
        report.record_check("seed", is_valid, "Seeds 0 and 1 differ. Set seeded=True in its spec.")
    try:
        prebuilt = replace(spec, build=lambda objects, seed: condition)
        entry = RegistryEntry(prebuilt, spec.name, PluginKind.CONDITION)
        completed = build_condition(entry, objects, 0)
    except InputError as error:
        report.require_check("leak", False, str(error))
    report.record_check("leak", True, "")
    if "declaration" in report.passed:
        fix = "Give every object 'train' and 'held-out' probes, or declare other metrics."
        with report.record_exceptions("scores", "Scoring", fix):
            responses = samples.compute_responses(completed)
            rows = []
            for metric in metrics:
                with metric.isolate_imports():
                    rows += score_responses(responses, [metric.spec])
        report.record_check("scores", bool(rows) or not metrics, f"There are no scores. {fix}")


def _call_build(
    spec: ConditionSpec, objects: ObjectSelection, seed: int, report: ValidationReport
) -> Condition:
    with report.record_exceptions("runs", "build"):
        try:
            condition = spec.build(objects, seed)
        except ConditionUnavailableError as reason:
            report.summary = f"Unavailable for {objects.source.name}: {reason}. Pass --data DIR."
            raise ValidationAbortedError from None
    report.require_check(
        "type",
        isinstance(condition, Condition),
        f"build returned {type(condition).__name__}. Return itbench.create_condition(...).",
    )
    return condition


def _check_inputs(objects: ObjectSelection, report: ValidationReport) -> None:
    """All the conditions of a run share the arrays that `objects.load` returns."""
    pictures = (picture for name in objects.objects for picture in objects.get_pictures(name))
    report.record_check(
        "inputs",
        all(np.array_equal(objects.load(picture), picture.load()) for picture in pictures),
        "build modified an array from objects.load. Work on a copy, and avoid in-place operators.",
    )


def _check_phases(condition: Condition, report: ValidationReport) -> None:
    table = condition.table
    sequences = [sequence for phase in condition.phases for sequence in phase.sequences]
    indices = sorted({index for sequence in sequences for index in sequence})
    report.require_check(
        "phases",
        all(phase.sequences for phase in condition.phases)
        and set(indices) <= set(range(len(table)))
        and set(table.phase) <= set(range(len(condition.phases) or 1))
        and table.phase.is_monotonic_increasing,
        "A phase is empty or names a missing row, or the rows' phase labels are out of range or "
        "unsorted. With epochs, give every object 'train' probes.",
    )
    test_ids = table.stimulus_id[table.probe == Probe.HELD_OUT]
    report.record_check(
        "leak",
        not table.stimulus_id.iloc[indices].isin(test_ids).any(),
        "A phase trains on a held-out image. Remove its row index from the phase's sequences.",
    )

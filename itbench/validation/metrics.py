"""Validate a `MetricSpec`."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from itbench.conditions.selection import build_condition
from itbench.core.condition import Condition, ConditionUnavailableError
from itbench.core.hashing import compute_digest
from itbench.core.responses import DETAIL_COLUMNS
from itbench.core.specs import MetricSpec
from itbench.discovery.registry import PluginError, call_plugin
from itbench.discovery.validation_report import ValidationReport
from itbench.metrics.scoring import (
    parse_neural_row,
    resolve_metrics,
    score_neural_responses,
    score_responses,
)
from itbench.validation.samples import SAMPLE_MODEL, SampleFactory

CHECKS = {
    "declaration": "its conditions exist",
    "runs": f"compute raises no exception on the responses of {SAMPLE_MODEL}",
    "type": "it yields Scores: one number, or one for each object",
    "finite": "some value is a number, and none is infinite",
    "names": "no score has the probe and name of another",
    "determinism": "the same responses give the same scores",
    "zero-rates": "it raises no exception if every rate is 0",
}
DETERMINISM_FAULT = (
    "Two calls of compute on the same responses differ. Draw every random number from "
    "responses.create_rng(purpose), keep no state, and do not iterate over a set."
)
_ZERO_RATES_FIX = "Yield NaN for an undefined score: an exception discards every model's scores."
_SCORE_KEYS = ["layer", "probe", "metric", "object", "x"]
_UNIT_STRIDE = 131
"""Selects a few units, which suffice to obtain the names of the built-in scores."""


def validate_spec(spec: MetricSpec, samples: SampleFactory, report: ValidationReport) -> None:
    with report.record_exceptions("declaration", "Resolving conditions", abort=False):
        for name in _list_named_conditions(spec):
            samples.registry.conditions.get_entry(name)
    conditions = (
        [samples.create_neural_condition()] if spec.neural else _build_conditions(spec, samples)
    )
    if not conditions:
        report.summary = "None of its conditions can be built. Pass --data DIR."
        return
    inputs = [(condition, samples.compute_responses(condition)) for condition in conditions]
    tables = [_compute_scores(spec, *pair, report) for pair in inputs]
    scores = pd.concat(tables)
    report.record_digest(compute_digest(scores.to_csv()))
    for (condition, responses), table in zip(inputs, tables, strict=True):
        is_equal = table.equals(_compute_scores(spec, condition, responses, report))
        report.record_check("determinism", is_equal, DETERMINISM_FAULT)
        _check_names(table, _list_other_score_names(spec, condition, responses, samples), report)
        with report.record_exceptions("zero-rates", "compute", _ZERO_RATES_FIX, abort=False):
            _build_score_table([spec], condition, xr.zeros_like(responses))
    report.record_check(
        "finite",
        bool(scores.value.notna().any() and not np.isinf(scores.value.to_numpy(float)).any()),
        "compute yielded no number, or infinity. Check its probe names, and any division by zero.",
    )
    names = ", ".join(scores.metric.unique()) or "none"
    report.summary = f"Scores on {', '.join(c.name for c in conditions)}: {names}."


def _list_named_conditions(spec: MetricSpec) -> list[str]:
    """A neural metric names experiments, which need not be registered."""
    if spec.neural:
        return []
    return [*spec.conditions, *([spec.signature.condition] if spec.signature else [])]


def _build_conditions(spec: MetricSpec, samples: SampleFactory) -> list[Condition]:
    """Return each condition that `spec` names, and one that it scores from every other suite."""
    registry = samples.registry
    conditions: list[Condition] = []
    for name, entry in registry.conditions.entries.items():
        metrics = resolve_metrics(registry, name, entry.spec.metrics)
        is_new_suite = all(condition.suite != entry.spec.suite for condition in conditions)
        is_scored = any(metric.spec.name == spec.name for metric in metrics)
        is_selected = name in _list_named_conditions(spec) or (is_scored and is_new_suite)
        if is_selected and (objects := samples.select_objects(entry.spec)):
            # A fault of that condition is not one of `spec`.
            with suppress(PluginError, ConditionUnavailableError), call_plugin(entry):
                conditions.append(build_condition(entry, objects, 0))
    return conditions


def _compute_scores(
    spec: MetricSpec, condition: Condition, responses: xr.DataArray, report: ValidationReport
) -> pd.DataFrame:
    """Record the exceptions of `compute` as `runs`, and those of reading its result as `type`."""
    fix = "Yield itbench.NeuralScore(...)." if spec.neural else "Yield itbench.Score(...)."

    def list_scores(argument: object) -> list[Any]:
        with report.record_exceptions("runs", f"On {condition.name}, compute"):
            result = spec.compute(argument)
            scores = list(result) if isinstance(result, Iterable) else None
        fault = f"compute returned {type(result).__name__}. {fix}"
        report.require_check("type", scores is not None, fault)
        return scores or []

    with report.record_exceptions("type", "Reading its result", fix):
        return _build_score_table([replace(spec, compute=list_scores)], condition, responses)


def _build_score_table(
    specs: Sequence[MetricSpec], condition: Condition, responses: xr.DataArray
) -> pd.DataFrame:
    """Return a row for each value. A neural score's region is in the column `probe`."""
    if not condition.recordings:
        return pd.DataFrame(score_responses(responses, specs), columns=DETAIL_COLUMNS)
    rows = map(parse_neural_row, score_neural_responses(responses, specs, condition.recordings))
    values = [[s.layer, s.region, s.metric, "", np.nan, s.estimate.value] for *_, s in rows]
    return pd.DataFrame(values, columns=[*_SCORE_KEYS, "value"])


def _list_other_score_names(
    spec: MetricSpec, condition: Condition, responses: xr.DataArray, samples: SampleFactory
) -> set[tuple[str, str]]:
    """Return the (probe, name) of each score that the built-in metrics give `condition`."""
    entries = resolve_metrics(samples.registry, condition.name, condition.options.metrics)
    others = [entry.spec for entry in entries if entry.builtin and entry.spec.name != spec.name]
    few_units = responses.isel(neuroid=slice(None, None, _UNIT_STRIDE))
    table = _build_score_table(others, condition, few_units)
    return set(zip(table.probe, table.metric, strict=True))


def _check_names(
    table: pd.DataFrame, reserved: set[tuple[str, str]], report: ValidationReport
) -> None:
    is_duplicate = table.duplicated(_SCORE_KEYS)
    keys = zip(table.probe, table.metric, is_duplicate, strict=True)
    names = sorted({name for probe, name, repeats in keys if repeats or (probe, name) in reserved})
    report.record_check(
        "names",
        not names,
        f"Yielded twice, or used by a built-in metric: {', '.join(names)}. Rename the score, or "
        "give each point of a curve its own x.",
    )

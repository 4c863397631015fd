"""Evaluate properties for every row of the card."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import pandas as pd

from itbench.core.criteria import (
    Criterion,
    Decision,
    combine_all,
    combine_any,
    derive_verdict,
    find_weakest,
)
from itbench.core.evidence import UNMEASURED, Evidence
from itbench.core.names import Control, Verdict
from itbench.core.specs import PropertySpec
from itbench.core.subject import RowKey, Subject
from itbench.defaults import BASELINES
from itbench.discovery.registry import PluginError, RegistryEntry, call_plugin
from itbench.measures.intervals import Estimate
from itbench.properties.sensitivity import Limit, Move, find_limits
from itbench.properties.thresholds import apply_margin

AUDIT_SOURCE = "audit"


@dataclass(frozen=True)
class PropertyResult:
    """One cell of the card, with its criteria."""

    decision: Decision
    criteria: Sequence[Criterion] = ()
    limits: Mapping[str, Mapping[Move, Limit]] = field(default_factory=dict)
    """By criterion name: how far its threshold can move before the verdict changes."""

    @property
    def headline(self) -> Estimate:
        return self.decision.headline.estimate if self.decision.headline else UNMEASURED


@dataclass(frozen=True)
class Evaluation:
    """The results of every property for every row."""

    results: dict[RowKey, dict[str, PropertyResult]]
    errors: dict[str, str] = field(default_factory=dict)
    """Why each "property NAME" raised. It is then unmeasured in every row."""


def evaluate_properties(
    entries: Iterable[RegistryEntry[PropertySpec]],
    details: pd.DataFrame,
    subjects: Mapping[str, Subject],
    responded: Collection[tuple[str, str]] = (),
) -> Evaluation:
    """Evaluate `entries` on each layer that stands for IT, in the order of `subjects`.

    A model and control in `responded` gets a row even if it has only neural scores.
    """
    indices = details.groupby(list(RowKey._fields)).indices
    evidence = {
        key: Evidence(details.iloc[indices.get(key, [])], subject, control)
        for model, subject in subjects.items()
        for control in Control
        for layer in subject.it_layers
        if (key := RowKey(model, layer, control.value)) in indices or (model, control) in responded
    }
    evaluation = Evaluation({key: {} for key in evidence})
    for entry in entries:
        spec = entry.spec
        try:
            with call_plugin(entry):
                results = evaluate_property(spec, evidence)
        except PluginError as error:
            evaluation.errors.update(error.failures)
            decision = Decision(Verdict.UNMEASURED, note="The property's plugin failed.")
            results = dict.fromkeys(evidence, PropertyResult(decision))
        for key, result in results.items():
            evaluation.results[key][spec.name] = result
    return evaluation


def evaluate_property(
    spec: PropertySpec, evidence: Mapping[RowKey, Evidence]
) -> dict[RowKey, PropertyResult]:
    """Evaluate one property for each row of `evidence`; exceptions from `spec` propagate."""
    estimates = {
        key: [
            _require_type(criterion.estimate(row), Estimate, "estimate")
            for criterion in spec.criteria
        ]
        for key, row in evidence.items()
    }
    baselines = [row for key, row in estimates.items() if key.model in BASELINES]
    results = {}
    for key, row in evidence.items():
        criteria = {
            criterion.name: Criterion(
                criterion,
                row.get_source(criterion.condition) if criterion.condition else AUDIT_SOURCE,
                estimates[key][index],
                apply_margin(criterion.threshold, controls * criterion.needs_margin),
                controls,
            )
            for index, criterion in enumerate(spec.criteria)
            if row.subject.learns or not criterion.familiar
            for controls in [[] if row.subject.recorded else [each[index] for each in baselines]]
        }
        decide = spec.decide or _decide_by_count
        decision = _require_type(decide(criteria, row), Decision, "decide")
        results[key] = (
            PropertyResult(decision, [*criteria.values()], _find_row_limits(criteria, decide, row))
            if decision.criteria_apply
            else PropertyResult(decision)
        )
    return results


def _find_row_limits(
    criteria: Mapping[str, Criterion],
    decide: Callable[[Mapping[str, Criterion], Evidence], Decision],
    evidence: Evidence,
) -> Mapping[str, Mapping[Move, Limit]]:
    """A rule that raises only for a moved threshold keeps its verdict, and has no limits."""
    try:
        return find_limits(criteria, lambda moved: decide(moved, evidence).verdict)
    except (Exception, SystemExit):
        return {}


def _decide_by_count(criteria: Mapping[str, Criterion], evidence: Evidence) -> Decision:
    truths = [criterion.met for criterion in criteria.values()]
    verdict = derive_verdict(meets=combine_all(truths), partly=combine_any(truths))
    return Decision(verdict, find_weakest(criteria.values()))


T = TypeVar("T")


def _require_type(value: T, expected_type: type[T], function_name: str) -> T:
    if not isinstance(value, expected_type):
        raise TypeError(
            f"{function_name} returned {type(value).__name__}, not itbench.{expected_type.__name__}"
        )
    return value

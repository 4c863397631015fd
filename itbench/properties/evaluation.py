"""Evaluate a property for every row of the card."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import nan
from typing import TypeVar

from itbench.core.criteria import (
    Criterion,
    Decision,
    combine_all,
    combine_any,
    derive_verdict,
    find_weakest,
)
from itbench.core.evidence import UNMEASURED, Evidence
from itbench.core.names import Verdict
from itbench.core.specs import PropertySpec
from itbench.core.subject import RowKey
from itbench.defaults import BASELINES, COLOUR_BASELINES
from itbench.measures.intervals import Estimate
from itbench.properties.sensitivity import Limit, Move, compute_support, find_limits

AUDIT_SOURCE = "audit"


@dataclass(frozen=True)
class PropertyResult:
    """One cell of the card, with its criteria."""

    decision: Decision
    criteria: Sequence[Criterion] = ()
    limits: Mapping[str, Mapping[Move, Limit]] = field(default_factory=dict)
    """By criterion name: how far its threshold can move before the verdict changes."""
    support: float = 1.0
    """The share of bootstrap resamples that give the same verdict."""

    @property
    def headline(self) -> Estimate:
        return self.decision.headline.estimate if self.decision.headline else UNMEASURED


@dataclass(frozen=True)
class Evaluation:
    """The results of every property for every row."""

    results: dict[RowKey, dict[str, PropertyResult]]
    errors: dict[str, str] = field(default_factory=dict)
    """Why each "property NAME" raised. It is then unmeasured in every row."""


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
    results = {}
    for key, row in evidence.items():
        names = (*BASELINES, *COLOUR_BASELINES) if row.subject.colour else BASELINES
        baselines = [each for other, each in estimates.items() if other.model in names]
        criteria = {
            criterion.name: Criterion(
                criterion,
                row.get_source(criterion.condition) if criterion.condition else AUDIT_SOURCE,
                estimates[key][index],
                criterion.threshold,
                [] if row.subject.recorded else [each[index] for each in baselines],
            )
            for index, criterion in enumerate(spec.criteria)
            if row.subject.learns or not criterion.familiar
        }
        decide = spec.decide or _decide_by_count
        decision = _require_type(decide(criteria, row), Decision, "decide")
        results[key] = PropertyResult(decision)
        if decision.criteria_apply:
            limits, support = {}, nan
            # A plugin's rule that raises only for other values keeps its verdict.
            with suppress(Exception, SystemExit):
                decide_verdict = partial(_decide_verdict, decide, row)
                support = compute_support(criteria, decide_verdict)
                limits = find_limits(criteria, decide_verdict)
            results[key] = PropertyResult(decision, [*criteria.values()], limits, support)
    return results


def _decide_verdict(
    decide: Callable[..., Decision], evidence: Evidence, criteria: Mapping[str, Criterion]
) -> Verdict:
    return decide(criteria, evidence).verdict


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

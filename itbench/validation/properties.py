"""Validate a `PropertySpec`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import isnan

from itbench.core.criteria import Criterion, Decision
from itbench.core.evidence import UNMEASURED, Evidence
from itbench.core.names import Role, Verdict
from itbench.core.specs import CriterionSpec, PropertySpec, Threshold
from itbench.core.subject import RowKey
from itbench.discovery.validation_report import ValidationReport
from itbench.errors import format_failures
from itbench.measures.intervals import Estimate
from itbench.properties.evaluation import PropertyResult, evaluate_property
from itbench.report.card import Card
from itbench.results.stored_run import StoredRun
from itbench.validation.samples import SAMPLE_MODEL, SampleFactory, rename_conditions

CHECKS = {
    "declaration": "its criteria have distinct names, thresholds and known conditions",
    "runs": f"estimate and decide raise no exception on a run of {SAMPLE_MODEL}",
    "type": "estimate returns an Estimate, and decide a Decision",
    "measured": "each criterion has a value once its condition has run",
    "no-scores": "it raises no exception if its conditions did not run",
    "determinism": "the same scores give the same estimates and verdicts",
}
DETERMINISM_FAULT = (
    "Two evaluations of the same scores differ. Derive each estimate from the evidence alone."
)
_NO_SCORES_FIX = "Where get_table returns None, return itbench.Estimate.from_constant(nan)."


def validate_spec(spec: PropertySpec, samples: SampleFactory, report: ValidationReport) -> None:
    criteria = spec.criteria if isinstance(spec.criteria, list | tuple) else [None]
    report.require_check(
        "declaration",
        all(isinstance(c, CriterionSpec) and isinstance(c.threshold, Threshold) for c in criteria),
        "criteria must be a list of itbench.CriterionSpec, each with an itbench.Threshold.",
    )
    names = [criterion.name for criterion in spec.criteria]
    report.record_check(
        "declaration",
        len(set(names)) == len(names) and {c.requires for c in spec.criteria} <= {"", *names},
        f"Its criteria are {', '.join(names)}. Make the names distinct, and use one of them as "
        "any value of requires.",
    )
    with samples.open_run({criterion.condition for criterion in spec.criteria} - {""}) as run:
        roles = {role for record in run.metadata.conditions.values() for role in record.roles}
        known = {"", *Role, *roles, *samples.registry.conditions.specs}
        unknown = [c.condition for c in spec.criteria if c.condition not in known]
        report.record_check(
            "declaration",
            not unknown,
            f"No condition has the name or role {', '.join(unknown)}. See 'itbench suites'.",
        )
        _check_evaluation(spec, run, report)


def _check_evaluation(spec: PropertySpec, run: StoredRun, report: ValidationReport) -> None:
    evidence = _collect_evidence(run)
    wrapped_spec = _wrap_functions(spec, report)
    results, repeated = (evaluate_property(wrapped_spec, evidence) for _ in range(2))
    is_equal = _serialise_results(results) == _serialise_results(repeated)
    report.record_check("determinism", is_equal, DETERMINISM_FAULT)
    key = next(key for key in evidence if key.model == SAMPLE_MODEL)
    unmeasured = [
        criterion.name
        for criterion in results[key].criteria
        if isnan(criterion.estimate.value) and evidence[key].get_source(criterion.spec.condition)
    ]
    scores = evidence[key].details.metric.unique()
    report.record_check(
        "measured",
        not unmeasured,
        f"{', '.join(unmeasured)} is NaN. Check the condition, probe and score that estimate "
        f"reads. Scores: {', '.join(scores)}. {format_failures(run.failures)}",
    )
    report.summary = f"Verdict for {SAMPLE_MODEL}: {results[key].decision.verdict}."
    with report.record_exceptions("no-scores", "Evaluation", _NO_SCORES_FIX):
        evaluate_property(spec, _collect_evidence(rename_conditions(run)))


def _collect_evidence(run: StoredRun) -> dict[RowKey, Evidence]:
    return {row.key: Evidence(row.details, row.subject) for row in Card([run]).rows}


def _wrap_functions(spec: PropertySpec, report: ValidationReport) -> PropertySpec:
    """Return a spec that records the exceptions and invalid results of its functions."""

    def estimate_criterion(criterion: CriterionSpec, evidence: Evidence) -> Estimate:
        call = f"estimate of {criterion.name}"
        is_run = not criterion.condition or bool(evidence.get_source(criterion.condition))
        name, fix = ("runs", "") if is_run else ("no-scores", _NO_SCORES_FIX)
        result = UNMEASURED
        with report.record_exceptions(name, call, fix, abort=is_run):
            result = criterion.estimate(evidence)
        report.require_check(
            "type",
            isinstance(result, Estimate)
            and getattr(result.draws, "shape", None) == UNMEASURED.draws.shape,
            f"{call} returned {result!r:.40}. Return evidence.estimate_mean(...), "
            "evidence.estimate_accuracy(...) or itbench.Estimate.from_table(...).",
        )
        return result

    def decide_verdict(
        decide: Callable[..., Decision], criteria: Mapping[str, Criterion], evidence: Evidence
    ) -> Decision:
        with report.record_exceptions("runs", "decide"):
            result = decide(criteria, evidence)
        report.require_check(
            "type",
            isinstance(result, Decision)
            and isinstance(result.verdict, Verdict)
            and isinstance(result.headline, Criterion | None),
            f"decide returned {result!r:.40}. Return itbench.Decision(verdict, criterion), with an "
            "itbench.Verdict.",
        )
        return result

    criteria = [replace(c, estimate=partial(estimate_criterion, c)) for c in spec.criteria]
    decide = spec.decide and partial(decide_verdict, spec.decide)
    return replace(spec, criteria=criteria, decide=decide)


def _serialise_results(results: Mapping[RowKey, PropertyResult]) -> list[object]:
    return [
        (result.decision.verdict, [c.estimate.draws.tobytes() for c in result.criteria])
        for result in results.values()
    ]

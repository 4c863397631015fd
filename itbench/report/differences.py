"""Paired differences between rows, on the scores that were measured with the same images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isnan, nan

import numpy as np
import pandas as pd

from itbench.core.neural import PREDICTIVITY
from itbench.errors import InputError
from itbench.measures.intervals import Estimate
from itbench.measures.significance import SIGNIFICANCE_LEVEL, adjust_p_values, compute_p_value
from itbench.report import mismatches
from itbench.report.card import Card
from itbench.report.neural import NeuralColumn, get_neural_estimate, list_run_columns
from itbench.report.rows import CriterionView, Row, RowGroup
from itbench.report.selection import match_rows
from itbench.report.text import format_interval, format_number, join_names, to_plain_text

_NUMBER_COLUMNS = ["value", "low", "high", "p_value", "adjusted_p_value"]


@dataclass(frozen=True)
class Difference:
    """A criterion or a neural score in a row, minus its value in the baseline."""

    name: str
    description: str
    value: float
    low: float
    high: float
    p_value: float
    """NaN if there is no interval."""
    adjusted_p_value: float = nan
    """Corrected for all the differences of the report."""

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p_value < SIGNIFICANCE_LEVEL

    @property
    def value_text(self) -> str:
        return format_number(self.value, signed=True)

    @property
    def interval_text(self) -> str:
        return format_interval(self.low, self.high, signed=True)


@dataclass(frozen=True)
class Omission:
    """Scores that one mismatch prevents comparing."""

    cause: str
    name: str = ""
    """Their property, condition or neural data set; empty for every score."""


@dataclass(frozen=True)
class Comparison:
    """`row` minus `baseline`."""

    row: Row
    baseline: Row
    differences: Sequence[Difference]
    omissions: Sequence[Omission]

    @property
    def omission_note(self) -> str:
        """What was not compared, and why."""
        names: dict[str, dict[str, None]] = {}
        for omission in self.omissions:
            names.setdefault(omission.cause, {})[omission.name] = None
        notes = (
            f"Not compared{f' on {join_names(each)}' if any(each) else ''}: {cause}."
            for cause, each in names.items()
        )
        return to_plain_text(" ".join(notes))


def compare_rows(card: Card, against: str | None = None) -> list[Comparison]:
    """Compare models and image controls with a baseline, and learning controls with their model.

    One baseline, rather than every pair, keeps the number of comparisons linear in the rows.
    """
    candidates = card.select_rows(RowGroup.MODELS, RowGroup.IMAGE_CONTROLS)
    references = card.select_rows(RowGroup.REFERENCE_MODELS)
    choices = [*candidates, *references]
    baselines = choices[:1] if against is None else match_rows(choices, against)[:1]
    comparisons = []
    for row in (row for row in candidates if row is not baselines[0]):
        comparisons.append(comparison := _compare_pair(row, baselines[0]))
        if comparison.omissions:  # it may share those stimuli with another such row
            alternatives = (_compare_remainder(comparison, other) for other in baselines[1:])
            if alternative := next((c for c in alternatives if c.differences), None):
                comparisons.append(alternative)
            elif all(baseline.run is not row.run for baseline in baselines[1:]):
                baselines.append(row)
    comparisons += [_compare_pair(r, baselines[0]) for r in references if r is not baselines[0]]
    trained = {(row.run, row.key.model, row.key.layer): row for row in candidates}
    for row in card.select_rows(RowGroup.LEARNING_CONTROLS):
        if baseline := trained.get((row.run, row.key.model, row.key.layer)):
            comparisons.append(_compare_pair(row, baseline))
    p_values = np.array([d.p_value for c in comparisons for d in c.differences])
    adjusted = iter(adjust_p_values(p_values).tolist())
    return [
        replace(c, differences=[replace(d, adjusted_p_value=next(adjusted)) for d in c.differences])
        for c in comparisons
    ]


def count_tests(comparisons: Sequence[Comparison]) -> int:
    """Return the number of p-values that the correction covers."""
    return sum(not isnan(d.p_value) for c in comparisons for d in c.differences)


def list_refusals(comparisons: Sequence[Comparison]) -> list[str]:
    """Return each distinct omission note, after the rows that it applies to."""
    names: dict[tuple[str, str], list[str]] = {}
    for comparison in comparisons:
        if note := comparison.omission_note:
            names.setdefault((comparison.baseline.name, note), []).append(comparison.row.name)
    return [f"{join_names(n)} against {baseline}. {note}" for (baseline, note), n in names.items()]


def require_comparable(comparisons: Sequence[Comparison]) -> None:
    """Raise `InputError` if any score of rows from different runs could not be compared."""
    if refusals := list_refusals([c for c in comparisons if c.row.run is not c.baseline.run]):
        raise InputError("\n".join(["The runs do not match.", *refusals]))


def tabulate_differences(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    """Return a row for each difference, at full precision."""
    rows = [
        [c.row.name, c.baseline.name, d.name, d.description]
        + [getattr(d, column) for column in _NUMBER_COLUMNS]
        for c in comparisons
        for d in c.differences
    ]
    return pd.DataFrame(rows, columns=["row", "baseline", "score", "description", *_NUMBER_COLUMNS])


def _compare_pair(row: Row, baseline: Row) -> Comparison:
    if cause := mismatches.describe_run_mismatch(row, baseline):
        return Comparison(row, baseline, [], [Omission(cause)])
    results = [*_compare_criteria(row, baseline), *_compare_neural_scores(row, baseline)]
    differences: dict[tuple[str, float], Difference] = {}
    for result in results:
        if isinstance(result, Difference):  # two properties may share a criterion: test it once
            differences.setdefault((result.description, result.value), result)
    omissions = [result for result in results if isinstance(result, Omission)]
    for manifest in (each.run.metadata for each in (row, baseline)):
        if manifest.has_reference_models:  # the card's warning explains their absent conditions
            names = {*manifest.conditions, *manifest.properties, *manifest.metrics}
            omissions = [omission for omission in omissions if omission.name in names]
    if not results:
        omissions = [Omission("no criterion was measured for both")]
    return Comparison(row, baseline, list(differences.values()), omissions)


def _compare_remainder(comparison: Comparison, baseline: Row) -> Comparison:
    """Compare the same row with another `baseline`, on the scores that `comparison` lacks."""
    compared = {difference.description for difference in comparison.differences}
    differences = _compare_pair(comparison.row, baseline).differences
    remainder = [d for d in differences if d.description not in compared]
    return Comparison(comparison.row, baseline, remainder, [])


def _compare_criteria(row: Row, baseline: Row) -> Iterator[Difference | Omission]:
    for name, criterion, other in _iter_shared_criteria(row, baseline):
        role = criterion.record.condition
        condition = row.get_condition(role) or baseline.get_condition(role)
        is_comparable = row.is_comparable(criterion) and baseline.is_comparable(other)
        if condition is None or (row.run is baseline.run and not is_comparable):
            continue
        if not (row.get_condition(role) and baseline.get_condition(role)):
            role = condition.condition  # a learner may have had the same images in another role
        if cause := mismatches.describe_property_mismatch(row, baseline, name):
            yield Omission(cause, name)
        elif cause := mismatches.describe_condition_mismatch(row, baseline, role):
            yield Omission(cause, condition.condition)
        elif is_comparable and criterion.estimate and other.estimate:
            labels = criterion.name, criterion.record.description
            estimates = criterion.estimate, other.estimate
            difference = _subtract_estimates(*labels, estimates, condition.object_count)
            yield replace(difference, value=criterion.value - other.value)  # not float32


def _iter_shared_criteria(
    row: Row, baseline: Row
) -> Iterator[tuple[str, CriterionView, CriterionView]]:
    """Yield each property name with a criterion of both rows that either measured on images."""
    for name, cell in row.cells.items():
        others = {criterion.name: criterion for criterion in baseline.cells[name].criteria}
        for criterion in (c for c in cell.criteria if c.record.condition and c.name in others):
            if not (isnan(criterion.value) and isnan(others[criterion.name].value)):
                yield name, criterion, others[criterion.name]


def _compare_neural_scores(row: Row, baseline: Row) -> Iterator[Difference | Omission]:
    for column in dict.fromkeys([*list_run_columns(row.run), *list_run_columns(baseline.run)]):
        first, second = (get_neural_estimate(each, column) for each in (row, baseline))
        if not (first or second):
            continue
        if cause := mismatches.describe_condition_mismatch(row, baseline, column.dataset):
            yield Omission(cause, column.dataset)
        elif cause := mismatches.describe_metric_mismatch(row, baseline, column.spec_name):
            yield Omission(cause, column.spec_name)
        elif first and second:
            labels = column.metric, column.description
            yield _subtract_estimates(*labels, (first, second), _count_samples(row, column))


def _count_samples(row: Row, column: NeuralColumn) -> int | None:
    """Return the smaller of the neuron and object counts, for a score that resamples both."""
    if not column.metric.startswith(PREDICTIVITY):
        return None
    condition = row.run.metadata.conditions[column.dataset]
    neuron_count = condition.neuron_counts.get(column.region)
    if neuron_count and condition.object_count > 1:
        return min(neuron_count, condition.object_count)
    return neuron_count


def _subtract_estimates(
    name: str, description: str, pair: tuple[Estimate, Estimate], sample_count: int | None
) -> Difference:
    estimate = Estimate.combine(np.subtract, *pair)
    interval = estimate.interval
    p_value = compute_p_value(estimate, sample_count) if format_interval(*interval) else nan
    return Difference(name, description, estimate.value, *interval, p_value)

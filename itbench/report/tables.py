"""The card, its criteria and the report's other results as plain-text tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from itbench.core.names import Verdict
from itbench.measures.intervals import Estimate
from itbench.report import captions, sensitivity, signatures
from itbench.report.card import Card
from itbench.report.differences import Comparison, count_tests
from itbench.report.neural import iter_neural_estimates, list_neural_columns
from itbench.report.plugin_scores import build_score_tables
from itbench.report.rows import Cell, Row
from itbench.report.signatures import format_estimate
from itbench.report.text import (
    capitalise_text,
    format_interval,
    format_number,
    format_p_value,
    partition_columns,
    truncate_text,
)

_CARD_WIDTH = 80
"""The characters of verdict columns that fit an A4 page beside the names."""
_MIN_COLUMN_WIDTH, _MAX_HEADING_WIDTH, _COLUMN_PADDING = 23, 28, 3


class TableKind(StrEnum):
    """Each value is the stem of a file name."""

    CARD = "card"
    CRITERIA = "criteria"
    NEURAL = "neural"
    SIGNATURES = "signatures"
    DIFFERENCES = "differences"
    SENSITIVITY = "sensitivity"
    PLUGIN_SCORES = "plugin-scores"


@dataclass(frozen=True)
class Table:
    kind: TableKind
    caption: str
    header: Sequence[str]
    groups: Sequence[tuple[str, Sequence[Sequence[str]]]]
    """Headings, each with its rows."""


def build_tables(card: Card, comparisons: Sequence[Comparison]) -> list[Table]:
    """Return the non-empty tables. Every caption has the warnings: a table is copied alone."""
    notes = [captions.NORMALISED, *(f"{c.title}. {c.detail}" for c in card.warnings)]
    notes += [f"[{tag}]: {run.directory.resolve().name}." for tag, run in card.tagged_runs if tag]
    tables = [
        *_iter_card_tables(card),
        _build_criteria_table(card),
        *_iter_estimate_tables(card),
        _build_differences_table(comparisons),
        _build_sensitivity_table(card),
    ]
    return [replace(t, caption=" ".join([t.caption, *notes])) for t in tables if t.groups]


def _iter_card_tables(card: Card) -> Iterator[Table]:
    """Yield one table, or several if the properties do not fit the width of a page."""
    names = list(card.properties)
    headings = [capitalise_text(truncate_text(name, _MAX_HEADING_WIDTH)) for name in names]
    widths = [max(len(heading), _MIN_COLUMN_WIDTH) + _COLUMN_PADDING for heading in headings]
    for part in partition_columns(widths, _CARD_WIDTH):
        caption = ["Verdicts on properties of IT neurons.", captions.DECIDING]
        caption += [*captions.iter_legend(card, "†"), "n/m: unmeasured."]
        groups = [
            (
                group.value,
                [[r.name, *(_format_cell(r.cells[k]) for k in names[part])] for r in rows],
            )
            for group, rows in card.groups.items()
        ]
        yield Table(TableKind.CARD, " ".join(caption), ["Model", *headings[part]], groups)


def _format_cell(cell: Cell) -> str:
    text = f"{cell.format_verdict('n/m', '†')} {format_number(cell.value)}".strip()
    return f"{text} ({cell.headline.summary})" if cell.headline else text


def _build_criteria_table(card: Card) -> Table:
    groups = []
    for row in card.rows:
        if lines := [
            [
                c.record.description,
                c.value_text,
                format_interval(c.low, c.high),
                c.threshold_text,
                c.status.value,
            ]
            for cell in row.cells.values()
            for c in cell.criteria
            if c.status != Verdict.UNMEASURED
        ]:
            groups.append((row.name, lines))
    header = ["Criterion", "Value", "95% interval", "Needs", "Status"]
    return Table(TableKind.CRITERIA, "Every criterion measured.", header, groups)


def _iter_estimate_tables(card: Card) -> Iterator[Table]:
    """Yield the tables of neural scores, signatures and plugin scores."""
    neural = [(c.description, iter_neural_estimates(card, c)) for c in list_neural_columns(card)]
    caption = "Scores against recorded neurons, which are raw and decide no verdict."
    yield _tabulate_estimates(TableKind.NEURAL, caption, neural)
    effects = [
        (f"{s.title} ({s.source}). IT: {signatures.format_it_value(s)}", estimates.items())
        for s, estimates in signatures.build_signature_table(card).columns.items()
    ]
    yield _tabulate_estimates(TableKind.SIGNATURES, signatures.CAPTION, effects)
    scores = [
        (f"{table.title}, {column}", [(r, s[column]) for r, s in table.rows.items() if column in s])
        for table in build_score_tables(card)
        for column in table.columns
    ]
    caption = f"Plugin scores. {captions.PLUGIN_SCORES}"
    yield _tabulate_estimates(TableKind.PLUGIN_SCORES, caption, scores)


def _tabulate_estimates(
    kind: TableKind, caption: str, groups: Iterable[tuple[str, Iterable[tuple[Row, Estimate]]]]
) -> Table:
    lines = [
        (heading, [[r.name, format_estimate(e), format_interval(*e.interval)] for r, e in rows])
        for heading, rows in groups
    ]
    return Table(kind, caption, ["Model", "Value", "95% interval"], lines)


def _build_differences_table(comparisons: Sequence[Comparison]) -> Table:
    groups = []
    for comparison in comparisons:
        lines = [
            [
                difference.description,
                difference.value_text,
                difference.interval_text,
                format_p_value(difference.p_value),
                format_p_value(difference.adjusted_p_value),
            ]
            for difference in comparison.differences
        ]
        if comparison.omission_note:
            lines.append([comparison.omission_note, *[""] * 4])
        groups.append((f"{comparison.row.name} minus {comparison.baseline.name}", lines))
    header = ["Criterion", "Difference", "95% interval", "p", "p (Holm)"]
    caption = captions.describe_differences(count_tests(comparisons))
    return Table(TableKind.DIFFERENCES, caption, header, groups)


def _build_sensitivity_table(card: Card) -> Table:
    groups = [
        (
            f"{capitalise_text(entry.property_name)}: {entry.description}",
            [change.texts for change in entry.changes],
        )
        for entry in sensitivity.summarise_sensitivity(card)
    ]
    caption = f"{captions.SENSITIVITY} {sensitivity.describe_unknown_limits(card)}".strip()
    header = ["First row to change", "Threshold", "Limit", "Verdict"]
    return Table(TableKind.SENSITIVITY, caption, header, groups)

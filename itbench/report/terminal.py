"""The card in a terminal. Colour carries no information that the text lacks."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from textwrap import wrap
from typing import TypeVar

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from itbench.core.names import Verdict
from itbench.measures.intervals import Estimate
from itbench.report import captions, signatures
from itbench.report.card import Card
from itbench.report.differences import Comparison, count_tests, list_refusals
from itbench.report.neural import select_predictivity_column
from itbench.report.plugin_scores import build_score_tables
from itbench.report.rows import Cell, Row, RowGroup
from itbench.report.text import (
    format_interval,
    format_number,
    partition_columns,
    to_plain_text,
    truncate_text,
)
from itbench.results.stored_run import StoredRun

_STYLES = {
    Verdict.MEETS: "bold blue",
    Verdict.PARTLY: "yellow",
    Verdict.FAILS: "red",
    Verdict.UNMEASURED: "dim",
}
_MIN_WIDTH, _MAX_WIDTH = 80, 110
_MIN_NAME_WIDTH, _MAX_HEADING_WIDTH = 7, 28
_TableRow = TypeVar("_TableRow", bound=Row | str)
"""A row of the card, or the name of a line that stands for none."""


def print_card(runs: Sequence[StoredRun]) -> None:
    """Print the verdicts, the signatures, the plugin scores and the warnings of `runs`."""
    print_report(Card(runs))


def print_report(card: Card, comparisons: Sequence[Comparison] = ()) -> None:
    """Print what `print_card` does, and a summary of `comparisons` with each refusal."""
    console = Console(soft_wrap=True)
    width = min(max(console.width, _MIN_WIDTH), _MAX_WIDTH)
    for iter_lines in (
        _iter_verdict_lines,
        _iter_signature_lines,
        _iter_plugin_lines,
        _iter_warning_lines,
        partial(_iter_comparison_lines, comparisons),
    ):
        for line in iter_lines(card, width):
            line.rstrip()
            console.print(line)


def _iter_verdict_lines(card: Card, width: int) -> Iterator[Text]:
    columns = [
        (name, _format_cells({row: row.cells[name] for row in card.rows}))
        for name in card.properties
    ]
    if predictivity := select_predictivity_column(card):
        values = {row: Text(format_number(e.value)) for row, e in predictivity.estimates.items()}
        columns.append((predictivity.heading, dict.fromkeys(card.rows, Text()) | values))
    yield Text()
    yield from _iter_table_lines(columns, {g.value: rows for g, rows in card.groups.items()}, width)
    legend = [captions.DECIDING, f"{captions.NORMALISED} -- is unmeasured."]
    legend += [predictivity.caption] if predictivity else []
    legend += captions.iter_legend(card, "?")
    legend += [f"[{tag}] {run.directory}" for tag, run in card.tagged_runs if tag]
    for entry in legend:
        yield from _wrap_text(entry, width, "dim")


def _iter_signature_lines(card: Card, width: int) -> Iterator[Text]:
    table = signatures.build_signature_table(card)
    rows: list[Row | str] = [row for row in table.rows if row in card.subject_rows]
    if not rows:
        return
    columns = []
    for signature, estimates in table.columns.items():
        cells = dict.fromkeys(rows, Text("--", "dim"))
        for row, estimate in estimates.items():
            cells[row] = Text(signatures.format_estimate(estimate, "undef"))
        cells["IT"] = Text(signatures.format_short_it_value(signature), "bold")
        columns.append((signature.label, cells))
    yield Text(
        "\nIT signatures: they decide no verdict; the report has intervals and sources", "bold"
    )
    yield from _iter_table_lines(columns, {"": ["IT", *rows]}, width)


def _iter_plugin_lines(card: Card, width: int) -> Iterator[Text]:
    if not (tables := build_score_tables(card)):
        return
    yield Text("\nPlugin scores", "bold")
    yield from _wrap_text(captions.PLUGIN_SCORES, width, "dim")
    yield Text()
    for table in tables:
        columns = [
            (name, {row: _format_estimate(scores.get(name)) for row, scores in table.rows.items()})
            for name in table.columns
        ]
        yield from _wrap_text(table.title, width, "bold")
        yield from _iter_table_lines(columns, {"": list(table.rows)}, width)


def _iter_warning_lines(card: Card, width: int) -> Iterator[Text]:
    for warning in card.warnings:
        yield from _wrap_text(f"{warning.title.upper()}. {warning.detail}", width)


def _iter_comparison_lines(
    comparisons: Sequence[Comparison], card: Card, width: int
) -> Iterator[Text]:
    for refusal in list_refusals(comparisons):
        yield from _wrap_text(refusal, width)
    if test_count := count_tests(comparisons):
        count = sum(d.is_significant for c in comparisons for d in c.differences)
        summary = f"{count} of {test_count} paired differences have a Holm-corrected p below 0.05."
        yield from _wrap_text(summary, width)


def _iter_table_lines(
    columns: Sequence[tuple[str, Mapping[_TableRow, Text]]],
    groups: Mapping[str, Sequence[_TableRow]],
    width: int,
) -> Iterator[Text]:
    """Yield a table within `width`: excess columns continue below, and long names get a line."""
    names = {row: _abbreviate_name(row) for rows in groups.values() for row in rows}
    headings = [Text(truncate_text(name, _MAX_HEADING_WIDTH), "bold") for name, _ in columns]
    all_widths = [
        1 + max(line.cell_len for text in (heading, *cells.values()) for line in text.split())
        for heading, (_, cells) in zip(headings, columns, strict=True)
    ]
    for part in partition_columns(all_widths, width - _MIN_NAME_WIDTH):
        widths = all_widths[part]
        name_width = min(max(map(cell_len, names.values())) + 1, width - sum(widths))
        extra_padding = 2 if name_width + sum(widths) + 2 * len(widths) <= width else 0
        widths = [name_width + 1 + extra_padding, *(w + extra_padding for w in widths)]
        yield _join_cells([Text(), *headings[part]], widths)
        for title, rows in groups.items():
            if title:
                yield Text(f"{title} ".ljust(sum(widths) - 1 - extra_padding, "-"), "dim")
            for row in rows:
                name = names[row]
                if cell_len(name) > name_width:
                    yield from map(Text, chop_cells(name, width))
                    name = ""
                texts = [Text(name), *(cells[row] for _, cells in columns[part])]
                for lines in zip_longest(*(text.split() for text in texts), fillvalue=Text()):
                    yield _join_cells(lines, widths)
        yield Text()


def _abbreviate_name(row: Row | str) -> str:
    if isinstance(row, str):
        return row
    has_prefix = row.group == RowGroup.REAL_IT and not row.aliases
    return row.name.removeprefix("it-") if has_prefix else row.name


def _join_cells(cells: Sequence[Text], widths: Sequence[int]) -> Text:
    pairs = zip(cells, widths, strict=True)
    return Text().join(Text.assemble(cell, " " * (width - cell.cell_len)) for cell, width in pairs)


def _format_cells(cells: Mapping[Row, Cell]) -> dict[Row, Text]:
    """Return one column of the card, with a criterion below each verdict."""
    parts = {
        row: (cell.format_verdict("--", "?"), format_number(cell.value))
        for row, cell in cells.items()
    }
    width = max(len(f"{verdict} {value}") for verdict, value in parts.values())
    return {
        row: Text.assemble(
            (verdict, "blue" if cells[row].met_as_recorded else _STYLES[cells[row].verdict]),
            value.rjust(width - len(verdict)),
            (_format_headline(cells[row]), "dim"),
        )
        for row, (verdict, value) in parts.items()
    }


def _format_headline(cell: Cell) -> str:
    """Return a second line, in ASCII, which any encoding of a pipe can represent."""
    summary = f"\n{cell.headline.summary}" if cell.headline else ""
    if limiting := cell.limiting_criterion:
        summary = f"\nbut {truncate_text(limiting.record.label, 10)}"
    return summary.replace("≥", ">=").replace("≤", "<=")


def _format_estimate(estimate: Estimate | None) -> Text:
    if estimate is None:
        return Text("--", "dim")
    interval = format_interval(*estimate.interval)
    return Text.assemble(format_number(estimate.value), (interval and f" ({interval})", "dim"))


def _wrap_text(text: str, width: int, style: str = "") -> Iterator[Text]:
    for line in wrap(to_plain_text(text), width, subsequent_indent="  "):
        yield Text(line, style)

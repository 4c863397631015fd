"""The HTML report, and the card alone for a notebook."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from itbench.core.names import Verdict
from itbench.core.signature import SIGNATURE_SECTION
from itbench.discovery.registry import Registry
from itbench.report import captions, methods, reasons, sensitivity, signatures, text
from itbench.report.card import Card
from itbench.report.differences import Comparison, compare_rows, count_tests
from itbench.report.gauge import compute_gauge
from itbench.report.neural import select_predictivity_column
from itbench.report.plugin_scores import build_score_tables
from itbench.report.rows import RowGroup
from itbench.report.stimuli import iter_strips
from itbench.results.stored_run import StoredRun

if TYPE_CHECKING:
    from itbench.report.figure_files import SavedFigure

PAGE_FILE = "report.html"


def render_card_html(source: StoredRun | Card) -> str:
    """Return the card as an HTML fragment with its own styles and no links."""
    card = source if isinstance(source, Card) else Card([source])
    template = _create_environment().get_template("notebook.html")
    return template.render(card=card, score_tables=build_score_tables(card))


def write_report(
    runs: Sequence[StoredRun], directory: Path, registry: Registry | None = None
) -> dict[str, str]:
    """Write report.html and its SVG figures into `directory`; return each failed figure's error."""
    from itbench.report.figure_files import write_figures  # matplotlib is slow to import

    card = Card(runs)
    figures, errors = write_figures(card, directory, ["svg"], registry)
    write_page(card, compare_rows(card), figures, errors, directory)
    return errors


def write_page(
    card: Card,
    comparisons: Sequence[Comparison],
    figures: Sequence[SavedFigure],
    figure_errors: dict[str, str],
    directory: Path,
) -> None:
    """Write report.html, embedding `figures`, whose SVG files are already in `directory`."""
    strips = list(iter_strips(card))
    sections = [figure.section for figure in figures] + [strip.section for strip in strips]
    signature_table = signatures.build_signature_table(card)
    sections += [SIGNATURE_SECTION] if signature_table.columns else []
    html = (
        _create_environment()
        .get_template(PAGE_FILE)
        .render(
            card=card,
            comparisons=comparisons,
            test_count=count_tests(comparisons),
            thresholds=sensitivity.summarise_sensitivity(card),
            unknown_limits=sensitivity.describe_unknown_limits(card),
            score_tables=build_score_tables(card),
            signature_table=signature_table,
            figures=figures,
            figure_errors=figure_errors,
            strips=strips,
            sections=list(dict.fromkeys(sections)),
            read_svg=lambda name: (directory / "figures" / f"{name}.svg").read_bytes(),
            build_methods=lambda run: methods.build_paragraph(
                run, text.to_plain_text, lambda keys: f" [{', '.join(keys)}]", card
            ),
        )
    )
    (directory / PAGE_FILE).write_text(html, encoding="utf-8")


def _compute_batch_size(item_count: int, maximum_size: int) -> int:
    """Return the size that splits `item_count` items evenly into the fewest batches."""
    return ceil(item_count / ceil(item_count / maximum_size)) if item_count else 1


@cache
def _create_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("itbench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "captions": captions,
        "methods": methods,
        "reasons": reasons,
        "signatures": signatures,
        "SIGNATURE_SECTION": SIGNATURE_SECTION,
        "RowGroup": RowGroup,
        "Verdict": Verdict,
        "compute_batch_size": _compute_batch_size,
        "select_predictivity_column": select_predictivity_column,
        "compute_gauge": compute_gauge,
        "format_interval": text.format_interval,
        "format_number": text.format_number,
        "format_p_value": text.format_p_value,
    }
    environment.filters |= {
        "capitalise_text": text.capitalise_text,
        "encode_base64": lambda data: b64encode(data).decode(),
        "join_names": text.join_names,
    }
    return environment

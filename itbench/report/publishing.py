"""`itbench report`: from stored runs to an output directory."""

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path

from itbench.core.tables import write_table
from itbench.discovery.registry import Registry
from itbench.errors import create_unknown_name_error
from itbench.execution.output import lock_output_directory
from itbench.execution.output_listing import OutputKind
from itbench.report import manuscript, methods
from itbench.report.card import Card
from itbench.report.differences import Comparison, tabulate_differences
from itbench.report.figure_files import FIGURE_DIRECTORY, write_figures
from itbench.report.page import PAGE_FILE, write_page
from itbench.report.sensitivity import tabulate_sensitivity
from itbench.report.tables import build_tables

_FORMATS = ("html", "markdown", "latex")
_DIFFERENCES_FILE, _SENSITIVITY_FILE = "differences.csv", "sensitivity.csv"
_OUTPUT_NAMES = (
    *(FIGURE_DIRECTORY, PAGE_FILE, _DIFFERENCES_FILE, _SENSITIVITY_FILE),
    *(*manuscript.FILES, manuscript.BIBLIOGRAPHY_FILE),
)


def publish_report(
    card: Card,
    comparisons: Sequence[Comparison],
    formats: Collection[str],
    out: str | PathLike[str] | None,
    overwrite: bool,
    registry: Registry | None = None,
) -> list[Path]:
    """Write "html", "markdown" or "latex", with the figures and BibTeX, and return the paths."""
    for name in formats:
        if name not in _FORMATS:
            raise create_unknown_name_error("format", name, _FORMATS)
    inputs = [run.directory for run in card.runs]
    with lock_output_directory(
        out, OutputKind.REPORT, overwrite, names=_OUTPUT_NAMES, inputs=inputs
    ) as output:
        figures, errors = write_figures(
            card, output.staging_directory, ["svg", "pdf", "png"], registry
        )
        if "html" in formats:
            write_page(card, comparisons, figures, errors, output.staging_directory)
        files = {manuscript.BIBLIOGRAPHY_FILE: methods.build_bibliography(card)}
        if "markdown" in formats:
            files |= manuscript.render_markdown_files(card, build_tables(card, comparisons))
        if "latex" in formats:
            files |= manuscript.render_latex_files(card, build_tables(card, comparisons))
        for name, content in files.items():
            (output.staging_directory / name).write_text(content, encoding="utf-8")
        write_table(tabulate_differences(comparisons), output.staging_directory / _DIFFERENCES_FILE)
        write_table(tabulate_sensitivity(card), output.staging_directory / _SENSITIVITY_FILE)
        return output.publish_files()

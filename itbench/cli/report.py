"""`itbench report`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from itbench.cli import options


class Format(StrEnum):
    html = "html"
    markdown = "markdown"
    latex = "latex"


Runs = Annotated[
    list[Path] | None,
    typer.Argument(metavar="RUN_DIR...", help="Directories written by run, score or replicate."),
]
Formats = Annotated[
    list[Format] | None,
    typer.Option("--format", case_sensitive=False, help="Repeatable. [default: html]"),
]
Against = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="Take differences from this model. [default: the first]"),
]
Rows = Annotated[
    list[str] | None,
    typer.Option(
        "--row",
        metavar="NAME",
        help="Show this row or model; * and ? are wildcards. Repeatable, in the order to show.",
    ),
]
Rename = Annotated[
    list[str] | None,
    typer.Option(metavar="OLD=NEW", help="Rename a row or model. Repeatable."),
]
Strict = Annotated[
    bool, typer.Option("--strict", help="Write nothing unless the runs match on every score.")
]
ReferenceModels = Annotated[
    bool,
    typer.Option(
        "--reference-models",
        help="Add the shipped models' rows, wherever the protocol and images match.",
    ),
]


def report(
    runs: Runs = None,
    formats: Formats = None,
    against: Against = None,
    rows: Rows = None,
    rename: Rename = None,
    strict: Strict = False,
    reference_models: ReferenceModels = False,
    plugin: options.Plugin = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Compare stored runs, and write a page, or tables and figures for a manuscript."""
    from itbench.api.reports import merge_runs
    from itbench.discovery.registry import load_registry
    from itbench.report.publishing import publish_report
    from itbench.report.terminal import print_report

    merged = merge_runs(
        runs or (),
        rows=rows or (),
        rename=rename or (),
        against=against,
        strict=strict,
        reference_models=reference_models,
    )
    registry, formats = load_registry(plugin or ()), formats or [Format.html]
    for message in registry.errors:
        typer.echo(message, err=True)
    written = publish_report(merged.view, merged.comparisons, formats, out, overwrite, registry)
    print_report(merged.view, merged.comparisons)
    typer.echo(f"Written to {written[0].parent}: {', '.join(path.name for path in written)}")

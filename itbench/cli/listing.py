"""`itbench models`, `itbench suites` and `itbench plugins`."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from itbench.cli import options


def list_models(plugin: options.Plugin = None) -> None:
    """List the registered models, and the error of any plugin that failed to load."""
    from itbench.discovery.registry import load_registry
    from itbench.models.parameters import SAVED_MODEL, format_parameter

    registry = load_registry(plugin or ())
    for name, spec in registry.models.specs.items():
        typer.echo(f"{name:<18} {spec.description}".rstrip())
        parameters = " ".join(f"{k}={format_parameter(v)}" for k, v in spec.parameters.items())
        for line in textwrap.wrap(parameters, 61, break_long_words=False, break_on_hyphens=False):
            typer.echo(f"{'':<19}{line}")
    typer.echo(f"{SAVED_MODEL:<18} A network from 'itbench pretrain' or save_model\n{'':<19}path=")
    for error in registry.errors:
        typer.echo(error)


def list_suites(
    suite: options.Suite = None,
    condition: options.Condition = None,
    data: options.Data = None,
    objects: options.Objects = None,
    split: options.Split = None,
    plugin: options.Plugin = None,
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Draw a contact sheet of each condition into DIR."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """List the suites and conditions, with the images that each would use."""
    from itbench.conditions.selection import build_plan, parse_suite_paths
    from itbench.core.names import Extent, Split
    from itbench.discovery.registry import load_registry
    from itbench.errors import format_failures
    from itbench.report.contact_sheet import write_contact_sheets

    registry = load_registry(plugin or ())
    plan = build_plan(
        suite or (),
        condition or (),
        data,
        objects or (),
        extent=Extent.FULL,
        registry=registry,
        split=split or Split.NONE,
    )
    rows = [("suite", "condition", "images", "source", "")]
    for built in plan.conditions[0]:
        spec = registry.conditions.specs.get(built.name)  # None if reduced to fewer images
        name = built.name + (" *" if not spec or spec.default else "")
        image_count = f"{len(built.images):>6}"
        rows.append((built.suite, name, image_count, built.source, built.options.description))
    footer = ["* in the default run", *plan.notes, *registry.errors]
    typer.echo("\n".join([_format_columns(rows), *footer]))
    if plan.plugin_errors:
        typer.echo(format_failures(plan.plugin_errors))
    if sheet:
        paths = [data, *parse_suite_paths(suite or (), registry).values()]
        write_contact_sheets(plan.conditions[0], sheet, overwrite, filter(None, paths))
        typer.echo(f"Contact sheets: {sheet}")


def list_plugins(plugin: options.Plugin = None) -> None:
    """List everything that plugins provide, and the error of any that failed to load."""
    from itbench.core.names import PluginKind
    from itbench.discovery.registry import load_registry

    registry = load_registry(plugin or ())
    rows = [
        (str(kind), name, entry.plugin)
        for kind in PluginKind
        for name, entry in registry.get_catalog(kind).entries.items()
    ]
    typer.echo("\n".join([_format_columns([("kind", "name", "plugin"), *rows]), *registry.errors]))


def _format_columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

"""The commands on images and their storage: `suites`, `export-stimuli`, `fetch` and `cache`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from itbench.cli import options
from itbench.cli.options import OVERWRITE, PLUGIN, STIMULI, add_options, create_option
from itbench.errors import InputError, format_failures

_SHEET = create_option("--sheet DIR", Path, "Draw a contact sheet of each condition into DIR.")


@add_options(*STIMULI, PLUGIN, _SHEET, OVERWRITE)
def list_suites(
    *,
    plugins: Sequence[Path] = (),
    sheet: Path | None = None,
    overwrite: bool = False,
    **selection: Any,
) -> None:
    """List the suites and conditions, with the images that each would use."""
    from itbench.conditions.selection import build_plan, parse_suite_paths
    from itbench.core.names import Extent
    from itbench.discovery.registry import load_registry
    from itbench.report.contact_sheet import write_contact_sheets

    registry = load_registry(plugins)
    plan = build_plan(**selection, extent=Extent.FULL, registry=registry)
    rows = [("suite", "condition", "images", "source", "")]
    for built in plan.conditions[0]:
        spec = registry.conditions.specs.get(built.name)  # None if reduced to fewer images
        name = built.name + (" *" if not spec or spec.default else "")
        image_count = f"{len(built.images):>6}"
        rows.append((built.suite, name, image_count, built.source, built.options.description))
    footer = ["* in the default run", *plan.notes, *registry.errors]
    typer.echo("\n".join([format_columns(rows), *footer]))
    if plan.plugin_errors:
        typer.echo(format_failures(plan.plugin_errors))
    if sheet:
        paths = [
            selection.get("data"),
            *parse_suite_paths(selection.get("suites", ()), registry).values(),
        ]
        write_contact_sheets(plan.conditions[0], sheet, overwrite, filter(None, paths))
        typer.echo(f"Contact sheets: {sheet}")


def format_columns(rows: Sequence[Sequence[str]]) -> str:
    """Return the rows as lines of left-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


@add_options(*STIMULI, *options.EXTENT, *options.PRETRAINING, *options.NEURAL, PLUGIN, OVERWRITE)
def export_stimuli(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")], **arguments: Any
) -> None:
    """Write the images and training episodes for a model outside Python."""
    from itbench.api import export

    directory = export.export_stimuli(out=out, **arguments)
    typer.echo(f"Instructions: {directory / 'README.txt'}")


@add_options(
    create_option(
        "--data DIR",
        Path,
        "The parent of the data set's directory. [default: data; for a neural data set, the cache, "
        "where every run finds it]",
    ),
    create_option(
        "--url ADDRESS",
        str,
        "A mirror of the data set's file or, if it has several, of their directory.",
    ),
    PLUGIN,
    # Replaces the default option, which would exit before --plugin is parsed.
    create_option("--help", bool, "Show this message and exit.", "-h"),
)
def fetch(
    context: typer.Context,
    dataset: Annotated[
        str | None, typer.Argument(metavar="DATASET", help="One of the data sets listed below.")
    ] = None,
    *,
    data: Path | None = None,
    url: str | None = None,
    plugins: Sequence[Path] = (),
    help: bool = False,
) -> None:
    """Download a published data set into the directory that `--data` searches."""
    import itbench_stimuli
    from itbench.conditions.datasets import wrap_dataset
    from itbench.core.neural import NEURAL_SUITE
    from itbench.discovery.registry import load_registry
    from itbench.execution.cache import get_data_directory

    registry = load_registry(plugins)
    specs = [wrap_dataset(entry) for entry in registry.datasets.entries.values()]
    for message in registry.errors:
        typer.echo(f"Warning: {message}", err=True)
    if help:
        rows = format_columns([("", spec.name, spec.kind) for spec in specs])
        typer.echo(f"{context.get_help()}\n\nData sets:\n{rows}")
        return
    if dataset is None:
        raise InputError(f"Missing DATASET. Choose from {', '.join(registry.datasets.specs)}.")
    spec = itbench_stimuli.lookup_dataset(dataset, specs)
    is_cached = data is None and spec.kind == NEURAL_SUITE
    data = get_data_directory() if is_cached else data or Path("data")
    directory = itbench_stimuli.fetch(spec, data, url=url)
    usage = "Every run now includes it." if is_cached else f"Use it with --data {data}"
    typer.echo(f"{spec.name} is in {directory}. {usage}")
    typer.echo(f"Credit: {spec.citation}")


def show_cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete every entry.")] = False,
) -> None:
    """Show the size of the cache of finished jobs, or clear it."""
    from itbench.execution.cache import Cache

    cache = Cache()
    try:
        sizes = cache.list_entries().values()
        if clear:
            cache.clear_entries()
    except OSError as error:
        raise InputError(f"Cannot use the cache at {cache.directory}: {error.strerror}.") from error
    summary = f"{len(sizes)} entries, {sum(sizes) / 1e6:.1f} MB"
    limit = f"The limit is {cache.max_bytes / 1e9:g} GB; ITBENCH_CACHE_GB sets it."
    typer.echo(f"{cache.directory}: {'cleared ' if clear else ''}{summary}. {limit}")

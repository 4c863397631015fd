"""`itbench fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from itbench.cli import options
from itbench.errors import InputError


def fetch(
    context: typer.Context,
    dataset: Annotated[
        str | None, typer.Argument(metavar="DATASET", help="One of the data sets listed below.")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The parent of the data set's directory. [default: data; for a neural data set, "
            "the cache, where every run finds it]",
        ),
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="A mirror of the data set's file or, if it has several, of their directory.",
        ),
    ] = None,
    plugin: options.Plugin = None,
    # Replaces the default option, which would exit before --plugin is parsed.
    show_help: Annotated[
        bool, typer.Option("-h", "--help", help="Show this message and exit.")
    ] = False,
) -> None:
    """Download a published data set into the directory that `--data` searches."""
    import itbench_stimuli
    from itbench.conditions.datasets import wrap_dataset
    from itbench.core.neural import NEURAL_SUITE
    from itbench.discovery.registry import load_registry
    from itbench.execution.cache import get_data_directory

    registry = load_registry(plugin or ())
    specs = [wrap_dataset(entry) for entry in registry.datasets.entries.values()]
    for message in registry.errors:
        typer.echo(f"Warning: {message}", err=True)
    if show_help:
        width = max(len(spec.name) for spec in specs)
        rows = [f"  {spec.name:{width}}  {spec.kind}" for spec in specs]
        typer.echo("\n".join([context.get_help(), "", "Data sets:", *rows]))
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

"""The commands on plugins: `models`, `plugins`, `check` and `new-plugin`."""

import textwrap
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from itbench.cli.options import DATA, PLUGIN, add_options
from itbench.cli.stimuli import format_columns


@add_options(PLUGIN)
def list_models(*, plugins: Sequence[Path] = ()) -> None:
    """List the registered models, and the error of any plugin that failed to load."""
    from itbench.discovery.registry import load_registry
    from itbench.models.parameters import SAVED_MODEL, format_parameter

    registry = load_registry(plugins)
    for name, spec in registry.models.specs.items():
        typer.echo(f"{name:<18} {spec.description}".rstrip())
        parameters = " ".join(f"{k}={format_parameter(v)}" for k, v in spec.parameters.items())
        for line in textwrap.wrap(parameters, 61, break_long_words=False, break_on_hyphens=False):
            typer.echo(f"{'':<19}{line}")
    typer.echo(f"{SAVED_MODEL:<18} A network from 'itbench pretrain' or save_model\n{'':<19}path=")
    for error in registry.errors:
        typer.echo(error)


@add_options(PLUGIN)
def list_plugins(*, plugins: Sequence[Path] = ()) -> None:
    """List everything that plugins provide, and the error of any that failed to load."""
    from itbench.core.names import PluginKind
    from itbench.discovery.registry import load_registry

    registry = load_registry(plugins)
    rows = [
        (str(kind), name, entry.plugin)
        for kind in PluginKind
        for name, entry in registry.get_catalog(kind).entries.items()
    ]
    typer.echo("\n".join([format_columns([("kind", "name", "plugin"), *rows]), *registry.errors]))


@add_options(PLUGIN, DATA)
def check(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME]",
            help="A name from 'itbench plugins', a model as name:key=value,key=value, or a plugin "
            "file. [default: everything in the --plugin files]",
        ),
    ] = None,
    *,
    plugins: Sequence[Path] = (),
    data: Path | None = None,
) -> None:
    """Validate a model or any other plugin, and report each fault with its fix."""
    from itbench.validation.runner import iter_validation_reports

    fault_count = 0
    for report in iter_validation_reports(name, plugins, data, typer.echo):
        typer.echo(report)
        fault_count += len(report.faults)
    typer.echo(f"{fault_count or 'No'} fault{'' if fault_count == 1 else 's'}.")
    if fault_count:
        raise typer.Exit(1)


TemplateKind = StrEnum("TemplateKind", "model learner dataset condition metric property figure")
"""Each `PluginKind`, and a second template for a model."""


def create_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Its name, such as my-net.")],
    kind: Annotated[
        TemplateKind,
        typer.Option(
            case_sensitive=False, help="What it provides. A learner is a torch model that learns."
        ),
    ] = TemplateKind.model,
) -> None:
    """Write an installable, working plugin and its test into the directory itbench-NAME."""
    from itbench.cli.scaffold import write_plugin

    plugin = write_plugin(name, kind)
    commands = [f"uv pip install -e ./{plugin.package}    # or pip install -e"]
    commands += plugin.list_commands(plugin.directory)
    typer.echo(f"Wrote the {kind} {plugin.name} in {plugin.source}. Next:\n")
    typer.echo("".join(f"  {command}\n" for command in commands))
    typer.echo(f"Or install nothing, and add: --plugin {plugin.source}")

"""`itbench new-plugin`."""

from enum import StrEnum
from typing import Annotated

import typer


class TemplateKind(StrEnum):
    """Each `PluginKind`, and a second template for a model."""

    MODEL = "model"
    LEARNER = "learner"
    DATASET = "dataset"
    CONDITION = "condition"
    METRIC = "metric"
    PROPERTY = "property"
    FIGURE = "figure"


def create_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Its name, such as my-net.")],
    kind: Annotated[
        TemplateKind,
        typer.Option(
            case_sensitive=False, help="What it provides. A learner is a torch model that learns."
        ),
    ] = TemplateKind.MODEL,
) -> None:
    """Write an installable, working plugin and its test into the directory itbench-NAME."""
    from itbench.cli.scaffold import write_plugin

    plugin = write_plugin(name, kind)
    commands = [f"uv pip install -e ./{plugin.package}    # or pip install -e"]
    commands += plugin.list_commands(plugin.directory)
    typer.echo(f"Wrote the {kind} {plugin.name} in {plugin.source}. Next:\n")
    typer.echo("".join(f"  {command}\n" for command in commands))
    typer.echo(f"Or install nothing, and add: --plugin {plugin.source}")

"""`itbench replicate`."""

from typing import Annotated

import typer

from itbench.cli import options

Quick = Annotated[
    bool, typer.Option("--quick", help="One seed, and no other versions of the two models.")
]


def replicate(
    data: options.Data = None,
    objects: options.Objects = None,
    seeds: options.Seeds = None,
    quick: Quick = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Repeat Robinson & Rolls (2015), and judge each of its claims."""
    arguments = options.convert_arguments(locals())
    from itbench.api import replication
    from itbench.replication import printing

    run = replication.replicate(**arguments)
    printing.print_claims(run)
    typer.echo(f"Tables and figures: {run.directory / 'replication.md'}")

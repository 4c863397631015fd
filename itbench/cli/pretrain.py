"""`itbench pretrain`."""

from pathlib import Path
from typing import Annotated

import typer

from itbench.cli import options


def pretrain(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="name, or name:key=value.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write, such as sfa.npz.")],
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of a run to reproduce.")] = 0,
    pretraining_objects: options.PretrainingObjects = None,
    pretraining_epochs: options.PretrainingEpochs = None,
    pretraining_motion: options.PretrainingMotion = None,
    pretraining_frames: options.PretrainingFrames = None,
    plugin: options.Plugin = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a saved model at --out.")
    ] = False,
) -> None:
    """Pretrain a learner and save it, to be scored as the model saved:path=FILE."""
    arguments = options.convert_arguments(locals())
    from itbench.api.training import pretrain_model

    pretrain_model(**arguments, progress=True)
    typer.echo(f"Saved {model}. Score it as saved:path={out}")

"""`itbench export-stimuli`."""

from pathlib import Path
from typing import Annotated

import typer

from itbench.cli import options


def export_stimuli(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")],
    suite: options.Suite = None,
    condition: options.Condition = None,
    data: options.Data = None,
    objects: options.Objects = None,
    split: options.Split = None,
    seeds: options.Seeds = None,
    quick: options.Quick = False,
    full: options.Full = False,
    pretraining_objects: options.PretrainingObjects = None,
    pretraining_epochs: options.PretrainingEpochs = None,
    pretraining_motion: options.PretrainingMotion = None,
    pretraining_frames: options.PretrainingFrames = None,
    neural_window: options.NeuralWindow = None,
    neural_column: options.NeuralColumn = None,
    neural_select: options.NeuralSelect = None,
    neural_intervals: options.NeuralIntervals = None,
    plugin: options.Plugin = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write the images and training episodes for a model outside Python."""
    arguments = options.convert_arguments(locals())
    from itbench.api import export

    directory = export.export_stimuli(**arguments)
    typer.echo(f"Instructions: {directory / 'README.txt'}")

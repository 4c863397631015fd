"""`itbench export-stimuli`."""

from pathlib import Path
from typing import Annotated

import typer

from itbench.cli import options
from itbench.core.pretraining import Pretraining


def export_stimuli(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")],
    suite: options.Suite = None,
    condition: options.Condition = None,
    data: options.Data = None,
    objects: options.Objects = None,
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
    from itbench.api import export

    directory = export.export_stimuli(
        out,
        suites=suite or (),
        conditions=condition or (),
        data=data,
        objects=objects or (),
        seeds=seeds,
        quick=quick,
        full=full,
        pretraining=Pretraining(
            objects=pretraining_objects,
            epochs=pretraining_epochs,
            motion=pretraining_motion,
            frames=pretraining_frames,
        ),
        neural_window=neural_window,
        neural_columns=options.parse_neural_columns(neural_column),
        neural_select=neural_select or (),
        neural_intervals=neural_intervals,
        plugins=plugin or (),
        overwrite=overwrite,
    )
    typer.echo(f"Instructions: {directory / 'README.txt'}")

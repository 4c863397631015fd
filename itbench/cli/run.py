"""`itbench run`."""

import warnings
from typing import Annotated

import typer

from itbench import defaults
from itbench.cli import options
from itbench.core.protocol import TRIAL_COUNT

Models = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[MODEL]...",
        help="name, or name:key=value,key=value. A list of values, as in eta=0,0.4,0.8, makes a "
        f"sweep. [default: {' '.join(defaults.MODELS)}]",
    ),
]
Window = Annotated[
    tuple[float, float] | None,
    typer.Option(
        metavar="START END",
        help="Models with time bins: the steps or milliseconds to average, up to but excluding "
        "END. [default: all bins from 0]",
    ),
]
Trials = Annotated[
    int | None,
    typer.Option(
        metavar="N", help=f"Stochastic models: trials of each image. [default: {TRIAL_COUNT}]"
    ),
]


def run(
    models: Models = None,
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
    window: Window = None,
    trials: Trials = None,
    neural_window: options.NeuralWindow = None,
    neural_column: options.NeuralColumn = None,
    neural_select: options.NeuralSelect = None,
    neural_intervals: options.NeuralIntervals = None,
    plugin: options.Plugin = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score models, and print their report card."""
    arguments = options.convert_arguments(locals())
    from itbench.api import benchmark

    warnings.simplefilter("ignore", benchmark.ModelWarning)  # `print_result` reports these
    options.print_result(benchmark.run(**arguments))

"""`itbench score`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from itbench.cli import options
from itbench.errors import InputError


def _create_column_option(description: str) -> Any:
    return typer.Option(metavar="NAME", help=f"Recordings: the column {description}")


Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="A recording (.csv, .csv.gz, .nwb, .mat or .nc); a model's responses to exported "
        "stimuli (.mat, .npy, .nc or CSV); or a learner's directory of such files.",
    ),
]
Name = Annotated[
    list[str] | None,
    typer.Option("--name", metavar="NAME", help="A name on the card, once for each FILE."),
]
Stimuli = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Models: the export. [default: the one containing FILE]"),
]
Layer = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Models: of several layers, one for IT. Repeatable."),
]
LearningKinds = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KIND", help="Models: local, shared-weights, error-signal or labels. Repeatable."
    ),
]
Transform = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Recordings: what an object's images differ by: view, position, size, rotation, "
        "contrast, lighting or none.",
    ),
]
Faces = Annotated[bool, typer.Option("--faces", help="Recordings: the objects are faces.")]
Window = Annotated[
    tuple[float, float] | None,
    typer.Option(
        metavar="START END",
        help="Recordings: the interval of the mean rate, in the file's unit of time. "
        "NWB: seconds from the start of the trial.",
    ),
]
Select = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CONDITION",
        help="Recordings: keep the units or trials that meet it, such as 'quality=good,mua', "
        "'neuron!=7' or 'start_time<900'. Repeatable.",
    ),
]
Intervals = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="NWB: the table of image presentations. [default: trials]"),
]


def score(
    files: Files,
    name: Name = None,
    stimuli: Stimuli = None,
    layer: Layer = None,
    learning: LearningKinds = None,
    transform: Transform = None,
    faces: Faces = False,
    window: Window = None,
    select: Select = None,
    intervals: Intervals = None,
    neuron_column: Annotated[
        list[str] | None, _create_column_option("naming the neuron. Repeatable.")
    ] = None,
    object_column: Annotated[
        list[str] | None, _create_column_option("naming the object. Repeatable.")
    ] = None,
    transform_column: Annotated[
        list[str] | None,
        _create_column_option("that distinguishes an object's images. Repeatable."),
    ] = None,
    trial_column: Annotated[
        list[str] | None, _create_column_option("naming the trial. Repeatable.")
    ] = None,
    region_column: Annotated[
        str | None, _create_column_option("naming the neuron's region.")
    ] = None,
    rate_column: Annotated[str | None, _create_column_option("of rates.")] = None,
    time_column: Annotated[
        list[str] | None,
        _create_column_option(
            "of the time bins' starts; repeat it for their ends. NWB: of the window's origin."
        ),
    ] = None,
    average_column: Annotated[
        list[str] | None, _create_column_option("to average over. Repeatable.")
    ] = None,
    plugin: options.Plugin = None,
    jobs: options.Jobs = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score recorded neurons, or responses computed elsewhere."""
    arguments = options.convert_arguments(locals())
    from itbench.api import scoring

    if name and not len(name) == len(set(name)) == len(files):
        raise InputError(f"Give {len(files)} different --name options: one for each file.")
    del arguments["files"]
    sources = dict(zip(arguments.pop("name"), files, strict=True)) if name else files
    options.print_result(scoring.score(sources, **arguments))

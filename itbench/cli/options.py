"""Options that several commands share, and the way that they all end."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from itbench.core.pretraining import Pretraining
from itbench.errors import InputError

if TYPE_CHECKING:
    from itbench.results.stored_run import StoredRun

Suite = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME[=PATH]",
        help="Only this suite: see 'itbench suites'. PATH is a data set, a directory for each "
        "object, a CSV of files and labels or, for neural, an experiment. Repeatable.",
    ),
]
Condition = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Only this condition, such as views-9. Repeatable."),
]
Data = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Use the known data sets in DIR in place of bundled images."),
]
Objects = Annotated[
    list[str] | None,
    typer.Option(
        metavar="IDS",
        help="Objects and people to use, such as 9-16 or 1,3,5; for one suite, SUITE=IDS.",
    ),
]
Split = Annotated[
    str | None,
    typer.Option(
        metavar="calibration|test|none",
        help="calibration: other objects and neural images than test's, to tune on. [default: "
        "none: the test objects, and all neural images]",
    ),
]
Seeds = Annotated[int | None, typer.Option(metavar="N", help="How many seeds. [default: 3]")]
Quick = Annotated[
    bool,
    typer.Option(
        "--quick",
        help="One seed, 8 objects, an eighth of the pretraining, and no controls of learning.",
    ),
]
Full = Annotated[bool, typer.Option("--full", help="Every condition and control.")]
PretrainingObjects = Annotated[
    int | None,
    typer.Option(metavar="N", help="Pretrain on N objects. [default: the model's, usually 1024]"),
]
PretrainingEpochs = Annotated[
    int | None,
    typer.Option(metavar="N", help="Passes over them. [default: the model's, usually 1]"),
]
PretrainingMotion = Annotated[
    str | None,
    typer.Option(metavar="jumps|smooth", help="How poses change in an episode. [default: jumps]"),
]
PretrainingFrames = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        help="Pretrain on your own frames: a directory for each episode, or a table of them.",
    ),
]
NeuralWindow = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="START END", help="For --suite neural=PATH: the --window of 'score'."),
]
NeuralColumn = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=NAME",
        help="For --suite neural=PATH: the column of the image, neuron, rate, trial, object, "
        "region or time, or one to average. Repeatable.",
    ),
]
NeuralSelect = Annotated[
    list[str] | None,
    typer.Option(metavar="CONDITION", help="For --suite neural=PATH: the --select of 'score'."),
]
NeuralIntervals = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="For --suite neural=PATH: the --intervals of 'score'."),
]
Plugin = Annotated[
    list[Path] | None, typer.Option(metavar="FILE.py", help="Load a plugin file. Repeatable.")
]
Jobs = Annotated[
    int | None,
    typer.Option(metavar="N", help="Worker processes. [default: one for each core, at most 8]"),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler.")
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where to write. [default: a new directory in itbench-runs]"),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results in --out.")]

_API_NAMES = {"suite": "suites", "condition": "conditions", "plugin": "plugins", "layer": "layers"}


def convert_arguments(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return a command's `parameters` as keyword arguments of its function in `itbench.api`.

    Options that were not given are omitted, so the function's defaults apply.
    """
    arguments: dict[str, Any] = {}
    pretraining = {}
    for name, value in parameters.items():
        if value is None:
            continue
        if name == "neural_column":
            arguments["neural_columns"] = _parse_neural_columns(value)
        elif name.endswith("_column"):
            arguments.setdefault("columns", {})[name.removesuffix("_column")] = value
        elif name.startswith("pretraining_"):
            pretraining[name.removeprefix("pretraining_")] = value
        else:
            arguments[_API_NAMES.get(name, name)] = value
    return arguments | ({"pretraining": Pretraining(**pretraining)} if pretraining else {})


def _parse_neural_columns(assignments: list[str]) -> dict[str, list[str]]:
    """Group the values of --neural-column by role."""
    columns: dict[str, list[str]] = {}
    for assignment in assignments:
        role, _, name = assignment.partition("=")
        if not name:
            raise InputError(f"--neural-column takes ROLE=NAME, not {assignment!r}.")
        columns.setdefault(role, []).append(name)
    return columns


def print_result(run: StoredRun) -> None:
    """Print the card and where to find the rest. Exit with 1 if a model failed."""
    from itbench.report.terminal import print_card

    print_card([run])
    typer.echo(f"Report: {run.directory / 'report.html'}")
    for label, reason in run.failures.items():
        typer.echo(f"Error: {label} failed: {reason}", err=True)
    if run.failures:
        raise typer.Exit(1)

"""Declare a command's options, and convert their values to the arguments of `itbench.api`."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from itbench.core.pretraining import Pretraining
from itbench.errors import InputError

Command = Callable[..., None]
_PLURAL_NAMES = {"suite", "condition", "plugin", "layer", "row", "format"}
"""The repeatable options whose keyword argument ends in s."""


def create_option(usage: str, value_type: Any, description: str, *aliases: str) -> Parameter:
    """Return an option that is absent by default. `usage` is "--flag" or "--flag METAVAR"."""
    flag, _, metavar = usage.partition(" ")
    option = typer.Option(
        *aliases, flag, metavar=metavar or None, help=description, case_sensitive=False
    )
    name, annotation = flag[2:].replace("-", "_"), Annotated[value_type | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def add_options(*options: Parameter) -> Callable[[Command], Command]:
    """Append `options` to a command's positional parameters. It receives them by keyword."""

    def decorate_command(command: Command) -> Command:
        @wraps(command, assigned=("__name__", "__doc__"))  # typer would prefer its annotations
        def call_command(**values: Any) -> None:
            command(**_convert_values(values))

        own = [p for p in signature(command).parameters.values() if p.kind < p.KEYWORD_ONLY]
        vars(call_command)["__signature__"] = Signature([*own, *options])
        return call_command

    return decorate_command


def _convert_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Options that were not given are omitted, so the called function's defaults apply."""
    arguments: dict[str, Any] = {}
    pretraining = {}
    for name, value in values.items():
        if value is None:
            continue
        if name == "neural_column":
            arguments["neural_columns"] = _parse_neural_columns(value)
        elif name.endswith("_column"):
            arguments.setdefault("columns", {})[name.removesuffix("_column")] = value
        elif name.startswith("pretraining_"):
            pretraining[name.removeprefix("pretraining_")] = value
        else:
            arguments[f"{name}s" if name in _PLURAL_NAMES else name] = value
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


DATA = create_option(
    "--data DIR", Path, "Use the known data sets in DIR in place of bundled images."
)
OBJECTS = create_option(
    "--objects IDS",
    list[str],
    "Objects and people to use, such as 9-16 or 1,3,5; for one suite, SUITE=IDS.",
)
STIMULI = (
    create_option(
        "--suite NAME[=PATH]",
        list[str],
        "Only this suite: see 'itbench suites'. PATH is a data set, a directory for each object, a "
        "CSV of files and labels or, for neural, an experiment. Repeatable.",
    ),
    create_option(
        "--condition NAME", list[str], "Only this condition, such as views-9. Repeatable."
    ),
    DATA,
    OBJECTS,
    create_option(
        "--split calibration|test|none",
        str,
        "calibration: other objects and neural images than test's, to tune on. [default: none: the "
        "test objects, and all neural images]",
    ),
)
SEEDS = create_option("--seeds N", int, "How many seeds. [default: 3]")
EXTENT = (
    SEEDS,
    create_option(
        "--quick",
        bool,
        "One seed, 8 objects, an eighth of the pretraining, and no controls of learning.",
    ),
    create_option("--full", bool, "Every condition and control."),
)
PRETRAINING = (
    create_option(
        "--pretraining-objects N",
        int,
        "Pretrain on N objects. [default: the model's, usually 1024]",
    ),
    create_option(
        "--pretraining-epochs N", int, "Passes over them. [default: the model's, usually 1]"
    ),
    create_option(
        "--pretraining-motion jumps|smooth", str, "How poses change in an episode. [default: jumps]"
    ),
    create_option(
        "--pretraining-frames PATH",
        Path,
        "Pretrain on your own frames: a directory for each episode, or a table of them.",
    ),
)
NEURAL = tuple(
    create_option(usage, value_type, f"For --suite neural=PATH: the {description}")
    for usage, value_type, description in [
        ("--neural-window START END", tuple[float, float], "--window of 'score'."),
        (
            "--neural-column ROLE=NAME",
            list[str],
            "column of the image, neuron, rate, trial, object, region or time, or one to average. "
            "Repeatable.",
        ),
        ("--neural-select CONDITION", list[str], "--select of 'score'."),
        ("--neural-intervals NAME", str, "--intervals of 'score'."),
    ]
)
PLUGIN = create_option("--plugin FILE.py", list[Path], "Load a plugin file. Repeatable.")
JOBS = create_option("--jobs N", int, "Worker processes. [default: one for each core, at most 8]")
SCHEDULER = create_option("--scheduler ADDRESS", str, "Run the jobs on this Dask scheduler.")
OUT = create_option("--out DIR", Path, "Where to write. [default: a new directory in itbench-runs]")
OVERWRITE = create_option("--overwrite", bool, "Replace earlier results in --out.")

"""The commands that write or read runs: `run`, `pretrain`, `replicate`, `score` and `report`."""

import warnings
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from itbench import defaults
from itbench.cli import options
from itbench.cli.options import JOBS, OUT, OVERWRITE, PLUGIN, SCHEDULER, add_options, create_option
from itbench.core.protocol import TRIAL_COUNT
from itbench.errors import InputError

if TYPE_CHECKING:
    from itbench.results.stored_run import StoredRun

_MODEL_HELP = (
    "name, or name:key=value,key=value. A list of values, as in eta=0,0.4,0.8, makes a sweep. "
    f"[default: {' '.join(defaults.MODELS)}]"
)
_TIME_OPTIONS = (
    create_option(
        "--window START END",
        tuple[float, float],
        "Models with time bins: the steps or milliseconds to average, up to but excluding END. "
        "[default: all bins from 0]",
    ),
    create_option(
        "--trials N", int, f"Stochastic models: trials of each image. [default: {TRIAL_COUNT}]"
    ),
)


@add_options(
    *options.STIMULI,
    *options.EXTENT,
    *options.PRETRAINING,
    *_TIME_OPTIONS,
    *options.NEURAL,
    PLUGIN,
    JOBS,
    SCHEDULER,
    OUT,
    OVERWRITE,
)
def run(
    models: Annotated[
        list[str] | None, typer.Argument(metavar="[MODEL]...", help=_MODEL_HELP)
    ] = None,
    **arguments: Any,
) -> None:
    """Score models, and print their report card."""
    from itbench.api import benchmark

    warnings.simplefilter("ignore", benchmark.ModelWarning)  # `_print_result` reports these
    _print_result(benchmark.run(models, **arguments))


@add_options(
    *options.PRETRAINING,
    PLUGIN,
    create_option("--overwrite", bool, "Replace a saved model at --out."),
)
def pretrain(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="name, or name:key=value.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write, such as sfa.npz.")],
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of a run to reproduce.")] = 0,
    **arguments: Any,
) -> None:
    """Pretrain a learner and save it, to be scored as the model saved:path=FILE."""
    from itbench.api.training import pretrain_model

    pretrain_model(model, seed, out=out, progress=True, **arguments)
    typer.echo(f"Saved {model}. Score it as saved:path={out}")


_QUICK = create_option("--quick", bool, "One seed, and no other versions of the two models.")


@add_options(options.DATA, options.OBJECTS, options.SEEDS, _QUICK, JOBS, SCHEDULER, OUT, OVERWRITE)
def replicate(**arguments: Any) -> None:
    """Repeat Robinson & Rolls (2015), and judge each of its claims."""
    from itbench.api import replication
    from itbench.replication import printing

    run = replication.replicate(**arguments)
    printing.print_claims(run)
    typer.echo(f"Tables and figures: {run.directory / 'replication.md'}")


_FILE_HELP = (
    "A recording (.csv, .csv.gz, .nwb, .mat or .nc); a model's responses to exported stimuli "
    "(.mat, .npy, .nc or CSV); or a learner's directory of such files."
)
_COLUMN_OPTIONS = [
    create_option(f"--{role}-column NAME", value_type, f"Recordings: the column {description}")
    for role, value_type, description in [
        ("neuron", list[str], "naming the neuron. Repeatable."),
        ("object", list[str], "naming the object. Repeatable."),
        ("transform", list[str], "that distinguishes an object's images. Repeatable."),
        ("trial", list[str], "naming the trial. Repeatable."),
        ("region", str, "naming the neuron's region."),
        ("rate", str, "of rates."),
        (
            "time",
            list[str],
            "of the time bins' starts; repeat it for their ends. NWB: of the window's origin.",
        ),
        ("average", list[str], "to average over. Repeatable."),
    ]
]


@add_options(
    create_option("--name NAME", list[str], "A name on the card, once for each FILE."),
    create_option("--stimuli DIR", Path, "Models: the export. [default: the one containing FILE]"),
    create_option("--layer NAME", list[str], "Models: of several layers, one for IT. Repeatable."),
    create_option(
        "--learning KIND",
        list[str],
        "Models: local, shared-weights, error-signal or labels. Repeatable.",
    ),
    create_option(
        "--transform NAME",
        str,
        "Recordings: what an object's images differ by: view, position, size, rotation, contrast, "
        "lighting or none.",
    ),
    create_option("--faces", bool, "Recordings: the objects are faces."),
    create_option(
        "--window START END",
        tuple[float, float],
        "Recordings: the interval of the mean rate, in the file's unit of time. NWB: seconds from "
        "the start of the trial.",
    ),
    create_option(
        "--select CONDITION",
        list[str],
        "Recordings: keep the units or trials that meet it, such as 'quality=good,mua', "
        "'neuron!=7' or 'start_time<900'. Repeatable.",
    ),
    create_option(
        "--intervals NAME", str, "NWB: the table of image presentations. [default: trials]"
    ),
    *_COLUMN_OPTIONS,
    PLUGIN,
    JOBS,
    OUT,
    OVERWRITE,
)
def score(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=_FILE_HELP)],
    **arguments: Any,
) -> None:
    """Score recorded neurons, or responses computed elsewhere."""
    from itbench.api import scoring

    names = arguments.pop("name", None)
    if names and not len(names) == len(set(names)) == len(files):
        raise InputError(f"Give {len(files)} different --name options: one for each file.")
    sources = dict(zip(names, files, strict=True)) if names else files
    _print_result(scoring.score(sources, **arguments))


def _print_result(run: "StoredRun") -> None:
    """Print the card and where to find the rest. Exit with 1 if a model failed."""
    from itbench.report.terminal import print_card

    print_card([run])
    typer.echo(f"Report: {run.directory / 'report.html'}")
    for label, reason in run.failures.items():
        typer.echo(f"Error: {label} failed: {reason}", err=True)
    if run.failures:
        raise typer.Exit(1)


Format = StrEnum("Format", ["html", "markdown", "latex"])


@add_options(
    create_option("--format", list[Format], "Repeatable. [default: html]"),
    create_option("--against MODEL", str, "Take differences from this model. [default: the first]"),
    create_option(
        "--row NAME",
        list[str],
        "Show this row or model; * and ? are wildcards. Repeatable, in the order to show.",
    ),
    create_option("--rename OLD=NEW", list[str], "Rename a row or model. Repeatable."),
    create_option("--strict", bool, "Write nothing unless the runs match on every score."),
    create_option(
        "--reference-models",
        bool,
        "Add the shipped models' rows, wherever the protocol and images match.",
    ),
    PLUGIN,
    OUT,
    OVERWRITE,
)
def report(
    runs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="RUN_DIR...", help="Directories written by run, score or replicate."
        ),
    ] = None,
    *,
    formats: Sequence[str] = ("html",),
    plugins: Sequence[Path] = (),
    out: Path | None = None,
    overwrite: bool = False,
    **arguments: Any,
) -> None:
    """Compare stored runs, and write a page, or tables and figures for a manuscript."""
    from itbench.api.reports import merge_runs
    from itbench.discovery.registry import load_registry
    from itbench.report.publishing import publish_report
    from itbench.report.terminal import print_report

    merged, registry = merge_runs(runs or (), **arguments), load_registry(plugins)
    for message in registry.errors:
        typer.echo(message, err=True)
    written = publish_report(merged.view, merged.comparisons, formats, out, overwrite, registry)
    print_report(merged.view, merged.comparisons)
    typer.echo(f"Written to {written[0].parent}: {', '.join(path.name for path in written)}")

"""`itbench.export_stimuli`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from itbench.conditions.object_selection import AnyPath, ObjectsArgument
from itbench.conditions.selection import (
    SuitesArgument,
    build_plan,
    parse_suite_paths,
    resolve_extent,
)
from itbench.core.pretraining import Pretraining
from itbench.discovery.registry import PluginPaths, load_registry
from itbench.errors import format_failures
from itbench.execution.output import lock_output_directory
from itbench.execution.output_listing import OutputKind
from itbench.execution.progress import ProgressReporter
from itbench.responses.exports.export import Export
from itbench.responses.exports.writer import CONTENTS, write_export
from itbench.responses.recordings.experiments import create_experiment_reader


def export_stimuli(
    out: AnyPath,
    *,
    suites: SuitesArgument = (),
    conditions: str | Iterable[str] = (),
    data: AnyPath | None = None,
    objects: ObjectsArgument = (),
    split: str = "none",
    seeds: int | None = None,
    quick: bool = False,
    full: bool = False,
    pretraining: Pretraining | None = None,
    neural_window: tuple[float, float] | None = None,
    neural_columns: Mapping[str, str | Sequence[str]] | None = None,
    neural_select: str | Iterable[str] = (),
    neural_intervals: str | None = None,
    plugins: PluginPaths = (),
    overwrite: bool = False,
    progress: bool = True,
) -> Path:
    """Write the images and training that `itbench.run` would present, for a model outside Python.

    Parameters
    ----------
    out : path-like
        The output directory.
    suites, conditions, data, objects, split, seeds, quick, full, pretraining, plugins
        As for `itbench.run`.
    neural_window, neural_columns, neural_select, neural_intervals
        As for `itbench.run`.
    overwrite : bool, default False
        Whether to replace an earlier output of the same kind in `out`.
    progress : bool, default True
        Whether to print progress to standard error.

    Returns
    -------
    pathlib.Path
        The directory. Its README.txt describes how to respond.

    Raises
    ------
    InputError
        If an option or an input file is invalid, or `out` cannot be written.

    Examples
    --------
    >>> import tempfile, itbench
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     export = itbench.export_stimuli(directory, conditions="lettering", quick=True)
    ...     (export / "images.csv").exists()
    True
    """
    extent, seeds = resolve_extent(quick, full, seeds)
    registry, reporter = load_registry(plugins), ProgressReporter(progress)
    suite_paths = parse_suite_paths(suites, registry)
    read_experiment = create_experiment_reader(
        suite_paths, neural_window, neural_columns, neural_select, neural_intervals
    )
    frames = pretraining.frames if pretraining else None
    inputs = [path for path in (data, frames, *suite_paths.values()) if path is not None]
    with lock_output_directory(
        out, OutputKind.EXPORT, overwrite, names=CONTENTS, inputs=inputs
    ) as output:
        plan = build_plan(
            suite_paths,
            conditions,
            data,
            objects,
            seeds,
            extent,
            registry,
            pretraining,
            read_experiment,
            split,
        )
        output.require_inputs_kept(plan.image_files)
        errors = format_failures(plan.plugin_errors).splitlines()
        for line in [*registry.errors, *errors, *plan.iter_summary_lines()]:
            reporter.log_message(line)
        export = Export.from_plan(plan)
        write_export(export, output.staging_directory)
        output.publish_files()
    reporter.log_message(
        f"Wrote {len(export.order):,} images and {len(export.steps)} experience(s)."
    )
    return output.path

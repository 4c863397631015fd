"""The one orchestration of a run: collect responses, score, evaluate, write and publish."""

import platform
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from itbench.conditions.plan import Plan
from itbench.discovery.registry import Registry
from itbench.errors import ModelError, format_failures
from itbench.execution.cache_keys import NUMERIC_PACKAGES
from itbench.execution.executor import start_executor
from itbench.execution.output import lock_output_directory, sanitise_file_name
from itbench.execution.output_listing import OutputKind
from itbench.execution.progress import ProgressReporter
from itbench.metrics.stage import ScoringResult, StoredFile, score_files
from itbench.responses.source import ResponseSource, RunContext
from itbench.results.evaluation import evaluate_run
from itbench.results.manifest import (
    MANIFEST_FILE,
    ConditionRecord,
    Manifest,
    MetricRecord,
    ResponseRecord,
    Settings,
)
from itbench.results.neural import build_neural_results
from itbench.results.stored_run import RESPONSE_DIRECTORY, TABLES, StoredRun

_OUTPUT_NAMES = (
    MANIFEST_FILE,
    RESPONSE_DIRECTORY,
    "figures",
    "report.html",
    *(f"{name}.csv" for name in TABLES),
)
_PACKAGES = ("itbench", *NUMERIC_PACKAGES, "xarray", "pandas", "pillow")


@dataclass(frozen=True, kw_only=True)
class PipelineOptions:
    """How a run executes, and where it is written."""

    command: str
    registry: Registry
    out: str | PathLike[str] | None = None
    overwrite: bool = False
    jobs: int | None = None
    scheduler: Any = None
    progress: bool = True
    inputs: Sequence[str | PathLike[str]] = ()
    """The files and directories that the run reads, which its output must not replace."""
    file_names: Mapping[str, str] = field(default_factory=dict)
    """For `score`: the file name behind each label."""
    require_all: bool = False
    """Whether any model's failure stops the run."""
    write_extras: Callable[[StoredRun], None] | None = None
    """Adds files to the run's directory before it is published."""


def execute_pipeline(
    sources: Iterable[ResponseSource], create_plan: Callable[[], Plan], options: PipelineOptions
) -> StoredRun:
    """Score the responses of `sources`, and publish the run's directory whole or not at all.

    `create_plan` is called once the output directory is locked, so that a refusal is immediate.
    """
    progress = ProgressReporter(options.progress)
    with (
        lock_output_directory(
            options.out,
            OutputKind.RUN,
            options.overwrite,
            names=_OUTPUT_NAMES,
            inputs=options.inputs,
        ) as output,
        start_executor(options.jobs, options.scheduler, progress.log_message) as executor,
    ):
        context = RunContext(executor, progress)
        with progress.time_stage("stimuli"):
            plan = create_plan()
            output.require_inputs_kept(plan.image_files)
        for line in [*options.registry.errors, *plan.iter_summary_lines()]:
            progress.log_message(line)
        files: dict[ResponseRecord, StoredFile] = {}
        for source in sources:
            files |= _store_responses(source, plan, context, output.staging_directory)
            _require_subjects(context, options)
        scoring = score_files(_sort_files(files, context), options.registry, context)
        _require_subjects(context, options)
        records = _discard_failed_responses(files, context)
        manifest = _build_manifest(plan, records, scoring, context, options)
        directory = output.staging_directory
        # These stages multiply small matrices, for which BLAS threads only spin.
        with threadpool_limits(1):
            run = context.cache.call_within_quota(
                partial(_write_results, directory, plan, manifest, scoring, context, options)
            )
        output.publish_files()
    return replace(run, directory=output.path)


def _write_results(
    directory: Path,
    plan: Plan,
    manifest: Manifest,
    scoring: ScoringResult,
    context: RunContext,
    options: PipelineOptions,
) -> StoredRun:
    """Write the tables, the report and the manifest."""
    from itbench.report.page import write_report  # matplotlib is slow to import

    with context.progress.time_stage("tables"):
        neural = build_neural_results(scoring.neural_rows, plan.conditions[0])
        run = evaluate_run(directory, manifest, scoring.details, neural, options.registry)
        run.write_thumbnails(plan)
        run.write_tables()
    with context.progress.time_stage("report"):
        manifest.failures |= write_report([run], directory, options.registry)
        if options.write_extras:
            options.write_extras(run)
    manifest.timings = {"seconds": context.progress.seconds, "cpu_seconds": context.cpu_seconds}
    run.write_manifest()
    return run


def _store_responses(
    source: ResponseSource, plan: Plan, context: RunContext, directory: Path
) -> dict[ResponseRecord, StoredFile]:
    (directory / RESPONSE_DIRECTORY).mkdir(exist_ok=True)
    files = {}
    recordings = {condition.name: condition.recordings for condition in plan.conditions[0]}
    for description, content, metrics in source.iter_responses(plan, context):
        keys = [description[key] for key in ("model", "control", "condition", "seed")]
        name = "_".join(sanitise_file_name(str(key)) for key in keys)
        record = ResponseRecord(*keys, file=f"{RESPONSE_DIRECTORY}/{name}.nc")  # type: ignore[misc]
        context.cache.reserve_space(len(content))
        context.cache.call_within_quota(partial((directory / record.file).write_bytes, content))
        files[record] = StoredFile(
            record.model,
            record.condition,
            record.seed,
            directory / record.file,
            metrics,
            recordings.get(record.condition, {}),
        )
        roles = dict.fromkeys(description["roles"], record.condition)
        context.subjects[record.model].roles.update(roles)
    return files


def _require_subjects(context: RunContext, options: PipelineOptions) -> None:
    if options.require_all and context.failures:
        raise ModelError(format_failures(context.failures))
    context.require_subject()


def _sort_files(
    files: Mapping[ResponseRecord, StoredFile], context: RunContext
) -> list[StoredFile]:
    """Return the remaining subjects' files, in an order that does not depend on the workers."""
    order = {label: index for index, label in enumerate(context.subjects)}
    remaining = (file for file in files.values() if file.model in order)
    return sorted(remaining, key=lambda file: (order[file.model], file.path.name))


def _discard_failed_responses(
    files: Mapping[ResponseRecord, StoredFile], context: RunContext
) -> list[ResponseRecord]:
    """Delete the files of the subjects that failed, and return the records of the others."""
    for file in files.values():
        if file.model not in context.subjects:
            file.path.unlink()
    return sorted((r for r in files if r.model in context.subjects), key=lambda record: record.file)


def _build_manifest(
    plan: Plan,
    responses: list[ResponseRecord],
    scoring: ScoringResult,
    context: RunContext,
    options: PipelineOptions,
) -> Manifest:
    conditions: dict[str, ConditionRecord] = {}
    for condition in (c for of_seed in plan.conditions for c in of_seed):
        if condition.name not in conditions:
            conditions[condition.name] = ConditionRecord.from_condition(condition)
        conditions[condition.name].hashes.append(condition.digest)
    metrics = {
        name: MetricRecord(spec.version, spec.description, entry.builtin, names, spec.signature)
        for name, entry in options.registry.metrics.entries.items()
        if (names := scoring.score_names.get(name)) is not None
        for spec in [entry.spec]
    }
    metric_errors = {f"metric {name}": error for name, error in scoring.errors.items()}
    return Manifest(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        settings=Settings(options.command, plan.extent, dict(options.file_names), plan.split),
        seeds=list(range(len(plan.conditions))),
        packages={"python": platform.python_version()} | {n: version(n) for n in _PACKAGES},
        sources=plan.sources,
        notes=[*plan.notes, *context.notes, *options.registry.errors],
        conditions=conditions,
        metrics=metrics,
        models=context.subjects,
        failures=context.failures | plan.plugin_errors | metric_errors,
        responses=responses,
    )

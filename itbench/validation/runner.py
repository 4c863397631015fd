"""Validate specs in worker processes, so that a crash is reported as a fault."""

from collections.abc import Callable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from itbench.conditions.object_selection import AnyPath
from itbench.core.model import ModelSpec
from itbench.discovery.plugin_files import PluginFile
from itbench.discovery.registry import PluginPaths, Registry
from itbench.discovery.validation_report import ValidationReport
from itbench.errors import InputError, ModelError
from itbench.execution.executor import TaskExecutor, start_executor
from itbench.models.checks import CHECKS
from itbench.models.config import ModelConfig
from itbench.models.copy_validation import compare_with_original, compute_copy_responses
from itbench.models.resolution import ModelArgument, resolve_model
from itbench.validation.models import validate_model
from itbench.validation.targets import (
    Resolution,
    SpecReference,
    load_validator,
    resolve_targets,
    validate_reference,
)

CheckTarget = ModelArgument | PathLike[str] | None
"""A name, a plugin file, a model, or None for everything in the plugin files."""


def iter_validation_reports(
    target: CheckTarget,
    plugins: PluginPaths,
    data: AnyPath | None,
    log_warning: Callable[[str], None],
) -> Iterator[ValidationReport]:
    """Yield a report for each spec. `log_warning` receives the load errors of other plugins."""
    paths = [plugins] if isinstance(plugins, str | PathLike) else list(plugins)
    if isinstance(target, PathLike) or (isinstance(target, str) and _is_plugin_file(target)):
        paths, target = [*paths, target], None
    if target is None and not paths:
        raise InputError("Nothing to check. Pass a name, or a plugin file.")
    if data is not None and not Path(data).expanduser().is_dir():
        raise InputError(f"There is no data directory {data}.")
    with start_executor(1) as worker, start_executor(1) as second_worker:
        if not isinstance(target, str | None):
            ((config, original),) = resolve_model(target, Registry())
            yield _validate_model(config, worker, original)
            return
        files = [PluginFile.from_path(path) for path in paths]
        resolution = _call_in_worker(worker, resolve_targets, target, files)
        if isinstance(resolution, ModelError):
            resolution = Resolution([], [f"While loading the plugins: {resolution}"], [])
        for warning in resolution.warnings:
            log_warning(warning)
        if resolution.faults or not resolution.targets:
            fault = " ".join(resolution.faults) or "Its hooks return no spec. Return at least one."
            label = target or ", ".join(map(str, paths))
            yield ValidationReport(label, {"runs": "its plugin loads"}, {"runs": fault})
        for item in resolution.targets:
            if isinstance(item, ModelConfig):
                yield _validate_model(item, worker)
            else:
                yield _validate_spec(item, data, worker, second_worker)


def _is_plugin_file(text: str) -> bool:
    """Exclude a model's parameter, as in `net:config=settings.py`."""
    return Path(text).suffix == ".py" and ("=" not in text or Path(text).is_file())


def _validate_model(
    config: ModelConfig, worker: TaskExecutor, original: ModelSpec | None = None
) -> ValidationReport:
    report: ValidationReport | ModelError = _call_in_worker(worker, validate_model, config)
    if original and isinstance(report, ValidationReport) and not report.faults:
        responses = _call_in_worker(worker, compute_copy_responses, config)
        report = compare_with_original(original, responses) or report
    if isinstance(report, ModelError):
        return ValidationReport(config.label, CHECKS, {"runs": str(report)})
    return report


def _validate_spec(
    reference: SpecReference,
    data: AnyPath | None,
    worker: TaskExecutor,
    second_worker: TaskExecutor,
) -> ValidationReport:
    """Repeat in `second_worker`, where string hashes and unseeded module globals differ."""
    report: ValidationReport | ModelError
    report = _call_in_worker(worker, validate_reference, reference, data)
    if isinstance(report, ModelError):
        error, report = report, reference.create_report()
        report.record_check("runs", False, str(error))
    elif report.digest and "determinism" in report.passed:
        validate = partial(validate_reference, digest_only=True)
        repeated = _call_in_worker(second_worker, validate, reference, data)
        is_equal = isinstance(repeated, ValidationReport) and repeated.digest == report.digest
        fault = load_validator(reference.kind).DETERMINISM_FAULT
        report.record_check("determinism", is_equal, fault)
    return report


def _call_in_worker(worker: TaskExecutor, function: Callable[..., Any], *arguments: Any) -> Any:
    """Return the result of `function(*arguments)`, or its `ModelError`."""
    ((_, outcome, _),) = worker.map_tasks([(None, function, arguments)])
    return outcome

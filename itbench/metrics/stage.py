"""The scoring stage: apply metrics to every stored file, in workers and through the cache."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from itbench.core.neural import hash_recordings
from itbench.core.responses import DETAIL_COLUMNS
from itbench.core.specs import MetricSpec
from itbench.discovery.plugin_files import PluginFile
from itbench.discovery.registry import Registry, RegistryEntry, get_worker_registry
from itbench.errors import ModelError, describe_exception
from itbench.execution.cache_keys import compute_scores_key
from itbench.metrics.baseline import BASELINE_MODEL, Baseline, fit_baseline, needs_baseline
from itbench.metrics.scoring import (
    DetailRow,
    NeuralRow,
    parse_neural_row,
    resolve_metrics,
    score_neural_responses,
    score_responses,
)
from itbench.metrics.time_course import iter_time_course_rows
from itbench.responses.source import RunContext
from itbench.responses.storage import decode_responses, decode_time_course, has_time_course
from itbench_stimuli.neural import NeuralRegion

_METRIC_COLUMN = DETAIL_COLUMNS.index("metric")


@dataclass(frozen=True, eq=False)
class StoredFile:
    """A file of responses that is ready to be scored."""

    model: str
    condition: str
    seed: int
    path: Path
    declared_metrics: Sequence[str]
    recordings: Mapping[str, NeuralRegion]
    """Empty unless the condition is a neural data set."""


@dataclass(frozen=True, eq=False)
class _ScoringTask:
    """All of one file's built-in metrics, or one plugin's metric, which may fail by itself."""

    file: StoredFile
    metrics: Sequence[RegistryEntry[MetricSpec]]

    @property
    def plugin_metric(self) -> str | None:
        return None if self.metrics[0].builtin else self.metrics[0].spec.name

    @property
    def metric_names(self) -> list[str]:
        return [entry.spec.name for entry in self.metrics]

    def load_arguments(self) -> tuple[Any, ...]:
        file = self.file
        content = file.path.read_bytes()
        return content, file.seed, self.metric_names, self.metrics[0].file, file.recordings


@dataclass(frozen=True)
class ScoringResult:
    details: pd.DataFrame
    neural_rows: list[NeuralRow]
    score_names: dict[str, list[str]]
    """For each metric that ran: a plugin's values in the `metric` column; none for a built-in."""
    errors: dict[str, str] = field(default_factory=dict)
    """The error of each plugin's metric that failed. None of its scores is kept."""


def score_files(
    files: Sequence[StoredFile], registry: Registry, context: RunContext
) -> ScoringResult:
    """Score `files`, in their order. A subject whose built-in metrics fail leaves the card."""
    with context.progress.time_stage("scoring"):
        baselines = _fit_baselines(files, context)
        files = [file for file in files if file.model in context.subjects]
        tasks = [task for file in files for task in _iter_tasks(file, registry)]
        digests = {name: sha256(content).hexdigest() for name, content in baselines.items()}
        keys = {t: _compute_cache_key(t, digests.get(t.file.condition, ""), context) for t in tasks}
        results = {task: context.cache.read_entry(key) for task, key in keys.items()}
    pending = [task for task in tasks if results[task] is None]
    pending.sort(key=lambda task: -task.file.path.stat().st_size)  # so that no worker ends idle
    calls = (
        (task, _score_file, (*task.load_arguments(), baselines.get(task.file.condition, b"")))
        for task in pending
    )
    errors: dict[str, str] = {}
    outcomes = context.executor.map_tasks(calls)
    with context.progress.track_stage("scoring", outcomes, len(pending)) as tracked:
        for task, result, _ in tracked:
            if not isinstance(result, ModelError):
                context.cache.write_entry(keys[task], result)
                results[task] = result
            elif task.plugin_metric:
                errors.setdefault(task.plugin_metric, f"on {task.file.condition}: {result}")
            else:
                context.record_failure(task.file.model, result)

    rows: list[DetailRow] = []
    neural_rows: list[NeuralRow] = []
    score_names: dict[str, dict[str, None]] = {}
    for task, content in results.items():
        if content and task.file.model in context.subjects and task.plugin_metric not in errors:
            task_rows = json.loads(content)
            if task.file.recordings:
                neural_rows += map(parse_neural_row, task_rows)
                task_rows = []
            rows += task_rows
            for name in task.metric_names:
                names = score_names.setdefault(name, {})
                if task.plugin_metric:
                    names |= dict.fromkeys(row[_METRIC_COLUMN] for row in task_rows)
    name_lists = {metric: list(names) for metric, names in score_names.items()}
    return ScoringResult(build_details_table(rows), neural_rows, name_lists, errors)


def build_details_table(rows: Sequence[DetailRow]) -> pd.DataFrame:
    details = pd.DataFrame(rows, columns=DETAIL_COLUMNS)
    return details.astype({"seed": int, "x": float, "value": float})  # even if it is empty


def _iter_tasks(file: StoredFile, registry: Registry) -> Iterator[_ScoringTask]:
    entries = resolve_metrics(registry, file.condition, file.declared_metrics)
    if builtin := [entry for entry in entries if entry.builtin]:
        yield _ScoringTask(file, builtin)
    yield from (_ScoringTask(file, [entry]) for entry in entries if not entry.builtin)


def _fit_baselines(files: Sequence[StoredFile], context: RunContext) -> dict[str, bytes]:
    """Return each neural data set's encoded `Baseline`, from the cache or the workers."""
    keys = {
        file: compute_scores_key(
            file.path.read_bytes(), [fit_baseline.__name__, hash_recordings(file.recordings)]
        )
        for file in files
        if file.model == BASELINE_MODEL and needs_baseline(file.recordings)
    }
    contents = {file: context.cache.read_entry(key) for file, key in keys.items()}
    calls = (
        (file, _fit_baseline_file, (file.path.read_bytes(), file.recordings))
        for file in keys
        if contents[file] is None
    )
    for file, result, _ in context.executor.map_tasks(calls):
        if isinstance(result, ModelError):
            context.record_failure(file.model, result)
        else:
            context.cache.write_entry(keys[file], result)
            contents[file] = result
    return {file.condition: content for file, content in contents.items() if content}


def _fit_baseline_file(content: bytes, recordings: Mapping[str, NeuralRegion]) -> bytes:
    """Run in a worker."""
    try:
        baseline = fit_baseline(decode_responses(content), recordings)
    except Exception as error:
        raise ModelError(f"scoring raised {describe_exception(error)}") from error
    return baseline.encode() if baseline else b""


def _compute_cache_key(task: _ScoringTask, baseline_digest: str, context: RunContext) -> str | None:
    """A plugin's metric has no fingerprint, so its scores are never cached."""
    if task.plugin_metric or context.subjects[task.file.model].fingerprint is None:
        return None
    inputs = [*task.metric_names, str(task.file.seed), hash_recordings(task.file.recordings)]
    return compute_scores_key(task.file.path.read_bytes(), [*inputs, baseline_digest])


def _score_file(
    content: bytes,
    seed: int,
    metric_names: Sequence[str],
    file: PluginFile | None,
    recordings: Mapping[str, NeuralRegion],
    baseline_content: bytes = b"",
) -> bytes:
    """Run in a worker. All the metrics come from one plugin."""
    entries = [get_worker_registry(file).metrics.get_entry(name) for name in metric_names]
    try:
        with entries[0].isolate_imports():
            responses, specs = decode_responses(content, seed), [entry.spec for entry in entries]
            if recordings:
                baseline = Baseline.decode(baseline_content) if baseline_content else None
                rows = score_neural_responses(responses, specs, recordings, baseline)
            else:
                rows = score_responses(responses, specs)
                if entries[0].builtin and has_time_course(responses):
                    rows += iter_time_course_rows(decode_time_course(content, seed), specs)
    except (Exception, SystemExit) as error:
        raise ModelError(f"scoring raised {describe_exception(error)}") from error
    return json.dumps(rows).encode()

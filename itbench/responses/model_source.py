"""Responses from models: checks, jobs and the synapse audit, each through the cache."""

import json
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from itbench.conditions.plan import Plan
from itbench.core.condition import ImageArray
from itbench.core.hashing import compute_stimulus_id
from itbench.core.model import ModelSpec
from itbench.core.names import Control, SubjectKind
from itbench.core.protocol import TRIAL_COUNT
from itbench.core.subject import Subject
from itbench.defaults import IMAGE_CONTROLS
from itbench.errors import InputError, ModelError
from itbench.execution.cache_keys import compute_step_key
from itbench.models import audit
from itbench.models.checks import CheckResults, run_checks
from itbench.models.config import ModelConfig, compute_fingerprint
from itbench.models.copy_validation import compare_with_original, compute_copy_responses
from itbench.models.environment import get_version
from itbench.responses.colour import add_colour
from itbench.responses.inference import execute_job
from itbench.responses.source import ResponseFile, RunContext
from itbench.responses.tasks import (
    ConditionTask,
    ModelJob,
    PresentationSettings,
    group_tasks,
    iter_condition_tasks,
)
from itbench.responses.time_course import plan_time_reduction
from itbench.training.schedule import PretrainingSchedule
from itbench_stimuli import bundled

_AUDIT_COST = 100
"""In images, for scheduling."""


@dataclass(frozen=True, eq=False)
class ResolvedModel:
    """A model's configuration, with its spec and its fingerprint at the start of the run."""

    config: ModelConfig
    spec: ModelSpec
    fingerprint: str | None

    @property
    def label(self) -> str:
        return self.config.label

    @cached_property
    def _identity(self) -> list[Any]:
        declared = [
            self.spec.parameters,
            self.spec.it_layers,
            self.spec.stochastic,
            self.spec.colour,
        ]
        return [self.config.compute_digest(), self.fingerprint, declared]

    def compute_cache_key(self, function: Callable[..., Any], *inputs: Any) -> str | None:
        """Return the key of `function`'s result; None for a model without a fingerprint."""
        if self.fingerprint is None:
            return None
        return compute_step_key(function, self._identity, inputs)


@dataclass(frozen=True, eq=False)
class _WorkerCall:
    """One call of `function(*arguments)` in a worker, which returns a result for each key."""

    model: ResolvedModel
    function: Callable[..., list[bytes]]
    arguments: tuple[Any, ...]
    cache_keys: Sequence[str | None]
    tasks: Sequence[ConditionTask] = ()
    """The task behind each result, if the results are responses."""
    cost: int = 0
    """Roughly, in images."""
    is_current: Callable[[bytes], bool] = lambda result: True
    """Whether a cached result still holds."""

    @property
    def priority(self) -> tuple[int, ...]:
        """A sort key. Costly calls start first, so that no worker is left idle.

        Jobs of one condition follow by seed, so that a model can reuse what it builds from a seed.
        """
        if len(self.tasks) > 1:
            return 0, -self.cost
        return 1, self.tasks[0].seed if self.tasks else 0, -self.cost


@dataclass(frozen=True)
class ModelSource:
    """Runs models on the plan's conditions. One model's failure does not affect another."""

    models: Sequence[tuple[ModelConfig, ModelSpec]]
    restrict_plan: Callable[[Plan], Plan] = lambda plan: plan
    """Selects the part of the run's plan that these models are shown."""
    window: tuple[float, float] | None = None
    """For the models that have time bins. Default: all their bins."""
    trial_count: int | None = None
    """For stochastic models. Default: `TRIAL_COUNT`."""

    def iter_responses(self, plan: Plan, context: RunContext) -> Iterator[ResponseFile]:
        plan = self.restrict_plan(plan)
        checked = _check_models(list(self._resolve_models(context)), context)
        context.require_subject()
        settings = self._resolve_settings(checked, context)
        calls: list[_WorkerCall] = []
        with context.progress.time_stage("responding"):
            for model, checks in checked.items():
                tasks, subject = _list_tasks(model, checks, plan), context.subjects[model.label]
                if checks.traits.colour:
                    tasks = add_colour(tasks, plan, context)
                schedule = None
                if checks.learns and any(task.condition.frozen for task in tasks):
                    counts = model.spec.pretraining_objects, model.spec.pretraining_epochs
                    schedule = plan.pretraining.create_schedule(*counts)
                    subject.pretraining = schedule.record
                for job in _iter_jobs(model, checks, tasks, schedule, settings[model]):
                    keys = _compute_task_keys(model, checks, job)
                    pending = yield from _yield_cached_files(context, model, job, keys)
                    if pending:
                        job = replace(job, tasks=pending)
                        pending_keys = [keys[task] for task in pending]
                        calls.append(
                            _WorkerCall(
                                model, execute_job, (job,), pending_keys, pending, job.image_count
                            )
                        )
                learning = model.spec.learning
                if checks.auditable and learning and (learning.local or learning.shared_weights):
                    if checks.traits.stochastic:
                        subject.audit = {"gap": "The audit needs responses without noise."}
                    else:
                        calls.append(_plan_audit(model, checks))
        calls.sort(key=lambda call: call.priority)
        for call, results in _execute_calls(context, "responding", calls):
            if not call.tasks:
                context.subjects[call.model.label].audit = json.loads(results[0])
            for task, key, content in zip(call.tasks, call.cache_keys, results, strict=False):
                file = _create_file(context, call.model, task, content)
                yield file._replace(cache_path=context.cache.get_entry_path(key) if key else None)

    def _resolve_settings(
        self, checked: Mapping[ResolvedModel, CheckResults], context: RunContext
    ) -> dict[ResolvedModel, PresentationSettings]:
        """Apply the window and trial count, and record them with each model's subject."""
        all_checks, is_complete = checked.values(), not context.failures
        if self.window and is_complete and not any(c.time_axis for c in all_checks):
            raise InputError(
                "--window applies to models whose responses have a time_bin dimension, and none "
                "has. For the recording of --suite neural=PATH, use --neural-window."
            )
        if self.trial_count and is_complete and not any(c.traits.stochastic for c in all_checks):
            raise InputError("--trials applies to models that declare stochastic, and none does.")
        settings = {}
        for model, checks in checked.items():
            subject, notes, reduction = context.subjects[model.label], [], None
            if checks.time_axis:
                reduction = plan_time_reduction(model.label, checks.time_axis, self.window)
                subject.window, subject.time_unit = reduction.window, reduction.axis.unit
                notes += reduction.notes
            elif self.window and subject.kind == SubjectKind.MODEL:
                notes.append("it has no time bins, so --window does not apply.")
            if checks.traits.stochastic:
                subject.trial_count = self.trial_count or TRIAL_COUNT
                notes.append(f"rates are means of {subject.trial_count} trial(s). See --trials.")
                if "seed" not in checks.passed:
                    notes.append("its noise does not follow the seed, so a new run will differ.")
            for note in notes:
                context.add_note(f"{model.label}: {note}")
            settings[model] = PresentationSettings(checks.traits, subject.trial_count, reduction)
        return settings

    def _resolve_models(self, context: RunContext) -> Iterator[ResolvedModel]:
        for config, spec in self.models:
            try:
                with config.isolate_imports():
                    fingerprint = compute_fingerprint(spec, config.parameters)
            except ModelError as error:
                context.record_failure(config.label, error)
            else:
                yield ResolvedModel(config, spec, fingerprint)


def _check_models(
    models: Sequence[ResolvedModel], context: RunContext
) -> dict[ResolvedModel, CheckResults]:
    """Run the contract's checks, and add a subject for each model that passes."""
    calls = [
        _WorkerCall(
            model,
            _check_model,
            (model.config,),
            [model.compute_cache_key(run_checks)],
            is_current=_is_environment_current,
        )
        for model in models
    ]
    passed = {
        call.model: msgspec.json.decode(result, type=CheckResults)
        for call, (result,) in _execute_calls(context, "checking", calls)
    }
    copies = [(m, compute_copy_responses, (m.config,)) for m in passed if m.config.pickled]
    for model, responses, _ in context.executor.map_tasks(copies):
        if error := compare_with_original(model.spec, responses):
            context.record_failure(model.label, error)
            del passed[model]
    checked = {model: passed[model] for model in models if model in passed}
    for model, checks in checked.items():
        context.subjects[model.label] = _create_subject(model, checks)
    return checked


def _is_environment_current(result: bytes) -> bool:
    """Only an instance can describe its device, so such a model's checks are always repeated."""
    checks = msgspec.json.decode(result, type=CheckResults)
    return checks.declared_environment is None and all(
        get_version(name) == version for name, version in checks.distributions.items()
    )


def _create_subject(model: ResolvedModel, checks: CheckResults) -> Subject:
    config, spec = model.config, model.spec
    is_control = config.name in IMAGE_CONTROLS and not config.pickled
    return Subject(
        name=spec.name,
        kind=SubjectKind.IMAGE_CONTROL if is_control else SubjectKind.MODEL,
        layers=checks.layers,
        it_layers=checks.it_layers,
        description=spec.description,
        citation=spec.citation,
        parameters={**spec.parameters, **config.parameters},
        fingerprint=model.fingerprint,
        learns=checks.learns,
        learning=spec.learning,
        environment=checks.environment,
        colour=checks.traits.colour,
    )


def _list_tasks(model: ResolvedModel, checks: CheckResults, plan: Plan) -> list[ConditionTask]:
    order_matters = model.spec.learning is None or model.spec.learning.order_matters
    seed_limit = 1 if model.config.is_instance else None
    seeded = model.spec.seeded or checks.traits.stochastic
    return list(iter_condition_tasks(plan, checks.learns, order_matters, seed_limit, seeded))


def _compute_task_keys(
    model: ResolvedModel, checks: CheckResults, job: ModelJob
) -> dict[ConditionTask, str | None]:
    settings, reduction = job.settings, job.settings.time_reduction
    inputs: list[Any] = [
        job.pretraining.record.digest if job.pretraining else None,
        checks.environment,
        asdict(settings.traits),
        settings.trial_count,
        reduction.window if reduction else None,
    ]
    if settings.traits.stochastic:  # its noise depends on the other tasks of its instance
        inputs.append([task.stimuli.digest for task in job.tasks])
    return {
        task: model.compute_cache_key(
            execute_job,
            task.condition.digest,
            task.stimuli.digest,
            task.condition.options.all_layers,
            task.seed if job.is_seeded else None,
            task.control,
            inputs,
        )
        for task in job.tasks
    }


def _yield_cached_files(
    context: RunContext,
    model: ResolvedModel,
    job: ModelJob,
    keys: Mapping[ConditionTask, str | None],
) -> Generator[ResponseFile, None, tuple[ConditionTask, ...]]:
    """Return the tasks that remain. A stochastic model repeats its whole job if any is missing."""
    read_entry = context.cache.read_entry
    if job.settings.traits.stochastic and not all(map(read_entry, keys.values())):
        return job.tasks
    pending = []
    for task, key in keys.items():
        if (content := read_entry(key)) is None:
            pending.append(task)
        else:
            yield _create_file(context, model, task, content)
    return tuple(pending)


def _create_file(
    context: RunContext, model: ResolvedModel, task: ConditionTask, content: bytes
) -> ResponseFile:
    description = task.describe_responses(model.label, context.subjects[model.label].it_layers)
    return ResponseFile(description, content, task.condition.options.metrics)


def _iter_jobs(
    model: ResolvedModel,
    checks: CheckResults,
    tasks: Sequence[ConditionTask],
    schedule: PretrainingSchedule | None,
    settings: PresentationSettings,
) -> Iterator[ModelJob]:
    for group in group_tasks(tasks, checks.learns, model.spec.seeded, checks.traits.stochastic):
        pretraining = schedule if group[0].condition.frozen else None
        is_seeded = checks.learns or model.spec.seeded or checks.traits.stochastic
        yield ModelJob(model.config, checks.it_layers, group, pretraining, settings, is_seeded)


def _plan_audit(model: ResolvedModel, checks: CheckResults) -> _WorkerCall:
    objects = list(bundled("turntable").objects.values())[: audit.OBJECTS]
    images = np.array([picture.load() for views in objects for picture in views[: audit.VIEWS]])
    images = checks.traits.convert_pixels(images)
    inputs = compute_stimulus_id(images), checks.environment
    key = model.compute_cache_key(audit.audit_synapses, *inputs)
    return _WorkerCall(model, _audit_model, (model.config, images), [key], cost=_AUDIT_COST)


def _execute_calls(
    context: RunContext, stage: str, calls: Sequence[_WorkerCall]
) -> Iterator[tuple[_WorkerCall, list[bytes]]]:
    """Yield each successful call with its results. Cached responses are the caller's to skip."""
    pending = []
    for call in calls:
        cached = None if call.tasks else context.cache.read_entry(call.cache_keys[0])
        if cached is not None and call.is_current(cached):
            yield call, [cached]
        else:
            pending.append(call)
    outcomes = context.executor.map_tasks(
        (
            call,
            _call_if_unchanged,
            (call.model.config, call.model.fingerprint, call.function, *call.arguments),
        )
        for call in pending
        if call.model.label not in context.failures
    )
    with context.progress.track_stage(stage, outcomes, len(pending)) as tracked:
        for call, results, seconds in tracked:
            label = call.model.label
            context.cpu_seconds[label] = round(context.cpu_seconds.get(label, 0) + seconds, 3)
            if not isinstance(results, ModelError):
                for key, result in zip(call.cache_keys, results, strict=True):
                    context.cache.write_entry(key, result)
                if label not in context.failures:
                    yield call, results
            elif call.tasks and call.tasks[0].control == Control.UNTRAINED:
                # The contract allows a learner to require training before it responds.
                context.add_note(f"{label} has no untrained control: {results}")
            else:
                context.record_failure(label, results)
                if context.subjects:
                    context.require_subject()


# The functions below run in a worker.


def _call_if_unchanged(
    config: ModelConfig,
    expected_fingerprint: str | None,
    function: Callable[..., list[bytes]],
    *arguments: Any,
) -> list[bytes]:
    """Call `function`; raise ModelError if the model's files differ from those at the start."""
    with config.isolate_imports():
        has_changed_imports = config.file and config.file.has_changed_imports()
        fingerprint = compute_fingerprint(config.load_spec(), config.parameters)
        if has_changed_imports or fingerprint != expected_fingerprint:
            raise ModelError(
                "a worker has other code or weights for it than this run began with. During a run, "
                "change no file that it imports or that its fingerprint covers, and give a "
                "cluster's workers the same versions."
            )
        return function(*arguments)


def _check_model(config: ModelConfig) -> list[bytes]:
    checks = run_checks(config)
    checks.require_no_faults()
    return [json.dumps(asdict(checks)).encode()]


def _audit_model(config: ModelConfig, images: ImageArray) -> list[bytes]:
    result = audit.audit_synapses(lambda: config.create_model(seed=0), images)
    return [json.dumps(result).encode()]

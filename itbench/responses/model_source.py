"""Responses from models: their checks, then their jobs and synapse audits."""

import json
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from itbench.conditions.plan import Plan
from itbench.core.model import ModelSpec
from itbench.core.names import Control, SubjectKind
from itbench.defaults import BASELINES, COLOUR_BASELINES
from itbench.discovery.registry import get_worker_registry
from itbench.errors import InputError
from itbench.models.checks import CheckResults
from itbench.models.config import ModelConfig
from itbench.models.resolution import resolve_one_model
from itbench.responses.audit_task import AuditTask
from itbench.responses.inference import execute_job
from itbench.responses.model_checks import check_models
from itbench.responses.planning import ModelPlan, plan_model
from itbench.responses.source import ResponseFile, RunContext
from itbench.responses.tasks import (
    ConditionTask,
    PresentationSettings,
)
from itbench.responses.worker_calls import ResolvedModel, WorkerCall, execute_calls

_AUDIT_COST = 100
"""In images, for scheduling."""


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
        model_plans = self._plan_models(self.restrict_plan(plan), context)
        calls: list[WorkerCall] = []
        with context.progress.time_stage("responding"):
            for model_plan in model_plans:
                model_calls = yield from _yield_cached_files(model_plan, context)
                _add_audit(model_plan, model_calls, context)
                calls += model_calls
        calls.sort(key=lambda call: call.priority)
        for call, results in execute_calls(context, "responding", calls):
            if len(results) > len(call.tasks):
                context.subjects[call.model.label].audit = json.loads(results[-1])
            for task, content in zip(call.tasks, results, strict=False):
                yield _create_file(context, call.model, task, content)

    def _plan_models(self, plan: Plan, context: RunContext) -> list[ModelPlan]:
        """Plan each model that passes its checks, and the colour controls if one sees colour."""
        checked = check_models(self.models, context)
        all_checks, is_complete = checked.values(), not context.failures
        if self.window and is_complete and not any(c.time_axis for c in all_checks):
            raise InputError(
                "--window applies to models whose responses have a time_bin dimension, and none "
                "has. For the recording of --suite neural=PATH, use --neural-window."
            )
        if self.trial_count and is_complete and not any(c.traits.stochastic for c in all_checks):
            raise InputError("--trials applies to models that declare stochastic, and none does.")
        model_plans = self._add_subjects(checked, plan, context)
        context.require_subject()
        sees_colour = any(task.colour_condition for each in model_plans for task in each.tasks)
        if sees_colour and context.subjects.keys() >= set(BASELINES):
            names = [name for name in COLOUR_BASELINES if name not in context.subjects]
            configs = [resolve_one_model(name, get_worker_registry()) for name in names]
            model_plans += self._add_subjects(check_models(configs, context), plan, context)
        return model_plans

    def _add_subjects(
        self, checked: Mapping[ResolvedModel, CheckResults], plan: Plan, context: RunContext
    ) -> list[ModelPlan]:
        model_plans = []
        for model, checks in checked.items():
            settings = PresentationSettings.from_options(
                model.label, checks.traits, checks.time_axis, self.window, self.trial_count
            )
            model_plans.append(plan_model(model, checks, settings, plan, context))
            context.subjects[model.label] = model_plans[-1].create_subject()
            for note in self._iter_notes(model_plans[-1], context.subjects[model.label].kind):
                context.add_note(f"{model.label}: {note}")
        return model_plans

    def _iter_notes(self, model_plan: ModelPlan, kind: SubjectKind) -> Iterator[str]:
        settings = model_plan.settings
        if settings.time_reduction:
            yield from settings.time_reduction.notes
        elif self.window and kind == SubjectKind.MODEL:
            yield "it has no time bins, so --window does not apply."
        if settings.traits.stochastic:
            yield f"rates are means of {settings.trial_count} trial(s). See --trials."
            if "seed" not in model_plan.checks.passed:
                yield "its noise does not follow the seed, so a new run will differ."


def _yield_cached_files(
    model_plan: ModelPlan, context: RunContext
) -> Generator[ResponseFile, None, list[WorkerCall]]:
    """Return the calls that compute the other files."""
    model, calls = model_plan.model, []
    for job in model_plan.iter_jobs():
        pending = {}
        for task, key in model_plan.compute_task_keys(job).items():
            if (content := context.cache.read_entry(key)) is None:
                pending[task] = key
            else:
                yield _create_file(context, model, task, content)
        if pending:
            job = replace(job, tasks=tuple(pending))
            keys = list(pending.values())
            calls.append(WorkerCall(model, execute_job, (job,), keys, job.tasks, job.image_count))
    return calls


def _create_file(
    context: RunContext, model: ResolvedModel, task: ConditionTask, content: bytes
) -> ResponseFile:
    description = task.describe_responses(model.label, context.subjects[model.label].it_layers)
    return ResponseFile(description, content, task.condition.options.metrics)


def _add_audit(model_plan: ModelPlan, calls: list[WorkerCall], context: RunContext) -> None:
    """Add the locality audit to the call that pretrains its instance, or else as a call."""
    if (planned := model_plan.plan_audit()) is None:
        return
    audit, key = planned
    for index, call in enumerate(calls):
        (job,), task = call.arguments, call.tasks[0]
        if job.pretraining and (task.seed, task.control) == (0, Control.NONE):
            if (content := context.cache.read_entry(key)) is not None:
                context.subjects[call.model.label].audit = json.loads(content)
            else:
                arguments, keys = (replace(job, audit=audit),), [*call.cache_keys, key]
                calls[index] = replace(call, arguments=arguments, cache_keys=keys)
            return
    function = AuditTask.execute_audit
    calls.append(WorkerCall(model_plan.model, function, (audit,), [key], cost=_AUDIT_COST))

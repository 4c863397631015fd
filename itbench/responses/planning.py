"""Plan one checked model's work: its jobs, their cache keys, and its entry in the manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from itbench.conditions.plan import Plan
from itbench.core.names import SubjectKind
from itbench.core.subject import Subject
from itbench.defaults import IMAGE_CONTROLS
from itbench.models.checks import CheckResults
from itbench.responses.colour import add_colour
from itbench.responses.inference import execute_job
from itbench.responses.source import RunContext
from itbench.responses.tasks import (
    ConditionTask,
    ModelJob,
    PresentationSettings,
    group_tasks,
    iter_condition_tasks,
)
from itbench.responses.worker_calls import ResolvedModel
from itbench.training.schedule import PretrainingSchedule


@dataclass(frozen=True, eq=False)
class ModelPlan:
    """What one model does in a run."""

    model: ResolvedModel
    checks: CheckResults
    settings: PresentationSettings
    tasks: Sequence[ConditionTask]
    schedule: PretrainingSchedule | None
    """None unless it is pretrained in this run."""

    def iter_jobs(self) -> Iterator[ModelJob]:
        spec, checks = self.model.spec, self.checks
        is_seeded = checks.learns or spec.seeded or checks.traits.stochastic
        for group in group_tasks(self.tasks, checks.learns, spec.seeded, checks.traits.stochastic):
            schedule = self.schedule if group[0].condition.frozen else None
            yield ModelJob(
                self.model.config, checks.it_layers, group, schedule, self.settings, is_seeded
            )

    def compute_task_keys(self, job: ModelJob) -> dict[ConditionTask, str | None]:
        """Return the cache key of each task's responses."""
        settings, reduction = self.settings, self.settings.time_reduction
        inputs: list[Any] = [
            job.pretraining.record.digest if job.pretraining else None,
            self.checks.environment,
            asdict(settings.traits),
            settings.trial_count,
            reduction.window if reduction else None,
        ]
        if settings.traits.stochastic:  # its noise depends on the other tasks of its instance
            inputs.append([task.stimuli.digest for task in job.tasks])
        return {
            task: self.model.compute_cache_key(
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

    def create_subject(self) -> Subject:
        config, spec, checks = self.model.config, self.model.spec, self.checks
        is_control = config.name in IMAGE_CONTROLS and not config.pickled
        reduction = self.settings.time_reduction
        return Subject(
            name=spec.name,
            kind=SubjectKind.IMAGE_CONTROL if is_control else SubjectKind.MODEL,
            layers=checks.layers,
            it_layers=checks.it_layers,
            description=spec.description,
            citation=spec.citation,
            parameters={**spec.parameters, **config.parameters},
            fingerprint=self.model.fingerprint,
            learns=checks.learns,
            learning=spec.learning,
            pretraining=self.schedule and self.schedule.record,
            environment=checks.environment,
            colour=checks.traits.colour,
            trial_count=self.settings.trial_count,
            window=reduction.window if reduction else None,
            time_unit=reduction.axis.unit if reduction else "",
        )


def plan_model(
    model: ResolvedModel,
    checks: CheckResults,
    settings: PresentationSettings,
    plan: Plan,
    context: RunContext,
) -> ModelPlan:
    """List the model's tasks, with the pretraining that its frozen conditions need."""
    spec = model.spec
    order_matters = spec.learning is None or spec.learning.order_matters
    seed_limit = 1 if model.config.is_instance else None
    seeded = spec.seeded or checks.traits.stochastic
    tasks = list(iter_condition_tasks(plan, checks.learns, order_matters, seed_limit, seeded))
    if checks.traits.colour:
        tasks = add_colour(tasks, plan, context)
    schedule = None
    if checks.learns and any(task.condition.frozen for task in tasks):
        schedule = plan.pretraining.create_schedule(
            spec.pretraining_objects, spec.pretraining_epochs
        )
    return ModelPlan(model, checks, settings, tasks, schedule)

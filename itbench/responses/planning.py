"""Plan one checked model's work: its jobs, their cache keys, and its entry in the manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from itbench.conditions.plan import Plan
from itbench.core.model import Learning
from itbench.core.names import Control, SubjectKind
from itbench.core.pretraining import PretrainingRecord
from itbench.core.subject import Subject
from itbench.defaults import COLOUR_BASELINES, IMAGE_CONTROLS
from itbench.models import audit
from itbench.models.checks import CheckResults
from itbench.models.networks import TrainedNetwork
from itbench.responses.audit_task import AuditTask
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
from itbench.training.pretraining import PretrainingTask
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
        model, checks, stochastic = self.model, self.checks, self.checks.traits.stochastic
        for group in group_tasks(self.tasks, checks.learns, model.spec.seeded, stochastic):
            yield ModelJob(
                model.config,
                checks.it_layers,
                group,
                self._plan_pretraining(group[0]),
                self.settings,
                is_seeded=checks.learns or model.spec.seeded or stochastic,
                model_seed=model.network.seed if model.network else None,
                has_seeded_noise=stochastic and "seed" in checks.passed,
            )

    def plan_audit(self) -> tuple[AuditTask, str | None] | None:
        """Return the locality audit and its cache key, if the model's declaration needs one."""
        model, checks, learning = self.model, self.checks, self.model.spec.learning
        if not (learning and _is_audited(checks, learning)):
            return None
        pretraining = self._get_pretraining(0, Control.NONE)
        task = AuditTask(model.config, checks.traits, learning.feedback, pretraining)
        inputs = self._list_network_inputs(is_pretrained=True), learning.feedback
        return task, model.compute_cache_key(AuditTask.execute_audit, *inputs)

    def _plan_pretraining(self, task: ConditionTask) -> PretrainingTask | TrainedNetwork | None:
        if self.checks.learns and (task.control == Control.UNTRAINED or not task.condition.frozen):
            return None
        return self._get_pretraining(task.seed, task.control)

    def _get_pretraining(
        self, seed: int, control: Control
    ) -> PretrainingTask | TrainedNetwork | None:
        if self.schedule is None:
            return self.model.network
        identity = self.model.config.compute_state_identity(
            self.model.spec, self.model.fingerprint, self.checks.environment
        )
        traits, has_state = self.checks.traits, self.checks.has_state
        return PretrainingTask(self.schedule, seed, control, traits, has_state, identity)

    def _list_network_inputs(self, is_pretrained: bool) -> list[Any]:
        return [
            self.schedule.record.digest if self.schedule and is_pretrained else None,
            self.model.network and self.model.network.digest,
            self.checks.environment,
            asdict(self.settings.traits),
        ]

    def compute_task_keys(self, job: ModelJob) -> dict[ConditionTask, str | None]:
        """Return the cache key of each task's responses."""
        settings, reduction = self.settings, self.settings.time_reduction
        inputs: list[Any] = [
            *self._list_network_inputs(job.pretraining is not None),
            settings.trial_count,
            reduction.window if reduction else None,
        ]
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

    def _get_pretraining_record(self) -> PretrainingRecord | None:
        if self.model.network:
            return self.model.network.pretraining
        return self.schedule.record if self.schedule else None

    def create_subject(self) -> Subject:
        config, spec, checks = self.model.config, self.model.spec, self.checks
        is_control = config.name in (*IMAGE_CONTROLS, *COLOUR_BASELINES) and not config.pickled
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
            pretraining=self._get_pretraining_record(),
            environment=checks.environment,
            colour=checks.traits.colour,
            trial_count=self.settings.trial_count,
            window=reduction.window if reduction else None,
            time_unit=reduction.axis.unit if reduction else "",
        )


def _is_audited(checks: CheckResults, learning: Learning | None) -> bool:
    """The audit compares replicas, so it needs responses without noise."""
    is_deterministic_learner = checks.learns and not checks.traits.stochastic
    has_access = checks.auditable or checks.has_state
    return is_deterministic_learner and has_access and audit.is_required(learning, checks.auditable)


def plan_model(
    model: ResolvedModel,
    checks: CheckResults,
    settings: PresentationSettings,
    plan: Plan,
    context: RunContext,
) -> ModelPlan:
    """List the model's tasks, with the pretraining that its frozen conditions need."""
    spec, network = model.spec, model.network
    if network and not network.has_untrained:  # no condition can train it from the start
        checks = replace(checks, learns=False)
    order_matters = spec.learning is None or spec.learning.order_matters
    seed_limit = 1 if model.config.is_instance or network else None
    seeded = spec.seeded or checks.traits.stochastic
    has_controls = order_matters or _is_audited(checks, spec.learning)
    tasks = list(iter_condition_tasks(plan, checks.learns, has_controls, seed_limit, seeded))
    if not order_matters:  # locality needs the untrained control alone
        tasks = [task for task in tasks if task.control != Control.SHUFFLED]
    if network:  # this control would need a second pretraining
        tasks = [t for t in tasks if not (t.condition.frozen and t.control == Control.SHUFFLED)]
    if checks.traits.colour:
        tasks = add_colour(tasks, plan, context)
    schedule = None
    if checks.learns and not network and any(task.condition.frozen for task in tasks):
        schedule = plan.pretraining.create_schedule(
            spec.pretraining_objects, spec.pretraining_epochs
        )
    return ModelPlan(model, checks, settings, tasks, schedule)

"""Plan a model's work. A job is one fresh model: trained if it learns, then shown every probe."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from itbench.conditions.plan import Plan
from itbench.core.condition import Condition
from itbench.core.names import Control, Extent
from itbench.core.protocol import TRIAL_COUNT
from itbench.errors import InputError
from itbench.models.config import ModelConfig
from itbench.models.networks import TrainedNetwork
from itbench.models.time_axis import TimeAxis
from itbench.models.traits import Traits
from itbench.responses.audit_task import AuditTask
from itbench.responses.time_course import TimeReduction, plan_time_reduction
from itbench.training.pretraining import PretrainingTask

MAX_TRIALS = 1000


@dataclass(frozen=True)
class ConditionTask:
    """One condition under one seed and control, which yields one file of responses."""

    condition: Condition
    seed: int
    control: Control = Control.NONE
    colour_condition: Condition | None = None
    """For a colour model: `condition` with RGB images, if its source has them."""

    @property
    def stimuli(self) -> Condition:
        """The images to present, with their ids. The stored labels are those of `condition`."""
        return self.colour_condition or self.condition

    def describe_responses(self, model: str, it_layers: list[str]) -> dict[str, Any]:
        """Return the description that is stored with a model's responses to this task."""
        labels = {"model": model, "control": self.control.value, "seed": self.seed}
        return labels | {"it_layers": it_layers} | self.condition.description


@dataclass(frozen=True)
class PresentationSettings:
    """How images are presented to one model, and how its responses are averaged."""

    traits: Traits = field(default_factory=Traits)
    trial_count: int = 1
    time_reduction: TimeReduction | None = None
    """None for a model without time bins."""

    @classmethod
    def from_options(
        cls,
        label: str,
        traits: Traits,
        time_axis: TimeAxis | None,
        window: tuple[float, float] | None,
        trial_count: int | None,
    ) -> "PresentationSettings":
        """Apply `window` to a model with time bins, and `trial_count` to a stochastic one."""
        reduction = plan_time_reduction(label, time_axis, window) if time_axis else None
        return cls(traits, (trial_count or TRIAL_COUNT) if traits.stochastic else 1, reduction)


@dataclass(frozen=True)
class ModelJob:
    """The tasks that one instance of a model performs."""

    config: ModelConfig
    it_layers: list[str]
    tasks: tuple[ConditionTask, ...]
    """See `group_tasks`."""
    pretraining: PretrainingTask | TrainedNetwork | None = None
    """For a learner's frozen conditions: what to train it on, or the network that is trained."""
    settings: PresentationSettings = field(default_factory=PresentationSettings)
    is_seeded: bool = True
    """If false, a condition has one file of responses for all seeds, whose stored seed is null."""
    model_seed: int | None = None
    """That of a saved network's fresh instances. Default: the tasks' seed."""
    has_seeded_noise: bool = False
    audit: AuditTask | None = None
    """Executed on the pretrained instance, after the tasks."""

    @property
    def image_count(self) -> int:
        """The number of images that the model processes."""
        count = len({key for task in self.tasks for key in task.stimuli.images})
        count *= self.settings.trial_count
        if isinstance(task := self.pretraining, PretrainingTask):
            count += task.schedule.record.frame_count * task.schedule.epochs
        return count


def validate_trial_count(trials: int | None) -> int | None:
    if trials is not None and not (isinstance(trials, Integral) and 1 <= trials <= MAX_TRIALS):
        raise InputError(f"--trials must be an integer from 1 to {MAX_TRIALS:,}, not {trials!r}.")
    return trials and int(trials)


def iter_condition_tasks(
    plan: Plan,
    learns: bool,
    order_matters: bool = True,
    seed_limit: int | None = None,
    seeded: bool = True,
) -> Iterator[ConditionTask]:
    """Yield every task of `plan` for one model, with the learning controls that apply to it."""
    for seed, conditions in enumerate(plan.conditions[:seed_limit]):
        for condition in conditions:
            if len(condition.phases) > 1 and not learns:
                continue  # further exposure cannot change its responses
            if condition.recordings and seed and not (learns or seeded):
                continue  # neural scores use the same folds for every seed
            yield ConditionTask(condition, seed)
            is_default_control = condition.options.learning_controls and seed == 0
            has_controls = plan.extent == Extent.FULL or (
                plan.extent == Extent.DEFAULT and is_default_control
            )
            if learns and order_matters and has_controls:
                yield ConditionTask(condition, seed, Control.UNTRAINED)
                yield ConditionTask(condition, seed, Control.SHUFFLED)


def group_tasks(
    tasks: Iterable[ConditionTask], learns: bool, seeded: bool, stochastic: bool = False
) -> list[tuple[ConditionTask, ...]]:
    """Group the tasks that one instance of a model can perform without affecting each other.

    A stochastic model's noise depends on its earlier calls, so each task gets an instance, unless
    that would repeat its pretraining: the job then replicates the pretrained one.
    """
    groups: dict[object, list[ConditionTask]] = {}
    for index, task in enumerate(tasks):
        key: object = index
        if not (learns or stochastic):
            key = task.condition.suite, seeded and task.seed
        elif learns and task.condition.frozen:
            key = task.seed, task.control
        groups.setdefault(key, []).append(task)
    return [tuple(group) for group in groups.values()]

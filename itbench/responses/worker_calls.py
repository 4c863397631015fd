"""Call into models in the workers, through the cache."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from itbench.core.model import ModelSpec
from itbench.core.names import Control
from itbench.errors import ModelError
from itbench.execution.cache_keys import compute_step_key
from itbench.models.config import ModelConfig, compute_fingerprint
from itbench.models.networks import TrainedNetwork
from itbench.responses.source import RunContext
from itbench.responses.tasks import (
    ConditionTask,
)


@dataclass(frozen=True, eq=False)
class ResolvedModel:
    """A model's configuration, with its spec and its fingerprint at the start of the run."""

    config: ModelConfig
    spec: ModelSpec
    fingerprint: str | None
    network: TrainedNetwork | None = None
    """Kept apart from `config`, so that only the jobs that need it send it to a worker."""

    @property
    def label(self) -> str:
        return self.config.label

    @property
    def concurrency_limit(self) -> tuple[str, int] | None:
        """Shared by the models of a sweep, which share a device."""
        return (self.spec.name, self.spec.max_workers) if self.spec.max_workers else None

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
class WorkerCall:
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


def execute_calls(
    context: RunContext, stage: str, calls: Sequence[WorkerCall]
) -> Iterator[tuple[WorkerCall, list[bytes]]]:
    """Yield each successful call with its results. Cached responses are the caller's to skip."""
    pending = []
    for call in calls:
        cached = None if call.tasks else context.cache.read_entry(call.cache_keys[0])
        if cached is not None and call.is_current(cached):
            yield call, [cached]
        else:
            pending.append(call)
    tasks = (
        (
            call,
            _call_if_unchanged,
            (call.model.config, call.model.fingerprint, call.function, *call.arguments),
        )
        for call in pending
        if call.model.label not in context.failures
    )
    outcomes = context.executor.map_tasks(tasks, lambda call: call.model.concurrency_limit)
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

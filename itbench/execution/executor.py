"""One interface for running tasks in local processes or on a Dask cluster."""

import sys
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from itbench.errors import InputError, ModelError, describe_exception
from itbench.execution.cluster import open_cluster_executor
from itbench.execution.processes import LocalExecutor

T = TypeVar("T")
Task = tuple[T, Callable[..., Any], tuple[Any, ...]]
"""A tag, a function and its arguments."""
ConcurrencyLimit = tuple[Hashable, int]
"""A group of tasks, and how many of them may run at a time."""

MAX_JOBS = 256
MAX_DEFAULT_JOBS = 8  # each worker may use 2 GiB
_POLL_INTERVAL = 2
"""Seconds between checks of a cluster while no task finishes."""


@dataclass(frozen=True)
class TaskExecutor:
    executor: Executor
    get_capacity: Callable[[], int]
    """Returns how many tasks to have in flight, each of which holds its data in memory.

    Raises `InputError` if no task can ever finish, as when a cluster's scheduler is lost.
    """

    def map_tasks(
        self,
        tasks: Iterable[Task[T]],
        get_limit: Callable[[T], ConcurrencyLimit | None] | None = None,
    ) -> Iterator[tuple[T, Any, float]]:
        """Yield each task's tag, its result or its `ModelError`, and its CPU seconds.

        `get_limit(tag)` returns `(group, max_workers)`, or None for no limit. At most
        `max_workers` tasks of a group run at a time; later tasks of other groups overtake the rest.
        """
        tasks = iter(tasks)
        deferred: list[Task[T]] = []
        running: dict[Future[Any], T] = {}

        def can_start(tag: T) -> bool:
            if not (running and get_limit and (limit := get_limit(tag))):
                return True
            group, max_workers = limit
            groups = [other[0] for other in map(get_limit, running.values()) if other]
            return groups.count(group) < max_workers

        def iter_startable_tasks() -> Iterator[Task[T]]:
            while indices := [i for i, task in enumerate(deferred) if can_start(task[0])]:
                yield deferred.pop(indices[0])
            for task in tasks:
                if can_start(task[0]):
                    yield task
                else:
                    deferred.append(task)

        while True:
            free_count = max(0, self.get_capacity() - len(running))
            for tag, function, arguments in islice(iter_startable_tasks(), free_count):
                running[self._submit_task(function, arguments)] = tag
            if not running:
                return
            for future in wait(running, _POLL_INTERVAL, FIRST_COMPLETED).done:
                yield running.pop(future), *self._get_outcome(future)

    def _submit_task(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Future[Any]:
        try:
            return self.executor.submit(_call_on_one_thread, function, *arguments)
        except Exception:
            self.get_capacity()  # raises InputError if the scheduler was lost since the last check
            raise

    def _get_outcome(self, future: Future[tuple[Any, float]]) -> tuple[Any, float]:
        try:
            return future.result()
        except ModelError as error:
            return error, 0.0
        except InputError:
            raise
        except Exception as error:
            self.get_capacity()  # a lost scheduler is not the model's fault
            return ModelError(f"its job failed with {describe_exception(error)}"), 0.0


def _call_on_one_thread(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """With one thread, a task's rounding, and so its scores, never depend on where it runs."""
    start = time.process_time()
    with _find_thread_pools(len(sys.modules)).limit(limits=1):
        return function(*arguments), time.process_time() - start


@lru_cache(maxsize=1)
def _find_thread_pools(module_count: int) -> ThreadpoolController:
    """Scan the loaded libraries again only after an import."""
    return ThreadpoolController()


@contextmanager
def start_executor(
    jobs: int | None = None, scheduler: Any = None, log_message: Callable[[str], None] = print
) -> Iterator[TaskExecutor]:
    """Use `jobs` local processes, or the Dask cluster at `scheduler`: an address or a client."""
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}.")
    if scheduler is None:
        worker_count = jobs or min(cpu_count(), MAX_DEFAULT_JOBS)
        with LocalExecutor(worker_count) as local_executor:
            yield TaskExecutor(local_executor, lambda: worker_count + 1)
        return
    with open_cluster_executor(scheduler, log_message) as (executor, monitor):

        def get_cluster_capacity() -> int:
            thread_count = monitor.count_threads()
            return jobs or thread_count + 1

        yield TaskExecutor(executor, get_cluster_capacity)

"""One interface for running tasks in local processes or on a Dask cluster."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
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

    def map_tasks(self, tasks: Iterable[Task[T]]) -> Iterator[tuple[T, Any, float]]:
        """Yield each task's tag, its result or its `ModelError`, and its CPU seconds."""
        tasks = iter(tasks)
        running: dict[Future[Any], T] = {}
        while True:
            for tag, function, arguments in islice(
                tasks, max(0, self.get_capacity() - len(running))
            ):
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

"""Local worker processes. Unlike in a shared pool, one that dies fails only its own task."""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from joblib.externals.loky.backend import get_context

from itbench.errors import InputError, ModelError, describe_exception
from itbench.execution.interpreter import reduce_garbage_collection

T = TypeVar("T")
TaskOutcome = tuple[Any, Exception | None]

_THREADED_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "BLIS")
_SINGLE_THREAD_ENVIRONMENT = {f"{name}_NUM_THREADS": "1" for name in _THREADED_LIBRARIES} | {
    "VECLIB_MAXIMUM_THREADS": "1"
}
_ALLOCATOR_ENVIRONMENT = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}
"""Makes glibc reuse each batch's freed arrays, whose pages would otherwise fault again."""
_POLL_INTERVAL = 0.5
"""Seconds."""


class _WorkerProcess:
    def __init__(self) -> None:
        # Loky starts a fresh interpreter without running the user's script again.
        context = get_context("loky")
        self._connection, child_connection = context.Pipe()
        # Never written to: the worker reads end-of-file when this process exits, on any platform.
        parent_sentinel, self._sentinel_writer = context.Pipe(duplex=False)
        self._process = context.Process(
            target=_run_task_loop,
            args=(child_connection, parent_sentinel),
            env=_SINGLE_THREAD_ENVIRONMENT | _ALLOCATOR_ENVIRONMENT,
        )
        self._process.start()
        self._is_killed = False
        child_connection.close()
        parent_sentinel.close()

    def execute_task(self, task: Callable[[], Any]) -> TaskOutcome:
        """Raise EOFError if the process dies, even if a child of it keeps the pipe open."""
        self._connection.send_bytes(pickle.dumps(task, protocol=5))  # one copy fewer of each array
        while not self._connection.poll(_POLL_INTERVAL):
            if self._is_killed or not self._process.is_alive():
                raise EOFError
        outcome: TaskOutcome = self._connection.recv()
        return outcome

    def kill_process(self) -> None:
        """SIGKILL it and its descendants: a model may handle SIGTERM, or start data loaders."""
        self._is_killed = True
        if self._process.is_alive():
            _kill_process_group(self._process.pid)
        self._process.join()


class LocalExecutor(Executor):
    """A thread for each worker, which starts its process when it is first needed."""

    def __init__(self, worker_count: int) -> None:
        self._threads = ThreadPoolExecutor(worker_count)
        self._workers: dict[int, _WorkerProcess] = {}
        self._lock, self._is_closed = threading.Lock(), False

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self._threads.submit(self._execute_in_worker, partial(fn, *args, **kwargs))

    def _execute_in_worker(self, task: Callable[[], Any]) -> Any:
        thread_id = threading.get_ident()
        for _ in range(2):  # the first death may have been an external kill
            with self._lock:
                if self._is_closed:
                    break
                if thread_id not in self._workers:
                    self._workers[thread_id] = _WorkerProcess()
                worker = self._workers[thread_id]
            try:
                result, error = worker.execute_task(task)
            except (EOFError, OSError):
                with self._lock:
                    self._workers.pop(thread_id).kill_process()
                continue
            if error:
                raise error
            return result
        raise ModelError("its worker process died twice: a crash, an exit, or too little memory.")

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Kill the workers immediately, and discard any running task."""
        with self._lock:
            self._is_closed = True
            for worker in self._workers.values():
                worker.kill_process()
        self._threads.shutdown(wait, cancel_futures=True)


def _run_task_loop(connection: Connection, parent_sentinel: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    if sys.platform != "win32":
        os.setpgid(0, 0)
    reduce_garbage_collection()
    threading.Thread(target=_exit_on_parent_exit, args=(parent_sentinel,), daemon=True).start()
    try:
        with suppress(EOFError, OSError, SystemExit):
            while True:
                connection.send(_try_task(connection.recv()))
    except BaseException:
        traceback.print_exc()
    finally:
        _kill_process_group(os.getpid())  # a normal exit would wait for a plugin's threads


def _try_task(task: Callable[[], Any]) -> TaskOutcome:
    try:
        return task(), None
    except (InputError, ModelError) as error:
        return None, error
    except Exception as error:  # sent as text, since not every exception can be pickled
        return None, ModelError(f"its job failed with {describe_exception(error)}")


def _exit_on_parent_exit(parent_sentinel: Connection) -> None:
    with suppress(EOFError, OSError):
        parent_sentinel.recv_bytes()
    _kill_process_group(os.getpid())


def _kill_process_group(pid: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # a worker that is still starting has no group yet
            os.killpg(pid, signal.SIGKILL)
    with suppress(OSError):
        os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))

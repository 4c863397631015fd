"""Run tasks on a Dask cluster. Images and responses travel with them, so no disk is shared."""

import asyncio
import logging
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from itbench.errors import InputError

_CONNECT_TIMEOUT = 10
_REPLY_TIMEOUT = 60
"""Seconds after which a scheduler that does not reply is considered lost."""
_DASK_LOGGERS = ("distributed", "distributed.client", "tornado", "tornado.application")
"""They log tracebacks for a lost connection, which `ClusterMonitor` reports."""


@dataclass
class ClusterMonitor:
    """Asks the scheduler for its thread count, which also shows whether it is still there."""

    client: Any
    address: str
    log_message: Callable[[str], None]
    has_workers: bool = True

    def count_threads(self) -> int:
        """Return the workers' thread count; raise `InputError` if the scheduler is lost."""
        try:
            if self.client.status != "running":
                raise ConnectionError
            threads = self.client.nthreads(callback_timeout=_REPLY_TIMEOUT)
        except (Exception, CancelledError, asyncio.CancelledError):
            raise InputError(
                f"Lost the connection to the Dask scheduler at {self.address}. Finished jobs are "
                "cached: restart the scheduler, and repeat the command."
            ) from None
        if self.has_workers and not threads:  # queued workers can take hours to start
            self.log_message(
                f"The Dask scheduler at {self.address} has no workers. Waiting for one to connect "
                f"('dask worker {self.address}'); Ctrl-C stops."
            )
        self.has_workers = bool(threads)
        return int(sum(threads.values()))


@contextmanager
def open_cluster_executor(
    scheduler: Any, log_message: Callable[[str], None]
) -> Iterator[tuple[Executor, ClusterMonitor]]:
    """Connect to an address, or use a client, which is then left open."""
    with ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str):
            client = _connect_client(scheduler)
            for logger in map(logging.getLogger, _DASK_LOGGERS):
                stack.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL + 1)
            stack.callback(_call_ignoring_errors, client.close, timeout=_CONNECT_TIMEOUT)
        stack.enter_context(warnings.catch_warnings())
        # Dask advises scattering large arguments, but scattered data is lost with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        executor = client.get_executor(pure=False)
        stack.callback(_call_ignoring_errors, executor.shutdown, wait=False)
        address = getattr(client.scheduler, "address", "its last address")
        yield executor, ClusterMonitor(client, address, log_message)


def _connect_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install itbench with its 'cluster' extra."
        ) from None
    try:
        return Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None


def _call_ignoring_errors(function: Callable[..., object], **arguments: Any) -> None:
    with suppress(Exception):  # the scheduler may be unreachable
        function(**arguments)

"""Python's garbage collection and exit, changed only in the processes that itbench owns."""

import atexit
import gc
import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_EXIT_TIMEOUT = 2
"""Seconds for a plugin's threads and processes to finish after the command."""


def reduce_garbage_collection() -> None:
    """Collect less often, since every pass rescans the many objects that imports create."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # and not at exit


@contextmanager
def limit_exit_time() -> Iterator[None]:
    """Exit soon after the block, where Python would wait for non-daemon threads and processes."""
    status = 1
    try:
        yield
        status = 0
    except SystemExit as error:
        status = error.code if isinstance(error.code, int) else int(error.code is not None)
        raise
    finally:
        timer = threading.Timer(_EXIT_TIMEOUT, _force_exit, [status])
        timer.daemon = True
        timer.start()


def _force_exit(status: int) -> None:
    for process in multiprocessing.active_children():
        process.terminate()
    if any(not t.daemon and t is not threading.main_thread() for t in threading.enumerate()):
        atexit._run_exitfuncs()  # such as a logger's flush, which `os._exit` would skip
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)

"""No plugin keeps a command or a worker from exiting."""

import subprocess
import sys

import pytest

from itbench.execution.executor import start_executor

pytestmark = pytest.mark.integration

THREAD = "threading.Thread(target=time.sleep, args=(300,), daemon=False).start()"
THREAD_POOL = "pool = concurrent.futures.ThreadPoolExecutor(); pool.submit(time.sleep, 300)"
PROCESS = "multiprocessing.get_context('fork').Process(target=time.sleep, args=(300,)).start()"
PLUGIN = """
import atexit, concurrent.futures, multiprocessing, threading, time
import itbench
atexit.register(print, "exit handler ran")
{}
@itbench.hookimpl
def itbench_models():
    return []
"""
ORPHANING_PARENT = """
from itbench.execution.executor import start_executor
task = "import os, time; print(os.getpid(), flush=True); time.sleep(300)"
with start_executor(jobs=1) as executor:
    # As on Windows, the worker's parent id never changes.
    tasks = ["import os; os.getppid = lambda pid=os.getppid(): pid", task]
    list(executor.map_tasks((None, exec, (code, {})) for code in tasks))
"""


@pytest.mark.parametrize(
    ("statement", "command", "expected_status"),
    [(THREAD, ["models"], 0), (THREAD_POOL, ["fetch"], 2), (PROCESS, ["models"], 0)],
    ids=["thread", "thread pool", "process"],
)
def test_command_exits_with_its_status(tmp_path, statement, command, expected_status):
    (tmp_path / "plugin.py").write_text(PLUGIN.format(statement))
    arguments = [sys.executable, "-m", "itbench", *command, "--plugin", "plugin.py"]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout.count("exit handler ran")) == (expected_status, 1)


def test_worker_that_exits_with_a_running_thread_fails_its_task():
    task = f"import threading, time; {THREAD}; raise SystemExit"
    with start_executor(jobs=1) as executor:
        ((_, error, _),) = executor.map_tasks([(None, exec, (task, {}))])
    assert "worker process died" in str(error)


def test_worker_exits_with_its_killed_parent(wait_for_exit):
    command = [sys.executable, "-c", ORPHANING_PARENT]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        worker_pid = int(parent.stdout.readline())
        parent.kill()
    wait_for_exit(worker_pid)

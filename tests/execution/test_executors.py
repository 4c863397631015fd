"""No model and no scheduler can keep a run from ending."""

import signal
from concurrent.futures import Executor, Future

import psutil
import pytest
from hypothesis import given, strategies

from itbench import InputError
from itbench.discovery.plugin_files import PluginFile
from itbench.execution.executor import TaskExecutor, start_executor

RESISTANT_TASK = """
import os, signal, subprocess, sys, threading, time
for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
    signal.signal(number, lambda *arguments: None)
threading.Thread(target=time.sleep, args=(300,), daemon=False).start()
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
path.write_text(f"{os.getpid()} {child.pid}")
"""


@pytest.fixture
def cluster():
    """A scheduler in this process, with no workers."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with distributed.LocalCluster(
        n_workers=0, threads_per_worker=1, processes=False, **options
    ) as cluster:
        yield cluster
        cluster.shutdown_scheduler = cluster.scheduler.status.name == "running"


@pytest.mark.integration
def test_shutdown_kills_worker_that_resists_exit_and_its_children(wait_for_exit, tmp_path):
    with start_executor(jobs=1) as executor:
        list(executor.map_tasks([(None, exec, (RESISTANT_TASK, {"path": tmp_path / "pids"}))]))
        pids = list(map(int, (tmp_path / "pids").read_text().split()))
        assert all(map(psutil.pid_exists, pids))
    for pid in pids:
        wait_for_exit(pid)


def test_plugin_import_leaves_signal_handlers_unchanged(tmp_path):
    numbers = (signal.SIGINT, signal.SIGTERM)
    expected = list(map(signal.getsignal, numbers))
    source = "from signal import *\nsignal(SIGINT, SIG_IGN)\nsignal(SIGTERM, print)"
    (tmp_path / "plugin.py").write_text(source)
    PluginFile.from_path(tmp_path / "plugin.py").load()
    assert list(map(signal.getsignal, numbers)) == expected


@pytest.mark.integration
def test_scheduler_without_workers_is_reported_once_and_awaited(cluster):
    messages = []

    def add_worker(message):
        messages.append(message)
        cluster.scale(1)

    with start_executor(scheduler=cluster.scheduler_address, log_message=add_worker) as executor:
        ((_, result, _),) = executor.map_tasks([(None, abs, (-3,))])
    assert result == 3
    assert len(messages) == 1
    assert f"{cluster.scheduler_address} has no workers" in messages[0]


@pytest.mark.integration
@pytest.mark.parametrize("submitted_count", [0, 1])
def test_lost_scheduler_is_named(cluster, submitted_count):
    def iter_tasks():
        yield from [(None, abs, (-3,))] * submitted_count
        cluster.sync(cluster.scheduler.close)
        yield None, abs, (-3,)

    address = cluster.scheduler_address
    with (
        pytest.raises(InputError, match=f"Lost the connection to the Dask scheduler at {address}"),
        start_executor(jobs=2, scheduler=address) as executor,
    ):
        list(executor.map_tasks(iter_tasks()))


@given(strategies.text("abc", max_size=20), strategies.integers(1, 6))
def test_group_limit_holds_and_leaves_no_worker_idle(groups, capacity):
    limits = {"a": ("a", 1), "b": ("b", 2), "c": None}
    in_flight, submitted = [], []

    class RecordingExecutor(Executor):
        def submit(self, call, function, group):
            in_flight.append(group)
            submitted.append(group)
            assert in_flight.count("a") <= 1 and in_flight.count("b") <= 2
            future = Future()
            future.set_result((group, 0.0))
            return future

    tasks = [(group, str, (group,)) for group in groups]
    first_count = None
    for tag, _, _ in TaskExecutor(RecordingExecutor(), lambda: capacity).map_tasks(
        tasks, limits.get
    ):
        first_count = first_count or len(in_flight)
        in_flight.remove(tag)
    assert (sorted(submitted), in_flight) == (sorted(groups), [])
    startable_count = min(groups.count("a"), 1) + min(groups.count("b"), 2) + groups.count("c")
    assert (first_count or 0) == min(capacity, startable_count)

"""Signals, dead workers, a full disk and a cluster change no score."""

import errno
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import itbench

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_report", "no_controls")]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def wait_for_blocked_worker(workspace):
    """Return the id of the process that trains seed 1."""
    wait_until(lambda: 1 in dict(workspace.read_trainings()))
    return dict(workspace.read_trainings())[1]


def start_run(workspace):
    command = [
        sys.executable,
        "-m",
        "itbench",
        "run",
        "learner",
        *workspace.arguments,
        "--jobs",
        "1",
    ]
    # A shell's background job ignores SIGINT, and a child would inherit that.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0)
    finally:
        signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_run_resumes_after_signal(reference_details, workspace, wait_for_exit, signal_number):
    (workspace.directory / "hold").touch()
    cache_directory = Path(os.environ["ITBENCH_CACHE"])
    with start_run(workspace) as process:
        worker_pid = wait_for_blocked_worker(workspace)
        wait_until(
            lambda: list(workspace.directory.glob("itbench-runs/*/.*/new/responses/learner*"))
        )
        (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
        assert "Traceback" not in process.communicate()[1]
    wait_for_exit(worker_pid)
    assert process.returncode != 0
    assert not list(workspace.directory.glob("itbench-runs/*/[!.]*"))
    assert not list(cache_directory.glob("*.partial*"))

    (workspace.directory / "hold").unlink()
    run = itbench.run("learner", jobs=1, **workspace.options)
    assert run.directory == Path("itbench-runs/run-001")
    assert [seed for seed, _ in workspace.read_trainings()] == [0, 1, 1, 2]
    pd.testing.assert_frame_equal(run.details, reference_details, check_exact=True)


def test_two_runs_share_a_cache_but_not_an_output_directory(workspace):
    (workspace.directory / "hold").touch()
    with start_run(workspace) as process, ThreadPoolExecutor() as thread:
        try:
            wait_for_blocked_worker(workspace)
            with pytest.raises(itbench.InputError, match="another run"):
                itbench.run("learner", out="itbench-runs/run-001", **workspace.options)
            second = thread.submit(itbench.run, "learner", jobs=1, **workspace.options)
            wait_until(lambda: [seed for seed, _ in workspace.read_trainings()].count(1) == 2)
        finally:
            (workspace.directory / "hold").unlink()
        process.communicate()
    assert (process.returncode, second.result().directory.name) == (0, "run-002")
    first = itbench.load_run("itbench-runs/run-001")
    expected, actual = (
        run.scores.query("model == 'learner'").reset_index(drop=True)
        for run in (first, second.result())
    )
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_killed_worker_is_replaced(reference_details, workspace):
    (workspace.directory / "hold").touch()
    with ThreadPoolExecutor() as thread:
        running = thread.submit(itbench.run, "learner", **workspace.options)
        os.kill(wait_for_blocked_worker(workspace), signal.SIGKILL)
        (workspace.directory / "hold").unlink()
    pd.testing.assert_frame_equal(running.result().details, reference_details, check_exact=True)


def test_run_resumes_after_full_disk(reference_details, cli, workspace, monkeypatch):
    write_bytes = Path.write_bytes

    def write_or_fail(path, content):
        if path.name == "learner_none_lettering_2.nc":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        return write_bytes(path, content)

    command = ["run", "learner", *workspace.arguments, "--jobs", 1, "--out", "r"]
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_or_fail)
        status, output = cli(*command)
    assert (status, "No space left" in output) == (2, True)
    assert not (workspace.directory / "r").exists()
    assert cli(*command)[0] == 0
    assert len(workspace.read_trainings()) == 3
    pd.testing.assert_frame_equal(
        itbench.load_run("r").details, reference_details, check_exact=True
    )


def test_unwritable_cache_is_ignored(workspace, monkeypatch):
    monkeypatch.setenv("ITBENCH_CACHE", str(workspace.plugin / "inside a file"))
    assert "learner" in set(itbench.run("learner", seeds=1, **workspace.options).card.model)


def test_cluster_that_loses_a_worker_gives_the_local_scores(reference_details, cli, workspace):
    distributed = pytest.importorskip("distributed")
    (workspace.directory / "hold").touch()
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        ThreadPoolExecutor() as thread,
    ):
        address, source = cluster.scheduler_address, workspace.plugin.read_text()
        running = thread.submit(itbench.run, "learner", scheduler=address, **workspace.options)
        try:
            worker_pid = wait_for_blocked_worker(workspace)
            workspace.plugin.unlink()  # the workers must not need it
            os.kill(worker_pid, signal.SIGKILL)
        finally:
            (workspace.directory / "hold").unlink()
        run = running.result()
        workspace.plugin.write_text(source)
        with distributed.Client(cluster) as client:
            client_run = itbench.run("thumbnail", scheduler=client, seeds=1, **workspace.options)
            assert client.status == "running"
    assert "thumbnail" in set(client_run.card.model)
    assert [seed for seed, _ in workspace.read_trainings()].count(1) == 2
    pd.testing.assert_frame_equal(run.details, reference_details, check_exact=True)
    assert cli("run", "pixels", "--scheduler", "nonsense://")[0] == 2

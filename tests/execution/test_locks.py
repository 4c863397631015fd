"""Output directories are locked on every file system, including those that refuse flock."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from itbench import InputError
from itbench.execution.output import lock_output_directory
from itbench.execution.output_listing import LISTING_FILE, OutputKind

KILLED_WRITER = """
import errno, fcntl, os
from itbench.execution.output import OutputKind, lock_output_directory
def refuse_lock(*arguments):
    raise OSError(errno.ENOLCK, "No locks available")
fcntl.flock = refuse_lock
with lock_output_directory("out", OutputKind.RUN):
    os._exit(0)
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refuse_flock(monkeypatch, error_name):
    def raise_error(*arguments):
        raise OSError(getattr(errno, error_name), error_name)

    if error_name:
        monkeypatch.setattr("fcntl.flock", raise_error)


@pytest.mark.parametrize("error_name", [None, "ENOSYS", "ENOLCK", "ENOTSUP", "EINVAL"])
def test_only_one_command_writes_a_directory(monkeypatch, error_name):
    refuse_flock(monkeypatch, error_name)
    with lock_output_directory(None, OutputKind.RUN) as first:
        (first.staging_directory / "card.csv").touch()
        with (
            pytest.raises(InputError, match="being written by another run"),
            lock_output_directory(first.path, OutputKind.RUN),
        ):
            pass
        with lock_output_directory(None, OutputKind.RUN) as second:
            assert (first.path.name, second.path.name) == ("run-001", "run-002")
        first.publish_files()
    assert {path.name for path in Path("itbench-runs").rglob("*")} == {
        "run-001",
        "card.csv",
        LISTING_FILE,
    }


@pytest.mark.integration
def test_killed_command_releases_directory_without_flock(monkeypatch):
    subprocess.run([sys.executable, "-c", KILLED_WRITER], check=True)
    assert Path("out/.itbench.softlock").exists()
    refuse_flock(monkeypatch, "ENOLCK")
    with lock_output_directory("out", OutputKind.RUN):
        assert str(os.getpid()) in Path("out/.itbench.softlock").read_text()


def test_lock_of_another_host_is_named(monkeypatch):
    refuse_flock(monkeypatch, "ENOLCK")
    Path("out").mkdir()
    Path("out/.itbench.softlock").write_text("1234\nanother-host\n")
    with (
        pytest.raises(InputError, match=r"delete out.\.itbench\.softlock"),
        lock_output_directory("out", OutputKind.RUN),
    ):
        pass

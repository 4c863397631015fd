import io
import os
import re
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile(
    "itbench", derandomize=True, deadline=None, max_examples=25, database=None
)
settings.load_profile("itbench")

INTEGRATION_FIXTURES = {"shared", "run_page", "browser"}


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    """Mark the tests that read real data, run a page of the docs, or open a browser."""
    for item in items:
        if INTEGRATION_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.integration)


@pytest.fixture(scope="session")
def shared():
    """The directory of reference material, with data/ and oracles/."""
    directory = os.environ.get("ITBENCH_TEST_DATA")
    if not directory:
        pytest.skip("ITBENCH_TEST_DATA does not name the directory of real data and oracles")
    return Path(directory).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Use a temporary cache directory instead of the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ITBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def run_page():
    """Run a page of docs/ in `cwd`, block by block, and return what each block printed.

    `sh` blocks run in bash, with this environment's programs first on PATH. `python` blocks share
    one namespace. A block whose fence says `title="NAME"` is saved as that file instead. Blocks
    in other languages are skipped, as are those that follow `<!-- not run: WHY -->`.
    """

    def execute_page(path, cwd):
        text = (Path(__file__).parents[1] / path).read_text(encoding="utf-8")
        blocks = re.findall(r"^(<!-- not run.*\n+)?```(\w*)(.*)\n((?:.*\n)*?)```$", text, re.M)
        env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        }
        namespace, outputs = {"__name__": "__main__"}, []
        for skipped, language, info, code in blocks:
            if title := re.search(r'title="(.+)"', info):
                (cwd / title[1]).write_text(code, encoding="utf-8")
            elif language == "sh" and not skipped:
                command = ["bash", "-euc", code]
                result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
                assert result.returncode == 0, f"{code}\n{result.stdout}{result.stderr}"
                outputs.append(result.stdout)
            elif language == "python" and not skipped:
                with chdir(cwd), redirect_stdout(io.StringIO()) as output:
                    exec(code, namespace)
                outputs.append(output.getvalue())
        assert outputs, f"{path} has nothing to run"
        return outputs

    return execute_page


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Call the command line from an empty directory. Returns the exit status and its output."""
    from itbench.cli import main

    monkeypatch.chdir(tmp_path)

    def call_cli(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        return exit_info.value.code, "".join(capsys.readouterr())

    return call_cli


@pytest.fixture
def no_report(monkeypatch):
    """Skip report.html and its figures, which take most of a small run's time."""
    monkeypatch.setattr("itbench.report.page.write_report", lambda *arguments: {})

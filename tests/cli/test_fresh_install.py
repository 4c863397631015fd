"""The wheel and a new plugin, installed together in an empty environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import itbench

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.integration
@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH")
def test_scaffold_installs_and_runs_beside_wheel(tmp_path):
    environment = tmp_path / "environment"
    script_directory = environment / ("Scripts" if os.name == "nt" else "bin")
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    variables["VIRTUAL_ENV"] = str(environment)

    def run_command(*command, status=0):
        process = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        assert process.returncode == status, process.stdout + process.stderr
        return process.stdout + process.stderr

    run_command("uv", "build", "--wheel", "--out-dir", "dist", CHECKOUT)
    run_command("uv", "venv", "--python", sys.executable, environment)
    run_command("uv", "pip", "install", *tmp_path.glob("dist/*.whl"), "pytest")
    command = script_directory / "itbench"
    run_command(command, "new-plugin", "my-net")
    installed = run_command("uv", "pip", "install", "./itbench-my-net")
    assert "Installed 1 package" in installed
    shutil.move(tmp_path / "itbench-my-net/test_itbench_my_net.py", tmp_path)
    shutil.rmtree(tmp_path / "itbench-my-net")

    listing = run_command(command, "models")
    assert {"my-net", "visnet", "hmax", "hf"} <= {row.split()[0] for row in listing.splitlines()}
    assert "failed to load" not in listing
    assert "1 passed" in run_command(script_directory / "pytest", "test_itbench_my_net.py")
    assert "--extra torch" in run_command(
        command, "run", "hf:model=.", "--condition=lettering", status=2
    )

    options = ["--condition=lettering", "--quick", "--jobs=1", "--out=run"]
    assert "my-net" in run_command(command, "run", "my-net", *options)
    assert "my-net" in set(pd.read_csv(tmp_path / "run/card.csv").model)
    assert "my-net" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert itbench.load_run(tmp_path / "run").responses("my-net", "lettering").std() > 0

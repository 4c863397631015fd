"""What the bundled models need of the code that they share."""

import re
import runpy
import shutil
from importlib import import_module
from pathlib import Path

import pytest

pytestmark = pytest.mark.integration

PLUGIN_DIRECTORY = Path(import_module("itbench_simd").__file__).parents[1]


@pytest.mark.parametrize("package", ["itbench_controls", "itbench_hmax", "itbench_visnet"])
def test_fingerprint_covers_every_imported_plugin_package(package, tmp_path):
    sources = "".join(file.read_text() for file in (PLUGIN_DIRECTORY / package).rglob("*.py"))
    imported = {package, *re.findall(r"(?:from|import) (itbench_\w+)", sources)}
    imported.discard("itbench_stimuli")  # every cache key covers it
    for name in imported:
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(PLUGIN_DIRECTORY / name, tmp_path / name, ignore=ignore)

    def list_fingerprints():
        specs = runpy.run_path(str(tmp_path / package / "__init__.py"))["itbench_models"]()
        return {spec.fingerprint for spec in specs}

    for name in imported:
        before = list_fingerprints()
        with (tmp_path / name / "__init__.py").open("a") as file:
            file.write("# edited\n")
        assert before.isdisjoint(list_fingerprints())


@pytest.mark.parametrize("name", ["hmax", "visnet-sfa"])
def test_disabled_compiler_is_an_input_error_and_not_a_fault(name, cli, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    status, output = cli("check", name)
    assert status == 2
    assert "NUMBA_DISABLE_JIT" in output and "FAULT" not in output

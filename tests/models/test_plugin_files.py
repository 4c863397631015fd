import sys
from types import ModuleType

import pytest

import itbench
from itbench.discovery.plugin_files import PluginFile
from itbench.discovery.registry import load_registry

PLUGIN = """
import importlib, pickle, sys, itbench
from pathlib import Path
{header}

def get_value():
    {body}

class Model:
    def __init__(self, seed): pass
    def respond(self, images): return images.values[:, 128, :get_value()]

@itbench.hookimpl
def itbench_models():
    return [itbench.ModelSpec("{name}", Model)]
"""
HELPER = "class Net:\n    VALUE = {value}\n"
LAYOUTS = {
    "module": ("net.py", "import net", "return net.Net.VALUE"),
    "package": ("net/__init__.py", "from net import Net", "return Net.VALUE"),
    "namespace": ("net/core.py", "", "import net.core; return net.core.Net.VALUE"),
    "lazy": ("net.py", "", "import net; return net.Net.VALUE"),
    "dynamic": ("net.py", "", "return importlib.import_module('n' + 'et').Net.VALUE"),
    "pickle": ("net.py", "import net", "return pickle.loads(pickle.dumps(net.Net())).VALUE"),
    "sys.path": (
        "src/net.py",
        "sys.path.insert(0, str(Path(__file__).parent / 'src'))",
        "import net; return net.Net.VALUE",
    ),
}


def write_plugin(directory, layout, value):
    helper_name, header, body = LAYOUTS[layout]
    (directory / helper_name).parent.mkdir(parents=True, exist_ok=True)
    (directory / helper_name).write_text(HELPER.format(value=value))
    path = directory / f"{directory.name}.py"
    path.write_text(PLUGIN.format(header=header, body=body, name=directory.name))
    return path


def get_value(path):
    file = PluginFile.from_path(path)
    module = file.load()
    with file.isolate_imports():
        return module.get_value()


@pytest.mark.integration
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_plugin_imports_its_own_helper(tmp_path, layout):
    original_path = list(sys.path)
    paths = [write_plugin(tmp_path / f"v{value}", layout, value) for value in (1, 2)]
    assert [get_value(path) for path in paths * 2] == [1, 2, 1, 2]
    assert "net" not in sys.modules
    assert sys.path == original_path


@pytest.mark.integration
@pytest.mark.parametrize("layout", LAYOUTS)
def test_helper_edit_changes_value_digest_and_fingerprint(tmp_path, layout, monkeypatch):
    """The edit keeps the file's size, so a bytecode file of the same second would stay valid."""
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    path = write_plugin(tmp_path / "mine", layout, 1)
    file, fingerprint = PluginFile.from_path(path), itbench.fingerprint_files(path)
    assert get_value(path) == 1
    assert not file.has_changed_imports()
    write_plugin(tmp_path / "mine", layout, 2)
    assert get_value(path) == 2
    assert file.has_changed_imports()
    assert itbench.fingerprint_files(path) != fingerprint


def test_calling_programs_module_is_hidden_and_restored(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "net", original := ModuleType("net"))
    assert get_value(write_plugin(tmp_path / "mine", "module", 1)) == 1
    assert sys.modules["net"] is original


def test_installed_plugin_with_shadowed_helper_is_refused(tmp_path, monkeypatch):
    for name in ("second", "first"):
        write_plugin(tmp_path / name, "lazy", 1)
        metadata_directory = tmp_path / name / f"{name}-1.dist-info"
        metadata_directory.mkdir()
        (metadata_directory / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (metadata_directory / "entry_points.txt").write_text(f"[itbench]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path / name)
    registry = load_registry()
    assert "first" in registry.models.specs
    assert "second" not in registry.models.specs
    assert "net.py is shadowed by" in registry.errors[0]


@pytest.mark.integration
def test_one_worker_runs_each_plugin_with_its_own_helper(tmp_path, monkeypatch):
    monkeypatch.setattr("itbench.report.page.write_report", lambda *arguments: {})
    paths = [write_plugin(tmp_path / f"v{value}", "lazy", value) for value in (8, 9)]
    options = {"conditions": "lettering", "quick": True, "jobs": 1, "progress": False}
    run = itbench.run(["v8", "v9"], plugins=paths, out=tmp_path / "run", **options)
    assert [run.responses(name, "lettering").shape[1] for name in ("v8", "v9")] == [8, 9]

import tomllib
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from packaging.utils import canonicalize_name

from itbench import InputError
from itbench.cli.plugins import TemplateKind
from itbench.cli.scaffold import PluginPackage, normalise_plugin_name
from itbench.core.names import PluginKind
from itbench.discovery.registry import load_registry
from itbench.models.parameters import parse_model_name


@pytest.mark.integration
@pytest.mark.parametrize(
    ("argument", "name"),
    [
        ("my-net", "my-net"),
        (" My  Réseau_v1.2 ", "my-reseau-v1-2"),
        ("itbench_mine", "mine"),
        ("3d", "3d"),
        ("class", "class"),
    ],
)
def test_name_is_normalised_in_package_and_spec(cli, argument, name):
    status, output = cli("new-plugin", argument)
    assert status == 0
    assert f"itbench run {name} " in output
    project = tomllib.loads(Path(f"itbench-{name}/pyproject.toml").read_text())["project"]
    source = Path(f"itbench-{name}", project["entry-points"]["itbench"][name] + ".py")
    assert project["dependencies"] == ["numpy"]
    assert load_registry(source).models.get_entry(name).spec.fingerprint is None


@pytest.mark.integration
@pytest.mark.parametrize(
    "argument",
    [
        "",
        "...",
        "../up",
        "a/b",
        'a"b',
        "a:b",
        "网络",
        "x" * 41,
        "visnet",
        "Pixels",
        "torch",
        "stimuli",
    ],
)
def test_invalid_or_installed_name_is_rejected_before_writing(cli, tmp_path, argument):
    status, output = cli("new-plugin", argument)
    assert status == 2
    assert output.startswith("Error:")
    assert not list(tmp_path.iterdir())


@pytest.mark.integration
@given(st.text("aZ9é_-. \n", max_size=12))
def test_accepted_name_is_valid_for_python_pip_and_cli(argument):
    try:
        plugin = PluginPackage(normalise_plugin_name(argument))
    except InputError:
        assume(False)
    assert plugin.module.isidentifier()
    assert canonicalize_name(plugin.package, validate=True) == plugin.package
    assert parse_model_name(plugin.name) == (plugin.name, [{}])


def test_existing_directory_is_not_overwritten(cli):
    cli("new-plugin", "mine")
    source = Path("itbench-mine/itbench_mine.py")
    source.write_text("my work")
    status, output = cli("new-plugin", "Mine")
    assert status == 2
    assert "already exists" in output
    assert source.read_text() == "my work"


def test_write_failure_removes_directory(cli, tmp_path, monkeypatch):
    def raise_disk_full(path, *args, **kwargs):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", raise_disk_full)
    status, output = cli("new-plugin", "mine")
    assert status == 2
    assert "No space left" in output
    assert not list(tmp_path.iterdir())


def test_every_plugin_kind_has_a_template():
    assert set(TemplateKind) == {*PluginKind, "learner"}


def test_learner_template_is_short_and_depends_on_torch(cli):
    assert "itbench run mine --quick" in cli("new-plugin", "mine", "--kind", "learner")[1]
    project = tomllib.loads(Path("itbench-mine/pyproject.toml").read_text())["project"]
    assert project["dependencies"] == ["torch"]
    assert len(Path("itbench-mine/itbench_mine.py").read_text().splitlines()) < 50


@pytest.mark.integration
def test_name_must_be_unique_only_within_its_kind(cli):
    assert cli("new-plugin", "views-9", "--kind", "condition")[0] == 2
    assert cli("new-plugin", "views-9", "--kind", "metric")[0] == 0

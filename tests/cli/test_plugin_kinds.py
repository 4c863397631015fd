"""Plugins of every kind, installed or broken, through the command line."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import itbench
from itbench.core.names import PluginKind

pytestmark = pytest.mark.integration

MODULES = {kind: f"itbench-my-{kind}/itbench_my_{kind}.py" for kind in PluginKind}


def install_package(directory):
    """Write the metadata of an editable installation, from the package's pyproject.toml."""
    project = tomllib.loads((directory / "pyproject.toml").read_text())["project"]
    metadata_directory = directory / f"{project['name'].replace('-', '_')}-1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1\n")
    ((name, module),) = project["entry-points"]["itbench"].items()
    (metadata_directory / "entry_points.txt").write_text(f"[itbench]\n{name} = {module}\n")


def run_module(*arguments, python_path=()):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, python_path))}
    command = [sys.executable, "-m", *arguments]
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture
def package_directories(cli, tmp_path):
    for kind in PluginKind:
        assert cli("new-plugin", f"my-{kind}", "--kind", kind)[0] == 0
    return sorted(tmp_path.iterdir())


def test_generated_tests_pass_without_installation(package_directories):
    assert "6 passed" in run_module("pytest", "-p", "no:cacheprovider", *package_directories)


def test_installed_scaffolds_reach_report_that_rebuilds_without_them(cli, package_directories):
    for directory in package_directories:
        install_package(directory)
    listing = run_module("itbench", "plugins", python_path=package_directories)
    rows = [line.split() for line in listing.splitlines()]
    for kind in PluginKind:
        assert [kind, f"my-{kind}", f"my-{kind}", f"(itbench-my-{kind})"] in rows
    arguments = "run my-model --condition my-condition --condition novel-view --quick --out run"
    arguments += " --data itbench-my-dataset/data --jobs 1"
    run_module("itbench", *arguments.split(), python_path=package_directories)

    scores = pd.read_csv("run/scores.csv").query("model == 'my-model' and metric == 'my-metric'")
    assert set(scores.condition) == {"my-condition", "novel-view"}
    assert set(scores.source) == {"my-dataset"}
    assert scores.value.between(0, 1).all()
    card = pd.read_csv("run/card.csv").set_index(["model", "property"])
    assert card.verdict["my-model", "my-property"] in ("meets", "fails")
    assert "figures/my-figure.svg" in Path("run/report.html").read_text(encoding="utf-8")

    assert "my-" not in cli("plugins")[1]
    assert cli("report", "run", "--out", "rebuilt")[0] == 0
    for directory in ("run", "rebuilt"):
        page = Path(directory, "report.html").read_text(encoding="utf-8")
        assert [kind for kind in PluginKind if f"my-{kind}" not in page] in ([], ["figure"])
        assert "Can objects be decoded from new views?" in page


def test_learner_template_passes_checks_and_is_saved_whole(cli):
    pytest.importorskip("torch")
    cli("new-plugin", "mine", "--kind", "learner")
    plugin = "itbench-mine/itbench_mine.py"
    (report,) = itbench.check("mine", plugins=plugin)
    assert report.passed == set(report.requirements)
    pretraining = itbench.Pretraining(objects=4)
    model = itbench.pretrain_model("mine", pretraining=pretraining, plugins=plugin, out="mine.npz")
    images = next(itbench.iter_experiences(pretraining)).images
    loaded = itbench.load_model("mine.npz", plugins=plugin)
    assert loaded.respond(images).equals(model.respond(images))
    assert not type(model)(learning_rate=0).respond(images).equals(model.respond(images))


def test_listings_include_plugin_files(cli, package_directories):
    Path("broken.py").write_text("import no_such_package")
    options = [f"--plugin={path}" for path in (*MODULES.values(), "broken.py")]
    commands = {
        "my-model": ["models"],
        "my-condition *": ["suites", "--condition=my-condition"],
        "my-dataset": ["fetch", "--help"],
        "itbench_my_figure.py": ["plugins"],
    }
    for expected, command in commands.items():
        status, output = cli(*command, *options)
        assert status == 0
        assert expected in output
        assert "broken.py failed to load: ModuleNotFoundError" in output


HEADER = """
import sys, itbench

def raise_error(*arguments, **keywords): raise KeyError("broken")
def exit_process(*arguments, **keywords): sys.exit(3)
def return_text(*arguments, **keywords): return "text"
def create_criterion(function):
    return itbench.CriterionSpec("c", "my-condition", function, itbench.Threshold(minimum=0))

@itbench.hookimpl
"""
FUNCTION_CAUSES = {"raise_error": "KeyError", "exit_process": "SystemExit", "return_text": "str"}
SPEC_EXPRESSIONS = {
    "model": ("models", "ModelSpec(name, function)"),
    "dataset": ("datasets", "DatasetSpec(name, 'turntable', function, '')"),
    "condition": ("conditions", "ConditionSpec(name, 'turntable', 'turntable', function)"),
    "metric": ("metrics", "MetricSpec(name, function)"),
    "property": ("properties", "PropertySpec(name, '?', [create_criterion(function)])"),
    "figure": ("figures", "FigureSpec(name, 'section', '', function)"),
}


@pytest.mark.parametrize("kind", PluginKind)
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("import no_such_package", "ModuleNotFoundError"),
        ("sys.exit(3)", "SystemExit"),
        ("return ['text']", "not str"),
    ],
)
def test_failing_hook_is_listed_with_its_error(cli, kind, body, cause):
    Path("broken.py").write_text(f"{HEADER}def itbench_{SPEC_EXPRESSIONS[kind][0]}(): {body}")
    status, output = cli("plugins", "--plugin", "broken.py")
    *rows, error = output.splitlines()
    assert status == 0
    assert "broken.py failed to load" in error
    assert cause in error
    assert {row.split()[0] for row in rows[1:]} == set(PluginKind)


def test_broken_specs_are_reported_and_others_complete(cli, package_directories):
    Path("unimportable.py").write_text("import no_such_package")
    for kind, (hook, expression) in SPEC_EXPRESSIONS.items():
        pairs = f"[(name, globals()[name]) for name in {list(FUNCTION_CAUSES)}]"
        body = f"return [itbench.{expression} for name, function in {pairs}]"
        Path(f"broken_{kind}.py").write_text(f"{HEADER}def itbench_{hook}(): {body}")
    paths = [*sorted(Path().glob("*.py")), *MODULES.values()]
    options = [f"--plugin={path}" for path in paths]
    options += [f"--condition={name}" for name in (*FUNCTION_CAUSES, "my-condition")]
    options += ["--data=itbench-my-dataset/data", "--quick", "--jobs=1", "--out=run"]
    status, output = cli("run", "my-model", *FUNCTION_CAUSES, *options)

    assert status == 1
    assert "unimportable.py failed to load" in output
    run = itbench.load_run("run")
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert len(run.failures) == len(PluginKind) * len(FUNCTION_CAUSES)
    for kind in PluginKind:
        for name, cause in FUNCTION_CAUSES.items():
            label = name if kind == PluginKind.MODEL else f"{kind} {name}"
            assert cause in run.failures[label]
            assert f"{label} failed" in output
            assert label in page
    scores = run.scores.query("model == 'my-model' and source == 'my-dataset'")
    assert {"my-metric", "associator_accuracy"} <= set(scores.metric)

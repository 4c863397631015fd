import shutil
from pathlib import Path

import pytest

import itbench
import itbench_stimuli
from itbench.core.names import PluginKind
from itbench.discovery.registry import load_registry
from itbench.validation.targets import load_validator

PAGE = "docs/extending.md"


@pytest.mark.integration
def test_example_of_each_hook_takes_effect(run_page, tmp_path):
    check_output, run_output = run_page(PAGE, tmp_path)
    assert "No faults." in check_output
    assert ["dataset", "toys", "toys.py"] in map(str.split, run_output.splitlines())
    run = itbench.load_run(tmp_path / "extended")
    card = run.card.set_index(["model", "property"])
    scores = run.scores.set_index(["model", "condition", "metric"]).value.sort_index()
    assert (
        abs(card.value["edges", "inversion"] - scores["edges", "inverted", "retention"].item())
        < 1e-9
    )
    assert card.verdict["noise", "inversion"] == "fails"
    assert (run.directory / "figures/histogram.svg").exists()

    (tmp_path / "data/toys/duck").mkdir(parents=True)
    picture = itbench_stimuli.bundled("turntable").objects["1"][0]
    shutil.copy(picture.path, tmp_path / "data/toys/duck")
    spec = load_registry(tmp_path / "toys.py").datasets.specs["toys"]
    assert list(itbench_stimuli.find("turntable", tmp_path / "data", [spec])[0].objects) == ["duck"]


def test_page_lists_every_check():
    text = (Path(__file__).parents[2] / PAGE).read_text(encoding="utf-8")
    kinds = set(PluginKind) - {PluginKind.MODEL}
    names = {name for kind in kinds for name in load_validator(kind).CHECKS}
    assert {name for name in names if f"`{name}`" not in text} == set()

from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import pytest

import itbench
from itbench.core.protocol import PROFILE_UNITS
from itbench.execution import executor
from itbench.models.adapter import MAX_TIMED_VALUES, MAX_UNITS
from itbench.models.checks import CHECKS
from itbench.models.parameters import MAX_SWEEP
from itbench.report.card import Card
from itbench.report.figures.time_course import plot_time_courses
from itbench.responses.storage import MAX_VALUES

PAGE = "docs/own-model.md"


@pytest.mark.integration
def test_examples_run_and_learner_passes_audit(run_page, tmp_path, no_report, monkeypatch):
    monkeypatch.setattr(executor, "LocalExecutor", lambda worker_count: ThreadPoolExecutor(1))
    check_output, notebook_output, *_, curve, trials, notes, environment = run_page(PAGE, tmp_path)
    accuracies = [float(line.split()[-1]) for line in curve.splitlines()[1:]]
    assert accuracies[:2] == [0.5, 0.5] and accuracies[2] == accuracies[3] > 0.9
    timed_run = itbench.load_run(tmp_path / "itbench-runs" / "run-002")
    (line,) = plot_time_courses(Card([timed_run]))["Scores against time step"].axes[0].lines
    assert line.get_ydata() == pytest.approx([2 * value - 1 for value in accuracies], abs=1e-5)
    assert trials == "4\n"
    assert "Colour models see grey images of bundled-cups" in notes
    assert f"'scipy': '{version('scipy')}'" in environment and "'device': 'cpu'" in environment
    assert "No faults." in check_output
    assert "Thumbnail" in notebook_output
    card = itbench.load_run(tmp_path / "sweep").card.set_index(["model", "property"])
    for eta in ("0", "0.8"):
        assert card.verdict[f"hebbian:eta={eta}", "locality"] == "meets"


def test_page_lists_every_check_field_and_limit():
    text = (Path(__file__).parents[2] / PAGE).read_text(encoding="utf-8")
    classes = (itbench.ModelSpec, itbench.Learning, itbench.Synapses)
    fields = [name for cls in classes for name in cls.__dataclass_fields__]
    maxima = MAX_UNITS, MAX_TIMED_VALUES, MAX_VALUES, MAX_SWEEP, PROFILE_UNITS
    limits = [f"| {limit:,}" for limit in maxima]
    expected = [*(f"`{name}" for name in [*CHECKS, *fields]), *limits]
    assert [item for item in expected if item not in text] == []

"""A merged report joins only one model's rows in a curve, and drops no run."""

import shutil
from dataclasses import replace

import pytest

import itbench
from itbench.report.card import Card
from itbench.report.figures.checkpoints import plot_training
from itbench.report.figures.sweeps import plot_sweeps

pytestmark = pytest.mark.integration


def select_epochs(run, epochs, **changes):
    """Return `run` with one model for each of `epochs`, which no label contains."""
    labels = [label for label in run.metadata.models if "side=4" in label][: len(epochs)]
    models = {
        label: replace(run.metadata.models[label], parameters={"epoch": epoch}, **changes)
        for label, epoch in zip(labels, epochs, strict=True)
    }
    card = run.card[run.card.model.isin(labels)]
    return replace(
        run, card=card, metadata=replace(run.metadata, models=run.metadata.models | models)
    )


def list_curves(*figures):
    lines = (line for figure in figures for line in figure.axes[0].lines)
    return [list(line.get_xdata()) for line in lines if line.get_marker() in ("o", "s")]


@pytest.mark.parametrize(
    ("epochs", "changes", "training", "sweep"),
    [
        ([3, 4], {}, [[1, 2, 3, 4]], [[1, 2, 3, 4]]),
        ([1, 2], {}, [[1, 2], [1, 2]], [[1, 2], [1, 2]]),
        ([2, 3], {}, [[1, 2], [2, 3]], [[1, 2], [2, 3]]),
        ([3, 4], {"description": "another"}, [[1, 2], [3, 4]], [[1, 2], [3, 4]]),
        ([3, 4], {"fingerprint": "edited"}, [[1, 2, 3, 4]], [[1, 2], [3, 4]]),
        ([3, 4], {"layers": {"early": 16, "late": 9}}, [[1, 2], [3, 4]], [[1, 2, 3, 4]]),
    ],
)
def test_curve_spans_runs_only_for_one_model(ten, epochs, changes, training, sweep):
    card = Card([select_epochs(ten, [1, 2]), select_epochs(ten, epochs, **changes)])
    assert list_curves(plot_training(card)) == training
    assert list_curves(*plot_sweeps(card).values()) == sweep


def test_curve_does_not_span_runs_on_different_images(ten):
    later = select_epochs(ten, [3, 4])
    conditions = {k: replace(c, hashes=["other"]) for k, c in later.metadata.conditions.items()}
    later = replace(later, metadata=replace(later.metadata, conditions=conditions))
    card = Card([select_epochs(ten, [1, 2]), later])
    assert list_curves(plot_training(card)) == [[1, 2], [3, 4]]


def test_new_names_are_not_training_steps(ten):
    first, second = (row.name for row in Card([ten]).rows[:2])
    assert plot_training(Card([ten], new_names={first: "epoch 1", second: "epoch 2"})) is None


def test_overwritten_run_keeps_its_scores_but_not_the_later_responses(run, ten, tmp_path):
    directory = shutil.copytree(ten.directory, tmp_path / "run")
    older, newer = (replace(each, directory=directory) for each in (run, ten))
    report = itbench.merge_runs([older, newer, directory])
    assert {"learner [A]", f"{Card([ten]).rows[0].name} [B]"} <= set(report.card.index)
    assert [bool(each.metadata.responses) for each in report.view.runs] == [False, True]

from dataclasses import replace

import numpy as np
import pytest

import itbench
from itbench.report.card import Card
from itbench.report.figures.checkpoints import plot_training
from itbench.report.figures.depth import plot_depth

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")


def get_curve(figure, title):
    (axes,) = (a for a in figure.axes if a.get_title().replace("\n", " ") == title)
    return axes, axes.lines[0].get_xydata().T


def test_examples_run_and_figures_show_the_stored_scores(run_page, tmp_path):
    outputs = run_page("docs/deep-networks.md", tmp_path)
    encoder, *_, steps, channels, learner, _, _, environment = outputs
    assert learner == "True (64, 1024)\n"
    assert "'checkpoint': 'siglip'" in encoder
    assert steps == "[0 1 2 3 4]\n"
    assert channels == "[ True False False]\n"
    assert environment.startswith(f"{torch.__version__} cpu sha256:")

    run = itbench.load_run(tmp_path / "small")
    card = run.card.query("model == 'small'")
    assert set(card.layer) == {"late"}
    assert card.set_index("property").verdict["locality"] == "fails"
    assert (run.directory / "figures/depth.svg").is_file()
    figure = plot_depth(Card([run]))
    _, (_, values) = get_curve(figure, "one-view accuracy across view")
    layers = [label.get_text() for label in figure.axes[-1].get_xticklabels()]
    assert layers == ["early.0", "early", "late.0", "late"]
    scores = run.details.query("model == 'small' and metric == 'one_view_accuracy'")
    by_layer = scores.query("probe == 'held-out'").groupby("layer").value
    expected = (by_layer.sum() - 1) / (by_layer.count() - 1)
    np.testing.assert_allclose(values, expected[layers], atol=1e-6)

    run = itbench.load_run(tmp_path / "training")
    assert (run.directory / "figures/training.svg").is_file()
    stored = run.criteria.query("criterion == 'size' and model.str.contains('epoch')")
    figure = plot_training(Card([replace(run, card=run.card[::-1])]))
    axes, (epochs, values) = get_curve(figure, "one-view accuracy across size")
    assert (axes.get_xlabel(), list(epochs)) == ("epoch", [0, 2, 10])
    assert list(values) == list(stored.value)
    first, _, last = stored.model
    (legend,) = plot_training(Card([run], new_names={first: "Initial", last: "Final"})).legends
    assert legend.texts[0].get_text() == "Initial to Final"

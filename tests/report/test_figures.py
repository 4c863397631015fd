from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from itbench.core.responses import Responses
from itbench.discovery.registry import Registry
from itbench.report.card import Card
from itbench.report.figure_files import iter_figures, list_figure_entries
from itbench.report.figures.cells import sample_responses
from itbench.report.figures.sweeps import plot_sweeps
from itbench.report.plotting import score_series, style
from itbench.report.plotting.intervals import IntervalLine, list_plotted_layers, plot_intervals


def draw_figures(run):
    card = Card([run])
    with style.apply_style():
        return {
            name: figure
            for entry in list_figure_entries(card, Registry())
            for name, _, figure in iter_figures(entry.spec, card)
        }


@pytest.fixture(scope="module")
def drawn(run, ten):
    return {each: draw_figures(each) for each in (run, ten)}


@pytest.mark.integration
def test_run_has_the_figures_that_it_has_data_for(drawn, run, ten):
    of_views = {"invariance", "tolerance", "views", "sparseness", "information", "cells"}
    assert of_views | {"similarity", "sweep-1", "sweep-2"} <= set(drawn[ten])
    assert not {"scrambling", "identity", "cups", "swap", "predictivity"} & set(drawn[ten])
    assert of_views | {"familiar", "layers", "scrambling", "cups", "swap"} <= set(drawn[run])
    assert {path.stem for path in (run.directory / "figures").iterdir()} == set(drawn[run])


@pytest.mark.integration
def test_property_without_a_figure_gets_an_interval_plot(plugin_run):
    card = Card([plugin_run])
    (spec,) = (e.spec for e in list_figure_entries(card, Registry()) if e.spec.section == "w")
    with style.apply_style():
        assert "learner" in [t.get_text() for t in spec.plot(card).axes[0].get_yticklabels()]


@pytest.mark.integration
def test_no_text_is_clipped_or_overlaps(drawn, monkeypatch):
    boxes, draw = [], Text.draw

    def record_box(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            boxes.append((text.get_text(), text.get_window_extent(renderer).padded(-1)))

    monkeypatch.setattr(Text, "draw", record_box)
    for name, figure in (item for figures in drawn.values() for item in figures.items()):
        boxes.clear()
        with style.apply_style():
            FigureCanvasAgg(figure).draw()
        assert len(boxes) > 5
        inside = figure.bbox.count_contains
        assert [text for text, box in boxes if inside(box.corners()) < 4] == [], name
        assert [(a, b) for (a, x), (b, y) in combinations(boxes, 2) if x.overlaps(y)] == [], name


@pytest.mark.integration
def test_sweep_joins_the_stored_figures_in_order_of_the_parameter(drawn, ten):
    axes = drawn[ten]["sweep-2"].axes[0]
    assert (axes.get_xlabel(), axes.get_title()) == ("power", "invariance: view")
    stored = ten.criteria.query("criterion == 'view' and model.str.contains('side=4')")
    assert drawn[ten]["sweep-2"].legends[0].texts[0].get_text() == "blocks side=4"
    curve = next(line for line in axes.lines if len(line.get_xdata()) == 5)
    assert list(curve.get_xdata()) == [0.5, 1, 2, 3, 4]
    assert list(curve.get_ydata()) == list(stored.value)


@pytest.mark.integration
def test_ten_models_are_divided_among_facets_with_equal_scales(drawn, ten):
    figure = drawn[ten]["tolerance"]
    *legends, shared = ([t.get_text() for t in part.legends[0].texts] for part in figure.subfigs)
    assert [*legends[0], *legends[1]] == [row.name for row in Card([ten]).rows[:10]]
    assert "pixels" in shared and len({axes.get_ylim() for axes in figure.axes}) == 1
    for axes in figure.axes:
        colours = [line.get_color() for line in axes.lines if line.get_color() in style.COLOURS]
        assert len(set(colours)) == len(colours) == 5 and len(axes.lines) == 5 + len(shared)


@pytest.mark.integration
def test_long_model_name_is_a_heading_above_its_layers(run):
    name = "organisation/" + "n" * 25
    card = Card([run], ["learner"], {"learner": name})
    row, points = card.rows[0], [(0.5, 0.4, 0.6)]
    lines = [IntervalLine(row.get_layer_name(layer), row, points) for layer in ("early", "late")]
    with style.apply_style():
        (axes,) = plot_intervals(card, lines, ["score"], "value").panels
    assert [label.get_text() for label in axes.get_yticklabels()] == [name, "early", "late"]


@pytest.mark.integration
def test_real_it_and_the_controls_share_the_models_axes(drawn, run):
    legend = [text.get_text() for text in drawn[run]["information"].legends[0].texts]
    assert {"learner", "pixels", "noise", "it-zhang-desimone"} <= set(legend)


@pytest.mark.integration
def test_names_and_warnings_are_text_in_the_svg(run, ten):
    def read_text(run):
        return "".join(
            ElementTree.parse(run.directory / "figures/tolerance.svg").getroot().itertext()
        )

    assert "_<img src=x" in read_text(run)
    assert "Stand-in images" in read_text(ten) and "Quick run" in read_text(ten)
    assert "Quick run" not in read_text(run)


def test_ideal_code_is_drawn_as_blocks():
    labels = np.tile([0, 1, 2], 4)
    table = pd.DataFrame({"object": labels, "probe": np.repeat(["train", "held-out"], 6)})
    rates = 5 + 3.0 * np.eye(3)[labels][:, ::-1]
    sample = sample_responses(Responses(rates, table, {"condition": "ideal", "seed": 0}))
    blocks = np.repeat(np.eye(3), 2, axis=1)
    np.testing.assert_allclose(sample.rates, blocks, atol=1e-12)
    np.testing.assert_allclose(sample.cosines, 1.5 * blocks.T @ blocks - 0.5, atol=1e-12)


@pytest.mark.integration
def test_depth_divides_many_models_among_facets(ten):
    card, key = Card([ten]), score_series.ScoreKey("invariance", "view")
    points = [(x, {key: (0.5, 0.4, 0.6)}) for x in (0, 1)]
    series = [
        score_series.ScoreSeries(str(n), style.get_series_style(n), points, str(n))
        for n in range(20)
    ]
    figure = score_series.plot_score_series(card, series, "depth", lambda axes: None, "")
    assert [len(part.legends[0].texts) for part in figure.subfigs[:-1]] == [5, 5, 5, 5]
    layers = [each._replace(model="one") for each in series]
    assert (
        len(score_series.plot_score_series(card, layers, "depth", lambda axes: None, "").axes) == 1
    )


@pytest.mark.integration
def test_new_names_reach_the_sweep_legend(ten):
    first, *_, last = (row.name for row in Card([ten]).rows[:5])
    card = Card([ten], new_names={first: "Flat", last: "Steep"})
    legend = plot_sweeps(card)["blocks against power"].legends[0]
    assert [text.get_text() for text in legend.texts[:2]] == ["Flat to Steep", "blocks side=8"]


@pytest.mark.integration
def test_layer_figures_show_only_it_layers_of_a_deep_model(run):
    subjects = run.metadata.models
    deep = replace(subjects["learner"], layers=dict.fromkeys([*map(str, range(50)), "late"], 1))
    changed = replace(run, metadata=replace(run.metadata, models=subjects | {"learner": deep}))
    layers = [list_plotted_layers(c, c.rows[0]) for c in (Card([run]), Card([changed]))]
    assert layers == [["early", "late"], ["late"]]

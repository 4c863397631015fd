"""A panel for each score, with a curve for each series of layers or checkpoints."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itbench.report import neural
from itbench.report.card import Card
from itbench.report.plotting import curves, layout
from itbench.report.plotting.intervals import Point, convert_to_point, get_shared_bounds
from itbench.report.plotting.style import COLOURS, LineStyle
from itbench.report.rows import Row, RowGroup

SERIES_NOTE = (
    f"{curves.BAND_NOTE} Accuracies are normalised. A thin grey line is a threshold. Real IT "
    "neurons, on their own stimuli, are horizontal lines."
)
_MAX_PANEL_COUNT = 12
"""Above this, each section has its own figure."""


class ScoreKey(NamedTuple):
    section: str
    """A property's name, or the section of the neural scores."""
    name: str
    """A criterion's name, or a neural score's description."""


Scores = dict[ScoreKey, Point]


class ScoreSeries(NamedTuple):
    name: str
    style: LineStyle
    points: Sequence[tuple[float, Scores]]
    """Sorted by x."""
    model: str
    """Many series of one model, which are its layers, share a colour scale in place of facets."""


def get_criterion_scores(row: Row) -> Scores:
    """Return the stored criteria that were measured on images, and can be compared."""
    return {
        ScoreKey(name, criterion.name): (criterion.value, criterion.low, criterion.high)
        for name, cell in row.cells.items()
        for criterion in cell.criteria
        if criterion.record.condition and row.is_comparable(criterion)
    }


def get_neural_scores(row: Row, columns: Sequence[neural.NeuralColumn], layer: str = "") -> Scores:
    return {
        ScoreKey(neural.SECTION, column.description): convert_to_point(estimate)
        for column in columns
        if (estimate := neural.get_neural_estimate(row, column, layer))
    }


def plot_score_series(
    card: Card,
    all_series: Sequence[ScoreSeries],
    x_label: str,
    format_x_axis: Callable[[Axes], None],
    title: str,
) -> Figure | dict[str, Figure] | None:
    """Plot each score that some series has at two or more points."""
    series = dict(enumerate(curves.Series(each.name, each.style) for each in all_series))
    is_one_model = len({each.model for each in all_series}) == 1
    if is_one_model and len(series) > len(COLOURS):
        for index, colour in enumerate(colormaps["viridis"](np.linspace(0, 0.9, len(series)))):
            style = {"color": tuple(colour), "marker": ".", "linewidth": 0.9}
            series[index] = series[index]._replace(style=style)
    is_faceted = not is_one_model and len(layout.partition_series(all_series)) > 1
    sections: dict[str, list[curves.CurvePanel]] = {}
    criteria = [ScoreKey(name, c) for name, p in card.properties.items() for c in p.criteria]
    measured = [key for each in all_series for _, scores in each.points for key in scores]
    for key in dict.fromkeys([*criteria, *measured]):
        lines = [[(x, *s[key]) for x, s in each.points if key in s] for each in all_series]
        if any(len(line) > 1 for line in lines):
            sections.setdefault(key.section, []).append(_create_panel(card, key, lines, is_faceted))
    xs = [(x, 0) for each in all_series for x, _ in each.points]

    def plot_panels(panels: Sequence[curves.CurvePanel]) -> Figure:
        with_levels = series | curves.list_row_series(card)
        figure = curves.plot_curves(with_levels, panels, x_label, allows_facets=is_faceted)
        for axes in figure.axes:
            axes.update_datalim(xs, updatey=False)
            format_x_axis(axes)
            axes.autoscale_view()
            axes.tick_params("x", labelbottom=bool(axes.get_xlabel()))
        return figure

    all_panels = [panel for panels in sections.values() for panel in panels]
    if len(all_panels) <= _MAX_PANEL_COUNT:
        return plot_panels(all_panels) if all_panels else None
    return {f"{title}: {section}": plot_panels(panels) for section, panels in sections.items()}


def _create_panel(
    card: Card, key: ScoreKey, lines: Sequence[curves.Curve], has_short_title: bool
) -> curves.CurvePanel:
    if key.section not in card.properties:
        return curves.CurvePanel(key.name, "", dict(enumerate(lines)))
    description = card.properties[key.section].criteria[key.name].description
    recorded = {row: get_criterion_scores(row) for row in card.select_rows(RowGroup.REAL_IT)}
    return curves.CurvePanel(
        key.name.replace("_", " ") if has_short_title else description,
        "",
        dict(enumerate(lines)),
        {row: scores[key][0] for row, scores in recorded.items() if key in scores},
        [bound for bound in get_shared_bounds(card, key.name) or () if bound is not None],
    )

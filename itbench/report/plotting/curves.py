"""The renderer of every curve figure, with controls and real neurons on the models' axes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itbench.core.names import Probe
from itbench.measures.arrays import FloatArray
from itbench.report.card import Card
from itbench.report.plotting import layout
from itbench.report.plotting.row_styles import get_row_styles
from itbench.report.plotting.style import COLOURS, WIDTH, LineStyle, format_label
from itbench.report.rows import COLOURED_GROUPS, Row

ACCURACY_LABEL = "accuracy (normalised)"
BAND_NOTE = f"Bands, drawn for up to {len(COLOURS)} curves in a panel, are 95% intervals."
_MAX_MARKER_COUNT = 12

Curve = Sequence[tuple[float, ...]] | FloatArray
"""Points sorted by x, each (x, value) or (x, value, low, high)."""


class Series(NamedTuple):
    name: str
    style: LineStyle
    is_shared: bool = False
    """Whether it appears in every facet."""


class CurvePanel(NamedTuple):
    title: str
    y_label: str
    curves: Mapping[Any, Curve]
    """By the key of the series."""
    levels: Mapping[Any, float] = {}
    """Values without an x coordinate, which are drawn as horizontal lines."""
    thresholds: Collection[float] = ()
    x_label: str = ""
    """Default: that of the figure."""


def get_curve(
    row: Row, condition: str | None, metric: str, probe: str = Probe.HELD_OUT
) -> FloatArray:
    """Return a stored curve's mean over seeds."""
    rows = row.curves
    rows = rows[(rows.condition == condition) & (rows.metric == metric) & (rows.probe == probe)]
    return rows.groupby("x").value.mean().dropna().reset_index().to_numpy(float)


def get_accuracy_curve(row: Row, condition: str | None, metric: str) -> FloatArray:
    """Return a curve of accuracies, rescaled so that chance is 0."""
    curve = get_curve(row, condition, metric)
    if (table := row.evidence.get_table(condition or "", "associator_accuracy")) is None:
        return curve
    return np.column_stack([curve[:, 0], (curve[:, 1] * table.shape[1] - 1) / (table.shape[1] - 1)])


def list_row_series(card: Card) -> dict[Any, Series]:
    """Return a series for each row of `card`."""
    styles = get_row_styles(card)
    return {r: Series(r.name, styles[r], r.group not in COLOURED_GROUPS) for r in card.rows}


def plot_row_curves(card: Card, panels: Sequence[CurvePanel], x_label: str) -> Figure | None:
    """Plot curves by row. Omit a panel with only the reference recordings, which every run has."""
    panels = [p._replace(curves={r: c for r, c in p.curves.items() if len(c)}) for p in panels]
    panels = [p for p in panels if not all(row.is_reference for row in p.curves)]
    return plot_curves(list_row_series(card), panels, x_label) if panels else None


def plot_curves(
    all_series: Mapping[Any, Series],
    panels: Sequence[CurvePanel],
    x_label: str,
    *,
    panel_height: float = 2.1,
    allows_facets: bool = True,
) -> Figure:
    """Draw `panels`, with a legend in the order of `all_series`.

    Many series are divided among facets, each with all the panels and the shared series.
    """
    used = {key for panel in panels for key in (*panel.curves, *panel.levels)}
    keys = [key for key in all_series if key in used]
    shared = [key for key in keys if all_series[key].is_shared]
    own = [key for key in keys if key not in shared]
    groups = layout.partition_series(own) if allows_facets else [own]
    legends = [[all_series[key][:2] for key in group] for group in (*groups, shared)]
    if is_faceted := len(groups) > 1:
        figure, facets = layout.create_facets(len(panels), legends[:-1], legends[-1])
    else:
        legend = [all_series[key][:2] for key in keys]
        figure, all_axes = layout.create_panels(len(panels), legend, panel_height=panel_height)
        facets = [all_axes]
    accuracies = (c for p in panels if p.y_label == ACCURACY_LABEL for c in p.curves.values())
    lowest_accuracy = min([-0.05, *(point[1] for curve in accuracies for point in curve)])
    for facet, group in zip(facets, groups, strict=True):
        styles = {key: all_series[key].style for key in (*group, *shared)}
        for axes, panel in zip(facet, panels, strict=True):
            _draw_panel(axes, panel, styles, has_intervals=len(group) <= len(COLOURS))
            if panel.y_label == ACCURACY_LABEL:
                axes.set(ylim=(lowest_accuracy - 0.05, 1.05), yticks=[0, 0.5, 1])
        _label_panels(facet, panels, x_label if facet is facets[-1] else "", is_faceted)
    return figure


def _draw_panel(
    axes: Axes, panel: CurvePanel, styles: Mapping[Any, LineStyle], has_intervals: bool
) -> None:
    for key, style in styles.items():
        if key in panel.levels:
            axes.axhline(panel.levels[key], 0.03, 0.97, **style)
        if not len(curve := panel.curves.get(key, ())):
            continue
        xs, values, *bounds = np.transpose(curve)
        is_joined = style.get("linestyle") != "none"
        step = len(xs) // 6 if is_joined and len(xs) > _MAX_MARKER_COUNT else 1
        axes.plot(xs, values, markevery=step, **style)
        if bounds and not (is_joined and len(xs) > 1):
            axes.vlines(xs, bounds[0], bounds[1], style["color"], linewidth=0.8)
        elif bounds and has_intervals:
            axes.fill_between(xs, *bounds, color=style["color"], alpha=0.12, linewidth=0)
    for threshold in panel.thresholds:
        axes.axhline(threshold, color="#999999", linewidth=0.6, zorder=1)


def _label_panels(
    facet: Sequence[Axes], panels: Sequence[CurvePanel], x_label: str, is_faceted: bool
) -> None:
    """Wrap the labels to the panels' width, and omit those that repeat a neighbour's."""
    column_count = layout.count_columns(len(facet), is_faceted)
    width, size = WIDTH / column_count - (0.3 if is_faceted else 0.5), layout.LABEL_FONT_SIZE
    for index, (axes, panel) in enumerate(zip(facet, panels, strict=True)):
        axes.set_title(layout.wrap_text(format_label(panel.title, 70), width), size=size, pad=3)
        if panel.x_label or index + column_count >= len(panels):
            axes.set_xlabel(layout.wrap_text(panel.x_label or x_label, width), size=size)
        if index % column_count == 0 or panel.y_label != panels[index - 1].y_label:
            axes.set_ylabel(layout.wrap_text(panel.y_label, 1 if is_faceted else 1.7), size=size)
        elif is_faceted and panel.y_label == ACCURACY_LABEL:
            axes.tick_params("y", labelleft=False)

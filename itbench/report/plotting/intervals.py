"""Interval plots: a line for each row, with a point and its interval in each panel."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from math import isnan, nan
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from itbench.measures.intervals import Estimate
from itbench.report.card import Card
from itbench.report.plotting import layout
from itbench.report.plotting.row_styles import get_row_styles
from itbench.report.plotting.style import WIDTH, format_label
from itbench.report.rows import Row, RowGroup
from itbench.report.text import to_plain_text

Point = tuple[float, float, float]
"""Value, low and high."""
MISSING_POINT = (nan, nan, nan)
INTERVAL_NOTE = "Bars are 95% intervals."
_MAX_PANELS_IN_ROW, _MAX_NAME_LENGTH = 8, 40
_MAX_LAYER_COUNT = 40


class IntervalLine(NamedTuple):
    name: str
    row: Row
    points: Sequence[Point]
    """One for each panel."""
    is_connected: bool = True
    """Whether `connect_layers` joins it to the other lines of its row."""


class IntervalPlot(NamedTuple):
    figure: Figure
    panels: list[Axes]
    lines: list[IntervalLine]
    """Those that were drawn, from the top."""


def convert_to_point(estimate: Estimate | None) -> Point:
    return (estimate.value, *estimate.interval) if estimate else MISSING_POINT


def get_criterion_point(row: Row, name: str) -> Point:
    """Return the stored value and interval of a criterion, if it can be compared."""
    criterion = row.criteria.get(name)
    if criterion is None or not row.is_comparable(criterion):
        return MISSING_POINT
    return criterion.value, criterion.low, criterion.high


def list_plotted_layers(card: Card, row: Row) -> list[str]:
    """Return the layers of `row`'s model that get a line: on a card with many, only IT's.

    The figure `depth` has the others.
    """
    rows = (each for each in card.first_layer_rows if each.group != RowGroup.REFERENCE_MODELS)
    is_crowded = sum(len(each.subject.layers) for each in rows) > _MAX_LAYER_COUNT
    return list(row.subject.it_layers if is_crowded else row.subject.layers)


def plot_intervals(
    card: Card, lines: Sequence[IntervalLine], titles: Sequence[str], label: str
) -> IntervalPlot | None:
    """Return None if only the reference recordings, which every run has, were measured."""
    lines = [line for line in lines if not all(isnan(point[0]) for point in line.points)]
    if all(line.row.is_reference for line in lines):
        return None
    if any(len(line.name) > _MAX_NAME_LENGTH for line in lines):
        lines = list(_insert_model_headings(lines))
    names = [format_label(line.name, _MAX_NAME_LENGTH) for line in lines]
    name_width = max(map(layout.measure_text_width, names))
    column_count = min(len(titles), _MAX_PANELS_IN_ROW)
    panel_width = (WIDTH - name_width - 0.2) / column_count - 0.12
    titles = [layout.wrap_text(format_label(title, 60), panel_width) for title in titles]
    title_height = 0.14 * max(title.count("\n") + 1 for title in titles)
    height = layout.LINE_HEIGHT * len(lines) + title_height + 0.65
    figure, panels = layout.create_panels(len(titles), (), column_count, height)
    styles, positions = get_row_styles(card), range(len(lines))
    for index, (axes, title) in enumerate(zip(panels, titles, strict=True)):
        axes.set_title(title, size=layout.LABEL_FONT_SIZE)
        axes.set(yticks=[], ylim=(len(lines) - 0.4, -0.6))
        if index % column_count == 0:
            axes.set_yticks(positions, names, size=layout.LABEL_FONT_SIZE)
            axes.tick_params("y", length=0)
            for tick_label, line in zip(axes.get_yticklabels(), lines, strict=True):
                if all(point is MISSING_POINT for point in line.points):
                    tick_label.set_fontstyle("italic")
        axes.spines.left.set_visible(False)
        transform = axes.get_yaxis_transform()
        axes.hlines(positions, 0, 1, "#e4e4e4", linewidth=0.4, transform=transform, zorder=1)
        values, lows, highs = zip(*(line.points[index] for line in lines), strict=True)
        colours = [styles[line.row]["color"] for line in lines]
        axes.hlines(positions, lows, highs, colours, linewidth=1)
        for y, (line, value) in enumerate(zip(lines, values, strict=True)):
            axes.plot(value, y, markersize=4.5, **styles[line.row])
    figure.supxlabel(label, x=0.5 + name_width / WIDTH / 2, size=8)
    return IntervalPlot(figure, panels, lines)


def _insert_model_headings(lines: Sequence[IntervalLine]) -> Iterator[IntervalLine]:
    """Give the model's name its own line, above the layers' lines that would each repeat it."""
    for row, group in groupby(lines, lambda line: line.row):
        layers = list(group)
        prefix = f"{row.aliases.get((), to_plain_text(row.key.model))} "
        if len(layers) > 1 and all(line.name.startswith(prefix) for line in layers):
            yield IntervalLine(row.model_name, row, [MISSING_POINT] * len(layers[0].points), False)
            names = (
                line.name.removeprefix(prefix).removesuffix(f" [{row.tag}]") for line in layers
            )
            layers = [line._replace(name=name) for line, name in zip(layers, names, strict=True)]
        yield from layers


def connect_layers(card: Card, plot: IntervalPlot) -> None:
    """Join the points of the lines that share a row of the card."""
    for index, axes in enumerate(plot.panels):
        for row in dict.fromkeys(line.row for line in plot.lines):
            lines = ((y, line) for y, line in enumerate(plot.lines) if line.is_connected)
            xs = {y: line.points[index][0] for y, line in lines if line.row is row}
            colour = get_row_styles(card)[row]["color"]
            axes.plot(list(xs.values()), list(xs), color=colour, linewidth=0.7)


def plot_criteria(
    titles: Mapping[str, str],
    label: str,
    card: Card,
    format_axes: Callable[[Axes, str], None] = lambda axes, name: set_unit_range(axes),
) -> Figure | None:
    """Plot the criteria named by the keys of `titles`, each with its threshold."""
    names = [n for n in titles if any(r.is_comparable(r.criteria.get(n)) for r in card.rows)]
    lines = [IntervalLine(r.name, r, [get_criterion_point(r, n) for n in names]) for r in card.rows]
    if not (plot := plot_intervals(card, lines, [titles[name] for name in names], label)):
        return None
    for name, axes in zip(names, plot.panels, strict=True):
        format_axes(axes, name)
        if bounds := get_shared_bounds(card, name):
            _draw_threshold(axes, *bounds)
    return plot.figure


def get_shared_bounds(card: Card, name: str) -> tuple[float | None, float | None] | None:
    """Return a criterion's minimum and maximum, if all the card's models had the same ones."""
    rows = card.select_rows(RowGroup.MODELS, RowGroup.RECORDINGS) or card.rows
    thresholds = [row.criteria[name].threshold for row in rows if name in row.criteria]
    bounds = {(threshold.minimum, threshold.maximum) for threshold in thresholds}
    return bounds.pop() if len(bounds) == 1 else None


def _draw_threshold(axes: Axes, minimum: float | None, maximum: float | None) -> None:
    for bound in (bound for bound in (minimum, maximum) if bound is not None):
        axes.axvline(bound, color="#555555", linewidth=0.6, linestyle="--", zorder=1)
    left, right = axes.get_xlim()
    span = left if minimum is None else minimum, right if maximum is None else maximum
    axes.axvspan(*span, color="#e8f1f8", linewidth=0, zorder=0)
    axes.set_xlim(left, right)


def set_unit_range(axes: Axes) -> None:
    """Show at least 0 to 1 on the x axis, and at most -1 to 2: a ratio of noise is unbounded."""
    low, high = axes.dataLim.intervalx
    axes.set_xlim(min(-0.08, max(low, -1) - 0.05), max(1.08, min(high, 2) + 0.05))
    if axes.get_xlim()[1] - axes.get_xlim()[0] < 1.8:
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])


def set_log_range(axes: Axes, values: Sequence[float]) -> None:
    """Show `values`, which are at most 1, on a logarithmic x axis."""
    axes.set_xlim(min([0.12, *(value for value in values if value > 0)]) / 1.6, 1.2)
    axes.set_xscale("log")
    is_sparse = axes.get_xlim()[0] > 0.008 and axes.get_position().width > 0.3
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if is_sparse else (1,), numticks=5))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))

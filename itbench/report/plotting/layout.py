"""Figures of one width, with a grid of panels and a legend, placed by constrained layout."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import ceil
from textwrap import TextWrapper
from typing import TypeVar

from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from itbench.report.plotting.style import COLOURS, WIDTH, LineStyle, format_label

LINE_HEIGHT = 0.16
"""Inches from one line of text to the next."""
LABEL_FONT_SIZE = 7.5
_LEGEND_HANDLE_WIDTH = 0.6
_FACET_HEIGHT, _MAX_FACET_COLUMNS = 1.6, 6
_MAX_SERIES_IN_ONE_FACET = 7
_Series = TypeVar("_Series")

Legend = Sequence[tuple[str, LineStyle]]


def create_figure(height: float) -> Figure:
    """Return a figure with `height` inches to draw in, and space for `add_credit`."""
    return Figure(figsize=(WIDTH, height + LINE_HEIGHT), layout="constrained")


def create_panels(
    count: int, legend: Legend = (), column_count: int | None = None, panel_height: float = 2.1
) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` axes above a legend."""
    column_count = column_count or count_columns(count)
    row_count = ceil(count / column_count)
    figure = create_figure(row_count * panel_height + _compute_legend_height(legend))
    grid = figure.add_gridspec(row_count, column_count)
    panels = [figure.add_subplot(grid[index]) for index in range(count)]
    for axes in panels:
        _limit_tick_count(axes)
    _add_legend(figure, legend)
    return figure, panels


def create_facets(
    count: int, legends: Sequence[Legend], shared_legend: Legend
) -> tuple[Figure, list[list[Axes]]]:
    """Return a figure that repeats `count` axes above each of `legends`, on the same scales."""
    column_count = count_columns(count, is_faceted=True)
    row_count = ceil(count / column_count)
    heights = [row_count * _FACET_HEIGHT + _compute_legend_height(each) for each in legends]
    heights[-1] += 2 * LINE_HEIGHT  # the x labels
    heights += [_compute_legend_height(shared_legend) + 0.1]
    figure = create_figure(sum(heights))
    parts = figure.add_gridspec(len(heights), height_ratios=heights, hspace=0)
    *subfigures, footer = (figure.add_subfigure(parts[index]) for index in range(len(heights)))
    facets: list[list[Axes]] = []
    for subfigure, legend in zip(subfigures, legends, strict=True):
        grid = subfigure.add_gridspec(row_count, column_count)
        shared = facets[0] if facets else [None] * count
        facets.append(
            [subfigure.add_subplot(grid[i], sharex=x, sharey=x) for i, x in enumerate(shared)]
        )
        _add_legend(subfigure, legend)
    for axes in facets[0]:
        _limit_tick_count(axes)
        if column_count > 4:
            axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    _add_legend(footer, shared_legend)
    return figure, facets


def partition_series(series: Sequence[_Series]) -> list[Sequence[_Series]]:
    """Return one group, or the fewest even groups in which consecutive series differ in colour."""
    count = 1 if len(series) <= _MAX_SERIES_IN_ONE_FACET else ceil(len(series) / len(COLOURS))
    starts = [ceil(index * len(series) / count) for index in range(count + 1)]
    return [series[start:end] for start, end in pairwise(starts)]


def count_columns(panel_count: int, is_faceted: bool = False) -> int:
    if is_faceted:
        return ceil(panel_count / ceil(panel_count / _MAX_FACET_COLUMNS))
    return 4 if panel_count > 6 else 2 if panel_count == 4 else min(panel_count, 3)


def _add_legend(figure: FigureBase, legend: Legend) -> None:
    if legend:
        figure.legend(
            [Line2D([], [], **line_style) for _, line_style in legend],
            _list_legend_names(legend),
            loc="outside lower center",
            ncols=_count_legend_columns(legend),
            handlelength=2.8,
            fontsize=LABEL_FONT_SIZE,
        )


def _list_legend_names(legend: Legend) -> list[str]:
    return [format_label(name, 38) for name, _ in legend]


def _count_legend_columns(legend: Legend) -> int:
    name_width = max(map(measure_text_width, _list_legend_names(legend)), default=0)
    return max(1, min(4, int(WIDTH / (_LEGEND_HANDLE_WIDTH + name_width))))


def _compute_legend_height(legend: Legend) -> float:
    return LINE_HEIGHT * ceil(len(legend) / _count_legend_columns(legend))


def _limit_tick_count(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))


def add_credit(figure: Figure, text: str) -> None:
    """Write the image sources and warnings on the figure, which may be copied by itself."""
    if text and not figure.get_suptitle():
        figure.suptitle(wrap_text(text, WIDTH, 6), x=0.99, ha="right", size=6, color="#555555")


def measure_text_width(text: str, font_size: float = LABEL_FONT_SIZE) -> float:
    """Return the width of one line of text, in inches."""
    font = FontProperties(size=font_size)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def wrap_text(text: str, width: float, font_size: float = LABEL_FONT_SIZE) -> str:
    """Insert line breaks so that `text` fits in `width` inches."""
    ratio = width / max(measure_text_width(text, font_size), 1e-6)
    return text if ratio >= 1 else _NameWrapper(max(8, int(0.88 * ratio * len(text)))).fill(text)


class _NameWrapper(TextWrapper):
    """Also breaks lines after the separators in a name such as hf:model=org/name."""

    wordsep_re = re.compile(r"( +|(?<=[/:,=])|(?<=\w-))")

"""Criteria against a parameter, where the card holds one model at several of its values."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itbench.core.hooks import hookimpl
from itbench.core.specs import FigureSpec
from itbench.report.card import Card
from itbench.report.plotting.curves import draw_level
from itbench.report.plotting.intervals import INTERVAL_NOTE
from itbench.report.plotting.layout import create_panels, measure_text_width
from itbench.report.plotting.row_styles import create_legend
from itbench.report.plotting.style import LineStyle, format_label, get_series_style
from itbench.report.rows import (
    Row,
    RowGroup,
    describe_renamed_series,
    format_tags,
    split_into_curves,
)

_PANEL_LABELS = {
    "view": ("invariance: view", "one-view accuracy"),
    "position": ("invariance: position", "one-view accuracy"),
    "size": ("invariance: size", "one-view accuracy"),
    "rotation": ("invariance: rotation", "one-view accuracy"),
    "combined": ("invariance: combined", "one-view accuracy"),
    "familiar_view": ("trained objects: view", "one-view accuracy"),
    "population_sparseness": ("sparseness: population", "sparseness a"),
    "single_cell_bits": ("sparseness: single cells", "bits"),
    "scrambled_drop": ("configuration: scrambled", "further loss of preference"),
    "parts_drop": ("configuration: parts", "further loss of preference"),
    "faces": ("identity: faces", "accuracy"),
}
_MAX_TICK_LABELS_WIDTH = 1.7
"""Inches. Labels that together are wider than a panel are rotated."""
Series = Sequence[Row]
"""Rows with the same stimuli that differ only in the swept parameter."""


def plot_sweeps(card: Card) -> dict[str, Figure]:
    """Return a figure for each model and swept parameter, by title."""
    rows_by_model: dict[tuple[Any, ...], list[Row]] = {}
    for row in card.select_rows(RowGroup.MODELS, RowGroup.IMAGE_CONTROLS):
        rows_by_model.setdefault((row.design, row.subject.name), []).append(row)
    figures = {}
    for (_, model), rows in rows_by_model.items():
        for parameter in rows[0].subject.parameters:
            groups: dict[tuple[str, str], list[Row]] = {}
            for row in rows:
                others = {k: v for k, v in row.subject.parameters.items() if k != parameter}
                groups.setdefault((row.key.layer, repr(sorted(others.items()))), []).append(row)
            all_series = [s for group in groups.values() for s in _split_sweep(group, parameter)]
            if figure := _plot_sweep(card, parameter, all_series):
                figures[f"{model} against {parameter} {format_tags(rows)}".strip()] = figure
    return figures


def _split_sweep(rows: Sequence[Row], parameter: str) -> list[list[Row]]:
    """Only numbers are joined by a line. Text may name weights, which a fingerprint covers."""
    is_numeric = all(type(value) in (int, float) for value in _list_values(rows, parameter))
    return split_into_curves(
        rows,
        lambda row: repr(row.subject.parameters.get(parameter)),
        lambda subject: subject.fingerprint if is_numeric else None,
    )


def _list_values(rows: Sequence[Row], parameter: str) -> list[Any]:
    values = (row.subject.parameters.get(parameter) for row in rows)
    return list({repr(value): value for value in values}.values())


def _select_measured(rows: Sequence[Row], name: str) -> list[Row]:
    return [row for row in rows if row.is_comparable(row.criteria.get(name))]


def _plot_sweep(card: Card, parameter: str, all_series: Sequence[Series]) -> Figure | None:
    names = [
        name
        for name in _PANEL_LABELS
        if any(len(_list_values(_select_measured(s, name), parameter)) > 1 for s in all_series)
    ]
    if not names:
        return None
    swept = [row for series in all_series for row in series]
    values = _list_values(swept, parameter)
    is_numeric = all(type(value) in (int, float) for value in values)
    positions = {repr(v): float(v) if is_numeric else index for index, v in enumerate(values)}
    others = card.select_rows(RowGroup.REAL_IT, RowGroup.IMAGE_CONTROLS)
    levels = {
        name: [
            row
            for row in _select_measured(others, name)
            if row not in swept and _has_comparable_images(row, swept[0], name)
        ]
        for name in names
    }
    unordered = {} if is_numeric else {"linestyle": "none"}
    legend = [
        (_describe_series(series, all_series, parameter), get_series_style(index) | unordered)
        for index, series in enumerate(all_series)
    ]
    level_legend = create_legend(card, {row for rows in levels.values() for row in rows})
    labels = [] if is_numeric else [_label_value(swept, parameter, value) for value in values]
    label_width = max(map(measure_text_width, labels), default=0)
    is_rotated = label_width * len(labels) > _MAX_TICK_LABELS_WIDTH
    height = 2.1 + label_width * is_rotated
    figure, panels = create_panels(len(names), [*legend, *level_legend], panel_height=height)
    for axes, name in zip(panels, names, strict=True):
        for series, (_, line_style) in zip(all_series, legend, strict=True):
            rows = _select_measured(series, name)
            xs = {row: positions[repr(row.subject.parameters.get(parameter))] for row in rows}
            _draw_series(axes, name, xs, line_style)
        for row in levels[name]:
            draw_level(card, axes, row, row.criteria[name].value)
        title, unit = _PANEL_LABELS[name]
        axes.set(title=title, xlabel=format_label(parameter, 24), ylabel=unit)
        if not is_numeric:
            axes.set_xlim(-0.5, len(values) - 0.5)
            axes.set_xticks(range(len(values)), labels, rotation=90 * is_rotated)
        elif min(values) > 0 and max(values) / min(values) > 30:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
    return figure


def _label_value(rows: Sequence[Row], parameter: str, value: Any) -> str:
    """Return the new name of the only model that has `value`, or else the value's last part."""
    names = {r.aliases.get(()) for r in rows if r.subject.parameters.get(parameter) == value}
    name = names.pop() if len(names) == 1 else None
    return format_label(name or str(value).rpartition("/")[2], 24)


def _has_comparable_images(row: Row, swept: Row, name: str) -> bool:
    """A recording is always drawn, for scale; a control only if it saw the same images."""
    role = row.criteria[name].record.condition
    return row.get_image_digest(role) in (None, swept.get_image_digest(role))


def _describe_series(series: Series, all_series: Sequence[Series], parameter: str) -> str:
    """Return the model's name, with whatever distinguishes this series from the others."""
    if name := describe_renamed_series(series):
        return name
    row, first_rows = series[0], [other[0] for other in all_series]
    words = [row.subject.name, row.key.layer * (len(row.subject.it_layers) > 1)]
    words += [
        f"{key}={value}"
        for key, value in row.subject.parameters.items()
        if key != parameter and len(_list_values(first_rows, key)) > 1
    ]
    return " ".join(filter(None, [*words, format_tags(series)]))


def _draw_series(axes: Axes, name: str, positions: dict[Row, float], style: LineStyle) -> None:
    rows = sorted(positions, key=positions.__getitem__)
    xs, criteria = [positions[row] for row in rows], [row.criteria[name] for row in rows]
    axes.plot(xs, [criterion.value for criterion in criteria], **style)
    lows, highs = [c.low for c in criteria], [c.high for c in criteria]
    axes.vlines(xs, lows, highs, style["color"], linewidth=0.8)


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    spec = FigureSpec(
        "sweep",
        "Sweeps",
        f"{INTERVAL_NOTE} Accuracies are normalised. Horizontal lines are for scale.",
        plot_sweeps,
        conditions=["turntable", "faces"],
        order=90,
    )
    return [spec]

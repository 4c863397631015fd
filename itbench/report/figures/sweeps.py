"""Criteria against a parameter, where the card holds one model at several of its values."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.report.card import Card
from itbench.report.plotting import curves
from itbench.report.plotting.intervals import get_criterion_point
from itbench.report.plotting.layout import measure_text_width
from itbench.report.plotting.style import format_label, get_series_style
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
    "population_sparseness": ("sparseness: population", "sparseness a"),
    "single_cell_bits": ("sparseness: single cells", "bits"),
    "arrangement": ("configuration: arrangement", "accuracy"),
    "faces": ("identity: faces", "accuracy"),
}
_MAX_TICK_LABELS_WIDTH = 1.7
"""Inches. Labels that together are wider than a panel are rotated."""
Sweep = Sequence[Row]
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


def _plot_sweep(card: Card, parameter: str, all_series: Sequence[Sweep]) -> Figure | None:
    swept = [row for series in all_series for row in series]
    values = _list_values(swept, parameter)
    is_numeric = all(type(value) in (int, float) for value in values)
    positions = {repr(v): float(v) if is_numeric else index for index, v in enumerate(values)}
    xs = {row: positions[repr(row.subject.parameters.get(parameter))] for row in swept}
    others = [r for r in card.select_rows(RowGroup.REAL_IT, RowGroup.IMAGE_CONTROLS) if r not in xs]
    panels = []
    for name, labels in _PANEL_LABELS.items():
        rows = [row for row in card.rows if row.is_comparable(row.criteria.get(name))]
        points = {row: get_criterion_point(row, name) for row in rows}
        lines = [
            sorted((xs[r], *points[r]) for r in series if r in points) for series in all_series
        ]
        if any(len(line) > 1 for line in lines):
            levels = {
                r: points[r][0]
                for r in others
                if r in points and _has_comparable_images(r, swept[0], name)
            }
            panels.append(curves.CurvePanel(*labels, dict(enumerate(lines)), levels))
    if not panels:
        return None
    unordered = {} if is_numeric else {"linestyle": "none"}
    legend = {
        index: curves.Series(
            _describe_series(series, all_series, parameter), get_series_style(index) | unordered
        )
        for index, series in enumerate(all_series)
    }
    ticks = [] if is_numeric else [_label_value(swept, parameter, value) for value in values]
    tick_width = max(map(measure_text_width, ticks), default=0)
    is_rotated = tick_width * len(ticks) > _MAX_TICK_LABELS_WIDTH
    figure = curves.plot_curves(
        legend | curves.list_row_series(card),
        panels,
        format_label(parameter, 24),
        panel_height=2.1 + tick_width if is_rotated else 2.1,
        allows_facets=is_numeric,
    )
    for axes in figure.axes:
        if not is_numeric:
            axes.set_xlim(-0.5, len(values) - 0.5)
            axes.set_xticks(range(len(values)), ticks, rotation=90 if is_rotated else 0)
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


def _describe_series(series: Sweep, all_series: Sequence[Sweep], parameter: str) -> str:
    """Return the model's name, with whatever distinguishes this series from the others."""
    if name := describe_renamed_series(series):
        return name
    row, first_rows = series[0], [other[0] for other in all_series]
    words = [row.subject.name, row.key.layer if len(row.subject.it_layers) > 1 else ""]
    words += [
        f"{key}={value}"
        for key, value in row.subject.parameters.items()
        if key != parameter and len(_list_values(first_rows, key)) > 1
    ]
    return " ".join(filter(None, [*words, format_tags(series)]))


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    spec = FigureSpec(
        "sweep",
        "Sweeps",
        f"{curves.BAND_NOTE} Accuracies are normalised. Horizontal lines are for scale.",
        plot_sweeps,
        conditions=["turntable", "faces"],
        order=90,
    )
    return [spec]

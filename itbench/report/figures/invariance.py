"""Figures of invariance: each transform's accuracy, and its decline with distance."""

from functools import partial

from matplotlib.figure import Figure

from itbench.core.protocol import TRANSFORMS
from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.report.card import Card
from itbench.report.plotting import curves
from itbench.report.plotting.intervals import (
    INTERVAL_NOTE,
    IntervalLine,
    convert_to_point,
    plot_criteria,
    plot_intervals,
    set_unit_range,
)

_LABEL = "one-view accuracy (normalised)"
_TITLES = {name: name for name in ("combined", *TRANSFORMS)} | {"objects_in_clutter": "clutter"}


def plot_trained_objects(card: Card) -> Figure | None:
    rows = [row for row in card.rows if row.subject.learns]
    names = [name for name in TRANSFORMS if any(row.evidence.get_source(name) for row in rows)]
    lines = []
    for row in rows:
        estimates = (row.evidence.estimate_accuracy(name, "one_view_accuracy") for name in names)
        lines.append(IntervalLine(row.name, row, list(map(convert_to_point, estimates))))
    if not (plot := plot_intervals(card, lines, names, _LABEL)):
        return None
    for axes in plot.panels:
        set_unit_range(axes)
    return plot.figure


def plot_tolerance(card: Card) -> Figure | None:
    panels = []
    for name in TRANSFORMS:
        by_row, levels, unit = {}, {}, "steps"
        for row in card.subject_rows:
            condition = row.get_criterion_condition(name)
            if len(curve := curves.get_accuracy_curve(row, condition, "tolerance")):
                by_row[row] = curve
                unit = record.unit if (record := row.get_condition(condition or "")) else unit
            elif row.is_comparable(row.criteria.get(name)):
                levels[row] = row.criteria[name].value
        panel = curves.CurvePanel(name, curves.ACCURACY_LABEL, by_row, levels)
        panels.append(panel._replace(x_label=f"distance ({unit})"))
    return curves.plot_row_curves(card, panels, "")


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    return [
        FigureSpec(
            "invariance",
            "invariance",
            "Accuracy after learning each object from one image; in clutter, from eight. "
            f"{INTERVAL_NOTE} Shading meets the criterion.",
            partial(plot_criteria, _TITLES, _LABEL),
            title="Each transform",
            conditions=["turntable"],
            order=10,
        ),
        FigureSpec(
            "familiar",
            "invariance",
            "The paper's design: a fresh network is trained on the test objects for each "
            f"transform. It decides no verdict. {INTERVAL_NOTE}",
            plot_trained_objects,
            title="Trained objects",
            conditions=TRANSFORMS,
            order=11,
        ),
        FigureSpec(
            "tolerance",
            "invariance",
            "One-view accuracy against the distance between the training image and the test "
            "image. A flat, high curve is invariance. Recordings, on their own stimuli, are "
            "horizontal lines.",
            plot_tolerance,
            title="Tolerance curves",
            conditions=["turntable"],
            order=11,
        ),
    ]

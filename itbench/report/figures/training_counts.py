"""Accuracy against the number of training images, for each series of conditions."""

from functools import partial
from math import isnan

from matplotlib.figure import Figure

from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.report.card import Card
from itbench.report.plotting.curves import ACCURACY_LABEL, CurvePanel, plot_row_curves
from itbench.report.rows import Row

_READOUTS = {"associator_accuracy": "pattern associator", "svm_accuracy": "linear SVM"}


def plot_series(series: str, x_label: str, recording_role: str, card: Card) -> Figure | None:
    panels, counts = [], set[float]()
    recordings = [row for row in card.rows if row.subject.recorded]
    for metric, title in _READOUTS.items():
        all_curves = {row: _get_series_curve(row, series, metric) for row in card.subject_rows}
        curves = {row: curve for row, curve in all_curves.items() if len(curve)}
        for index, (row, curve) in enumerate(curves.items()):
            counts.update(count for count, _ in curve)
            spread = min(1.6, 0.2 * len(curves))  # so that equal values do not hide each other
            offset = spread * (index - (len(curves) - 1) / 2) / len(curves)
            curves[row] = [(count + offset, value) for count, value in curve]
        levels = {
            row: row.evidence.estimate_accuracy(recording_role, metric).value
            for row in recordings
            if recording_role in row.subject.roles
        }
        panels.append(CurvePanel(title, ACCURACY_LABEL, curves, levels))
    figure = plot_row_curves(card, panels, x_label)
    for axes in figure.axes if figure else ():
        axes.set(xticks=sorted(counts), xlim=(min(counts) - 1, max(counts) + 1))
    return figure


def _get_series_curve(row: Row, series: str, metric: str) -> list[tuple[float, float]]:
    accuracies = {
        record.training_count: row.evidence.estimate_accuracy(name, metric).value
        for name, record in row.run.metadata.conditions.items()
        if record.series == series and not row.subject.recorded
    }
    return sorted((count, value) for count, value in accuracies.items() if not isnan(value))


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    return [
        FigureSpec(
            "views",
            "invariance",
            "Readouts that learn from all the training views. They can make even pixels look "
            "invariant, and so do not decide this verdict. A run with --full has 4, 9 and 18 "
            "views. Recordings, on their own stimuli, are horizontal lines.",
            partial(plot_series, "views", "training views of each object", "view"),
            title="Accuracy against training views",
            conditions=["views"],
            order=12,
        ),
        FigureSpec(
            "categories",
            "identity",
            "Decoding of two categories, for contrast with decoding of individuals. It decides "
            "no verdict. A run with --full has 5, 15 and 30 images.",
            partial(plot_series, "exemplars", "training images of each class", ""),
            title="Categories",
            conditions=["exemplars"],
            order=49,
        ),
    ]

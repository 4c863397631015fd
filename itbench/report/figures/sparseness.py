"""Figures of the code: its sparseness, and its information against the cell count."""

from math import isnan

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from itbench.core.names import Role
from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.report.card import Card
from itbench.report.plotting import curves, intervals
from itbench.report.rows import RowGroup


def plot_sparseness(card: Card) -> Figure | None:
    titles = {
        "population_sparseness": "population: across cells",
        "lifetime_sparseness": "lifetime: across images",
    }
    label = "sparseness a, log scale (left: sparser; 1: all rates equal)"

    def format_axes(axes: Axes, name: str) -> None:
        values = {row: intervals.get_criterion_point(row, name)[0] for row in card.rows}
        intervals.set_log_range(axes, list(values.values()))
        recorded = [values[r] for r in card.select_rows(RowGroup.REAL_IT) if not isnan(values[r])]
        if recorded:
            span = min(recorded), max(recorded)
            axes.axvspan(*span, color="#f0e442", alpha=0.45, linewidth=0, zorder=0)

    return intervals.plot_criteria(titles, label, card, format_axes)


def plot_information(card: Card) -> Figure | None:
    bits, accuracies = {}, {}
    for row in card.subject_rows:
        condition = row.get_criterion_condition("few_cells_accuracy")
        bits[row] = curves.get_curve(row, condition, "bits_by_cells")
        accuracies[row] = curves.get_accuracy_curve(row, condition, "accuracy_by_cells")
    panels = [
        curves.CurvePanel("information", "bits, minus the null", bits),
        curves.CurvePanel("decoding", curves.ACCURACY_LABEL, accuracies),
    ]
    figure = curves.plot_row_curves(card, panels, "cells read (log scale)")
    for axes in figure.axes if figure else ():
        axes.set_xscale("log")
        axes.set_xticks([1, 2, 5, 14, 50], ["1", "2", "5", "14", "50"])
        axes.xaxis.set_minor_locator(NullLocator())
    return figure


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    return [
        FigureSpec(
            "sparseness",
            "sparseness",
            "Blue shading meets the criterion, and the yellow band is the range of the recorded "
            f"neurons. {intervals.INTERVAL_NOTE}",
            plot_sparseness,
            title="Distance from real IT",
            conditions=[Role.NOVEL_CODING, Role.FAMILIAR_CODING],
            order=20,
        ),
        FigureSpec(
            "information",
            "sparseness",
            "Cells are sampled at random. In a distributed code, each adds to the others. The "
            "ceiling in bits depends on the numbers of objects and of held-out images, which "
            "differ for recordings.",
            plot_information,
            title="Information against cells",
            conditions=[Role.NOVEL_CODING, Role.FAMILIAR_CODING],
            order=21,
        ),
    ]

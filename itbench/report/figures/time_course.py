"""Scores against time, for the models whose responses have time bins."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from itbench.core.names import Role, TimeUnit
from itbench.core.protocol import TIME_SUFFIX
from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.report.card import Card
from itbench.report.plotting import curves
from itbench.report.rows import Row

_AXIS_LABELS = {TimeUnit.STEP: "time step", TimeUnit.MILLISECOND: "time (ms)"}
_PANELS = {
    "associator_accuracy": ("Associator", curves.ACCURACY_LABEL),
    "one_view_accuracy": ("One view", curves.ACCURACY_LABEL),
    "population_sparseness": ("Population sparseness", "sparseness"),
    "single_cell_bits": ("Single cells", "information (bits)"),
}


def plot_time_courses(card: Card) -> dict[str, Figure]:
    """Return a figure for each unit of time, since steps and milliseconds cannot share an axis."""
    figures = {}
    for unit, x_label in _AXIS_LABELS.items():
        rows = [row for row in card.rows if row.subject.time_unit == unit]
        panels = [_create_panel(rows, metric) for metric in _PANELS]
        if not (figure := curves.plot_row_curves(card, panels, x_label)):
            continue
        windows = {tuple(row.subject.window or ()) for row in rows}
        for axes in figure.axes:
            if unit == TimeUnit.STEP:
                axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
            if len(windows) == 1:  # a step is drawn at its index, not at its centre
                start, end = (time - 0.5 * (unit == TimeUnit.STEP) for time in min(windows))
                axes.axvspan(start, end, color="black", alpha=0.06, linewidth=0, zorder=0)
        figures[f"Scores against {x_label}"] = figure
    return figures


def _create_panel(rows: list[Row], metric: str) -> curves.CurvePanel:
    title, y_label = _PANELS[metric]
    get_curve = curves.get_accuracy_curve if y_label == curves.ACCURACY_LABEL else curves.get_curve
    by_row = {row: get_curve(row, _get_condition(row), metric + TIME_SUFFIX) for row in rows}
    return curves.CurvePanel(title, y_label, by_row)


def _get_condition(row: Row) -> str | None:
    roles = row.subject.roles
    return roles.get(Role.NOVEL_CODING) or roles.get(Role.FAMILIAR_CODING)


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    spec = FigureSpec(
        "time-course",
        "Time",
        "Each point is scored by itself, with its own readout, on a sample of up to 4,096 units. "
        "Shading marks the window of the card's scores, where all models share it.",
        plot_time_courses,
        conditions=[Role.NOVEL_CODING, Role.FAMILIAR_CODING],
        order=71,
    )
    return [spec]

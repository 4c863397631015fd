"""Three scores for each layer of each model."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from itbench.core.evidence import Evidence
from itbench.core.names import Role
from itbench.core.specs import FigureSpec
from itbench.core.subject import RowKey
from itbench.discovery.hooks import hookimpl
from itbench.report.card import Card
from itbench.report.plotting import intervals


def plot_layers(card: Card) -> Figure | None:
    titles = ["one-view accuracy (normalised)", "population sparseness (log)", "single-cell bits"]
    label = "measured on the condition of the sparseness criteria"
    if not (plot := intervals.plot_intervals(card, list(_iter_layer_lines(card)), titles, label)):
        return None
    intervals.connect_layers(card, plot)
    intervals.set_unit_range(plot.panels[0])
    intervals.set_log_range(plot.panels[1], [line.points[1][0] for line in plot.lines])
    return plot.figure


def _iter_layer_lines(card: Card) -> Iterator[intervals.IntervalLine]:
    indices = {run: run.details.groupby(list(RowKey._fields)).indices for run in card.runs}
    for row in card.first_layer_rows:
        condition = row.get_criterion_condition("population_sparseness") or ""
        for layer in intervals.list_plotted_layers(card, row):
            details = row.run.details.iloc[indices[row.run].get(row.key._replace(layer=layer), [])]
            evidence = Evidence(details, row.subject)
            estimates = [
                evidence.estimate_accuracy(condition, "one_view_accuracy"),
                evidence.estimate_mean(condition, "population_sparseness"),
                evidence.estimate_mean(condition, "single_cell_bits"),
            ]
            points = list(map(intervals.convert_to_point, estimates))
            yield intervals.IntervalLine(row.get_layer_name(layer), row, points)


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    spec = FigureSpec(
        "layers",
        "Layers",
        f"Each model's layers from first to last. {intervals.INTERVAL_NOTE} Recordings have their "
        "own stimuli.",
        plot_layers,
        title="Where the properties arise",
        conditions=[Role.NOVEL_CODING, Role.FAMILIAR_CODING],
        order=70,
    )
    return [spec]

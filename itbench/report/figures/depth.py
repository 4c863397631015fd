"""Each score against the depth of the layer."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil, isnan

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itbench.core.evidence import Evidence
from itbench.core.names import Role
from itbench.core.neural import NEURAL_SUITE
from itbench.core.protocol import NOVEL_ROLES
from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.properties import invariance, sparseness
from itbench.report import neural
from itbench.report.card import Card
from itbench.report.plotting import score_series
from itbench.report.plotting.intervals import convert_to_point
from itbench.report.plotting.row_styles import get_row_styles
from itbench.report.plotting.score_series import ScoreKey, Scores, ScoreSeries
from itbench.report.plotting.style import format_label
from itbench.report.rows import Row, RowGroup

_TITLE = "Scores against depth"
_PROFILE_CRITERIA = {"invariance": invariance.CRITERIA, "sparseness": sparseness.CRITERIA}
"""These include every criterion that a layer other than IT has the scores for."""
_MAX_TICK_COUNT = 12


def plot_depth(card: Card) -> Figure | dict[str, Figure] | None:
    rows = [
        row
        for row in card.first_layer_rows
        if not (row.subject.recorded or row.group == RowGroup.REFERENCE_MODELS)
        and (len(row.subject.layers) > 2 or len(row.subject.it_layers) > 1)
    ]
    all_series = []
    for row in rows:
        depths = np.linspace(0, 1, len(row.subject.layers)).tolist()
        points = list(zip(depths, _iter_layer_scores(card, row), strict=True))
        style = get_row_styles(card)[row]
        all_series.append(ScoreSeries(row.model_name, style, points, row.model_name))
    layer_lists = {tuple(row.subject.layers) for row in rows}
    shared_layers = layer_lists.pop() if len(layer_lists) == 1 else ()
    x_label = "layer" if shared_layers else "relative depth"
    format_axis = partial(_format_axis, shared_layers)
    return score_series.plot_score_series(card, all_series, x_label, format_axis, _TITLE)


def _iter_layer_scores(card: Card, row: Row) -> Iterator[Scores]:
    it_rows = {other.key: other for other in card.rows if other.run is row.run}
    details = row.run.details
    details = details[(details.model == row.key.model) & (details.control == row.key.control)]
    indices, columns = details.groupby("layer").indices, neural.list_neural_columns(card)
    for layer in row.subject.layers:
        evidence = Evidence(details.iloc[indices.get(layer, [])], row.subject)
        scores: Scores = {}
        if it_row := it_rows.get(row.key._replace(layer=layer)):
            scores = score_series.get_criterion_scores(it_row)
        elif layer in indices and row.run.metadata.has_current_protocol:
            scores = _estimate_criteria(evidence)
        yield (
            scores
            | _estimate_view_accuracy(evidence)
            | score_series.get_neural_scores(row, columns, layer)
        )


def _estimate_criteria(evidence: Evidence) -> Scores:
    return {
        ScoreKey(name, criterion.name): convert_to_point(estimate)
        for name, criteria in _PROFILE_CRITERIA.items()
        for criterion in criteria
        if not isnan((estimate := criterion.estimate(evidence)).value)
    }


def _estimate_view_accuracy(evidence: Evidence) -> Scores:
    """Return the score across views that every layer has, where it is not already a criterion."""
    subject, condition = evidence.subject, evidence.resolve_condition("view")
    is_criterion = condition == evidence.resolve_condition(NOVEL_ROLES["view"])
    estimate = evidence.estimate_accuracy(condition, "one_view_accuracy")
    if is_criterion or len(subject.it_layers) == len(subject.layers) or isnan(estimate.value):
        return {}
    return {ScoreKey("view", f"one-view accuracy on {condition}"): convert_to_point(estimate)}


def _format_axis(layers: Sequence[str], axes: Axes) -> None:
    """Name evenly spaced `layers`, if all the models have the same ones."""
    if not layers:
        axes.set_xticks([0, 0.5, 1], ["first", "", "last"])
        return
    last = len(layers) - 1
    indices = np.arange(last, -1, -ceil(len(layers) / _MAX_TICK_COUNT))[::-1]
    names = [format_label(layers[index], 18) for index in indices]
    axes.set_xticks(indices / last, names, rotation=90, size=6.5)


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    spec = FigureSpec(
        "depth",
        "Layers",
        "Each model's layers in the order in which they are computed. A score appears if at least "
        "two layers have it. Sparseness is undefined for signed layers, which have no point. "
        f"{score_series.SERIES_NOTE}",
        plot_depth,
        title=_TITLE,
        conditions=[Role.NOVEL_CODING, Role.FAMILIAR_CODING, "views", NEURAL_SUITE],
        order=71,
    )
    return [spec]

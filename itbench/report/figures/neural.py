"""Figures of the comparison with recorded neurons."""

from collections.abc import Iterator
from functools import partial
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.spatial.distance import squareform

from itbench.core.names import Control
from itbench.core.neural import NEURAL_SUITE, NEURONS_LABEL, PREDICTIVITY
from itbench.core.responses import split_by_layer
from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures.arrays import FloatArray
from itbench.measures.predictivity import BEST_LAYER
from itbench.measures.rsa import compute_dissimilarities
from itbench.report import neural
from itbench.report.card import Card
from itbench.report.mismatches import describe_condition_mismatch
from itbench.report.plotting import intervals, layout
from itbench.report.plotting.row_styles import get_row_styles
from itbench.report.plotting.style import REAL_IT_COLOUR, WIDTH, format_label
from itbench.report.rows import Row, RowGroup
from itbench.results.stored_run import StoredRun

_MAX_RDM_PANELS = 10


def plot_by_layer(metric: str, label: str, card: Card) -> Figure | None:
    """Plot every layer, with a panel for each region. A line marks its ceiling or its neurons."""
    columns = neural.list_neural_columns(card, metric)
    lines = []
    for row, layer, name in _iter_layers(card):
        estimates = (neural.get_neural_estimate(row, column, layer) for column in columns)
        points = list(map(intervals.convert_to_point, estimates))
        lines.append(intervals.IntervalLine(name, row, points, layer != BEST_LAYER))
    titles = [f"{column.dataset} {column.region}" for column in columns]
    if not (plot := intervals.plot_intervals(card, lines, titles, label)):
        return None
    intervals.connect_layers(card, plot)
    table = pd.concat([run.neural for run in card.runs if len(run.neural)])
    for axes, column in zip(plot.panels, columns, strict=True):
        rows = table[(table[list(column._fields)] == list(column)).all(axis=1)]
        for level in sorted({*rows.ceiling.dropna(), *rows.value[rows.model == NEURONS_LABEL]}):
            axes.axvline(level, color=REAL_IT_COLOUR, linewidth=0.8, linestyle="--")
    limits = [limit for axes in plot.panels for limit in axes.get_xlim()]
    for axes in plot.panels:
        axes.set_xlim(min(0, *limits), max(limits))
    return plot.figure


def _iter_layers(card: Card) -> Iterator[tuple[Row, str, str]]:
    """Yield each model's row with each of its plotted layers, and the learning controls."""
    for row in card.first_layer_rows:
        for layer in (*intervals.list_plotted_layers(card, row), BEST_LAYER):
            yield row, layer, row.get_layer_name(layer)
    for row in card.select_rows(RowGroup.LEARNING_CONTROLS):
        yield row, row.key.layer, row.name


def plot_rdms(card: Card) -> dict[str, Figure]:
    """Return a figure for each data set, with its regions' matrices and then the models'."""
    matrices: dict[str, dict[str, FloatArray]] = {}
    titles: dict[tuple[str, ...], str] = {}
    for tag, run in card.tagged_runs:
        if (rdms := run.neural_results.rdms) is None:
            continue
        for rdm in rdms:
            dataset, images = str(rdm.dataset.item()), rdm.image.values[rdm.image.values >= 0]
            record = run.metadata.conditions[dataset]
            title = f"{dataset} [{tag}]" if dataset in matrices else dataset
            title = titles.setdefault((dataset, record.hashes[0], record.recordings_digest), title)
            panels = matrices.setdefault(title, {})
            condensed = squareform(rdm.values[: len(images), : len(images)], checks=False)
            panels.setdefault(f"recorded {rdm.region.item()}", condensed)
            if rdm.region == rdms.region[rdms.dataset == dataset][-1]:
                panels |= _compute_model_rdms(card, run, dataset, images)
    return {f"Dissimilarity matrices: {name}": _draw_rdms(name, m) for name, m in matrices.items()}


def _compute_model_rdms(
    card: Card, run: StoredRun, dataset: str, images: np.ndarray
) -> dict[str, FloatArray]:
    stored = {
        record.model
        for record in run.list_available_responses()
        if (record.condition, record.seed, record.control) == (dataset, 0, Control.NONE)
    }
    rows = [row for row in card.subject_rows if row.run is run and row.key.model in stored]
    rdms = {}
    for model in dict.fromkeys(row.key.model for row in rows[:_MAX_RDM_PANELS]):
        layers = split_by_layer(run.responses(model, dataset))
        for row in (row for row in rows if row.key.model == model):
            rdms[row.name] = compute_dissimilarities(layers[row.key.layer].rates[images])
    return rdms


def _draw_rdms(dataset: str, rdms: dict[str, FloatArray]) -> Figure:
    row_count = ceil(len(rdms) / 5)
    column_count = max(4, ceil(len(rdms) / row_count))
    height = 0.4 + (WIDTH - 1) / column_count + 0.2 / row_count
    figure, panels = layout.create_panels(len(rdms), (), column_count, height)
    for axes, (name, rdm) in zip(panels, rdms.items(), strict=True):
        percentiles = 100 * pd.Series(rdm).rank(pct=True).to_numpy()
        image = axes.imshow(squareform(percentiles, checks=False), vmin=0, vmax=100)
        title = layout.wrap_text(format_label(name, 44), WIDTH / (column_count + 1))
        axes.set_title(title, size=layout.LABEL_FONT_SIZE)
        axes.set_axis_off()
    label, shrink = "dissimilarity percentile", min(1, 2 / row_count)
    figure.colorbar(image, ax=panels, aspect=30, pad=0.02, label=label, shrink=shrink)
    figure.supxlabel(f"images of {format_label(dataset, 60)}", size=8)
    return figure


def plot_neuron_fits(card: Card) -> Figure | None:
    """Plot each neuron's r for the first two models, or for one model and an image control."""
    columns = neural.list_neural_columns(card, PREDICTIVITY)
    candidates = [row for row in card.first_layer_rows if len(_get_fits(row, columns[:1]))]
    controls = [row for row in candidates if row.group == RowGroup.IMAGE_CONTROLS]
    controls.sort(key=lambda row: -_get_fits(row, columns[:1]).median())
    rows = [*(row for row in candidates if row not in controls), *controls][:2]
    if len(rows) < 2:
        return None
    columns = [c for c in columns if not describe_condition_mismatch(rows[0], rows[1], c.dataset)]
    if not columns:
        return None
    figure, panels = layout.create_panels(len(columns), panel_height=2.5)
    for axes, column in zip(panels, columns, strict=True):
        y, x = _get_fits(rows[0], [column]).align(_get_fits(rows[1], [column]), join="inner")
        colour = get_row_styles(card)[rows[0]]["color"]
        axes.plot(x, y, ".", color=colour, alpha=0.7, markeredgewidth=0, markersize=5)
        limits = min([0, *x, *y]) - 0.05, max([0, *x, *y]) + 0.05
        axes.plot(limits, limits, color="#555555", linewidth=0.6, linestyle="--")
        y_label, x_label = (layout.wrap_text(f"r, {format_label(r.name, 44)}", 1.6) for r in rows)
        title = format_label(f"{column.dataset} {column.region}", 28)
        axes.set(xlim=limits, ylim=limits, xlabel=x_label, ylabel=y_label, title=title)
        axes.set_box_aspect(1)
    return figure


def _get_fits(row: Row, columns: list[neural.NeuralColumn]) -> "pd.Series[float]":
    table = row.run.neurons
    keys = [(row.key.model, row.key.layer, Control.NONE.value, *column) for column in columns]
    selected = pd.MultiIndex.from_frame(table.iloc[:, :6]).isin(keys)
    return table[selected].set_index("neuron").value


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    create_spec = partial(FigureSpec, section=neural.SECTION, conditions=[NEURAL_SUITE], order=60)
    metrics = {
        PREDICTIVITY: (
            "Predictivity by layer and region",
            "median Pearson r over neurons",
            "Cross-validated ridge regression from each layer. 'best' is the layer that is chosen "
            "within each training fold. A dashed line is the noise ceiling, where trials give one.",
        ),
        "rsa": (
            "Representational similarity",
            "Spearman correlation of dissimilarities",
            "A dashed line is the noise ceiling, where trials or subjects give one.",
        ),
        "decoding": (
            "Object decoding",
            "fraction correct",
            "From as many units as the region has neurons. The dashed line is the same decoding "
            "from those neurons.",
        ),
    }
    return [
        *(
            create_spec(
                metric,
                caption=f"{caption} {intervals.INTERVAL_NOTE}",
                plot=partial(plot_by_layer, metric, label),
                title=title,
            )
            for metric, (title, label, caption) in metrics.items()
        ),
        create_spec(
            "neuron-fits",
            caption="Each point is a neuron. Above the diagonal, the first model predicts it "
            "better than the second.",
            plot=plot_neuron_fits,
            title="Each neuron's fit",
        ),
        create_spec(
            "rdms",
            caption="Correlation distances between at most 96 images, sorted by object where they "
            "have one, for the first seed.",
            plot=plot_rdms,
        ),
    ]

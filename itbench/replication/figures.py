"""Our version of the paper's figures 3 to 14, and one of what its conclusion rests on."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itbench.core.specs import FigureSpec
from itbench.measures.similarity import compute_cosine_matrix
from itbench.replication import cell_figures, sensitivity_analysis
from itbench.replication.claims_table import describe_images
from itbench.replication.plans import (
    CATEGORIES,
    CUPS,
    EXEMPLAR_CONDITIONS,
    FACES,
    VIEW_CONDITIONS,
    VIEWS,
)
from itbench.replication.population import PaperPopulations, Population, list_objects
from itbench.report.figure_files import save_figures
from itbench.report.image_grid import ImageRow, render_image_grid
from itbench.report.plotting import curves, layout, style
from itbench.report.plotting.intervals import convert_to_point
from itbench.results.stored_run import StoredRun

_PROCEDURE_TITLES = {
    "paper_": "The paper's procedure: raw rates",
    "": "The default: standardised cells",
}
_TILE_SIZE, _MAX_TILE_INCHES = 128, 1.2


def plot_stimuli(
    condition: str, probes: Mapping[str, str], column_count: int, models: PaperPopulations
) -> Figure:
    """Show a row for each of `probes`, whose values are captions, of the first two objects."""
    table, thumbnails = models.c2.load_responses(condition).table, models.c2.run.load_thumbnails()
    assert thumbnails is not None
    rows = []
    for name in table.object.unique()[:2]:
        for probe, caption in probes.items():
            selected = table[(table.object == name) & (table.probe == probe)][:column_count]
            angles = ", ".join(f"{angle:g}°" for angle in selected.get("value", []))
            images = list(thumbnails.sel(stimulus_id=selected.stimulus_id.to_numpy()).values)
            rows.append(ImageRow(images, f"{style.format_label(name)}: {caption or angles}"))
    grid = render_image_grid(rows, _TILE_SIZE, column_count, font_size=10 + column_count)
    width = min(style.WIDTH, _MAX_TILE_INCHES * column_count)
    figure = layout.create_figure(width * grid.height / grid.width)
    figure.set_figwidth(width)
    axes = figure.add_subplot()
    axes.imshow(grid, cmap="gray", vmin=0, vmax=255)
    axes.set_axis_off()
    return figure


def plot_classifiers(models: PaperPopulations) -> Figure:
    readouts = {"svm": "SVM", "least_squares": "least squares"}
    readout_names = {models.visnet: "svm", models.c2: "svm", models.vtu: "least_squares"}
    series = {
        p: (f"{p.name}, {readouts[r]}", r)
        for p, r in (readout_names | {models.noise: "svm"}).items()
    }
    return _plot_curves(models, series, EXEMPLAR_CONDITIONS, "Training images of each class")


def plot_associators(models: PaperPopulations) -> Figure:
    populations = (models.visnet, models.c2, models.vtu, models.untrained, models.noise)
    series = {population: (population.name, "associator") for population in populations}
    return _plot_curves(models, series, VIEW_CONDITIONS, "Training views of each object")


def _plot_curves(
    models: PaperPopulations,
    series: Mapping[Population, tuple[str, str]],
    conditions: Mapping[int, str],
    axis: str,
) -> Figure:
    """Held-out accuracy by both procedures. A series has a name and a readout."""
    chance = 1 / len(list_objects(models.noise.run, next(iter(conditions.values()))))
    panels = []
    for prefix, title in _PROCEDURE_TITLES.items():
        lines = {
            population: [
                (count, *convert_to_point(population.estimate_accuracy(name, f"{prefix}{readout}")))
                for count, name in conditions.items()
            ]
            for population, (_, readout) in series.items()
        }
        panels.append(curves.CurvePanel(title, "Held-out accuracy", lines, {"chance": chance}))
    legend: dict[object, curves.Series] = {}
    for index, (population, (name, _)) in enumerate(series.items()):
        grey = {"color": style.CONTROL_COLOUR} if population is models.noise else {}
        legend[population] = curves.Series(name, style.get_series_style(index) | grey)
    legend["chance"] = curves.Series("chance", {"color": "black", "ls": ":", "lw": 0.8}, True)
    figure = curves.plot_curves(legend, panels, axis, panel_height=2.4)
    for axes in figure.axes:
        axes.set(xticks=list(conditions), ylim=(0, 1.03))
    return figure


def plot_cosines(models: PaperPopulations) -> Figure:
    figure = layout.create_figure(4.25)
    raw, standardised = figure.subplots(2, 3)
    for column, population in enumerate((models.visnet, models.c2, models.vtu)):
        layer = population.load_responses(VIEWS)
        rows = layer.get_indices("train")
        centres = [np.flatnonzero(layer.labels[rows] == i).mean() for i in np.unique(layer.labels)]
        names = [style.format_label(name, 4) for name in layer.objects]
        for axes, rates, kind, low in (
            (raw, layer.rates, "raw", 0),
            (standardised, layer.pools[0].scores, "standardised", -1),
        ):
            ax, matrix = axes[column], compute_cosine_matrix(rates[rows])
            image = ax.imshow(matrix, vmin=low, vmax=1, interpolation="none")
            lowest = f": lowest {matrix.min():.3f}" if axes is raw else ""
            ax.set_title(f"{population.name}, {kind}{lowest}")
            ax.set_xticks(centres, names)
            ax.set_yticks(centres, names)
            if column == 2:
                figure.colorbar(image, ax=axes, label="Cosine", shrink=0.8)
    for ax in (raw[0], standardised[0]):
        ax.set_ylabel("Training views, by object")
    return figure


def plot_sensitivity(models: PaperPopulations) -> Figure:
    """The three accuracies on held-out views, for every model and for VisNet's variants."""
    run = models.noise.run
    panels = {
        "Models": sensitivity_analysis.compare_standardisation(run),
        "VisNet": sensitivity_analysis.compare_learning_rules(run),
    }
    height = 0.24 * max(len(panel.rows) for panel in panels.values()) + 1.1
    figure = layout.create_figure(height)
    axes = figure.subplots(1, 2)
    for ax, (title, panel) in zip(axes, panels.items(), strict=True):
        _draw_points(ax, panel)
        ax.axvline(1 / len(list_objects(run, VIEWS)), c="black", ls=":", lw=0.8, label="chance")
        ax.set(title=title, xlabel="Accuracy on held-out views", xlim=(0, 1.03))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _draw_points(ax: Axes, panel: sensitivity_analysis.Comparison) -> None:
    positions = np.arange(len(panel.rows))
    for index, (name, column) in enumerate(sensitivity_analysis.ACCURACIES.items()):
        values, lows, highs = np.transpose([convert_to_point(column(row)) for row in panel.rows])
        errors = values - lows, highs - values
        marker, offset = style.MARKERS[index], (index - 1) * 0.25
        ax.errorbar(values, positions + offset, xerr=errors, fmt=marker, elinewidth=0.6, label=name)
    for position in positions[::2]:
        ax.axhspan(position - 0.5, position + 0.5, color="#f2f2f2", linewidth=0, zorder=0)
    ax.set_yticks(positions, [style.format_label(row.name) for row in panel.rows])
    ax.set_ylim(len(positions) - 0.5, -0.5)


def _create_spec(
    number: int, plot: Callable[[PaperPopulations], Figure], condition: str, caption: str
) -> FigureSpec:
    caption = f"Figure {number}. {caption}"
    return FigureSpec(f"paper-{number:02}", _SECTION, caption, plot, conditions=[condition])


def _create_stimulus_spec(
    number: int, condition: str, probes: Mapping[str, str], column_count: int, caption: str
) -> FigureSpec:
    return _create_spec(
        number, partial(plot_stimuli, condition, probes, column_count), condition, caption
    )


_SECTION = "Replication"
_FACE_PROBES = {"train": "intact", "scrambled-train": "scrambled"}
FIGURES = (
    _create_stimulus_spec(
        3, CATEGORIES, {"train": "training images"}, 6, "Training images of the two classes."
    ),
    _create_spec(
        4,
        plot_classifiers,
        CATEGORIES,
        "Classifiers' accuracy on the two classes, with 95% intervals.",
    ),
    _create_spec(
        5,
        cell_figures.plot_class_cells,
        CATEGORIES,
        "The best cell for each class, on ten test images.",
    ),
    _create_stimulus_spec(
        6, VIEWS, {"train": ""}, 9, "The nine training views of two of the objects."
    ),
    _create_spec(
        7, plot_associators, VIEWS, "The pattern associator on held-out views, with 95% intervals."
    ),
    _create_spec(
        8, cell_figures.plot_visnet_view_cells, VIEWS, "The best cells of VisNet and of noise."
    ),
    _create_spec(9, cell_figures.plot_hmax_view_cells, VIEWS, "The best C2 and view-tuned units."),
    _create_spec(10, plot_cosines, VIEWS, "Cosines between the responses to the training views."),
    _create_stimulus_spec(11, FACES, _FACE_PROBES, 5, "Two of the faces, intact and scrambled."),
    _create_spec(
        12,
        cell_figures.plot_face_cells,
        FACES,
        "The best cell for the first face, intact and scrambled.",
    ),
    _create_stimulus_spec(13, CUPS, {"train": ""}, 4, "The training views of the two cups."),
    _create_spec(14, cell_figures.plot_cup_cells, CUPS, "The best cell for each cup."),
    FigureSpec(
        "paper-supports",
        _SECTION,
        "What the paper's conclusion rests on.",
        plot_sensitivity,
        conditions=[VIEWS],
    ),
)


def write_paper_figures(run: StoredRun) -> dict[str, str]:
    """Write each figure as SVG and PNG, and return its caption by its file's stem."""
    saved = save_figures(
        FIGURES,
        PaperPopulations.from_run(run),
        run.directory,
        ("svg", "png"),
        lambda spec: f"Images: {describe_images(run, spec.conditions[0])}",
    )
    return {figure.name: figure.caption for figure in saved}

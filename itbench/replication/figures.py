"""Our version of the paper's figures 3 to 14, and one of what its conclusion rests on."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itbench.core.specs import FigureSpec
from itbench.measures.similarity import compute_cosine_matrix
from itbench.replication import plans, sensitivity_analysis
from itbench.replication.cell_figures import plot_best_cells, plot_face_cells
from itbench.replication.claims_table import describe_images
from itbench.replication.plans import CATEGORIES, CUPS, FACES, VIEWS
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
    series = {p: (f"{p.name}, SVM", "svm") for p in (models.visnet, models.c2)}
    series[models.vtu] = f"{models.vtu.name}, least squares", "least_squares"
    series[models.noise] = f"{models.noise.name}, SVM", "svm"
    return _plot_curves(models, series, plans.EXEMPLAR_CONDITIONS, "Training images of each class")


def plot_associators(models: PaperPopulations) -> Figure:
    populations = (models.visnet, models.c2, models.vtu, models.untrained, models.noise)
    series = {population: (population.name, "associator") for population in populations}
    return _plot_curves(models, series, plans.VIEW_CONDITIONS, "Training views of each object")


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


_FACE_PROBES = {"train": "intact", "scrambled-train": "scrambled"}
_plot_view_cells = partial(plot_best_cells, VIEWS, "Training views, by object")
_PLOTS: dict[int, tuple[str, Callable[[PaperPopulations], Figure]]] = {
    3: (CATEGORIES, partial(plot_stimuli, CATEGORIES, {"train": "training images"}, 6)),
    4: (CATEGORIES, plot_classifiers),
    5: (CATEGORIES, partial(plot_best_cells, CATEGORIES, "Test images, by class")),
    6: (VIEWS, partial(plot_stimuli, VIEWS, {"train": ""}, 9)),
    7: (VIEWS, plot_associators),
    8: (VIEWS, partial(_plot_view_cells, names=("visnet", "noise"))),
    9: (VIEWS, partial(_plot_view_cells, names=("c2", "vtu"))),
    10: (VIEWS, plot_cosines),
    11: (FACES, partial(plot_stimuli, FACES, _FACE_PROBES, 5)),
    12: (FACES, plot_face_cells),
    13: (CUPS, partial(plot_stimuli, CUPS, {"train": ""}, 4)),
    14: (CUPS, partial(plot_best_cells, CUPS, "Training views, by cup (hatched: lettered)")),
}
"""By the paper's figure number: the condition whose images are credited, and the function."""
_CAPTIONS = {
    3: "Training images of the two classes.",
    4: "Classifiers' accuracy on the two classes, with 95% intervals.",
    5: "The best cell for each class, on ten test images.",
    6: "The nine training views of two of the objects.",
    7: "The pattern associator on held-out views, with 95% intervals.",
    8: "The best cells of VisNet and of noise.",
    9: "The best C2 and view-tuned units.",
    10: "Cosines between the responses to the training views.",
    11: "Two of the faces, intact and scrambled.",
    12: "The best cell for the first face, intact and scrambled.",
    13: "The training views of the two cups.",
    14: "The best cell for each cup.",
}


def write_paper_figures(run: StoredRun) -> dict[str, str]:
    """Write each figure as SVG and PNG, and return its caption by its file's stem."""
    specs = [
        FigureSpec(f"paper-{n:02}", "", f"Figure {n}. {_CAPTIONS[n]}", plot, conditions=[condition])
        for n, (condition, plot) in _PLOTS.items()
    ]
    caption = "What the paper's conclusion rests on."
    specs.append(FigureSpec("paper-supports", "", caption, plot_sensitivity, conditions=[VIEWS]))
    saved = save_figures(
        specs,
        PaperPopulations.from_run(run),
        run.directory,
        ("svg", "png"),
        lambda spec: f"Images: {describe_images(run, spec.conditions[0])}",
    )
    return {figure.name: figure.caption for figure in saved}

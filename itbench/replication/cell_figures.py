"""Figures 5, 8, 9, 12 and 14: the best cells' rates, image by image. All show the first seed."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itbench.core.responses import Responses
from itbench.measures.arrays import IntArray
from itbench.replication import cells
from itbench.replication.plans import FACES
from itbench.replication.population import PaperPopulations
from itbench.report.plotting import layout, style

_PREFERRED_COLOUR, _OTHER_COLOUR = style.COLOURS[0], style.CONTROL_COLOUR
_POPULATION_NAMES = ("visnet", "c2", "vtu", "noise")
"""Fields of `PaperPopulations`."""


def plot_face_cells(models: PaperPopulations) -> Figure:
    """The best cell for the first face: on the left intact, and on the right scrambled."""
    figure, grid = _create_grid(len(_POPULATION_NAMES), "Training images, by person")
    for name, (intact, scrambled) in zip(_POPULATION_NAMES, grid, strict=True):
        population = getattr(models, name)
        layer = population.load_responses(FACES)
        (cell, *_), (bits, *_) = cells.find_best_cells(layer, layer.get_indices("train"))
        intact.sharey(scrambled)
        _draw_rates(intact, layer, layer.get_indices("train"), cell, 0)
        _draw_rates(scrambled, layer, layer.get_indices("scrambled-train"), cell, 0)
        intact.set_title(f"{population.name}: cell {cell}, {bits:.2f} bits, intact")
        scrambled.set_title("The same cell, scrambled")
    return figure


def plot_best_cells(
    condition: str, axis: str, models: PaperPopulations, names: Sequence[str] = _POPULATION_NAMES
) -> Figure:
    """A row for each population, with the cells for the two objects with the most information."""
    figure, grid = _create_grid(len(names), axis)
    for name, axes in zip(names, grid, strict=True):
        population = getattr(models, name)
        layer = population.load_responses(condition)
        rows = cells.select_scored_rows(layer)
        best, bits = cells.find_best_cells(layer, rows)
        for label, panel in zip(sorted(np.argsort(-bits, kind="stable")[:2]), axes, strict=True):
            _draw_rates(panel, layer, rows, best[label], label)
            panel.set_title(f"{population.name}: cell {best[label]}, {bits[label]:.2f} bits")
    return figure


def _create_grid(row_count: int, axis: str) -> tuple[Figure, Sequence[Sequence[Axes]]]:
    figure, panels = layout.create_panels(2 * row_count, (), 2, 1.1 + 0.3 / row_count)
    grid = [panels[start : start + 2] for start in range(0, len(panels), 2)]
    for left, _ in grid:
        left.set_ylabel("Rate")
    for panel in grid[-1]:
        panel.set_xlabel(axis)
    return figure, grid


def _draw_rates(
    panel: Axes, layer: Responses, rows: IntArray, cell: int, preferred_label: int
) -> None:
    """A bar for each image, coloured for the object that the cell was chosen for."""
    labels = layer.labels[rows]
    positions = np.arange(len(rows)) + labels  # a gap between objects
    colours = np.where(labels == preferred_label, _PREFERRED_COLOUR, _OTHER_COLOUR)
    bars = panel.bar(
        positions, layer.rates[rows, cell], color=colours, linewidth=0, edgecolor="white"
    )
    if "lettered" in layer.table:
        for index in np.flatnonzero(layer.table.lettered.to_numpy()[rows]):
            bars[index].set_hatch("////")
    centres = [positions[labels == label].mean() for label in range(len(layer.objects))]
    panel.set_xticks(
        centres, [style.format_label(name, 48 // len(centres) + 2) for name in layer.objects]
    )
    panel.tick_params(axis="x", length=0)

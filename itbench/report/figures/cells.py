"""Images of the responses themselves: the best cells' rates, and population similarity."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itbench.core.names import Control, Probe, Role
from itbench.core.responses import Responses, split_by_layer
from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.readouts import compute_selectivity
from itbench.measures.similarity import compute_cosine_matrix
from itbench.report.card import Card
from itbench.report.plotting import layout
from itbench.report.plotting.style import WIDTH, format_label
from itbench.report.rows import Row

MAX_OBJECTS = 8
"""More could not be labelled."""
_MAX_COLOUR_BAR_HEIGHT = 4.0


@dataclass(frozen=True)
class ResponseSample:
    """Held-out responses of the first pool, sorted by object."""

    objects: Sequence[str]
    labels: IntArray
    rates: FloatArray
    """(object, image): the rate of each object's best cell, as a share of its training range."""
    cosines: FloatArray

    @property
    def object_centres(self) -> list[float]:
        return [np.flatnonzero(self.labels == n).mean() for n in range(len(self.objects))]


def sample_responses(responses: Responses) -> ResponseSample:
    pool, labels = responses.first_pool, responses.labels
    train, test = responses.get_indices(Probe.TRAIN), responses.get_indices(Probe.HELD_OUT)
    test = test[np.argsort(labels[test], kind="stable")]
    test = test[labels[test] < MAX_OBJECTS]
    scores = pool.scores[:, compute_selectivity(pool.means)[:MAX_OBJECTS].argmax(axis=1)]
    minimum, span = scores[train].min(axis=0), np.ptp(scores[train], axis=0)
    rates = (scores[test] - minimum) / np.where(span > 0, span, 1)
    cosines = compute_cosine_matrix(pool.scores[test])
    return ResponseSample(responses.objects[:MAX_OBJECTS], labels[test], rates.T, cosines)


def plot_rates(get_condition: Callable[[Row], str | None], card: Card) -> Figure | None:
    if not (samples := _load_samples(card, get_condition)):
        return None
    object_count = max(len(sample.objects) for sample in samples.values())
    column_count = 3 if object_count <= 4 else 2
    figure, panels = _create_grid(samples, column_count, 0.11 * object_count + 0.65)
    for axes, sample in zip(panels, samples.values(), strict=True):
        image = axes.imshow(sample.rates, vmin=0, vmax=1, aspect="auto", interpolation="none")
        _label_objects(axes, sample, range(len(sample.objects)), 100 // column_count)
    _label_grid(figure, image, "rate, as a share of the cell's training range", "cell for object")
    return figure


def plot_similarity(card: Card) -> Figure | None:
    if not (samples := _load_samples(card, _get_coding_condition)):
        return None
    figure, panels = _create_grid(samples, 4, 1.85)
    for axes, sample in zip(panels, samples.values(), strict=True):
        image = axes.imshow(sample.cosines, "RdBu_r", vmin=-1, vmax=1, interpolation="none")
        _label_objects(axes, sample, sample.object_centres, 22)
    _label_grid(figure, image, "cosine", "images of object")
    return figure


def _get_coding_condition(row: Row) -> str | None:
    return row.get_criterion_condition("single_cell_bits")


@lru_cache(maxsize=1)  # two consecutive figures show the same samples
def _load_samples(
    card: Card, get_condition: Callable[[Row], str | None]
) -> dict[Row, ResponseSample]:
    """Open one file at a time, for all its layers."""
    rows_by_file: dict[tuple[Any, ...], list[Row]] = {}
    for row in card.subject_rows:
        rows_by_file.setdefault((row.run, row.key.model, get_condition(row)), []).append(row)
    samples: dict[Row, ResponseSample] = {}
    for (run, model, condition), rows in rows_by_file.items():
        seeds = [
            record.seed
            for record in run.list_available_responses()
            if (record.model, record.condition, record.control) == (model, condition, Control.NONE)
        ]
        if seeds:
            layers = split_by_layer(run.responses(model, condition, min(seeds)))
            samples |= {row: sample_responses(layers[row.key.layer]) for row in rows}
    return samples


def _create_grid(
    samples: Mapping[Row, ResponseSample], column_count: int, height: float
) -> tuple[Figure, list[Axes]]:
    width = (WIDTH - 1) / column_count - 0.3
    titles = [_wrap_title(row.name, width) for row in samples]
    height += 0.13 * max(title.count("\n") for title in titles)
    height = max(height, 2.4 / -(-len(samples) // column_count))  # the colour bar's label
    figure, panels = layout.create_panels(len(samples), (), column_count, height)
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, size=layout.LABEL_FONT_SIZE, pad=3)
        axes.set_frame_on(False)
        axes.tick_params(length=0, labelsize=6, pad=2)
    return figure, panels


def _wrap_title(name: str, width: float) -> str:
    """Allow a line break before a long name's parameters, which avoids one inside a number."""
    name = format_label(name, 44)
    is_long = layout.measure_text_width(name) > width
    return layout.wrap_text(name.replace(":", ": ", 1) if is_long else name, width)


def _label_objects(
    axes: Axes, sample: ResponseSample, y_positions: Sequence[float], character_count: int
) -> None:
    """Label by name where `character_count` holds all the names, and otherwise by number."""
    names = [format_label(name) for name in sample.objects]
    if max(map(len, names)) > min(5, character_count // len(names)):
        names = [str(index + 1) for index in range(len(names))]
    axes.set_xticks(sample.object_centres, names)
    axes.set_yticks(y_positions, names)


def _label_grid(figure: Figure, image: Any, colour_label: str, y_label: str) -> None:
    shrink, ticks = min(1, _MAX_COLOUR_BAR_HEIGHT / figure.get_figheight()), [image.norm.vmin, 1]
    bar = figure.colorbar(image, ax=figure.axes, ticks=ticks, aspect=40, pad=0.02, shrink=shrink)
    bar.set_label(layout.wrap_text(colour_label, 1.8), size=layout.LABEL_FONT_SIZE)
    figure.supxlabel("held-out images of each object", size=8)
    figure.supylabel(y_label, size=8)


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    method = (
        f"Cells are chosen on training images, in the first seed's first pool. At most "
        f"{MAX_OBJECTS} objects are shown. The reference recordings are stored as scores, not "
        "responses, and so are not drawn."
    )
    return [
        FigureSpec(
            "cells",
            "sparseness",
            "Each line is the most selective cell for one object, and each column a held-out "
            f"image. An invariant, selective cell responds evenly within its own block. {method}",
            partial(plot_rates, _get_coding_condition),
            title="The best cells, image by image",
            conditions=[Role.NOVEL_CODING, Role.FAMILIAR_CODING],
            order=22,
        ),
        FigureSpec(
            "similarity",
            "invariance",
            "Cosines between standardised population responses to held-out images. In an "
            "invariant code each object is one solid square on the diagonal.",
            plot_similarity,
            title="Similarity",
            conditions=[Role.NOVEL_CODING, Role.FAMILIAR_CODING],
            order=23,
        ),
        FigureSpec(
            "cups",
            "identity",
            "The most selective cell for each of two cups, over four held-out views of each. A "
            f"cell for identity responds to all four, with or without the lettering. {method}",
            partial(plot_rates, lambda row: "lettering"),
            title="The best cells for two cups",
            conditions=["lettering"],
            order=41,
        ),
    ]

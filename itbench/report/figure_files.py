"""Draw `FigureSpec`s and save them. A plugin's figure that fails does not affect another."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from itbench.core.names import PluginKind
from itbench.core.specs import FigureSpec
from itbench.discovery.registry import BUILTIN, PluginError, Registry, RegistryEntry, call_plugin
from itbench.execution.output import sanitise_file_name
from itbench.report.card import Card
from itbench.report.plotting import style
from itbench.report.plotting.intervals import INTERVAL_NOTE, plot_criteria
from itbench.report.plotting.layout import add_credit

FIGURE_DIRECTORY = "figures"


class SavedFigure(NamedTuple):
    name: str
    """The stem of its files."""
    section: str
    title: str
    caption: str


def write_figures(
    card: Card, directory: Path, formats: Sequence[str], registry: Registry | None = None
) -> tuple[list[SavedFigure], dict[str, str]]:
    """Save every figure that `card` has data for; return them, and each failed figure's error."""
    saved: list[SavedFigure] = []
    errors: dict[str, str] = {}
    for entry in list_figure_entries(card, registry or Registry()):
        try:
            with call_plugin(entry):
                saved += save_figures(
                    [entry.spec], card, directory, formats, partial(_describe_sources, card)
                )
        except PluginError as error:
            errors |= error.failures
    return saved, errors


def list_figure_entries(card: Card, registry: Registry) -> list[RegistryEntry[FigureSpec]]:
    """Return the registry's figures, and an interval plot for each property that has none."""
    entries = list(registry.figures.entries.values())
    for name, record in card.properties.items():
        is_measured_on_images = any(criterion.condition for criterion in record.criteria.values())
        if is_measured_on_images and all(entry.spec.section != name for entry in entries):
            spec = FigureSpec(
                f"property-{name}",
                name,
                f"{INTERVAL_NOTE} Shading meets the criterion.",
                partial(_plot_property, name),
                title="Criteria",
                conditions=[criterion.condition for criterion in record.criteria.values()],
            )
            entries.append(RegistryEntry(spec, BUILTIN, PluginKind.FIGURE))
    return entries


def save_figures(
    specs: Iterable[FigureSpec],
    data: Any,
    directory: Path,
    formats: Sequence[str],
    describe_sources: Callable[[FigureSpec], str] = lambda spec: "",
) -> list[SavedFigure]:
    """Call each spec's `plot(data)`, and write figures/NAME.FORMAT below `directory`."""
    (directory / FIGURE_DIRECTORY).mkdir(exist_ok=True)
    saved = []
    with style.apply_style():
        for spec in specs:
            for name, title, figure in iter_figures(spec, data):
                add_credit(figure, describe_sources(spec))
                style.save_figure(figure, directory / FIGURE_DIRECTORY / name, formats)
                saved.append(SavedFigure(name, spec.section, title, spec.caption))
    return saved


def iter_figures(spec: FigureSpec, data: Any) -> Iterator[tuple[str, str, Figure]]:
    """Yield the file stem, title and figure of everything that `spec` draws."""
    result, stem = spec.plot(data), sanitise_file_name(spec.name)
    if isinstance(result, Figure):
        yield stem, spec.title or spec.name, result
    elif isinstance(result, Mapping):
        for number, (title, figure) in enumerate(result.items(), 1):
            yield f"{stem}-{number}", title, figure
    elif result is not None:
        raise TypeError(f"plot returned {type(result).__name__}, not a matplotlib Figure or None")


def _plot_property(name: str, card: Card) -> Figure | None:
    titles = {key: record.description for key, record in card.properties[name].criteria.items()}
    return plot_criteria(titles, "value", card, lambda axes, name: None)


def _describe_sources(card: Card, spec: FigureSpec) -> str:
    is_synthetic = {
        condition.source: run.metadata.is_synthetic(condition.source)
        for run in card.runs
        for name, condition in run.metadata.conditions.items()
        if {name, condition.series, condition.suite, *condition.roles} & set(spec.conditions) - {""}
    }
    notes = [
        f"{title}: {style.format_label(', '.join(names), 60)}."
        for title, expected in (("Images", False), ("Stand-in images", True))
        if (names := [name for name, value in is_synthetic.items() if value == expected])
    ]
    return " ".join([*notes, *(f"{w.title}." for w in card.warnings if w.is_on_figures)])

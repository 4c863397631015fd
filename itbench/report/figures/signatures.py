"""Each IT signature against IT's value."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from matplotlib.figure import Figure

from itbench.core.names import Probe
from itbench.core.signature import SIGNATURE_SECTION, Signature
from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.metrics import signatures
from itbench.metrics.signatures import object_pairs, occlusion, swap
from itbench.report.card import Card
from itbench.report.plotting import intervals, style
from itbench.report.plotting.curves import CurvePanel, get_curve, plot_row_curves
from itbench.report.signatures import estimate_signature, format_it_value

_SWAP_TRANSFORMS = {"swap": "position", "swap-size": "size"}


def plot_signature(
    signature: Signature, other_scores: Mapping[str, str], card: Card
) -> Figure | None:
    """Plot each row's score against IT's value, and a panel for each {score: title} besides."""
    panels = [signature, *(replace(signature, score=s, bounds=None) for s in other_scores)]
    lines = [
        intervals.IntervalLine(
            row.name, row, [intervals.convert_to_point(estimate_signature(row, p)) for p in panels]
        )
        for row in card.rows
    ]
    label = f"{intervals.INTERVAL_NOTE}\nIT: {format_it_value(signature)}."
    plot = intervals.plot_intervals(card, lines, [signature.title, *other_scores.values()], label)
    if plot is None:
        return None
    axes, it_value = plot.panels[0], signature.it_value
    left, right = axes.get_xlim()
    if isinstance(it_value, str):
        limit = max(0.1, -left, right)
        axes.axvspan(
            0, limit if it_value == "positive" else -limit, color="#e4e4e4", lw=0, zorder=0
        )
        axes.set_xlim(-limit, limit)
    elif isinstance(it_value, float):
        axes.axvline(it_value, color=style.REAL_IT_COLOUR, linestyle="--", linewidth=0.8, zorder=1)
        intervals.set_unit_range(axes)
    return plot.figure


def plot_occlusion(card: Card) -> Figure | None:
    condition, probe = occlusion.SIGNATURE.condition, occlusion.OCCLUDED
    panels = [
        CurvePanel(
            title, label, {r: get_curve(r, condition, name, probe) for r in card.subject_rows}
        )
        for name, title, label in (
            (occlusion.SELECTIVITY_CURVE, "Selectivity (IT: persists)", "correlation with intact"),
            (
                occlusion.RATE_CURVE,
                "Rate to the best object (IT: falls)",
                "share of the intact rate",
            ),
        )
    ]
    figure = plot_row_curves(card, panels, "area occluded (%)")
    for axes in figure.axes if figure else ():
        low, high = axes.get_ylim()
        axes.set(xticks=occlusion.PERCENTAGES, ylim=(min(low, -0.05), max(high, 1.05)))
    return figure


def plot_swap(card: Card) -> Figure | None:
    panels = [
        CurvePanel(
            f"{probe} {transform}",
            "change in preference",
            {r: get_curve(r, condition, "change_by_exposure", probe) for r in card.subject_rows},
        )
        for condition, transform in _SWAP_TRANSFORMS.items()
        for probe in (Probe.SWAPPED, Probe.UNSWAPPED)
    ]
    if figure := plot_row_curves(card, panels, "swaps of each object"):
        limits = [limit for axes in figure.axes for limit in axes.get_ylim()]
        for axes in figure.axes:
            axes.set_ylim(min(-0.25, *limits), max(0.25, *limits))
    return figure


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    weight_panel = {object_pairs.STRONGER_WEIGHT: "Weight of the more effective object"}
    plots: dict[object, Callable[[Card], Figure | None]] = {
        object_pairs: partial(plot_signature, object_pairs.SIGNATURE, weight_panel),
        occlusion: plot_occlusion,
        swap: plot_swap,
    }
    specs = {
        module: FigureSpec(
            f"signature-{module.SIGNATURE.label}",
            SIGNATURE_SECTION,
            f"{module.CAPTION} After {module.SIGNATURE.source}.",
            plots.get(module, partial(plot_signature, module.SIGNATURE, {})),
            title=f"{module.SIGNATURE.title}.",
            conditions=[module.SIGNATURE.condition],
            order=order,
        )
        for order, module in signatures.MODULES.items()
    }
    conditions = list(_SWAP_TRANSFORMS)
    specs[swap] = replace(specs[swap], name="swap", title="Swapped objects.", conditions=conditions)
    return list(specs.values())

"""Validate a `FigureSpec`."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

from matplotlib.figure import Figure

from itbench.core.specs import FigureSpec
from itbench.discovery.validation_report import ValidationReport
from itbench.report.card import Card
from itbench.report.plotting.style import apply_style
from itbench.validation.samples import SAMPLE_MODEL, SampleFactory, rename_conditions

CHECKS = {
    "runs": f"plot raises no exception on a run of {SAMPLE_MODEL}",
    "type": "plot returns a Figure, Figures by title, or None",
    "renders": "matplotlib can render each figure",
    "determinism": "the same card gives the same image",
    "no-scores": "it raises no exception if its conditions did not run",
}
DETERMINISM_FAULT = (
    "Two calls of plot on the same card differ. Seed every random generator, and create a new "
    "matplotlib.figure.Figure in each call."
)


def validate_spec(spec: FigureSpec, samples: SampleFactory, report: ValidationReport) -> None:
    with samples.open_run(spec.conditions) as run, apply_style():
        images, repeated = (_render_figures(spec, Card([run]), report) for _ in range(2))
        if images:
            report.record_check("determinism", images == repeated, DETERMINISM_FAULT)
        report.summary = f"Figures for {SAMPLE_MODEL}: {len(images)}."
        with report.record_exceptions(
            "no-scores", "plot", "Return None if the card has no data for it."
        ):
            spec.plot(Card([rename_conditions(run)]))


def _render_figures(spec: FigureSpec, card: Card, report: ValidationReport) -> list[bytes]:
    with report.record_exceptions("runs", "plot"):
        result = spec.plot(card)
    figures: list[Any] = [] if result is None else [result]
    if isinstance(result, Mapping):
        figures = [*result.values()]
    report.require_check(
        "type",
        all(isinstance(figure, Figure) for figure in figures),
        f"plot returned {result!r:.40}. Return the matplotlib Figure, such as axes.figure.",
    )
    buffers = [BytesIO() for _ in figures]
    for figure, buffer in zip(figures, buffers, strict=True):
        with report.record_exceptions("renders", "savefig", "Check its labels and axis limits."):
            figure.savefig(buffer, format="rgba", dpi=100)
    return [buffer.getvalue() for buffer in buffers]

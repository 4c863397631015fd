"""Each score against the training step, for models that differ only in that step."""

import re
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from itbench.core.neural import NEURAL_SUITE
from itbench.core.specs import FigureSpec
from itbench.discovery.hooks import hookimpl
from itbench.report import neural
from itbench.report.card import Card
from itbench.report.plotting import score_series
from itbench.report.plotting.score_series import ScoreSeries
from itbench.report.plotting.style import get_series_style
from itbench.report.rows import (
    Row,
    RowGroup,
    describe_renamed_series,
    format_tags,
    split_into_curves,
)

_TITLE = "Scores over training"
_INTEGER = r"(?P<number>\d+)(?!\d|\.\d)"
_STEP_PATTERNS = {
    "step": rf"(?<![a-z])(?:step|iter|iteration)[-_= ]?{_INTEGER}",
    "epoch": rf"(?<![a-z])epoch[-_= ]?{_INTEGER}",
    "checkpoint": rf"(?:checkpoint|ckpt)(?:[-_= ]?|[^,]*(?<!seed)[-_/](?![^,]*/)){_INTEGER}",
}
"""By axis label, in order of precedence. The last also matches checkpoint=run/model_500.pt."""
_LOG_SCALE_RATIO = 100


class Checkpoint(NamedTuple):
    series: str
    """The label, with `*` for the numbers that vary over training."""
    unit: str
    step: int


def parse_checkpoint(label: str) -> Checkpoint | None:
    """Return None if `label` names no training step."""
    for unit, pattern in _STEP_PATTERNS.items():
        if match := re.search(pattern, label, re.IGNORECASE):
            start, end = match.span("number")
            # A file name may also have the epoch and the loss: epoch=3-step=500-loss=0.21.ckpt
            head = re.sub(r"(?i)(epoch[-_= ]?)\d+", r"\1*", label[:start])
            tail = re.sub(r"^[^,/ ]*", lambda m: re.sub(r"\d+\.\d+", "*", m[0]), label[end:])
            return Checkpoint(f"{head}*{tail}", unit, int(match["number"]))
    return None


def find_checkpoint(row: Row) -> Checkpoint | None:
    """Read the step from the stored parameters, unless the name given to the run has one."""
    subject, name = row.subject, row.key.model
    arguments = ",".join(f"{key}={value}" for key, value in sorted(subject.parameters.items()))
    stored = parse_checkpoint(f"{subject.name}:{arguments}") if arguments else None
    is_generated_name = name.startswith(f"{subject.name}:")
    return stored if is_generated_name and stored else parse_checkpoint(name) or stored


def plot_training(card: Card) -> Figure | dict[str, Figure] | None:
    steps: dict[Row, int] = {}
    groups: dict[tuple[str, str, str], list[Row]] = {}
    for row in card.select_rows(RowGroup.MODELS):
        if checkpoint := find_checkpoint(row):
            steps[row] = checkpoint.step
            layer = row.key.layer if len(row.subject.it_layers) > 1 else ""
            groups.setdefault((checkpoint.series, layer, checkpoint.unit), []).append(row)
    columns = neural.list_neural_columns(card)
    units: dict[str, None] = {}
    all_series: list[ScoreSeries] = []
    for (pattern, layer, unit), group in groups.items():
        for rows in split_into_curves(group, steps.get, lambda s: tuple(s.layers.items())):
            rows.sort(key=steps.__getitem__)
            points = [
                (
                    steps[row],
                    score_series.get_criterion_scores(row)
                    | score_series.get_neural_scores(row, columns),
                )
                for row in rows
            ]
            named = parse_checkpoint(rows[0].key.model)
            model, tags = named.series if named else pattern, format_tags(rows)
            name = describe_renamed_series(rows) or f"{model} {layer} {tags}".strip()
            style = get_series_style(len(all_series))
            all_series.append(ScoreSeries(name, style, points, model + tags))
            units[unit] = None
    xs = sorted({int(x) for series in all_series for x, _ in series.points})
    return score_series.plot_score_series(
        card, all_series, " or ".join(units), partial(_format_axis, xs), _TITLE
    )


def _format_axis(steps: list[int], axes: Axes) -> None:
    """Use a logarithmic scale if `steps` are spaced geometrically, with a linear part for 0."""
    positive = [step for step in steps if step]
    median = positive[(len(positive) - 1) // 2]
    if positive[-1] >= _LOG_SCALE_RATIO * positive[0] and positive[-1] > 5 * median:
        axes.set_xscale("symlog", linthresh=10 ** (len(str(positive[0])) - 1))
        axes.locator_params("x", numticks=4)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


@hookimpl
def itbench_figures() -> list[FigureSpec]:
    spec = FigureSpec(
        "training",
        "Training",
        f"Each point is a checkpoint, at its training step. {score_series.SERIES_NOTE}",
        plot_training,
        title=_TITLE,
        conditions=["turntable", "faces", NEURAL_SUITE],
        order=85,
    )
    return [spec]

"""The explanatory sentences that several renderers share."""

from collections.abc import Iterator

from itbench.core.protocol import MIN_SUPPORT
from itbench.report.card import Card
from itbench.report.rows import RowGroup
from itbench.report.text import format_count

MET_AS_RECORDED = "the neurons meet every criterion that their recording can test"
BORDERLINE = f"uncertain, since under {MIN_SUPPORT:.0%} of bootstrap resamples give this verdict"
OLD_BORDERLINE = "before protocol 3, the 95% interval of some criterion spans its threshold"
FAMILIAR_ONLY = "earned only on objects that the model was trained on"
PARTIAL = "An unmeasured verdict with a value lacks other criteria, or its images were too easy."
DECIDING = (
    "Below each value is its criterion and threshold or, for partly, what limits the verdict."
)
NORMALISED = "Accuracies are normalised: 0 is chance and 1 is perfect."
REFERENCE_MODELS = "Reference models have one seed."
SENSITIVITY = (
    "How far each threshold can move before the verdict of a model on this card changes, and that "
    "of a control or reference if it changes sooner. A property's criteria with one threshold move "
    "together; other thresholds stay fixed."
)
PLUGIN_SCORES = (
    "Means over seeds and objects, with 95% bootstrap intervals. "
    "A plugin metric's scores are not normalised, and its curves are in details.csv."
)


def describe_differences(test_count: int) -> str:
    return (
        "Paired differences: both rows are resampled over the same objects, neurons or images, and "
        "over the same seeds where they have as many. P-values are two-sided, and Holm's are "
        f"corrected for the {format_count(test_count, 'comparison')} shown. Intervals are not "
        "corrected."
    )


def describe_borderline(card: Card) -> str:
    """Return what the mark of uncertainty means on this card; "" if no verdict has it."""
    cells = (cell for cell in card.cells if cell.borderline)
    return "; ".join({OLD_BORDERLINE if c.support is None else BORDERLINE: None for c in cells})


def iter_legend(card: Card, borderline_mark: str) -> Iterator[str]:
    """Yield the meaning of each mark that `Cell.format_verdict` produces for this card."""
    if card.pretraining_note:
        yield card.pretraining_note
    if card.select_rows(RowGroup.REFERENCE_MODELS):
        yield REFERENCE_MODELS
    if any(cell.partial for cell in card.cells):
        yield PARTIAL
    if any(cell.familiar_only for cell in card.cells):
        yield f"*: {FAMILIAR_ONLY}."
    if any(cell.met_as_recorded for cell in card.cells):
        yield f"(met): {MET_AS_RECORDED}."
    if text := describe_borderline(card):
        yield f"{borderline_mark}: {text}."

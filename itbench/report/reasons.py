"""The reason for a verdict, as a sentence built from its stored criteria."""

from collections.abc import Iterable, Sequence

from itbench.core.names import Verdict
from itbench.report.rows import Cell, CriterionView
from itbench.report.text import capitalise_text, join_names

_MAX_HINT_LENGTH = 40


def describe_verdict(cell: Cell) -> str:
    """Return the criteria that decided the verdict, with their values, and the cell's note."""
    met, failed, missing = map(
        cell.select_criteria, (Verdict.MEETS, Verdict.FAILS, Verdict.UNMEASURED)
    )
    if not met and not failed:
        if cell.criteria and cell.verdict == Verdict.UNMEASURED:
            return cell.note or "Nothing that this test needs was measured."
        return cell.note or "The run stores no reason for this verdict."
    if prerequisites := cell.failed_prerequisites:
        values = _describe_values(prerequisites)
        return f"Falls short on {values}, so no other criterion applies. {cell.note}".strip()
    if failed:
        clauses = [f"falls short on {_describe_values(failed)}"]
        if met and (cell.limiting_criterion or not cell.note):
            clauses.append(f"it meets the rest{' of those measured' if missing else ''}")
    elif len(met) == 1:
        clauses = [f"meets the one criterion measured, {_describe_values(met)}"]
    else:
        example = f", including {_describe_values([cell.headline])}" if cell.headline else ""
        clauses = [f"meets every criterion{' measured' if missing else ''}{example}"]
    if missing:
        cause = "the recording has no data for" if cell.recorded else "there is no value for"
        names = abbreviate_descriptions((c.name, c.record.description) for c in missing)
        clauses.append(f"{cause} {join_names(names)}")
    note = "" if cell.note.startswith("Limited by ") else cell.note  # the clauses name them
    return f"{capitalise_text('; '.join(clauses))}. {note}".strip()


def summarise_verdict(cell: Cell) -> str:
    """Return the deciding criterion and its threshold, or else a short note, for the card."""
    if limiting := cell.limiting_criterion:
        return f"limited by {limiting.record.label}"
    if cell.headline:
        return f"{cell.headline.record.label}: needs {cell.headline.threshold_text}"
    is_shown = 0 < len(cell.note) < _MAX_HINT_LENGTH and not cell.recorded
    return cell.note[0].lower() + cell.note[1:].rstrip(".") if is_shown else ""


def abbreviate_descriptions(criteria: Iterable[tuple[str, str]]) -> list[str]:
    """Shorten each (name, description) to its name if the text before that repeats the last's."""
    texts, previous_prefix = [], None
    for name, description in criteria:
        prefix = description.removesuffix(name) if description.endswith(name) else None
        texts.append(name if prefix and prefix == previous_prefix else description)
        previous_prefix = prefix
    return texts


def _describe_values(criteria: Sequence[CriterionView]) -> str:
    has_shared_threshold = len(criteria) > 1 and len({c.threshold_text for c in criteria}) == 1
    names = abbreviate_descriptions((c.name, c.record.description) for c in criteria)
    values = join_names(
        f"{name} ({c.value_text}{'' if has_shared_threshold else f', needs {c.threshold_text}'})"
        for name, c in zip(names, criteria, strict=True)
    )
    return f"{values}, which need {criteria[0].threshold_text}" if has_shared_threshold else values

"""Name the difference that prevents a paired comparison of two rows. "" means there is none."""

import pandas as pd

from itbench.report.rows import Row
from itbench.report.text import truncate_text
from itbench.results.manifest import ConditionRecord
from itbench_stimuli import get_natural_sort_key

_MAX_LISTED_OBJECTS = 3


def describe_run_mismatch(row: Row, baseline: Row) -> str:
    """Return what prevents every comparison."""
    versions = (each.run.metadata.protocol_version for each in (row, baseline))
    if mismatch := describe_protocol_mismatch(*versions):
        return mismatch
    if row.run.resamples is None or baseline.run.resamples is None:
        return "a format 1 run stores no bootstrap resamples, and must be run again"
    return ""


def describe_protocol_mismatch(first: str, second: str) -> str:
    return describe_values("protocol versions", first, second)


def describe_property_mismatch(row: Row, baseline: Row, name: str) -> str:
    versions = (each.run.metadata.properties[name].version for each in (row, baseline))
    return describe_values("property versions", *versions)


def describe_metric_mismatch(row: Row, baseline: Row, name: str) -> str:
    first, second = (each.run.metadata.metrics.get(name) for each in (row, baseline))
    if not (first and second):
        return ""
    return describe_values("metric versions", first.version, second.version)


def describe_condition_mismatch(row: Row, baseline: Row, role: str) -> str:
    """Return the most general difference between the rows' conditions with this role or name."""
    first, second = row.get_condition(role), baseline.get_condition(role)
    if first is None or second is None:
        return f"run {(baseline if first else row).tag} lacks the condition"
    return describe_record_mismatch(first, second, row.details, baseline.details)


def describe_record_mismatch(
    first: ConditionRecord,
    second: ConditionRecord,
    first_details: pd.DataFrame,
    second_details: pd.DataFrame,
) -> str:
    """Return the most general difference between two conditions, whose scores name the objects."""
    if first.hashes[0] == second.hashes[0]:
        return (
            "" if first.recordings_digest == second.recordings_digest else "the recordings differ"
        )
    return (
        describe_values("data sets", first.source, second.source)
        or describe_values("conditions", first.condition, second.condition)
        or _describe_objects(
            _list_objects(first, first_details), _list_objects(second, second_details)
        )
        or describe_values("condition versions", first.version, second.version)
        or describe_values("training epochs", first.epochs, second.epochs)
        or "the images or their labels differ"
    )


def describe_values(plural_noun: str, first: object, second: object) -> str:
    return "" if first == second else f"the {plural_noun} differ ({first} against {second})"


def _list_objects(condition: ConditionRecord, details: pd.DataFrame) -> set[str]:
    is_selected = (details.condition == condition.condition) & (details.source == condition.source)
    return set(details.object[is_selected]) - {""}


def _describe_objects(first: set[str], second: set[str]) -> str:
    if first == second:
        return ""
    if len(first) != len(second):
        return describe_values("numbers of objects", len(first), len(second))
    return (
        f"the objects differ ({_abbreviate(first - second)} against {_abbreviate(second - first)})"
    )


def _abbreviate(objects: set[str]) -> str:
    names = [truncate_text(name, 20) for name in sorted(objects, key=get_natural_sort_key)]
    return ", ".join(names if len(names) <= _MAX_LISTED_OBJECTS else [names[0], "...", names[-1]])

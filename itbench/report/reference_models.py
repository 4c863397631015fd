"""Select the reference models' scores that a report's runs can be compared with."""

from collections.abc import Sequence
from typing import NamedTuple

from itbench.core.protocol import PROTOCOL_VERSION
from itbench.report import mismatches
from itbench.report.text import join_names
from itbench.results.reference_models import ReferenceScores
from itbench.results.stored_run import StoredRun


class ReferenceMatch(NamedTuple):
    conditions: list[str]
    """Those on which some run has the reference models' protocol, images and recordings."""
    note: str
    """Why the runs' other conditions do not match; empty if none differs."""


def match_conditions(scores: ReferenceScores, runs: Sequence[StoredRun]) -> ReferenceMatch:
    """Match each condition by its digest. With no `runs`, every condition matches."""
    references = scores.manifest.conditions
    if not runs:
        return ReferenceMatch(list(references), "")
    causes: dict[str, list[str]] = {}
    matches = []
    for name in references:
        run_causes = [_describe_mismatch(scores, run, name) for run in runs]
        if "" in run_causes:
            matches.append(name)
        elif cause := next(filter(None, run_causes), None):
            causes.setdefault(cause, []).append(name)
    notes = [f"Not shown on {join_names(names)}: {cause}." for cause, names in causes.items()]
    if not (matches or notes):
        notes = [f"Not shown: no run has any of their conditions, {join_names(references)}."]
    return ReferenceMatch(matches, " ".join(notes))


def _describe_mismatch(scores: ReferenceScores, run: StoredRun, name: str) -> str | None:
    """Return None if `run` lacks the condition, and "" if it matches."""
    if name not in run.metadata.conditions:
        return None
    versions = scores.manifest.measurement_version, run.metadata.measurement_version
    return (
        mismatches.describe_protocol_mismatch(run.metadata.protocol_version, PROTOCOL_VERSION)
        or mismatches.describe_values("measurement versions", *versions)
        or mismatches.describe_record_mismatch(
            run.metadata.conditions[name],
            scores.manifest.conditions[name],
            run.details,
            scores.details,
        )
    )

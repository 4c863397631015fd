"""The view model that every renderer and figure reads: the card of one run or of several."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from string import ascii_uppercase
from typing import Any, NamedTuple

from itbench.core.names import Extent, Split
from itbench.core.protocol import PROTOCOL_VERSION
from itbench.report import selection
from itbench.report.rows import Cell, Row, RowGroup, iter_rows
from itbench.report.text import join_names, to_plain_text, truncate_text
from itbench.results.manifest import PropertyRecord
from itbench.results.stored_run import StoredRun

REFERENCE_TAG = "ref"


class CardWarning(NamedTuple):
    """A limit on the card's interpretation, shown wherever the card is."""

    title: str
    detail: str
    is_on_figures: bool = False
    """Whether every figure repeats its title."""


@dataclass(frozen=True, eq=False)
class Card:
    """The rows, properties and warnings of one or more runs."""

    runs: Sequence[StoredRun]
    row_patterns: Sequence[str] = ()
    """The rows to show, in order. Default: all."""
    new_names: Mapping[str, str] = field(default_factory=dict)
    """By the stored name of a row or model."""
    reference_note: str = ""
    """Why the reference models were requested, but are not shown on some conditions."""

    @cached_property
    def tagged_runs(self) -> list[tuple[str, StoredRun]]:
        """Each run with its tag: `REFERENCE_TAG` for the reference models beside other runs."""
        tags = {run: tag for tag, run in self._lettered_runs}
        return [(tags.get(run, REFERENCE_TAG), run) for run in self.runs]

    @cached_property
    def _lettered_runs(self) -> list[tuple[str, StoredRun]]:
        """The user's runs, or else the reference models'. A single run has no letter."""
        runs = [run for run in self.runs if not run.metadata.has_reference_models] or self.runs
        if len(runs) == 1:
            return [("", runs[0])]
        return [
            (ascii_uppercase[index % 26] + str(index // 26 or ""), run)
            for index, run in enumerate(runs)
        ]

    @cached_property
    def properties(self) -> dict[str, PropertyRecord]:
        """The columns. Their display text comes from the runs with the current protocol first."""
        properties: dict[str, PropertyRecord] = {}
        for run in sorted(self.runs, key=lambda run: not run.metadata.has_current_protocol):
            for name, record in run.metadata.properties.items():
                properties.setdefault(name, record)
        return properties

    @cached_property
    def rows(self) -> list[Row]:
        """Those of `stored_rows` that `row_patterns` select, with their `new_names`."""
        rows = selection.rename_rows(self.stored_rows, self.new_names)
        rows = selection.select_rows(rows, self.row_patterns) if self.row_patterns else rows
        selection.require_distinct_names(rows)
        return rows

    @cached_property
    def stored_rows(self) -> list[Row]:
        """Sorted by group. A control or reference with equal results in several runs has one."""
        rows: dict[Any, Row] = {}
        for tag, run in self.tagged_runs:
            for row in iter_rows(run, list(self.properties), tag):
                is_shared = row.is_reference or row.group == RowGroup.IMAGE_CONTROLS
                if is_shared and tag == REFERENCE_TAG and self._has_own_subject(row.key.model):
                    continue
                rows.setdefault(_compute_result_key(row) if is_shared else row, row)
        references = [row.key for row in rows.values() if row.is_reference]
        untagged = (
            replace(row, tag="") if references.count(row.key) == 1 else row for row in rows.values()
        )
        return sorted(untagged, key=lambda row: list(RowGroup).index(row.group))

    @property
    def groups(self) -> dict[RowGroup, list[Row]]:
        return {
            group: self.select_rows(group) for group in dict.fromkeys(r.group for r in self.rows)
        }

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row.cells.values()]

    @cached_property
    def subject_rows(self) -> list[Row]:
        """All rows but the learning controls, which figures show only as points."""
        return [row for row in self.rows if row.group != RowGroup.LEARNING_CONTROLS]

    @cached_property
    def first_layer_rows(self) -> list[Row]:
        """One of `subject_rows` for each model of each run."""
        rows = {(row.run, row.key.model): row for row in reversed(self.subject_rows)}
        return [row for row in self.subject_rows if row in rows.values()]

    @cached_property
    def warnings(self) -> list[CardWarning]:
        return [c._replace(detail=to_plain_text(c.detail)) for c in self._iter_warnings()]

    @cached_property
    def pretraining_note(self) -> str:
        """What each learner was pretrained on."""
        names: dict[str, list[str]] = {}
        for row in self.first_layer_rows:
            if record := row.subject.pretraining:
                names.setdefault(record.description, []).append(row.model_name)
        parts = [f"{text} ({truncate_text(join_names(n), 80)})" for text, n in names.items()]
        return to_plain_text(f"Pretraining: {'; '.join(parts)}.") if parts else ""

    def select_rows(self, *groups: RowGroup) -> list[Row]:
        """Return the rows in these groups, in the order of the card."""
        return [row for row in self.rows if row.group in groups]

    def uses_synthetic_images(self, property_name: str) -> bool:
        """Return whether any criterion of this property was measured on stand-in images."""
        return any(
            row.run.metadata.is_synthetic(criterion.source)
            for row in self.rows
            for criterion in row.cells[property_name].criteria
        )

    def _has_own_subject(self, label: str) -> bool:
        return any(label in run.metadata.models for _, run in self._lettered_runs)

    def _iter_warnings(self) -> Iterator[CardWarning]:
        manifests = {tag: run.metadata for tag, run in self._lettered_runs}
        if not all(manifest.has_current_protocol for manifest in manifests.values()):
            versions = {tag or "this run": m.protocol_version for tag, m in manifests.items()}
            used = join_names(f"{tag} used {version}" for tag, version in versions.items())
            distinct = set(versions.values())
            yield CardWarning(
                "Different protocol versions" if len(distinct) > 1 else f"Protocol {min(distinct)}",
                f"The current version is {PROTOCOL_VERSION}; {used}. Verdicts are shown as stored, "
                "and cannot be compared across versions.",
                is_on_figures=True,
            )
        if differences := self._describe_image_differences():
            detail = f"Do not compare runs on {differences}."
            yield CardWarning("Different images", detail, is_on_figures=True)
        if quick := [tag for tag, m in manifests.items() if m.settings.extent == Extent.QUICK]:
            tags = f" ({', '.join(quick)})" if any(quick) else ""
            detail = f"Provisional verdicts{tags}, without the controls of learning."
            yield CardWarning("Quick run", detail, is_on_figures=True)
        if tuned := [t for t, m in manifests.items() if m.settings.split == Split.CALIBRATION]:
            tags = f" ({', '.join(tuned)})" if any(tuned) else ""
            detail = f"Scores for tuning{tags}. Report those of the test split."
            yield CardWarning("Calibration split", detail, is_on_figures=True)
        records = {row.model_name: row.subject.pretraining for row in self.first_layer_rows}
        if names := [name for name, record in records.items() if record and not record.is_standard]:
            detail = f"Not the standard pretraining: {truncate_text(join_names(names), 160)}."
            yield CardWarning("Other experience", detail)
        tags_by_conditions: dict[str, list[str]] = {}
        for tag, run in self._lettered_runs:
            tags_by_conditions.setdefault(_describe_synthetic_conditions(run), []).append(tag)
        for conditions, run_tags in tags_by_conditions.items():
            if conditions:
                scope = f" in {join_names(run_tags)}" if any(run_tags) else ""
                detail = f"Renders, not photographs{scope}: {conditions}."
                yield CardWarning("Stand-in images", detail)
        for tag, manifest in manifests.items():
            if manifest.failures:
                detail = (
                    f"Left off the card{tag and f' from {tag}'}: {join_names(manifest.failures)}."
                )
                yield CardWarning("Failures", detail)
        if self.reference_note:
            yield CardWarning("Reference models", self.reference_note)

    def _describe_image_differences(self) -> str:
        """Name the conditions, or roles, whose images are not the same in all runs."""
        tags: dict[str, dict[str, list[str]]] = {}
        for tag, run in self._lettered_runs:
            for name, condition in run.metadata.conditions.items():
                purpose = condition.roles[0] if condition.roles else name
                digest = condition.hashes[0] + condition.recordings_digest
                tags.setdefault(purpose, {}).setdefault(digest, []).append(tag)
        purposes: dict[str, list[str]] = {}
        for purpose, tags_by_digest in tags.items():
            if len(tags_by_digest) > 1:
                partition = join_names(map("/".join, tags_by_digest.values()))
                purposes.setdefault(partition, []).append(purpose)
        return "; nor on ".join(
            f"{join_names(names)}, where {partition} differ"
            for partition, names in purposes.items()
        )


def _compute_result_key(row: Row) -> tuple[Any, ...]:
    criteria = [
        (criterion.name, repr(criterion.value), row.get_image_digest(criterion.record.condition))
        for criterion in row.criteria.values()
    ]
    conditions = frozenset(row.details.condition.unique())
    neural = row.run.neural[row.run.neural.model == row.key.model]
    neural_scores = frozenset(map(repr, neural.to_numpy().tolist()))
    return row.key, row.run.metadata.protocol_version, conditions, neural_scores, *criteria


def _describe_synthetic_conditions(run: StoredRun) -> str:
    conditions = run.metadata.conditions
    names = [name for name, c in conditions.items() if run.metadata.is_synthetic(c.source)]
    return "every condition" if names and len(names) == len(conditions) else join_names(names)

"""One run's card as rows and cells. Verdicts and values are the stored ones, never recomputed."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from math import isclose, isnan, nan
from typing import Any

import pandas as pd

from itbench.core.evidence import Evidence
from itbench.core.names import Control, SubjectKind, Verdict
from itbench.core.protocol import MIN_SUPPORT
from itbench.core.specs import Threshold
from itbench.core.subject import RowKey, Subject
from itbench.measures.intervals import Estimate
from itbench.properties.sensitivity import MOVES, Limit, Move
from itbench.report.text import format_number, format_threshold, to_plain_text, truncate_text
from itbench.results.manifest import ConditionRecord, CriterionRecord
from itbench.results.stored_run import StoredRun

NameKey = tuple[str, ...]
"""The part of a model that a name refers to: (), (layer,) or (layer, control)."""


class RowGroup(Enum):
    """The sections of the card, in order. Each value is a heading."""

    MODELS = "Models"
    RECORDINGS = "Your recordings"
    REFERENCE_MODELS = "Reference models"
    REAL_IT = "Real IT neurons"
    OTHER_AREAS = "Controls: neurons outside IT"
    IMAGE_CONTROLS = "Controls: the images alone"
    LEARNING_CONTROLS = "Controls: learning"


COLOURED_GROUPS = (RowGroup.MODELS, RowGroup.RECORDINGS, RowGroup.REFERENCE_MODELS)
"""The groups whose rows each have their own colour and marker in figures."""
_GROUP_OF_KIND = {
    SubjectKind.MODEL: RowGroup.MODELS,
    SubjectKind.RECORDING: RowGroup.RECORDINGS,
    SubjectKind.REFERENCE: RowGroup.REAL_IT,
    SubjectKind.REFERENCE_CONTROL: RowGroup.OTHER_AREAS,
    SubjectKind.IMAGE_CONTROL: RowGroup.IMAGE_CONTROLS,
}


@dataclass(frozen=True)
class CriterionView:
    """One criterion of one cell."""

    name: str
    record: CriterionRecord
    source: str
    value: float
    low: float
    high: float
    threshold: Threshold
    """The one that applied to this row."""
    status: Verdict
    estimate: Estimate | None
    """Its bootstrap resamples, if the run stores them."""
    limits: Mapping[Move, Limit] = field(default_factory=dict)
    """How far its threshold can move before the verdict changes, if the run stores that."""

    @property
    def borderline(self) -> bool:
        """Whether the interval spans the threshold."""
        values = (x for x in (self.low, self.value, self.high) if not isnan(x))
        return len(set(map(self.threshold.is_met_by, values))) > 1

    @property
    def value_text(self) -> str:
        """With a third decimal where two would round a near miss onto the threshold."""
        bound = self.threshold.get_nearest_bound(self.value)
        is_hidden = self.status == Verdict.FAILS and format_number(self.value) == format_number(
            bound
        )
        return f"{self.value:.3f}" if is_hidden else format_number(self.value)

    @property
    def threshold_text(self) -> str:
        return format_threshold(self.threshold)

    @property
    def summary(self) -> str:
        """Its label and its nearest bound, in about a dozen characters."""
        bound = self.threshold.get_nearest_bound(self.value)
        sign = "≥" if bound == self.threshold.minimum else "≤"
        number = f"{round(bound, 2):g}".removeprefix("0") or "0"
        return f"{truncate_text(self.record.label, 12)}{sign}{number}"


@dataclass(frozen=True)
class Cell:
    """One property's verdict in one row."""

    verdict: Verdict
    value: float = nan
    low: float = nan
    high: float = nan
    criteria: Sequence[CriterionView] = ()
    headline: CriterionView | None = None
    """The criterion that `value` belongs to."""
    note: str = ""
    recorded: bool = False
    familiar_only: bool = False
    """Whether `partly` was earned only on trained objects, as protocol 2 allowed."""
    support: float | None = None
    """The share of resamples that give this verdict; None before protocol 3."""

    def select_criteria(self, status: Verdict) -> list[CriterionView]:
        """Return the criteria for `meets` that have this status."""
        return [c for c in self.criteria if c.status == status and not c.record.familiar]

    @property
    def failed_prerequisites(self) -> list[CriterionView]:
        """If there are any, the other criteria measure only noise."""
        return [c for c in self.select_criteria(Verdict.FAILS) if c.record.prerequisite]

    @cached_property
    def borderline(self) -> bool:
        """Whether it is uncertain. Before protocol 3: whether an interval spans a threshold."""
        if self.support is not None:
            return self.support < MIN_SUPPORT
        relevant = [criterion for criterion in self.criteria if not criterion.record.familiar]
        if self.verdict == Verdict.FAILS:
            relevant = self.failed_prerequisites or self.select_criteria(Verdict.FAILS)
        is_decided = self.verdict != Verdict.UNMEASURED or self.met_as_recorded
        return is_decided and any(criterion.borderline for criterion in relevant)

    @property
    def limiting_criterion(self) -> CriterionView | None:
        """For `partly` with a headline that is met: the first criterion that is not."""
        if self.verdict != Verdict.PARTLY or not self.headline:
            return None
        others = self.select_criteria(Verdict.FAILS) + self.select_criteria(Verdict.UNMEASURED)
        return others[0] if others and self.headline.status == Verdict.MEETS else None

    @property
    def partial(self) -> bool:
        """Whether it shows a value without a verdict."""
        return self.verdict == Verdict.UNMEASURED and not self.recorded and not isnan(self.value)

    @property
    def met_as_recorded(self) -> bool:
        """Whether neurons meet every criterion that their experiment can test."""
        all_met = not (self.note or self.select_criteria(Verdict.FAILS) or isnan(self.value))
        return self.recorded and self.verdict == Verdict.UNMEASURED and all_met

    def format_verdict(self, unmeasured_mark: str, borderline_mark: str) -> str:
        """Return the verdict in a few characters."""
        text = unmeasured_mark if self.verdict == Verdict.UNMEASURED else str(self.verdict)
        marks = ("*" if self.familiar_only else "") + (borderline_mark if self.borderline else "")
        return ("(met)" if self.met_as_recorded else text) + marks


@dataclass(frozen=True, eq=False)
class Row:
    """One layer of one model or recording, under one control."""

    run: StoredRun
    key: RowKey
    cells: Mapping[str, Cell]
    """By property name."""
    details: pd.DataFrame
    tag: str = ""
    """Its run's letter, if the card has several runs."""
    aliases: Mapping[NameKey, str] = field(default_factory=dict)
    """The user's names for its model, or for parts of it."""

    @property
    def subject(self) -> Subject:
        return self.run.metadata.models[self.key.model]

    @property
    def group(self) -> RowGroup:
        if self.run.metadata.has_reference_models and self.subject.kind == SubjectKind.MODEL:
            return RowGroup.REFERENCE_MODELS
        is_control = self.key.control != Control.NONE
        return RowGroup.LEARNING_CONTROLS if is_control else _GROUP_OF_KIND[self.subject.kind]

    @property
    def is_reference(self) -> bool:
        """Whether it is one of the recordings that every run includes."""
        return self.group in (RowGroup.REAL_IT, RowGroup.OTHER_AREAS)

    @cached_property
    def name(self) -> str:
        return self._format_name(self.key.layer, len(self.subject.it_layers) > 1)

    @property
    def model_name(self) -> str:
        """The name without a layer or control."""
        return self.aliases.get(()) or _join_words(self.key.model, self.tag and f"[{self.tag}]")

    @cached_property
    def stored_names(self) -> dict[str, NameKey]:
        """The names that select it, without aliases: its own and its model's, tagged or not."""
        name = replace(self, tag="", aliases={}).name
        names: dict[str, NameKey] = {name: (self.key.layer, self.key.control)}
        if self.key.control == Control.NONE:
            names = {name: (self.key.layer,)} | {to_plain_text(self.key.model): ()}
        return names | {f"{text} [{self.tag}]": key for text, key in names.items() if self.tag}

    def get_layer_name(self, layer: str) -> str:
        """Return the name for any layer of this row's model."""
        return self._format_name(layer, len(self.subject.layers) > 1)

    def _format_name(self, layer: str, include_layer: bool) -> str:
        """Start with the most specific alias, which replaces the run's letter too."""
        key = layer, self.key.control
        control = "" if self.key.control == Control.NONE else self.key.control
        words = [layer if include_layer else "", control]
        for length in (2, 1, 0):
            if alias := self.aliases.get(key[:length]):
                return _join_words(alias, *words[length:])
        return _join_words(self.key.model, *words, self.tag and f"[{self.tag}]")

    @cached_property
    def criteria(self) -> dict[str, CriterionView]:
        """By name. Where two properties use one name, the first has it."""
        by_name: dict[str, CriterionView] = {}
        for criterion in (c for cell in self.cells.values() for c in cell.criteria):
            by_name.setdefault(criterion.name, criterion)
        return by_name

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.details, self.subject, Control(self.key.control))

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self.details[self.details.x.notna()]

    @cached_property
    def design(self) -> Hashable:
        """Equal for rows that had the same protocol, extent, images and recordings."""
        manifest = self.run.metadata
        digests = frozenset(c.hashes[0] + c.recordings_digest for c in manifest.conditions.values())
        return manifest.protocol_version, manifest.settings.extent, digests

    def is_comparable(self, criterion: CriterionView | None) -> bool:
        """Return whether `criterion` has a value, and the criterion that it requires is met."""
        if criterion is None or isnan(criterion.value):
            return False
        required = self.criteria.get(criterion.record.requires)
        return required is None or required.status != Verdict.FAILS

    def get_criterion_condition(self, name: str) -> str | None:
        """Return the name of the condition that the criterion `name` is measured on."""
        criterion = self.criteria.get(name)
        return self.evidence.resolve_condition(criterion.record.condition) if criterion else None

    def get_condition(self, role: str) -> ConditionRecord | None:
        """Return the condition with this role or name; None for a recording, or if not run."""
        name = self.subject.roles.get(role, role)
        return None if self.subject.recorded else self.run.metadata.conditions.get(name)

    def get_image_digest(self, role: str) -> str | None:
        """Return the hash of the images, labels and training behind `get_condition(role)`."""
        condition = self.get_condition(role)
        return condition.hashes[0] if condition else None


def iter_rows(run: StoredRun, properties: Sequence[str], tag: str = "") -> Iterator[Row]:
    """Yield the run's rows, each with a cell for each of `properties`."""
    criteria: dict[tuple[RowKey, str], list[CriterionView]] = {}
    for stored in run.criteria.to_dict("records"):
        key = _get_row_key(stored)
        criteria.setdefault((key, stored["property"]), []).append(_read_criterion(run, stored))
    cells: dict[RowKey, dict[str, Cell]] = {}
    for stored in run.card.to_dict("records"):
        key, name = _get_row_key(stored), stored["property"]
        views = criteria.get((key, name), [])
        cells.setdefault(key, {})[name] = Cell(
            Verdict(stored["verdict"]),
            *(stored["value"], stored["low"], stored["high"]),
            views,
            next((view for view in views if view.name == stored["criterion"]), None),
            stored["note"],
            run.metadata.models[key.model].recorded,
            stored["basis"] == "familiar",
            stored.get("support"),
        )
    absent = Cell(Verdict.UNMEASURED, note="This run does not include the property.")
    detail_indices = run.details.groupby(list(RowKey._fields)).indices
    for key, row_cells in cells.items():
        details = run.details.iloc[detail_indices.get(key, [])]
        yield Row(run, key, dict.fromkeys(properties, absent) | row_cells, details, tag)


def split_into_curves(
    rows: Iterable[Row], get_x: Callable[[Row], Hashable], identify: Callable[[Subject], Hashable]
) -> list[list[Row]]:
    """Split `rows`, whose names differ only in `get_x`, into curves of one model each.

    Equal names do not show that two runs had the same model. Their rows share a curve only if the
    design, description, pretraining and `identify` agree, and no x occurs in two of them.
    """
    by_run: dict[StoredRun, list[Row]] = {}
    for row in rows:
        by_run.setdefault(row.run, []).append(row)
    by_identity: dict[Hashable, list[list[Row]]] = {}
    for group in by_run.values():
        subjects = [row.subject for row in group]
        models = frozenset((s.description, repr(s.pretraining), identify(s)) for s in subjects)
        by_identity.setdefault((group[0].design, models), []).append(group)
    curves = []
    for groups in by_identity.values():
        joined = [row for group in groups for row in group]
        curves += [joined] if len(set(map(get_x, joined))) == len(joined) else groups
    return [curve for curve in curves if len(set(map(get_x, curve))) > 1]


def format_tags(rows: Iterable[Row]) -> str:
    """Return the letters of the rows' runs in brackets; "" on the card of one run."""
    tags = ", ".join(sorted({row.tag for row in rows}))
    return f"[{tags}]" if tags else ""


def describe_renamed_series(rows: Sequence[Row]) -> str:
    """Return "FIRST to LAST" for the rows of one curve, or "" if none of them was renamed."""
    return f"{rows[0].name} to {rows[-1].name}" if any(row.aliases for row in rows) else ""


def _join_words(*words: str) -> str:
    return to_plain_text(" ".join(filter(None, words)))


def _get_row_key(stored: Mapping[Any, Any]) -> RowKey:
    return RowKey(*(stored[name] for name in RowKey._fields))


def _read_criterion(run: StoredRun, stored: Mapping[Any, Any]) -> CriterionView:
    name, bound = stored["criterion"], stored["threshold"]
    record = run.metadata.properties[stored["property"]].criteria[name]
    threshold = record.threshold
    if record.needs_margin and not isclose(bound, threshold.minimum or bound):
        reason = f"{threshold.reason} Raised to exceed the best image control by the margin."
        threshold = replace(threshold, minimum=bound, reason=reason)
    estimate = run.estimates.get((*_get_row_key(stored), stored["property"], name))
    values = stored["value"], stored["low"], stored["high"]
    status = Verdict(stored["status"])
    limits = {
        move: Limit(stored[move.limit_column], stored[move.verdict_column])
        for move in MOVES
        if not isnan(stored.get(move.limit_column, nan))
    }
    source = stored["source"]
    return CriterionView(name, record, source, *values, threshold, status, estimate, limits)

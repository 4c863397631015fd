"""The typed content of a run's manifest.json."""

from dataclasses import dataclass, field, fields

from itbench.conditions.plan import SourceRecord
from itbench.core.condition import Condition
from itbench.core.names import Extent, Probe, Split
from itbench.core.neural import hash_recordings
from itbench.core.protocol import MEASUREMENT_VERSION, PROTOCOL_VERSION
from itbench.core.signature import Signature
from itbench.core.specs import CriterionOptions, PropertySpec, Threshold
from itbench.core.subject import Subject

FORMAT_VERSION = 2
MANIFEST_FILE = "manifest.json"
REFERENCE_COMMAND = "reference-models"
"""The `Settings.command` of the scores that itbench ships."""


@dataclass(frozen=True)
class ConditionRecord:
    """A condition that the run presented."""

    suite: str
    condition: str
    source: str
    roles: list[str]
    unit: str
    epochs: int
    """0 if a learner answers it with its frozen, pretrained network."""
    hashes: list[str]
    """The condition's digest for each seed."""
    series: str = ""
    training_count: int = 0
    """Training images of each object: its position within `series`."""
    description: str = ""
    version: int = 1
    builtin: bool = True
    object_count: int = 0
    """0 in a run of format 1."""
    neuron_counts: dict[str, int] = field(default_factory=dict)
    """For a neural data set, by region."""
    recordings_digest: str = ""

    @classmethod
    def from_condition(cls, condition: Condition) -> "ConditionRecord":
        """Describe `condition`, with no hashes yet."""
        options, table = condition.options, condition.table
        return cls(
            **condition.description,
            epochs=0 if condition.frozen else condition.phases[0].epochs,
            object_count=table.object.nunique(),
            hashes=[],
            series=options.series,
            training_count=int((table.probe == Probe.TRAIN).sum() // table.object.nunique()),
            description=options.description,
            version=options.version,
            builtin=options.builtin,
            neuron_counts={name: len(r.neurons) for name, r in condition.recordings.items()},
            recordings_digest=hash_recordings(condition.recordings),
        )


@dataclass(frozen=True)
class MetricRecord:
    """A metric that scored some of the run's responses."""

    version: int
    description: str
    builtin: bool
    score_names: list[str]
    """The values that it wrote to the `metric` column."""
    signature: Signature | None = None


@dataclass(frozen=True)
class CriterionRecord(CriterionOptions):
    """A `CriterionSpec` without its function, so that a report needs no plugin."""

    condition: str
    threshold: Threshold


@dataclass(frozen=True)
class PropertyRecord:
    """A `PropertySpec` without its functions, so that a report needs no plugin."""

    question: str
    rule: str
    version: int
    criteria: dict[str, CriterionRecord]

    @classmethod
    def from_spec(cls, spec: PropertySpec) -> "PropertyRecord":
        criteria = {}
        for c in spec.criteria:
            options = {option.name: getattr(c, option.name) for option in fields(CriterionOptions)}
            options |= {"description": c.description or c.name, "label": c.label or c.name}
            criteria[c.name] = CriterionRecord(c.condition, c.threshold, **options)
        return cls(spec.question, spec.rule, spec.version, criteria)


@dataclass(frozen=True)
class ResponseRecord:
    """One file in `responses/`."""

    model: str
    control: str
    condition: str
    seed: int
    file: str


@dataclass(frozen=True)
class Settings:
    """The command that made the run."""

    command: str
    extent: Extent
    files: dict[str, str] = field(default_factory=dict)
    """For `score`: the file name behind each label."""
    split: Split = Split.NONE


@dataclass(kw_only=True)
class Manifest:
    """Everything about a run that is not in its tables."""

    format_version: int = FORMAT_VERSION
    protocol_version: str = PROTOCOL_VERSION
    measurement_version: str = MEASUREMENT_VERSION
    created: str
    settings: Settings
    seeds: list[int]
    packages: dict[str, str]
    sources: dict[str, SourceRecord]
    notes: list[str]
    conditions: dict[str, ConditionRecord]
    metrics: dict[str, MetricRecord]
    properties: dict[str, PropertyRecord] = field(default_factory=dict)
    """In the order of the card's columns."""
    models: dict[str, Subject]
    failures: dict[str, str]
    """The error of each model or plugin that is missing from the results."""
    responses: list[ResponseRecord]
    row_counts: dict[str, int] = field(default_factory=dict)
    """The number of rows in each table, by which a truncated one is detected."""
    timings: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def has_current_protocol(self) -> bool:
        return self.protocol_version == PROTOCOL_VERSION

    @property
    def has_reference_models(self) -> bool:
        """Whether its models are those whose scores itbench ships."""
        return self.settings.command == REFERENCE_COMMAND

    def is_synthetic(self, source: str) -> bool:
        """Return whether `source` names bundled renders that replace photographs."""
        return source in self.sources and self.sources[source].stand_in

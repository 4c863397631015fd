"""The interface between the pipeline and anything that produces responses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from itbench.conditions.plan import Plan
from itbench.core.names import SubjectKind
from itbench.core.subject import Subject
from itbench.errors import ModelError, format_failures
from itbench.execution.cache import Cache
from itbench.execution.executor import TaskExecutor
from itbench.execution.progress import ProgressReporter


class ResponseFile(NamedTuple):
    """One subject's responses to one condition, under one seed and control."""

    description: Mapping[str, Any]
    """The description that is stored inside `content`."""
    content: bytes
    """An encoded netCDF file."""
    metrics: Sequence[str]
    """The names of the metrics that its condition declares."""


@dataclass
class RunContext:
    """The services that a source may use, and the state that it reports to."""

    executor: TaskExecutor
    progress: ProgressReporter
    cache: Cache = field(default_factory=Cache)
    subjects: dict[str, Subject] = field(default_factory=dict)
    """By label, in the order of the card. A source adds a subject before it yields its files."""
    failures: dict[str, str] = field(default_factory=dict)
    cpu_seconds: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add_note(self, text: str) -> None:
        """Print `text` once, and store it with the results."""
        if text not in self.notes:
            self.notes.append(text)
            self.progress.log_message(text)

    def record_failure(self, label: str, error: ModelError) -> None:
        """Remove a subject from the card, where partial results would look complete."""
        self.failures.setdefault(label, str(error))
        self.subjects.pop(label, None)

    def require_subject(self) -> None:
        """Raise `ModelError` if every requested model has failed, leaving only the controls."""
        kinds = {subject.kind for subject in self.subjects.values()}
        if self.failures and kinds <= {SubjectKind.IMAGE_CONTROL}:
            raise ModelError(format_failures(self.failures))


class ResponseSource(Protocol):
    """Produces the responses of one or more subjects."""

    def iter_responses(self, plan: Plan, context: RunContext) -> Iterator[ResponseFile]:
        """Yield each file of responses as soon as it is available."""

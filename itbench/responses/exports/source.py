"""Responses that a model outside Python saved for an export."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from itbench.conditions.plan import Plan
from itbench.core.model import Learning
from itbench.core.names import SubjectKind
from itbench.core.subject import Subject
from itbench.errors import InputError
from itbench.responses.exports.export import Export
from itbench.responses.exports.model_files import read_fixed_model, read_learner, resolve_it_layers
from itbench.responses.source import ResponseFile, RunContext
from itbench.responses.storage import encode_responses, label_responses, select_stored_units


@dataclass(frozen=True)
class FileSource:
    """Reads a fixed model's one file, or a learner's directory with a file for each experience."""

    label: str
    path: Path
    get_export: Callable[[], Export]
    it_layers: Sequence[str] = ()
    learning: Learning | None = None

    def iter_responses(self, plan: Plan, context: RunContext) -> Iterator[ResponseFile]:
        notes: list[str] = []
        export, learns = self.get_export(), self.path.is_dir()
        results = (
            read_learner(self.path, export, notes)
            if learns
            else read_fixed_model(self.path, export)
        )
        for task, layers in results:
            sizes = {layer: rates.shape[1] for layer, rates in layers.items()}
            it_layers = resolve_it_layers(self.path, layers, self.it_layers)
            subject = Subject(
                self.label,
                SubjectKind.MODEL,
                sizes,
                it_layers,
                "Responses computed outside itbench.",
                learns=learns,
                learning=self.learning,
            )
            if list(context.subjects.setdefault(self.label, subject).layers) != list(sizes):
                raise InputError(f"The files in {self.path} do not all have the same layers.")
            if learns and task.condition.frozen:
                context.subjects[self.label].pretraining = export.pretraining
            options = task.condition.options
            stored_units = select_stored_units(sizes, it_layers, options.all_layers)
            stored = {layer: layers[layer][:, units] for layer, units in stored_units.items()}
            description = task.describe_responses(self.label, it_layers)
            responses = label_responses(stored, task.condition.table, description)
            yield ResponseFile(description, encode_responses(responses), options.metrics)
        for note in notes:
            context.add_note(f"{self.label}: {note}")

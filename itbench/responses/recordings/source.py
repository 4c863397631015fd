"""The response source of a recording, and its distinction from a file of a model's responses."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from itbench.conditions.plan import Plan
from itbench.responses.recordings.recording import RECORDING_METRICS, read_recording
from itbench.responses.source import ResponseFile, RunContext
from itbench.responses.storage import encode_responses
from itbench_stimuli.formats import matlab, netcdf
from itbench_stimuli.recordings.options import ReadOptions
from itbench_stimuli.recordings.reader import RECORDING_SUFFIXES, RecordingInput
from itbench_stimuli.tables import get_format_suffix, match_columns, read_header_candidates


@dataclass(frozen=True)
class RecordingSource:
    """Reads recorded neurons. They have their own stimuli, so the plan does not apply."""

    label: str
    source: RecordingInput
    options: ReadOptions
    transform: str | None
    faces: bool

    def iter_responses(self, plan: Plan, context: RunContext) -> Iterator[ResponseFile]:
        recording = read_recording(self.source, self.options, self.transform, self.faces)
        context.subjects[self.label] = recording.create_subject(self.label)
        for note in (f"{recording.summary}.", *recording.notes):
            context.add_note(f"{self.label}: {note}")
        for description, responses in recording.iter_responses(self.label):
            yield ResponseFile(description, encode_responses(responses), RECORDING_METRICS)


def is_recording(path: Path, options: ReadOptions, has_export: bool) -> bool:
    """Whether `path` labels its objects or neurons, which a model's responses never do.

    Without an export, any file of a recording's format is one, so that its error names its fault.
    """

    def has_roles(names: list[str], *roles: str) -> bool:
        return all(match_columns(names, options.get_aliases(role)) for role in roles)

    suffix = get_format_suffix(path)
    if path.is_dir() or suffix not in RECORDING_SUFFIXES:
        return False
    if suffix == ".nwb" or not has_export:
        return True
    if suffix == ".nc":
        with netcdf.open_netcdf(path) as dataset:
            return has_roles(list(map(str, dataset.variables)), "object")
    if suffix == ".mat":
        # A saved workspace may have any variable name, so one label is not enough.
        variables = matlab.list_variables(path)
        has_matrix = any(v.is_numeric and math.prod(v.shape) > 1 for v in variables.values())
        return has_roles(list(variables), "object", "rate") or not has_matrix
    return any(
        has_roles(names, "object") or has_roles(names, "neuron", "rate")
        for names in read_header_candidates(path)
    )

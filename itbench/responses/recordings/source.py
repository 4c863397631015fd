"""The response source of a recording."""

from collections.abc import Iterator
from dataclasses import dataclass

from itbench.conditions.plan import Plan
from itbench.responses.recordings.labels import RecordingOptions
from itbench.responses.recordings.loading import RecordingInput
from itbench.responses.recordings.reader import read_recording
from itbench.responses.recordings.splits import RECORDING_METRICS
from itbench.responses.source import ResponseFile, RunContext
from itbench.responses.storage import encode_responses


@dataclass(frozen=True)
class RecordingSource:
    """Reads recorded neurons. They have their own stimuli, so the plan does not apply."""

    label: str
    source: RecordingInput
    options: RecordingOptions

    def iter_responses(self, plan: Plan, context: RunContext) -> Iterator[ResponseFile]:
        recording = read_recording(self.source, self.options)
        context.subjects[self.label] = recording.create_subject(self.label)
        for note in (f"{recording.summary}.", *recording.notes):
            context.add_note(f"{self.label}: {note}")
        for description, responses in recording.iter_responses(self.label):
            yield ResponseFile(description, encode_responses(responses), RECORDING_METRICS)

"""Deliver a pretraining experience in chunks, so that memory does not grow with its size."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from itbench.core.condition import Episode, ImageArray
from itbench.core.hashing import compute_digest, compute_stimulus_id, create_rng
from itbench.core.names import Control, Extent
from itbench.core.pretraining import DEFAULT_OBJECT_COUNT, Pretraining, PretrainingRecord
from itbench.errors import InputError
from itbench.execution.cache import Cache
from itbench.execution.cache_keys import compute_step_key
from itbench.measures.arrays import IntArray
from itbench_stimuli import SIZE
from itbench_stimuli.procedural import Motion, ProceduralSequence
from itbench_stimuli.sequences import FileSequence

FRAMES_PER_CHUNK = 384
"""100 MB as float32."""
MAX_EPISODE_LENGTH = 2048
QUICK_FRACTION = 1 / 8
"""The share of its declared objects that a model gets in a quick run."""
_MAX_CACHED_EPISODES = DEFAULT_OBJECT_COUNT
"""400 MB on disk. Later episodes are generated each time."""


class TrainingCall(NamedTuple):
    """The frames and episodes of one call of `train`."""

    episode_range: range
    """The episodes of the sequence that it stands for."""
    frame_indices: range | IntArray
    """Into the whole sequence."""
    episode_lengths: tuple[int, ...]
    frame_order: IntArray | None = None
    """A permutation that redistributes the frames over the episodes."""

    @property
    def episodes(self) -> list[Episode]:
        """Indices into `frame_indices`."""
        ends = np.cumsum(self.episode_lengths)
        order = np.arange(ends[-1]) if self.frame_order is None else self.frame_order
        return np.split(order, ends[:-1])


@dataclass(frozen=True)
class PretrainingSchedule:
    """A prefix of a sequence of episodes, and the number of passes over it."""

    sequence: FileSequence | ProceduralSequence
    sequence_digest: str
    episode_count: int
    epochs: int
    is_standard: bool = False

    @cached_property
    def chunks(self) -> list[TrainingCall]:
        """One epoch, in order."""
        lengths = self.sequence.list_episode_lengths()[: self.episode_count]
        chunks, start, first_frame, frame_count = [], 0, 0, 0
        for index, length in enumerate((*lengths, FRAMES_PER_CHUNK)):
            if frame_count and frame_count + length > FRAMES_PER_CHUNK:
                frames = range(first_frame, first_frame + frame_count)
                chunks.append(TrainingCall(range(start, index), frames, lengths[start:index]))
                start, first_frame, frame_count = index, first_frame + frame_count, 0
            frame_count += length
        return chunks

    @property
    def call_count(self) -> int:
        return len(self.chunks) * self.epochs

    @cached_property
    def record(self) -> PretrainingRecord:
        sequence = self.sequence
        return PretrainingRecord(
            self.episode_count,
            sum(sequence.list_episode_lengths()[: self.episode_count]),
            self.epochs,
            str(sequence.motion) if isinstance(sequence, ProceduralSequence) else "",
            sequence.path.name if isinstance(sequence, FileSequence) else "",
            compute_digest(self.sequence_digest, self.episode_count, self.epochs),
            self.is_standard,
        )

    def iter_calls(self, seed: int, control: Control) -> Iterator[TrainingCall]:
        """Yield every call of `train`. Only the `shuffled` control's episodes depend on `seed`."""
        rng = create_rng("pretraining", seed)
        for _ in range(0 if control == Control.UNTRAINED else self.epochs):
            if control != Control.SHUFFLED:
                yield from self.chunks
            elif isinstance(self.sequence, FileSequence):
                # One chunk may hold a single episode, or only episodes of one object.
                order = rng.permutation(self.record.frame_count)
                yield from (c._replace(frame_indices=order[c.frame_indices]) for c in self.chunks)
            else:
                for chunk in self.chunks:
                    yield chunk._replace(frame_order=rng.permutation(len(chunk.frame_indices)))

    def load_frames(self, call: TrainingCall, colour: bool = False) -> ImageArray:
        """Return the call's (frame, y, x) pixels. Generated ones pass through the cache.

        With `colour`, a user's frames have a further axis, of RGB channels.
        """
        if isinstance(self.sequence, FileSequence):
            return self.sequence.read_frames(call.frame_indices, colour)
        start, stop, key = call.episode_range.start, call.episode_range.stop, None
        if stop <= _MAX_CACHED_EPISODES:
            key = compute_step_key(ProceduralSequence, self.sequence.motion, start, stop)
        if (content := Cache().read_entry(key)) is not None:
            return np.frombuffer(content, np.uint8).reshape(-1, SIZE, SIZE)
        frames = self.sequence.read_episodes(start, stop)
        Cache().write_entry(key, frames.tobytes())
        return frames


@dataclass(frozen=True)
class PretrainingPlan:
    """A run's pretraining options, from which each learner gets its schedule."""

    options: Pretraining = field(default_factory=Pretraining)
    file_schedule: PretrainingSchedule | None = None
    """One epoch of the user's frames, if there are any."""
    extent: Extent = Extent.DEFAULT

    @classmethod
    def from_options(
        cls, options: Pretraining | None, extent: Extent = Extent.DEFAULT
    ) -> "PretrainingPlan":
        """List and hash the user's frames, if any; raise `InputError` if they are invalid."""
        options = options or Pretraining()
        if options.frames is None:
            return cls(options, extent=extent)
        sequence = FileSequence(Path(options.frames))
        lengths, digest = sequence.list_episode_lengths(), sequence.compute_digest()
        if (count := options.objects or len(lengths)) > len(lengths):
            raise InputError(f"{sequence.path} has {len(lengths)} episode(s), not {count}.")
        if max(lengths) > MAX_EPISODE_LENGTH:
            raise InputError(
                f"Episode {lengths.index(max(lengths)) + 1} of {sequence.path} has "
                f"{max(lengths):,} frames, over the limit of {MAX_EPISODE_LENGTH:,}. Split it."
            )
        return cls(options, PretrainingSchedule(sequence, digest, count, 1))

    def reject_test_images(self, images: Mapping[str, str]) -> None:
        """Raise `InputError` if a user's frame has one of these stimulus ids, named by file."""
        schedule = self.file_schedule
        for chunk in schedule.chunks if schedule and images else ():
            assert schedule
            for key in map(compute_stimulus_id, schedule.load_frames(chunk)):
                if key in images:
                    raise InputError(
                        f"The pretraining frames in {self.options.frames} include {images[key]}, "
                        "which shows a test object. Remove that object from the frames, or test "
                        "on others with --objects."
                    )

    def create_schedule(
        self, object_count: int = DEFAULT_OBJECT_COUNT, epochs: int = 1
    ) -> PretrainingSchedule:
        """Return the schedule of a model that declares these counts, unless the user set them."""
        options = self.options
        if self.file_schedule:
            return replace(self.file_schedule, epochs=options.epochs or epochs)
        is_standard = (
            options.objects in (None, object_count)
            and options.epochs in (None, epochs)
            and options.motion in (None, Motion.JUMPS)
        )
        if self.extent == Extent.QUICK:
            object_count = ceil(object_count * QUICK_FRACTION)
        object_count, epochs = int(options.objects or object_count), int(options.epochs or epochs)
        sequence = ProceduralSequence(object_count, options.motion or Motion.JUMPS)
        digest = sequence.compute_digest()
        return PretrainingSchedule(sequence, digest, object_count, epochs, is_standard)

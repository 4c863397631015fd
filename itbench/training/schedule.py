"""Deliver a pretraining experience in chunks, so that memory does not grow with its size."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

import itbench_stimuli
from itbench.core.condition import Episode, ImageArray, shuffle_frames
from itbench.core.fingerprints import hash_files
from itbench.core.hashing import compute_digest, compute_stimulus_id, create_rng
from itbench.core.names import Control, Extent
from itbench.core.pretraining import DEFAULT_OBJECT_COUNT, Pretraining, PretrainingRecord
from itbench.errors import InputError
from itbench.execution.cache import Cache
from itbench_stimuli import SIZE, StimulusError
from itbench_stimuli.episodes import FrameSequence
from itbench_stimuli.procedural import Motion, ProceduralSequence
from itbench_stimuli.sequences import FileSequence

FRAMES_PER_CHUNK = 384
"""100 MB as float32."""
MAX_EPISODE_LENGTH = 2048
QUICK_FRACTION = 1 / 8
"""The share of its declared objects that a model gets in a quick run."""
_MAX_CACHED_EPISODES = DEFAULT_OBJECT_COUNT
"""400 MB on disk. Later episodes are generated each time."""


class Chunk(NamedTuple):
    """Consecutive episodes, for one call of `train`."""

    start: int
    stop: int
    first_frame: int
    """The index of its first frame in the whole sequence."""
    episode_lengths: tuple[int, ...]


class TrainingCall(NamedTuple):
    chunk: Chunk
    episodes: list[Episode]
    """Indices into the chunk's frames."""


@dataclass(frozen=True)
class PretrainingSchedule:
    """A prefix of a sequence of episodes, and the number of passes over it."""

    sequence: FrameSequence
    sequence_digest: str
    episode_count: int
    epochs: int

    @cached_property
    def chunks(self) -> list[Chunk]:
        lengths = self.sequence.list_episode_lengths()[: self.episode_count]
        chunks, start, first_frame, frame_count = [], 0, 0, 0
        for index, length in enumerate((*lengths, FRAMES_PER_CHUNK)):
            if frame_count and frame_count + length > FRAMES_PER_CHUNK:
                chunks.append(Chunk(start, index, first_frame, lengths[start:index]))
                start, first_frame, frame_count = index, first_frame + frame_count, 0
            frame_count += length
        return chunks

    @property
    def record(self) -> PretrainingRecord:
        sequence = self.sequence
        return PretrainingRecord(
            self.episode_count,
            sum(sum(chunk.episode_lengths) for chunk in self.chunks),
            self.epochs,
            str(sequence.motion) if isinstance(sequence, ProceduralSequence) else "",
            sequence.path.name if isinstance(sequence, FileSequence) else "",
            compute_digest(self.sequence_digest, self.episode_count, self.epochs),
        )

    def iter_calls(self, seed: int, control: Control) -> Iterator[TrainingCall]:
        """Yield every call of `train`. Only the `shuffled` control's episodes depend on `seed`."""
        rng = create_rng("pretraining", seed)
        for _ in range(0 if control == Control.UNTRAINED else self.epochs):
            for chunk in self.chunks:
                ends = np.cumsum(chunk.episode_lengths)
                episodes = np.split(np.arange(ends[-1]), ends[:-1])
                is_shuffled = control == Control.SHUFFLED
                yield TrainingCall(
                    chunk, shuffle_frames(episodes, rng) if is_shuffled else episodes
                )

    def load_frames(self, chunk: Chunk, colour: bool = False) -> ImageArray:
        """Return the chunk's (frame, y, x) pixels. Generated ones pass through the cache.

        With `colour`, a user's frames have a further axis, of RGB channels.
        """
        is_cached = (
            isinstance(self.sequence, ProceduralSequence) and chunk.stop <= _MAX_CACHED_EPISODES
        )
        key = compute_digest(self.sequence_digest, chunk.start, chunk.stop) if is_cached else None
        if (content := Cache().read_entry(key)) is not None:
            return np.frombuffer(content, np.uint8).reshape(-1, SIZE, SIZE)
        try:
            if colour and isinstance(self.sequence, FileSequence):
                return self.sequence.read_episodes(chunk.start, chunk.stop, colour).frames
            frames = self.sequence.read_episodes(chunk.start, chunk.stop).frames
        except StimulusError as error:
            raise InputError(str(error)) from error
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
    def from_options(cls, options: Pretraining | None, extent: Extent) -> "PretrainingPlan":
        """List and hash the user's frames, if any; raise `InputError` if they are invalid."""
        options = options or Pretraining()
        if options.frames is None:
            return cls(options, extent=extent)
        sequence = FileSequence(Path(options.frames))
        try:
            lengths, digest = sequence.list_episode_lengths(), sequence.compute_digest()
        except StimulusError as error:
            raise InputError(str(error)) from error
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
        epochs = self.options.epochs or epochs
        if self.file_schedule:
            return replace(self.file_schedule, epochs=epochs)
        if self.extent == Extent.QUICK:
            object_count = ceil(object_count * QUICK_FRACTION)
        object_count = self.options.objects or object_count
        sequence = ProceduralSequence(object_count, self.options.motion or Motion.JUMPS)
        digest = compute_digest(_hash_generator(), sequence.motion)
        return PretrainingSchedule(sequence, digest, object_count, epochs)


@cache
def _hash_generator() -> str:
    root = Path(itbench_stimuli.__file__).parent
    return hash_files(*sorted(root.glob("procedural/*.py")), root / "noise_backgrounds.py")

"""Read a user's own pretraining episodes from a directory or a table."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from itbench_stimuli.colour import get_colour_reader
from itbench_stimuli.errors import StimulusError
from itbench_stimuli.images import SIZE
from itbench_stimuli.source import Picture, Pixels, Source
from itbench_stimuli.user_images import read_episode_table, read_image_directories


@dataclass(frozen=True)
class FileSequence:
    """Episodes of image files, listed on first use and decoded by `read_frames`.

    Parameters
    ----------
    path
        A directory with one subdirectory for each episode, or a table with the columns `episode`,
        `file` (relative to the table) and optionally `frame`. Episodes are in the natural order of
        their names. A directory's frames are sorted as the views of a turntable are; a table's by
        `frame`, or else by row.
    """

    path: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path).expanduser().absolute())

    def __getstate__(self) -> dict[str, Path]:
        """Omit the cached file list from the pickle."""
        return {"path": self.path}

    @cached_property
    def source(self) -> Source:
        """The frames, with an episode in place of each object."""
        if not self.path.exists():
            raise StimulusError(f"{self.path} does not exist.")
        if not self.path.is_dir():
            return read_episode_table(self.path)
        source = read_image_directories(self.path)
        for name, pictures in source.objects.items():
            if any(picture.name.count("/") > 1 for picture in pictures):
                raise StimulusError(
                    f"The episode {name!r} of {self.path} is in training or test directories. "
                    "Give a directory with one subdirectory of images for each episode."
                )
        return source

    @cached_property
    def _pictures(self) -> list[Picture]:
        return [picture for episode in self.source.objects.values() for picture in episode]

    def list_episode_lengths(self) -> tuple[int, ...]:
        return tuple(map(len, self.source.objects.values()))

    def read_frames(self, indices: Iterable[int], colour: bool = False) -> Pixels:
        """Decode the frames at `indices`, which count from 0 across all episodes."""
        pictures = [self._pictures[index] for index in indices]
        frames = np.empty((len(pictures), SIZE, SIZE, *((3,) if colour else ())), np.uint8)
        for index, picture in enumerate(pictures):
            reader = get_colour_reader(picture.reader) if colour else None
            frames[index] = (reader or picture.reader)(picture.path)
        return frames

    def compute_digest(self) -> str:
        """Hash the episode lengths and every file's bytes; names and timestamps have no effect."""
        digest = hashlib.sha256(b"files")
        for episode in self.source.objects.values():
            digest.update(len(episode).to_bytes(8, "little"))
            for file in (picture.path for picture in episode):
                try:
                    with file.open("rb") as stream:
                        digest.update(hashlib.file_digest(stream, "sha256").digest())
                except OSError as error:
                    raise StimulusError(f"Cannot read {file}: {error.strerror}.") from error
        return digest.hexdigest()

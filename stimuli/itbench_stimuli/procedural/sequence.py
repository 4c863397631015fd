"""Generate the episodes of the procedural sequence."""

import hashlib
from dataclasses import dataclass

import numpy as np

from itbench_stimuli.images import GREY, SIZE
from itbench_stimuli.procedural.objects import sample_object
from itbench_stimuli.procedural.poses import FRAMES_PER_EPISODE, Motion, sample_poses
from itbench_stimuli.source import Pixels

GENERATOR_VERSION = 1
"""Part of the digest. Increment it with any change to the generated frames."""

_NOISE_PROBABILITY = 0.75
_MAX_ELEVATION = 25


@dataclass(frozen=True)
class ProceduralSequence:
    """Episodes of six frames, each of one generated object.

    Parameters
    ----------
    episode_count
        The length of the prefix. Episode `i` is the same in every prefix that contains it.
    motion
        "jumps" for independent poses, or "smooth" for trajectories. The objects are the same.
    seed
        Selects the sequence of objects, poses and backgrounds.

    Examples
    --------
    >>> ProceduralSequence(1024).read_episodes(10, 12).shape
    (12, 256, 256)
    """

    episode_count: int
    motion: Motion | str = Motion.JUMPS
    seed: int = 0

    def list_episode_lengths(self) -> tuple[int, ...]:
        return (FRAMES_PER_EPISODE,) * self.episode_count

    def read_episodes(self, start: int, stop: int) -> Pixels:
        """Return the (frame, row, column) pixels of episodes `start` to `stop - 1`."""
        # Deferred so that importing the package does not import numba.
        from itbench_stimuli.procedural.rendering import fill_background, render_object

        if not 0 <= start <= stop <= self.episode_count:
            raise IndexError(f"Episode range {start}..{stop} is outside 0..{self.episode_count}.")
        episodes = np.full((stop - start, FRAMES_PER_EPISODE, SIZE, SIZE), GREY, np.uint8)
        for index, frames in enumerate(episodes, start):
            rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(index,)))
            parts, elevation = sample_object(rng), rng.uniform(0, _MAX_ELEVATION)
            for frame in frames:
                if rng.random() < _NOISE_PROBABILITY:
                    fill_background(rng, frame)
            render_object(parts, sample_poses(rng, Motion(self.motion)), elevation, frames)
        return episodes.reshape(-1, SIZE, SIZE)

    def compute_digest(self) -> str:
        """Hash the parameters that determine the frames, without generating any."""
        key = f"procedural {GENERATOR_VERSION} {self.episode_count} {self.motion} {self.seed}"
        return hashlib.sha256(key.encode()).hexdigest()

"""The experience that a learner gets once for each seed, before it is frozen."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from os import PathLike

from itbench.errors import InputError

DEFAULT_OBJECT_COUNT = 1024
MAX_OBJECT_COUNT = 1_000_000
MAX_EPOCHS = 1000
MOTIONS = ("jumps", "smooth")


@dataclass(frozen=True, kw_only=True)
class Pretraining:
    """Options for the pretraining experience of every learner in a run.

    Parameters
    ----------
    objects : int, optional
        How many episodes to take from the start of the sequence. Default: each model's
        `ModelSpec.pretraining_objects`, or every episode of `frames`.
    epochs : int, optional
        How many times they are presented. Default: each model's `ModelSpec.pretraining_epochs`.
    motion : {"jumps", "smooth"}, optional
        Whether a generated episode has independent poses (the default) or a trajectory.
    frames : path-like, optional
        Replaces the generated objects: a directory with a subdirectory of images for each
        episode, or a table with the columns ``episode``, ``file`` and optionally ``frame``.

    Raises
    ------
    InputError
        If a count is out of range, `motion` is unknown, or `motion` is given with `frames`.

    Examples
    --------
    >>> Pretraining(objects=4096, motion="smooth").objects
    4096
    """

    objects: int | None = None
    epochs: int | None = None
    motion: str | None = None
    frames: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        for name, maximum in (("objects", MAX_OBJECT_COUNT), ("epochs", MAX_EPOCHS)):
            value = getattr(self, name)
            if value is not None and not (
                isinstance(value, Integral) and 0 < int(value) <= maximum
            ):
                raise InputError(
                    f"The number of pretraining {name} must be an integer from 1 to {maximum:,}, "
                    f"not {value!r}."
                )
        if self.motion not in (None, *MOTIONS):
            raise InputError(
                f"The pretraining motion must be {' or '.join(MOTIONS)}, not {self.motion!r}."
            )
        if self.motion and self.frames is not None:
            raise InputError("The pretraining motion applies to generated objects, not to frames.")


@dataclass(frozen=True)
class PretrainingRecord:
    """The pretraining that one model had."""

    episode_count: int
    frame_count: int
    epochs: int
    motion: str
    """Empty for the user's frames."""
    source: str
    """The name of the user's directory or table; empty for generated objects."""
    digest: str
    is_standard: bool = True
    """Whether it is the generated sequence, in the amount that the model declares."""

    @property
    def description(self) -> str:
        if not self.episode_count:
            return "the user's own training"
        origin = f"episodes of {self.source}" if self.source else "generated objects"
        motion = " in smooth motion" if self.motion == "smooth" else ""
        epochs = f", {self.epochs} epochs" if self.epochs > 1 else ""
        return f"{self.episode_count:,} {origin}{motion}{epochs}"


OWN_TRAINING = PretrainingRecord(0, 0, 0, "", "", "", is_standard=False)
"""The record of a network that was trained or changed outside itbench."""

"""A condition: the images that a model is trained and probed with, and their labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itbench.core.hashing import compute_digest, compute_stimulus_id, create_rng
from itbench.core.names import Control, Probe
from itbench.core.specs import STANDARD_METRICS, ConditionSpec
from itbench.errors import InputError
from itbench_stimuli import SIZE, Picture, Source
from itbench_stimuli.colour import load_colour

if TYPE_CHECKING:
    from itbench_stimuli.neural import NeuralRegion

ImageArray = NDArray[np.uint8]
Episode = NDArray[np.intp]

MIN_IMAGES_PER_OBJECT = 4
"""Two for training and two held out."""


class ConditionUnavailableError(InputError):
    """The images cannot make this condition. A run omits it, unless it was requested by name.

    Examples
    --------
    >>> issubclass(ConditionUnavailableError, InputError)
    True
    """


@dataclass(frozen=True)
class ObjectSelection:
    """The objects chosen from one image source. Each file is read once.

    Parameters
    ----------
    source : Source
        The data set.
    objects : tuple[str, ...]
        The names of the chosen objects.
    additional_objects : tuple[str, ...], optional
        Further objects, for a condition that takes more. Empty if the user named the objects.
    channel : int, optional
        The channel that `load` returns: 0, 1 or 2 while a condition is built for a colour model.

    Examples
    --------
    >>> from itbench_stimuli import bundled
    >>> objects = ObjectSelection(bundled("turntable"), ("1", "2"))
    >>> objects.load(objects.get_pictures("1")[0]).shape
    (256, 256)
    """

    source: Source
    objects: tuple[str, ...]
    additional_objects: tuple[str, ...] = ()
    channel: int | None = None
    _images: dict[str, ImageArray] = field(default_factory=dict, repr=False)
    _colour_images: dict[str, ImageArray | None] = field(default_factory=dict, repr=False)

    def extend_objects(self, count: int) -> ObjectSelection:
        """Return a selection with up to `count` objects, adding none with fewer pictures."""
        minimum = min(len(self.get_pictures(name)) for name in self.objects)
        usable = [
            name for name in self.additional_objects if len(self.get_pictures(name)) >= minimum
        ]
        added = usable[: max(0, count - len(self.objects))]
        return replace(self, objects=(*self.objects, *added), additional_objects=())

    def list_following_objects(self) -> list[str]:
        """Return as many usable objects as are selected, from those that follow in the source."""
        names = list(self.source.objects)
        start = names.index(self.objects[-1]) + 1
        others = [name for name in names[start:] + names[:start] if name not in self.objects]
        usable = [name for name in others if len(self.get_pictures(name)) >= MIN_IMAGES_PER_OBJECT]
        return usable[: len(self.objects)]

    def load(self, picture: Picture) -> ImageArray:
        """Return the picture's pixels: uint8, 256 x 256. They are grey, unless `channel` is set."""
        if self.channel is None or (colour := self.load_colour(picture)) is None:
            return self.load_grey(picture)
        return colour[..., self.channel].copy()

    def load_colour(self, picture: Picture) -> ImageArray | None:
        """Return the picture's 256 x 256 x 3 RGB pixels; None if it has no colour."""
        if picture.name not in self._colour_images:
            self._colour_images[picture.name] = load_colour(picture)
        return self._colour_images[picture.name]

    def load_grey(self, picture: Picture) -> ImageArray:
        """Return grey pixels whatever `channel` is: for a mask, bounding box or random seed."""
        if picture.name not in self._images:
            self._images[picture.name] = picture.load()
        return self._images[picture.name]

    def get_pictures(self, name: str) -> tuple[Picture, ...]:
        """Return the pictures of the object `name`, in order."""
        return self.source.objects[name]

    def get_min_picture_count(self) -> int:
        """Return the smallest picture count of any object; raise `InputError` if it is too few."""
        name = min(self.objects, key=lambda name: len(self.source.objects[name]))
        count = len(self.source.objects[name])
        if count < MIN_IMAGES_PER_OBJECT:
            raise InputError(
                f"'{name}' in {self.source.name} has {count} image(s), and needs at least "
                f"{MIN_IMAGES_PER_OBJECT}: two to train on and two to hold out."
            )
        return count

    def get_split(self, name: str) -> tuple[list[Picture], list[Picture]] | None:
        """Return the training and test images of object `name`, if the source defines them."""
        pictures = self.source.objects[name]
        if pictures[0].held_out is None:
            return None
        training = [picture for picture in pictures if not picture.held_out]
        test = [picture for picture in pictures if picture.held_out]
        if min(len(training), len(test)) < MIN_IMAGES_PER_OBJECT // 2:
            raise InputError(
                f"The split of {self.source.name} gives '{name}' {len(training)} training and "
                f"{len(test)} test image(s). At least {MIN_IMAGES_PER_OBJECT // 2} of each are "
                "required."
            )
        return training, test

    def count_training_images(self) -> int:
        """Return the number of training images that every object can supply."""
        counts = [len(split[0]) for split in map(self.get_split, self.objects) if split]
        return min(counts) if counts else self.get_min_picture_count() // 2


@dataclass(frozen=True)
class Phase:
    """One call of `train`. Each epoch presents every sequence once, in random order."""

    sequences: tuple[tuple[int, ...], ...]
    """Row indices of the condition's table: the frames of one episode each."""
    epochs: int
    ordered: bool = False
    """Whether a sequence's frames keep their order, rather than being permuted."""


@dataclass(frozen=True)
class ConditionOptions:
    """The part of a `ConditionSpec` that its conditions carry with them, into an export too."""

    metrics: tuple[str, ...] = STANDARD_METRICS
    learning_controls: bool = False
    all_layers: bool = False
    series: str = ""
    description: str = ""
    version: int = 1
    builtin: bool = True

    @classmethod
    def from_spec(cls, spec: ConditionSpec, builtin: bool) -> ConditionOptions:
        return cls(
            tuple(spec.metrics),
            spec.learning_controls,
            spec.all_layers,
            spec.series,
            spec.description,
            spec.version,
            builtin,
        )


@dataclass(frozen=True, eq=False)
class Condition:
    """Labelled presentations, and the training that precedes them. See `create_condition`.

    Parameters
    ----------
    suite : str
        The name of its suite.
    name : str
        Its name in results.
    source : str
        The name of its image source.
    table : pd.DataFrame
        A row for each presentation: stimulus_id, file, object, probe, phase, and other labels.
    images : dict[str, ImageArray]
        By stimulus_id.
    phases : tuple[Phase, ...]
        A row of the table is presented after the phase that it names. Empty: see `frozen`.
    roles : tuple[str, ...], optional
        The names by which properties refer to it, such as "view" or "faces".
    unit : str, optional
        The unit of the table's `value` column, if it has one.
    options : ConditionOptions, optional
        Copied from its `ConditionSpec`.
    recordings : Mapping[str, NeuralRegion], optional
        By brain region: neurons' responses to the rows of `table`.

    Examples
    --------
    >>> from itbench_stimuli import bundled
    >>> picture = bundled("turntable").objects["1"][0]
    >>> presentation = create_presentation(picture, picture.load(), "train", value=0)
    >>> create_condition([presentation]).frozen
    True
    """

    suite: str
    name: str
    source: str
    table: pd.DataFrame
    images: dict[str, ImageArray]
    phases: tuple[Phase, ...]
    roles: tuple[str, ...] = ()
    unit: str = ""
    options: ConditionOptions = ConditionOptions()
    recordings: Mapping[str, NeuralRegion] = field(default_factory=dict)

    @property
    def frozen(self) -> bool:
        """Whether a learner answers it with its pretrained network, and no further training."""
        return not self.phases

    @property
    def description(self) -> dict[str, Any]:
        """The labels that are stored with its responses."""
        names = {"suite": self.suite, "condition": self.name, "source": self.source}
        return names | {"roles": list(self.roles), "unit": self.unit}

    @cached_property
    def digest(self) -> str:
        """A hash of the pixels, labels and training."""
        return self.compute_digest()

    def compute_digest(self, line_separator: str = "\n") -> str:
        """Hash the condition. Stored runs and exports hold the result, so its input is fixed text.

        Format 1 used the system's line separator, so reading it may need another `line_separator`.
        """
        phases = [
            f"Phase(looks={p.sequences}, epochs={p.epochs}, ordered={p.ordered})"
            for p in self.phases
        ]
        return compute_digest(
            self.description, self.table.to_csv(lineterminator=line_separator), phases
        )

    def generate_episodes(self, seed: int, control: str = Control.NONE) -> list[list[Episode]]:
        """Return each phase's episodes as row indices of the table, with all epochs expanded."""
        if control == Control.UNTRAINED:
            return [[] for _ in self.phases]
        order_rng = create_rng("episodes", self.name, seed)
        shuffle_rng = create_rng("shuffled", self.name, seed)
        episodes_by_phase = []
        for phase in self.phases:
            episodes: list[Episode] = []
            for _ in range(phase.epochs):
                order = order_rng.permutation(len(phase.sequences))
                epoch = [np.array(phase.sequences[index]) for index in order]
                if not phase.ordered:
                    epoch = [order_rng.permutation(sequence) for sequence in epoch]
                episodes += (
                    shuffle_frames(epoch, shuffle_rng) if control == Control.SHUFFLED else epoch
                )
            episodes_by_phase.append(episodes)
        return episodes_by_phase


def shuffle_frames(episodes: Sequence[Episode], rng: np.random.Generator) -> list[Episode]:
    """Return episodes of the same lengths, with their frames redistributed at random."""
    ends = np.cumsum([len(episode) for episode in episodes])
    return np.split(rng.permutation(np.concatenate(episodes)), ends[:-1])


def create_presentation(
    picture: Picture, image: ImageArray, probe: str, **labels: Any
) -> dict[str, Any]:
    """Return one presentation of an image.

    Parameters
    ----------
    picture : itbench_stimuli.Picture
        The original, which gives the file name and the object label.
    image : numpy.ndarray
        The 256 x 256 uint8 pixels to present.
    probe : str
        Its purpose: "train" to fit readouts, "held-out" to test them, or another name.
    **labels
        Further columns, such as `value`, the position along a transform.

    Returns
    -------
    dict
        One row for `create_condition`.

    Examples
    --------
    >>> from itbench_stimuli import bundled
    >>> picture = bundled("turntable").objects["1"][0]
    >>> presentation = create_presentation(picture, picture.load(), "train", value=0)
    >>> presentation["object"], presentation["value"]
    ('1', 0)
    """
    identity = {"file": picture.name, "object": picture.object, "probe": str(probe)}
    return {"image": image, **identity, **labels}


def create_condition(
    presentations: Sequence[Mapping[str, Any]],
    *,
    epochs: int | None = None,
    phases: Sequence[Phase] | None = None,
    roles: Sequence[str] = (),
    unit: str = "",
    name: str = "",
) -> Condition:
    """Return a condition, from the `build` function of a `ConditionSpec`.

    Parameters
    ----------
    presentations : sequence of dict
        The results of `create_presentation`.
    epochs : int, optional
        Trains a fresh learner for this many epochs on each object's `train` presentations. Default:
        a learner answers with its frozen, pretrained network.
    phases : sequence of Phase, optional
        Explicit training sequences, in place of `epochs`.
    roles : sequence of str, optional
        Further names by which criteria may refer to it.
    unit : str, optional
        The unit of the `value` label.
    name : str, optional
        Default: the name of its `ConditionSpec`.

    Returns
    -------
    Condition
        Its suite and source are filled in from its `ConditionSpec`.

    Raises
    ------
    ValueError
        If there is no presentation, or an image is not 256 x 256 uint8.

    Examples
    --------
    >>> from itbench_stimuli import bundled
    >>> picture = bundled("turntable").objects["1"][0]
    >>> presentation = create_presentation(picture, picture.load(), "train", value=0)
    >>> create_condition([presentation], epochs=5).table.probe.tolist()
    ['train']
    """
    if not presentations:
        raise ValueError("a condition needs at least one presentation")
    images = [np.asarray(row["image"]) for row in presentations]
    for image in images:
        if image.shape != (SIZE, SIZE) or image.dtype != np.uint8:
            raise ValueError(f"an image is {image.dtype} {image.shape}, not uint8 ({SIZE}, {SIZE})")
    ids = list(map(compute_stimulus_id, images))
    table = pd.DataFrame([{k: v for k, v in row.items() if k != "image"} for row in presentations])
    table.insert(0, "stimulus_id", ids)
    if "phase" not in table:
        table["phase"] = 0
    if phases is None and epochs is not None:
        training = table[table.probe == Probe.TRAIN].groupby("object", sort=False)
        phases = [Phase(tuple(tuple(rows.index.tolist()) for _, rows in training), epochs)]
    by_id = dict(zip(ids, images, strict=True))
    return Condition("", name, "", table, by_id, tuple(phases or ()), tuple(map(str, roles)), unit)


def validate_condition(condition: Condition) -> None:
    """Raise `InputError` if an image would be used both for training and for testing."""
    table = condition.table
    training = table[table.probe.isin([Probe.TRAIN, Probe.FAMILIAR])]
    test = table[table.probe.isin([Probe.HELD_OUT, Probe.MIDWAY])]
    leaks = training.merge(test, on="stimulus_id")
    if len(leaks):
        pairs = (leaks.file_x + " and " + leaks.file_y).unique()
        raise InputError(
            f"In '{condition.name}', the same image would be used for both training and test: "
            f"{'; '.join(pairs[:5])}{' and more' if len(pairs) > 5 else ''}. Remove one of each."
        )

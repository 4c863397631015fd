"""The closed sets of names that appear in stored data. Their values never change."""

from enum import StrEnum


class Probe(StrEnum):
    """The purpose of a presentation within its condition.

    Examples
    --------
    >>> Probe.HELD_OUT == "held-out"
    True
    """

    TRAIN = "train"
    HELD_OUT = "held-out"
    MIDWAY = "midway"
    FAMILIAR = "familiar"
    SCRAMBLED = "scrambled"
    SCRAMBLED_TRAIN = "scrambled-train"
    PARTS = "parts"
    CENTRE = "centre"
    SWAPPED = "swapped"
    UNSWAPPED = "unswapped"


class Role(StrEnum):
    """The conditions that criteria refer to, besides those of the six transforms."""

    COMBINED = "combined"
    CLUTTERED = "cluttered"
    CLUTTERED_FACES = "cluttered-faces"
    NOVEL_DECODING = "novel-decoding"
    NOVEL_CODING = "novel-coding"
    NOVEL_FACES = "novel-faces"
    REARRANGED = "rearranged"
    CROSSED_CUPS = "crossed-cups"
    FAMILIAR_CODING = "sparseness"
    FAMILIAR_FACES = "faces"
    FAMILIAR_CUPS = "cups"


class Control(StrEnum):
    """How a learner's training was altered.

    Examples
    --------
    >>> [str(control) for control in Control]
    ['none', 'untrained', 'shuffled']
    """

    NONE = "none"
    UNTRAINED = "untrained"
    SHUFFLED = "shuffled"


class Verdict(StrEnum):
    """The outcome of a property. A criterion's status is one of these too, but never `PARTLY`.

    Examples
    --------
    >>> Verdict("meets") is Verdict.MEETS
    True
    """

    MEETS = "meets"
    PARTLY = "partly"
    FAILS = "fails"
    UNMEASURED = "unmeasured"


class SubjectKind(StrEnum):
    """What produced a set of responses."""

    MODEL = "model"
    IMAGE_CONTROL = "control"
    RECORDING = "recording"
    REFERENCE = "reference"
    REFERENCE_CONTROL = "reference-control"
    """Neurons from outside IT."""


class Extent(StrEnum):
    """How many conditions and learning controls a run includes."""

    QUICK = "quick"
    DEFAULT = "default"
    FULL = "full"


class Split(StrEnum):
    """Which of two disjoint sets of objects, people, cups and neural images is presented.

    `NONE` presents the test objects, and the whole of each neural data set.

    Examples
    --------
    >>> [str(split) for split in Split]
    ['calibration', 'test', 'none']
    """

    CALIBRATION = "calibration"
    TEST = "test"
    NONE = "none"


class TimeUnit(StrEnum):
    """The unit of a model's time bins."""

    STEP = "step"
    MILLISECOND = "ms"


class PluginKind(StrEnum):
    """What a plugin hook provides."""

    MODEL = "model"
    DATASET = "dataset"
    CONDITION = "condition"
    METRIC = "metric"
    PROPERTY = "property"
    FIGURE = "figure"

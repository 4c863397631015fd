"""What the condition, metric, property and figure hooks return. Importing this module is cheap."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from itbench.core.condition import Condition, ObjectSelection
    from itbench.core.criteria import Criterion, Decision
    from itbench.core.evidence import Evidence
    from itbench.core.neural import NeuralScore
    from itbench.core.responses import Score
    from itbench.core.signature import Signature
    from itbench.measures.intervals import Estimate

STANDARD_METRICS = ("associator", "one_view", "sparseness", "single_cell_information")
"""The metrics of any condition with `train` and `held-out` probes."""
DEFAULT_ORDER = 1000
"""Places a plugin's spec after the built-in ones."""
_ROUNDING_TOLERANCE = 1e-9


@dataclass(frozen=True)
class ConditionSpec:
    """A named way to build a condition from the objects of a data set.

    Parameters
    ----------
    name : str
        Its name on the command line and in results.
    suite : str
        The suite that `--suite` selects it by: a built-in one, or a new name.
    dataset_kind : str
        The kind of data set that it draws on, such as "turntable" or "faces".
    build : Callable[[ObjectSelection, int], Condition]
        Called as `build(objects, seed)`; returns the result of `create_condition`.
    metrics : Sequence[str], optional
        The names of the metrics that score it.
    default : bool, optional
        Whether a run that names no condition includes it.
    version : int, optional
        Stored with each run. Increment it with any change that can move a score.
    description : str, optional
        A few words for listings and the report.
    seeded : bool, optional
        Whether its images depend on the seed. If not, `build` is called once.
    learning_controls : bool, optional
        Whether a default run includes the `untrained` and `shuffled` controls on it.
    all_layers : bool, optional
        Whether a sample of each layer that does not stand for IT is stored too.
    series : str, optional
        Shared by conditions that differ only in their number of training images.
    object_count : int | None, optional
        How many objects it takes where the user names none, if that is more than its suite's.
    order : int, optional
        Sorts it among the specs of its kind. Built-in specs come first.

    Examples
    --------
    >>> import itbench
    >>> def build_inverted(objects, seed):
    ...     return itbench.create_condition([
    ...         itbench.create_presentation(picture, 255 - objects.load(picture), probe)
    ...         for name in objects.objects
    ...         for picture, probe in zip(objects.get_pictures(name), ["train", "held-out"] * 2)
    ...     ])
    >>> ConditionSpec("inverted", "turntable", "turntable", build_inverted).default
    False
    """

    name: str
    suite: str
    dataset_kind: str
    build: Callable[[ObjectSelection, int], Condition]
    metrics: Sequence[str] = STANDARD_METRICS
    default: bool = False
    version: int = 1
    _: KW_ONLY
    description: str = ""
    seeded: bool = False
    learning_controls: bool = False
    all_layers: bool = False
    series: str = ""
    object_count: int | None = None
    order: int = DEFAULT_ORDER


@dataclass(frozen=True)
class MetricSpec:
    """A named function from one layer's responses to scores.

    Parameters
    ----------
    name : str
        Its name on the command line and in results.
    compute : Callable[[Any], Iterable[Score] | Iterable[NeuralScore]]
        Called with one layer's `Responses`; yields `Score` values.
    version : int, optional
        Stored with each run. Increment it with any change that can move a score.
    description : str, optional
        A few words for listings and the report.
    conditions : Sequence[str], optional
        Conditions to score, in addition to those that declare this metric.
        A metric that names no condition, and that no condition declares, scores every condition
        with `train` and `held-out` probes.
    all_layers : bool, optional
        Whether it also scores the stored layers that do not stand for IT.
    neural : bool, optional
        Whether it takes `NeuralResponses` and yields `NeuralScore`s, for each neural data set.
    signature : Signature | None, optional
        Adds one of its scores to the table of IT signatures, and its condition to `conditions`.
    order : int, optional
        Sorts it among the specs of its kind. Built-in specs come first.

    Examples
    --------
    >>> import itbench
    >>> def compute_mean_rate(responses):
    ...     yield itbench.Score("held-out", "mean_rate", responses.rates.mean())
    >>> MetricSpec("mean_rate", compute_mean_rate).version
    1
    """

    name: str
    compute: Callable[[Any], Iterable[Score] | Iterable[NeuralScore]]
    version: int = 1
    _: KW_ONLY
    description: str = ""
    conditions: Sequence[str] = ()
    all_layers: bool = False
    neural: bool = False
    signature: Signature | None = None
    order: int = DEFAULT_ORDER


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """The range of values that meets a criterion. Both bounds are inclusive.

    Parameters
    ----------
    minimum : float | None, optional
        The lowest value that meets it.
    maximum : float | None, optional
        The highest value that meets it.
    reason : str, optional
        Its justification, for the report.

    Raises
    ------
    ValueError
        If it has neither bound.

    Examples
    --------
    >>> threshold = Threshold(minimum=0.15, maximum=0.8)
    >>> threshold.is_met_by(0.5), threshold.is_met_by(0.02)
    (True, False)
    """

    minimum: float | None = None
    maximum: float | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        if self.minimum is None and self.maximum is None:
            raise ValueError("A Threshold needs a minimum, a maximum or both.")

    def is_met_by(self, value: float) -> bool:
        """Return whether `value` lies in the range, up to rounding error."""
        return bool(self.find_passes(value))

    def find_passes(self, values: Any) -> Any:
        """Return `is_met_by` for each element of an array."""
        low = -inf if self.minimum is None else self.minimum - _ROUNDING_TOLERANCE
        high = inf if self.maximum is None else self.maximum + _ROUNDING_TOLERANCE
        return (low <= values) & (values <= high)

    def compute_slack(self, value: float) -> float:
        """Return the distance from `value` to the nearest bound: negative outside the range."""
        bound = self.get_nearest_bound(value)
        return value - bound if bound == self.minimum else bound - value

    def get_nearest_bound(self, value: float) -> float:
        """Return the bound that is closest to `value`."""
        bounds = [bound for bound in (self.minimum, self.maximum) if bound is not None]
        return min(bounds, key=lambda bound: abs(value - bound))


@dataclass(frozen=True, kw_only=True)
class CriterionOptions:
    """The keyword fields of a `CriterionSpec`, which a run's manifest stores too."""

    description: str = ""
    label: str = ""
    prerequisite: bool = False
    requires: str = ""
    scale: float = 1.0
    needs_margin: bool = False
    familiar: bool = False


@dataclass(frozen=True)
class CriterionSpec(CriterionOptions):
    """One quantity that a property compares with a threshold.

    Parameters
    ----------
    name : str
        Its name on the command line and in results.
    condition : str
        The role or the name of the condition that it is measured on; "" for the synapse audit.
    estimate : Callable[[Evidence], Estimate]
        Called with one row's `Evidence`; returns an `Estimate`.
    threshold : Threshold
        The range of values that meets it.
    description : str, optional
        A noun phrase for tables, such as "accuracy on intact faces". Default: `name`.
    label : str, optional
        One or two words for a cell of the card. Default: `name`.
    prerequisite : bool, optional
        Whether the property's other criteria measure only noise when this one fails.
    requires : str, optional
        A criterion that must be met for this one's value to be plotted or compared.
    scale : float, optional
        The upper end of the axis on which the report draws it.
    needs_margin : bool, optional
        Has no effect on a verdict. A stored run of protocol 2 has it where a threshold was raised.
    familiar : bool, optional
        Whether it is measured on objects that a learner was trained on. It is then omitted for a
        subject that does not learn.

    Examples
    --------
    >>> def estimate_accuracy(evidence):
    ...     return evidence.estimate_accuracy("blur", "one_view_accuracy")
    >>> criterion = CriterionSpec("blur", "blur", estimate_accuracy, Threshold(minimum=0.5))
    >>> criterion.threshold.is_met_by(0.6)
    True
    """

    name: str
    condition: str
    estimate: Callable[[Evidence], Estimate]
    threshold: Threshold


@dataclass(frozen=True)
class PropertySpec:
    """A column of the card: criteria, and the rule that turns them into a verdict.

    Parameters
    ----------
    name : str
        Its name on the command line and in results.
    question : str
        The heading of its column and section.
    criteria : Sequence[CriterionSpec]
        Its `CriterionSpec` values.
    decide : callable, optional
        Called as `decide(criteria, evidence)`. None: all criteria for `meets`, one for `partly`.
    version : int, optional
        Stored with each run. Increment it with any change that can move a score.
    rule : str, optional
        How the verdict is decided, in a few sentences.
    order : int, optional
        Sorts it among the specs of its kind. Built-in specs come first.

    Examples
    --------
    >>> def estimate_accuracy(evidence):
    ...     return evidence.estimate_accuracy("blur", "one_view_accuracy")
    >>> criterion = CriterionSpec("blur", "blur", estimate_accuracy, Threshold(minimum=0.5))
    >>> PropertySpec("acuity", "Do the neurons tolerate blur?", [criterion]).name
    'acuity'
    """

    name: str
    question: str
    criteria: Sequence[CriterionSpec]
    decide: Callable[[Mapping[str, Criterion], Evidence], Decision] | None = None
    version: int = 1
    _: KW_ONLY
    rule: str = ""
    order: int = DEFAULT_ORDER


@dataclass(frozen=True)
class FigureSpec:
    """A figure of the report.

    Parameters
    ----------
    name : str
        The stem of its files in `figures/`.
    section : str
        The property that it is evidence for, or the title of a section beside the verdicts.
    caption : str
        The text below its title.
    plot : Callable[[Any], Any]
        Called as `plot(card)`; returns a `Figure`, several by title, or None without data.
    title : str, optional
        Default: `name`.
    conditions : Sequence[str], optional
        The names, roles, series or suites of the conditions whose images it credits.
    order : int, optional
        Sorts it among the specs of its kind. Built-in specs come first.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> def plot_row_count(card):
    ...     figure = Figure()
    ...     figure.add_subplot().bar(["rows"], [len(card.rows)])
    ...     return figure
    >>> FigureSpec("rows", "Summary", "The number of rows.", plot_row_count).section
    'Summary'
    """

    name: str
    section: str
    caption: str
    plot: Callable[[Any], Any]
    _: KW_ONLY
    title: str = ""
    conditions: Sequence[str] = ()
    order: int = DEFAULT_ORDER

"""A published effect in IT cortex, and the score that measures it in a model."""

from dataclasses import dataclass, fields
from math import isfinite
from numbers import Real
from typing import Literal

from itbench.core.names import Probe

SIGNATURE_SECTION = "IT signatures"
"""The `FigureSpec.section` that holds the table of signatures."""


@dataclass(frozen=True, kw_only=True)
class Signature:
    """Marks one score of a `MetricSpec` for the report's table of IT signatures.

    A run stores it, so a report needs no plugin. A signature decides no verdict.

    Parameters
    ----------
    title : str
        A noun phrase for the score, such as "Slope of pair against sum".
    label : str
        Its column heading in a terminal: about seven characters.
    score : str
        The `Score.metric` that the metric yields. NaN is shown as undefined.
    condition : str
        The name of the condition that the score is read from.
    probe : str, default "held-out"
        The `Score.probe` that the metric yields.
    it_value : float or tuple of float or {"positive", "negative"}
        IT's value: a number, a (low, high) range, or a sign.
    it_text : str, optional
        IT's value in words, with any qualification. By default, `it_value`.
    source : str
        A short citation, such as "Vogels 1999".
    bibtex : str, optional
        Entries for the report's bibliography. By default, a note that holds `source`.
    bounds : tuple of float, optional
        The score's lowest and highest possible value, to which its interval is clipped.

    Raises
    ------
    TypeError
        If a text parameter is not a string.
    ValueError
        If `it_value` or `bounds` has another form, is not finite, or is in descending order.

    Examples
    --------
    >>> Signature(
    ...     title="Share of units halved by scrambling",
    ...     label="halved",
    ...     score="halved_share",
    ...     condition="scrambled-objects",
    ...     it_value=0.26,
    ...     source="Vogels 1999",
    ... ).it_value
    0.26
    """

    title: str
    label: str
    score: str
    condition: str
    probe: str = Probe.HELD_OUT
    it_value: float | tuple[float, float] | Literal["positive", "negative"]
    it_text: str = ""
    source: str
    bibtex: str = ""
    bounds: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        # The manifest can encode only built-in types, so NumPy scalars are converted.
        for name in (field.name for field in fields(self) if field.type is str):
            if not isinstance(text := getattr(self, name), str):
                raise TypeError(f"Signature.{name} is {text!r}; expected a string.")
            object.__setattr__(self, name, str(text))
        if self.bounds is not None:
            object.__setattr__(self, "bounds", _parse_range("bounds", self.bounds, ""))
        if isinstance(self.it_value, Real) and isfinite(self.it_value):
            object.__setattr__(self, "it_value", float(self.it_value))
        elif not (isinstance(self.it_value, str) and self.it_value in ("positive", "negative")):
            alternatives = ", a finite number, 'positive' or 'negative'"
            it_range = _parse_range("it_value", self.it_value, alternatives)
            object.__setattr__(self, "it_value", it_range)


def _parse_range(name: str, value: object, alternatives: str) -> tuple[float, float]:
    match value:
        case (Real() as low, Real() as high) if isfinite(low) and isfinite(high) and low <= high:
            return float(low), float(high)
    raise ValueError(f"Signature.{name} is {value!r}; expected finite (low, high){alternatives}.")

"""Evaluated criteria, and the three-valued logic that turns them into a verdict."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isnan

from itbench.core.names import Verdict
from itbench.core.specs import CriterionSpec, Threshold
from itbench.measures.intervals import Estimate

Truth = bool | None
"""None: the measurements do not determine it."""


@dataclass(frozen=True)
class Criterion:
    """A criterion evaluated for one row of the card.

    Parameters
    ----------
    spec : CriterionSpec
        What was measured.
    source : str
        The name of the image source that it was measured on.
    estimate : Estimate
        The value and its resamples.
    threshold : Threshold
        The one that applies to this row.
    baselines : Sequence[Estimate], optional
        The same quantity for each image control; empty for a recording.

    Examples
    --------
    >>> threshold = Threshold(minimum=0.5)
    >>> spec = CriterionSpec("blur", "blur", lambda evidence: None, threshold)
    >>> Criterion(spec, "coil-20", Estimate.from_constant(0.6), threshold).met
    True
    """

    spec: CriterionSpec
    source: str
    estimate: Estimate
    threshold: Threshold
    baselines: Sequence[Estimate] = ()

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def met(self) -> Truth:
        """Whether the estimate meets the threshold; None if it is unmeasured."""
        value = self.estimate.value
        return None if isnan(value) else self.threshold.is_met_by(value)

    @property
    def status(self) -> Verdict:
        return derive_verdict(self.met)

    def exceeds_baselines(self, margin: Threshold) -> Truth:
        """Return whether it is met, with a lead over each measured baseline that meets `margin`."""
        if not self.met:
            return self.met
        sign = 1 if self.threshold.maximum is None else -1
        leads = [sign * (self.estimate.value - baseline.value) for baseline in self.baselines]
        return all(margin.is_met_by(lead) for lead in leads if not isnan(lead))


@dataclass(frozen=True)
class Decision:
    """What a property's `decide` function returns: one cell of the card.

    Parameters
    ----------
    verdict : Verdict
        The verdict.
    headline : Criterion | None, optional
        The criterion whose value the card shows.
    note : str, optional
        A sentence that gives the reason, where the criteria alone do not.
    criteria_apply : bool, optional
        False if the verdict was reached without the criteria, which are then not listed.

    Examples
    --------
    >>> str(Decision(Verdict.FAILS, note="The code is dense.").verdict)
    'fails'
    """

    verdict: Verdict
    headline: Criterion | None = None
    note: str = ""
    criteria_apply: bool = True


def combine_all(truths: Iterable[Truth]) -> Truth:
    """Return the conjunction in three-valued logic."""
    distinct = set(truths)
    return False if False in distinct else None if None in distinct else True


def combine_any(truths: Iterable[Truth]) -> Truth:
    """Return the disjunction in three-valued logic."""
    distinct = set(truths)
    return True if True in distinct else None if None in distinct else False


def derive_verdict(meets: Truth, partly: Truth = False) -> Verdict:
    """Return the verdict, which is `UNMEASURED` if an unmeasured criterion could change it."""
    if meets:
        return Verdict.MEETS
    if meets is None or partly is None:
        return Verdict.UNMEASURED
    return Verdict.PARTLY if partly else Verdict.FAILS


def find_weakest(criteria: Iterable[Criterion]) -> Criterion | None:
    """Return the measured criterion with the least slack to its threshold, if there is one."""
    measured = (criterion for criterion in criteria if criterion.met is not None)
    return min(measured, key=_compute_relative_slack, default=None)


def _compute_relative_slack(criterion: Criterion) -> float:
    return criterion.threshold.compute_slack(criterion.estimate.value) / criterion.spec.scale

"""The rule that gives a claim its status. docs/replication.md states it in words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from itbench.measures.intervals import Estimate

REPLICATED, DIRECTION_ONLY, NOT_REPLICATED = "replicated", "direction-only", "not-replicated"
TOLERANCE = 0.1
"""How far a value may lie from the paper's, as a share of its scale."""


@dataclass(frozen=True)
class Measurement:
    """One value of ours, by the paper's procedure."""

    name: str
    ours: Estimate
    held_out: float = np.nan
    """Its counterpart by the default procedure, where it has one."""
    noise: float = np.nan
    """What random rates get by the paper's procedure."""
    scale: float = 1.0
    """The ceiling, for bits; 1 for accuracies, cosines and rates."""

    def is_near(self, paper: float) -> bool:
        """Compare our value, not its interval, so that a wide interval gives no agreement."""
        return abs(self.ours.value - paper) <= TOLERANCE * self.scale + 1e-9

    def exceeds(self, lesser: "Measurement") -> bool:
        """Whether the 95% interval of the paired difference lies above zero."""
        low, _ = Estimate.combine(np.subtract, self.ours, lesser.ours).interval
        return low > 1e-9


@dataclass(frozen=True)
class Claim:
    id: str
    statement: str
    figures: Sequence[tuple[float, Measurement]]
    """The paper's and ours, the main one first."""
    orderings: Sequence[tuple[Measurement, Measurement]]
    """The (greater, lesser) pairs that the paper argues from."""

    @property
    def status(self) -> str:
        """Whatever could not be measured counts against the claim."""
        if not all(greater.exceeds(lesser) for greater, lesser in self.orderings):
            return NOT_REPLICATED
        near = all(measurement.is_near(paper) for paper, measurement in self.figures)
        return REPLICATED if near else DIRECTION_ONLY

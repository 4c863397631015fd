"""How firm a verdict is: under resampling, and when a threshold moves."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf, isfinite
from typing import Any, NamedTuple

import numpy as np

from itbench.core.criteria import Criterion
from itbench.core.names import Verdict
from itbench.core.specs import Threshold
from itbench.measures.intervals import Estimate

_RESOLUTION = 1e-7
"""Relative to the larger of a value and 1. It exceeds the rounding tolerance of `Threshold`."""
_SEARCH_DISTANCE = 1e6

Decide = Callable[[Mapping[str, Criterion]], Verdict]


class Move(NamedTuple):
    """One direction of one bound of a threshold."""

    bound: str
    direction: str

    @property
    def sign(self) -> int:
        return 1 if self.direction == "raised" else -1

    @property
    def limit_column(self) -> str:
        return f"{self.bound}_{self.direction}_limit"

    @property
    def verdict_column(self) -> str:
        return f"{self.bound}_{self.direction}_verdict"


MOVES = [Move(b, d) for b in ("minimum", "maximum") for d in ("lowered", "raised")]


class Limit(NamedTuple):
    """The value of a bound past which the verdict changes; infinite if it never does."""

    value: float
    verdict: str = ""
    """The verdict just past `value`."""


def compute_support(criteria: Mapping[str, Criterion], decide: Decide) -> float:
    """Return the share of bootstrap resamples for which `decide` gives the same verdict.

    It is called once for each pattern of passes that the resamples have, the image controls' too.
    """
    pairs = [(c, estimate) for c in criteria.values() for estimate in (c.estimate, *c.baselines)]
    if not pairs:
        return 1.0
    draws = np.array([estimate.draws for _, estimate in pairs])
    draws = np.where(np.isnan(draws), draws[:, :1], draws)  # one observation has no resamples
    passes = [c.threshold.find_passes(row[1:]) for (c, _), row in zip(pairs, draws, strict=True)]
    patterns = np.packbits(passes, axis=0).T.copy()
    keys = patterns.view(f"V{patterns.shape[1]}").ravel()
    _, indices, counts = np.unique(keys, return_index=True, return_counts=True)

    def decide_resample(index: int) -> Verdict:
        estimates = map(Estimate.from_constant, draws[:, 1 + index])
        return decide(
            {
                name: replace(
                    c, estimate=next(estimates), baselines=[next(estimates) for _ in c.baselines]
                )
                for name, c in criteria.items()
            }
        )

    verdict = decide(criteria)
    return float(np.average([decide_resample(i) == verdict for i in indices], weights=counts))


def find_limits(criteria: Mapping[str, Criterion], decide: Decide) -> dict[str, dict[Move, Limit]]:
    """Return the limits of each measured criterion. Criteria with equal thresholds move together.

    `decide` is called with the moved thresholds, so the result holds for any rule that reads them.
    """
    groups: dict[Threshold, list[Criterion]] = {}
    for criterion in criteria.values():
        if criterion.met is not None:
            groups.setdefault(criterion.spec.threshold, []).append(criterion)
    limits: dict[str, dict[Move, Limit]] = {}
    for threshold, group in groups.items():
        values = [c.estimate.value for c in group if isfinite(c.estimate.value)]
        by_move = {
            move: _find_limit(partial(_decide_moved, decide, criteria, group, move), probes, values)
            for move in MOVES
            if getattr(threshold, move.bound) is not None
            for probes in [list(_iter_probes(threshold, move, values))]
        }
        limits |= {criterion.name: by_move for criterion in group}
    return limits


def _decide_moved(
    decide: Decide,
    criteria: Mapping[str, Criterion],
    group: Sequence[Criterion],
    move: Move,
    position: float,
) -> Verdict:
    change: dict[str, Any] = {move.bound: position}
    threshold = replace(group[0].spec.threshold, **change)
    moved = {criterion.name: replace(criterion, threshold=threshold) for criterion in group}
    return decide({**criteria, **moved})


def _iter_probes(threshold: Threshold, move: Move, values: Sequence[float]) -> Iterator[float]:
    """Yield the bound, both sides of each value that it would cross, and the end of its range."""
    start = getattr(threshold, move.bound)
    end = threshold.maximum if move.sign > 0 else threshold.minimum
    if end is None or end == start:
        end = start + move.sign * _SEARCH_DISTANCE * max(1, *map(abs, [start, *values]))
    end -= move.sign * _compute_step(end)  # a range must keep its bounds in order
    sides = (value + sign * _compute_step(value) for value in values for sign in (-1, 1))
    yield start
    yield from sorted((x for x in sides if (x - start) * (end - x) > 0), reverse=move.sign < 0)
    yield end


def _find_limit(
    decide_at: Callable[[float], Verdict], probes: Sequence[float], values: Sequence[float]
) -> Limit:
    """Bisect between the first probe that changes the verdict and the probe before it."""
    verdict = decide_at(probes[0])
    index = next((i for i in range(1, len(probes)) if decide_at(probes[i]) != verdict), None)
    if index is None:
        return Limit(inf if probes[-1] > probes[0] else -inf)
    same, changed = probes[index - 1], probes[index]
    while abs(changed - same) > 3 * _compute_step(same):
        middle = (same + changed) / 2
        same, changed = (middle, changed) if decide_at(middle) == verdict else (same, middle)
    crossed = (value for value in values if (value - same) * (changed - value) >= 0)
    return Limit(next(crossed, same), str(decide_at(changed)))


def _compute_step(value: float) -> float:
    return _RESOLUTION * max(1, abs(value))

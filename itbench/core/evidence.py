"""What a property's criteria are estimated from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from itbench.core.hashing import compute_digest
from itbench.core.names import Control, Probe
from itbench.core.subject import Subject
from itbench.measures.arrays import FloatArray
from itbench.measures.intervals import UNBOUNDED, Estimate, estimate_sample_mean
from itbench_stimuli import get_natural_sort_key

UNMEASURED = Estimate.from_constant(np.nan)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All the scores of one row of the card: one layer of one subject, under one control.

    Wherever a method takes `condition`, it accepts a role, such as "view", or a condition's name.

    Parameters
    ----------
    details : pandas.DataFrame
        The row's part of details.csv.
    subject : Subject
        The model or recording, with its roles and its declared learning rule.
    control : Control, optional
        The control of learning, if any.
    untrained : Evidence, optional
        The row of the same layer under the `untrained` control, if that was run.

    Examples
    --------
    >>> subject = Subject("mine", "model", {"top": 64}, ["top"], roles={"view": "views-9"})
    >>> scores = {"condition": "views-9", "probe": "held-out", "metric": "one_view_accuracy"}
    >>> details = pd.DataFrame(scores | {"seed": 0, "object": list("abcd"), "value": 1.0})
    >>> estimate = Evidence(details, subject).estimate_accuracy("view", "one_view_accuracy")
    >>> estimate.value, np.round(estimate.interval, 1).tolist()
    (1.0, [0.8, 1.0])
    """

    details: pd.DataFrame
    subject: Subject
    control: Control = Control.NONE
    untrained: Evidence | None = None

    @cached_property
    def _indices(self) -> dict[Any, Any]:
        return self.details.groupby(["condition", "probe", "metric"]).indices

    @cached_property
    def _tables(self) -> dict[tuple[str, str, str], FloatArray]:
        return {}

    def resolve_condition(self, condition: str) -> str:
        """Return the name of the condition that has this role, or else `condition` itself.

        Parameters
        ----------
        condition : str
            A role or a condition's name.

        Returns
        -------
        str
            The condition's name.
        """
        return self.subject.roles.get(condition, condition)

    def get_table(
        self, condition: str, metric: str, probe: str = Probe.HELD_OUT
    ) -> FloatArray | None:
        """Return the (seed, object) scores, sorted by label.

        Parameters
        ----------
        condition : str
            A role or a condition's name.
        metric : str
            The score's name.
        probe : str, optional
            The images that it was measured on.

        Returns
        -------
        numpy.ndarray or None
            None if they were not measured.
        """
        key = self.resolve_condition(condition), probe, metric
        if key not in self._tables and key in self._indices:
            self._tables[key] = pivot_scores(self.details.iloc[self._indices[key]])
        return self._tables[key].copy() if key in self._tables else None

    def estimate_mean(
        self,
        condition: str,
        metric: str,
        probe: str = Probe.HELD_OUT,
        bounds: tuple[float, float] = UNBOUNDED,
    ) -> Estimate:
        """Return the mean over seeds and objects.

        Parameters
        ----------
        condition : str
            A role or a condition's name.
        metric : str
            The score's name.
        probe : str, optional
            The images that it was measured on.
        bounds : tuple of float, optional
            The score's lowest and highest possible value, to which resamples are clipped.

        Returns
        -------
        Estimate
            NaN if it was not measured. The interval is NaN if there is a single observation.
        """
        table = self.get_table(condition, metric, probe)
        if table is None:
            return UNMEASURED
        return estimate_sample_mean(table, bounds, _compute_stream(metric, probe))

    def estimate_accuracy(
        self, condition: str, metric: str, probe: str = Probe.HELD_OUT
    ) -> Estimate:
        """Return (accuracy - chance) / (1 - chance), where chance is 1 / the object count.

        Parameters
        ----------
        condition : str
            A role or a condition's name.
        metric : str
            The score's name.
        probe : str, optional
            The images that it was measured on.

        Returns
        -------
        Estimate
            With a binomial floor on its interval; NaN if it was not measured.
        """
        table = self.get_table(condition, metric, probe)
        if table is None:
            return UNMEASURED
        return estimate_above_chance(table, 1 / table.shape[1], _compute_stream(metric, probe))

    def get_source(self, condition: str) -> str:
        """Return the name of the condition's image source.

        Parameters
        ----------
        condition : str
            A role or a condition's name.

        Returns
        -------
        str
            Empty if the condition was not run.
        """
        sources = self.details.source[self.details.condition == self.resolve_condition(condition)]
        return str(sources.iloc[0]) if len(sources) else ""


def pivot_scores(rows: pd.DataFrame) -> FloatArray:
    """Return the rows' values as (seed, object), aligned by label whatever their order."""
    seeds, seed_indices = np.unique(rows.seed.to_numpy(), return_inverse=True)
    objects = pd.Index(sorted(set(rows.object), key=get_natural_sort_key))
    table = np.full((len(seeds), len(objects)), np.nan)
    table[seed_indices, objects.get_indexer(pd.Index(rows.object))] = rows.value.to_numpy(float)
    return table


def estimate_above_chance(accuracies: FloatArray, chance: float, stream: int = 0) -> Estimate:
    """Return the mean of (seed, object) `accuracies`, rescaled so that chance is 0."""
    estimate = Estimate.from_proportions(accuracies, stream)
    return Estimate.combine(lambda accuracy: (accuracy - chance) / (1 - chance), estimate)


def _compute_stream(metric: str, probe: str) -> int:
    """Pair an interval's floor across models, but not across the scores that a ratio combines."""
    return int(compute_digest(metric, probe), 16)

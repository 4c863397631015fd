"""One layer of one model in a run, and its scores by both procedures."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from itbench.core.evidence import UNMEASURED
from itbench.core.responses import Responses, split_by_layer
from itbench.measures.arrays import FloatArray
from itbench.measures.intervals import UNBOUNDED, Estimate
from itbench.replication.plans import HMAX, NOISE, VISNET
from itbench.results.stored_run import StoredRun


@dataclass(frozen=True, eq=False)
class Population:
    run: StoredRun
    name: str
    """Its label in tables and figures."""
    model: str
    layer: str
    control: str = "none"

    @classmethod
    def from_top_layer(
        cls, run: StoredRun, name: str, model: str, control: str = "none"
    ) -> Population:
        """The last of a model's layers that stand for IT."""
        return cls(run, name, model, run.metadata.models[model].it_layers[-1], control)

    @cached_property
    def _details(self) -> pd.DataFrame:
        rows = self.run.details
        own = (rows.model == self.model) & (rows.layer == self.layer)
        return rows[own & (rows.control == self.control)]

    def estimate_accuracy(self, condition: str, readout: str, probe: str = "held-out") -> Estimate:
        return self.estimate_stored(condition, f"{readout}_accuracy", probe, (0, 1))

    def estimate_bits(self, condition: str, metric: str, probe: str = "held-out") -> Estimate:
        """Bits may be negative, where a null is subtracted."""
        ceiling = float(np.log2(self.run.metadata.conditions[condition].object_count))
        return self.estimate_stored(condition, metric, probe, (-np.inf, ceiling))

    def estimate_stored(
        self,
        condition: str,
        metric: str,
        probe: str = "held-out",
        bounds: tuple[float, float] = UNBOUNDED,
    ) -> Estimate:
        """A stored score within `bounds`; NaN if this population was not shown the condition."""
        rows = self._details
        rows = rows[(rows.condition == condition) & (rows.metric == metric) & (rows.probe == probe)]
        if rows.empty:
            return UNMEASURED
        table = rows.value.to_numpy(float).reshape(rows.seed.nunique(), -1)
        return _estimate_mean(table, bounds)

    def estimate_measure(self, condition: str, measure: Callable[[Responses], float]) -> Estimate:
        """A function of the stored responses, over the seeds."""
        seeds = self._details.seed[self._details.condition == condition].unique()
        values = [[measure(self.load_responses(condition, seed))] for seed in seeds]
        return _estimate_mean(np.array(values)) if values else UNMEASURED

    def load_responses(self, condition: str, seed: int = 0) -> Responses:
        return split_by_layer(self.run.responses(self.model, condition, seed, self.control))[
            self.layer
        ]


Measure = Callable[[Population], Estimate]


def _estimate_mean(table: FloatArray, bounds: tuple[float, float] = UNBOUNDED) -> Estimate:
    """Two classes or cups are the experiment and not a sample, so only seeds are resampled."""
    sample = table.mean(axis=1, keepdims=True) if table.shape[1] == 2 else table
    return Estimate.from_table(sample, bounds)


@dataclass(frozen=True)
class PaperPopulations:
    """The populations that the paper compares, and noise."""

    visnet: Population
    untrained: Population
    c2: Population
    vtu: Population
    noise: Population

    @classmethod
    def from_run(cls, run: StoredRun, hmax: str = HMAX) -> PaperPopulations:
        return cls(
            Population.from_top_layer(run, "VisNet", VISNET),
            Population.from_top_layer(run, "untrained VisNet", VISNET, "untrained"),
            Population(run, "C2", hmax, "C2"),
            Population(run, "VTU", hmax, "VTU"),
            Population.from_top_layer(run, "noise", NOISE),
        )


def list_objects(run: StoredRun, condition: str) -> list[str]:
    source = run.metadata.conditions[condition].source
    rows = run.details[(run.details.condition == condition) & (run.details.source == source)]
    return [name for name in rows.object.unique() if name]

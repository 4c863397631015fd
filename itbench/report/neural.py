"""The comparison with recorded neurons, as the card and its tables show it."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isnan
from typing import NamedTuple

from itbench.core.neural import IT_REGION, PARTIAL_PREDICTIVITY, PREDICTIVITY
from itbench.measures.intervals import Estimate
from itbench.report.card import Card
from itbench.report.rows import Row
from itbench.report.text import to_plain_text
from itbench.results.stored_run import StoredRun

SECTION = "Recorded neurons"


class NeuralColumn(NamedTuple):
    """One metric on one region of one data set."""

    dataset: str
    region: str
    metric: str

    @property
    def spec_name(self) -> str:
        """The name of the `MetricSpec` whose version applies."""
        return PREDICTIVITY if self.metric == PARTIAL_PREDICTIVITY else self.metric

    @property
    def description(self) -> str:
        return to_plain_text(f"{self.metric}: {self.dataset} {self.region}")


@dataclass(frozen=True)
class PredictivityColumn:
    """The predictivity that stands beside the verdicts."""

    column: NeuralColumn
    estimates: dict[Row, Estimate]

    @property
    def heading(self) -> str:
        return to_plain_text(f"{self.column.region} r")

    @property
    def caption(self) -> str:
        return (
            f"{self.heading}: predictivity of {to_plain_text(self.column.dataset)}, the median "
            "over neurons of cross-validated Pearson r. It decides no verdict."
        )


def list_neural_columns(card: Card, metric: str | None = None) -> list[NeuralColumn]:
    """Return what was measured for any row of the card."""
    columns = dict.fromkeys(column for run in card.runs for column in list_run_columns(run))
    return [
        c for c in columns if metric in (None, c.metric) and any(iter_neural_estimates(card, c))
    ]


def list_run_columns(run: StoredRun) -> list[NeuralColumn]:
    """Return what `run` measured, in the order of its conditions."""
    columns = dict.fromkeys(NeuralColumn(*key[3:]) for key in run.neural_results.estimates)
    return [c for name in run.metadata.conditions for c in columns if c.dataset == name]


def get_neural_estimate(row: Row, column: NeuralColumn, layer: str = "") -> Estimate | None:
    """Return the score of the row's own layer, or of another `layer`; None if it is undefined."""
    key = row.key._replace(layer=layer or row.key.layer)
    estimate = row.run.neural_results.estimates.get((*key, *column))
    return None if estimate is None or isnan(estimate.value) else estimate


def iter_neural_estimates(card: Card, column: NeuralColumn) -> Iterator[tuple[Row, Estimate]]:
    return ((row, e) for row in card.rows if (e := get_neural_estimate(row, column)))


def select_predictivity_column(card: Card) -> PredictivityColumn | None:
    """Choose the IT recording with the most neurons, or else the largest of any region."""

    def rank_column(column: NeuralColumn) -> tuple[bool, int]:
        records = (run.metadata.conditions.get(column.dataset) for run in card.runs)
        neuron_count = max(r.neuron_counts.get(column.region, 0) for r in records if r)
        return column.region.casefold() == IT_REGION.casefold(), neuron_count

    if not (columns := list_neural_columns(card, PREDICTIVITY)):
        return None
    column = max(columns, key=rank_column)
    return PredictivityColumn(column, dict(iter_neural_estimates(card, column)))

"""Build a run's tables from its detailed scores and evaluated properties."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from itbench.core.criteria import Criterion
from itbench.core.responses import SCORE_KEYS
from itbench.core.subject import RowKey
from itbench.measures.intervals import RESAMPLES, Estimate
from itbench.properties.evaluation import Evaluation
from itbench.properties.sensitivity import MOVES, Limit

CRITERION_KEYS = [*RowKey._fields, "property", "criterion"]
_ESTIMATE_COLUMNS = ["value", "low", "high"]
_UNKNOWN_LIMIT = Limit(np.nan)


def build_card_table(evaluation: Evaluation) -> pd.DataFrame:
    """Return a row for each verdict. `criterion` is its headline. Only protocol 2 had a `basis`."""
    rows = []
    for key, results in evaluation.results.items():
        for name, result in results.items():
            decision = result.decision
            headline = decision.headline
            criterion = (headline.name, _get_bound(headline)) if headline else ("", np.nan)
            values = _unpack_estimate(result.headline)
            reasons = *criterion, "", decision.note, result.support
            rows.append([*key, name, str(decision.verdict), *values, *reasons])
    columns = [*RowKey._fields, "property", "verdict", *_ESTIMATE_COLUMNS]
    return pd.DataFrame(
        rows, columns=[*columns, "criterion", "threshold", "basis", "note", "support"]
    )


def build_criteria_table(evaluation: Evaluation) -> pd.DataFrame:
    """Return a row for each criterion. Of a two-sided threshold, it gives the nearer bound."""
    rows: list[list[Any]] = [
        [
            *(*key, name, criterion.name, criterion.source),
            *_unpack_estimate(criterion.estimate),
            _get_bound(criterion),
            str(criterion.status),
            *(x for move in MOVES for x in limits.get(move, _UNKNOWN_LIMIT)),
        ]
        for key, results in evaluation.results.items()
        for name, result in results.items()
        for criterion in result.criteria
        for limits in [result.limits.get(criterion.name, {})]
    ]
    columns = [*CRITERION_KEYS, "source", *_ESTIMATE_COLUMNS, "threshold", "status"]
    columns += [name for move in MOVES for name in (move.limit_column, move.verdict_column)]
    return pd.DataFrame(rows, columns=columns)


def parse_limit_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Convert from text to numbers the limits and support that a stored table has, if any."""
    names = [name for name in ("support", *(move.limit_column for move in MOVES)) if name in table]
    return table.assign(**{name: [float(x or "nan") for x in table[name]] for name in names})


def build_scores_table(details: pd.DataFrame) -> pd.DataFrame:
    """Return the mean over objects for each metric and seed. Curves stay in `details`."""
    return details[details.x.isna()].groupby(SCORE_KEYS, sort=False).value.mean().reset_index()


def build_resamples(evaluation: Evaluation) -> xr.DataArray:
    """Return the (estimate, draw) bootstrap of each measured criterion, for paired differences."""
    estimates = {
        (*key, name, criterion.name): criterion.estimate
        for key, results in evaluation.results.items()
        for name, result in results.items()
        for criterion in result.criteria
        if criterion.met is not None
    }
    return label_resamples(estimates, CRITERION_KEYS)


def label_resamples(estimates: Mapping[Any, Estimate], key_names: Sequence[str]) -> xr.DataArray:
    """Return (estimate, draw) values, with a coordinate for each part of the estimates' keys."""
    coords = {
        name: ("estimate", np.array([key[index] for key in estimates], str))
        for index, name in enumerate(key_names)
    }
    values = np.array([estimate.draws for estimate in estimates.values()], np.float32)
    dims = ("estimate", "draw")
    return xr.DataArray(values.reshape(len(estimates), 1 + RESAMPLES), coords, dims, "resamples")


def index_resamples(
    resamples: xr.DataArray | None, key_names: Sequence[str]
) -> dict[tuple[str, ...], Estimate]:
    """Invert `label_resamples`."""
    if resamples is None:
        return {}
    keys = zip(*(resamples[name].values.tolist() for name in key_names), strict=True)
    return dict(zip(keys, map(Estimate, resamples.values.astype(np.float64)), strict=True))


def _get_bound(criterion: Criterion) -> float:
    return float(criterion.threshold.get_nearest_bound(criterion.estimate.value))


def _unpack_estimate(estimate: Estimate) -> tuple[float, float, float]:
    return estimate.value, *estimate.interval

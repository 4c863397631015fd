"""Rescoring a stored run's responses reproduces its details.csv."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from itbench.core.responses import DETAIL_COLUMNS, RECORDING_SUITE, SCORE_KEYS
from itbench.metrics import coding, decoding, paper
from itbench.metrics.scoring import score_responses
from itbench.responses.storage import read_netcdf

pytestmark = pytest.mark.integration

RUN_DIRECTORY = Path(__file__).parents[1] / "stored_runs" / "format-1"
POOL_INDEPENDENT_METRICS = [
    "population_sparseness",
    "ceiling_bits",
    "paper_associator_accuracy",
    "paper_least_squares_accuracy",
    "paper_single_cell_bits",
    "paper_best_five_bits",
    "paper_within_similarity",
    "paper_between_similarity",
]
POOL_METRICS = [
    "pool_size",
    "associator_accuracy",
    "one_view_accuracy",
    "tolerance",
    "single_cell_bits",
    "svm_accuracy",
    "least_squares_accuracy",
    "within_similarity",
    "between_similarity",
    "from_lettered_accuracy",
    "from_unlettered_accuracy",
]


@pytest.fixture(scope="module")
def tables():
    """The stored details and the recomputed ones."""
    specs = [spec for module in (coding, decoding, paper) for spec in module.itbench_metrics()]
    specs = [spec for spec in specs if spec.name != "arrangement"]  # a later condition's
    rows = []
    for path in sorted((RUN_DIRECTORY / "responses").glob("*.nc")):
        responses = read_netcdf(path)
        is_lettered = "lettered" in responses.coords
        rows += score_responses(
            responses, [spec for spec in specs if is_lettered or spec.name != "across_lettering"]
        )
    stored = pd.read_csv(RUN_DIRECTORY / "details.csv", dtype={"object": str})
    stored = stored[stored.suite != RECORDING_SUITE]  # a run stores no reference responses
    return stored.fillna({"object": ""}), pd.DataFrame(rows, columns=DETAIL_COLUMNS)


def assert_reproduced(tables, query, keys=DETAIL_COLUMNS[:-1]):
    expected, actual = (
        table.query(query).fillna({"x": -1}).groupby(keys).value.mean() for table in tables
    )
    assert len(expected)
    np.testing.assert_allclose(actual[expected.index], expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("metric", POOL_INDEPENDENT_METRICS)
def test_metrics_without_pools_are_reproduced(tables, metric):
    assert_reproduced(tables, f"metric == '{metric}'")


@pytest.mark.parametrize("metric", ["lifetime_sparseness", "activity_spread"])
def test_mean_of_pseudo_values_is_the_stored_value(tables, metric):
    assert_reproduced(tables, f"metric == '{metric}'", SCORE_KEYS)


@pytest.mark.parametrize("metric", POOL_METRICS)
def test_pool_metrics_are_reproduced_where_every_pool_is_the_whole_layer(tables, metric):
    assert_reproduced(tables, f"metric == '{metric}' and layer in ['C2', 'VTU']")


def test_paper_svm_is_reproduced_for_layers_whose_peak_rate_is_near_one(tables):
    """The stored run fitted the SVM without dividing rates by their peak."""
    assert_reproduced(tables, "metric == 'paper_svm_accuracy' and model != 'gabor'")

"""Intervals against known answers, and their coverage in simulation.

Run this file as a script to print the coverage table of docs/statistics.md.
"""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from itbench.core.evidence import Evidence
from itbench.core.subject import Subject
from itbench.measures.intervals import Estimate, compute_pseudo_values
from itbench.measures.sparseness import compute_lifetime_and_spread

SHAPES = [(1, 8), (3, 8), (1, 16), (3, 16)]


def draw_table(rng, shape, seed_sd, object_sd, residual_sd):
    """With one seed, the interval is conditional on it, so its effect is 0."""
    seed_effects = rng.normal(0, seed_sd * (shape[0] > 1), (shape[0], 1))
    return seed_effects + rng.normal(0, object_sd, shape[1]) + rng.normal(0, residual_sd, shape)


def simulate_mean(deviations, rng, shape):
    return Estimate.from_table(draw_table(rng, shape, *deviations))


def simulate_difference(rng, shape):
    shared = draw_table(rng, shape, 1, 3, 0)
    tables = [shared + draw_table(rng, shape, 0.3, 1, 1) for _ in range(2)]
    return Estimate.combine(np.subtract, *map(Estimate.from_table, tables))


def simulate_accuracy(logit_mean, logit_sd, rng, shape):
    probabilities = expit(rng.normal(logit_mean, logit_sd, shape[1]))
    return Estimate.from_proportions(rng.binomial(10, probabilities, shape) / 10)


def simulate_jackknife(index, rng, shape):
    labels = np.tile(np.arange(shape[1]), 4)
    gains = rng.lognormal(0, 0.2, (shape[1], 1))
    drives = rng.normal(size=(shape[0], shape[1], 40))[:, labels]
    rates = gains[labels] * np.maximum(drives + rng.normal(size=drives.shape), 0)
    values = [compute_lifetime_and_spread(seed, labels, shape[1])[index] for seed in rates]
    return Estimate.from_table(np.array([compute_pseudo_values(v[0], v[1:]) for v in values]))


SCENARIOS = {
    "objects dominate": partial(simulate_mean, (0.2, 1, 0.3)),
    "seeds dominate": partial(simulate_mean, (1, 0.3, 0.3)),
    "residual only": partial(simulate_mean, (0, 0, 1)),
    "paired difference": simulate_difference,
    "accuracy 0.5": partial(simulate_accuracy, 0, 1),
    "accuracy 0.08": partial(simulate_accuracy, -2.5, 0.5),
    "accuracy 0.87, skewed": partial(simulate_accuracy, 3, 2),
    "lifetime sparseness": partial(simulate_jackknife, 0),
    "activity spread": partial(simulate_jackknife, 1),
}


def measure_coverage(scenario, shape, replication_count):
    """Return the share of intervals that contain the mean of the replications' values."""
    rng = np.random.default_rng(0)
    estimates = [SCENARIOS[scenario](rng, shape) for _ in range(replication_count)]
    expected = np.mean([estimate.value for estimate in estimates])
    lows, highs = np.transpose([estimate.interval for estimate in estimates])
    return np.mean((lows <= expected) & (expected <= highs))


def create_evidence(table):
    rows = [(seed, str(label), value) for (seed, label), value in np.ndenumerate(table)]
    details = pd.DataFrame(rows, columns=["seed", "object", "value"])
    details = details.assign(condition="views-9", probe="held-out", metric="score")
    return Evidence(details, Subject("model", "model", {"top": 1}, ["top"]))


@pytest.mark.integration
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_intervals_cover_at_about_95_percent(scenario):
    coverage = [measure_coverage(scenario, shape, 200) for shape in SHAPES]
    assert min(coverage) >= 0.88
    assert 0.91 <= np.mean(coverage) < 0.995


@pytest.mark.parametrize("shape", [(1, 8), (1, 200), (3, 1)])
def test_one_way_interval_matches_students_t(shape):
    table = np.random.default_rng(0).normal(size=shape)
    estimate = Estimate.from_table(table)
    expected = stats.ttest_1samp(table.ravel(), 0).confidence_interval()
    assert estimate.value == pytest.approx(table.mean())
    assert np.ptp(estimate.interval) == pytest.approx(np.ptp(expected), rel=0.1)


def test_difference_of_estimates_is_paired():
    table = np.random.default_rng(0).normal(size=(3, 8))
    estimates = map(Estimate.from_table, (table + 1, table))
    assert Estimate.combine(np.subtract, *estimates).interval == pytest.approx((1, 1))


def test_nan_entries_are_omitted_and_bounds_are_applied():
    estimate = Estimate.from_table(np.array([[0.1, np.nan, 0.9]]), bounds=(0, 1))
    assert (estimate.value, *estimate.interval) == (0.5, 0, 1)
    assert np.isnan(Estimate.from_table(np.full((2, 2), np.nan)).interval).all()


@pytest.mark.parametrize("seed_count", [1, 3])
def test_perfect_accuracy_has_the_jeffreys_interval(seed_count):
    estimate = Estimate.from_proportions(np.ones((seed_count, 8)))
    assert estimate.interval == pytest.approx((stats.beta.ppf(0.025, 32.5, 0.5), 1), abs=0.01)


@pytest.mark.parametrize("value", [0, 0.125, 1])
@pytest.mark.parametrize("method", [Evidence.estimate_accuracy, Evidence.estimate_mean])
def test_constant_scores_have_an_interval_of_positive_width(method, value):
    estimate = method(create_evidence(np.full((1, 8), value)), "views-9", "score")
    low, high = estimate.interval
    assert low <= estimate.value <= high
    assert 0.05 < high - low < 0.2


@pytest.mark.parametrize("seed_count", [1, 3])
def test_single_observation_has_no_interval(seed_count):
    estimate = create_evidence(np.full((seed_count, 1), 0.3)).estimate_mean("views-9", "score")
    assert estimate.value == pytest.approx(0.3)
    assert np.isnan(estimate.interval).all()


def test_pseudo_values_of_a_mean_are_the_observations():
    values = np.array([1.0, 2, 6])
    assert compute_pseudo_values(3, (values.sum() - values) / 2) == pytest.approx(values)


if __name__ == "__main__":
    for name in SCENARIOS:
        cells = [f"{100 * measure_coverage(name, shape, 2000):.0f}%" for shape in SHAPES]
        print("|", " | ".join([name, *cells]), "|")

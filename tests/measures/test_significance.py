"""P-values against the paired t-test, and under the null. Run this file for the docs' table."""

import numpy as np
import pytest
from scipy import stats

from itbench.measures.intervals import Estimate
from itbench.measures.predictivity import bootstrap_median
from itbench.measures.significance import adjust_p_values, compute_p_value


def compute_paired_p_value(first, second, estimate=Estimate.from_table):
    difference = Estimate.combine(np.subtract, estimate(first), estimate(second))
    return compute_p_value(difference, first.shape[-1])


def simulate_scores(rng, seed_count, object_count, seed_deviation=0.0):
    shared, shape = 2 * rng.normal(size=object_count), (2, seed_count, object_count)
    noise = rng.normal(size=shape) + rng.normal(size=(2, 1, object_count))
    noise += seed_deviation * rng.normal(size=(2, seed_count, 1))
    return compute_paired_p_value(*shared + noise)


def simulate_accuracies(rng, seed_count, object_count):
    rates = rng.beta(2, 2, object_count)
    accuracies = rng.binomial(8, rates, (2, seed_count, object_count)) / 8
    return compute_paired_p_value(*accuracies, Estimate.from_proportions)


def simulate_neurons(rng, neuron_count):
    fits = rng.normal(0.4, 0.15, neuron_count) + rng.normal(0, 0.1, (2, neuron_count))
    return compute_paired_p_value(*fits, lambda values: Estimate(bootstrap_median(values)))


CASES = {
    "8 objects, 1 seed": (simulate_scores, 1, 8),
    "16 objects, 3 seeds": (simulate_scores, 3, 16),
    "accuracy, 8 objects, 1 seed": (simulate_accuracies, 1, 8),
    "accuracy, 16 objects, 3 seeds": (simulate_accuracies, 3, 16),
    "seeds dominate, 3 seeds": (simulate_scores, 3, 16, 6),
    "seeds dominate, 2 seeds": (simulate_scores, 2, 16, 6),
    "median of 30 neurons": (simulate_neurons, 30),
}


def measure_error_rates(case, family_count, family_size):
    """Return the share of p-values below 0.05, and of families with an adjusted one below it."""
    (simulate, *arguments), rng = CASES[case], np.random.default_rng(0)
    p = np.array(
        [[simulate(rng, *arguments) for _ in range(family_size)] for _ in range(family_count)]
    )
    return (p < 0.05).mean(), np.mean([adjust_p_values(family).min() < 0.05 for family in p])


@pytest.mark.integration
@pytest.mark.parametrize("case", list(CASES)[:3])
def test_error_rates_are_controlled_under_the_null(case):
    uncorrected, familywise = measure_error_rates(case, 100, 10)
    assert 0.015 < uncorrected < 0.07 and familywise <= 0.1


def test_sleep_data_of_student_give_the_published_p_value():
    first = np.array([[0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]])
    second = np.array([[1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]])
    assert stats.ttest_rel(first[0], second[0]).pvalue == pytest.approx(0.002833, abs=1e-6)
    assert compute_paired_p_value(first, second) == pytest.approx(0.002833, rel=0.6)
    assert compute_paired_p_value(first, second) == pytest.approx(
        compute_paired_p_value(second, first)
    )


@pytest.mark.parametrize("object_count", [4, 8, 16])
@pytest.mark.parametrize(("expected", "tolerance"), [(0.3, 1.15), (0.01, 2), (1e-4, 12)])
def test_one_seed_approximates_the_paired_t_test(object_count, expected, tolerance):
    baseline, noise = np.random.default_rng(0).normal(size=(2, 1, object_count))
    offset = stats.t.isf(expected / 2, object_count - 1) / object_count**0.5
    p_value = compute_paired_p_value(baseline + stats.zscore(noise, 1, ddof=1) + offset, baseline)
    assert expected / tolerance < p_value < expected * tolerance


@pytest.mark.parametrize("value", [0, 1, np.nan])
def test_constant_has_no_p_value(value):
    assert np.isnan(compute_p_value(Estimate.from_constant(value)))


def test_holm_adjustment_is_monotone_and_skips_nan():
    adjusted = adjust_p_values(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    np.testing.assert_allclose(adjusted, [0.03, 0.06, np.nan, 0.06, 0.02])
    assert adjust_p_values(np.array([0.6, 0.7])).tolist() == [1, 1]
    assert adjust_p_values(np.array([])).size == 0


if __name__ == "__main__":
    for name in CASES:
        family_count = 40 if "neurons" in name else 400
        print("| {} | {:.1%} | {:.1%} |".format(name, *measure_error_rates(name, family_count, 30)))

"""Partial r, and intervals over neurons and stimuli, against plain equations and known answers."""

import tracemalloc

import numpy as np
import pytest

from itbench.measures import predictivity
from itbench.measures.intervals import RESAMPLES, Estimate
from itbench.measures.predictivity import Predictions, bootstrap_median, estimate_predictivity


def simulate_predictions(rng, object_count, images_per_object, neuron_count=12):
    """Return predictions from 2 of the rates' 4 factors, objects, and a 1-factor baseline."""
    objects = np.arange(object_count).repeat(images_per_object)
    factors = rng.normal(size=(object_count, 4))[objects] + rng.normal(size=(len(objects), 4))
    terms = factors[:, :, None] * rng.normal(1, 0.3, (4, neuron_count)) / np.sqrt(2)
    rates = terms.sum(axis=1) + rng.normal(size=(len(objects), neuron_count))
    return Predictions(terms[:, :2].sum(axis=1), rates), objects, terms[:, 0]


def correlate_finite(first, second):
    is_finite = np.isfinite(first + second)
    return np.corrcoef(first[is_finite], second[is_finite])[0, 1]


def test_partial_correlation_matches_the_inverse_covariance():
    rng = np.random.default_rng(0)
    predictions, objects, baseline = simulate_predictions(rng, 5, 8)
    for array in (*predictions, baseline):
        array[rng.random(array.shape) < 0.1] = np.nan
    expected = []
    for columns in np.array([*predictions, baseline]).transpose(2, 0, 1):
        precision = np.linalg.inv(np.cov(columns[:, np.isfinite(columns).all(axis=0)]))
        expected.append(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))
    estimate, values = estimate_predictivity(predictions, objects, baseline)
    np.testing.assert_allclose(values, expected)
    assert estimate.value == pytest.approx(np.median(expected))


def test_partial_correlation_of_degenerate_columns():
    (predicted, rates), objects, baseline = simulate_predictions(np.random.default_rng(0), 5, 8, 4)
    predicted[:, 0], baseline[:, 1] = 0, 0
    predicted[:, 2], rates[:, 3] = 1 - 2 * baseline[:, 2], baseline[:, 3].astype(np.float32)
    values = estimate_predictivity(Predictions(predicted, rates), objects, baseline).by_neuron
    plain = correlate_finite(predicted[:, 1], rates[:, 1])
    np.testing.assert_allclose(values, [0, plain, np.nan, np.nan])


@pytest.mark.parametrize("block_size", [2**20, 200])
def test_resamples_match_the_plain_equations(block_size, monkeypatch):
    monkeypatch.setattr(predictivity, "_BLOCK_SIZE", block_size)
    rng = np.random.default_rng(0)
    (predicted, rates), objects, _ = simulate_predictions(rng, 6, 7, neuron_count=8)
    rates[rng.random(rates.shape) < 0.2] = np.nan
    weight_rng, by_neuron = np.random.default_rng(1), []
    scales = np.sqrt(5 / weight_rng.chisquare(5, RESAMPLES))
    weights = weight_rng.standard_normal((RESAMPLES, 6))
    for x, y in zip(predicted.T, rates.T, strict=True):
        omitted = np.array([correlate_finite(x[objects != k], y[objects != k]) for k in range(6)])
        errors = scales * (weights @ (omitted.mean() - omitted)) * np.sqrt(5 / 6)
        by_neuron.append(correlate_finite(x, y) + np.append(0, errors))
    neurons = np.vstack([np.arange(8), np.random.default_rng(0).integers(8, size=(RESAMPLES, 8))])
    expected = np.median(np.take_along_axis(np.transpose(by_neuron), neurons, axis=1), axis=1)
    actual = estimate_predictivity(Predictions(predicted, rates), objects).estimate
    np.testing.assert_allclose(actual.draws, expected.clip(-1, 1), atol=1e-12)


@pytest.mark.integration
@pytest.mark.parametrize(("object_count", "images_per_object"), [(4, 20), (8, 10), (64, 1)])
def test_intervals_cover_the_population_medians(object_count, images_per_object):
    rng = np.random.default_rng(0)
    variances = rng.normal(1, 0.3, (4, 100_000)) ** 2
    raw = np.median(np.sqrt(variances[:2].sum(axis=0) / (variances.sum(axis=0) + 1)))
    partial = np.median(np.sqrt(variances[1] / (variances[1:].sum(axis=0) + 1)))
    is_covered = []
    for _ in range(150):
        predictions, objects, baseline = simulate_predictions(rng, object_count, images_per_object)
        estimate, values = estimate_predictivity(predictions, objects)
        cases = [
            (estimate.interval, raw),
            (estimate_predictivity(predictions, objects, baseline).estimate.interval, partial),
            (Estimate(bootstrap_median(values)).interval, raw),
        ]
        is_covered.append([low < expected < high for (low, high), expected in cases])
    *coverages, coverage_without_stimuli = np.mean(is_covered, axis=0)
    assert coverages == pytest.approx([0.955, 0.955], abs=0.04)
    assert coverage_without_stimuli < 0.8


def test_stimulus_resamples_are_paired():
    rng = np.random.default_rng(0)
    (predicted, rates), objects, _ = simulate_predictions(rng, 8, 10)
    first, second = (
        estimate_predictivity(Predictions(values, rates), objects).estimate.draws
        for values in (predicted, predicted + rng.normal(0, 0.05, predicted.shape))
    )
    assert np.std(first - second) < 0.1 * np.std(first)


def test_neuron_resamples_are_paired():
    values = np.random.default_rng(0).normal(0, 0.1, 101)
    draws = bootstrap_median(values)
    assert draws.shape == (1 + RESAMPLES,) and draws[0] == np.median(values)
    assert draws.std() == pytest.approx(0.1253 / np.sqrt(101), rel=0.4)
    np.testing.assert_allclose(bootstrap_median(values + 0.1) - draws, 0.1)


def test_median_omits_nan_and_has_no_interval_for_one_neuron():
    assert bootstrap_median(np.array([0.1, np.nan, 0.3]))[0] == pytest.approx(0.2)
    assert np.isnan(bootstrap_median(np.full(3, np.nan))).all()
    assert np.isnan(Estimate(bootstrap_median(np.array([0.4]))).interval).all()


@pytest.mark.integration
def test_neurons_and_resamples_are_processed_in_blocks(monkeypatch):
    monkeypatch.setattr(predictivity, "_BLOCK_SIZE", 2**13)
    predictions, objects, baseline = simulate_predictions(np.random.default_rng(0), 8, 100, 500)
    estimate_predictivity(Predictions(baseline[:, :2], baseline[:, :2]), objects)  # the imports
    tracemalloc.start()
    estimate_predictivity(predictions, objects, baseline)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < baseline.nbytes / 2

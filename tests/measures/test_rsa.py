"""Dissimilarities and their bootstrap, against SciPy, pandas and rsatoolbox."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr, zscore

import itbench
from itbench.measures import fold_designs, rsa
from itbench.measures.rsa import bootstrap_rsa, compute_dissimilarities, draw_image_counts


def generate_rdms(image_count, rdm_count, seed=0):
    """Return the RDMs of noisy copies of one population."""
    rng = np.random.default_rng(seed)
    patterns = rng.normal(size=(image_count, 8)) + rng.normal(size=(rdm_count, image_count, 8))
    return np.array([pdist(pattern, "correlation") for pattern in patterns])


def resample_rdm(rdm, counts):
    square = squareform(rdm, checks=False)
    np.fill_diagonal(square, np.nan)
    images = np.repeat(np.arange(len(counts)), counts)
    return squareform(square[np.ix_(images, images)], checks=False)


def test_dissimilarities_match_scipy(monkeypatch):
    monkeypatch.setattr(fold_designs, "_BLOCK_SIZE", 100)
    features = np.random.default_rng(0).gamma(2, size=(12, 50))
    actual = compute_dissimilarities(features + 1e7, standardise=False)
    np.testing.assert_allclose(actual, pdist(features, "correlation"), atol=1e-7)
    rescaled = np.hstack([features * np.logspace(-20, 20, 50), np.full((12, 20), 0.1)])
    expected = pdist(zscore(features), "correlation")
    np.testing.assert_allclose(compute_dissimilarities(rescaled), expected, atol=1e-10)


@pytest.mark.parametrize("standardise", [False, True])
def test_dissimilarities_use_the_units_recorded_for_both_images(standardise, monkeypatch):
    monkeypatch.setattr(fold_designs, "_BLOCK_SIZE", 100)
    rng = np.random.default_rng(0)
    rates = rng.normal(size=(10, 30))
    rates[:, 10:20][rng.random((10, 10)) < 0.3] = np.nan
    scores = zscore(rates, nan_policy="omit") if standardise else rates
    expected = squareform(1 - pd.DataFrame(scores.T).corr().to_numpy(), checks=False)
    actual = compute_dissimilarities(rates, standardise=standardise)
    np.testing.assert_allclose(actual, expected, atol=1e-10)


def test_duplicate_images_tie_and_a_constant_pattern_is_nan():
    features = np.random.default_rng(0).normal(size=(5, 20))
    features[1], features[4] = features[0], 0.3
    square = squareform(compute_dissimilarities(features, standardise=False))
    assert square[0, 1] == 0 and square[0, 2] == square[1, 2]
    assert np.isnan(square[4, :4]).all()


@pytest.mark.integration
def test_values_and_resamples_match_rsatoolbox():
    rsatoolbox = pytest.importorskip("rsatoolbox")
    features = np.random.default_rng(0).normal(size=(15, 20))
    expected = rsatoolbox.rdm.calc_rdm(rsatoolbox.data.Dataset(features), "correlation")
    actual = compute_dissimilarities(features, standardise=False)
    np.testing.assert_allclose(actual, expected.get_vectors()[0], atol=1e-10)
    rdms = generate_rdms(15, 5)
    draws = bootstrap_rsa(rdms[:2], rdms[2:], np.arange(15), 70)
    for index, counts in enumerate(draw_image_counts(15, 70)):
        images = np.repeat(np.arange(15), counts)
        sample = rsatoolbox.rdm.RDMs(rdms).subsample_pattern("index", images)
        correlations = rsatoolbox.rdm.compare(sample, sample, "spearman")[:2, 2:]
        np.testing.assert_allclose(draws[:, index], correlations.mean(axis=1), atol=1e-6)


@pytest.mark.integration
@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), image_count=st.integers(10, 20), decimals=st.integers(1, 3))
def test_resamples_with_ties_and_nan_match_scipy(seed, image_count, decimals):
    rdms = generate_rdms(image_count, 4, seed).round(decimals)
    rdms[np.random.default_rng(seed).random(rdms.shape) < [[0], [0.1], [0], [0.1]]] = np.nan
    draws = bootstrap_rsa(rdms[:2], rdms[2:], np.arange(image_count), 3)
    for index, counts in enumerate(draw_image_counts(image_count, 3)):
        sample = np.array([resample_rdm(rdm, counts) for rdm in rdms])
        expected = [
            np.mean([spearmanr(model, rdm, nan_policy="omit").statistic for rdm in sample[2:]])
            for model in sample[:2]
        ]
        np.testing.assert_allclose(draws[:, index], expected, atol=1e-6)


def test_known_correlations():
    (rdm,) = generate_rdms(20, 1)
    models = np.array([np.exp(rdm), -rdm, np.ones_like(rdm), rdm * np.nan])
    expected = np.repeat([[1], [-1], [0], [np.nan]], 11, axis=1)
    np.testing.assert_allclose(
        bootstrap_rsa(models, rdm[None], np.arange(20), 10), expected, atol=1e-6
    )


def test_resamples_are_paired_across_calls():
    rdms = generate_rdms(20, 3)
    separate = bootstrap_rsa(rdms[1:2], rdms[2:], np.arange(20), 20)
    np.testing.assert_array_equal(
        bootstrap_rsa(rdms[:2], rdms[2:], np.arange(20), 20)[1:], separate
    )


def test_sample_of_pairs_keeps_the_value_and_about_the_same_spread(monkeypatch):
    model, neural = generate_rdms(150, 2)[:, None]
    (expected,) = bootstrap_rsa(model, neural, np.arange(150), 300)
    monkeypatch.setattr(rsa, "MAX_RESAMPLED_PAIRS", 5000)
    (actual,) = bootstrap_rsa(model, neural, np.arange(150), 300)
    assert actual[0] == pytest.approx(expected[0], abs=1e-6)
    assert actual.mean() == pytest.approx(expected.mean(), abs=0.005)
    assert 1 < actual.std() / expected.std() < 1.4


@pytest.mark.integration
@pytest.mark.parametrize("has_nan", [False, True])
def test_large_set_uses_a_balanced_sample_of_pairs(has_nan, monkeypatch):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 20))
    rates = features + rng.normal(size=features.shape)
    rates[rng.random(rates.shape) < 0.1 * has_nan] = np.nan
    complete = compute_dissimilarities(rates)
    expected = itbench.compute_rsa(features, rates, resample_count=1).value
    monkeypatch.setattr(rsa, "MAX_PAIRS", 8000)
    monkeypatch.setattr(rsa, "_ROWS_PER_BLOCK", 64)
    pairs = rsa.list_pairs(200)
    assert len(pairs) <= 8000 and set(np.bincount(pairs.ravel())) <= {79, 80}
    np.testing.assert_allclose(compute_dissimilarities(rates), squareform(complete)[*pairs.T])
    for options in ({"responses": rates}, {"rdm": complete}, {"rdm": squareform(complete)}):
        actual = itbench.compute_rsa(features, resample_count=1, **options)
        assert actual.value == pytest.approx(expected, abs=0.02)


def test_memory_does_not_grow_with_the_square_of_the_image_count(monkeypatch):
    monkeypatch.setattr(rsa, "MAX_PAIRS", 10_000)
    monkeypatch.setattr(rsa, "_ROWS_PER_BLOCK", 32)
    features, rates = np.random.default_rng(0).random((2, 2000, 8))
    itbench.compute_rsa(features[:10], rates[:10], resample_count=1)  # loads the kernels
    tracemalloc.start()
    itbench.compute_rsa(features, rates, resample_count=1)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2000**2

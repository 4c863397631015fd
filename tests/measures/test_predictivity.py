"""Cross-validated regression, against scikit-learn and known answers."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from itbench import InputError
from itbench.measures import fold_designs, pls
from itbench.measures.correlation import correlate_columns
from itbench.measures.predictivity import BEST_LAYER, iter_predictions
from itbench.measures.regression import assign_folds, predict_folds
from itbench.measures.ridge import ALPHAS


def generate_data(image_count, unit_count, neuron_count=6, seed=0):
    """Return features and rates that share 4 latent factors."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(image_count, 4))
    return [
        factors @ rng.normal(size=(4, count)) + rng.normal(size=(image_count, count))
        for count in (unit_count, neuron_count)
    ]


def create_folds(image_count, fold_count=4):
    return assign_folds(np.arange(image_count), fold_count, seed=0)


def fit_predictivity(layers, rates, **options):
    return {k: correlate_columns(*p) for k, p in iter_predictions(layers, rates, **options)}


def compute_correlations(features, rates, **options):
    return fit_predictivity({"layer": features}, rates, **options)["layer"]


def predict_with_sklearn(regression, features, rates, folds):
    predicted = np.empty_like(rates)
    for fold in np.unique(folds):
        is_test = folds == fold
        scaler = StandardScaler().fit(rates[~is_test])
        regression.fit(features[~is_test], scaler.transform(rates[~is_test]))
        predicted[is_test] = regression.predict(features[is_test]) * scaler.scale_
    return predicted


@pytest.mark.integration
@pytest.mark.parametrize("shape", [(80, 10), (80, 50), (60, 300), (400, 20), (400, 500)])
def test_ridge_matches_sklearn(shape, monkeypatch):
    monkeypatch.setattr(fold_designs, "_BLOCK_SIZE", 5000)
    features, rates = generate_data(*shape)
    folds = assign_folds(np.arange(len(rates)), 4, seed=3)
    regression = make_pipeline(StandardScaler(), RidgeCV(ALPHAS * shape[1]))
    expected = predict_with_sklearn(regression, features, rates, folds)
    fit = predict_folds(features, rates, folds)
    np.testing.assert_allclose(fit.predicted, expected, atol=1e-3)
    observed = rates - [rates[folds != fold].mean(axis=0) for fold in folds]
    correlations = [np.corrcoef(*pair)[0, 1] for pair in zip(expected.T, observed.T, strict=True)]
    actual = compute_correlations(features, rates, fold_count=4, seed=3)
    np.testing.assert_allclose(actual, correlations, atol=1e-4)


@pytest.mark.integration
@pytest.mark.parametrize(("unit_count", "pca_count"), [(35, 30), (200, 30), (200, 74)])
def test_pls_matches_sklearn(unit_count, pca_count, monkeypatch):
    monkeypatch.setattr(pls, "PCA_COMPONENT_COUNT", pca_count)
    features, rates = generate_data(100, unit_count)
    folds = create_folds(100)
    regression = make_pipeline(
        StandardScaler(),
        PCA(pca_count, svd_solver="full"),
        PLSRegression(25, scale=False, tol=1e-14, max_iter=5000),
    )
    expected = predict_with_sklearn(regression, features, rates, folds)
    actual = predict_folds(features, rates, folds, "pls").predicted
    np.testing.assert_allclose(actual, expected, atol=5e-3)


@pytest.mark.integration
@pytest.mark.parametrize("unit_count", [8, 120])
def test_ridge_with_missing_rates_matches_a_fit_for_each_neuron(unit_count):
    features, rates = generate_data(80, unit_count)
    is_missing = np.random.default_rng(1).random(rates.shape) < [0, 0.05, 0.25, 0.25, 0.5, 0.7]
    is_missing[:, 3] = is_missing[:, 2]
    rates[is_missing] = np.nan
    folds = create_folds(80)
    fit = predict_folds(features, rates, folds)
    is_test = folds == 0
    scores = StandardScaler().fit(features[~is_test]).transform(features)
    errors, predictions = np.zeros(len(ALPHAS)), np.empty((len(ALPHAS), is_test.sum(), 6))
    for neuron, values in enumerate(rates.T):
        rows = ~is_test & np.isfinite(values)
        targets = values[rows] - values[rows].mean()
        for index, alpha in enumerate(ALPHAS):
            ridge = RidgeCV([alpha * unit_count]).fit(scores[rows], targets)
            errors[index] -= ridge.best_score_ * rows.sum() / targets.var()
            predictions[index, :, neuron] = ridge.predict(scores[is_test])
    assert fit.training_errors[0] == pytest.approx(errors.min(), rel=1e-4)
    np.testing.assert_allclose(fit.predicted[is_test], predictions[errors.argmin()], atol=1e-3)


@pytest.mark.integration
@pytest.mark.parametrize("method", ["ridge", "pls"])
@pytest.mark.parametrize("groups", [None, np.arange(120) // 40])
def test_linear_neurons_score_one(method, groups):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(120, 6)) + np.arange(120)[:, None] // 40
    rates = features @ rng.normal(size=(6, 5)) + 7
    rates[::3, 0] = np.nan
    assert compute_correlations(features, rates, method=method, groups=groups).min() > 0.999


@pytest.mark.integration
@pytest.mark.parametrize("method", ["ridge", "pls"])
@pytest.mark.parametrize("unit_count", [3, 100])
def test_constant_features_score_zero(method, unit_count):
    rates = generate_data(40, 1)[1]
    rates[:3, 0], rates[10:, 1] = np.nan, np.nan
    correlations = compute_correlations(np.full((40, unit_count), 0.1), rates, method=method)
    assert correlations.tolist() == [0] * 6


@pytest.mark.integration
@pytest.mark.parametrize("method", ["ridge", "pls"])
def test_constant_and_unrecorded_neurons_are_nan(method):
    features, rates = generate_data(40, 30)
    expected = compute_correlations(features, rates[:, 2:], method=method)
    rates[:, 0], rates[:, 1] = 0.1, np.nan
    actual = compute_correlations(features, rates, method=method)
    np.testing.assert_allclose(actual, [np.nan, np.nan, *expected], atol=1e-4)


@pytest.mark.integration
@pytest.mark.parametrize("method", ["ridge", "pls"])
@pytest.mark.parametrize("by_object", [False, True])
def test_unrelated_features_score_zero(method, by_object):
    rng = np.random.default_rng(0)
    objects = np.arange(96) // 12
    rates = rng.normal(size=(8, 50))[objects] + rng.normal(size=(96, 50))
    layers = {str(seed): generate_data(96, 60, seed=seed)[0] for seed in range(6)}
    results = fit_predictivity(layers, rates, groups=objects if by_object else None, method=method)
    assert abs(np.mean(list(results.values()))) < 0.05


@pytest.mark.parametrize("method", ["ridge", "pls"])
@pytest.mark.parametrize("unit_count", [10, 100])
def test_held_out_images_do_not_affect_the_fit(method, unit_count):
    features, rates = generate_data(60, unit_count)
    folds = create_folds(60)
    expected = predict_folds(features, rates, folds, method)
    unchanged, *changed = np.flatnonzero(folds == 0)
    features[changed] = 1e12 * features[changed] ** 2
    rates[folds == 0] *= -1e6
    actual = predict_folds(features, rates, folds, method)
    np.testing.assert_allclose(actual.predicted[unchanged], expected.predicted[unchanged], 1e-6)
    assert actual.training_errors[0] == pytest.approx(expected.training_errors[0], rel=1e-6)


@pytest.mark.integration
def test_best_layer_is_the_informative_layer():
    features, rates = generate_data(80, 30)
    results = fit_predictivity({"shuffled": features[::-1], "informative": features}, rates)
    np.testing.assert_array_equal(results[BEST_LAYER], results["informative"])
    assert list(fit_predictivity({"only": features}, rates)) == ["only"]
    with pytest.raises(InputError, match="'best' is reserved"):
        fit_predictivity({"first": features, BEST_LAYER: features}, rates)


@pytest.mark.integration
def test_best_layer_is_not_selected_on_held_out_images():
    rng = np.random.default_rng(0)
    best, maxima = [], []
    for _ in range(8):
        layers = {str(index): rng.normal(size=(60, 2)) for index in range(12)}
        results = fit_predictivity(layers, rng.normal(size=(60, 1)), fold_count=3)
        best.append(results.pop(BEST_LAYER))
        maxima.append(max(results.values()))
    assert abs(np.mean(best)) < 0.1 < 0.15 < np.mean(maxima)


@pytest.mark.integration
def test_groups_prevent_prediction_from_object_identity():
    rng = np.random.default_rng(0)
    objects = np.arange(160) // 8
    features, rates = (
        rng.normal(size=(20, count))[objects] + 0.1 * rng.normal(size=(160, count))
        for count in (100, 60)
    )
    assert np.median(compute_correlations(features, rates)) > 0.9
    assert abs(np.median(compute_correlations(features, rates, groups=objects))) < 0.15


@pytest.mark.integration
def test_unit_that_is_almost_silent_in_training_does_not_dominate():
    features, rates = generate_data(80, 100)
    expected = compute_correlations(features, rates)
    features[:, 0] *= 1e-30
    features[0, 0] = 1e20
    actual = compute_correlations(features.astype(np.float32), rates)
    np.testing.assert_allclose(actual, expected, atol=0.02)


@pytest.mark.integration
@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    unit_count=st.sampled_from([1, 7, 30, 90]),
    method=st.sampled_from(["ridge", "pls"]),
    dtype=st.sampled_from([np.float32, np.float64]),
    missing_fraction=st.sampled_from([0, 0.2]),
)
def test_order_gain_and_offset_have_no_effect(seed, unit_count, method, dtype, missing_fraction):
    features, rates = generate_data(48, unit_count, seed=seed)
    rng = np.random.default_rng(seed)
    rates[rng.random(rates.shape) < missing_fraction] = np.nan
    expected = compute_correlations(features, rates, method=method, fold_count=3)
    offsets = rng.normal(size=unit_count) * (10 if dtype is np.float32 else 1e8)
    features = (features + offsets) * 10 ** rng.uniform(-20, 20, unit_count)
    features = features[:, rng.permutation(unit_count)].astype(dtype)
    order = rng.permutation(6)
    rates = ((rates + 100) * 10 ** rng.uniform(-20, 20, 6))[:, order]
    actual = compute_correlations(features, rates, method=method, fold_count=3)
    np.testing.assert_allclose(actual, expected[order], atol=1e-3)


@pytest.mark.integration
def test_units_are_processed_in_blocks(monkeypatch):
    monkeypatch.setattr(fold_designs, "_BLOCK_SIZE", 2**15)
    features = np.random.default_rng(0).random((400, 10_000), np.float32)
    tracemalloc.start()
    compute_correlations(features, features[:, :2], fold_count=2)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < features.nbytes / 3

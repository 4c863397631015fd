"""Repeats of one image share a fold, and earn no score."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import itbench
from itbench.core.neural import merge_identical_images
from itbench.measures.correlation import correlate_columns
from itbench.measures.predictivity import compute_chance_bound, iter_predictions
from itbench.measures.repeats import identify_stimuli, join_groups
from itbench_stimuli import NeuralRegion

STIMULI = np.tile(np.arange(48), 3)


def generate_repeats(unit_count=100):
    """Return features and rates for `STIMULI`, with tuning that is independent of the features."""
    rng = np.random.default_rng(0)
    features, tuning = rng.random((48, unit_count), np.float32), rng.normal(size=(48, 30))
    return features[STIMULI], tuning[STIMULI] + 0.3 * rng.normal(size=(len(STIMULI), 30))


@pytest.mark.parametrize("relative_error", [0, 1e-6])
def test_rows_equal_up_to_rounding_are_one_stimulus(relative_error):
    features, _ = generate_repeats()
    features *= 1 + relative_error * np.random.default_rng(1).uniform(-1, 1, features.shape)
    np.testing.assert_array_equal(identify_stimuli(features), STIMULI)


def test_distinct_rows_and_categories_are_not_repeats():
    features = np.random.default_rng(0).normal(size=(60, 20))
    outlier = np.vstack([features, 1e12 * features[0]])
    for values in (features + 1e7, outlier, np.eye(48)[STIMULI], np.ones((5, 4))):
        np.testing.assert_array_equal(identify_stimuli(values), np.arange(len(values)))


@pytest.mark.integration
@pytest.mark.parametrize("method", ["ridge", "pls"])
@pytest.mark.parametrize("unit_count", [20, 300])
def test_unrelated_features_do_not_predict_repeats(method, unit_count):
    result = itbench.compute_predictivity(*generate_repeats(unit_count), method=method)
    assert result.value == pytest.approx(0, abs=0.15)


@pytest.mark.integration
def test_repeats_change_neither_the_penalty_nor_the_best_layer():
    features, rates = (values[:48] for values in generate_repeats())
    layers = {"noise": features, "signal": rates[:, :10] + features[:, :10]}
    repeated = {name: units[STIMULI] for name, units in layers.items()}
    actual = dict(iter_predictions(repeated, rates[STIMULI], stimuli=STIMULI))
    for name, expected in iter_predictions(layers, rates):
        np.testing.assert_allclose(actual[name].predicted, expected.predicted[STIMULI], atol=1e-4)


@pytest.mark.integration
def test_repeats_do_not_narrow_the_interval():
    features, rates = (values[:48] for values in generate_repeats())
    expected = itbench.compute_predictivity(features, rates)
    actual = itbench.compute_predictivity(features[STIMULI], rates[STIMULI])
    assert (actual.low, actual.high) == pytest.approx((expected.low, expected.high), abs=1e-4)


def test_groups_that_share_an_image_are_joined():
    stimuli, groups = np.array([0, 1, 1, 2, 3, 4, 2]), np.array([5, 5, 7, 7, 8, 8, 9])
    assert join_groups(groups, stimuli).tolist() == [0, 0, 0, 1, 1]
    with pytest.raises(itbench.InputError, match="identical images count as one"):
        itbench.compute_predictivity(*generate_repeats(), groups=np.arange(144) // 48)


def test_too_few_distinct_rows_are_rejected():
    features, rates = generate_repeats()
    with pytest.raises(itbench.InputError, match="144 rows, but only 10 distinct"):
        itbench.compute_predictivity(features[STIMULI % 10], rates)


def test_rsa_of_repeats_equals_that_of_the_distinct_images():
    features, rates = (values[:48] for values in generate_repeats())
    expected = itbench.compute_rsa(features, rates, resample_count=50)
    actual = itbench.compute_rsa(features[STIMULI], rates[STIMULI], resample_count=50)
    for name in ("value", "low", "high"):
        assert getattr(actual, name) == pytest.approx(getattr(expected, name), abs=1e-5)


def test_identical_images_are_merged_with_their_trials_and_dissimilarities():
    positions = np.array([[0.0], [10], [2], [30]])
    table = pd.DataFrame({"stimulus_id": list("abac"), "object": list("wxyz")})
    regions = {"IT": NeuralRegion(positions[..., None], ("n",))}
    regions["V4"] = NeuralRegion(rdms=pdist(positions)[None])
    colour = merge_identical_images(itbench.NeuralResponses({"top": positions}, table, regions))
    assert len(colour.table) == 4
    layers = {"top": positions[[0, 1, 0, 3]]}
    merged = merge_identical_images(itbench.NeuralResponses(layers, table, regions))
    assert merged.table.object.tolist() == ["w", "x", "z"]
    assert merged.layers["top"].tolist() == [[0], [10], [30]]
    trials = merged.recordings["IT"].trials[:, 0]
    np.testing.assert_array_equal(trials, [[0, 2], [10, np.nan], [30, np.nan]])
    assert merged.recordings["V4"].rdms.tolist() == [[9, 29, 20]]


@pytest.mark.integration
@pytest.mark.parametrize("image_count", [16, 40])
def test_one_neuron_stays_below_the_chance_bound(image_count):
    rng = np.random.default_rng(0)
    rates = rng.gamma(2, size=(image_count, 2000))
    ((_, predictions),) = iter_predictions({"noise": rng.random((image_count, 512))}, rates)
    values = correlate_columns(*predictions)
    assert values.max() < compute_chance_bound(rates) < 2 * values.max()

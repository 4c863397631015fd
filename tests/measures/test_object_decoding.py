"""Object decoding at a fixed number of units."""

import numpy as np
import pytest
from scipy.stats import norm

from itbench.measures.regression import decode_objects

LABELS = np.arange(100) % 4 * 10


def generate_features(unit_count, signal, seed=0):
    rng = np.random.default_rng(seed)
    means = signal * rng.normal(size=(4, unit_count))
    return means[LABELS // 10] + rng.normal(size=(100, unit_count))


def test_separable_objects_are_all_correct():
    assert decode_objects(generate_features(20, 5), LABELS, 20).tolist() == [1] * 100


def test_accuracy_matches_signal_detection_theory():
    labels = np.arange(2000) % 2
    features = 2 * labels[:, None] + np.random.default_rng(0).normal(size=(2000, 1))
    assert decode_objects(features, labels, 1).mean() == pytest.approx(norm.cdf(1), abs=0.02)


@pytest.mark.integration
def test_uninformative_features_score_chance():
    accuracies = [decode_objects(generate_features(60, 0, seed), LABELS, 60) for seed in range(10)]
    assert np.mean(accuracies) == pytest.approx(0.25, abs=0.04)
    assert decode_objects(np.ones((100, 5)), LABELS, 3).tolist() == [0.25] * 100


@pytest.mark.integration
def test_accuracy_increases_with_unit_count():
    features = generate_features(100, 0.5)
    few, many = (decode_objects(features, LABELS, count).mean() for count in (3, 40))
    assert 0.25 < few < 0.55 < 0.85 < many


@pytest.mark.integration
def test_silent_units_are_not_sampled():
    features = generate_features(12, 0.5)
    padded = np.hstack([np.zeros((100, 500)), features])
    expected = decode_objects(features, LABELS, 5, seed=1)
    np.testing.assert_array_equal(decode_objects(padded, LABELS, 5, seed=1), expected)
    assert (decode_objects(features, LABELS, 5, seed=2) != expected).any()

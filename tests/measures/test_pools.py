import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itbench.measures.pools import draw_pools, draw_unit_orders, standardise_rates
from itbench.measures.readouts import compute_accuracy, compute_associator_votes


def draw_pool_list(rates, size, count, training_count=None):
    rows = np.arange(training_count or len(rates))
    return list(draw_pools(rates, rows, size, count, np.random.default_rng(1)))


def test_test_responses_are_clipped_to_the_training_range():
    training = np.array([[0.0, 7], [2, 7]])
    assert standardise_rates(np.array([[100.0, 9], [1, 0]]), training).tolist() == [[1, 0], [0, 0]]


def test_pool_omits_constant_and_duplicate_units():
    rng = np.random.default_rng(0)
    base = rng.random((20, 5))
    near_duplicates = base + 1e-3 * rng.random(base.shape)
    near_constants = [1 + 1e-5 * rng.random(base.shape), 1e-8 * rng.random(base.shape)]
    rates = np.hstack([base, 3 * base + 1, near_duplicates, np.ones((20, 5)), *near_constants])
    (pool,) = draw_pool_list(rates, 1024, 1)
    assert sorted(pool % 5) == [0, 1, 2, 3, 4]
    assert pool.max() < 15
    assert [len(pool) for pool in draw_pool_list(np.ones((20, 5)), 10, 2)] == [0, 0]


@pytest.mark.parametrize(("offset", "first_unit_gain"), [(1e6, 1), (0, 1e12)])
def test_common_offset_or_outlier_unit_removes_no_unit(offset, first_unit_gain):
    rates = np.random.default_rng(0).random((20, 30)) + offset
    rates[:, 0] *= first_unit_gain
    assert len(draw_pool_list(rates, 1024, 1)[0]) == 30


@pytest.mark.integration
@given(st.integers(0, 2**32 - 1))
def test_pool_ignores_unit_order_gain_offset_and_duplication(seed):
    rng = np.random.default_rng(seed)
    rates = rng.random((12, 300))
    origins = rng.permutation(np.append(np.arange(300), rng.integers(300, size=200)))
    altered = rates[:, origins] * rng.uniform(0.01, 100, 500) + rng.normal(size=500)
    expected = [pool.tolist() for pool in draw_pool_list(rates, 50, 2)]
    assert [origins[pool].tolist() for pool in draw_pool_list(altered, 50, 2)] == expected


def test_choice_among_training_duplicates_ignores_unit_order():
    rng = np.random.default_rng(0)
    rates = np.vstack([np.tile(np.eye(6), 10), rng.random((6, 60))])
    origins = rng.permutation(60)
    (expected,), (actual,) = (draw_pool_list(r, 50, 1, 6) for r in (rates, rates[:, origins]))
    assert len(expected) == 6
    assert origins[actual].tolist() == expected.tolist()


@pytest.mark.integration
@pytest.mark.parametrize("size", [1, 14, 100])
def test_selective_correlated_units_are_drawn_at_their_base_rate(size):
    rng = np.random.default_rng(0)
    selective = (np.arange(20) < 5)[:, None] + rng.random((20, 200)) / 5
    rates = np.hstack([rng.random((20, 200)), selective])
    orders = np.vstack([draw_unit_orders(rates, 100, rng) for _ in range(20)])
    assert (orders[:, :size] >= 200).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.integration
def test_accuracy_matches_that_of_uniformly_random_pools():
    rng = np.random.default_rng(0)
    labels = np.tile(np.arange(8), 10)
    tuning = rng.normal(size=(8, 600)) * rng.exponential(0.5, 600)
    shared_noise = rng.normal(size=(80, 3)) @ rng.normal(size=(3, 600))
    rates = np.maximum(tuning[labels] + shared_noise / 3 + rng.normal(size=(80, 600)), 0)
    scores = standardise_rates(rates, rates[:40])

    def compute_mean_accuracy(pools):
        votes = [
            compute_associator_votes(scores[:40, pool], labels[:40], scores[40:, pool], 10)
            for pool in pools
        ]
        return compute_accuracy(np.mean(votes, axis=0), labels[40:]).mean()

    expected = compute_mean_accuracy(rng.permutation(600)[:40] for _ in range(400))
    assert 0.3 < expected < 0.9
    actual = compute_mean_accuracy(draw_pool_list(rates, 40, 400, 40))
    assert actual == pytest.approx(expected, abs=0.02)

"""The properties that every built-in signature has."""

import subprocess
import sys

import numpy as np
import pytest

from itbench.conditions.selection import build_plan
from itbench.discovery.registry import Registry

pytestmark = [pytest.mark.integration, pytest.mark.filterwarnings("error")]
NON_NEGATIVE_METRICS = {"halved_share", "selectivity_tolerance", "tuning_breadth"}


def create_rates(table, unit_count=1500):
    """Return rectified rates with object tuning and noise, in more units than one pool has."""
    rng = np.random.default_rng(0)
    tuning = rng.standard_normal((table.label.max() + 1, unit_count))
    return np.maximum(tuning[table.label] + rng.standard_normal((len(table), unit_count)), 0)


def test_unit_order_gain_and_rounding_move_no_score(compute_scores, metric_name):
    rng = np.random.default_rng(1)
    order, gains = rng.permutation(1500), rng.uniform(0.1, 10, 1500)
    expected = compute_scores(metric_name, create_rates)
    assert np.isfinite(expected["signature"])
    for transform in (
        lambda rates: 1e-12 * gains * rates[:, order],
        lambda rates: 1e12 * rates * (1 + 1e-6 * rng.uniform(-1, 1, rates.shape)),
    ):
        scores = compute_scores(metric_name, lambda t, f=transform: f(create_rates(t)))
        for name, value in expected.items():
            assert np.mean(scores[name]) == pytest.approx(np.mean(value), abs=0.005), name


def test_signature_has_a_value_for_each_object(compute_scores, metric_name):
    score = Registry().metrics.specs[metric_name].signature.score
    values = compute_scores(metric_name, create_rates)[score]
    assert values.shape == (6,) and np.ptp(values) > 0


def test_signed_rates_are_undefined_only_where_a_ratio_needs_them(compute_scores, metric_name):
    expected = compute_scores(metric_name, create_rates)["signature"]
    value = compute_scores(metric_name, lambda table: create_rates(table) - 1)["signature"]
    expected = np.nan if metric_name in NON_NEGATIVE_METRICS else expected
    assert value == pytest.approx(expected, abs=0.005, nan_ok=True)


@pytest.mark.parametrize("level", [0, 3, -3])
def test_constant_layer_is_undefined_or_at_chance(compute_scores, metric_name, level):
    value = compute_scores(metric_name, lambda table: np.full((len(table), 5), level))["signature"]
    expected = 0 if metric_name == "position_decoding" else np.nan
    assert value == pytest.approx(expected, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("object_count", [2, 3, 6])
def test_degenerate_layer_gives_no_exception_or_infinity(compute_scores, metric_name, object_count):
    for create_degenerate_rates in (
        lambda table: create_rates(table, 1),
        lambda table: create_rates(table, 20),
        lambda table: np.eye(len(table), 1),
        lambda table: np.eye(len(table), 1)[::-1],
        lambda table: np.eye(len(table)),
    ):
        scores = compute_scores(metric_name, create_degenerate_rates, object_count)
        assert not any(np.isinf(value).any() for value in scores.values())


def test_added_conditions_are_frozen_and_within_the_image_budget():
    names = ["object-pairs", "scrambled-objects", "mirror-images", "occlusion"]
    (conditions,) = build_plan(conditions=names).conditions
    assert all(condition.frozen for condition in conditions)
    assert {condition.table.object.nunique() for condition in conditions} == {16}
    assert sum(len(condition.images) for condition in conditions) < 500


def test_conditions_and_metrics_load_without_matplotlib():
    code = (
        "import sys; from itbench.discovery.registry import Registry; registry = Registry(); "
        "registry.conditions, registry.metrics; sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

"""Each signature on responses that were constructed to have a known score."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.linear_model import Ridge

from itbench.measures.pools import standardise_rates
from itbench.metrics.signatures import position_decoding, rank_order
from itbench_stimuli import GREY

TUNING = np.random.default_rng(0).uniform(0.1, 1, (6, 40))
"""(object, unit) rates."""


def compute_position_gains(table, widths=40):
    distances = np.hypot(table.value, table.value_y).to_numpy()[:, None]
    return np.exp(-((distances / widths) ** 2))


def get_pixels(condition):
    return np.array([condition.images[key] for key in condition.table.stimulus_id])


@pytest.mark.integration
def test_rank_order_is_one_for_separable_tuning(compute_scores):
    tuning = TUNING.argsort(axis=0) + 1
    scores = compute_scores("rank_order", lambda t: tuning[t.label] * compute_position_gains(t))
    assert scores["signature"] == pytest.approx(1, abs=1e-5)


def test_rank_order_is_zero_for_object_detectors(compute_scores):
    assert compute_scores("rank_order", lambda t: np.eye(6)[t.label])["signature"] == 0


@pytest.mark.integration
@given(seed=st.integers(0, 999))
def test_rank_order_and_its_jackknife_match_scipy(seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(0, 4, (6, 3, 2)).astype(np.float32)

    def correlate_positions(scores):
        correlations = []
        for unit in np.moveaxis(scores, 2, 0):
            others = np.delete(unit, unit.sum(axis=1).argmax(), axis=0).T
            for first, second in (others[[0, 1]], others[[0, 2]], others[[1, 2]]):
                is_defined = np.ptp(first) and np.ptp(second)
                correlations.append(spearmanr(first, second)[0] if is_defined else 0)
        return np.mean(correlations)

    omitted = np.array([correlate_positions(np.delete(scores, i, axis=0)) for i in range(6)])
    expected = correlate_positions(scores) + 5 * (omitted.mean() - omitted)
    np.testing.assert_allclose(rank_order.compute_rank_order(scores), expected, atol=1e-5)


@pytest.mark.integration
def test_position_is_decoded_from_position_units_only(compute_scores):
    def encode_position(table):
        return pd.get_dummies(table.value * 100 + table.value_y)

    assert compute_scores("position_decoding", encode_position)["signature"] == pytest.approx(1)
    invariant = compute_scores("position_decoding", lambda t: TUNING[t.label])
    assert invariant["signature"] == pytest.approx(0, abs=1e-9)
    conjunctions = compute_scores("position_decoding", lambda t: np.eye(len(t)))
    assert conjunctions["signature"] == pytest.approx(0, abs=1e-9)


@pytest.mark.integration
@given(seed=st.integers(0, 999))
def test_position_decoding_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores = rng.standard_normal((5, 3, 12)) + 0.4 * rng.standard_normal((3, 12))
    expected = []
    for index in range(5):
        training = np.delete(scores, index, axis=0).reshape(-1, 12)
        ridge = Ridge(12).fit(standardise_rates(training, training), np.tile(np.eye(3), (4, 1)))
        predictions = ridge.predict(standardise_rates(scores[index], training))
        expected.append(np.mean(predictions.argmax(axis=1) == range(3)))
    expected = (np.array(expected) - 1 / 3) / (2 / 3)
    actual = position_decoding.decode_position(scores, np.arange(15).reshape(5, 3))
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.integration
def test_position_is_not_decoded_from_a_copy_of_the_object():
    stimuli = np.tile(np.arange(72).reshape(8, 9), (2, 1))
    scores = np.random.default_rng(0).normal(size=(72, 200))[stimuli]
    assert position_decoding.decode_position(scores, stimuli).mean() == pytest.approx(0, abs=0.1)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("combine", "score", "expected"),
    [
        (np.add, "pair_slope", 1),
        (lambda left, right: (left + right) / 2, "pair_slope", 0.5),
        (lambda left, right: 0 * left, "pair_slope", 0),
        (lambda left, right: (left + right) / 2, "stronger_object_weight", 0.5),
        (np.maximum, "stronger_object_weight", 1),
    ],
)
def test_pair_scores_recover_the_combination_rule(compute_scores, combine, score, expected):
    def create_rates(table):
        partners = pd.Index(table.object.unique()).get_indexer(table.partner)
        left, right = TUNING[table.label], 0.7 * TUNING[table.label]
        probes = table.probe.to_numpy()[:, None]
        pairs = combine(left, 0.7 * TUNING[partners])
        return 3 + np.select([probes == "left", probes == "right"], [left, right], pairs)

    assert compute_scores("pair_slope", create_rates)[score].mean() == pytest.approx(
        expected, abs=1e-4
    )


def test_pair_image_is_the_sum_of_two_disjoint_objects(get_condition):
    condition = get_condition("pair_slope")
    table, pixels = condition.table, get_pixels(condition).astype(int) - GREY
    for index, pair in table[table.probe == "pair"].iterrows():
        (left,) = pixels[(table.object == pair.object) & (table.probe == "left")]
        (right,) = pixels[(table.object == pair.partner) & (table.probe == "right")]
        assert pair.object != pair.partner and not (left * right).any()
        np.testing.assert_array_equal(pixels[index], left + right)


def test_scrambling_counts_the_halved_units(compute_scores):
    gains = np.repeat([0.2, 0.5, 0.51, 1.5], [6, 4, 20, 10])
    scores = compute_scores(
        "halved_share",
        lambda t: TUNING[t.label] * np.where((t.probe == "intact").to_numpy()[:, None], 1, gains),
    )
    assert scores["signature"] == pytest.approx(0.25)


@pytest.mark.parametrize("sign", [1, -1])
def test_selectivity_correlates_with_tolerance_as_constructed(compute_scores, sign):
    # With k objects at 1 and the rest at 0, selectivity is 1 - k / 6.
    counts = np.arange(1, 6)
    tolerances = 0.5 - sign * (counts - 3) / 10

    def create_rates(table):
        is_centre = ((table.value == 0) & (table.value_y == 0)).to_numpy()[:, None]
        return (table.label.to_numpy()[:, None] < counts) * np.where(is_centre, 1, tolerances)

    scores = compute_scores("selectivity_tolerance", create_rates)
    assert scores["signature"] == pytest.approx(sign, abs=1e-5)


@pytest.mark.integration
def test_selectivity_and_tolerance_are_uncorrelated_in_noise(compute_scores):
    rng = np.random.default_rng(0)
    scores = compute_scores("selectivity_tolerance", lambda t: rng.exponential(size=(len(t), 1000)))
    assert abs(scores["signature"]) < 0.1


@pytest.mark.integration
@pytest.mark.parametrize(("axis", "expected"), [(2, 1), (1, -1), (None, 0)])
def test_mirror_index_detects_the_invariant_axis(compute_scores, get_condition, axis, expected):
    pixels = get_pixels(get_condition("mirror_confusion"))
    blocks = pixels.reshape(-1, 16, 16, 16, 16).mean(axis=(2, 4))
    rates = blocks if axis is None else blocks + np.flip(blocks, axis)
    scores = compute_scores("mirror_confusion", lambda t: rates.reshape(len(t), -1))
    np.testing.assert_allclose(scores["mirror_confusion"], expected, atol=0.005)


def test_occlusion_separates_selectivity_from_rate(compute_scores):
    def create_attenuated_rates(table):
        return TUNING[table.label] * (1 - table.value.to_numpy()[:, None] / 100)

    scores = compute_scores("occluded_selectivity", create_attenuated_rates)
    assert scores["signature"] == pytest.approx(1, abs=1e-5)
    rates = [scores["rate_by_occlusion", percentage] for percentage in (0, 25, 50, 75)]
    assert rates == pytest.approx([1, 0.75, 0.5, 0.25], abs=1e-5)
    templates = compute_scores(
        "occluded_selectivity", lambda t: TUNING[t.label] * (t.value.to_numpy()[:, None] == 0)
    )
    assert templates["signature"] == 0


def test_occlusion_covers_the_stated_share_of_the_objects(get_condition):
    condition = get_condition("occluded_selectivity")
    areas = pd.Series((get_pixels(condition) != GREY).sum(axis=(1, 2)))
    areas = areas.groupby(condition.table.value).sum()
    np.testing.assert_allclose(areas / areas[0], [1, 0.75, 0.5, 0.25], atol=0.05)


@pytest.mark.integration
def test_tuning_breadth_counts_the_images_above_half_the_peak(compute_scores):
    def create_rates(table):
        rates = np.where(np.arange(len(table)) < len(table) // 10, 1, 0.5)
        return np.random.default_rng(0).permuted(np.tile(rates, (30, 1)), axis=1).T * TUNING[0, :30]

    assert compute_scores("tuning_breadth", create_rates)["signature"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("probes", "expected"), [(["swapped"], -2), (["swapped", "unswapped"], 0), ([], 0)]
)
def test_swap_score_counts_only_a_change_at_the_swapped_value(compute_scores, probes, expected):
    def create_rates(table):
        is_reversed = table.probe.isin(probes) & (table.exposure > 0)
        return np.eye(6)[np.where(is_reversed, table.label ^ 1, table.label)]

    assert compute_scores("swapped_objects", create_rates)["signature"] == pytest.approx(expected)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("file_name", "expected"),
    [("zhang_desimone_it.csv", ["0.35", "0.50"]), ("freiwald_tsao_am.csv", ["0.18", "0.82"])],
)
def test_recordings_give_the_it_values_in_the_table(shared, file_name, expected):
    trials = pd.read_csv(shared / "data/recordings" / file_name)
    means = trials.pivot_table("rate_hz", ["object", "transform"], "neuroid_id").dropna(axis=1)
    rates = means.to_numpy()
    scores = standardise_rates(rates, rates).reshape(*means.index.levshape, -1)
    decoded = position_decoding.decode_position(
        scores, np.arange(len(rates)).reshape(scores.shape[:2])
    )
    values = [rank_order.compute_rank_order(scores), decoded]
    print(file_name, [round(float(value.mean()), 3) for value in values])
    assert [f"{value.mean():.2f}" for value in values] == expected
    for module, text in zip((rank_order, position_decoding), expected, strict=True):
        assert text in module.SIGNATURE.it_text

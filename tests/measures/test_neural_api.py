"""`itbench.compute_predictivity` and `itbench.compute_rsa` on plain and labelled arrays."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.spatial.distance import pdist, squareform

from itbench import InputError, compute_predictivity, compute_rsa

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(32, 6))
TRIALS = (FEATURES @ RNG.normal(size=(6, 5)))[..., None] + RNG.normal(size=(32, 5, 3))
RATES = TRIALS.mean(axis=2)
ORDER = RNG.permutation(32)
NAMES = np.array([f"image{index}" for index in range(32)])
LABELLED_FEATURES = xr.DataArray(
    FEATURES.T,
    {"stimulus_id": ("presentation", NAMES), "object": ("presentation", np.arange(32) // 8)},
    ("neuroid", "presentation"),
)
LABELLED_TRIALS = xr.DataArray(
    TRIALS, {"image": NAMES, "neuron": list("abcde")}, ("image", "neuron", "trial")
)
each_function = pytest.mark.parametrize(
    "compute", [compute_predictivity, partial(compute_rsa, resample_count=50)], ids=["fit", "rsa"]
)


def replace_values(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@each_function
def test_result_has_an_interval_and_a_ceiling_from_trials(compute):
    result = compute(FEATURES, TRIALS)
    assert 0.3 < result.low < float(result) < result.high <= 1
    assert 0.8 < result.ceiling < 1
    averaged = compute(FEATURES.reshape(32, 2, 3).tolist(), RATES)
    assert averaged.value == pytest.approx(result.value)
    assert np.isnan(averaged.ceiling)


@pytest.mark.integration
@each_function
def test_data_arrays_are_aligned_by_dimension_and_identifier(compute):
    expected = compute(FEATURES, TRIALS)
    assembly = xr.DataArray(
        TRIALS[ORDER].transpose(1, 0, 2).reshape(5, 96, 1),
        {
            "stimulus_id": ("presentation", NAMES[ORDER].repeat(3)),
            "repetition": ("presentation", [0, 1, 2] * 32),
        },
        ("neuroid", "presentation", "time_bin"),
    ).set_index(presentation=["stimulus_id", "repetition"])
    for responses in (LABELLED_TRIALS[ORDER].T, assembly):
        actual = compute(LABELLED_FEATURES, responses)
        assert (actual.value, actual.ceiling) == pytest.approx((expected.value, expected.ceiling))


@each_function
def test_data_frames_are_aligned_by_their_string_index(compute):
    actual = compute(pd.DataFrame(FEATURES, NAMES), pd.DataFrame(RATES, NAMES).iloc[ORDER])
    assert actual.value == pytest.approx(compute(FEATURES, RATES).value)


@pytest.mark.integration
@each_function
def test_masked_entries_are_missing(compute):
    masked = np.ma.masked_equal(replace_values(RATES, (0, 0), -999), -999)
    assert compute(FEATURES, masked).value == compute(FEATURES, masked.filled(np.nan)).value


def test_groups_can_be_labels_or_a_coordinate():
    expected = compute_predictivity(FEATURES, RATES, groups=np.repeat(list("abcd"), 8))
    actual = compute_predictivity(LABELLED_FEATURES, RATES, groups="object")
    np.testing.assert_allclose(actual.by_neuron, expected.by_neuron)
    assert expected.value != compute_predictivity(FEATURES, RATES).value


def test_groups_are_resampled():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 2))
    groups = np.arange(400) // 50
    gains = np.linspace(0, 2, 8)[groups, None]
    rates = gains * features[:, :1] + rng.normal(size=(400, 30))
    images, objects = (compute_predictivity(features, rates, groups=g) for g in (None, groups))
    assert objects.high - objects.low > 2 * (images.high - images.low)


@pytest.mark.integration
@pytest.mark.parametrize("method", ["ridge", "pls"])
def test_baseline_gives_the_partial_correlation(method):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(600, 2))
    rates = features @ np.array([[3], [1]]) + rng.normal(size=(600, 20))
    compute = partial(
        compute_predictivity, responses=rates, baseline=features[:, :1], method=method
    )
    result = compute(features)
    assert result.value == pytest.approx(0.5**0.5, abs=0.03) and np.isnan(result.ceiling)
    assert compute(rng.normal(size=(600, 2))).value == pytest.approx(0, abs=0.1)
    assert np.isnan(compute(2 * features[:, :1] + 1).value)


def test_baseline_is_aligned_by_identifier():
    expected = compute_predictivity(FEATURES, RATES, baseline=FEATURES[:, :3])
    actual = compute_predictivity(LABELLED_FEATURES, RATES, baseline=LABELLED_FEATURES[:3, ORDER])
    np.testing.assert_allclose(actual.by_neuron, expected.by_neuron)


def test_rdm_layouts_are_equivalent():
    compute = partial(compute_rsa, LABELLED_FEATURES, standardise=False, resample_count=10)
    rdm = pdist(RATES, "correlation")
    square = squareform(rdm)
    labelled = xr.DataArray(square[np.ix_(ORDER, ORDER)], {"image": NAMES[ORDER]}, ("image", "b"))
    results = [compute(rdm=each) for each in (rdm, square, [square, square], labelled)]
    values = [result.value for result in (*results, compute(square), compute(labelled))]
    assert values == pytest.approx([compute(RATES).value] * 6)
    assert results[2].ceiling == pytest.approx(1)


@each_function
@pytest.mark.parametrize(
    ("features", "responses", "message"),
    [
        (FEATURES[:, 0], RATES, r"features has shape \(32,\)"),
        (FEATURES, RATES.T, "features has 32 images, but responses has 5"),
        (FEATURES, TRIALS[..., None], "responses has shape"),
        (FEATURES.astype(str), RATES, "expected real numbers"),
        ([[1, 2], [3]], RATES, "cannot be converted"),
        (replace_values(FEATURES, (7, 1), np.nan), RATES, "image index 7"),
        (FEATURES, replace_values(RATES, (0, 2), np.inf), "infinite values for neuron 2"),
        (FEATURES[:3], RATES[:3], "has 3 images"),
        (FEATURES, replace_values(LABELLED_TRIALS, np.s_[:, 1], 4), "neuron b has a constant"),
        (FEATURES, replace_values(RATES, np.s_[3:, 4], np.nan), "neuron 4 was recorded on too few"),
        (LABELLED_FEATURES, LABELLED_TRIALS[1:], "image0 is in features but not in responses"),
        (LABELLED_FEATURES[:, 1:], LABELLED_TRIALS, "image0 is in responses but not in features"),
        (LABELLED_FEATURES[:, [0] * 32], LABELLED_TRIALS, "image0 is repeated in features"),
        (FEATURES, LABELLED_TRIALS.rename(trial="time_bin"), "time_bin"),
    ],
)
def test_invalid_arrays_are_rejected(compute, features, responses, message):
    with pytest.raises(InputError, match=message):
        compute(features, responses)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "rigde"}, "Did you mean 'ridge'"),
        ({"baseline": FEATURES[1:]}, "features has 32 images, but baseline has 31"),
        ({"baseline": FEATURES * np.nan}, "baseline has NaN"),
        ({"fold_count": 1}, "fold_count is 1"),
        ({"seed": 0.5}, "seed is 0.5"),
        ({"groups": [1, 2]}, "groups has shape"),
        ({"groups": [0] * 32}, "2 groups"),
        ({"groups": [None] + ["a"] * 31}, "no label at image index 0"),
        ({"groups": "objet"}, "Did you mean 'object'"),
    ],
)
def test_invalid_predictivity_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        compute_predictivity(LABELLED_FEATURES, RATES, **options)


def test_neuron_recorded_in_one_group_is_rejected():
    rates = replace_values(RATES, np.s_[16:, 3], np.nan)
    with pytest.raises(InputError, match="neuron 3 was recorded on too few images outside"):
        compute_predictivity(FEATURES, rates, groups=np.arange(32) // 16)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one"),
        ({"responses": RATES, "rdm": pdist(RATES)}, "exactly one"),
        ({"responses": RATES[:, :2]}, "responses has 2 units"),
        ({"responses": RATES, "features": np.ones((32, 9))}, "features has 0 units"),
        ({"responses": RATES, "resample_count": 0}, "resample_count is 0"),
        ({"responses": np.corrcoef(RATES)}, "similarity matrix"),
        ({"rdm": np.corrcoef(RATES)}, "similarity matrix"),
        ({"rdm": pdist(RATES[1:])}, r"expected \(32, 32\) or \(496,\)"),
        ({"rdm": np.triu(squareform(pdist(RATES)))}, "not symmetric"),
        ({"rdm": np.ones(496)}, "all equal"),
    ],
)
def test_invalid_rsa_arguments_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        compute_rsa(**{"features": FEATURES, **options})

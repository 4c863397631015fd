import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from itbench.measures import information as info
from itbench.measures.arrays import encode_one_hot

LABELS = np.repeat(np.arange(8), 6)
seeds = st.integers(0, 2**32 - 1)


def test_cell_selective_for_one_of_eight_objects_has_three_bits():
    bits = info.compute_single_cell_information((LABELS == 2)[:, None].astype(int), LABELS)[:, 0]
    assert bits[2] == pytest.approx(3)
    assert np.delete(bits, 2) == pytest.approx(np.log2(8 / 7))


def test_objects_have_equal_weight_for_unequal_image_counts():
    labels = np.array([0] * 9 + [1])
    assert info.compute_single_cell_information(labels[:, None], labels) == pytest.approx(1)


@pytest.mark.integration
@given(seeds)
def test_mean_over_objects_is_the_mutual_information(seed):
    binned = np.random.default_rng(seed).integers(3, size=(len(LABELS), 2))
    expected = [mutual_info_score(LABELS, cell) / np.log(2) for cell in binned.T]
    assert info.compute_single_cell_information(binned, LABELS).mean(axis=0) == pytest.approx(
        expected
    )
    decoded = info.compute_decoded_information(encode_one_hot(binned.T, 8), LABELS)
    assert decoded.mean(axis=0) == pytest.approx(expected)


@given(seeds)
def test_one_object_under_permutations_matches_single_cell_information(seed):
    rng = np.random.default_rng(seed)
    labels = np.append(LABELS, [0, 0, 5])
    binned, orders = (
        rng.integers(3, size=(len(labels), 4)),
        info.stack_label_permutations(labels, 3, rng),
    )
    expected = [info.compute_single_cell_information(binned, order)[5] for order in orders]
    assert info.compute_label_information(5, binned, orders) == pytest.approx(np.array(expected))


def test_null_removes_the_bias_of_few_images():
    rng = np.random.default_rng(0)
    binned = rng.integers(3, size=(len(LABELS), 4000))
    bits = info.compute_label_information(0, binned, info.stack_label_permutations(LABELS, 50, rng))
    assert bits[0].mean() > 0.2
    assert info.subtract_null(bits).mean() == pytest.approx(0, abs=0.01)


def test_bins_divide_the_reference_range_equally_and_clip_outliers():
    reference = np.array([[0.0, 5], [9, 5]])
    rates = np.array([[-4, 5], [2.9, 0], [3, 9], [6.1, 5], [40, 5]])
    assert info.bin_rates(rates, reference, 3).T.tolist() == [[0, 0, 1, 2, 2], [0] * 5]


def test_independent_cells_add_until_the_ceiling():
    assert info.compute_independent_information(1, 2, ceiling=2) == pytest.approx(1.5)
    assert info.compute_independent_information(0.001, 10, ceiling=3) == pytest.approx(
        0.01, rel=0.01
    )

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVC

from itbench.measures import readouts
from itbench.measures.arrays import compute_class_means, compute_winner_votes, encode_one_hot

LABELS = np.repeat(np.arange(4), 5)
seeds = st.integers(0, 2**32 - 1)


def create_noisy_code(seed, cells=60):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(4, cells))[LABELS] + 2 * rng.normal(size=(2, len(LABELS), cells))


@given(seeds)
def test_associator_matches_a_reference_hebbian_pass(seed):
    training, test = create_noisy_code(seed)
    cells = set()
    for label in range(4):
        selectivity = training[label == LABELS].mean(0) - training[label != LABELS].mean(0)
        cells |= set(np.argsort(-selectivity)[:10])
    weights = np.zeros((4, len(cells)))
    for rates, label in zip(training, LABELS, strict=True):
        weights[label] += rates[sorted(cells)]
    expected = (test[:, sorted(cells)] @ weights.T).argmax(axis=1)
    assert (
        readouts.compute_associator_votes(training, LABELS, test, 10) == encode_one_hot(expected, 4)
    ).all()


def test_ties_are_shared_so_that_silence_scores_chance():
    votes = readouts.compute_associator_votes(np.zeros((20, 3)), LABELS, np.zeros((20, 3)), 10)
    assert readouts.compute_accuracy(votes, LABELS) == pytest.approx(0.25)
    assert compute_winner_votes(np.array([1.0, 3, 3])).tolist() == [0, 0.5, 0.5]


def test_cells_with_negative_selectivity_are_not_selected():
    selectivity = np.array([[3.0, -1, 1, 1], [-3, 1, -1, -1]])
    assert readouts.select_best_cells(selectivity, 2).tolist() == [[1, 0, 1, 0], [0, 1, 0, 0]]


def test_only_the_one_view_readout_requires_invariant_cells():
    views, objects = np.eye(len(LABELS)), encode_one_hot(LABELS)
    assert (
        readouts.compute_accuracy(
            readouts.compute_associator_votes(views, LABELS, views, 10), LABELS
        ).min()
        == 1
    )
    for code, expected in [(objects, 1), (views, 1 / 5 + 4 / 5 / 4)]:
        votes, training_indices = readouts.compute_one_view_votes(code, LABELS, code, 10)
        assert readouts.compute_accuracy(votes, LABELS) == pytest.approx(expected)
    assert training_indices[1].tolist() == [1, 6, 11, 16]


@pytest.mark.integration
@given(seeds, st.sampled_from([8, 60]))
def test_classifiers_match_scikit_learn(seed, cells):
    training, test = create_noisy_code(seed, cells)
    svm = SVC(kernel="linear").fit(training, LABELS).predict(test)
    linear = LinearRegression().fit(training, encode_one_hot(LABELS)).predict(test).argmax(1)
    assert (readouts.compute_svm_votes(training, LABELS, test).argmax(1) == svm).all()
    assert (readouts.compute_least_squares_votes(training, LABELS, test).argmax(1) == linear).all()


@pytest.mark.integration
@pytest.mark.parametrize("gain", [1e4, 1e30])
def test_svm_converges_with_large_rates(gain):
    training, test = create_noisy_code(0)
    hard_margin = SVC(kernel="linear", C=1e6).fit(training, LABELS).predict(test)
    assert (
        readouts.compute_svm_votes(gain * training, LABELS, gain * test).argmax(1) == hard_margin
    ).all()
    overlapping = gain * np.random.default_rng(0).random((len(LABELS), 2))
    assert (readouts.compute_svm_votes(overlapping, LABELS, overlapping).sum(axis=1) == 1).all()


def test_decoding_by_cells_uses_only_the_first_n():
    votes = readouts.compute_votes_by_cell_count(
        np.eye(4), encode_one_hot(LABELS), np.array([1, 2, 4])
    )
    assert readouts.compute_accuracy(votes, LABELS).mean(axis=1) == pytest.approx(
        [7 / 16, 5 / 8, 1]
    )


def test_one_cell_accuracy_is_the_mean_over_single_cell_decoders():
    training, test = create_noisy_code(0)
    means = compute_class_means(training, LABELS)
    votes = [compute_winner_votes(np.outer(test[:, cell], means[:, cell])) for cell in range(60)]
    assert readouts.compute_one_cell_accuracy(means, test > 0, LABELS) == pytest.approx(
        readouts.compute_accuracy(np.mean(votes, axis=0), LABELS)
    )


def test_scores_within_the_tie_tolerance_select_the_first_cells():
    scores = np.array([[1, 1 + 1e-5, 2, 1 + 2e-5, 1 - 1e-5]])
    assert readouts.select_best_cells(scores, 3).tolist() == [[1, 1, 1, 0, 0]]

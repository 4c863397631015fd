"""Readouts. Each returns votes (test image, class): rows sum to 1, and ties are shared."""

import warnings

import numpy as np

from itbench.measures.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    compute_class_means,
    compute_winner_votes,
    encode_one_hot,
)

TIE_TOLERANCE = 1e-3
"""In standard deviations or bits: above the error of rates stored with 6 significant digits."""


def compute_selectivity(means: FloatArray) -> FloatArray:
    """(class, ...): the mean response to each class less that to the other classes."""
    others = (means.sum(axis=0) - means) / (len(means) - 1)
    return np.asarray(means - others)


def select_best_cells(ranking_scores: FloatArray, count: int) -> BoolArray:
    """(class, cell): each class's `count` cells of highest positive score.

    Scores within `TIE_TOLERANCE` of the last one selected are tied, and the first cells win.
    """
    chosen = ranking_scores > TIE_TOLERANCE
    if ranking_scores.shape[1] > count:
        excess = ranking_scores - np.partition(ranking_scores, -count, axis=1)[:, [-count]]
        is_selected = excess >= -TIE_TOLERANCE
        if len(rows := np.flatnonzero(np.count_nonzero(is_selected, axis=1) > count)):
            is_above = excess[rows] > TIE_TOLERANCE
            is_tied = is_selected[rows] & ~is_above
            remaining_count = count - is_above.sum(axis=1, keepdims=True)
            is_selected[rows] = is_above | (is_tied & (is_tied.cumsum(axis=1) <= remaining_count))
        chosen &= is_selected
    return np.asarray(chosen)


def apply_associator(means: FloatArray, chosen: BoolArray, test: FloatArray) -> FloatArray:
    """Pattern associator over the chosen cells, with one output neuron for each class.

    One Hebbian pass leaves each output's weights at its class's mean rates. The output with the
    largest dot product wins.
    """
    cells = np.flatnonzero(chosen.any(axis=0))
    return compute_winner_votes((means.take(cells, axis=1) @ test.take(cells, axis=1).T).T)


def compute_associator_votes(
    training: FloatArray, labels: IntArray, test: FloatArray, count: int
) -> FloatArray:
    """The associator on each class's `count` most selective cells."""
    means = compute_class_means(training, labels)
    return apply_associator(means, select_best_cells(compute_selectivity(means), count), test)


def compute_one_view_votes(
    training: FloatArray, labels: IntArray, test: FloatArray, count: int
) -> tuple[FloatArray, IntArray]:
    """The associator, cells included, trained on one image of each class.

    Choice k takes each class's k-th training image. Returns the votes (choice, test image,
    class) and the training images' indices (choice, class).
    """
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    training_indices = np.array(list(zip(*members, strict=False)))
    means = training[training_indices]
    selectivity = compute_selectivity(means.swapaxes(0, 1)).swapaxes(0, 1)
    chosen = select_best_cells(selectivity.reshape(-1, means.shape[-1]), count).reshape(means.shape)
    votes = [apply_associator(*choice, test) for choice in zip(means, chosen, strict=True)]
    return np.array(votes), training_indices


def compute_votes_by_cell_count(
    means: FloatArray, test: FloatArray, counts: IntArray
) -> FloatArray:
    """Dot-product decoding from the first n cells, for each n: (count, test image, class)."""
    first = np.arange(means.shape[1]) < counts[:, None]
    # With images as the contiguous axis, the reductions over classes are several times faster.
    return compute_winner_votes(((means * first[:, None]) @ test.T).swapaxes(1, 2))


def compute_one_cell_accuracy(
    means: FloatArray, is_above_mean: BoolArray, labels: IntArray
) -> FloatArray:
    """Return (class,) accuracies of dot-product decoding from one cell, averaged over all cells.

    The winner depends only on the sign of the z-score, which (image, cell) `is_above_mean` gives.
    """
    share_above = compute_class_means(is_above_mean.astype(np.float64), labels).T
    votes_above, votes_below = compute_winner_votes(means.T), compute_winner_votes(-means.T)
    return np.asarray((share_above * votes_above + (1 - share_above) * votes_below).mean(axis=0))


def compute_svm_votes(training: FloatArray, labels: IntArray, test: FloatArray) -> FloatArray:
    """Linear support vector classifier, all pairs, C = 1.

    On a few units with large rates the solver can run for hours, so it stops after a million steps.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC

    gram = training @ training.T
    scale = max(1, gram.max() / 1e30)  # the solver keeps these products as float32
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier = SVC(kernel="precomputed", max_iter=10**6).fit(gram / scale, labels)
    return encode_one_hot(classifier.predict(test @ training.T / scale), int(labels.max()) + 1)


def compute_least_squares_votes(
    training: FloatArray, labels: IntArray, test: FloatArray
) -> FloatArray:
    """A linear layer with a bias, fitted to one-hot targets by minimum-norm least squares."""
    centre, targets = training.mean(axis=0), encode_one_hot(labels)
    training, prior = training - centre, targets.mean(axis=0)
    wide = training.shape[1] > len(training)
    gram = training @ training.T if wide else training.T @ training
    # A vanishing ridge gives the minimum-norm solution, much faster than a pseudo-inverse.
    gram += np.eye(len(gram)) * (1e-11 * np.trace(gram) or 1)
    solved = np.linalg.solve(gram, targets - prior if wide else training.T @ (targets - prior))
    return compute_winner_votes((test - centre) @ (training.T @ solved if wide else solved) + prior)


def compute_accuracy(votes: FloatArray, labels: IntArray) -> FloatArray:
    """Return (..., class) fractions correct, from (..., image, class) votes."""
    members = encode_one_hot(labels, votes.shape[-1])
    return np.asarray(np.einsum("...ic,ic->...c", votes, members) / members.sum(axis=0))

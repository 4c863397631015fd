"""Cross-validated regression and decoding, with NaN for unrecorded targets."""

from typing import Literal, NamedTuple

import numpy as np

from itbench.measures.arrays import (
    NOISE_FLOOR,
    FloatArray,
    IntArray,
    compute_layer_scale,
    compute_winner_votes,
    encode_one_hot,
)
from itbench.measures.correlation import compute_column_moments
from itbench.measures.fold_designs import iter_fold_designs
from itbench.measures.pls import predict_pls
from itbench.measures.ridge import fit_ridge

Method = Literal["ridge", "pls"]

FOLD_COUNT = 8
SAMPLE_COUNT = 10
_MIN_TRAINING_IMAGES = 2
_PREDICTION_TOLERANCE = 1e-10
"""In standard deviations: the rounding error of a prediction from constant features."""


class CrossValidation(NamedTuple):
    """Held-out (image, target) values, each less the target's mean in that training fold.

    `training_errors` has each training fold's leave-one-out error of ridge regression.
    """

    predicted: FloatArray
    observed: FloatArray
    training_errors: FloatArray


def assign_folds(groups: IntArray, fold_count: int, seed: int) -> IntArray:
    """Return each image's fold. A group is never split, so there are at most as many folds."""
    labels, indices = np.unique(groups, return_inverse=True)
    return np.asarray(np.random.default_rng(seed).permutation(len(labels))[indices] % fold_count)


def predict_folds(
    features: FloatArray, targets: FloatArray, folds: IntArray, method: Method = "ridge"
) -> CrossValidation:
    """Predict each fold of `targets` from a regression on the other folds.

    Targets are z-scored in the training fold, so that each has the same weight in the choice of
    alpha and of PLS components.
    """
    predicted, observed = np.full((2, *targets.shape), np.nan)
    errors = []
    for is_test, design in iter_fold_designs(features, folds):
        training = targets[~is_test]
        is_fitted = np.isfinite(training).sum(axis=0) >= _MIN_TRAINING_IMAGES
        means, deviations = compute_column_moments(training[:, is_fitted])
        scores = (training[:, is_fitted] - means) / np.where(deviations > 0, deviations, 1)
        predictions, error = fit_ridge(design, scores)
        if method == "pls":
            predictions = predict_pls(design, scores)
        predictions[np.abs(predictions) < _PREDICTION_TOLERANCE] = 0
        cells = np.ix_(is_test, is_fitted)
        predicted[cells], observed[cells] = predictions * deviations, targets[cells] - means
        errors.append(error)
        del design  # otherwise two folds' designs are in memory at once
    return CrossValidation(predicted, observed, np.array(errors))


def decode_objects(
    features: FloatArray, labels: IntArray, unit_count: int, seed: int = 0
) -> FloatArray:
    """Return each image's fraction correct, over `SAMPLE_COUNT` samples of responsive units.

    The decoder is ridge regression on one-hot `labels`, in stratified folds. It omits the class
    frequencies of the training fold, which would bias a weak code below chance. Ties are shared.
    """
    rng = np.random.default_rng(seed)
    targets = encode_one_hot(np.unique(labels, return_inverse=True)[1])
    folds = np.argsort(np.lexsort((rng.random(len(labels)), labels))) % FOLD_COUNT
    ranges = features.max(axis=0).astype(np.float64) - features.min(axis=0)
    responsive = np.flatnonzero(ranges > NOISE_FLOOR * compute_layer_scale(ranges))
    if not len(responsive):
        return np.full(len(labels), 1 / targets.shape[1])
    samples = [responsive]
    if len(responsive) > unit_count:
        samples = [rng.choice(responsive, unit_count, replace=False) for _ in range(SAMPLE_COUNT)]
    votes = [
        compute_winner_votes(predict_folds(features[:, units], targets, folds).predicted)
        for units in samples
    ]
    return np.asarray((np.mean(votes, axis=0) * targets).sum(axis=1))

"""Cross-validated ridge and partial least squares regression, with NaN for unrecorded targets."""

from typing import Literal, NamedTuple

import numpy as np

from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.correlation import compute_column_moments
from itbench.measures.fold_designs import iter_fold_designs
from itbench.measures.pls import predict_pls
from itbench.measures.ridge import fit_ridge

Method = Literal["ridge", "pls"]

FOLD_COUNT = 8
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

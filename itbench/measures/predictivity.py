"""How well a linear regression on a model's units predicts each recorded neuron."""

import warnings
from collections.abc import Mapping

import numpy as np

from itbench.errors import InputError
from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.correlation import correlate_columns
from itbench.measures.intervals import RESAMPLES
from itbench.measures.regression import FOLD_COUNT, Method, assign_folds, predict_folds
from itbench.measures.repeats import average_repeats, join_groups

BEST_LAYER = "best"
_CHANCE_DEVIATIONS = 4


def fit_predictivity(
    layers: Mapping[str, FloatArray],
    rates: FloatArray,
    *,
    groups: IntArray | None = None,
    stimuli: IntArray | None = None,
    method: Method = "ridge",
    fold_count: int = FOLD_COUNT,
    seed: int = 0,
) -> dict[str, FloatArray]:
    """Return, by layer, each neuron's Pearson r between held-out predictions and `rates`.

    Both are deviations from the training fold's mean rate. That mean is anticorrelated with the
    held-out rates, so including it in the predictions would bias r below 0.

    With several layers, `BEST_LAYER` takes each fold's predictions from the layer with the lowest
    leave-one-out ridge error in the training fold. `rates` is NaN where a neuron was not recorded;
    r is NaN for a neuron that is constant or has fewer than 3 predicted images.

    Rows with one index in `stimuli` are fitted as one image, so they are held out together, from
    the leave-one-out fits too.
    """
    if len(layers) > 1 and BEST_LAYER in layers:
        raise InputError(f"The layer name '{BEST_LAYER}' is reserved. Rename that layer.")
    stimuli = np.arange(len(rates)) if stimuli is None else stimuli
    groups = np.unique(stimuli) if groups is None else join_groups(groups, stimuli)
    folds = assign_folds(groups, fold_count, seed)
    if not folds.any():
        raise InputError(
            "Cross-validation needs at least 2 folds and 2 groups of images. Groups that contain "
            "identical images count as one."
        )
    targets = average_repeats(rates, stimuli)
    fits = {
        name: predict_folds(average_repeats(units, stimuli), targets, folds, method)
        for name, units in layers.items()
    }
    if len(fits) > 1:
        candidates = list(fits.values())
        best = np.argmin([fit.training_errors for fit in candidates], axis=0)[folds]
        predicted = [candidates[layer].predicted[image] for image, layer in enumerate(best)]
        fits[BEST_LAYER] = candidates[0]._replace(predicted=np.array(predicted))
    residuals = rates - targets[stimuli]
    return {
        name: correlate_columns(fit.predicted[stimuli], fit.observed[stimuli] + residuals)
        for name, fit in fits.items()
    }


def compute_chance_bound(rates: FloatArray) -> float:
    """Return a median r that features independent of (image, neuron) `rates` do not reach.

    By chance, Fisher's z of a cross-validated r has a variance of at most about 2 / (n - 3) for n
    images: twice the usual, since each of two images predicts the other. The bound is 4 standard
    deviations: p is about 1e-4 for one neuron with normal rates, and less for a median of several.
    """
    image_count = np.median(np.isfinite(rates).sum(axis=0))
    return float(np.tanh(_CHANCE_DEVIATIONS * np.sqrt(2 / max(image_count - 3, 1))))


def bootstrap_median(values: FloatArray) -> FloatArray:
    """(..., neuron) -> (..., 1 + RESAMPLES): the median, then that of each resample of neurons.

    The resamples depend only on the neuron count, so differences are paired. NaN is omitted. One
    neuron has no sampling distribution, so its resamples are NaN.
    """
    count = values.shape[-1]
    resamples = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all-NaN resamples
        draws = np.nanmedian(values[..., np.vstack([np.arange(count), resamples])], axis=-1)
    if count == 1:
        draws[..., 1:] = np.nan
    return np.asarray(draws)

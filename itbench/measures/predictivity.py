"""How well a linear regression on a model's units predicts each recorded neuron."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from itbench.errors import InputError
from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.correlation import (
    correlate_columns,
    correlate_without_clusters,
    remove_covariate,
)
from itbench.measures.intervals import RESAMPLES, Estimate
from itbench.measures.regression import FOLD_COUNT, Method, assign_folds, predict_folds
from itbench.measures.repeats import average_repeats, join_groups

BEST_LAYER = "best"
_CHANCE_DEVIATIONS = 4
_BLOCK_SIZE = 2**20


class Predictions(NamedTuple):
    """Held-out (image, neuron) predictions, and the rates that they predict."""

    predicted: FloatArray
    observed: FloatArray


class Predictivity(NamedTuple):
    """The median over neurons of r, and each neuron's r."""

    estimate: Estimate
    by_neuron: FloatArray


def iter_predictions(
    layers: Mapping[str, FloatArray],
    rates: FloatArray,
    *,
    groups: IntArray | None = None,
    stimuli: IntArray | None = None,
    method: Method = "ridge",
    fold_count: int = FOLD_COUNT,
    seed: int = 0,
) -> Iterator[tuple[str, Predictions]]:
    """Yield each layer's held-out predictions, with `rates`. The folds do not depend on `layers`.

    Both are deviations from the training fold's mean rate. That mean is anticorrelated with the
    held-out rates, so including it in the predictions would bias r below 0.

    With several layers, `BEST_LAYER` takes each fold's predictions from the layer with the lowest
    leave-one-out ridge error in the training fold. `rates` is NaN where a neuron was not recorded.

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
    for name, fit in fits.items():
        yield name, Predictions(fit.predicted[stimuli], fit.observed[stimuli] + residuals)


def compute_chance_bound(rates: FloatArray) -> float:
    """Return a median r that features independent of (image, neuron) `rates` do not reach.

    By chance, Fisher's z of a cross-validated r has a variance of at most about 2 / (n - 3) for n
    images: twice the usual, since each of two images predicts the other. The bound is 4 standard
    deviations: p is about 1e-4 for one neuron with normal rates, and less for a median of several.
    """
    image_count = np.median(np.isfinite(rates).sum(axis=0))
    return float(np.tanh(_CHANCE_DEVIATIONS * np.sqrt(2 / max(image_count - 3, 1))))


def estimate_predictivity(
    predictions: Predictions, clusters: IntArray, baseline: FloatArray | None = None
) -> Predictivity:
    """Return the median over neurons of Pearson r, resampling neurons and `clusters` of images.

    With the `baseline` predictions of the same folds, r is the partial correlation given them. It
    is NaN for a neuron whose predictions or rates are a linear function of the baseline's.

    r is NaN for a neuron that is constant or has fewer than 3 predicted images. No regression is
    refitted for a resample. `clusters` numbers each image's object, or the image itself, from 0.
    """
    image_count, neuron_count = predictions.observed.shape
    values, effects = np.empty(neuron_count), np.empty((clusters.max() + 1, neuron_count))
    for neurons in _iter_blocks(neuron_count, image_count):
        predicted, observed = (array[:, neurons] for array in predictions)
        if baseline is not None:
            predicted, observed = remove_covariate(predicted, observed, baseline[:, neurons])
        values[neurons] = correlate_columns(predicted, observed)
        jackknife = correlate_without_clusters(predicted, observed, clusters)
        effects[:, neurons] = (len(jackknife) - 1) * (jackknife.mean(axis=0) - jackknife)
    return Predictivity(Estimate(bootstrap_median(values, effects)), values)


def bootstrap_median(values: FloatArray, effects: FloatArray | None = None) -> FloatArray:
    """Return the median of the neurons' correlations `values`, and then its `RESAMPLES` resamples.

    A resample draws neurons with replacement, and adds one weighted sum over clusters of their
    (cluster, neuron) jackknife `effects`. That sum is their standard error times Student's t,
    whose tails keep the coverage with few clusters.

    The resamples depend only on the shapes, so differences are paired. NaN is omitted. One neuron
    has no sampling distribution, so its resamples are NaN.
    """
    effects = np.zeros((2, len(values))) if effects is None else effects
    cluster_count, neuron_count = effects.shape
    neuron_rng, cluster_rng = np.random.default_rng(0), np.random.default_rng(1)
    divisors = np.sqrt(cluster_count * cluster_rng.chisquare(cluster_count - 1, (RESAMPLES, 1)))
    resamples = np.full(RESAMPLES, np.nan)
    for rows in _iter_blocks(RESAMPLES, max(effects.shape)) if neuron_count > 1 else ():
        weights = cluster_rng.standard_normal((len(divisors[rows]), cluster_count))
        perturbed = values + weights @ effects / divisors[rows]
        neurons = neuron_rng.integers(neuron_count, size=perturbed.shape)
        resamples[rows] = _compute_row_medians(np.take_along_axis(perturbed, neurons, axis=1))
    return np.append(_compute_row_medians(values[None]), resamples.clip(-1, 1))


def _compute_row_medians(values: FloatArray) -> FloatArray:
    """Return `np.nanmedian` of each row, several times faster and without its warning."""
    counts = np.isfinite(values).sum(axis=1, keepdims=True)
    middles = np.take_along_axis(np.sort(values), (counts - [1, 0]) // 2, axis=1)
    return np.asarray(middles.mean(axis=1))


def _iter_blocks(count: int, item_size: int) -> Iterator[slice]:
    """Yield slices that partition `count` items into blocks of about `_BLOCK_SIZE` elements."""
    step = max(1, _BLOCK_SIZE // item_size)
    return (slice(start, start + step) for start in range(0, count, step))

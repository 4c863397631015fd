"""`itbench.compute_predictivity` and `itbench.compute_rsa`."""

from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import get_args

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from itbench.api.neural_arrays import (
    LabeledArray,
    align_responses,
    convert_baseline,
    convert_features,
    convert_rdms,
    convert_responses,
    is_symmetric_matrix,
)
from itbench.errors import InputError, create_unknown_name_error
from itbench.measures import reliability
from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.correlation import (
    MIN_CORRELATION_SIZE,
    compute_column_moments,
    correlate_columns,
)
from itbench.measures.intervals import RESAMPLES, Estimate
from itbench.measures.predictivity import estimate_predictivity, iter_predictions
from itbench.measures.regression import FOLD_COUNT, Method
from itbench.measures.repeats import identify_stimuli, join_groups
from itbench.measures.rsa import bootstrap_rsa, compute_dissimilarities
from itbench_stimuli import format_names
from itbench_stimuli.neural import NeuralRegion, validate_region

_MIN_RSA_IMAGE_COUNT = 4


@dataclass(frozen=True, eq=False)
class NeuralComparison:
    """A score against recorded neurons. ``float(result)`` is its `value`.

    Parameters
    ----------
    value, low, high : float
        The score, which is not divided by `ceiling`, and its 95% bootstrap interval.
    ceiling : float
        The noise ceiling; NaN without repeated trials or several subjects.
    by_neuron : numpy.ndarray or None
        For predictivity, each neuron's Pearson r, in the order of the responses.

    Examples
    --------
    >>> float(NeuralComparison(0.4, 0.3, 0.5, 0.8))
    0.4
    """

    value: float
    low: float
    high: float
    ceiling: float
    by_neuron: FloatArray | None = field(default=None, repr=False)

    def __float__(self) -> float:
        return self.value


def compute_predictivity(
    features: ArrayLike,
    responses: ArrayLike,
    *,
    baseline: ArrayLike | None = None,
    groups: ArrayLike | str | None = None,
    method: Method = "ridge",
    fold_count: int = FOLD_COUNT,
    seed: int = 0,
) -> NeuralComparison:
    """Measure how well a cross-validated linear regression on `features` predicts each neuron.

    The score is the median over neurons of Pearson r between held-out predictions and rates.
    Standardisation and the choice of the ridge penalty use only the training fold. Rows with equal
    `features` are repeats of one image, and share a fold; one-hot categories are exempt.

    The dimensions of a DataArray may be in any order if they are named `image` (or `presentation`,
    `stimulus`), `neuron` (or `neuroid`, `unit`) and `trial` (or `repetition`). If both arrays have
    a coordinate `stimulus_id`, `image_id` or one named like the image dimension, it aligns the
    images, and its repeats in `responses` are trials. So does a DataFrame's index of strings.
    Otherwise images are matched by position.

    Parameters
    ----------
    features : array_like or xarray.DataArray
        (image, unit) activations. Further axes are flattened into units.
    responses : array_like or xarray.DataArray
        (image, neuron) rates or (image, neuron, trial) trials; NaN where not recorded.
    baseline : array_like or xarray.DataArray, optional
        Another model's (image, unit) activations, which are fitted on the same folds. Each r is
        then the partial correlation given their held-out predictions, and has no ceiling. It is NaN
        if those explain all of the rates, or all of the predictions from `features`.
    groups : array_like or str, optional
        A label, such as the object, for each image of `features`, or the name of such a coordinate
        of `features`. Folds then hold out whole groups, and the interval resamples them.
    method : {"ridge", "pls"}, default "ridge"
        Ridge regression, or partial least squares with 25 components after PCA to at most 1,000.
    fold_count : int, default 8
        The number of folds, which is at most the number of groups.
    seed : int, default 0
        Seeds the assignment of images to folds.

    Returns
    -------
    NeuralComparison
        The median, an interval that resamples neurons and images, and the value for each neuron.

    Raises
    ------
    InputError
        If the shapes or image identifiers do not match, a feature is not finite, a neuron is
        constant, or there are fewer than 2 distinct images for each fold.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> features = rng.normal(size=(200, 10))
    >>> signal = features @ rng.normal(size=(10, 30))
    >>> trials = signal[:, :, None] + 4 * rng.normal(size=(200, 30, 6))
    >>> result = compute_predictivity(features, trials)
    >>> round(float(result), 1), round(result.ceiling, 1), result.by_neuron.shape
    (0.9, 0.9, (30,))
    >>> round(compute_predictivity(features, trials, baseline=features[:, :5]).value, 1)
    0.8
    """
    if method not in get_args(Method):
        raise create_unknown_name_error("method", str(method), get_args(Method))
    _validate_integer("fold_count", fold_count, minimum=2)
    _validate_integer("seed", seed, minimum=0)
    units = convert_features(features)
    region = _load_region(units, convert_responses(responses), 2 * fold_count)
    assert region.rates is not None and region.trials is not None
    labels = None if groups is None else _convert_groups(groups, features, len(units.values))
    baseline_units = None if baseline is None else convert_baseline(baseline, units)
    stimuli = _identify_stimuli(units, 2 * fold_count)
    predict_layers = partial(
        iter_predictions,
        rates=region.rates,
        groups=labels,
        stimuli=stimuli,
        method=method,
        fold_count=fold_count,
        seed=seed,
    )
    ((_, predictions),) = predict_layers({"features": units.values})
    if unscored := np.array(region.neurons)[np.isnan(correlate_columns(*predictions))].tolist():
        raise InputError(
            f"responses: neuron {format_names(unscored)} was recorded on too few images outside "
            "one fold. Remove it."
        )
    if baseline_units is None:
        covariate, ceiling = None, reliability.compute_median_ceiling(region.trials)
    else:
        ((_, (covariate, _)),) = predict_layers({"baseline": baseline_units})
        ceiling = np.nan
    clusters = stimuli if labels is None else join_groups(labels, stimuli)[stimuli]
    estimate, values = estimate_predictivity(predictions, clusters, covariate)
    return NeuralComparison(estimate.value, *estimate.interval, ceiling, values)


def compute_rsa(
    features: ArrayLike,
    responses: ArrayLike | None = None,
    *,
    rdm: ArrayLike | None = None,
    standardise: bool = True,
    resample_count: int = RESAMPLES,
) -> NeuralComparison:
    """Correlate the dissimilarities between images in `features` with those in a recording.

    A dissimilarity is 1 - Pearson r between two images' population vectors. The score is
    Spearman's correlation over pairs of distinct images. DataArrays and repeated images are read
    as in `compute_predictivity`.

    Parameters
    ----------
    features : array_like or xarray.DataArray
        (image, unit) activations. Further axes are flattened into units.
    responses : array_like or xarray.DataArray, optional
        (image, neuron) rates or (image, neuron, trial) trials; NaN where not recorded. A
        symmetric (image, image) matrix is taken as `rdm`.
    rdm : array_like or xarray.DataArray, optional
        Instead of `responses`: an (image, image) dissimilarity matrix or its `squareform` vector,
        optionally after an axis of subjects. NaN pairs are omitted.
    standardise : bool, default True
        Whether to z-score each unit and neuron over images first.
    resample_count : int, default 2000
        The number of bootstrap resamples of images.

    Returns
    -------
    NeuralComparison
        The mean over subjects, with an interval that resamples images.

    Raises
    ------
    InputError
        Unless exactly one of `responses` and `rdm` is given; if the shapes or image identifiers do
        not match, a feature is not finite or a neuron is constant; or with fewer than 4 images, or
        fewer than 3 neurons or varying units.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> features = rng.normal(size=(30, 20))
    >>> result = compute_rsa(features, features + 0.5 * rng.normal(size=(30, 20)))
    >>> round(float(result), 1), result.low < result.value < result.high
    (0.8, True)
    """
    _validate_integer("resample_count", resample_count, minimum=1)
    units = convert_features(features)
    if len(units.values) < _MIN_RSA_IMAGE_COUNT:
        raise InputError(
            f"features has {len(units.values)} images; RSA needs at least {_MIN_RSA_IMAGE_COUNT}."
        )
    if responses is not None and rdm is None and is_symmetric_matrix(responses):
        responses, rdm = None, responses
    if rdm is not None and responses is None:
        neural_rdms = convert_rdms(rdm, units)
        ceiling = reliability.compute_rdm_ceiling(neural_rdms)
    elif responses is not None and rdm is None:
        region = _load_region(units, convert_responses(responses), _MIN_RSA_IMAGE_COUNT)
        assert region.rates is not None and region.trials is not None
        _validate_pattern_size("responses", len(region.neurons))
        neural_rdms = compute_dissimilarities(region.rates, standardise=standardise)[None]
        ceiling = reliability.compute_trial_rdm_ceiling(region.trials, standardise=standardise)
    else:
        raise InputError("Give exactly one of responses and rdm.")
    if not compute_column_moments(neural_rdms.T)[1].all():
        raise InputError("The recorded dissimilarities of a subject are all equal or NaN.")
    _validate_pattern_size("features", (units.values.min(axis=0) < units.values.max(axis=0)).sum())
    model_rdm = compute_dissimilarities(units.values, standardise=standardise)
    stimuli = _identify_stimuli(units, _MIN_RSA_IMAGE_COUNT)
    estimate = Estimate(bootstrap_rsa(model_rdm[None], neural_rdms, stimuli, resample_count)[0])
    if np.isnan(estimate.value):
        raise InputError("Fewer than 3 pairs of images have a dissimilarity in both arrays.")
    return NeuralComparison(estimate.value, *estimate.interval, ceiling)


def _load_region(
    features: LabeledArray, responses: LabeledArray, min_image_count: int
) -> NeuralRegion:
    """Return the validated `responses`, in the image order of `features`."""
    region = NeuralRegion(align_responses(features, responses), responses.column_names)
    validate_region(region, "responses", min_image_count)
    return region


def _identify_stimuli(features: LabeledArray, min_count: int) -> IntArray:
    stimuli = identify_stimuli(features.values)
    if stimuli.max() + 1 < min_count:
        raise InputError(
            f"features has {len(stimuli)} rows, but only {stimuli.max() + 1} distinct ones; "
            f"expected at least {min_count}. Equal rows are repeats of one image."
        )
    return stimuli


def _convert_groups(groups: ArrayLike | str, features: ArrayLike, image_count: int) -> IntArray:
    if isinstance(groups, str):
        coordinates = features.coords if isinstance(features, xr.DataArray) else {}
        if groups not in coordinates:
            raise create_unknown_name_error("coordinate of features", groups, map(str, coordinates))
        groups = coordinates[groups]
    if np.shape(groups) != (image_count,):
        raise InputError(f"groups has shape {np.shape(groups)}; expected ({image_count},).")
    labels = pd.factorize(np.asarray(groups, dtype=object), sort=True)[0]
    if labels.min() < 0:
        raise InputError(f"groups has no label at image index {labels.argmin()}.")
    return labels


def _validate_pattern_size(parameter: str, unit_count: int) -> None:
    if unit_count < MIN_CORRELATION_SIZE:
        raise InputError(
            f"{parameter} has {unit_count} units that vary over images; RSA needs at least "
            f"{MIN_CORRELATION_SIZE}."
        )


def _validate_integer(parameter: str, value: object, minimum: int) -> None:
    if not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{parameter} is {value!r}; expected an integer of at least {minimum}.")

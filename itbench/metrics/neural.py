"""Compare a model's layers with recorded neurons, image by image."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from itbench.core.neural import PARTIAL_PREDICTIVITY, PREDICTIVITY, NeuralResponses, NeuralScore
from itbench.core.specs import MetricSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures import reliability
from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.intervals import RESAMPLES, Estimate
from itbench.measures.predictivity import estimate_predictivity, iter_predictions
from itbench.measures.regression import Method, decode_objects
from itbench.measures.rsa import (
    MAX_PAIRS,
    bootstrap_rsa,
    compute_dissimilarities,
    list_pairs,
    select_pairs,
)

_MIN_IMAGES_PER_OBJECT = 4


def score_predictivity(
    metric: str, method: Method, by_object: bool, responses: NeuralResponses
) -> Iterator[NeuralScore]:
    """The median over neurons of cross-validated Pearson r, and of partial r given the baseline."""
    regions = {name: r for name, r in responses.recordings.items() if r.trials is not None}
    if by_object and not responses.has_objects:
        return
    groups = _get_labels(responses) if by_object else None
    clusters = _get_clusters(responses)
    for name, region in regions.items():
        assert region.trials is not None and region.rates is not None
        ceiling = reliability.compute_median_ceiling(region.trials)
        by_layer = iter_predictions(responses.layers, region.rates, groups=groups, method=method)
        baseline = responses.baseline.get(name, np.broadcast_to(np.nan, region.rates.shape))
        for layer, predictions in by_layer:
            estimate, values = estimate_predictivity(predictions, clusters)
            yield NeuralScore(layer, name, metric, estimate, ceiling, values)
            if metric == PREDICTIVITY:
                estimate, values = estimate_predictivity(predictions, clusters, baseline)
                yield NeuralScore(layer, name, PARTIAL_PREDICTIVITY, estimate, by_neuron=values)


def score_rsa(responses: NeuralResponses) -> Iterator[NeuralScore]:
    """The rank correlation of dissimilarity matrices, bootstrapped over images."""
    stimuli, rdms, ceilings = np.arange(len(responses.table)), {}, {}
    for name, region in responses.recordings.items():
        if region.rdms is not None:
            rdms[name] = select_pairs(region.rdms, list_pairs(len(stimuli)))
            ceilings[name] = reliability.compute_rdm_ceiling(rdms[name])
        elif region.trials is not None and region.rates is not None:
            rdms[name] = compute_dissimilarities(region.rates)[None]
            ceilings[name] = reliability.compute_trial_rdm_ceiling(region.trials)
    layers = list(responses.layers)
    draws: dict[tuple[str, str], FloatArray] = {}
    batch_size = max(1, 2 * MAX_PAIRS // len(stimuli) ** 2)  # bounds the memory
    for start in range(0, len(layers), batch_size):
        batch = layers[start : start + batch_size]
        model_rdms = np.array([compute_dissimilarities(responses.layers[layer]) for layer in batch])
        for name in rdms:
            values = bootstrap_rsa(model_rdms, rdms[name], stimuli, RESAMPLES)
            draws |= {(layer, name): row for layer, row in zip(batch, values, strict=True)}
    for name, layer in product(rdms, layers):
        yield NeuralScore(layer, name, "rsa", Estimate(draws[layer, name]), ceilings[name])


def score_decoding(responses: NeuralResponses) -> Iterator[NeuralScore]:
    """Object decoding from as many units as each region has neurons."""
    for name, region in responses.recordings.items():
        for layer, rates in responses.layers.items():
            if region.rates is not None and is_decodable(responses):
                estimate = estimate_decoding(responses, rates, len(region.neurons))
                yield NeuralScore(layer, name, "decoding", estimate)


def is_decodable(responses: NeuralResponses) -> bool:
    image_counts = responses.table.object.value_counts()
    return responses.has_objects and bool(image_counts.min() >= _MIN_IMAGES_PER_OBJECT)


def estimate_decoding(responses: NeuralResponses, rates: FloatArray, unit_count: int) -> Estimate:
    """Return the fraction correct, resampling images. An unrecorded rate is its neuron's mean."""
    if np.isnan(rates.min()):
        rates = np.where(np.isnan(rates), np.nanmean(rates, axis=0), rates)
    correct = decode_objects(rates, _get_labels(responses), unit_count)
    return Estimate.from_proportions(correct[None])


def _get_labels(responses: NeuralResponses) -> IntArray:
    return pd.factorize(responses.table.object, sort=True)[0]


def _get_clusters(responses: NeuralResponses) -> IntArray:
    """Return the unit of resampling for each image: its object, or else its grey pixels."""
    if responses.has_objects:
        return _get_labels(responses)
    return pd.factorize(responses.table.stimulus_id)[0]


@hookimpl
def itbench_metrics() -> list[MetricSpec]:
    create_spec = partial(MetricSpec, neural=True)
    variants: dict[str, tuple[Method, bool, str]] = {
        PREDICTIVITY: ("ridge", False, "ridge regression, and partial r beyond gabor"),
        f"{PREDICTIVITY}_by_object": ("ridge", True, "ridge regression, holding out objects"),
        f"{PREDICTIVITY}_pls": ("pls", False, "partial least squares with 25 components"),
    }
    return [
        *(
            create_spec(
                name,
                partial(score_predictivity, name, method, by_object),
                version=2,
                description=f"median r over neurons, by {description}",
            )
            for name, (method, by_object, description) in variants.items()
        ),
        create_spec("rsa", score_rsa, description="rank correlation of dissimilarity matrices"),
        create_spec("decoding", score_decoding, description="fraction of objects decoded"),
    ]

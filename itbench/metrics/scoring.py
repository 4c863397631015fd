"""Apply metrics to one file of responses."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from itbench.core.neural import NeuralResponses, NeuralScore, merge_identical_images
from itbench.core.responses import SCORE_KEYS, Responses, Score, split_by_layer
from itbench.core.specs import STANDARD_METRICS, MetricSpec
from itbench.discovery.registry import Registry, RegistryEntry
from itbench.measures.intervals import RESAMPLES, Estimate
from itbench.metrics.baseline import Baseline
from itbench_stimuli.neural import MIN_IMAGE_COUNT, NeuralRegion

DetailRow = list[Any]
"""The values of `DETAIL_COLUMNS`."""


class NeuralRow(NamedTuple):
    """One neural score of one seed."""

    model: str
    control: str
    dataset: str
    score: NeuralScore


def resolve_metrics(
    registry: Registry, condition: str, declared: Sequence[str]
) -> list[RegistryEntry[MetricSpec]]:
    """Return the metrics that `condition` declares, then the plugins' that apply to it.

    A declared metric that is not installed is omitted.
    """
    catalog = registry.metrics.entries
    claimed = {name for spec in registry.conditions.specs.values() for name in spec.metrics}
    is_neural = any(catalog[name].spec.neural for name in declared if name in catalog)
    is_standard = is_neural or not set(STANDARD_METRICS).isdisjoint(declared)
    added = [
        name
        for name, entry in catalog.items()
        if entry.spec.neural == is_neural
        and (
            condition in (named := _list_conditions(entry.spec))
            or (is_standard and not (entry.builtin or named or name in claimed))
        )
    ]
    return [catalog[name] for name in dict.fromkeys([*declared, *added]) if name in catalog]


def _list_conditions(spec: MetricSpec) -> list[str]:
    return [*spec.conditions, *([spec.signature.condition] if spec.signature else [])]


def score_responses(responses: xr.DataArray, metrics: Iterable[MetricSpec]) -> list[DetailRow]:
    """Return the scores of every layer that each metric applies to."""
    metrics = list(metrics)
    return [
        row
        for layer in split_by_layer(responses).values()
        for metric in metrics
        if metric.all_layers or layer.stands_for_it
        for score in metric.compute(layer)
        for row in _iter_rows(layer, score)
    ]


def score_neural_responses(
    responses: xr.DataArray,
    metrics: Iterable[MetricSpec],
    recordings: Mapping[str, NeuralRegion],
    baseline: Baseline | None = None,
) -> list[list[Any]]:
    """Return neural scores as JSON values, which `parse_neural_row` reads."""
    layers = split_by_layer(responses)
    first = next(iter(layers.values()))
    data = NeuralResponses({k: layer.rates for k, layer in layers.items()}, first.table, recordings)
    data = merge_identical_images(data)
    if len(data.table) < min(MIN_IMAGE_COUNT, len(first.table)):
        return []  # `build_neural_results` rejects the data set, which is no fault of this model
    if baseline:
        data = replace(data, baseline=baseline.get_predictions(data))
    keys = [first.description[key] for key in ("model", "control", "condition")]
    return [
        [*keys, *_serialise_score(score, recordings)]
        for metric in metrics
        for score in metric.compute(data)
    ]


def parse_neural_row(values: Sequence[Any]) -> NeuralRow:
    model, control, dataset, layer, region, metric, draws, ceiling, by_neuron = values
    by_neuron = None if by_neuron is None else np.array(by_neuron)
    score = NeuralScore(layer, region, metric, Estimate(np.array(draws)), ceiling, by_neuron)
    return NeuralRow(model, control, dataset, score)


def _serialise_score(score: object, recordings: Mapping[str, NeuralRegion]) -> list[Any]:
    if not isinstance(score, NeuralScore) or score.region not in recordings:
        raise TypeError("compute must yield itbench.NeuralScore values for the recorded regions")
    draws = np.reshape(score.estimate.draws, 1 + RESAMPLES).round(7).tolist()
    neuron_count = len(recordings[score.region].neurons)
    values = None if score.by_neuron is None else np.reshape(score.by_neuron, neuron_count).tolist()
    return [*map(str, score[:3]), draws, float(score.ceiling), values]


def _iter_rows(responses: Responses, score: object) -> Iterator[DetailRow]:
    if not isinstance(score, Score):
        raise TypeError(f"compute must yield itbench.Score values, not {type(score).__name__}")
    labels = {"layer": responses.layer, "probe": str(score.probe), "metric": str(score.metric)}
    keys = [{**responses.description, **labels}[key] for key in SCORE_KEYS]
    values = np.asarray(score.value, np.float64)
    if values.shape not in ((), (len(responses.objects),)):
        raise ValueError(
            f"the score '{score.metric}' has shape {values.shape}; expected one number, or one "
            f"for each of the {len(responses.objects)} objects"
        )
    objects = responses.objects if values.ndim else [""]
    for name, value in zip(objects, values.ravel().tolist(), strict=True):
        yield [*keys, name, float(score.x), value]

"""Read a model's declared synapses and their inputs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from itbench.core.arrays import as_images
from itbench.core.condition import ImageArray
from itbench.core.model import Synapses
from itbench.errors import ModelError
from itbench.measures.arrays import FloatArray
from itbench.measures.plasticity import ROUNDING
from itbench.models.adapter import LayerRates, compute_responses, wrap_model_errors

LayerWeights = dict[str, FloatArray]

MIN_SYNAPSES = 8  # fewer, and any change at all could be fitted from two inputs


@dataclass(frozen=True)
class ModelSnapshot:
    """A copy of a model's state at one moment, by layer."""

    weights: LayerWeights
    rates: LayerRates
    sources: dict[str, FloatArray]
    """(image, source unit) rates, for each receiving layer whose source is not hidden."""
    external_sources: list[str]
    """The layers whose source is given by `source_rates`."""


def capture_snapshot(
    model: Any, images: ImageArray, synapses: dict[str, Synapses]
) -> ModelSnapshot:
    """Present `images`. `synapses` must have been read since the model was last trained."""
    rates = compute_responses(model, images)
    sources = {name: _get_source_rates(layer, rates, images) for name, layer in synapses.items()}
    return ModelSnapshot(
        {name: layer.weights for name, layer in synapses.items()},
        rates,
        {name: source for name, source in sources.items() if source is not None},
        [name for name, layer in synapses.items() if layer.source_rates is not None],
    )


def read_weights(model: Any) -> LayerWeights:
    return {name: layer.weights for name, layer in read_synapses(model).items()}


def read_synapses(model: Any) -> dict[str, Synapses]:
    """Return the model's synapses by layer, with copies of the weights; none without the method."""
    if not callable(getattr(model, "synapses", None)):
        return {}
    with wrap_model_errors("synapses"):
        exposed = {s.layer: _convert_arrays(s) for s in model.synapses()}
    for name, synapses in exposed.items():
        weights, origins = synapses.weights, synapses.origins
        if weights.ndim != 2 or (origins is not None and origins.shape != weights.shape):
            raise ModelError(
                f"synapses() of {name}: weights and origins must be (neuron, synapse)."
            )
        if weights.dtype.kind not in "biuf" or not np.isfinite(weights).all():
            raise ModelError(f"synapses() of {name}: weights must be finite real numbers.")
        if origins is not None and origins.dtype.kind not in "iu":
            raise ModelError(f"synapses() of {name}: origins must be integer unit indices.")
    return exposed


def list_changed_layers(before: LayerWeights, after: LayerWeights) -> list[str]:
    """Return the layers of `after` whose weights differ from `before` by more than rounding."""
    return [
        name
        for name, weights in after.items()
        if name not in before or not _is_within_rounding(before[name], weights)
    ]


def _is_within_rounding(first: FloatArray, second: FloatArray) -> bool:
    if first.shape != second.shape:
        return False
    # Blocks of neurons bound the memory, and end the comparison at the first difference.
    blocks = zip(np.array_split(first, 64), np.array_split(second, 64), strict=True)
    return all(np.array_equal(a, b) or np.allclose(a, b, ROUNDING, atol=0) for a, b in blocks)


def require_matching_units(synapses: dict[str, Synapses], snapshot: ModelSnapshot) -> None:
    """Raise `ModelError` if a layer's rows or origins are not units of `snapshot`."""
    for name, layer in synapses.items():
        if name in snapshot.rates and name in snapshot.sources and is_fittable(layer.weights):
            weights = layer.weights
            read_count = weights.shape[1] if layer.origins is None else layer.origins.max() + 1
            unit_count, source_count = (
                snapshot.rates[name].shape[1],
                snapshot.sources[name].shape[1],
            )
            if len(weights) != unit_count or read_count > source_count:
                raise ModelError(
                    f"synapses() of {name} do not match the layers that respond returns: they "
                    f"have {len(weights):,} neurons that read {read_count:,} source units, not "
                    f"{unit_count:,} that read at most {source_count:,}."
                )


def is_fittable(weights: FloatArray) -> bool:
    return len(weights) >= 2 and weights.shape[1] >= MIN_SYNAPSES


def _convert_arrays(synapses: Synapses) -> Synapses:
    origins = None if synapses.origins is None else np.asarray(synapses.origins)
    return replace(synapses, weights=np.array(synapses.weights), origins=origins)


def _get_source_rates(
    synapses: Synapses, layers: LayerRates, pixels: ImageArray
) -> FloatArray | None:
    images = as_images(pixels)
    if synapses.source_rates is None:
        return {"image": images.values.reshape(len(pixels), -1), **layers}.get(synapses.source)
    with wrap_model_errors("source_rates"):
        rates = np.array(synapses.source_rates(images))
    if rates.ndim != 2 or len(rates) != len(pixels):
        raise ModelError(
            f"source_rates of {synapses.layer} returned shape {rates.shape} for {len(pixels)} "
            f"images, not ({len(pixels)}, units)."
        )
    return rates

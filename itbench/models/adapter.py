"""Call into a model, and convert its exceptions and invalid results to `ModelError`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from itbench.core.arrays import TIME_DIMENSION, as_images, cast_rates
from itbench.core.model import Experience, ModelSpec
from itbench.errors import InputError, ModelError, describe_exception
from itbench.models.time_axis import TimeAxis, read_time_axis

LayerRates = dict[str, NDArray[np.float32]]

DEFAULT_LAYER = "output"
MAX_UNITS = 4_000_000
"""In all of a model's layers together."""
MAX_TIMED_VALUES = 16_000_000
"""Units times time bins."""


class ModelOutput(NamedTuple):
    """The validated result of one call of `respond`."""

    layers: LayerRates
    """(image, unit), or (image, unit, bin) with a `time_axis`."""
    time_axis: TimeAxis | None

    def average_bins(self) -> LayerRates:
        """Return the unweighted (image, unit) means, on which checks and the audit work."""
        if self.time_axis is None:
            return self.layers
        return {name: cast_rates(rates.mean(2, np.float64)) for name, rates in self.layers.items()}


class ShapeError(ModelError):
    """`respond` returned something other than one row of numbers for each image."""


class NotFiniteError(ModelError):
    """`respond` returned NaN or infinity."""


@contextmanager
def wrap_model_errors(call: str) -> Iterator[None]:
    """Convert any exception to a `ModelError` that names `call` and the source line."""
    try:
        yield
    except (InputError, ModelError):
        raise
    except (Exception, SystemExit) as error:
        raise ModelError(f"{call} raised {describe_exception(error)}") from error


def create_instance(spec: ModelSpec, seed: int, parameters: Mapping[str, Any]) -> Any:
    with wrap_model_errors("create"):
        model = spec.create(seed=seed, **{**spec.parameters, **parameters})
    if not callable(getattr(model, "respond", None)):
        raise ModelError(f"create returned {type(model).__name__}, which has no respond(images).")
    return model


def is_learner(model: Any) -> bool:
    """Whether it has `train(experience)`. A torch module's `train` only switches its mode."""
    method = getattr(model, "train", None)
    return callable(method) and not getattr(method, "__module__", "").startswith("torch.")


def train_model(model: Any, pixels: NDArray[Any], episodes: Sequence[NDArray[np.intp]]) -> None:
    present_experience(model, Experience(as_images(pixels), [each.copy() for each in episodes]))


def present_experience(model: Any, experience: Experience) -> None:
    with wrap_model_errors("train"):
        model.train(experience)


def compute_output(model: Any, pixels: NDArray[Any]) -> ModelOutput:
    """Return the model's validated responses to one batch."""
    with wrap_model_errors("respond"):
        return parse_output(model.respond(as_images(pixels)), len(pixels))


def compute_responses(model: Any, pixels: NDArray[Any]) -> LayerRates:
    """Return the (image, unit) responses to one batch by layer, averaged over any time bins."""
    return compute_output(model, pixels).average_bins()


def parse_output(returned: Any, image_count: int) -> ModelOutput:
    """Validate the result of `respond`, and copy each layer's rates."""
    time_axis = None
    dimensions = set(returned.dims) if isinstance(returned, xr.DataArray) else set()
    if dimensions - {TIME_DIMENSION} == {"presentation", "neuroid"}:
        returned = returned.transpose("presentation", "neuroid", ...)
        if TIME_DIMENSION in dimensions:
            try:
                time_axis = read_time_axis(returned)
            except ValueError as error:
                raise ShapeError(f"respond returned invalid time bins: {error}.") from error
    elif TIME_DIMENSION in dimensions:
        raise ShapeError(
            f"respond returned the dimensions {', '.join(map(str, returned.dims))}. With "
            "time_bin, the others must be presentation and neuroid, as from itbench.layered."
        )
    values = np.asarray(returned)
    if values.dtype.kind not in "biuf":
        raise ShapeError(
            f"respond returned {type(returned).__name__} of {values.dtype}, not an array of real "
            "numbers. For several layers, return itbench.layered({name: array})."
        )
    if values.ndim != 2 + bool(time_axis) or len(values) != image_count or not values.size:
        raise ShapeError(
            f"respond returned shape {values.shape} for {image_count} image(s), not "
            f"({image_count}, units). Return one row for each image, as with "
            ".reshape(len(images), -1). For time bins, return a DataArray with the dimensions "
            "presentation, neuroid and time_bin."
        )
    if values.shape[1] > MAX_UNITS:
        raise ShapeError(
            f"respond returned {values.shape[1]:,} units, over the limit of {MAX_UNITS:,}. "
            "Return fewer layers, or a fixed sample of their units."
        )
    if values[0].size > MAX_TIMED_VALUES:
        raise ShapeError(
            f"respond returned {values.shape[1]:,} units by {values.shape[2]:,} time bins, over "
            f"the limit of {MAX_TIMED_VALUES:,} values. Return wider bins, or fewer units."
        )
    if not np.isfinite(values).all():
        invalid_value = "NaN" if np.isnan(values).any() else "infinity"
        unit_count = (~np.isfinite(values)).any(axis=(0, *range(2, values.ndim))).sum()
        raise NotFiniteError(
            f"respond returned {invalid_value} in {unit_count} unit(s). "
            "Check for a division by zero, as on a blank part of an image."
        )
    if values.dtype.itemsize > 4 and (peak := np.abs(values).max()) > np.finfo(np.float32).max:
        raise NotFiniteError(
            f"respond returned a rate of magnitude {peak:.3g}, which is too large for float32. "
            "Divide all rates by a constant."
        )
    return ModelOutput(_split_layers(returned, values), time_axis)


def _split_layers(returned: Any, values: NDArray[Any]) -> LayerRates:
    if not isinstance(returned, xr.DataArray) or "layer" not in returned.coords:
        return {DEFAULT_LAYER: cast_rates(values)}
    names = np.broadcast_to(returned.coords["layer"].values, values.shape[1])
    starts = np.flatnonzero(np.append(True, names[1:] != names[:-1]))
    blocks: dict[str, list[NDArray[np.float32]]] = {}
    for name, block in zip(names[starts], np.split(values, starts[1:], axis=1), strict=True):
        blocks.setdefault(str(name), []).append(block)
    return {
        name: cast_rates(np.hstack(parts) if len(parts) > 1 else parts[0])
        for name, parts in blocks.items()
    }


def require_float32_range(peaks: Mapping[str, float]) -> None:
    """Raise `ModelError` if a layer's largest magnitude would underflow to zero in float32."""
    for name, peak in peaks.items():
        if 0 < peak < float(np.finfo(np.float32).tiny):
            raise ModelError(
                f"the largest rate of layer '{name}' has magnitude {peak:.3g}, which is too small "
                "for float32. Multiply all rates by a constant."
            )


def resolve_it_layers(spec: ModelSpec, model: Any, layers: LayerRates) -> list[str]:
    """Return the IT layers that `spec` declares, else those of `model`, else the last layer."""
    declared = spec.it_layers or getattr(model, "it_layers", None) or ()
    names = [declared] if isinstance(declared, str) else list(declared) or [next(reversed(layers))]
    require_layers(names, layers)
    return names


def require_layers(it_layers: Sequence[str], layer_names: Collection[str]) -> None:
    if missing := [name for name in it_layers if name not in layer_names]:
        raise ShapeError(
            f"it_layers names {', '.join(missing)}, but respond returns {', '.join(layer_names)}."
        )


def require_same_time_axis(first: TimeAxis | None, later: TimeAxis | None) -> None:
    if first != later:
        raise ShapeError(
            "respond returned other time bins for one batch than for another. They must not "
            "depend on the images, or on earlier calls."
        )


def require_same_layers(first: LayerRates, later: LayerRates) -> None:
    sizes = [{name: rates.shape[1] for name, rates in layers.items()} for layers in (first, later)]
    if sizes[0] != sizes[1]:
        raise ShapeError(
            f"respond returned the units {sizes[0]} for one batch and {sizes[1]} for another. "
            "They must not depend on the images."
        )

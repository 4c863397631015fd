"""Convert users' plain or labelled arrays for the neural measures, and align their images."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from itbench.errors import InputError
from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.correlation import average_finite
from itbench.measures.repeats import stack_repeats
from itbench.measures.rsa import list_pairs, select_pairs
from itbench_stimuli import format_names
from itbench_stimuli.neural import MAX_IMAGE_COUNT

_AXIS_BY_DIMENSION: dict[Hashable, int] = {
    **dict.fromkeys(["image", "presentation", "stimulus"], 0),
    **dict.fromkeys(["neuroid", "neuron", "unit"], 1),
    **dict.fromkeys(["repetition", "trial"], 2),
}
_IMAGE_IDENTIFIERS = ("stimulus_id", "image_id", "stimulus", "image", "file", "presentation")
_NEURON_IDENTIFIERS = ("neuroid_id", "neuron", "unit", "neuroid")


class LabeledArray(NamedTuple):
    """Values with images on the first axis, the images' identifiers by name, and column names."""

    values: FloatArray
    identifiers: dict[str, NDArray[Any]]
    column_names: tuple[str, ...]


def convert_features(features: ArrayLike, parameter: str = "features") -> LabeledArray:
    """Return finite (image, unit) values. Every axis but the images' is flattened."""
    if isinstance(features, xr.DataArray):
        images = [name for name in features.dims if _AXIS_BY_DIMENSION.get(name) == 0]
        if len(images) > 1:
            raise InputError(f"{parameter} has several image dimensions: {images}.")
        if any(_AXIS_BY_DIMENSION.get(name) == 2 for name in features.dims):
            raise InputError(f"{parameter} has a trial dimension. Average over it first.")
        others = [name for name in features.dims if name not in _AXIS_BY_DIMENSION]
        features = features.transpose(*(images or others[:1]), ...)
    values = convert_numbers(features, parameter)
    if values.ndim < 2 or not values.size:
        raise InputError(f"{parameter} has shape {values.shape}; expected (image, unit).")
    if len(values) > MAX_IMAGE_COUNT:
        raise InputError(
            f"{parameter} has {len(values):,} images; the limit is {MAX_IMAGE_COUNT:,}."
        )
    values = values.reshape(len(values), -1)
    is_finite = np.isfinite(values.min(axis=1)) & np.isfinite(values.max(axis=1))
    if not is_finite.all():
        raise InputError(
            f"{parameter} has NaN or infinite values at image index {is_finite.argmin()}."
        )
    return LabeledArray(values, _get_identifiers(features, 0, _IMAGE_IDENTIFIERS), ())


def convert_baseline(baseline: ArrayLike, features: LabeledArray) -> FloatArray:
    """Return finite (image, unit) values, in the image order of `features`."""
    units = convert_features(baseline, "baseline")
    rows = np.unique(match_images(features, units, "baseline"), return_index=True)[1]
    return units.values[rows] if features.identifiers and units.identifiers else units.values


def convert_responses(responses: ArrayLike) -> LabeledArray:
    """Return (image, neuron, trial) values, in which NaN marks a missing trial."""
    if isinstance(responses, xr.DataArray):
        responses = _order_dimensions(responses)
    values = convert_numbers(responses, "responses")
    if not 1 <= values.ndim <= 3 or not values.size:
        expected = "(image, neuron) or (image, neuron, trial)"
        raise InputError(f"responses has shape {values.shape}; expected {expected}.")
    names = _get_identifiers(responses, 1, _NEURON_IDENTIFIERS) if values.ndim > 1 else {}
    values = values.reshape(*values.shape, *[1] * (3 - values.ndim))
    default = responses.columns if isinstance(responses, pd.DataFrame) else range(values.shape[1])
    neurons = tuple(map(str, next(iter(names.values()), default)))
    if len(infinite := np.flatnonzero(np.isinf(values).any(axis=(0, 2)))):
        listed = format_names([neurons[index] for index in infinite])
        raise InputError(f"responses has infinite values for neuron {listed}. Use NaN if missing.")
    return LabeledArray(values, _get_identifiers(responses, 0, _IMAGE_IDENTIFIERS), neurons)


def convert_numbers(array: ArrayLike, parameter: str) -> FloatArray:
    """Return floating-point values, without a copy if possible. Masked entries become NaN."""
    try:
        values = np.asarray(array)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{parameter} cannot be converted to an array: {error}") from None
    if values.dtype.kind not in "biuf":
        raise InputError(f"{parameter} has dtype {values.dtype}; expected real numbers.")
    values = values.astype(np.result_type(values.dtype, np.float32), copy=False)
    return np.where(np.ma.getmask(array), np.nan, values) if np.ma.is_masked(array) else values


def align_responses(features: LabeledArray, responses: LabeledArray) -> FloatArray:
    """Return `responses` in the image order of `features`. Repeated identifiers become trials."""
    return stack_repeats(responses.values, match_images(features, responses, "responses"))


def match_images(features: LabeledArray, other: LabeledArray, parameter: str) -> IntArray:
    """Return the row of `features` for each row of `other`: by identifier, else by position."""
    if not (features.identifiers and other.identifiers):
        if len(other.values) != len(features.values):
            raise InputError(
                f"features has {len(features.values)} images, but {parameter} has "
                f"{len(other.values)}. Images must be on the first axis of both."
            )
        return np.arange(len(other.values))
    shared = [name for name in features.identifiers if name in other.identifiers]
    name, other_name = ((shared or list(array.identifiers))[0] for array in (features, other))
    index, labels = pd.Index(features.identifiers[name]), pd.Index(other.identifiers[other_name])
    problems = {
        "is repeated in features": index[index.duplicated()],
        f"is in {parameter} but not in features": labels[~labels.isin(index)],
        f"is in features but not in {parameter}": index[~index.isin(labels)],
    }
    for problem, values in problems.items():
        if len(values):
            raise InputError(f"{name} {format_names(list(map(str, values.unique())))} {problem}.")
    return np.asarray(index.get_indexer(labels))


def convert_rdms(rdm: ArrayLike, features: LabeledArray) -> FloatArray:
    """Return (subject, pair) dissimilarities, in the image order of `features`."""
    values = convert_numbers(rdm, "rdm")
    count = len(features.values)
    pair_count = count * (count - 1) // 2
    if np.isinf(values).any():
        raise InputError("rdm has infinite values. Use NaN for a missing pair.")
    if values.ndim in (1, 2) and values.shape[-1] == pair_count and values.size:
        return select_pairs(values.reshape(-1, pair_count), list_pairs(count))
    if values.ndim not in (2, 3) or values.shape[-2:] != (count, count) or not values.size:
        raise InputError(
            f"rdm has shape {values.shape}; for {count} images, expected ({count}, {count}) or "
            f"({pair_count},), optionally after an axis of subjects."
        )
    values = values.reshape(-1, count, count)
    if not _is_symmetric(values):
        raise InputError("rdm is not symmetric.")
    diagonals = values.diagonal(axis1=1, axis2=2)
    if (diagonals > average_finite(values, axis=2) + _compute_tolerance(values)).mean() > 0.5:
        raise InputError(
            "The matrix is largest on its diagonal, like a similarity matrix. Give "
            "dissimilarities, such as 1 - r."
        )
    identifiers = _get_identifiers(rdm, -2, _IMAGE_IDENTIFIERS) or _get_identifiers(
        rdm, -1, _IMAGE_IDENTIFIERS
    )
    order = np.argsort(match_images(features, LabeledArray(values[0], identifiers, ()), "rdm"))
    rows, columns = order[list_pairs(count).T]
    return values[:, rows, columns]


def is_symmetric_matrix(responses: ArrayLike) -> bool:
    """Return whether `responses` compares images with images, rather than with neurons."""
    values = convert_numbers(responses, "responses")
    return values.ndim == 2 and not np.isinf(values).any() and _is_symmetric(values)


def _compute_tolerance(matrices: FloatArray) -> float:
    extremes = [extreme.reduce(matrices, axis=None, initial=0) for extreme in (np.fmin, np.fmax)]
    return 1e-5 * float(np.abs(extremes).max())


def _is_symmetric(matrices: FloatArray) -> bool:
    """Return whether the last two axes are symmetric, up to float32 rounding error."""
    tolerance = _compute_tolerance(matrices)
    return matrices.shape[-1] == matrices.shape[-2] and all(
        np.allclose(matrices[..., i, :], matrices[..., i], rtol=0, atol=tolerance, equal_nan=True)
        for i in range(matrices.shape[-1])
    )


def _order_dimensions(responses: xr.DataArray) -> xr.DataArray:
    """Transpose to (image, neuron, trial). Unknown dimensions take the unused axes in order."""
    unknown = [name for name in responses.dims if name not in _AXIS_BY_DIMENSION]
    if responses.ndim > 2:
        responses = responses.squeeze([name for name in unknown if responses.sizes[name] == 1])
    axes = {name: _AXIS_BY_DIMENSION[name] for name in responses.dims if name not in unknown}
    unused = [axis for axis in range(2 if axes else 3) if axis not in axes.values()]
    axes |= zip([name for name in responses.dims if name in unknown], unused, strict=False)
    if len(set(axes.values())) != responses.ndim or 0 not in axes.values():
        raise InputError(
            f"responses has the dimensions {responses.dims}; expected image, neuron and "
            "optionally trial. Select or average over any other dimension."
        )
    ordered = responses.transpose(*sorted(axes, key=axes.__getitem__))
    return ordered if 1 in axes.values() else ordered.expand_dims("neuron", axis=1)


def _get_identifiers(array: ArrayLike, axis: int, names: Sequence[str]) -> dict[str, NDArray[Any]]:
    """Return those of a DataArray's coordinates along `axis` that are in `names`.

    A DataFrame's index of strings identifies its images.
    """
    if isinstance(array, pd.DataFrame) and axis == 0 and array.index.inferred_type == "string":
        return {"image": array.index.to_numpy()}
    if not isinstance(array, xr.DataArray):
        return {}
    return {
        name: array[name].to_numpy()
        for name in names
        if name in array.coords and array[name].dims == (array.dims[axis],)
    }

"""The labelled arrays that cross the model boundary."""

import math
from collections.abc import Mapping
from typing import Any, TypeGuard

import numpy as np
import xarray as xr
from numpy.typing import NDArray

TIME_DIMENSION = "time_bin"


def as_images(pixels: NDArray[Any]) -> xr.DataArray:
    """Convert pixels to the array that a model's `respond` takes.

    Parameters
    ----------
    pixels : numpy.ndarray
        (image, y, x) grey or (image, y, x, 3) RGB: uint8 levels, or floats in 0..1.

    Returns
    -------
    xarray.DataArray
        A float32 copy in 0..1, with the dimensions presentation, y, x and, for RGB, channel.

    Examples
    --------
    >>> as_images(np.full((1, 256, 256), 255, np.uint8)).max().item()
    1.0
    """
    values = np.divide(pixels, 255 if pixels.dtype == np.uint8 else 1, dtype=np.float32)
    return xr.DataArray(values, dims=("presentation", "y", "x", "channel")[: max(3, values.ndim)])


def cast_rates(rates: NDArray[Any]) -> NDArray[Any]:
    """Copy one layer's rates as float32, unless its largest magnitude is outside that range."""
    limits = np.finfo(np.float32)
    if rates.dtype.kind == "c":  # left for the contract's check to refuse
        return rates
    if rates.dtype.kind == "f" and rates.dtype.itemsize > 4:
        peak = np.abs(rates).max(initial=0)
        if 0 < peak < limits.tiny or peak > limits.max:
            return rates.copy()
    with np.errstate(over="ignore"):
        return rates.astype(np.float32)


def layered(layers: Mapping[str, NDArray[Any] | xr.DataArray]) -> xr.DataArray:
    """Join layers into the array that a model's `respond` returns.

    Parameters
    ----------
    layers : mapping of str to numpy.ndarray or xarray.DataArray
        (presentation, ...) rates by layer name, earliest layer first. A `DataArray` may have the
        dimension `time_bin`, at any position. Layers without it are then constant over time.

    Returns
    -------
    xarray.DataArray
        (presentation, neuroid), with a `layer` coordinate; then `time_bin`, if a layer has it.

    Raises
    ------
    ValueError
        If two layers have different time bins.

    Examples
    --------
    >>> rates = layered({"V4": np.zeros((2, 3, 3)), "IT": np.ones((2, 4))})
    >>> rates.shape, str(rates.layer.values[-1])
    ((2, 13), 'IT')
    >>> steps = xr.DataArray(np.ones((2, 5, 4)), dims=("presentation", "time_bin", "neuroid"))
    >>> layered({"V4": np.zeros((2, 9)), "IT": steps}).shape
    (2, 13, 5)
    """
    time_axes = {name: _get_time_axis(rates) for name, rates in layers.items() if _is_timed(rates)}
    time_axis = next(iter(time_axes.values()), None)
    for name, other in time_axes.items():
        if time_axis is not None and not other.equals(time_axis):
            raise ValueError(f"'{name}' and '{next(iter(time_axes))}' have different time bins")
    bin_shape = () if time_axis is None else time_axis.shape
    flat = [_flatten_layer(rates, bin_shape) for rates in layers.values()]
    names = np.repeat(list(layers), [rates.shape[1] for rates in flat])
    joined = xr.DataArray(
        np.concatenate(flat, axis=1),
        dims=("presentation", "neuroid", TIME_DIMENSION)[: 2 + len(bin_shape)],
        coords={"layer": ("neuroid", names)},
    )
    return joined if time_axis is None else joined.assign_coords(time_axis.coords)


def _is_timed(rates: Any) -> TypeGuard[xr.DataArray]:
    return isinstance(rates, xr.DataArray) and TIME_DIMENSION in rates.dims


def _get_time_axis(rates: xr.DataArray) -> xr.DataArray:
    """Return zeros along `time_bin`, with the coordinates that lie along it."""
    others = [name for name, values in rates.coords.items() if values.dims != (TIME_DIMENSION,)]
    coords = rates.drop_vars(others).coords
    return xr.DataArray(np.zeros(rates.sizes[TIME_DIMENSION]), coords, [TIME_DIMENSION])


def _flatten_layer(rates: Any, bin_shape: tuple[int, ...]) -> NDArray[Any]:
    """Return (presentation, unit, *bin_shape) rates."""
    is_timed = _is_timed(rates)
    if isinstance(rates, xr.DataArray):
        rates = rates.transpose("presentation", ..., TIME_DIMENSION, missing_dims="ignore")
    values = np.asarray(rates)
    values = values if values.dtype == np.float32 else cast_rates(values)
    shape = len(values), math.prod(values.shape[1 : values.ndim - is_timed])
    if is_timed or not bin_shape:
        return values.reshape(*shape, *bin_shape)
    return np.broadcast_to(values.reshape(*shape, 1), (*shape, *bin_shape))

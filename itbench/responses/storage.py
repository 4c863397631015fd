"""Responses with their labels, as the netCDF files of a run."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from itbench.core.arrays import layered
from itbench.core.hashing import create_rng
from itbench.core.protocol import PROFILE_UNITS, PROTOCOL_VERSION
from itbench.errors import InputError, ModelError
from itbench.measures.arrays import IntArray
from itbench.models.adapter import LayerRates
from itbench.responses.encoding import decode_large_array, encode_large_arrays

MAX_VALUES = 400_000_000
"""Presentations times stored units, in one job or file: 1.6 GB as float32."""
_MIN_PEAK_EXPONENT = -40
_VARIABLE = "responses"
_TIME_COURSE_GROUP = "time_course"
_TIME_COURSE_ATTRIBUTE = "has_time_course"


def require_storable(presentations: int, units: int) -> None:
    if presentations * units > MAX_VALUES:
        raise ModelError(
            f"{units:,} units by {presentations:,} images is over the limit of {MAX_VALUES:,} "
            "stored values. Name fewer layers as IT, or give a fixed sample of their units."
        )


def convert_to_float32(origin: Path | str, layers: dict[str, NDArray[Any]]) -> LayerRates:
    """Cast finite rates to float32, first scaling by a power of two any that could underflow.

    No score depends on the unit of the rates. Layers share one factor; a layer that is negligible
    beside the others is raised further, and stays negligible.
    """
    peaks = {name: max(rates.max(), -rates.min()) for name, rates in layers.items()}
    if (peak := max(peaks.values())) > np.finfo(np.float32).max:
        raise InputError(
            f"{origin}: the rate {peak:g} is too large for float32. Rescale the rates."
        )
    exponent = int(np.frexp(peak)[1])
    shared_shift = -exponent if exponent < _MIN_PEAK_EXPONENT else 0
    converted = {}
    for name, rates in layers.items():
        shift = max(shared_shift, _MIN_PEAK_EXPONENT - int(np.frexp(peaks[name])[1]))
        converted[name] = np.asarray(np.ldexp(rates, shift) if shift else rates, np.float32)
    return converted


def select_stored_units(
    layers: Mapping[str, int], it_layers: list[str], all_layers: bool
) -> dict[str, Any]:
    """Select all units of the layers that stand for IT; with `all_layers`, a sample of others."""
    return {
        name: slice(None) if name in it_layers else sample_units(name, units, PROFILE_UNITS)
        for name, units in layers.items()
        if name in it_layers or all_layers
    }


def sample_units(layer: str, unit_count: int, sample_size: int) -> IntArray:
    """Return sorted indices, which depend only on the arguments."""
    return np.sort(create_rng("profile", layer).permutation(unit_count)[:sample_size])


def stack_phases(phases: Sequence[LayerRates]) -> LayerRates:
    """Concatenate rows. A layer may grow as it learns, so keep the units that every phase has."""
    if len(phases) == 1:
        return phases[0]
    counts = {name: min(phase[name].shape[1] for phase in phases) for name in phases[0]}
    return {name: np.vstack([phase[name][:, :n] for phase in phases]) for name, n in counts.items()}


def label_responses(
    layers: Mapping[str, NDArray[Any] | xr.DataArray],
    table: pd.DataFrame,
    description: Mapping[str, Any],
) -> xr.DataArray:
    """(presentation, neuroid) responses, with the table's columns as coordinates.

    `description` has model, control, seed, it_layers, and a `Condition.description`.
    """
    coords = {str(name): ("presentation", np.array(table[name].tolist())) for name in table}
    responses = layered(layers).assign_coords(coords).rename(_VARIABLE)
    described = {**description, "protocol_version": PROTOCOL_VERSION}
    return responses.assign_attrs(description=json.dumps(described))


def encode_responses(responses: xr.DataArray, time_course: xr.DataArray | None = None) -> bytes:
    """Return the file of `label_responses`' array, with `time_course` in a group."""
    if time_course is None:
        return encode_large_arrays({"/": responses})
    # A group cannot give one of its parent's dimensions another size.
    groups = {
        "/": responses.assign_attrs({_TIME_COURSE_ATTRIBUTE: 1}),
        f"/{_TIME_COURSE_GROUP}": time_course.rename(neuroid="sampled_neuroid"),
    }
    return encode_large_arrays(groups)


def decode_time_course(content: bytes, seed: int = 0) -> xr.DataArray:
    """Return the (presentation, neuroid, time_bin) array of a file that has a time course."""
    array = decode_large_array(content, _VARIABLE, _TIME_COURSE_GROUP)
    return _assign_seed(array.rename(sampled_neuroid="neuroid"), seed)


def has_time_course(responses: xr.DataArray) -> bool:
    """Return whether the file of `responses` has a time course."""
    return _TIME_COURSE_ATTRIBUTE in responses.attrs


def decode_responses(content: bytes, seed: int = 0) -> xr.DataArray:
    """Invert `encode_responses`. `seed` completes the description of a file that seeds share."""
    return _assign_seed(decode_large_array(content, _VARIABLE), seed)


def _assign_seed(array: xr.DataArray, seed: int) -> xr.DataArray:
    description = json.loads(array.attrs.get("description", "{}"))
    if description.get("seed", seed) is None:
        array.attrs["description"] = json.dumps(description | {"seed": seed})
    return array


def read_netcdf(path: Path) -> xr.DataArray:
    """Load one of a run's files; raise `InputError` if it is missing or damaged."""
    suffix = path.stem.rpartition("_")[2]  # the name of a file of responses ends in its seed
    try:
        # From memory, since HDF5 fails to open a path on a file system that refuses its flock.
        array = xr.load_dataarray(path.read_bytes(), engine="netcdf4")
        return _assign_seed(array, int(suffix) if suffix.isdecimal() else 0)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error

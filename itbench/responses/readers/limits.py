"""Bring the rates of a user's file into the range of float32."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itbench.errors import InputError
from itbench.models.adapter import LayerRates

_MIN_PEAK_EXPONENT = -40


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

"""The image controls."""

import hashlib
from functools import cache

import numpy as np
import xarray as xr
from numpy.typing import NDArray

import itbench

Array = NDArray[np.float32]

FREQUENCIES = (1 / 4, 1 / 8, 1 / 16, 1 / 32)
"""Filter centre frequencies, in cycles per pixel."""
ORIENTATION_COUNT = 4
GRID_SIDE = 16


def _average_blocks(maps: Array, side: int) -> Array:
    """Average the last two axes over a grid of `side` x `side` nearly equal blocks."""
    for axis in (-2, -1):
        starts, counts = _split_axis(maps.shape[axis], side)
        maps = np.add.reduceat(maps, starts, axis)
        maps /= counts.reshape(-1, *[1] * (-1 - axis))
    return maps


@cache
def _split_axis(length: int, side: int) -> tuple[NDArray[np.intp], Array]:
    starts = np.arange(side) * length // side
    return starts, np.maximum(np.diff(starts, append=length), 1).astype(np.float32)


class Pixels:
    """The image, block-averaged to 64 x 64."""

    def __init__(self, seed: int) -> None: ...

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        return itbench.layered({"image": _average_blocks(np.asarray(images), 64)})


class Gabor:
    """Complex cells: the modulus of a complex Gabor filter's output, averaged on a 16 x 16 grid."""

    def __init__(self, seed: int) -> None: ...

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        return itbench.layered({"V1": np.array([energy(image) for image in np.asarray(images)])})


def _to_opponent_channels(images: xr.DataArray) -> Array:
    """Return (image, channel, y, x) luma, red minus green and blue minus yellow, each in 0..1."""
    red, green, blue = np.moveaxis(np.asarray(images), -1, 0)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return np.stack([luma, (1 + red - green) / 2, (1 + blue - (red + green) / 2) / 2], axis=1)


class ColourPixels(Pixels):
    def respond(self, images: xr.DataArray) -> xr.DataArray:
        return itbench.layered({"image": _average_blocks(_to_opponent_channels(images), 64)})


class ColourGabor(Gabor):
    def respond(self, images: xr.DataArray) -> xr.DataArray:
        rates = [list(map(energy, channels)) for channels in _to_opponent_channels(images)]
        return itbench.layered({"V1": np.array(rates)})


class ColourHistogram:
    """The square root of each chromaticity's share of the pixels that are not grey."""

    def __init__(self, seed: int) -> None: ...

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        rates = []
        for _, red, blue in _to_opponent_channels(images[:, ::2, ::2]):
            counts = np.histogram2d(red.ravel(), blue.ravel(), 25, [(0, 1), (0, 1)])[0]
            counts[12, 12] = 0
            rates.append(np.sqrt(counts / max(counts.sum(), 1)))
        return itbench.layered({"colour": np.array(rates)})


def energy(image: Array) -> Array:
    """Return Gabor energy as (frequency, orientation, y, x), with periodic boundaries."""
    from scipy import fft

    spectrum = fft.fft2(image - image.mean(), norm="forward").ravel()
    bands = (
        fft.ifft2(spectrum[bins] * gain, norm="forward")
        for bins, gain in _build_filter_bank(*image.shape)
    )
    return np.array([_average_blocks(np.abs(band), GRID_SIDE) for band in bands])


@cache
def _build_filter_bank(height: int, width: int) -> list[tuple[NDArray[np.intp], Array]]:
    """Return the spectrum bin indices and gains of each frequency's oriented filters.

    Each filter is a Gaussian in the frequency domain, about one octave wide. Shifting its band to
    the origin preserves the modulus, so a small inverse transform suffices.
    """
    bank = []
    for frequency in FREQUENCIES:
        angles = np.pi * np.arange(ORIENTATION_COUNT)[:, None, None] / ORIENTATION_COUNT
        peak_y, peak_x = frequency * np.sin(angles), frequency * np.cos(angles)
        spans = [max(GRID_SIDE, round(2 * frequency * side)) for side in (height, width)]
        dy, dx = np.ix_(*(np.arange(span) - span // 2 for span in spans))
        y, x = np.rint(peak_y * height).astype(int) + dy, np.rint(peak_x * width).astype(int) + dx
        distance = (y / height - peak_y) ** 2 + (x / width - peak_x) ** 2
        gain = np.exp(-distance / (2 * (0.28 * frequency) ** 2)).astype(np.float32)
        bank.append((y % height * width + x % width, gain))
    return bank


class Noise:
    """Uniform random rates, seeded by `seed` and the SHA-256 of the image."""

    def __init__(self, seed: int, units: int) -> None:
        if not 1 <= units <= 1_000_000:
            raise itbench.InputError(f"noise: units must be from 1 to 1,000,000, not {units}.")
        self.seed, self.units = seed, units

    def respond(self, images: xr.DataArray) -> xr.DataArray:
        rates = []
        for image in np.asarray(images):
            key = int.from_bytes(hashlib.sha256(np.ascontiguousarray(image).data).digest())
            # Few distinct levels keep the stored responses small.
            rates.append(np.random.default_rng([self.seed, key]).integers(256, size=self.units))
        return itbench.layered({"random": np.array(rates) / 256})

"""Retinotopic maps, and the C stages' maximum over them.

Every map is a square grid centred on the image's centre. Positions are in pixels of the frame.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from itbench_hmax.architecture import Band
from itbench_hmax.kernels import FloatArray, IndexArray
from itbench_hmax.kernels.filtering import pool_maxima

# A cell within this fraction of the cell spacing of a boundary counts as inside it.
BOUNDARY_TOLERANCE = 0.001


@dataclass(frozen=True)
class Grid:
    """A square grid of `side` x `side` cells, `spacing` frame pixels apart."""

    side: int
    spacing: float

    def compute_positions(self) -> NDArray[np.float64]:
        return (np.arange(self.side) - (self.side - 1) / 2) * self.spacing

    def to_index(self, position: ArrayLike) -> NDArray[np.float64]:
        """Return the fractional cell index of each position."""
        return np.asarray(np.divide(position, self.spacing) + (self.side - 1) / 2)

    def find_index_ranges(
        self, position: ArrayLike, radius: float
    ) -> tuple[IndexArray, IndexArray]:
        """Return the start and stop indices of the cells within `radius` of each position."""
        index, cells = self.to_index(position), radius / self.spacing + BOUNDARY_TOLERANCE
        start, stop = np.clip([np.ceil(index - cells), np.floor(index + cells) + 1], 0, self.side)
        return start.astype(np.intp), stop.astype(np.intp)

    def make_window_grid(self, window: int, step: int = 1) -> "Grid":
        """Return the centred grid of the windows that fit entirely, `step` cells apart."""
        margin = self.side - window
        if margin % 2 == 0:
            side = 2 * (margin // (2 * step)) + 1
        else:
            side = 2 * ((margin - step) // (2 * step)) + 2
        return Grid(max(side, 0), self.spacing * step)


@dataclass(frozen=True)
class Level:
    """One scale of a stage."""

    grid: Grid
    values: FloatArray
    """(channel, row, column); NaN is missing. An S stage's rows are wider than `grid.side`."""


def pool_levels(levels: Sequence[Level], band: Band) -> Level:
    """Return each channel's non-NaN maximum over the band's levels and windows."""
    band_levels = [levels[index] for index in band.levels]
    grid, index_ranges = _compute_pooling_ranges(tuple(level.grid for level in band_levels), band)
    out = np.full((len(band_levels[0].values), grid.side, grid.side), -np.inf, np.float32)
    for level, (starts, stops) in zip(band_levels, index_ranges, strict=True):
        pool_maxima(level.values, starts, stops, out)
    out[out == -np.inf] = np.nan
    return Level(grid, out)


@cache
def _compute_pooling_ranges(
    grids: tuple[Grid, ...], band: Band
) -> tuple[Grid, list[tuple[IndexArray, IndexArray]]]:
    pooled = grids[0].make_window_grid(band.window, band.step)
    radius = band.window * grids[0].spacing / 2
    return pooled, [grid.find_index_ranges(pooled.compute_positions(), radius) for grid in grids]

"""S stages, each fused with the following C stage.

A Gaussian is maximal at the minimum distance, so distances are pooled before the exponential is
applied.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from itbench_hmax.architecture import Band
from itbench_hmax.kernels import FloatArray, IndexArray
from itbench_hmax.kernels.distances import (
    compute_dense_scores,
    compute_distance_maps,
    update_global_minima,
    update_local_minima,
)
from itbench_hmax.maps import Grid, Level, pool_levels
from itbench_hmax.patches import Patches

# The number of patches whose full S maps are in memory at once.
PATCH_CHUNK_SIZE = 16


@dataclass(frozen=True)
class BestMatchLayer:
    """A layer with one unit per patch, whose rate is the patch's best match."""

    dictionary: Sequence[Patches]
    search_radius: float | None = None
    """If set, limits the search to this distance and one level from the patch's origin."""
    _boxes: dict[tuple[int, int], IndexArray] = field(default_factory=dict, init=False, repr=False)

    def __call__(self, levels: Sequence[Level]) -> FloatArray:
        """Return the units' rates; NaN for a patch with no valid position."""
        rates = []
        for patches in self.dictionary:
            distances = self._compute_min_distances(patches, levels)
            distances[distances == np.inf] = np.nan
            rates.append(np.exp(-patches.gains * distances))
        return np.concatenate(rates)

    def _compute_min_distances(self, patches: Patches, levels: Sequence[Level]) -> FloatArray:
        levels = [level for level in levels if level.grid.side >= patches.side]
        if patches.channels is None:
            return _compute_dense_min_distances(patches, levels)
        best = np.full(len(patches.values), np.inf, np.float32)
        for index, level in enumerate(levels):
            inputs = level.values, patches.get_offsets(level.grid.side), patches.values
            if self.search_radius is None:
                update_global_minima(*inputs, patches.side, best)
            else:
                key = patches.side, index
                if key not in self._boxes:
                    self._boxes[key] = _compute_search_boxes(
                        patches, index, level.grid, self.search_radius
                    )
                update_local_minima(*inputs, self._boxes[key], best)
        return best


def _compute_search_boxes(
    patches: Patches, level: int, grid: Grid, search_radius: float
) -> IndexArray:
    """Return each patch's search box on `level`, for `update_local_minima`."""
    (patch_indices,) = np.nonzero(np.abs(patches.origins[:, 0] - level) <= 1)
    start, stop = grid.make_window_grid(patches.side).find_index_ranges(
        patches.origins[patch_indices, 1:], search_radius
    )
    return np.column_stack(
        [patch_indices, start[:, 0], stop[:, 0] - 1, start[:, 1], stop[:, 1] - 1]
    )


def _compute_dense_min_distances(patches: Patches, levels: Sequence[Level]) -> FloatArray:
    """Use ||x - P||^2 = ||P||^2 - 2 (x.P - ||x||^2 / 2)."""
    cells = np.concatenate([level.values.transpose(1, 2, 0).ravel() for level in levels])
    windows = _list_windows(tuple(level.values.shape for level in levels), patches.side)
    scores = compute_dense_scores(cells, windows, patches.side, patches.panels)
    return np.asarray(np.maximum(patches.squared_norms - 2 * scores[: len(patches.values)], 0))


@lru_cache(maxsize=64)
def _list_windows(shapes: tuple[tuple[int, ...], ...], side: int) -> IndexArray:
    """Return the `windows` of `compute_dense_scores`, repeating some to fill a block."""
    windows, start = [], 0
    for channel_count, height, width in shapes:
        windows += [
            (start + (row * width + column) * channel_count, width * channel_count)
            for row, column in np.ndindex(height - side + 1, width - side + 1)
        ]
        start += channel_count * height * width
    return np.array(windows + windows[-1:] * (-len(windows) % 6))


def compute_pooled_maps(
    patches: Patches, levels: Sequence[Level], bands: Sequence[Band]
) -> list[Level]:
    """Return one map per sparse patch: its best match in each window of `bands`."""
    chunks = []
    for start in range(0, len(patches.values), PATCH_CHUNK_SIZE):
        selection = slice(start, start + PATCH_CHUNK_SIZE)
        matches = []
        for level in levels:
            offsets, values = (
                patches.get_offsets(level.grid.side)[selection],
                patches.values[selection],
            )
            distances = compute_distance_maps(level.values, offsets, values, patches.side)
            distances *= -1
            matches.append(Level(level.grid.make_window_grid(patches.side), distances))
        chunks.append([pool_levels(matches, band) for band in bands])
    gains = patches.gains[:, None, None]
    return [
        Level(parts[0].grid, np.exp(gains * np.concatenate([part.values for part in parts])))
        for parts in zip(*chunks, strict=True)
    ]

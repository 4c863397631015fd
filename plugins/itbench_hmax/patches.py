"""Templates (patches) of the higher S stages, and their imprinting from images."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

import itbench
from itbench_hmax.architecture import ImprintedStage
from itbench_hmax.kernels import PATCH_LANES, FloatArray, IndexArray
from itbench_hmax.maps import Level

Origins = NDArray[np.float64]

# The lower bound on a patch's squared norm when it normalises the distance.
MIN_SQUARED_NORM = 1e-8


@dataclass(frozen=True)
class Patches:
    """Templates of equal side. Each responds with exp(-gain * squared distance)."""

    side: int
    values: FloatArray
    """(patch, afferent)."""
    gains: FloatArray
    channels: IndexArray | None
    """(patch, afferent). None: dense, with the afferents in (row, column, channel) order."""
    origins: Origins
    """(patch, 3): the source level index, and the y and x of the patch's centre."""
    stride: int = 1
    """The spacing of a sparse patch's afferents, in cells."""
    _offsets: dict[int, IndexArray] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def squared_norms(self) -> FloatArray:
        return np.asarray(np.vecdot(self.values, self.values))

    @cached_property
    def panels(self) -> FloatArray:
        """`values` as (panel, afferent, patch), with zero patches to fill the last panel."""
        padded = np.pad(self.values, ((0, -len(self.values) % PATCH_LANES), (0, 0)))
        return np.ascontiguousarray(padded.reshape(-1, PATCH_LANES, padded.shape[1]).swapaxes(1, 2))

    def get_offsets(self, width: int) -> IndexArray:
        """Return the afferents' offsets from the patch corner in a flattened map of `width`."""
        if width not in self._offsets:
            cells = _compute_cell_offsets(self.side, width, self.stride)
            self._offsets[width] = np.asarray(self.channels) * width**2 + cells
        return self._offsets[width]

    def select_patches(self, selection: IndexArray) -> "Patches":
        return replace(
            self,
            values=self.values[selection],
            gains=self.gains[selection],
            channels=np.asarray(self.channels)[selection],
            origins=self.origins[selection],
        )


def _compute_cell_offsets(side: int, width: int, stride: int = 1) -> IndexArray:
    """Return the offsets of a patch's cells from its corner, in one flattened channel."""
    steps = np.arange(0, side, stride)
    return np.add.outer(steps * width, steps).ravel()


def build_patches(
    stage: ImprintedStage,
    side: int,
    values: FloatArray,
    channels: IndexArray | None,
    origins: Origins,
) -> Patches:
    """Return `Patches` with gains derived from the stage's tuning width."""
    variance = np.full(len(values), (stage.sigma * side / stage.sides[0]) ** 2)
    if stage.relative:
        variance *= np.maximum(np.vecdot(values, values), MIN_SQUARED_NORM)
    gains = (0.5 / variance).astype(np.float32)
    return Patches(side, values, gains, channels, origins)


def build_orientation_patches(orientations: int) -> Patches:
    """Return every assignment of orientations to 2 x 2 non-overlapping cells."""
    channels = np.array(list(product(range(orientations), repeat=4)))
    values, gains = np.ones(channels.shape, np.float32), np.full(len(channels), 0.5, np.float32)
    return Patches(3, values, gains, channels, np.zeros((len(channels), 3)), stride=2)


def imprint_patches(
    stage: ImprintedStage, inputs: Iterable[tuple[Sequence[Level], int]], rng: np.random.Generator
) -> list[Patches]:
    """Sample patches from each (levels, quota) input, and return them by increasing side.

    Sampling is uniform over valid (side, level, position), so small patches are more frequent.
    """
    samples_by_side: dict[int, list[tuple[FloatArray, IndexArray, Origins]]] = {
        side: [] for side in stage.sides
    }
    for levels, quota in inputs:
        side_level_pairs = list(product(stage.sides, range(len(levels))))
        corners = [_find_valid_corners(levels[index], side) for side, index in side_level_pairs]
        corner_counts = np.array([len(level_corners) for level_corners in corners])
        if not corner_counts.any():
            raise itbench.InputError(
                "HMAX cannot learn from these images: they are too small or too narrow to hold "
                f"a patch of {stage.sides[0]} x {stage.sides[0]} cells. Pad them towards a square."
            )
        sample_counts = rng.multinomial(quota, corner_counts / corner_counts.sum())
        for (side, index), level_corners, sample_count in zip(
            side_level_pairs, corners, sample_counts, strict=True
        ):
            if sample_count:
                selection = rng.choice(level_corners, sample_count)
                samples_by_side[side].append(
                    _extract_patches(levels[index], index, side, selection, stage.sparse)
                )
    dictionary = []
    for side, parts in samples_by_side.items():
        if parts:
            values, channels, origins = map(np.concatenate, zip(*parts, strict=True))
            dictionary.append(
                build_patches(stage, side, values, channels if stage.sparse else None, origins)
            )
    return dictionary


def _find_valid_corners(level: Level, side: int) -> IndexArray:
    """Return (position, 2) corners of NaN-free windows; the valid region is a rectangle."""
    is_valid = ~np.isnan(level.values[0])
    position_count = level.grid.make_window_grid(side).side
    return np.argwhere(
        is_valid[:position_count, :position_count] & is_valid[side - 1 :, side - 1 :]
    )


def _extract_patches(
    level: Level, index: int, side: int, corners: IndexArray, sparse: bool
) -> tuple[FloatArray, IndexArray, Origins]:
    """Return the values, strongest channels and origins of the patches at `corners`."""
    width = level.values.shape[2]
    cells = level.values.reshape(len(level.values), -1)
    indices = np.add.outer(corners @ (width, 1), _compute_cell_offsets(side, width))
    blocks = cells.take(indices, axis=1).transpose(1, 2, 0)
    values = blocks.max(axis=2) if sparse else blocks.reshape(len(corners), -1)
    origins = np.full((len(corners), 3), float(index))
    origins[:, 1:] = level.grid.make_window_grid(side).compute_positions()[corners]
    return values, blocks.argmax(axis=2), origins

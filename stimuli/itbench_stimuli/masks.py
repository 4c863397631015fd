"""Feathered masks for faces: an irregular oval, and four round parts on a grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itbench_stimuli.images import GREY
from itbench_stimuli.noise_backgrounds import quantise_levels
from itbench_stimuli.source import Pixels
from itbench_stimuli.transforms import compute_quadrant_slices, find_bounding_box

Opacity = NDArray[np.float32]
Sprite = tuple[Pixels, Opacity]
"""An object on mid-grey, and the fraction of each pixel that it covers."""

_FEATHER_WIDTH = 0.25
"""The fraction of a mask's radius over which it falls from 1 to 0."""
_HARMONICS = np.arange(2, 7)
_MAX_INDENTATION = 0.2
_ANGLES = np.linspace(0, 2 * np.pi, 256, endpoint=False)


def mask_with_oval(sprite: Sprite, rng: np.random.Generator) -> Sprite:
    """Keep a random oval inside the bounding box, so that no straight edge locates a photograph."""
    image, opacity = sprite
    box = find_bounding_box(opacity > 0)
    y, x = _compute_coordinates(opacity[box].shape)
    phases = rng.uniform(0, 2 * np.pi, (len(_HARMONICS), 1))
    waves = (rng.random(len(_HARMONICS)) / _HARMONICS) @ np.cos(
        np.outer(_HARMONICS, _ANGLES) + phases
    )
    radii = 1 - _MAX_INDENTATION * (waves - waves.min()) / np.ptp(waves)
    outline = np.interp(np.arctan2(y, x), _ANGLES, radii, period=2 * np.pi)
    mask = np.zeros_like(opacity)
    mask[box] = _compute_feathered_disc(np.hypot(y, x) / outline)
    return quantise_levels(GREY + mask * (image - np.float32(GREY))), mask * opacity


def arrange_parts(sprite: Sprite, order: Sequence[int]) -> Sprite:
    """Cut a round part from each quadrant of the bounding box; part `order[i]` moves to index i.

    Quadrants are indexed in row-major order. Every order has the same pixels and the same edges.
    """
    image, opacity = sprite
    quadrants = compute_quadrant_slices(opacity > 0)
    mask = _compute_feathered_disc(np.hypot(*_compute_coordinates(opacity[quadrants[0]].shape)))
    deviations, result_opacity = np.zeros((2, *image.shape), np.float32)
    for target, index in zip(quadrants, order, strict=True):
        deviations[target] = mask * (image[quadrants[index]] - np.float32(GREY))
        result_opacity[target] = mask * opacity[quadrants[index]]
    return quantise_levels(GREY + deviations), result_opacity


def _compute_coordinates(shape: tuple[int, ...]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the column y and the row x of pixel centres, in a box that spans -1 to 1."""
    y, x = ((2 * np.arange(side, dtype=np.float32) + 1) / side - 1 for side in shape)
    return y[:, None], x


def _compute_feathered_disc(radius: NDArray[np.floating]) -> Opacity:
    ramp = ((1 - radius) / _FEATHER_WIDTH).clip(0, 1)
    return np.asarray(ramp * ramp * (3 - 2 * ramp), np.float32)

"""Draw frames: a 1/f background from a bank of noise fields, and a procedural object over it."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from itbench_stimuli.images import SIZE
from itbench_stimuli.noise_backgrounds import BACKGROUND_SD, generate_noise_field
from itbench_stimuli.procedural.kernels import draw_parts, mix_noise_fields
from itbench_stimuli.procedural.objects import (
    Parts,
    build_rotation,
    compute_half_extents,
    rotate_parts,
)
from itbench_stimuli.procedural.poses import Pose
from itbench_stimuli.source import Pixels

LIGHT_ELEVATION = 30.0
_PATTERN_RAMP_WIDTH = 1.5  # pixels
_BANK_SIZE = 64
_BANK_SEED = 0x1F_BA_4C
_STEPS_PER_LEVEL = 16

# The constants of one part in one frame.
_RAY_DTYPE = np.dtype(
    [
        # The affine map from (column, row, depth) to local coordinates.
        ("to_local", "f8", (3, 4)),
        ("inverse_direction", "f8", 3),
        ("inverse_size", "f8", 3),
        # Unit vectors along the part's axes.
        ("light", "f8", 3),
        ("halfway", "f8", 3),
        # Pixel bounds: left, top, right, bottom; the last two are exclusive.
        ("bounds", "i8", 4),
        # Slopes of the ramps that anti-alias the pattern and the band.
        ("pattern_gain", "f8"),
        ("band_gain", "f8"),
        ("is_box", "?"),
        ("profile", "f8", 3),
    ],
    align=True,
)


def render_object(parts: Parts, poses: Sequence[Pose], elevation: float, frames: Pixels) -> None:
    """Draw `parts` in place over each 256 x 256 frame, viewed from `elevation` degrees above."""
    yaw, roll, dx, dy, scale, contrast, light_azimuth = np.array(poses, float).T
    view = build_rotation(2, roll) @ build_rotation(0, elevation) @ build_rotation(1, yaw)
    posed = rotate_parts(parts, view)
    pixel_size = 2 / (SIZE * scale[:, None])
    origin = np.stack([dx + (SIZE - 1) / 2, dy + (SIZE - 1) / 2, np.zeros_like(dx)], axis=1)
    # Rows run down and depth runs away from the camera; all three are measured in pixels.
    pixel_steps = pixel_size[..., None] * np.array([1, -1, -1])
    centers = origin[:, None] + posed["center"] / pixel_steps

    rays = np.empty(posed.shape, _RAY_DTYPE)
    rays["is_box"], rays["profile"] = parts["is_box"], parts["profile"]
    rays["inverse_size"] = 1 / parts["half_size"]
    rays["pattern_gain"] = 1 / (_PATTERN_RAMP_WIDTH * parts["pattern_gradient"] * pixel_size)
    rays["band_gain"] = parts["half_size"][:, 1] / pixel_size
    linear = posed["rotation"].mT * rays["inverse_size"][..., None] * pixel_steps[:, None]
    rays["to_local"] = np.concatenate([linear, -linear @ centers[..., None]], axis=-1)
    direction = linear[..., 2]
    rays["inverse_direction"] = 1 / np.where(np.abs(direction) < 1e-12, 1e-12, direction)
    light = build_rotation(1, light_azimuth) @ build_rotation(0, -LIGHT_ELEVATION)[:, 2]
    halfway = light + np.array([0, 0, 1])
    halfway /= np.linalg.norm(halfway, axis=1, keepdims=True)
    for name, vector in (("light", light), ("halfway", halfway)):
        rays[name] = np.einsum("fi,fpij->fpj", vector, posed["rotation"])
    extents = compute_half_extents(posed)[..., :2] / pixel_size[..., None]
    bounds = np.concatenate([centers[..., :2] - extents, centers[..., :2] + extents + 2], axis=-1)
    rays["bounds"] = bounds.clip(0, SIZE)
    for frame_rays, frame_contrast, frame in zip(rays, contrast, frames, strict=True):
        draw_parts(parts, frame_rays, frame_contrast, frame)


@cache
def _generate_bank_field(index: int) -> NDArray[np.int16]:
    """Return a fixed-point field, tiled horizontally so that a cyclic shift is two slices."""
    field = generate_noise_field(np.random.default_rng([_BANK_SEED, index]))
    return np.tile(np.rint(_STEPS_PER_LEVEL * field).astype(np.int16), 2)


def _shift_bank_field(index: int, row: int, column: int) -> NDArray[np.int16]:
    field = _generate_bank_field(index)[:, column : column + SIZE]
    return np.concatenate([field[row:], field[:row]]).reshape(-1)


def fill_background(rng: np.random.Generator, frame: Pixels) -> None:
    """Fill the contiguous `frame` with the difference of two cyclically shifted bank fields.

    The result has the spectrum, mean and sd of `generate_noise_background`.
    """
    index, offset, *shifts = rng.integers(
        (0, 1, 0, 0, 0, 0), [_BANK_SIZE] * 2 + [SIZE] * 4
    ).tolist()
    first = _shift_bank_field(index, *shifts[:2])
    second = _shift_bank_field((index + offset) % _BANK_SIZE, *shifts[2:])
    mix_noise_fields(first, second, BACKGROUND_SD, frame.reshape(-1))

"""Sample the geometry and surfaces of a procedural object.

An object is a structured array of 1 to 5 parts, with x to the right, y up and z toward the camera.
Its longer side spans about -1 to 1. Every part is a solid, so no object is a cup.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_PART_COUNT = 5
WAVE_COUNT = 4

PART_DTYPE = np.dtype(
    [
        ("center", "f8", 3),
        # The columns are the part's axes; local coordinates run from -1 to 1 along each.
        ("rotation", "f8", (3, 3)),
        ("half_size", "f8", 3),
        ("is_box", "?"),
        # Any other part is the solid of revolution x^2 + z^2 <= a + b y + c y^2, |y| <= 1.
        ("profile", "f8", 3),
        # The pattern is 1 where the sum of the waves exceeds `threshold`, within `band` in local y.
        # Each wave is (frequency x, y, z in cycles per local unit, phase in cycles, amplitude).
        ("waves", "f8", (WAVE_COUNT, 5)),
        ("threshold", "f8"),
        ("band", "f8", 2),
        # The RMS gradient of the sum of the waves, per object unit.
        ("pattern_gradient", "f8"),
        # Albedo outside the band, and within it at pattern 0 and pattern 1.
        ("albedos", "f8", 3),
        ("gloss", "f8"),
    ],
    align=True,
)
Parts = NDArray[np.void]
Matrix = NDArray[np.float64]

ELLIPSOID_PROFILE = (1.0, 0.0, -1.0)


def build_rotation(axis: int, degrees: float | Matrix) -> Matrix:
    """Return the right-handed rotation by `degrees` about coordinate `axis` (0, 1 or 2)."""
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.zeros((*cosine.shape, 3, 3))
    matrix[..., axis, axis] = 1
    matrix[..., first, first] = matrix[..., second, second] = cosine
    matrix[..., second, first], matrix[..., first, second] = sine, -sine
    return np.asarray(matrix)


def compute_half_extents(parts: Parts) -> Matrix:
    """Return the half sides, (..., axis), of an axis-aligned bounding box of each part."""
    axes = np.abs(parts["rotation"] * parts["half_size"][..., None, :])
    cylinder = axes[..., 1] + np.hypot(axes[..., 0], axes[..., 2])
    ellipsoid = np.sqrt(np.square(axes).sum(axis=-1))
    is_ellipsoid = parts["profile"][..., 2:] == ELLIPSOID_PROFILE[2]
    revolved = np.where(is_ellipsoid, ellipsoid, cylinder)
    return np.asarray(np.where(parts["is_box"][..., None], axes.sum(axis=-1), revolved))


def rotate_parts(parts: Parts, rotation: Matrix) -> Parts:
    """Return a copy of `parts`, rotated about the origin, for each matrix in `rotation`."""
    rotated = np.empty((*rotation.shape[:-2], len(parts)), PART_DTYPE)
    rotated[:] = parts
    rotated["center"] = parts["center"] @ rotation.mT
    rotated["rotation"] = rotation[..., None, :, :] @ parts["rotation"]
    return rotated


def sample_object(rng: np.random.Generator) -> Parts:
    """Return a connected object: an upright body, with stacked, protruding or mirrored parts."""
    parts = np.zeros(1 + int(MAX_PART_COUNT * rng.random() ** 0.8), PART_DTYPE)
    mirror = np.array([-1.0, 1.0, 1.0])
    stack_ends = {1: 0, -1: 0}
    can_mirror = False
    for index, part in enumerate(parts):
        if can_mirror and rng.random() < 0.5:
            parts[index] = parts[index - 1]
            part["center"] *= mirror
            part["rotation"] *= mirror[:, None]
            can_mirror = False
            continue
        _sample_shape(rng, part)
        can_mirror = index > 0 and rng.random() < 0.6
        if index == 0:
            part["half_size"] = 0.3 + 0.7 * rng.random(3)
            if not part["is_box"] and rng.random() < 0.6:
                part["half_size"][2] = part["half_size"][0]
        elif can_mirror:
            _attach_protruding_part(rng, part, parts[int(index * rng.random() ** 3)])
        else:
            direction = 1 if rng.random() < 0.7 else -1
            _attach_stacked_part(rng, part, parts[stack_ends[direction]], direction)
            stack_ends[direction] = index
        _sample_surface(rng, part)
        if index > 0 and rng.random() < 0.35:
            part["albedos"] = parts[0]["albedos"]
    parts = rotate_parts(parts, build_rotation(1, rng.uniform(-60, 60)))
    _normalise_size(parts, rng.uniform(0.85, 1))
    return parts


def _sample_shape(rng: np.random.Generator, part: Any) -> None:
    """Set `part` to a box, ellipsoid, cylinder, truncated cone, barrel or hyperboloid."""
    kind, amount, side = rng.random(3).tolist()
    part["rotation"] = np.eye(3)
    if kind < 0.27:
        part["is_box"] = True
    elif kind < 0.57:
        part["profile"] = ELLIPSOID_PROFILE
    elif kind < 0.72:
        part["profile"] = (1, 0, 0)
    elif kind < 0.86:
        taper = 0.1 + 0.3 * amount
        slope = math.copysign(taper, side - 0.6)
        part["profile"] = ((1 - taper) ** 2, 2 * (1 - taper) * slope, slope**2)
    elif kind < 0.95:
        part["profile"] = (1, 0, -0.3 - 0.5 * amount)
    else:
        part["profile"] = (0.2 + 0.4 * amount, 0, 0.8 - 0.4 * amount)


def _attach_stacked_part(rng: np.random.Generator, part: Any, parent: Any, direction: int) -> None:
    """Put `part` on the axis of `parent`, above it (`direction` 1) or below it (-1)."""
    part["half_size"] = parent["half_size"] * rng.uniform(0.3, 1.15)
    part["half_size"][1] = rng.uniform(0.08, 0.5)
    part["center"] = parent["center"]
    part["center"][1] += direction * (0.9 * parent["half_size"][1] + 0.6 * part["half_size"][1])


def _attach_protruding_part(rng: np.random.Generator, part: Any, parent: Any) -> None:
    """Make `part` extend from a point inside `parent`, like a limb, spout or wheel."""
    part["half_size"] = rng.uniform(0.08, 0.36) * rng.uniform(0.7, 1.4, 3)
    part["half_size"][1] = rng.uniform(0.25, 0.7)
    tilt = 90 * int(rng.integers(1, 3)) if rng.random() < 0.3 else rng.uniform(20, 170)
    part["rotation"] = build_rotation(1, rng.uniform(-90, 90)) @ build_rotation(2, tilt)
    axis = part["rotation"][:, 1]
    local_anchor = (0.3 * axis[0], rng.uniform(-0.7, 0.7), 0.3 * axis[2])
    anchor = parent["center"] + parent["rotation"] @ (parent["half_size"] * local_anchor)
    part["center"] = anchor + 0.98 * part["half_size"][1] * axis


def _sample_surface(rng: np.random.Generator, part: Any) -> None:
    """Set `part` to a plain, striped, chequered or blotched surface, or a printed label."""
    kind, has_band, gloss, fineness = rng.random(4).tolist()
    albedos = 0.08 + 0.92 * rng.random(3)
    albedos[2] = 0.08 + (albedos[1] - 0.08 + rng.uniform(0.2, 0.72)) % 0.92
    part["albedos"] = albedos
    part["gloss"] = max(0, gloss - 0.45)
    if kind < 0.3:
        part["band"] = (2, 2)
        part["pattern_gradient"] = 1
        return
    part["band"] = (rng.uniform(-0.8, -0.1), rng.uniform(0.1, 0.8)) if has_band < 0.4 else (-2, 2)
    frequencies = rng.standard_normal((WAVE_COUNT, 3))
    amplitudes = np.array([1, 0.8, 0.6, 0.35])
    if kind < 0.5:
        frequencies[:3] = np.roll(np.eye(3), int(rng.random() < 0.6), axis=1) * 1.5
        amplitudes[:] = (1, 0, 0, 0) if kind < 0.43 else (1, 1, 1, 0)
    else:
        frequencies *= np.array([[0.6], [0.8], [1.2], [2.2]])
    frequencies *= 0.5 * 7**fineness
    waves = part["waves"]
    waves[:, :3] = frequencies * part["half_size"]
    waves[:, 3] = rng.random(WAVE_COUNT)
    waves[:, 4] = amplitudes
    part["threshold"] = rng.uniform(0, 0.85)
    # Some patterns are gradual, like wood grain or fur.
    blur = 8 if rng.random() < 0.2 else 1
    gradients = 2 * np.pi * frequencies * amplitudes[:, None]
    part["pattern_gradient"] = blur * math.sqrt(np.square(gradients).sum() / 2)


def _normalise_size(parts: Parts, half_side: float) -> None:
    """Centre `parts` in place, and scale the longer of width and height to 2 * `half_side`."""
    extents = compute_half_extents(parts)
    lower, upper = (parts["center"] - extents).min(axis=0), (parts["center"] + extents).max(axis=0)
    factor = 2 * half_side / (upper - lower)[:2].max()
    parts["center"] = (parts["center"] - (lower + upper) / 2) * factor
    parts["half_size"] *= factor
    parts["pattern_gradient"] /= factor

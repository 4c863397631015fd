"""Cups without lettering, which differ in profile, relief, base and handle."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from itbench_stimuli.render.shapes import Array, Part, make_revolved_solid, make_tube

_ALBEDO = 0.8
_WALL_THICKNESS = 0.07
# Radii at five equally spaced heights, from the base to the rim.
_PROFILES = {
    "cylinder": (0.95, 0.95, 0.95, 0.95, 0.95),
    "cone": (0.58, 0.75, 0.92, 1.08, 1.25),
    "inverted cone": (1.18, 1.06, 0.94, 0.82, 0.7),
    "barrel": (0.62, 1.02, 1.14, 1.02, 0.68),
    "bowl": (0.4, 0.9, 1.1, 1.17, 1.18),
    "hourglass": (1.1, 0.86, 0.76, 0.86, 1.15),
    "pear": (0.75, 1.18, 1.02, 0.7, 0.88),
    "tulip": (0.45, 0.88, 0.9, 0.92, 1.3),
}
# Paths of (distance from the wall, relative height), and the tube's radius.
_HANDLES = {
    "loop": ([(0, 0.85), (0.45, 0.83), (0.65, 0.52), (0.45, 0.22), (0, 0.18)], 0.12),
    "ring": ([(0, 0.8), (0.27, 0.86), (0.47, 0.68), (0.3, 0.5), (0, 0.52)], 0.09),
    "ear": ([(0, 0.8), (0.35, 0.98), (0.62, 0.82), (0.4, 0.48), (0, 0.25)], 0.055),
    "hook": ([(0, 0.85), (0.35, 0.86), (0.52, 0.7), (0.52, 0.45), (0.6, 0.25)], 0.1),
}
# Profiles of (radius, height) below the body, whose base is at height 0.
_BASES = {
    "flat": [],
    "foot": [(0, -0.22), (0.72, -0.22), (0.68, -0.12), (0.4, 0.02), (0, 0.02)],
    "stem": [(0, -0.55), (0.7, -0.55), (0.66, -0.48), (0.17, -0.36), (0.17, -0.1), (0.4, 0.02)],
    "saucer": [(0, -0.12), (0.8, -0.12), (1.5, 0.1), (1.5, 0.16), (0.8, 0), (0, 0)],
}
_RELIEFS = ("smooth", "flutes", "rings", "facets")
_HEIGHTS = (1.6, 1.85, 2.1, 2.35)


@dataclass(frozen=True)
class CupDesign:
    """The height of a cup's body, in units of its mean radius, and the names of its features."""

    profile: str
    relief: str
    base: str
    handle: str
    height: float


def list_cup_designs(relief_offset: int) -> list[CupDesign]:
    """Return 16 designs in which the values of each feature are equally frequent.

    Two cups share at most one of relief, base and handle, and none if they share a profile. Lists
    whose `relief_offset` is 0 and 1 have no profile with the same relief or base.
    """
    designs = []
    for index, profile in enumerate(2 * list(_PROFILES)):
        row, column = divmod(index, 4)
        relief, base = column ^ row ^ relief_offset, column ^ (0, 2, 3, 1)[row] ^ 2 * relief_offset
        handle = list(_HANDLES)[column ^ (0, 3, 1, 2)[row] ^ 3 * relief_offset]
        height = _HEIGHTS[row ^ relief_offset]
        designs.append(CupDesign(profile, _RELIEFS[relief], list(_BASES)[base], handle, height))
    return designs


def build_blank_cup(design: CupDesign) -> list[Part]:
    compute_radius = PchipInterpolator(np.linspace(0, 1, 5), _PROFILES[design.profile])
    outside = [(float(compute_radius(up)), up * design.height) for up in np.linspace(0, 1, 60)]
    inside = [(radius - _WALL_THICKNESS, height) for radius, height in outside[:30:-1]]
    body = make_revolved_solid([(0, 0), *outside, *inside, (0, inside[-1][1])], _ALBEDO)
    scale = _compute_relief_scale(design.relief, body.points)
    points = body.points * np.stack([scale, np.ones_like(scale), scale], axis=-1)
    path, tube_radius = _HANDLES[design.handle]
    spine = [(float(compute_radius(up)) + out - 0.02, up * design.height, 0) for out, up in path]
    parts = [replace(body, points=points), make_tube(spine, tube_radius, _ALBEDO)]
    if base_profile := _BASES[design.base]:
        parts.append(make_revolved_solid(base_profile, _ALBEDO))
    return parts


def _compute_relief_scale(relief: str, points: Array) -> Array:
    """Return the factor by which `relief` scales the radius at each of `points`."""
    x, y, z = np.moveaxis(points, -1, 0)
    azimuths = np.arctan2(x, z)
    scales = {
        "smooth": np.ones_like(y),
        "flutes": 1 + 0.03 * np.cos(16 * azimuths),
        "rings": 1 + 0.03 * np.cos(17 * y),
        "facets": 0.95 / np.cos(azimuths % (np.pi / 4) - np.pi / 8),
    }
    return np.asarray(scales[relief])

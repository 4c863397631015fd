"""Random hats, beer mugs, bottles and saucepans, with clutter from one distribution."""

import numpy as np

from itbench_stimuli.render.cups import Vessel
from itbench_stimuli.render.shapes import (
    PaintMask,
    Part,
    is_between,
    make_box,
    make_cylinder,
    make_ellipsoid,
    make_revolved_solid,
    make_stripe_mask,
    make_tube,
)


def build_hat(rng: np.random.Generator) -> list[Part]:
    """Return a random hat, such as a bowler, top hat, cowboy hat or cap."""
    base_albedo, trim_albedo = _sample_albedos(rng)
    height, taper, dome = rng.uniform([0.6, -0.15, 2], [1.6, 0.3, 9])
    heights = np.sin(np.linspace(0, np.pi / 2, 40))
    wall = [(0.75 * (1 - taper * up) * (1 - up**dome) ** (1 / dome), up * height) for up in heights]
    crown = make_revolved_solid([(0, 0), *wall], base_albedo)
    if rng.random() < 0.4:
        crown = crown.add_paint((base_albedo + trim_albedo) / 2, _sample_pattern(rng))
    band = rng.uniform(0.12, 0.35)
    crown = crown.add_paint(trim_albedo, lambda x, y, z: y < band)
    x, y, z = np.moveaxis(crown.points, -1, 0)
    dent = rng.choice([0, 0.25]) * np.exp(-((z / 0.25) ** 2)) * (y / height) ** 4
    crown = Part(
        np.stack([x, y - dent, z], axis=-1), crown.rest_points, base_albedo, crown.paint_layers
    )

    if rng.random() < 0.15:
        peak = make_ellipsoid((0.7, 0.02, 0), (0.8, 0.05, 0.62), trim_albedo, 2.5).rotate_by(
            z=rng.uniform(-10, 4)
        )
        return [crown, peak, make_ellipsoid((0, height - dent.max(), 0), 0.09, trim_albedo)]
    extent, curl, droop = rng.uniform([1.05, 0, -0.1], [1.7, 0.55, 0.3])
    x, y, z = np.moveaxis(make_cylinder(extent, -0.03, 0.03, base_albedo).points, -1, 0)
    out = np.clip(np.hypot(x, z) - 0.7, 0, None)
    brim = np.stack([x, y + out * (curl * z**2 / extent - droop), z], axis=-1)
    parts = [crown, Part(brim, brim, base_albedo)]
    if rng.random() < 0.25:
        feather = [(0.2, 0.15, 0.75), (-0.1, 0.6, 0.8), (-0.55, 1, 0.75)]
        parts.append(make_tube(feather, (0.03, 0.13, 0.02), trim_albedo))
    return [part.scale_by(x=1.12) for part in parts]


def build_beer_mug(rng: np.random.Generator) -> list[Part]:
    """Return a random beer mug: open, with foam or with a lid."""
    base_albedo, trim_albedo = _sample_albedos(rng)
    vessel = Vessel(
        *rng.uniform([2.1, -0.2, -0.12, 0.55, 0.4, 0.1], [3.8, 0.12, 0.22, 1, 0.7, 0.19])
    )
    top, rim = vessel.height / 2, vessel.compute_radius(1)
    body = vessel.build_body(base_albedo)
    if rng.random() < 0.7:
        body = body.add_paint((base_albedo + trim_albedo) / 2, _sample_pattern(rng))
    if rng.random() < 0.5:
        body = body.add_paint(trim_albedo, lambda x, y, z: is_between(np.abs(y) / top, 0.68, 0.82))
    if rng.random() < 0.4:
        body = body.add_paint(trim_albedo, lambda x, y, z: np.hypot(x, y * 0.8) < 0.5)
    parts = [body, vessel.build_handle(base_albedo)]
    if rng.random() < 0.5:
        parts.append(
            make_cylinder(vessel.compute_radius(-1) + 0.12, -top - 0.1, -top + 0.12, trim_albedo)
        )
    cover = rng.integers(3)
    if cover == 1:
        for x, z in rng.uniform(-0.55 * rim, 0.55 * rim, (9, 2)):
            parts.append(make_ellipsoid((x, top, z), rng.uniform(0.3, 0.5) * rim, 0.9))
    elif cover == 2:
        peak = top + rng.uniform(0.3, 0.9)
        parts.append(
            make_revolved_solid(
                [(0, top), (rim + 0.05, top), (0.6 * rim, top + 0.25), (0, peak)], trim_albedo
            )
        )
        parts.append(
            make_tube([(rim, top - 0.2, 0), (rim + 0.35, top + 0.45, 0)], 0.09, trim_albedo)
        )
    return parts


def build_bottle(rng: np.random.Generator) -> list[Part]:
    """Return a random bottle, flask or jar, with a cap and sometimes a label."""
    base_albedo, trim_albedo = _sample_albedos(rng)
    shoulder, slope, neck, neck_radius, belly = rng.uniform(
        [1.4, 0.2, 0.2, 0.25, -0.1], [2.8, 1.1, 1.2, 0.55, 0.3]
    )
    top = shoulder + slope + neck
    wall = [(1 + belly * np.sin(np.pi * up), up * shoulder) for up in np.linspace(0, 1, 30)]
    body = make_revolved_solid(
        [(0, 0), *wall, (neck_radius, shoulder + slope), (neck_radius, top), (0, top)], base_albedo
    )
    if rng.random() < 0.6:
        body = body.add_paint((base_albedo + trim_albedo) / 2, _sample_pattern(rng))
    if rng.random() < 0.6:
        body = body.add_paint(trim_albedo, lambda x, y, z: is_between(y / shoulder, 0.3, 0.75))
    cap = make_cylinder(neck_radius + 0.06, top - 0.1, top + rng.uniform(0.1, 0.4), trim_albedo)
    depth = rng.choice([0.6, 1])
    return [body.scale_by(z=depth), cap.scale_by(z=depth)]


def build_saucepan(rng: np.random.Generator) -> list[Part]:
    """Return a random pan, with one long handle or two short ones, and sometimes a lid."""
    base_albedo, trim_albedo = _sample_albedos(rng)
    vessel = Vessel(*rng.uniform([0.5, -0.03, -0.03, 0.25, 0.4], [1.4, 0.2, 0.12, 0.4, 0.6]))
    top, rim = vessel.height / 2, vessel.compute_radius(1)
    body = vessel.build_body(base_albedo)
    if rng.random() < 0.5:
        body = body.add_paint((base_albedo + trim_albedo) / 2, _sample_pattern(rng))
    if rng.random() < 0.6:
        end = (rim + rng.uniform(0.8, 1.4), top + rng.uniform(0, 0.4), 0)
        parts = [body, make_tube([(rim, top - 0.15, 0), end], (0.07, 0.13), trim_albedo)]
    else:
        parts = [body, *(vessel.build_handle(trim_albedo).scale_by(x=side) for side in (-1, 1))]
    if rng.random() < 0.5:
        peak = top + rng.uniform(0.15, 0.5)
        lid = [(0, top), (rim + 0.04, top), (0.5 * rim, peak), (0, peak)]
        parts += [make_revolved_solid(lid, trim_albedo), make_ellipsoid((0, peak, 0), 0.2, 0.1)]
    return parts


def add_clutter(parts: list[Part], rng: np.random.Generator) -> list[Part]:
    """Rotate `parts` to a random azimuth, and add up to four distractors behind and beside it."""
    azimuth = rng.uniform(0, 360)
    parts = [part.rotate_by(y=azimuth) for part in parts]
    points = np.concatenate([part.points.reshape(-1, 3) for part in parts])
    size = 2 / np.ptp(points, axis=0).max()
    scene = [part.translate_by(y=-points[:, 1].min()).scale_by(size, size, size) for part in parts]
    for _ in range(rng.integers(5)):
        base_albedo, trim_albedo = _sample_albedos(rng)
        width, depth, height = rng.uniform([0.15, 0.15, 0.15], [0.45, 0.45, 0.7])
        distractor = (
            make_box((0, height, 0), (width, height, depth), base_albedo),
            make_ellipsoid((0, width, 0), width, base_albedo),
            make_cylinder(0.7 * width, 0, 2 * height, base_albedo),
            make_revolved_solid([(0, 0), (width, 0), (0, 2 * height)], base_albedo),
        )[rng.integers(4)]
        if rng.random() < 0.5:
            distractor = distractor.add_paint(trim_albedo, _sample_pattern(rng))
        distractor = distractor.rotate_by(y=rng.uniform(0, 360)).translate_by(
            z=-rng.uniform(1.15, 1.4)
        )
        scene.append(distractor.rotate_by(y=rng.uniform(-65, 65)))
    return scene


def _sample_albedos(rng: np.random.Generator) -> tuple[float, float]:
    """Return a dark and a light albedo, in random order."""
    main, trim_albedo = rng.permutation([rng.uniform(0.1, 0.3), rng.uniform(0.5, 0.9)])
    return main, trim_albedo


def _sample_pattern(rng: np.random.Generator) -> PaintMask:
    """Return a random mask of horizontal stripes, vertical stripes, checks or spots."""
    period, arc = rng.uniform(0.2, 0.5), 2 * np.pi / rng.integers(7, 16)
    patterns: list[PaintMask] = [
        lambda x, y, z: make_stripe_mask(y, period),
        lambda x, y, z: make_stripe_mask(np.arctan2(x, z), arc),
        lambda x, y, z: make_stripe_mask(y, 2 * period) ^ make_stripe_mask(np.arctan2(x, z), arc),
        lambda x, y, z: np.hypot(y / period % 1 - 0.5, np.arctan2(x, z) / arc % 1 - 0.5) < 0.33,
    ]
    return patterns[rng.integers(len(patterns))]

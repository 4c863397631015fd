"""Toys and ornaments, for the turntable."""

import numpy as np

from itbench_stimuli.render.household import DARK, LIGHT, MID
from itbench_stimuli.render.shapes import (
    Part,
    is_between,
    make_box,
    make_cylinder,
    make_ellipsoid,
    make_revolved_solid,
    make_stripe_mask,
    make_tube,
)


def build_wheels(x: float, y: float, z: float, radius: float) -> list[Part]:
    tyre = make_cylinder(radius, -0.09, 0.09, DARK)
    tyre = tyre.add_paint(LIGHT, lambda x, y, z: np.hypot(x, z) < radius / 2)
    return tyre.rotate_by(x=90).translate_by(x, y, z).make_mirror_pair()


def build_duck() -> list[Part]:
    wing = make_ellipsoid((0, 0, 0), (0.48, 0.28, 0.16), 0.5)
    wing = wing.add_paint(0.15, lambda x, y, z: make_stripe_mask(y, 0.13, 0.3) & (x < 0.1))
    return [
        make_ellipsoid((0, -0.35, 0), (0.82, 0.52, 0.62), LIGHT, 2.3),
        make_tube([(-0.45, -0.3, 0), (-0.78, -0.08, 0), (-0.92, 0.22, 0)], (0.35, 0.05), LIGHT),
        make_ellipsoid((0.35, 0.48, 0), 0.43, LIGHT),
        make_ellipsoid((0.8, 0.4, 0), (0.24, 0.08, 0.2), 0.2),
        *make_ellipsoid((0.62, 0.6, 0.26), 0.07, 0.02).make_mirror_pair(),
        *wing.rotate_by(z=-15).translate_by(-0.12, -0.22, 0.55).make_mirror_pair(),
    ]


def build_lorry() -> list[Part]:
    cab = make_box((0.52, 0.1, 0), (0.36, 0.52, 0.48), LIGHT).add_paint(
        0.04, lambda x, y, z: is_between(y, 0.15, 0.48) & ((abs(x - 0.52) < 0.22) | (abs(z) < 0.36))
    )
    load = make_box((-0.38, 0.3, 0), (0.52, 0.66, 0.54), 0.6)
    return [
        cab,
        load.add_paint(
            0.2, lambda x, y, z: make_stripe_mask(x + y + z, 0.5, 0.35) & is_between(y, 0, 0.6)
        ),
        make_box((0, -0.42, 0), (0.94, 0.12, 0.46), MID),
        *make_ellipsoid((0.88, -0.14, 0.3), 0.09, MID).make_mirror_pair(),
        *build_wheels(0.52, -0.55, 0.48, 0.28),
        *build_wheels(-0.5, -0.55, 0.48, 0.28),
    ]


def build_elephant() -> list[Part]:
    body = make_ellipsoid((-0.2, 0.1, 0), (0.68, 0.58, 0.52), 0.5, 2.3)
    body = body.add_paint(DARK, lambda x, y, z: (abs(x + 0.25) < 0.3) & (y > 0.05))
    body = body.add_paint(0.95, lambda x, y, z: (abs(x + 0.25) < 0.2) & (y > 0.15))
    trunk = [(0.68, 0.4, 0), (0.92, 0.1, 0), (0.88, -0.3, 0), (1.02, -0.5, 0)]
    legs = [
        make_cylinder(0.19, -0.85, 0, 0.5).translate_by(x, 0, z)
        for x in (-0.56, 0.18)
        for z in (-0.27, 0.27)
    ]
    return [
        body,
        make_ellipsoid((0.5, 0.48, 0), 0.4, 0.5),
        make_tube(trunk, (0.2, 0.08), 0.5),
        *make_ellipsoid((0, 0, 0), (0.07, 0.42, 0.3), 0.3)
        .rotate_by(y=-30)
        .translate_by(0.3, 0.48, 0.52)
        .make_mirror_pair(),
        *make_tube(
            [(0.7, 0.22, 0.2), (0.86, 0.05, 0.27), (1, 0.08, 0.3)], (0.06, 0.02), 1
        ).make_mirror_pair(),
        *make_ellipsoid((0.78, 0.58, 0.23), 0.05, 0.02).make_mirror_pair(),
        *(leg.add_paint(LIGHT, lambda x, y, z: y < -0.74) for leg in legs),
        make_tube([(-0.85, 0.25, 0), (-0.97, 0, 0), (-0.96, -0.3, 0)], 0.035, DARK),
    ]


def build_locomotive() -> list[Part]:
    boiler = make_cylinder(0.38, -0.3, 0.85, 0.55).add_paint(
        DARK, lambda x, y, z: make_stripe_mask(y, 0.3, 0.2)
    )
    cab = make_box((-0.52, 0.2, 0), (0.36, 0.55, 0.46), LIGHT).add_paint(
        0.04, lambda x, y, z: is_between(y, 0.25, 0.58) & ((abs(x + 0.52) < 0.2) | (abs(z) < 0.25))
    )
    funnel = make_revolved_solid(
        [(0, 0.2), (0.13, 0.2), (0.13, 0.55), (0.25, 0.85), (0.18, 0.9), (0, 0.6)], 0.2
    )
    return [
        boiler.rotate_by(z=-90).translate_by(0, 0.03),
        cab,
        make_ellipsoid((-0.52, 0.78, 0), (0.44, 0.09, 0.53), 0.2, 5),
        funnel.translate_by(0.58),
        make_ellipsoid((0.12, 0.42, 0), (0.15, 0.2, 0.15), LIGHT),
        make_ellipsoid((0.87, 0.03, 0), 0.12, 0.95),
        make_box((0, -0.42, 0), (0.92, 0.12, 0.44), MID),
        *build_wheels(-0.48, -0.45, 0.5, 0.38),
        *build_wheels(0.2, -0.6, 0.48, 0.23),
        *build_wheels(0.68, -0.6, 0.48, 0.23),
    ]


def build_cottage() -> list[Part]:
    walls = make_box((0, -0.35, 0), (0.72, 0.5, 0.52), LIGHT)
    walls = walls.add_paint(DARK, lambda x, y, z: (z > 0) & is_between(x, -0.5, -0.2) & (y < -0.15))
    walls = walls.add_paint(
        0.15,
        lambda x, y, z: (
            is_between(y, -0.48, -0.12)
            & (is_between(abs(x - 0.3), 0.02, 0.18) | (is_between(abs(z), 0.02, 0.18) & (x < 0)))
        ),
    )
    slope = make_box((0, 0, 0), (0.82, 0.04, 0.48), MID).add_paint(
        DARK, lambda x, y, z: make_stripe_mask(z, 0.16, 0.2)
    )
    return [
        walls,
        make_box((0, 0, 0), (0.7, 0.37, 0.37), LIGHT).rotate_by(x=45).translate_by(0, 0.1),
        *slope.rotate_by(x=45).translate_by(0, 0.34, 0.32).make_mirror_pair(),
        make_box((0.42, 0.6, -0.18), (0.12, 0.35, 0.12), 0.55),
        make_cylinder(0.2, -0.85, -0.35, 0.2).translate_by(0.88, 0, -0.15),
    ]


def build_snail() -> list[Part]:
    turns = np.linspace(0, 1, 30)
    size = 0.46 * np.exp(-2 * turns)
    coil = np.stack(
        [-size * np.sin(12 * turns) - 0.1, 0.2 - size * np.cos(12 * turns), 0.5 * turns]
    )
    shell = make_tube(coil.T.tolist(), size * 0.95, 0.7)
    neck = [(-0.9, -0.68, 0), (0, -0.62, 0), (0.62, -0.45, 0), (0.78, 0.2, 0)]
    return [
        shell.add_paint(
            0.2, lambda x, y, z: make_stripe_mask(np.arctan2(x + 0.1, y - 0.2), np.pi / 7, 0.3)
        ),
        make_tube(neck, (0.08, 0.24, 0.26, 0.22), 0.45).scale_by(z=1.4),
        *make_tube([(0.78, 0.3, 0.1), (0.86, 0.75, 0.25)], 0.04, 0.45).make_mirror_pair(),
        *make_ellipsoid((0.86, 0.78, 0.25), 0.09, DARK).make_mirror_pair(),
    ]


def build_tugboat() -> list[Part]:
    hull = make_revolved_solid(
        [(0, -0.75), (0.6, -0.75), (0.88, -0.5), (1, -0.1), (0.92, -0.1), (0, -0.25)], 0.2
    )
    cabin = make_box((0.2, 0.15, 0), (0.36, 0.45, 0.36), LIGHT).add_paint(
        0.04, lambda x, y, z: np.hypot(y - 0.3, np.minimum(abs(x - 0.2), abs(z))) < 0.14
    )
    funnel = make_cylinder(0.22, -0.2, 0.95, 0.55).add_paint(
        DARK, lambda x, y, z: is_between(y, 0.6, 0.8)
    )
    return [
        hull.add_paint(LIGHT, lambda x, y, z: y > -0.27).scale_by(z=0.62).rotate_by(z=5),
        cabin,
        make_box((0.22, 0.62, 0), (0.43, 0.05, 0.42), MID),
        funnel.rotate_by(z=8).translate_by(-0.4),
        make_cylinder(0.03, 0.6, 0.95, DARK).translate_by(0.35),
        make_ellipsoid((0.35, 0.95, 0), 0.08, LIGHT),
    ]


def build_rabbit() -> list[Part]:
    ear = make_ellipsoid((0, 0.3, 0), (0.09, 0.36, 0.15), LIGHT)
    ear = ear.add_paint(0.2, lambda x, y, z: (x > 0) & (np.hypot((y - 0.3) / 3, z) < 0.09))
    body = make_ellipsoid((-0.15, -0.35, 0), (0.7, 0.6, 0.58), LIGHT)
    return [
        body.add_paint(
            0.15, lambda x, y, z: np.sin(5 * x + 1) * np.sin(4 * y) + np.sin(4 * z) / 2 > 0.6
        ),
        make_ellipsoid((0.42, 0.25, 0), (0.44, 0.36, 0.36), LIGHT),
        ear.rotate_by(15, 0, 15).translate_by(0.3, 0.42, 0.12),
        ear.rotate_by(-50, 0, 20).translate_by(0.3, 0.42, -0.12),
        make_ellipsoid((0.85, 0.24, 0), 0.06, DARK),
        make_ellipsoid((-0.88, -0.5, 0), 0.18, 0.95),
        *make_ellipsoid((0.63, 0.37, 0.25), 0.06, 0.02).make_mirror_pair(),
        *make_ellipsoid((0.1, -0.85, 0.42), (0.42, 0.13, 0.17), 0.5).make_mirror_pair(),
        *make_tube([(0.35, -0.3, 0.2), (0.55, -0.85, 0.18)], 0.13, LIGHT).make_mirror_pair(),
    ]

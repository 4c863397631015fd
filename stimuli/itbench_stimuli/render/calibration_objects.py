"""Household objects and toys for the calibration split's turntable set."""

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
from itbench_stimuli.render.toys import build_wheels


def build_alarm_clock() -> list[Part]:
    case = make_cylinder(0.7, -0.36, 0.36, MID)
    case = case.add_paint(0.95, lambda x, y, z: (y > 0.3) & (np.hypot(x, z) < 0.6))
    case = case.add_paint(
        DARK,
        lambda x, y, z: (
            (y > 0.3)
            & is_between(np.hypot(x, z), 0.44, 0.55)
            & make_stripe_mask(np.arctan2(x, z) + 0.06, np.pi / 6, 0.25)
        ),
    )
    bell = make_revolved_solid([(0, 0.76), (0.32, 0.76), (0.28, 0.9), (0.14, 1), (0, 1.02)], LIGHT)
    return [
        case.rotate_by(x=90),
        make_tube([(0, 0, 0.38), (0.3, 0.25, 0.38)], 0.03, DARK),
        make_tube([(0, 0, 0.38), (-0.22, 0.12, 0.38)], 0.04, DARK),
        *(bell.rotate_by(z=angle) for angle in (-33, 33)),
        *(make_cylinder(0.05, 0.6, 1.08, DARK).rotate_by(z=angle) for angle in (-33, 33)),
        *(make_tube([(x, -0.5, 0.1), (1.5 * x, -0.85, 0.2)], 0.07, DARK) for x in (-0.35, 0.35)),
        make_ellipsoid((0.2, 0, -0.46), (0.2, 0.1, 0.12), LIGHT),
    ]


def build_pig() -> list[Part]:
    body = make_ellipsoid((0, 0, 0), (0.82, 0.64, 0.62), LIGHT, 2.2)
    snout = make_cylinder(0.23, 0.6, 1, 0.5).add_paint(
        DARK, lambda x, y, z: (y > 0.95) & (np.hypot(x / 1.5, abs(z) - 0.09) < 0.05)
    )
    ear = make_revolved_solid([(0, 0), (0.18, 0), (0, 0.42)], MID).scale_by(x=0.5)
    curl = [(-0.78 - t / 5, 0.2 + np.sin(9 * t) / 10, np.cos(9 * t) / 10) for t in np.arange(9) / 8]
    return [
        body.add_paint(0.2, lambda x, y, z: is_between(x + 0.2 * y, -0.35, 0.05)),
        snout.rotate_by(z=-90),
        *ear.rotate_by(30, 0, -25).translate_by(0.42, 0.42, 0.24).make_mirror_pair(),
        *make_ellipsoid((0.7, 0.27, 0.27), 0.06, 0.02).make_mirror_pair(),
        *(
            make_cylinder(0.15, -0.82, -0.3, 0.5).translate_by(x, 0, z)
            for x in (-0.42, 0.38)
            for z in (-0.3, 0.3)
        ),
        make_tube(curl, 0.035, MID),
    ]


def build_tractor() -> list[Part]:
    bonnet = make_box((0.38, -0.05, 0), (0.52, 0.3, 0.3), LIGHT).add_paint(
        DARK, lambda x, y, z: (x > 0.6) & (abs(y + 0.05) < 0.2) & make_stripe_mask(y, 0.12)
    )
    return [
        bonnet,
        make_box((-0.4, -0.15, 0), (0.42, 0.3, 0.42), 0.5),
        make_box((-0.66, 0.3, 0), (0.07, 0.25, 0.26), 0.2),
        make_ellipsoid((-0.4, 0.84, 0), (0.5, 0.07, 0.48), LIGHT, 5),
        *(
            make_cylinder(0.04, 0.1, 0.82, DARK).translate_by(x, 0, z)
            for x in (-0.76, -0.06)
            for z in (-0.36, 0.36)
        ),
        make_tube([(0.5, 0.2, 0.1), (0.5, 0.72, 0.1)], (0.09, 0.05), MID),
        *build_wheels(-0.42, -0.3, 0.54, 0.52),
        *build_wheels(0.62, -0.54, 0.4, 0.28),
    ]


def build_piano() -> list[Part]:
    keys = make_box((0, -0.08, 0.36), (0.72, 0.06, 0.24), 0.95).add_paint(
        0.02, lambda x, y, z: make_stripe_mask(x, 0.12, 0.45) & (z < 0.46)
    )
    case = make_box((0, -0.05, -0.15), (0.8, 0.75, 0.33), 0.25)
    return [
        case.add_paint(0.55, lambda x, y, z: is_between(abs(x), 0.08, 0.62) & (abs(y + 0.5) < 0.2)),
        make_box((0, 0.72, -0.15), (0.86, 0.05, 0.39), 0.55),
        make_box((0, -0.2, 0.34), (0.8, 0.09, 0.3), 0.25),
        keys,
        make_box((0, 0.3, 0.2), (0.3, 0.22, 0.02), 0.95).add_paint(
            MID, lambda x, y, z: make_stripe_mask(y, 0.1, 0.25)
        ),
        *(make_cylinder(0.07, -0.8, -0.2, 0.55).translate_by(x, 0, 0.52) for x in (-0.7, 0.7)),
    ]


def build_steam_iron() -> list[Part]:
    def taper_part(part: Part) -> Part:
        points = part.points.copy()
        points[..., 2] *= 1 - 0.2 * (points[..., 0] + 0.9) ** 2
        return Part(points, part.rest_points, part.base_albedo, part.paint_layers)

    body = make_ellipsoid((0, -0.25, 0), (0.88, 0.4, 0.62), LIGHT, 3.5)
    handle = [(-0.68, 0, 0), (-0.55, 0.62, 0), (0.3, 0.66, 0), (0.5, 0.05, 0)]
    return [
        taper_part(body.add_paint(MID, lambda x, y, z: abs(y + 0.25 + 0.15 * x) < 0.08)),
        taper_part(make_ellipsoid((0.03, -0.6, 0), (0.95, 0.09, 0.68), 0.15, 5)),
        make_tube(handle, 0.15, 0.25),
        make_cylinder(0.2, 0.1, 0.25, DARK).translate_by(-0.1),
        make_ellipsoid((0.3, 0.83, 0), 0.09, LIGHT),
        make_tube([(-0.7, 0.45, 0), (-0.98, 0.4, 0.1), (-0.95, -0.5, 0.35)], 0.04, DARK),
    ]


def build_owl() -> list[Part]:
    body = make_ellipsoid((0, -0.22, 0), (0.62, 0.68, 0.56), 0.45).add_paint(
        LIGHT, lambda x, y, z: (z > 0.25) & make_stripe_mask(y - abs(x % 0.24 - 0.12), 0.2, 0.7)
    )
    eye = make_ellipsoid((0.23, 0.52, 0.4), (0.22, 0.22, 0.12), 0.95).add_paint(
        0.02, lambda x, y, z: np.hypot(x - 0.23, y - 0.52) < 0.1
    )
    halves = [
        eye,
        make_tube([(0.3, 0.72, 0.05), (0.55, 1.02, 0.05)], (0.17, 0.02), 0.2),
        make_ellipsoid((0.54, -0.3, -0.1), (0.16, 0.5, 0.38), 0.2).rotate_by(z=6),
        make_ellipsoid((0.24, -0.88, 0.3), (0.16, 0.08, 0.22), LIGHT),
    ]
    return [
        body,
        make_ellipsoid((0, 0.48, 0), (0.56, 0.42, 0.47), 0.45, 2.4),
        make_tube([(0, 0.4, 0.48), (0, 0.2, 0.6)], (0.09, 0.02), DARK),
        make_tube([(0, -0.5, -0.35), (0, -0.82, -0.75)], (0.2, 0.08), 0.2).scale_by(x=1.6),
        *(half.scale_by(x=side) for half in halves for side in (-1, 1)),
    ]


def build_toaster() -> list[Part]:
    case = make_ellipsoid((0, -0.2, 0), (0.8, 0.55, 0.48), LIGHT, 5)
    case = case.add_paint(MID, lambda x, y, z: abs(np.hypot(x, y + 0.2) - 0.25) < 0.05)
    case = case.add_paint(DARK, lambda x, y, z: (x > 0.6) & (abs(z) < 0.05) & (y < 0.15))
    toast = make_ellipsoid((0, 0.42, 0), (0.46, 0.4, 0.07), 0.2, 5).add_paint(
        0.55, lambda x, y, z: (abs(x) < 0.36) & (y < 0.72)
    )
    return [
        case,
        make_box((0, -0.72, 0), (0.84, 0.09, 0.52), 0.15),
        toast.translate_by(z=-0.19),
        toast.rotate_by(z=8).translate_by(0, -0.14, 0.19),
        make_box((0.9, 0, 0), (0.13, 0.06, 0.18), DARK),
        make_ellipsoid((0.52, -0.45, 0.46), 0.1, DARK),
    ]


def build_gramophone() -> list[Part]:
    flare = [(0, 0), (0.08, 0), (0.2, 0.4), (0.38, 0.72), (0.6, 0.92), (0.56, 0.94), (0, 0.5)]
    horn = make_revolved_solid(flare, LIGHT).add_paint(
        MID, lambda x, y, z: make_stripe_mask(np.arctan2(x, z), np.pi / 4, 0.3)
    )
    record = make_cylinder(0.5, -0.36, -0.3, 0.04)
    return [
        make_box((0, -0.66, 0), (0.66, 0.3, 0.66), 0.45),
        record.add_paint(LIGHT, lambda x, y, z: np.hypot(x, z) < 0.17),
        make_tube([(-0.55, -0.45, 0), (-0.68, -0.1, 0), (-0.5, 0.15, 0)], 0.09, 0.2),
        horn.rotate_by(z=-65).translate_by(-0.52, 0.13),
        make_tube([(0.1, -0.6, 0.6), (0.1, -0.6, 0.84), (0.3, -0.45, 0.88)], 0.045, DARK),
    ]


def build_car() -> list[Part]:
    cabin = make_ellipsoid((-0.12, 0.2, 0), (0.58, 0.55, 0.46), 0.6, 3).add_paint(
        0.04,
        lambda x, y, z: (
            is_between(y, 0.2, 0.55) & (is_between(abs(x + 0.12), 0.04, 0.36) | (abs(z) < 0.27))
        ),
    )
    body = make_ellipsoid((0, -0.2, 0), (0.96, 0.36, 0.52), 0.6, 3.5)
    return [
        cabin,
        body.add_paint(0.95, lambda x, y, z: abs(y + 0.08) < 0.05),
        make_box((-0.15, 0.82, 0), (0.3, 0.1, 0.24), MID),
        *make_ellipsoid((0.88, -0.05, 0.3), 0.12, 0.95).make_mirror_pair(),
        make_tube([(0.95, -0.4, -0.4), (1, -0.4, 0), (0.95, -0.4, 0.4)], 0.06, DARK),
        *build_wheels(0.54, -0.48, 0.48, 0.27),
        *build_wheels(-0.54, -0.48, 0.48, 0.27),
    ]


def build_kitchen_scales() -> list[Part]:
    dial = make_cylinder(0.42, 0, 0.52, DARK)
    dial = dial.add_paint(0.95, lambda x, y, z: (y > 0.5) & (np.hypot(x, z) < 0.36))
    pan = [(0, 0.36), (0.45, 0.38), (0.78, 0.66), (0.72, 0.66), (0, 0.45)]
    return [
        make_ellipsoid((0, -0.32, 0), (0.55, 0.55, 0.44), 0.45, 4),
        make_box((0, -0.82, 0), (0.64, 0.08, 0.54), 0.2),
        dial.rotate_by(x=90).translate_by(0, -0.28),
        make_tube([(0, -0.28, 0.53), (0.2, -0.06, 0.53)], 0.03, DARK),
        make_cylinder(0.12, 0.2, 0.4, DARK),
        make_revolved_solid(pan, LIGHT),
        make_ellipsoid((-0.22, 0.72, 0.1), 0.25, 0.2),
        make_ellipsoid((0.24, 0.7, -0.1), (0.28, 0.2, 0.2), 0.55),
    ]


def build_tortoise() -> list[Part]:
    shell = make_ellipsoid((-0.15, 0.05, 0), (0.72, 0.68, 0.66), 0.55).add_paint(
        0.12,
        lambda x, y, z: (
            make_stripe_mask(y, 0.3, 0.2)
            | make_stripe_mask(np.arctan2(x + 0.15, z) + y // 0.3 * np.pi / 8, np.pi / 4, 0.15)
        ),
    )
    return [
        shell,
        make_ellipsoid((-0.15, -0.25, 0), (0.8, 0.13, 0.74), LIGHT),
        make_tube([(0.4, -0.3, 0), (0.68, -0.1, 0), (0.74, 0.25, 0)], 0.16, MID),
        make_ellipsoid((0.8, 0.32, 0), (0.27, 0.21, 0.21), MID),
        *make_ellipsoid((0.9, 0.4, 0.15), 0.05, 0.02).make_mirror_pair(),
        *(
            make_tube([(x, -0.3, z), (1.1 * x, -0.65, 1.15 * z)], 0.17, MID)
            for x in (-0.52, 0.25)
            for z in (-0.4, 0.4)
        ),
    ]


def build_castle() -> list[Part]:
    keep = make_box((0, -0.35, 0), (0.68, 0.5, 0.5), 0.55)
    keep = keep.add_paint(MID, lambda x, y, z: make_stripe_mask(y, 0.17, 0.2))
    keep = keep.add_paint(
        0.04, lambda x, y, z: (z > 0) & (np.hypot(x - 0.1, np.maximum(y + 0.45, 0)) < 0.2)
    )
    tower = make_cylinder(0.3, -0.85, 0.5, LIGHT).add_paint(
        DARK, lambda x, y, z: is_between(y, 0.1, 0.34) & (np.minimum(abs(x), abs(z)) < 0.06)
    )
    roof = make_revolved_solid([(0, 0.5), (0.38, 0.5), (0, 1)], 0.2)
    return [
        keep,
        *(part.translate_by(-0.55, 0, 0.25) for part in (tower, roof)),
        *(part.scale_by(0.8, 0.85, 0.8).translate_by(0.6, -0.12, -0.3) for part in (tower, roof)),
        *(
            make_box((x, 0.2, z), (0.08, 0.1, 0.07), 0.55)
            for x in (-0.1, 0.24, 0.58)
            for z in (-0.42, 0.42)
        ),
    ]


def build_pram() -> list[Part]:
    hood = make_ellipsoid((-0.32, 0.3, 0), (0.5, 0.6, 0.48), 0.2).add_paint(
        0.55, lambda x, y, z: make_stripe_mask(np.arctan2(x + 0.1, y), np.pi / 7, 0.3)
    )
    handle = [(0.6, 0, 0.34), (0.85, 0.45, 0.34), (0.95, 0.7, 0.3)]
    return [
        make_ellipsoid((-0.05, -0.02, 0), (0.78, 0.36, 0.5), LIGHT, 4),
        hood,
        make_ellipsoid((0.32, 0.32, 0), (0.32, 0.12, 0.36), 0.5, 3),
        *make_tube(handle, 0.04, MID).make_mirror_pair(),
        make_tube([(0.95, 0.7, -0.34), (0.95, 0.7, 0.34)], 0.07, DARK),
        *build_wheels(-0.48, -0.55, 0.42, 0.3),
        *build_wheels(0.38, -0.55, 0.42, 0.3),
    ]


def build_fish() -> list[Part]:
    body = make_ellipsoid((0.15, 0, 0), (0.76, 0.64, 0.48), LIGHT).add_paint(
        0.15, lambda x, y, z: make_stripe_mask(x + 0.4 * y**2, 0.36, 0.4) & (x < 0.45)
    )
    fin = make_ellipsoid((-0.25, 0, 0), (0.34, 0.2, 0.06), MID)
    return [
        body,
        *(fin.rotate_by(z=angle).translate_by(-0.55) for angle in (-45, 45)),
        fin.scale_by(1.3, 1.3).rotate_by(z=-25).translate_by(0.3, 0.55),
        *fin.rotate_by(0, 40, 35).translate_by(0.3, -0.2, 0.42).make_mirror_pair(),
        *make_ellipsoid((0.64, 0.2, 0.3), 0.09, 0.02).make_mirror_pair(),
        make_ellipsoid((0.9, -0.1, 0), (0.1, 0.11, 0.15), MID),
    ]


def build_table_lamp() -> list[Part]:
    shade = make_revolved_solid([(0, 0.1), (0.76, 0.05), (0.42, 0.88), (0, 0.8)], LIGHT)
    foot = make_ellipsoid((0, -0.45, 0), (0.44, 0.4, 0.44), 0.25)
    return [
        shade.add_paint(
            MID, lambda x, y, z: np.hypot(y % 0.3 - 0.15, np.arctan2(x, z) % 0.785 / 2 - 0.2) < 0.08
        ).rotate_by(z=-10),
        foot.add_paint(LIGHT, lambda x, y, z: abs(y + 0.45 - 0.4 * x) < 0.06),
        make_cylinder(0.1, -0.2, 0.2, DARK),
        make_box((0, -0.84, 0), (0.45, 0.07, 0.45), 0.55),
        make_tube([(-0.55, 0.2, 0.2), (-0.6, -0.35, 0.2)], (0.015, 0.02, 0.06), DARK),
    ]


def build_robot() -> list[Part]:
    head = make_box((0, 0.58, 0), (0.36, 0.26, 0.32), LIGHT).add_paint(
        0.03, lambda x, y, z: (z > 0) & (np.hypot(abs(x) - 0.16, y - 0.62) < 0.09)
    )
    torso = make_box((0, -0.08, 0), (0.52, 0.42, 0.42), 0.5).add_paint(
        0.95, lambda x, y, z: (z > 0) & (abs(x) < 0.34) & is_between(abs(y + 0.05), 0.03, 0.2)
    )
    return [
        head,
        torso,
        make_tube([(0, 0.8, 0), (0, 1, 0)], (0.02, 0.03, 0.07), DARK),
        make_tube([(0.55, 0.15, 0), (0.82, 0.2, 0.1), (0.84, 0.6, 0.2)], 0.11, 0.2),
        make_tube([(-0.55, 0.15, 0), (-0.76, -0.15, 0.05), (-0.7, -0.3, 0.45)], 0.11, 0.2),
        *(make_cylinder(0.16, -0.8, -0.4, 0.2).translate_by(x) for x in (-0.28, 0.28)),
        *(make_box((x, -0.84, 0.1), (0.22, 0.1, 0.38), LIGHT) for x in (-0.28, 0.28)),
    ]

"""The geometry of a head, with its hair, glasses and shoulders."""

import numpy as np
from scipy.special import expit

from itbench_stimuli.render.face_paint import (
    compute_gaussian,
    compute_hair_mask,
    get_skin_albedo,
    paint_hair,
    paint_skin,
    sample_noise,
)
from itbench_stimuli.render.people import Face
from itbench_stimuli.render.shapes import (
    Array,
    Part,
    make_cylinder,
    make_ellipsoid,
    make_sphere_grid,
    make_tube,
)


def build_head(face: Face) -> list[Part]:
    """Return the parts of a head. The first is the skull, whose features are not yet painted."""
    skin_albedo = get_skin_albedo(face)
    ear = make_ellipsoid(
        (0, 0, 0), np.array([0.05, 0.17, 0.11]) * (1 + 0.2 * face.ears), skin_albedo
    )
    ear = ear.rotate_by(0, -35 - 20 * face.ears, -8).translate_by(face.half_width + 0.02, -0.08, 0)
    neck = make_cylinder(0.68 * face.half_width, -1.4, -0.3, skin_albedo).translate_by(z=-0.05)
    shirt = make_ellipsoid((0, -1.55, -0.25), (1.5, 0.7, 0.8), 0.25 + 0.15 * face.shirt_albedo)
    parts = [_build_skull(face), ear, ear.scale_by(x=-1), neck, shirt]
    if face.hair_length > 0.4:
        radii = (face.half_width + 0.2, 0.5 + 0.7 * face.hair_length, 0.62)
        centre = (0, 0.4 - 0.7 * face.hair_length, -0.15)
        hair = make_ellipsoid(centre, radii, skin_albedo, power=2.6)
        parts.append(paint_hair(face, hair, lambda x, y, z: np.ones_like(x)))
    return parts


def _build_skull(face: Face) -> Part:
    unit = make_sphere_grid(110, 181)
    unit /= np.linalg.norm(unit, 2.3, axis=-1, keepdims=True)
    x, y, z = np.moveaxis(unit, -1, 0)
    low = np.clip(-y, 0, 1)
    x = x * face.half_width * (1 - (0.2 - 0.12 * face.jaw) * low**1.5)
    y = y * (1 + 0.07 * face.chin * low)
    z = 0.8 * z + 0.3 * low**2
    rest_points = np.stack([x, y, z], axis=-1)
    tufts = 0.012 * (1 + face.hair_curl) * sample_noise(9 * x, 9 * y)
    thickness = compute_hair_mask(face, x, y, z, 0.05) * (0.1 + 0.04 * face.hair_volume + tufts)
    points = rest_points + unit * thickness[..., None]
    points[..., 2] += _compute_relief(face, x, y) * expit((z - 0.3) / 0.05)
    return paint_skin(face, Part(points, rest_points, get_skin_albedo(face)))


def build_glasses(face: Face) -> list[Part]:
    """Return the parts of the frame, or none if `face` has no glasses."""
    if face.glasses <= 0.25:
        return []
    (eye_x, eye_y), depth = face.eye, 0.93
    radius, albedo = 0.008 + 0.008 * face.glasses, 0.1 + 0.07 * face.frame_albedo
    angles = np.linspace(0, 2 * np.pi, 25)
    outline = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    outline /= np.linalg.norm(outline, 3 + face.lens_squareness, axis=1, keepdims=True)
    half_width, half_height = eye_x - 0.06, 0.17 + 0.05 * face.lens_size
    rim = [(eye_x + half_width * x, eye_y - 0.04 + half_height * y, depth) for x, y in outline]
    hinge = (eye_x + half_width, eye_y + 0.03, depth)
    arm = [hinge, (face.half_width, eye_y + 0.03, 0.55), (face.half_width + 0.02, eye_y, 0)]
    bridge = [(0, eye_y + 0.05, depth + 0.02), (0.07, eye_y + 0.03, depth)]
    parts = [make_tube(path, radius, albedo) for path in (rim, arm, bridge)]
    return [*parts, *(part.scale_by(x=-1) for part in parts)]


def _compute_relief(face: Face, x: Array, y: Array) -> Array:
    """Return the displacement of the facial features from the base surface."""
    side, (eye_x, eye_y), tip = np.abs(x), face.eye, face.nose_tip
    nose_width = 0.095 + 0.03 * face.nose_width
    down = np.clip((eye_y + 0.08 - y) / (eye_y + 0.08 - tip), 0, 1)
    ridge = down * np.exp(-((x / (nose_width * (0.6 + 0.4 * down))) ** 2))
    mouth_width = 0.2 + 0.05 * face.mouth_width
    return np.asarray(
        (0.2 + 0.06 * face.nose_depth) * ridge * expit((y - tip + 0.04) / 0.018)
        + 0.07 * compute_gaussian(side - 1.15 * nose_width, y - tip + 0.01, 0.05, 0.05)
        - (0.09 + 0.03 * face.eye_shadow) * compute_gaussian(side - eye_x, y - eye_y, 0.2, 0.12)
        + 0.06 * compute_gaussian(side - eye_x, y - eye_y, 0.11, 0.065)
        + 0.03 * compute_gaussian(side - eye_x, y - eye_y - 0.17, 0.25, 0.07)
        + (0.045 + 0.04 * face.cheeks) * compute_gaussian(side - 0.4, y + 0.22, 0.18, 0.17)
        + 0.05 * compute_gaussian(x, y - face.mouth, mouth_width, 0.09 + 0.015 * face.lips)
        + 0.05 * compute_gaussian(x, y + 0.84, 0.2, 0.12)
    )

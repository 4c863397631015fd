"""The albedo of a head: skin, hair, beard, and the features that an expression moves."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from itbench_stimuli.render.people import Expression, Face
from itbench_stimuli.render.shapes import Array, PaintMask, Part

_NOISE = np.random.default_rng(0).standard_normal((128, 128))


def sample_noise(u: Array, v: Array) -> Array:
    """Return value noise with a correlation length of 1 and a standard deviation of about 0.7."""
    return np.asarray(ndimage.map_coordinates(_NOISE, [u + 64, v + 64], order=1, mode="grid-wrap"))


def compute_gaussian(x: Array, y: Array, width: float, height: float) -> Array:
    return np.asarray(np.exp(-((x / width) ** 2) - (y / height) ** 2))


def get_skin_albedo(face: Face) -> float:
    return 0.48 + 0.1 * face.skin_albedo


def _get_hair_albedo(face: Face) -> float:
    return float(np.interp(face.hair_albedo, (-1, 0, 0.5, 1), (0.035, 0.07, 0.12, 0.2)))


def compute_hair_mask(face: Face, x: Array, y: Array, z: Array, softness: float = 0.02) -> Array:
    """Return the scalp hair's coverage of each point, in 0..1; `softness` is its edge's width."""
    azimuths = np.abs(np.arctan2(x, z))
    fringe = np.interp(face.hairline, (-1, 0.6, 1), (0.45, 0.7, 0.95)) + 0.3 * face.parting**3 * x
    temple = 0.1 - 0.3 * face.hair_length
    line = (
        fringe
        + (temple - fringe) * expit((azimuths - 1 + 0.15 * face.hair_length) / 0.13)
        - 0.5 * expit((azimuths - 2) / 0.15)
        + 0.03 * (1 - face.hairline) * sample_noise(18 * x + 40 * face.width, 3 * y)
    )
    return np.asarray(expit((y - line) / softness))


def paint_hair(face: Face, part: Part, mask: PaintMask) -> Part:
    """Paint strands or curls where `mask` covers `part`."""

    def compute_highlight_mask(x: Array, y: Array, z: Array) -> Array:
        curl = (1 + face.hair_curl) / 2
        across, along = np.arctan2(x - 0.5 * face.parting, 1.15 - y), np.hypot(x, 1.15 - y)
        strands = sample_noise((26 - 14 * curl) * across, (2 + 16 * curl**2) * along)
        return np.asarray(mask(x, y, z) * expit(2.5 * strands - 0.5))

    albedo = _get_hair_albedo(face)
    return part.add_paint(0.6 * albedo, mask).add_paint(1.5 * albedo, compute_highlight_mask)


def paint_skin(face: Face, skull: Part) -> Part:
    """Paint the features that no expression changes."""
    (eye_x, eye_y), skin_albedo = face.eye, get_skin_albedo(face)

    def compute_blemish_mask(x: Array, y: Array, z: Array) -> Array:
        mottling = 0.08 * expit(2 * sample_noise(7 * x + 30 * face.jaw, 7 * y))
        freckles = expit(5 * sample_noise(30 * x, 30 * y) - 5) * max(face.freckles, 0) ** 2
        sockets = compute_gaussian(np.abs(x) - eye_x + 0.03, y - eye_y - 0.02, 0.18, 0.11)
        return np.asarray(mottling + 0.2 * freckles + (0.35 + 0.2 * face.eye_shadow) * sockets)

    def compute_wrinkle_mask(x: Array, y: Array, z: Array) -> Array:
        out = np.abs(x) - eye_x
        furrows = np.cos(30 * y + 6 * x**2 + 0.6 * sample_noise(5 * x, 5 * y)) ** 6
        forehead = furrows * compute_gaussian(x, y - eye_y - 0.42, 0.42, 0.14)
        bags = compute_gaussian(out, y - eye_y + 0.13 - 2.5 * out**2, 0.12, 0.02)
        return np.asarray(0.4 * max(face.age, 0) * (forehead + bags))

    def compute_nostril_mask(x: Array, y: Array, z: Array) -> Array:
        out = np.abs(x) - 0.075 - 0.025 * face.nose_width
        return compute_gaussian(out, y - face.nose_tip + 0.05, 0.042, 0.024)

    def compute_beard_mask(x: Array, y: Array, z: Array) -> Array:
        above = y - face.mouth - 0.115 + 1.2 * x**2
        moustache = expit((0.06 * (1 - (x / 0.3) ** 4) - np.abs(above)) / 0.012)
        goatee = expit((1 - np.hypot(x / 0.3, (y - face.mouth + 0.3) / 0.27)) / 0.06)
        jaw = expit((face.mouth - 0.08 + 1.1 * x**2 - y) / 0.04) * (z > -0.1)
        full = np.maximum(moustache, jaw)
        styles = (0.4 * full, moustache, np.maximum(moustache, goatee), full)
        bristles = expit(1.2 + sample_noise(45 * x, 18 * y))
        return np.asarray(styles[min(int(4 * face.beard), 3)] * bristles)

    skull = (
        skull.add_paint(0.15 * skin_albedo, compute_blemish_mask)
        .add_paint(0.15 * skin_albedo, compute_wrinkle_mask)
        .add_paint(0.02, compute_nostril_mask)
    )
    if face.beard > 0:
        skull = skull.add_paint(_get_hair_albedo(face), compute_beard_mask)
    return skull


def paint_expression(face: Face, expression: Expression, skull: Part) -> Part:
    """Paint the eyes, brows and mouth, and then the scalp hair, which may cover them."""
    skull = _paint_mouth(face, expression, _paint_eyes(face, expression, skull))
    return paint_hair(face, skull, lambda x, y, z: compute_hair_mask(face, x, y, z))


def _paint_eyes(face: Face, expression: Expression, skull: Part) -> Part:
    (eye_x, eye_y), size = face.eye, 1 + 0.15 * face.eye_size
    opening = 0.043 + 0.008 * face.eye_size + 0.012 * (expression.eye_opening - expression.smile)

    def compute_eye_mask(x: Array, y: Array, z: Array, margin: float = 0) -> Array:
        out = np.abs(x) - eye_x
        lid = opening * (1 - (out / (0.12 * size + margin)) ** 2) + margin
        return np.asarray(np.abs(y - eye_y - 0.16 * face.eye_slant * out - margin) < lid)

    def compute_iris_mask(x: Array, y: Array, z: Array, radius: float) -> Array:
        distance = np.hypot(np.abs(x - 0.025 * expression.gaze) - eye_x, y - eye_y - 0.008)
        return np.asarray(compute_eye_mask(x, y, z) & (distance < radius * size))

    def compute_brow_mask(x: Array, y: Array, z: Array) -> Array:
        out = np.abs(x) - eye_x - 0.01
        height = eye_y + 0.17 + 0.04 * face.brow_height + 0.02 * expression.brow_lift
        arch = height + (0.2 * face.brow_slant * out - (1.5 + 1.2 * face.brow_arch) * out**2)
        weight = (0.034 + 0.014 * face.brow_weight) * (1 - (out / 0.2) ** 4)
        bristles = 0.006 * sample_noise(50 * x, 30 * y)
        return np.asarray(expit((weight - np.abs(y - arch) + bristles) / 0.009))

    return (
        skull.add_paint(0.04, lambda x, y, z: compute_eye_mask(x, y, z, margin=0.012))
        .add_paint(0.6, compute_eye_mask)
        .add_paint(0.1 + 0.08 * face.iris_albedo, lambda x, y, z: compute_iris_mask(x, y, z, 0.056))
        .add_paint(0.01, lambda x, y, z: compute_iris_mask(x, y, z, 0.026))
        .add_paint(0.7 * _get_hair_albedo(face), compute_brow_mask)
    )


def _paint_mouth(face: Face, expression: Expression, skull: Part) -> Part:
    smile, skin_albedo = expression.smile, get_skin_albedo(face)
    half_width = 0.24 + 0.05 * face.mouth_width + 0.04 * smile
    gap = 0.045 * max(smile + 0.5 * expression.mouth_opening - 0.1, 0)

    def compute_mouth_mask(x: Array, y: Array, z: Array, height: float, drop: float = 0) -> Array:
        across = (x / half_width) ** 2
        line = face.mouth - drop + (0.015 + 0.05 * smile) * (across - 0.3)
        return np.asarray(expit((height * (1 - across) - np.abs(y - line)) / 0.004) * (across < 1))

    def compute_fold_mask(x: Array, y: Array, z: Array) -> Array:
        down = (face.nose_tip - y) / (face.nose_tip - face.mouth)
        line = 0.17 + (half_width - 0.1) * down * (1.6 - 0.6 * down)
        depth = max(0.25 + 0.2 * face.age + 0.25 * smile, 0)
        return depth * compute_gaussian(np.abs(x) - line, down - 0.5, 0.028, 0.6)

    lip_height, lip_albedo = 0.055 + 0.018 * face.lips + gap, 0.5 + 0.15 * face.lip_albedo
    return (
        skull.add_paint(0.1 * skin_albedo, compute_fold_mask)
        .add_paint(
            lip_albedo * skin_albedo, lambda x, y, z: compute_mouth_mask(x, y, z, lip_height)
        )
        .add_paint(0.03, lambda x, y, z: compute_mouth_mask(x, y, z, 0.012 + gap))
        .add_paint(
            0.7, lambda x, y, z: (gap > 0) * compute_mouth_mask(x, y, z, 0.7 * gap, -gap / 4)
        )
    )

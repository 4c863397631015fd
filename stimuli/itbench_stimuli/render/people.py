"""The parameters that differ between people, and between photographs of one person."""

from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Face:
    """A person's appearance. Each parameter is in -1..1."""

    width: float
    jaw: float
    chin: float
    cheeks: float
    eye_spacing: float
    eye_height: float
    eye_size: float
    eye_slant: float
    eye_shadow: float
    iris_albedo: float
    brow_height: float
    brow_weight: float
    brow_slant: float
    brow_arch: float
    nose_length: float
    nose_width: float
    nose_depth: float
    mouth_height: float
    mouth_width: float
    lips: float
    lip_albedo: float
    ears: float
    skin_albedo: float
    age: float
    freckles: float
    hairline: float
    parting: float
    hair_volume: float
    hair_length: float
    hair_curl: float
    hair_albedo: float
    beard: float
    """Above 0: stubble, a moustache, a goatee or a full beard, in this order."""
    glasses: float
    """Above 0.25: the thickness of the frame."""
    lens_size: float
    lens_squareness: float
    frame_albedo: float
    shirt_albedo: float
    cheerfulness: float
    """The bias of `Expression.smile`."""

    @property
    def half_width(self) -> float:
        return 0.7 + 0.05 * self.width

    @property
    def eye(self) -> tuple[float, float]:
        return 0.3 + 0.04 * self.eye_spacing, 0.08 + 0.06 * self.eye_height

    @property
    def nose_tip(self) -> float:
        return -0.24 - 0.06 * self.nose_length

    @property
    def mouth(self) -> float:
        return self.nose_tip - 0.26 + 0.04 * self.mouth_height


@dataclass(frozen=True)
class Expression:
    """A facial expression. Each parameter is in -1..1."""

    smile: float = 0
    mouth_opening: float = 0
    eye_opening: float = 0
    brow_lift: float = 0
    gaze: float = 0


def sample_faces(count: int, rng: np.random.Generator) -> list[Face]:
    """Return `count` faces, as a Latin hypercube sample of the parameters."""
    features = [rng.permutation(np.linspace(-1, 1, count)) for _ in fields(Face)]
    return [Face(*values) for values in zip(*features, strict=True)]


def sample_expression(face: Face, rng: np.random.Generator) -> Expression:
    smile, *others = rng.uniform(-1, 1, len(fields(Expression)))
    return Expression(0.3 * face.cheerfulness + 0.7 * smile, *others)

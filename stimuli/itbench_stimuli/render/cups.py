"""Cups with a name on one side."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from itbench_stimuli.render.shapes import Part, make_revolved_solid, make_text_mask, make_tube

NAMES = (
    ("Bill", "Jane"),
    ("Anna", "Mark"),
    ("Paul", "Rosa"),
    ("Kate", "Omar"),
    ("Hugo", "Lily"),
    ("Nina", "Theo"),
    ("Ravi", "Emma"),
    ("Zara", "Finn"),
)
CALIBRATION_NAMES = (
    ("Carl", "Ruth"),
    ("Dina", "Joel"),
    ("Gwen", "Ivan"),
    ("Luis", "Maya"),
    ("Otto", "Vera"),
    ("Sara", "Yuri"),
    ("Elsa", "Wade"),
    ("Tina", "Amir"),
)
_NAME_ARC = np.radians(40)  # to each side of the front


@dataclass(frozen=True)
class Vessel:
    """A hollow shape with a handle, in units of its mean radius."""

    height: float
    taper: float
    """The increase of the radius at the rim, and its decrease at the base."""
    bulge: float
    handle_extent: float
    handle_span: float
    """The handle's vertical extent, as a fraction of the height."""
    handle_radius: float = 0.11

    def compute_radius(self, up: Any) -> Any:
        """Return the radius at relative height `up`, from -1 at the base to 1 at the rim."""
        return 1 + self.taper * up + self.bulge * (2 / 3 - up**2)

    def build_body(self, base_albedo: float) -> Part:
        outside = [(self.compute_radius(up), up * self.height / 2) for up in np.linspace(-1, 1, 60)]
        inside = [(radius - 0.09, height) for radius, height in outside[:4:-1]]
        return make_revolved_solid(
            [(0, outside[0][1]), *outside, *inside, (0, inside[-1][1])], base_albedo
        )

    def build_handle(self, base_albedo: float) -> Part:
        path = []
        for angle in np.linspace(0, np.pi, 9):
            up = 0.05 + self.handle_span * np.cos(angle)
            out = self.compute_radius(up) + 0.03 + self.handle_extent * np.sin(angle) ** 0.8
            path.append((out, up * self.height / 2, 0))
        return make_tube(path, self.handle_radius, base_albedo)


def sample_vessel_pair(rng: np.random.Generator) -> tuple[Vessel, Vessel]:
    """Return two vessels that differ by a small fixed step in each dimension."""
    style = rng.uniform([1.9, -0.03, -0.04, 0.55, 0.48], [2.5, 0.16, 0.14, 0.7, 0.62])
    step = np.array([0.08, 0.035, 0.035, 0.05, 0.05]) * rng.choice([-1, 1], 5)
    return Vessel(*(style + step)), Vessel(*(style - step))


def build_cup(vessel: Vessel, name: str) -> list[Part]:
    ink = make_text_mask(name)
    body = vessel.build_body(0.8).add_paint(
        0.03,
        lambda x, y, z: (
            ink(np.arctan2(x, z) / _NAME_ARC, y / 0.34)
            * (np.hypot(x, z) > vessel.compute_radius(2 * y / vessel.height) - 0.04)
        ),
    )
    return [body, vessel.build_handle(0.8)]

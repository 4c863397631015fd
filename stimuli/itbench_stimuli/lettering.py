"""Draw a name on a cup.

The letters are line segments, because a font's pixels would depend on the version of FreeType.
"""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from itbench_stimuli.masks import Sprite
from itbench_stimuli.noise_backgrounds import quantise_levels

NAMES = (
    *("ANNA", "MIKE", "LILY", "ZANE", "KATE", "WILL", "EMMA", "FINN"),
    *("IVAN", "MAYA", "TINA", "ALEX", "NEIL", "LEAH", "MATT", "VIKI"),
)
_POLYLINES = {
    "A": "02 01 10 21 22,01 21",
    "E": "20 00 02 22,01 11",
    "F": "20 00 02,01 11",
    "H": "00 02,20 22,01 21",
    "I": "00 20,10 12,02 22",
    "K": "00 02,20 01 22",
    "L": "00 02 22",
    "M": "02 00 11 20 22",
    "N": "02 00 22 20",
    "T": "00 20,10 12",
    "V": "00 12 20",
    "W": "00 02 11 22 20",
    "X": "00 22,20 02",
    "Y": "00 11 20,11 12",
    "Z": "00 20 02 22",
}
"""Each point is a column and a row of a 3 x 3 grid."""
_LETTER_WIDTH, _LETTER_HEIGHT, _MARGIN, _STROKE_RADIUS = 32, 56, 7, 3
_RELATIVE_WIDTH = 0.9
"""The name's width over the diameter of the largest disc inside the cup."""
_DARK_INK, _LIGHT_INK, _MIN_LIGHT_SURFACE = 15, 240, 100


def draw_name(sprite: Sprite, name: str, grey: NDArray[np.uint8]) -> Sprite:
    """Draw one of `NAMES` across the thickest part of the object, and only on the object.

    The ink contrasts with `grey`, the object's grey image, so all colour channels get the same ink.
    """
    from scipy import ndimage

    image, opacity = sprite
    depth = np.asarray(ndimage.distance_transform_edt(np.pad(opacity > 0.5, 1)))[1:-1, 1:-1]
    row, column = np.argwhere(depth >= 0.9 * depth.max()).mean(axis=0)
    text = Image.fromarray(np.hstack([_draw_letter(letter) for letter in name]))
    width = max(1, round(2 * _RELATIVE_WIDTH * depth.max()))
    height = max(1, round(width * text.height / text.width))
    canvas = Image.new("F", image.shape[::-1])
    corner = round(column - width / 2), round(row - height / 2)
    canvas.paste(text.resize((width, height), Image.Resampling.BOX), corner)
    coverage = np.asarray(canvas) * opacity
    is_dark = (coverage * grey).sum() < _MIN_LIGHT_SURFACE * coverage.sum()
    ink = np.float32(_LIGHT_INK if is_dark else _DARK_INK)
    return quantise_levels(image + coverage * (ink - image)), opacity


@cache
def _draw_letter(letter: str) -> NDArray[np.float32]:
    """Return the fraction of each pixel that the letter's strokes cover."""
    rows, columns = np.mgrid[:_LETTER_HEIGHT, :_LETTER_WIDTH] + 0.5 - _MARGIN
    pixels, distances = columns + 1j * rows, []
    x_step, y_step = _LETTER_WIDTH / 2 - _MARGIN, _LETTER_HEIGHT / 2 - _MARGIN
    for polyline in _POLYLINES[letter].split(","):
        points = [complex(int(p[0]) * x_step, int(p[1]) * y_step) for p in polyline.split()]
        for start, end in pairwise(points):
            fraction = ((pixels - start) / (end - start)).real.clip(0, 1)
            distances.append(np.abs(pixels - start - fraction * (end - start)))
    return np.asarray((_STROKE_RADIUS + 0.5 - np.min(distances, axis=0)).clip(0, 1), np.float32)

"""The masks of faces, and the names on cups."""

from itertools import permutations

import numpy as np
import pytest

from itbench_stimuli import GREY
from itbench_stimuli.lettering import NAMES, draw_name
from itbench_stimuli.masks import arrange_parts, mask_with_oval

BOX = np.s_[:, 24:232]


def create_photograph(levels):
    """Return a sprite that fills `BOX` with `levels`."""
    image, opacity = np.full((256, 256), GREY, np.uint8), np.zeros((256, 256), np.float32)
    image[BOX], opacity[BOX] = levels, 1
    return image, opacity


@pytest.mark.parametrize("seed", range(5))
def test_oval_keeps_the_centre_and_removes_every_sharp_edge(seed):
    rng, photograph = np.random.default_rng(seed), create_photograph(228)
    (image, opacity), (_, other_opacity) = (mask_with_oval(photograph, rng) for _ in range(2))
    assert (image[88:168, 88:168] == 228).all()
    assert np.abs(image - (GREY + 100 * opacity)).max() <= 0.5
    assert max(np.abs(np.diff(np.pad(opacity, 1), axis=axis)).max() for axis in (0, 1)) < 0.15
    assert np.abs(opacity - other_opacity).max() > 0.3


def test_every_arrangement_has_the_same_pixels_edges_and_outline():
    photograph = create_photograph(np.random.default_rng(0).integers(256, size=(256, 208)))
    intact, intact_opacity = arrange_parts(photograph, range(4))
    parts = [intact[y : y + 128, x : x + 104] for y in (0, 128) for x in (24, 128)]
    assert all(np.ptp(np.r_[p[0], p[-1], p[:, 0], p[:, -1], GREY]) <= 2 for p in parts)
    assert np.array_equal(parts[3][44:84, 32:72], photograph[0][172:212, 160:200])
    for order in permutations(range(4)):
        image, opacity = arrange_parts(photograph, order)
        first, second, third, fourth = (parts[index] for index in order)
        assert np.array_equal(image[BOX], np.block([[first, second], [third, fourth]]))
        assert np.array_equal(opacity, intact_opacity)


@pytest.mark.integration
@pytest.mark.parametrize(("level", "ink"), [(200, 15), (40, 240)])
def test_names_are_distinct_and_contrast_with_the_cups_body(level, ink):
    opacity = np.zeros((256, 256), np.float32)
    opacity[60:200, 40:160] = opacity[120:135, 160:250] = 1  # a body, and a long handle
    image = np.where(opacity, level, GREY).astype(np.uint8)
    lettered = np.array([draw_name((image, opacity), name, image)[0] for name in NAMES])
    assert len(np.unique(lettered, axis=0)) == len(NAMES) == 16
    assert (lettered == ink).any(axis=(1, 2)).all()
    rows, columns = np.nonzero((lettered != image).any(axis=0))
    assert 40 < columns.min() < 55 and 145 < columns.max() < 160
    assert rows.mean() == pytest.approx(130, abs=3)


def test_blank_image_stays_blank():
    sprite = np.full((256, 256), GREY, np.uint8), np.zeros((256, 256), np.float32)
    results = (
        mask_with_oval(sprite, np.random.default_rng(0)),
        arrange_parts(sprite, (3, 2, 1, 0)),
        draw_name(sprite, NAMES[0], sprite[0]),
    )
    assert all((image == GREY).all() and not opacity.any() for image, opacity in results)

"""Test patch sampling during imprinting."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from itbench_hmax import architecture
from itbench_hmax.front_end import View, compute_c1_levels, get_cached_c1
from itbench_hmax.hierarchy import imprint_hierarchy
from itbench_hmax.model import generate_textures

IMAGES = generate_textures(4, 140)


def compute_layers(hierarchy, image):
    return hierarchy(View(image, hierarchy.architecture.front_end))


def imprint_images(design, images):
    return imprint_hierarchy(design, [View(image, design.front_end) for image in images], 0)


def test_patch_sides_are_sampled_in_proportion_to_position_counts():
    dictionary = imprint_images(architecture.build_full(8000), IMAGES[:2]).c2.dictionary
    position_counts = np.array([1072, 584, 280, 116])
    fractions = [len(patches.values) / 8000 for patches in dictionary]
    assert [patches.side for patches in dictionary] == [4, 8, 12, 16]
    assert_allclose(fractions, position_counts / position_counts.sum(), atol=0.02)


@pytest.mark.parametrize("design", [architecture.build_base, architecture.build_full])
@pytest.mark.parametrize("rows", [140, 60])
def test_patches_are_distributed_evenly_and_match_source_image(design, rows):
    images = np.random.default_rng(0).random((4, rows, 140), dtype=np.float32)
    hierarchy = imprint_images(design(42), images)
    perfect = np.array([compute_layers(hierarchy, image)["C2"] > 1 - 1e-5 for image in images])
    assert_array_equal(perfect.sum(axis=0), np.ones(42))
    assert sorted(perfect.sum(axis=1)) == [10, 10, 11, 11]


def test_c3_matches_source_image_after_pruning_unused_patches():
    hierarchy = imprint_images(architecture.build_three_level(60), IMAGES[:1])
    assert len(hierarchy.dictionaries["S2"][0].values) < 60
    assert_array_equal(compute_layers(hierarchy, IMAGES[0])["C3"], np.ones(30))
    assert compute_layers(hierarchy, IMAGES[3])["C3"].max() < 1


def test_sparse_patch_keeps_strongest_orientation():
    stripes = np.tile(0.5 + 0.4 * np.cos(np.arange(140, dtype=np.float32) / 2), (140, 1))
    for image, orientation in ((stripes, 0), (stripes.T.copy(), 6)):
        for patches in imprint_images(architecture.build_full(20), [image]).c2.dictionary:
            fine = patches.origins[:, 0] >= 2
            assert np.all(patches.channels[fine] == orientation)
            assert np.all(patches.values > 0)


@pytest.mark.parametrize("grey", [0, 0.3, 128 / 255, 1])
def test_uniform_image_gives_zero_c1(grey):
    for design in (
        architecture.build_full(1),
        architecture.build_three_level(1),
        architecture.build_classic(),
    ):
        for level in compute_c1_levels(np.full((256, 256), grey, np.float32), design.front_end):
            assert not level.values.any()


def test_c1_is_reused_only_for_equal_pixels_shape_and_front_end():
    base, full = (f(10).front_end for f in (architecture.build_base, architecture.build_full))
    image, changed = IMAGES[0], IMAGES[0].copy()
    changed[100, 100] = 1 - changed[100, 100]
    get_cached_c1.cache_clear()
    first = View(image, base).get_c1()
    assert View(image.copy(), base).get_c1() is first
    for pixels, front_end in [
        (changed, base),
        (image.reshape(len(image) // 2, -1), base),
        (image, full),
    ]:
        levels = View(pixels, front_end).get_c1()
        assert levels is not first
        assert_array_equal(levels[0].values, compute_c1_levels(pixels, front_end)[0].values)

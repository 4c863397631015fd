"""Compare each compiled HMAX stage with a float64 NumPy reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from itbench_hmax import architecture
from itbench_hmax.architecture import Band, Gabor, ImprintedStage
from itbench_hmax.front_end import View, build_filters, compute_c1_levels, compute_pyramid_level
from itbench_hmax.hierarchy import imprint_hierarchy
from itbench_hmax.kernels.filtering import filter_image, inhibit_channels
from itbench_hmax.maps import Grid, Level, pool_levels
from itbench_hmax.matching import BestMatchLayer, compute_pooled_maps
from itbench_hmax.model import generate_textures
from itbench_hmax.patches import imprint_patches

seeds = st.integers(0, 2**32 - 1)


def make_random_levels(rng, sides, channels=3, unknown_rows=0):
    levels = []
    for index, side in enumerate(sides):
        values = rng.random((channels, side, side), dtype=np.float32)
        values[:, :unknown_rows] = np.nan
        levels.append(Level(Grid(side, 1.2**index), values))
    return levels


def compute_cell_centres(side, spacing):
    return (np.arange(side) - (side - 1) / 2) * spacing


def compute_nan_max(values, axis=None):
    return np.fmax.reduce(values, axis=axis, initial=np.nan)


def compute_reference_s1(image, bank):
    windows = sliding_window_view(image.astype(float), bank.shape[1:])
    norms = np.sqrt(np.einsum("yxuv,yxuv->yx", windows, windows))
    return np.abs(np.einsum("yxuv,fuv->fyx", windows, bank)) / np.where(norms == 0, 1, norms)


def compute_reference_pooling(maps, spacings, band, grid):
    """Return the maximum over the band's cells within half a window of each position."""
    radius = band.window * spacings[band.levels[0]] / 2
    out = np.full((len(maps[0]), grid.side, grid.side), np.nan)
    for index in band.levels:
        cells = compute_cell_centres(maps[index].shape[1], spacings[index])
        near = (
            np.abs(cells - compute_cell_centres(grid.side, grid.spacing)[:, None]) <= radius + 1e-3
        )
        for i, j in np.ndindex(grid.side, grid.side):
            window = maps[index][:, near[i]][:, :, near[j]]
            out[:, i, j] = np.fmax(out[:, i, j], compute_nan_max(window, axis=(1, 2)))
    return out


def compute_reference_s2(stage, patches, item_index, level):
    """Return one patch's rate at every position of `level`."""
    side, values = patches.side, patches.values[item_index].astype(float)
    windows = sliding_window_view(level.values, (side, side), axis=(1, 2))
    if stage.sparse:
        rows, columns = np.indices((side, side)).reshape(2, -1)
        inputs = np.moveaxis(windows[patches.channels[item_index], :, :, rows, columns], 0, -1)
    else:
        inputs = np.moveaxis(windows, 0, -1).reshape(*windows.shape[1:3], -1)
    width = 2 * stage.sigma**2 * (side / stage.sides[0]) ** 2
    if stage.relative:
        width *= np.sum(values**2)
    return np.exp(-np.sum((inputs - values) ** 2, axis=-1) / width)


def compute_reference_c2(stage, patches, item_index, levels):
    origin, y, x = patches.origins[item_index]
    best = np.nan
    for index, level in enumerate(levels):
        if level.grid.side < patches.side or (stage.search_radius and abs(index - origin) > 1):
            continue
        rates = compute_reference_s2(stage, patches, item_index, level)
        if stage.search_radius:
            positions = compute_cell_centres(len(rates), level.grid.spacing)
            rates = rates[abs(positions - y) <= stage.search_radius][
                :, abs(positions - x) <= stage.search_radius
            ]
        best = np.fmax(best, compute_nan_max(rates))
    return best


@pytest.mark.parametrize("side", [64, 140, 256, 500])
@pytest.mark.parametrize("level", [0, 4])
def test_pyramid_is_bicubic_resampling(side, level):
    image = np.random.default_rng(side).uniform(0.3, 0.7, (side, side)).astype(np.float32)
    (actual,) = compute_pyramid_level(image, 140, level).values
    pillow = np.asarray(Image.fromarray(image).resize(actual.shape, Image.Resampling.BICUBIC))
    inside = np.s_[5:-5, 5:-5]  # Pillow shortens the filter at an edge; HMAX repeats the edge.
    assert_allclose(actual[inside], pillow[inside], atol=1e-5)


@pytest.mark.parametrize("design", [architecture.build_full(1), architecture.build_classic()])
def test_each_filter_prefers_its_own_orientation(design):
    count = design.front_end.orientations
    bank = build_filters(11, count, design.front_end.gabor)
    assert_allclose(bank.sum(axis=(1, 2)), 0, atol=1e-6)
    assert_allclose((bank**2).sum(axis=(1, 2)), 1, atol=1e-6)
    row, column = np.indices((11, 11)) - 5
    angles = np.pi * np.arange(count) / count
    gratings = [np.cos(0.8 * (column * np.cos(t) - row * np.sin(t))) for t in angles]
    preferred = np.abs(np.einsum("fuv,guv->fg", bank, gratings)).argmax(axis=1)
    assert_array_equal(preferred, range(count))


@pytest.mark.integration
@given(seeds, st.sampled_from([3, 7, 11, 13]), st.integers(0, 45), st.sampled_from([4, 12]))
def test_s1(seed, side, margin, orientations):
    image = np.random.default_rng(seed).random((side + margin, side + margin), dtype=np.float32)
    image[:side, :side] = 0
    image[side + 20 :, -1] = np.nan
    bank = build_filters(side, orientations, Gabor(3.5, 2.8))
    actual = filter_image(image, bank)[:, :, : margin + 1]
    assert_allclose(actual, compute_reference_s1(image, bank), atol=1e-6)


@given(seeds, st.integers(1, 40), st.sampled_from([0.25, 0.5, 1.0]))
def test_inhibition(seed, side, fraction):
    maps = np.random.default_rng(seed).integers(0, 9, (5, side, side)).astype(np.float32)
    maps[:, side // 2, 1:] = np.nan
    low, high = maps.min(axis=0), maps.max(axis=0)
    expected = np.where(maps < low + fraction * (high - low), 0, maps)
    inhibit_channels(maps, fraction)
    assert_array_equal(maps, expected)


@pytest.mark.integration
@given(seeds, st.integers(14, 30), st.integers(2, 10), st.integers(1, 4), st.integers(0, 9))
def test_pooling(seed, side, window, step, unknown_rows):
    levels = make_random_levels(np.random.default_rng(seed), [side, side - 5], 2, unknown_rows)
    band = Band((0, 1), window, step)
    actual = pool_levels(levels, band)
    expected = compute_reference_pooling(
        [level.values for level in levels], [1, 1.2], band, actual.grid
    )
    assert_array_equal(actual.values, expected)
    assert (actual.grid.side - 1) * step + window <= side


@pytest.mark.integration
@pytest.mark.parametrize(
    "stage",
    [
        ImprintedStage(12, (2, 4, 9), sigma=2, sparse=False),
        ImprintedStage(12, (2, 4, 9), sigma=2, search_radius=2.31),
        ImprintedStage(12, (3, 5, 9), relative=True),
    ],
    ids=["dense", "local", "sparse"],
)
@given(seed=seeds, unknown_rows=st.sampled_from([0, 3, 20, 36, 40]))
def test_best_match(stage, seed, unknown_rows):
    rng = np.random.default_rng(seed)
    sides = [40, 21, 12, 6]
    dictionary = imprint_patches(stage, [(make_random_levels(rng, sides), stage.features)], rng)
    levels = make_random_levels(rng, sides, unknown_rows=unknown_rows)
    expected = [
        compute_reference_c2(stage, patches, item_index, levels)
        for patches in dictionary
        for item_index in range(len(patches.values))
    ]
    assert_allclose(BestMatchLayer(dictionary, stage.search_radius)(levels), expected, atol=1e-5)


@pytest.mark.integration
@given(seeds, st.integers(0, 9))
def test_pooled_maps(seed, unknown_rows):
    rng = np.random.default_rng(seed)
    stage, band = ImprintedStage(19, (3,), relative=True), Band((0, 1), 4, 3)
    (patches,) = imprint_patches(stage, [(make_random_levels(rng, [17, 14]), stage.features)], rng)
    levels = make_random_levels(rng, [17, 14], unknown_rows=unknown_rows)
    s2 = [
        np.array([compute_reference_s2(stage, patches, n, level) for n in range(19)])
        for level in levels
    ]
    (actual,) = compute_pooled_maps(patches, levels, [band])
    assert_allclose(
        actual.values, compute_reference_pooling(s2, [1, 1.2], band, actual.grid), atol=1e-5
    )


@pytest.mark.integration
def test_classic_model_from_pixels_to_c2():
    image = generate_textures(1, 128)[0]
    design = architecture.build_classic()
    s1 = [compute_reference_s1(image, build_filters(side, 4, None)) for side in range(7, 30, 2)]
    expected = np.zeros((4, 4, 4, 4))
    for band, actual in zip(
        design.front_end.bands, compute_c1_levels(image, design.front_end), strict=True
    ):
        c1 = compute_reference_pooling(s1, [1] * len(s1), band, actual.grid)
        assert_allclose(actual.values, c1, atol=1e-5)
        match = np.exp(-((c1 - 1) ** 2) / 2)
        corners = match[:, :-2, :-2], match[:, :-2, 2:], match[:, 2:, :-2], match[:, 2:, 2:]
        s2 = np.einsum("ayx,byx,cyx,dyx->abcdyx", *corners)
        expected = np.maximum(expected, s2.max(axis=(4, 5)))
    assert_allclose(
        imprint_hierarchy(design, [], 0)(View(image, design.front_end))["C2"],
        expected.ravel(),
        atol=1e-5,
    )

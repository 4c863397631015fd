"""Compare with reference outputs of Jim Mutch's kernels, including NaN positions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from itbench_hmax import architecture
from itbench_hmax.front_end import compute_c1_levels, compute_pyramid_level
from itbench_hmax.matching import BestMatchLayer, compute_pooled_maps
from itbench_hmax.patches import build_patches

MAP_TOLERANCE, VECTOR_TOLERANCE = 1e-3, 2e-4

pytestmark = [pytest.mark.integration, pytest.mark.parametrize("index", range(3))]


@pytest.fixture(scope="module")
def mutch(shared):
    return dict(np.load(shared / "oracles" / "mutch2008.npz"))


@pytest.fixture(scope="module")
def serre(shared):
    return dict(np.load(shared / "oracles" / "serre2007a_cns.npz"))


def load_image(oracle, index):
    return oracle[f"image_{index}"].astype(np.float32) / 255


def load_patches(oracle, name, stage):
    """Return the oracle's patches, grouped by side."""
    sides = oracle[f"{name}_size"]
    origins = np.zeros((len(sides), 3))
    if stage.search_radius:
        origins = np.column_stack([oracle[f"{name}_{key}"] for key in ("level", "y", "x")])
    groups = []
    for side in np.unique(sides).tolist():
        selection = sides == side
        values, channels = oracle[f"{name}_values"][selection, ..., :side, :side], None
        if stage.sparse:
            channels = oracle[f"{name}_channel"][selection, :side, :side].reshape(len(values), -1)
            channels = channels.astype(np.intp)
        else:
            values = np.moveaxis(values, 1, -1)
        values = np.ascontiguousarray(values.reshape(len(values), -1))
        groups.append(build_patches(stage, side, values, channels, origins[selection]))
    return groups


def assert_best_matches(oracle, name, stage, levels, expected):
    rates = BestMatchLayer(load_patches(oracle, name, stage), stage.search_radius)(levels)
    by_side = np.argsort(oracle[f"{name}_size"], kind="stable")
    assert_allclose(rates, expected[by_side], atol=VECTOR_TOLERANCE, rtol=0)


def assert_maps(levels, oracle, name, index):
    assert len(levels) == sum(key.startswith(f"{name}_") for key in oracle)
    for item_index, level in enumerate(levels):
        expected = oracle[f"{name}_{item_index}"][index]
        assert_allclose(
            level.values, expected.reshape(level.values.shape), atol=MAP_TOLERANCE, rtol=0
        )


def test_pyramid(mutch, index):
    levels = [compute_pyramid_level(load_image(mutch, index), 140, level) for level in range(9)]
    assert_maps(levels, mutch, "pyramid", index)


@pytest.mark.parametrize("name", ["base", "full"])
def test_mutch_and_lowe(mutch, name, index):
    design = getattr(architecture, f"build_{name}")(64)
    c1 = compute_c1_levels(load_image(mutch, index), design.front_end)
    assert_maps(c1, mutch, f"{name}_c1", index)
    assert_best_matches(mutch, name, design.s2, c1, mutch[f"{name}_c2"][index])


def test_three_level(serre, index):
    design = architecture.build_three_level(24)
    c1 = compute_c1_levels(load_image(serre, index), design.front_end)
    assert_best_matches(serre, "s2b", design.s2, c1, serre["c2b"][index])
    (s2,) = load_patches(serre, "s2", design.third_level.s2)
    c2 = compute_pooled_maps(s2, c1, design.third_level.bands)
    assert_maps(c2, serre, "c2", index)
    assert_best_matches(serre, "s3", design.third_level.s3, c2, serre["c3"][index])

"""Test the interface, wiring and learning of both VisNet models."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import itbench
import itbench_stimuli
from itbench.measures.similarity import compute_cosine_matrix, compute_within_and_between
from itbench_visnet.wiring import draw_origins, draw_state

NAMES = ["visnet", "visnet-adaptive"]
EPISODES = [np.arange(3), np.arange(3, 6)]


def compute_te_rates(model, images):
    responses = model.respond(images)
    return responses.values[:, responses.layer == "TE"]


def measure_similarities(model, pixels, epochs, shuffled=False):
    """Train on (object, view, y, x); return mean within- and between-object cosines in TE."""
    rng, (objects, views) = np.random.default_rng(0), pixels.shape[:2]
    images = itbench.as_images(pixels.reshape(-1, 256, 256))
    episode_indices, episodes = np.arange(objects * views).reshape(objects, views), []
    for _ in range(epochs):
        epoch = rng.permuted(episode_indices, axis=None if shuffled else 1)
        episodes += list(rng.permutation(epoch))
    model.train(itbench.Experience(images, episodes))
    labels = np.repeat(np.arange(objects), views)
    within, between = compute_within_and_between(
        compute_cosine_matrix(compute_te_rates(model, images)), labels
    )
    return np.mean(within), np.mean(between)


def load_pixels(source, objects, views):
    return np.array([[p.load() for p in source.objects[str(name)][views]] for name in objects])


@pytest.mark.integration
def test_listing_the_models_loads_no_compiler():
    code = "import sys, itbench_visnet as v; v.itbench_models(); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.integration
def test_visnet_has_the_papers_size_and_none_of_the_additions(specs):
    spec = specs["visnet"]
    synapses = spec.create(seed=0, **spec.parameters).synapses()
    assert [(s.source, s.layer, s.weights.shape) for s in synapses] == [
        ("V1", "V2", (16384, 100)),
        ("V2", "V4", (16384, 400)),
        ("V4", "TEO", (16384, 400)),
        ("TEO", "TE", (16384, 400)),
    ]
    for layer in synapses:
        np.testing.assert_allclose(np.linalg.norm(layer.weights, axis=1), 1, atol=1e-5)
        assert np.diff(np.sort(layer.origins, axis=1)).all()
    assert spec.parameters["eta"] == (0.6, 0.8, 0.8)
    assert not {"pooling", "adaptation", "fatigue", "graded"} & set(spec.parameters)


@given(st.sampled_from([32, 64]), st.sampled_from([1, 8]), st.integers(1, 400), st.floats(0, 2))
def test_sources_are_never_repeated_however_narrow_the_wiring(grid, channels, count, radius):
    rng = np.random.default_rng(0)
    origins = draw_origins(
        draw_state(rng), 4, grid=grid, channels=channels, count=count, radius=radius
    )
    assert origins.shape == (16, count)
    assert origins.max() < channels * grid**2
    assert np.diff(np.sort(origins, axis=1)).all()


def test_radius_contains_two_thirds_of_sources():
    origins = draw_origins(np.uint64(0), 32, grid=256, channels=8, count=50, radius=0.1)
    channel, *positions = np.unravel_index(origins, (8, 256, 256))
    centres = 8 * np.array(np.divmod(np.arange(1024), 32))[..., None]
    offsets = (np.array(positions) - centres + 128) % 256 - 128
    assert np.mean(np.hypot(*offsets) <= 25.6) == pytest.approx(0.67, abs=0.01)
    np.testing.assert_allclose(offsets.mean(axis=(1, 2)), 0, atol=0.3)
    np.testing.assert_allclose(np.bincount(channel.ravel()) / channel.size, 1 / 8, atol=0.01)


@pytest.mark.integration
@pytest.mark.parametrize("name", NAMES)
def test_responses_are_rates_that_depend_on_the_image_alone(name, make_visnet, textures):
    model = make_visnet(name)
    model.train(itbench.Experience(textures, EPISODES * 3))
    responses = model.respond(textures)
    assert responses.layer.values[::1024].tolist() == ["V2", "V4", "TEO", "TE"]
    assert responses.min() == 0
    assert 0.5 < responses.max() <= 1
    np.testing.assert_array_equal(model.respond(textures[::-2]), responses[::-2])
    assert model.respond(textures[:0]).shape == (0, 4096)


@pytest.mark.integration
@pytest.mark.parametrize("name", NAMES)
def test_seed_determines_responses(name, make_visnet, textures):
    first, again, other = (make_visnet(name, seed).respond(textures[:2]) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("name", NAMES)
def test_blank_images_give_zero_rates_and_finite_weights(name, make_visnet):
    model, blanks = make_visnet(name), itbench.as_images(np.full((2, 256, 256), 0.3))
    model.train(itbench.Experience(blanks, [np.arange(2), np.arange(0)]))
    assert not model.respond(blanks).any()
    assert all(np.isfinite(layer.weights).all() for layer in model.synapses())


def test_training_is_incremental(make_visnet, textures):
    once, twice = make_visnet(), make_visnet()
    once.train(itbench.Experience(textures, EPISODES * 2))
    for _ in range(2):
        twice.train(itbench.Experience(textures, EPISODES))
    # Only V4 has fixed inputs, so only its weights must be equal.
    np.testing.assert_allclose(once.synapses()[1].weights, twice.synapses()[1].weights, atol=1e-6)
    assert not np.allclose(make_visnet().synapses()[1].weights, once.synapses()[1].weights)


@pytest.mark.integration
@pytest.mark.parametrize("side", [32, 64, 128])
def test_active_fraction_matches_parameter(side, make_visnet, textures):
    active = (0.1, 0.05, 0.03, 0.02)
    rates = make_visnet(side=side, active=active).respond(textures[:1]).values.reshape(4, -1)
    np.testing.assert_allclose((rates > 0.5).mean(axis=1), active, atol=1.5 / side**2)


@pytest.mark.parametrize(
    "invalid_parameters",
    [
        {"side": 100},
        {"rule": "oja"},
        {"eta": (0.5, 0.5)},
        {"eta": (0.5, 0.5, 1.5)},
        {"alpha": (0.1, 0.1, float("nan"))},
        {"active": (5, 2, 2, 2)},
        {"v1_synapses": (0, 0, 0, 0)},
        {"pooling": -1},
    ],
    ids=str,
)
def test_invalid_parameter_error_names_parameter(invalid_parameters, make_visnet):
    with pytest.raises(itbench.InputError, match=next(iter(invalid_parameters))):
        make_visnet("visnet-adaptive", **invalid_parameters)


def test_images_of_another_size_are_refused(make_visnet):
    with pytest.raises(itbench.InputError, match="256, 256"):
        make_visnet().respond(itbench.as_images(np.zeros((1, 64, 64))))


@pytest.mark.integration
@pytest.mark.parametrize("name", NAMES)
def test_temporal_order_produces_view_invariance(name, make_visnet):
    pixels = load_pixels(itbench_stimuli.bundled("turntable"), range(9, 13), slice(None, None, 9))
    within, between = measure_similarities(make_visnet(name, side=64), pixels, 10)
    assert within > 0.7
    assert between < 0.1
    mixed_within, mixed_between = measure_similarities(
        make_visnet(name, side=64), pixels, 10, shuffled=True
    )
    assert mixed_within - mixed_between < (within - between) / 2


@pytest.mark.integration
@pytest.mark.parametrize("name", NAMES)
def test_real_faces_do_not_collapse_onto_one_code(name, make_visnet, shared):
    source = itbench_stimuli.open_source("faces", shared / "data" / "orl_faces")
    within, between = measure_similarities(
        make_visnet(name, side=128), load_pixels(source, range(9, 17), slice(5)), 20
    )
    assert within > 0.7
    assert between < 0.1

"""Test the four HMAX models through the model interface."""

import copy
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

import itbench
import itbench_hmax
from itbench_hmax.front_end import get_cached_c1

SPECS = {spec.name: spec for spec in itbench_hmax.itbench_models()}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
parametrize_models = pytest.mark.parametrize("name", SPECS)


def create_hmax(name, seed=0, **changes):
    parameters = dict(SPECS[name].parameters)
    if "features" in parameters:
        parameters["features"] = 48
    return SPECS[name].create(seed=seed, **parameters | changes)


def train_hmax(name, pixels, **changes):
    model = create_hmax(name, **changes)
    model.train(itbench.Experience(itbench.as_images(pixels), [np.arange(len(pixels))]))
    return model


def compute_responses(model, pixels, *layers):
    rates = model.respond(itbench.as_images(pixels))
    return rates.values[:, rates.layer.isin(layers)] if layers else rates.values


def make_checkerboards(count, seed=0, shift=0):
    """Return random 4 x 4 checkerboards on a grey background."""
    squares = np.random.default_rng(seed).random((count, 4, 4)).repeat(16, 1).repeat(16, 2)
    images = np.pad(squares, ((0, 0), (96, 96), (96, 96)), constant_values=0.5)
    return np.roll(images, shift, axis=2)


@pytest.mark.integration
def test_listing_the_models_loads_no_numerical_library():
    code = "import sys, itbench_hmax; itbench_hmax.itbench_models(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "itbench_hmax" in loaded
    assert not {"numpy", "numba", "xarray"} & set(loaded)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("hmax", {"C1": 4096, "C2": 48, "VTU": 3}),
        ("hmax-base", {"C1": 4096, "C2": 48, "VTU": 3}),
        ("hmax-three-level", {"C1": 4096, "C2": 48, "C3": 24, "VTU": 3}),
        ("hmax-classic", {"C1": 4096, "C2": 256, "VTU": 3}),
    ],
)
def test_layers(name, layers):
    rates = train_hmax(name, make_checkerboards(3)).respond(
        itbench.as_images(make_checkerboards(2, seed=1))
    )
    assert_array_equal(rates.layer, np.repeat(list(layers), list(layers.values())))
    assert list(SPECS[name].it_layers) == list(layers)[1:]
    assert 0 <= rates.min() < rates.max() <= 1


@pytest.mark.integration
@parametrize_models
def test_response_is_independent_of_batch(name):
    model = train_hmax(name, make_checkerboards(3))
    pixels = np.concatenate([make_checkerboards(4, seed=1), make_checkerboards(1)])
    images = itbench.as_images(pixels)
    images.values.flags.writeable = False
    batch_rates = model.respond(images).values
    assert_array_equal(compute_responses(model, pixels[::-1])[::-1], batch_rates)
    assert_array_equal(
        np.concatenate([compute_responses(model, one[None]) for one in pixels]), batch_rates
    )
    assert compute_responses(model, pixels[:0]).shape == (0, batch_rates.shape[1])
    for model_copy in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert_array_equal(compute_responses(model_copy, pixels), batch_rates)


@pytest.mark.integration
@parametrize_models
def test_cached_response_equals_computed_response(name):
    pixels = make_checkerboards(3)
    pixels[:, 0, 0] = 0.0
    model = train_hmax(name, pixels)
    cached_rates = compute_responses(model, pixels)
    pixels[:, 0, 0] = -0.0  # the same images, but not the same bytes
    assert_array_equal(compute_responses(model, pixels), cached_rates)


@pytest.mark.integration
@parametrize_models
def test_learning_ignores_order_and_repeats(name):
    model = create_hmax(name)
    model.train(itbench.Experience(itbench.as_images(make_checkerboards(3)[[2, 0, 1, 0]]), []))
    probe = make_checkerboards(2, seed=1)
    assert_array_equal(
        compute_responses(model, probe),
        compute_responses(train_hmax(name, make_checkerboards(3)), probe),
    )


@pytest.mark.integration
@parametrize_models
def test_seed_changes_only_seeded_models(name):
    first, second = (
        compute_responses(
            train_hmax(name, make_checkerboards(2), seed=s), make_checkerboards(1, seed=1)
        )
        for s in (0, 1)
    )
    assert np.array_equal(first, second) != SPECS[name].seeded


def test_training_again_keeps_the_patches_and_adds_only_new_views():
    model, probe = train_hmax("hmax", make_checkerboards(3)), make_checkerboards(2, seed=1)
    before, c2 = compute_responses(model, probe), compute_responses(model, probe, "C2")
    model.train(itbench.Experience(itbench.as_images(make_checkerboards(3)), []))
    assert_array_equal(compute_responses(model, probe), before)
    model.train(itbench.Experience(itbench.as_images(make_checkerboards(5)[2:]), []))
    assert_array_equal(compute_responses(model, probe, "C2"), c2)
    assert_array_equal(
        (compute_responses(model, make_checkerboards(5), "VTU") == 1).sum(axis=0), np.ones(5)
    )


@pytest.mark.integration
@parametrize_models
def test_view_tuned_units_are_gaussians_round_the_training_views(name):
    views, probe = make_checkerboards(4), make_checkerboards(3, shift=2)
    model = train_hmax(name, views, vtu_width=0.7)
    centres = compute_responses(model, views, "C2", "C3")
    sigma = 0.7 * np.sqrt(np.mean(pdist(centres, "sqeuclidean")))
    distances = cdist(compute_responses(model, probe, "C2", "C3"), centres)
    own_unit = compute_responses(model, views, "VTU").argmax(axis=1)
    rates = compute_responses(model, probe, "VTU")[:, own_unit]
    assert_allclose(rates, np.exp(-(distances**2) / (2 * sigma**2)), atol=1e-5)


def test_one_training_image_is_enough():
    own, other = compute_responses(
        train_hmax("hmax", make_checkerboards(1)), make_checkerboards(2), "VTU"
    )[:, 0]
    assert 0 < other < own == 1


def test_global_pooling_tolerates_a_shift_that_limited_pooling_does_not():
    def measure_shift_sensitivity(name):
        model = train_hmax(name, make_checkerboards(4), features=200)
        centred_rates, shifted_rates = (
            compute_responses(model, make_checkerboards(4, shift=shift), "C2") for shift in (0, 46)
        )
        return (
            np.linalg.norm(centred_rates - shifted_rates, axis=1).mean()
            / pdist(centred_rates).mean()
        )

    assert measure_shift_sensitivity("hmax-base") < 0.6
    assert measure_shift_sensitivity("hmax") > 1


@pytest.mark.integration
@parametrize_models
def test_default_state_discriminates_images_and_does_not_affect_training(name):
    model, probe = create_hmax(name), make_checkerboards(3, seed=1)
    for layer in SPECS[name].it_layers:
        assert pdist(compute_responses(model, probe, layer), "chebyshev").min() > 0
    model.train(itbench.Experience(itbench.as_images(make_checkerboards(2)), []))
    assert_array_equal(
        compute_responses(model, probe),
        compute_responses(train_hmax(name, make_checkerboards(2)), probe),
    )


def test_missing_rate_is_imputed_with_training_mean():
    model = train_hmax("hmax", make_checkerboards(3))
    means = compute_responses(model, make_checkerboards(3), "C2").mean(axis=0)
    assert_allclose(compute_responses(model, np.full((1, 2, 256), 0.5), "C2")[0], means, atol=1e-6)


@pytest.mark.integration
@parametrize_models
@settings(max_examples=12)
@given(height=st.integers(1, 700), width=st.integers(1, 700))
def test_any_size_and_aspect(name, height, width):
    pixels = np.random.default_rng(0).random((1, height, width))
    rates = compute_responses(train_hmax(name, make_checkerboards(1), vtu_width=1), pixels)
    assert 0 <= rates.min() <= rates.max() <= 1


@parametrize_models
def test_blank_training_images(name):
    model = train_hmax(name, np.zeros((2, 64, 64)))
    assert np.isfinite(compute_responses(model, make_checkerboards(1))).all()


@pytest.mark.integration
def test_memory_grows_only_with_the_response_and_the_bounded_cache():
    model = train_hmax("hmax", make_checkerboards(2))

    def measure_peak_overhead(count):
        images = itbench.as_images(np.random.default_rng(0).random((count, 32, 32)))
        get_cached_c1.cache_clear()
        tracemalloc.start()
        size = model.respond(images).nbytes
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes - 2 * size - get_cached_c1.cache.currsize

    assert measure_peak_overhead(200) < measure_peak_overhead(2) + 1e6


@pytest.mark.parametrize("pixel", [np.nan, np.inf, -np.inf, 255, -1])
def test_invalid_pixel_error_names_image(pixel):
    pixels = make_checkerboards(3)
    pixels[2, 5, 5] = pixel
    with pytest.raises(itbench.InputError, match="image 2"):
        compute_responses(create_hmax("hmax"), pixels)
    with pytest.raises(itbench.InputError, match="image 2"):
        train_hmax("hmax", pixels)


def test_training_rejects_images_narrower_than_patch():
    with pytest.raises(itbench.InputError, match="too narrow"):
        train_hmax("hmax", np.full((2, 4, 256), 0.5))


def test_image_without_batch_axis_is_rejected():
    with pytest.raises(itbench.InputError, match=r"shape \(256, 256\)"):
        create_hmax("hmax").respond(itbench.as_images(make_checkerboards(1))[0])


@pytest.mark.parametrize(
    ("key", "value"),
    [("features", value) for value in (0, -1, 2.5, "many", 10**9)]
    + [("vtu_width", value) for value in (0, -1, np.nan, np.inf, "wide")],
)
def test_invalid_parameter_error_names_parameter(key, value):
    with pytest.raises(itbench.InputError, match=key):
        create_hmax("hmax", **{key: value})


@pytest.mark.integration
def test_view_tuned_units_are_a_bounded_sample_of_all_calls(monkeypatch):
    monkeypatch.setattr("itbench_hmax.model.MAX_VIEW_COUNT", 4)
    images = itbench.as_images(np.random.default_rng(0).random((12, 256, 256)))
    stored = []
    for calls in ([images], [images[8:], images[:8]]):
        model = itbench.create_model("hmax-classic")
        for call in calls:
            model.train(itbench.Experience(call, [np.arange(len(call))]))
        rates = model.respond(images)
        stored.append(sorted(rates.values[:, rates.layer == "VTU"].argmax(axis=0)))
    assert stored[0] == stored[1] and len(set(stored[0])) == 4

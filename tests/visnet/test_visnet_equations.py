"""Compare the compiled VisNet kernels with float64 NumPy references."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special

import itbench
from itbench_visnet import training, v1, v2
from itbench_visnet.kernels.filters import filter_separably
from itbench_visnet.kernels.rates import find_range, list_indices_between, select_by_rank
from itbench_visnet.layer import Layer
from itbench_visnet.neurons import RATE_FLOOR, RECOVERY_RATE, Competition
from itbench_visnet.parameters import ADAPTIVE, LAYERS, Parameters
from itbench_visnet.projection import Projection
from itbench_visnet.training import PlasticSubset, Trainer
from itbench_visnet.v2 import Afferents
from itbench_visnet.wiring import build_wiring, draw_state

# A steep sigmoid amplifies float32 rounding between steps; a low slope tests the same code.
LOW_SLOPE_PARAMETERS = {"side": 32, "beta": (20.0,) * 4, "active": (0.1,) * 4}
EPISODES = [np.array(episode) for episode in ([0, 1, 2], [5, 3, 4], [2, 0, 1], [4, 5])]


def apply_reference_gabors(image, wavelength):
    """Return even + i * odd filter outputs as (orientation, y, x), at the V1 cell positions."""
    sd = v1.ENVELOPE_SIGMA * wavelength
    half_width = int(np.ceil(3 * sd))
    y, x = np.mgrid[-half_width : half_width + 1, -half_width : half_width + 1]
    envelope = np.exp(-(x**2 + y**2) / (2 * sd**2))
    envelope /= envelope.sum()
    maps = []
    for angle in np.radians([0, 45, 90, 135]):
        wave = envelope * np.exp(2j * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / wavelength)
        wave -= wave.sum() * envelope
        even, odd = (
            ndimage.correlate(image.astype(float), part, mode="nearest")
            for part in (wave.real, wave.imag)
        )
        maps.append(even + 1j * odd)
    stride = max(1, wavelength // 4)
    return np.array(maps)[:, ::stride, ::stride]


def compute_reference_v1(image, parameters):
    feature_maps = []
    for wavelength in np.compress(parameters.v1_synapses, v1.WAVELENGTHS):
        filtered = apply_reference_gabors(image, wavelength)
        if not parameters.pooling:
            feature_maps.append(filtered.real.ravel())
            continue
        positions = np.linspace(0, 256, filtered.shape[1], endpoint=False)
        pooling_matrix = np.exp(
            -((np.arange(0, 256, 4)[:, None] - positions) ** 2) / (2 * parameters.pooling**2)
        )
        pooling_matrix /= pooling_matrix.sum(axis=1, keepdims=True)
        energy = np.sqrt(pooling_matrix @ np.abs(filtered) @ pooling_matrix.T)
        feature_maps.append((energy - energy.mean(axis=0)).ravel())
    signed = np.concatenate(feature_maps)
    signed /= signed.max() if parameters.pooling else 1
    return np.column_stack([signed, -signed]).clip(0).ravel()


def compute_reference_inhibition(h, parameters, layer):
    offsets = np.fft.fftfreq(parameters.side, 1 / parameters.side)
    mask = -parameters.delta[layer] * np.exp(
        -(offsets[:, None] ** 2 + offsets**2) / parameters.sigma[layer] ** 2
    )
    mask[0, 0] += 1 - mask.sum()
    return np.fft.ifft2(np.fft.fft2(h.reshape(mask.shape)) * np.fft.fft2(mask)).real.ravel()


def compute_reference_rates(r, parameters, layer, floor=RATE_FLOOR):
    r = (r - r.min()) / np.ptp(r)
    threshold = np.quantile(r, 1 - parameters.active[layer], method="nearest")
    y = special.expit(2 * parameters.beta[layer] * (r - threshold))
    return np.where(y < floor, 0, y)


def train_reference_layer(w, origins, inputs, parameters, layer, floor=RATE_FLOOR):
    """Return the weights after training on `EPISODES`, and the resulting rates for `inputs`."""
    w, trace, theta, recent_rates, mean_winner_drive, t = w.astype(float), 0, 0, 0, 0, 0
    alpha, eta = parameters.alpha[layer - 1], parameters.eta[layer - 1]
    adaptation, fatigue = parameters.adaptation[layer - 1], parameters.fatigue[layer - 1]
    for episode in EPISODES:
        trace = trace * np.full(len(w), not parameters.clear_trace)
        for x in inputs[episode][:, origins]:
            t += 1
            h = (w * x).sum(axis=1)
            r = compute_reference_inhibition(h - theta, parameters, layer)
            y = compute_reference_rates(r / (1 + fatigue * recent_rates), parameters, layer, floor)
            previous_trace, trace = trace, (1 - eta) * y + eta * trace
            w += (
                alpha
                * {"trace": previous_trace, "same-step": trace, "hebb": y}[parameters.rule][:, None]
                * x
            )
            w /= np.linalg.norm(w, axis=1, keepdims=True)
            theta += max(adaptation, 1 / t) * (h - theta) if adaptation else 0
            recent_rates += RECOVERY_RATE * (y - recent_rates)
            mean_winner_drive += max(RECOVERY_RATE, 1 / t) * (
                np.average(r, weights=y) - mean_winner_drive
            )
    drives = [
        compute_reference_inhibition((w * x).sum(axis=1) - theta, parameters, layer)
        for x in inputs[:, origins]
    ]
    grades = np.clip(np.array(drives) / mean_winner_drive, 0, 1) if parameters.graded else 1
    return w, grades * np.array(
        [compute_reference_rates(r, parameters, layer, floor) for r in drives]
    )


def make_sparse_inputs(rng, count=6):
    return (rng.random((count, 1024)) * (rng.random((count, 1024)) < 0.1)).astype(np.float32)


@pytest.mark.integration
@pytest.mark.parametrize(
    "parameters",
    [Parameters(), ADAPTIVE, Parameters(v1_synapses=(0, 3, 71, 0))],
    ids=["simple", "complex", "odd-counts"],
)
def test_v2_sums_plain_gabor_filters(parameters, textures):
    image = textures.values[0]
    afferents = Afferents(replace(parameters, side=32), np.random.default_rng(0))
    weights, origins = afferents.export_synapses()
    expected = (weights * compute_reference_v1(image, parameters)[origins]).sum(axis=1)
    first, *_, alone = afferents.iter_activations(textures.values[[0, *[1] * 7, 0]])
    np.testing.assert_allclose(first, expected, rtol=1e-4)
    np.testing.assert_array_equal(alone, first)


@pytest.mark.parametrize("wavelength", v1.WAVELENGTHS[1:])
@pytest.mark.parametrize("orientation", range(4))
def test_grating_maximises_matching_filter(wavelength, orientation):
    y, x = np.mgrid[:256, :256]
    along = x * np.cos(orientation * np.pi / 4) + y * np.sin(orientation * np.pi / 4)
    grating = np.cos(2 * np.pi * along / wavelength).astype(np.float32)
    squared_norms = np.array(
        [
            feature_map.std(axis=(1, 2, 3))
            for feature_map in v1.iter_v1_maps(grating[None], 1, v1.WAVELENGTHS, 0)
        ]
    )
    assert squared_norms[v1.WAVELENGTHS.index(wavelength), orientation] == squared_norms.max()


@given(st.integers(1, 24), st.integers(0, 9), st.sampled_from([1, 2, 4]), st.integers(0, 99))
def test_separable_filter_equals_correlation(quarter, half_width, stride, seed):
    rng = np.random.default_rng(seed)
    image = rng.random((4 * quarter, 4 * quarter), np.float32)
    vertical, horizontal = rng.standard_normal((2, 2 * half_width + 1), np.float32)
    padded = np.pad(image, half_width, mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (len(vertical), len(horizontal)))
    expected = np.einsum("yxab,a,b->yx", windows, vertical, horizontal)[::stride, ::stride]
    filtered = filter_separably(image, vertical, horizontal, stride)
    np.testing.assert_allclose(filtered, expected, atol=1e-4)


@pytest.mark.integration
@given(st.integers(4, 20), st.sampled_from(v1.WAVELENGTHS), st.integers(0, 99))
def test_even_gabors_equal_plain_filters_at_any_size(quarter, wavelength, seed):
    images = np.random.default_rng(seed).random((4 * quarter, 4 * quarter, 8), np.float32)
    stride, last = max(1, wavelength // 4), images[..., -1].copy()
    alone = v1.apply_even_gabors(last, wavelength, stride)
    np.testing.assert_allclose(alone, apply_reference_gabors(last, wavelength).real, atol=1e-6)
    np.testing.assert_array_equal(v1.apply_even_gabors(images, wavelength, stride)[..., -1], alone)


@pytest.mark.integration
@given(st.integers(0, 1023), st.sampled_from([1, 3, 10**6]), st.integers(1, 9), st.integers(0, 99))
def test_scans_equal_numpy_with_ties_and_long_tails(rank, level_count, power, seed):
    levels = np.random.default_rng(seed).standard_cauchy(1024) * level_count
    values = ((levels.round() / level_count).clip(-1e3, 1e3) ** power).astype(np.float32)
    low, high = map(np.float32, find_range(values))
    assert (low, high) == (values.min(), values.max())
    threshold = select_by_rank(values, rank, low, high)
    assert threshold == np.sort(values)[rank]
    expected = np.flatnonzero((values >= threshold) & (values < high))
    np.testing.assert_array_equal(list_indices_between(values, threshold, high), expected)


def test_rank_among_missing_values_is_nan():
    values = np.array([0, 1, *[np.nan] * 1022], np.float32)
    assert np.isnan(select_by_rank(values, 1000, np.float32(0), np.float32(1)))


@given(st.integers(0, 3), st.floats(1, 500), st.floats(0.001, 0.5), st.integers(0, 99))
def test_truncation_error_is_bounded_by_rate_floor(layer, beta, active, seed):
    parameters = Parameters(side=32, beta=(beta,) * 4, active=(active,) * 4)
    h = np.random.default_rng(seed).random(1024, np.float32)
    competition = Competition(parameters, layer)
    r = competition.apply_inhibition(h)
    np.testing.assert_allclose(
        r, compute_reference_inhibition(h, parameters, layer), atol=1e-5 * np.ptp(r)
    )
    exact = compute_reference_rates(r.astype(float), parameters, layer, floor=0)
    assert np.abs(competition.compute_rates(r) - exact).max() <= RATE_FLOOR * 1.01


@pytest.mark.integration
@pytest.mark.parametrize(
    "parameters",
    [
        Parameters(),
        Parameters(clear_trace=False),
        Parameters(rule="same-step"),
        Parameters(rule="hebb"),
        Parameters(eta=(0, 0, 0)),
        ADAPTIVE,
        replace(ADAPTIVE, adaptation=(0.2,) * 3, rule="same-step"),
    ],
    ids=["trace", "uncleared", "same-step", "hebb", "no-trace", "adaptive", "fast-adaptation"],
)
def test_layer_training_matches_reference(parameters):
    parameters, rng = replace(parameters, **LOW_SLOPE_PARAMETERS), np.random.default_rng(0)
    layer, inputs = Layer(parameters, 1, rng), make_sparse_inputs(rng)
    before, origins = layer.projection.export_synapses()
    weights, rates = train_reference_layer(before, origins, inputs, parameters, 1)
    layer.train(inputs, EPISODES)
    assert np.abs(weights - before).max() > 0.01
    np.testing.assert_allclose(layer.projection.export_synapses()[0], weights, atol=1e-4)
    np.testing.assert_allclose([layer.respond(x) for x in inputs], rates, atol=2 * RATE_FLOOR)


@pytest.mark.integration
@pytest.mark.parametrize("name", ["visnet", "visnet-adaptive"])
def test_network_trains_layers_sequentially(name, make_visnet, textures):
    model = make_visnet(name, **LOW_SLOPE_PARAMETERS)
    parameters, before = model.parameters, model.synapses()
    model.train(itbench.Experience(textures, EPISODES))
    responses = model.respond(textures)
    rates = {name: responses.values[:, responses.layer == name] for name in LAYERS}
    first = [
        compute_reference_rates(compute_reference_inhibition(h, parameters, 0), parameters, 0)
        for h in model.v2.afferents.iter_activations(textures.values)
    ]
    np.testing.assert_allclose(rates["V2"], first, atol=2 * RATE_FLOOR)
    for layer, (start, end) in enumerate(zip(before[1:], model.synapses()[1:], strict=True), 1):
        weights, expected = train_reference_layer(
            start.weights, start.origins, rates[start.source], parameters, layer
        )
        np.testing.assert_allclose(end.weights, weights, atol=2e-4)
        np.testing.assert_allclose(rates[start.layer], expected, atol=5 * RATE_FLOOR)


@pytest.mark.integration
def test_shared_v2_gives_each_network_its_own_rates(textures):
    settings = [{"seed": 0}, {"seed": 1}, {"seed": 0, "active": (0.2,) * 4}]
    expected = []
    for setting in settings:
        v2.clear_caches()
        expected.append(itbench.create_model("visnet", side=32, **setting).respond(textures).values)
    assert len({rates.tobytes() for rates in expected}) == len(settings)
    for setting, rates in list(zip(settings, expected, strict=True)) * 2:
        model = itbench.create_model("visnet", side=32, **setting)
        model.respond(textures[::2]).values[:] = 0
        np.testing.assert_array_equal(model.respond(textures[[1, 0, 1, 2]]), rates[[1, 0, 1, 2]])


def test_training_one_instance_leaves_the_next_untrained(make_visnet, textures):
    build_wiring.cache_clear()
    expected = make_visnet("visnet").synapses()
    for _ in range(3):
        model = make_visnet("visnet")
        for layer, initial in zip(model.synapses(), expected, strict=True):
            np.testing.assert_array_equal(layer.weights, initial.weights)
        model.train(itbench.Experience(textures, EPISODES))
    assert not np.array_equal(model.synapses()[-1].weights, expected[-1].weights)


@pytest.mark.integration
def test_full_size_layer_training_matches_reference():
    parameters, rng = Parameters(), np.random.default_rng(0)
    layer = Layer(parameters, 2, rng)
    inputs = (rng.random((6, 128**2)) < 0.02).astype(np.float32)
    weights, _ = train_reference_layer(
        *layer.projection.export_synapses(), inputs, parameters, 2, floor=0
    )
    layer.train(inputs, EPISODES)
    # The reference uses floor=0, so this also bounds the error caused by RATE_FLOOR.
    assert (layer.projection.export_synapses()[0] * weights).sum(axis=1).min() > 0.999


@pytest.mark.integration
def test_long_fast_learning_neither_overflows_nor_drifts():
    rng = np.random.default_rng(0)
    wiring = build_wiring(draw_state(rng), 32, count=40, radius=0.2)
    synapses, inputs = Projection(wiring, rng), make_sparse_inputs(rng)
    trainer = Trainer(synapses, inputs, 300, can_skip=True)
    w, origins = synapses.export_synapses()
    growth = np.ones(1024)
    for index in rng.integers(6, size=300):
        x, gains = inputs[index], 5 * rng.random(1024, np.float32)
        h = trainer.update_weights(index, gains)
        np.testing.assert_allclose(h, (w * x[origins]).sum(axis=1), atol=1e-4)
        w = w + gains[:, None].astype(float) * x[origins]
        growth *= np.linalg.norm(w, axis=1)
        w /= np.linalg.norm(w, axis=1, keepdims=True)
    assert growth.max() > training.MAX_WEIGHT_NORM**2
    np.testing.assert_allclose(synapses.export_synapses()[0], w, atol=1e-5)


@pytest.mark.integration
@pytest.mark.parametrize("max_added_count", [8, 1024])
def test_skipping_idle_neurons_is_exact(monkeypatch, max_added_count):
    subset_sizes, create_subset = [], PlasticSubset.__init__

    def record_subset(self, synapses, is_used_source, neurons):
        subset_sizes.append(len(neurons))
        create_subset(self, synapses, is_used_source, neurons)

    def train_projection(can_skip):
        """Winners are drawn from a moving range, so that neurons are both added and dropped."""
        rng = np.random.default_rng(0)
        synapses = Projection(build_wiring(draw_state(rng), 32, count=40, radius=0.2), rng)
        trainer = Trainer(synapses, make_sparse_inputs(rng), 900, can_skip)
        results = []
        for step in range(900):
            is_winner = (abs(np.arange(1024) - step) < 100) & (rng.random(1024) < 0.5)
            gains = 5 * rng.random(1024, np.float32) * is_winner
            results.append(trainer.update_weights(rng.integers(6), gains))
            results.append(trainer.compute_activation(rng.integers(6)))
        trainer.flush_weights()
        return np.append(results, synapses.export_synapses()[0])

    monkeypatch.setattr(PlasticSubset, "__init__", record_subset)
    monkeypatch.setattr(training, "MAX_ADDED_COUNT", max_added_count)
    np.testing.assert_array_equal(train_projection(True), train_projection(False))
    assert len(set(subset_sizes)) > 3

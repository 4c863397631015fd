"""Test `visnet-sfa`: its kernels against the plain equations, and its rules on known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

import itbench
from itbench.models import audit
from itbench_stimuli.procedural import ProceduralSequence
from itbench_visnet.parameters import SfaParameters
from itbench_visnet.sfa import kernels, v1
from itbench_visnet.sfa.history import compute_changes, compute_traces
from itbench_visnet.sfa.it import Teo
from itbench_visnet.sfa.v4 import V4

SEEDS = st.integers(0, 2**16)


def generate_columns(seed, frame_count):
    rng = np.random.default_rng(seed)
    inputs = rng.standard_normal((frame_count, 10, 21), np.float32)
    return rng, inputs, rng.integers(10, size=(7, 8)), rng.standard_normal((7, 8, 21), np.float32)


@given(SEEDS, st.integers(1, 4), st.floats(-1, 1), st.floats(0.1, 3))
def test_column_rates_match_the_equation(seed, frame_count, threshold, semi_saturation):
    _, inputs, origins, weights = generate_columns(seed, frame_count)
    drives = np.einsum("ksp,fksp->fkp", weights.astype(float), inputs[:, origins])
    mean, sd = drives.mean(axis=1, keepdims=True), drives.std(axis=1, keepdims=True)
    expected = (drives - mean - threshold * sd).clip(0) * sd / (sd**2 + semi_saturation**2)
    actual = kernels.compute_column_rates(
        inputs, origins, weights, np.float32(threshold), np.float32(semi_saturation)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@given(SEEDS, st.integers(1, 4))
def test_column_update_matches_the_equation(seed, frame_count):
    rng, inputs, origins, weights = generate_columns(seed, frame_count)
    rates = rng.random((frame_count, 7, 21), np.float32)
    traces = rng.standard_normal((frame_count, 7), np.float32)
    terms = rates + traces[..., None]
    expected = weights + 0.1 * np.einsum("fkp,fksp->ksp", terms, inputs[:, origins])
    kernels.update_column_weights(inputs, origins, weights, rates, traces, np.float32(0.1))
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(weights, expected, atol=1e-5)


@given(SEEDS, st.integers(1, 20))
def test_lateral_kernels_match_the_equations(seed, unit_count):
    rng = np.random.default_rng(seed)
    weights = np.tril(0.2 * rng.standard_normal((unit_count, unit_count), np.float32), -1)
    drives = rng.standard_normal((3, unit_count), np.float32)
    activations = kernels.apply_lateral_inhibition(drives, weights)
    np.testing.assert_allclose(activations, drives - activations @ weights.T, atol=1e-4)
    scales = rng.random(unit_count, np.float32)
    expected = scales[:, None] * (weights + 0.1 * np.tril(drives.T @ drives, -1))
    kernels.update_lateral_weights(weights, drives, np.float32(0.1), scales)
    np.testing.assert_allclose(weights, expected, atol=1e-5)


def test_trace_is_the_mean_of_earlier_frames():
    assert compute_traces(np.float32([[2], [4], [9]])).ravel().tolist() == [0, 2, 3]


def test_changes_estimate_the_variance_within_episodes():
    rng = np.random.default_rng(0)
    activations = 10 * rng.standard_normal(20_000) + 2 * rng.standard_normal((6, 20_000))
    assert (compute_changes(activations) ** 2).sum(axis=0).mean() == pytest.approx(4, rel=0.02)


@pytest.mark.parametrize("octave", range(v1.OCTAVES))
@pytest.mark.parametrize("orientation", range(v1.ORIENTATIONS))
def test_v1_energy_peaks_at_the_grating(octave, orientation):
    y, x = np.indices((256, 256))
    angle = np.pi * orientation / v1.ORIENTATIONS
    phases = 2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / (4 * 2**octave)
    maps = v1.compute_pooled_maps(np.float32(0.5 + 0.3 * np.cos(phases)))
    energies = maps[: v1.OCTAVES * v1.ORIENTATIONS].mean(axis=(1, 2))
    assert energies.argmax() == octave * v1.ORIENTATIONS + orientation


@pytest.mark.integration
def test_online_rules_find_the_features_of_closed_form_sfa():
    """Three of 16 sources are constant within episodes, and the mixture is ill-conditioned."""
    rng = np.random.default_rng(0)
    sources = rng.standard_normal((3000, 6, 16))
    sources[..., :3] = 0.5 * sources[..., :3] + rng.standard_normal((3000, 1, 3))
    mixing = linalg.qr(rng.standard_normal((16, 16)))[0]
    inputs = np.float32(sources * np.geomspace(0.3, 3, 16) @ mixing)
    inputs[..., 0] = 0  # V4's silent unit
    parameters = SfaParameters(pools=16, slow_units=8)
    v4, teo = V4(parameters), Teo(parameters, rng)
    for index, episode in enumerate(inputs):
        activations = v4.compute_activations(episode)
        v4.update_weights(activations, index)
        teo.update_weights(activations, teo.compute_activations(activations), index)

    frames = inputs.reshape(-1, 16)
    deviations = (inputs - inputs.mean(axis=1, keepdims=True)).reshape(-1, 16)[:, 1:]
    slowest = linalg.eigh(np.cov(frames[:, 1:].T), np.cov(deviations.T))[1][:, -2:]
    outputs = teo.compute_activations(v4.compute_activations(frames))
    components = linalg.svd(outputs, full_matrices=False)[0][:, :3]
    assert np.cos(linalg.subspace_angles(components, frames[:, 1:] @ slowest)).min() > 0.95


@pytest.fixture(scope="module")
def pretraining_v1():
    images = itbench.as_images(ProceduralSequence(128).read_episodes(0, 128))
    return itbench.create_model("visnet-sfa").compute_v1(images)


def measure_alignment(v1_activations, order, **parameters):
    """Return the mean cosine between the weights of one pool's units at two central positions."""
    model = itbench.create_model("visnet-sfa", pools=64, **parameters)
    model.train_on_v1(v1_activations, list(order.reshape(-1, 6)) * 3)
    first, second = model.v2.weights[..., 6 * v1.GRID_SIDE + np.array([5, 8])].transpose(2, 0, 1)
    return (first * second).sum(axis=1).mean()


@pytest.mark.integration
def test_trace_aligns_the_independent_weights_of_a_pool(pretraining_v1):
    order = np.arange(len(pretraining_v1))
    assert abs(measure_alignment(pretraining_v1, order, v2_rate=0)) < 0.15
    aligned = measure_alignment(pretraining_v1, order)
    assert aligned > 0.8
    assert aligned > measure_alignment(pretraining_v1, order, v2_trace=0) + 0.1


@pytest.mark.integration
def test_learning_does_not_depend_on_the_division_into_calls(pretraining_v1):
    episodes = list(np.arange(60).reshape(-1, 6))
    whole, divided = (itbench.create_model("visnet-sfa", pools=16) for _ in range(2))
    whole.train_on_v1(pretraining_v1, episodes)
    for part in (episodes[:3], [], episodes[3:]):
        divided.train_on_v1(pretraining_v1, part)
    expected, actual = (model.compute_layers(pretraining_v1[:4]) for model in (whole, divided))
    np.testing.assert_array_equal(actual["TE"], expected["TE"])


@pytest.mark.integration
@pytest.mark.parametrize("episode", [[0], [0] * 6, [0, 1], [1, 1], [*range(2, 40)]])
def test_rates_stay_finite_after_degenerate_episodes(pretraining_v1, episode):
    model = itbench.create_model("visnet-sfa", pools=16)
    inputs = pretraining_v1[:40].copy()
    inputs[1] = model.compute_v1(itbench.as_images(np.zeros((1, 256, 256))))
    model.train_on_v1(inputs, [np.array(episode)] * 600)
    assert all(np.isfinite(rates).all() for rates in model.compute_layers(inputs).values())


@pytest.mark.integration
def test_every_learned_layer_passes_the_locality_audit(monkeypatch):
    monkeypatch.setattr(audit.intervention, "PLANNED_EPISODES", 8)
    result = audit.audit_model(lambda: itbench.create_model("visnet-sfa"), audit.load_images())
    assert result["class"] == "synapse-local"
    assert result["presynaptic"] > 0.99 and result["postsynaptic"] > 0.5
    assert result["shared_changes"] == result["undeclared_state"] == result["error_signal"] == 0


def test_parameter_out_of_range_is_named():
    with pytest.raises((itbench.InputError, itbench.ModelError), match="pools must lie in 16 to"):
        itbench.create_model("visnet-sfa", pools=2)

"""`get_state` and `set_state` of the bundled learners."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.ndimage import gaussian_filter

import itbench
import itbench_controls
import itbench_hmax
import itbench_visnet
from itbench.models.checks import run_checks
from itbench.models.config import ModelConfig

SPECS = {
    spec.name: spec
    for plugin in (itbench_controls, itbench_hmax, itbench_visnet)
    for spec in plugin.itbench_models()
    if spec.learning
}
SMALL_SIZES = {"features": 24, "side": 32, "pools": 16, "slow_units": 8}
TEST_IMAGE_COUNT = 3

pytestmark = [pytest.mark.integration, pytest.mark.parametrize("name", SPECS)]


def create_learner(name, seed=0):
    parameters = SPECS[name].parameters
    return SPECS[name].create(
        seed=seed, **{k: SMALL_SIZES.get(k, v) for k, v in parameters.items()}
    )


def make_experience(seed):
    noise = np.random.default_rng(seed).standard_normal((4, 256, 256))
    images = itbench.as_images((0.5 + 2 * gaussian_filter(noise, (0, 4, 4))).clip(0, 1))
    return itbench.Experience(images, [np.array([0, 1, 2]), np.array([3, 1])] * 2)


def compute_rates(model):
    images = np.concatenate([make_experience(seed).images[:1] for seed in range(TEST_IMAGE_COUNT)])
    return model.respond(itbench.as_images(images)).values


def assert_states_equal(actual, expected):
    assert list(actual) == list(expected)
    for key, array in expected.items():
        assert_array_equal(actual[key], array, err_msg=key, strict=True)


def train_learner(name):
    model = create_learner(name)
    model.train(make_experience(0))
    return model


@pytest.mark.parametrize("is_trained", [False, True])
def test_restored_learner_responds_and_learns_identically(name, is_trained):
    original = train_learner(name) if is_trained else create_learner(name)
    restored, file = create_learner(name), io.BytesIO()
    np.savez(file, allow_pickle=False, **original.get_state())
    file.seek(0)
    restored.set_state(dict(np.load(file)))
    assert_array_equal(compute_rates(restored), compute_rates(original))
    for model in (original, restored):
        model.train(make_experience(1))
    assert_array_equal(compute_rates(restored), compute_rates(original))
    assert_states_equal(restored.get_state(), original.get_state())


def test_checks_trust_the_state(name):
    parameters = {k: v for k, v in SMALL_SIZES.items() if k in SPECS[name].parameters}
    results = run_checks(ModelConfig(name, name, parameters))
    assert results.has_state and not results.faults


def test_respond_and_get_state_do_not_change_learning(name):
    observed, unobserved = create_learner(name), create_learner(name)
    for seed in range(3):
        compute_rates(observed)
        observed.get_state()
        for model in (observed, unobserved):
            model.train(make_experience(seed))
    assert_states_equal(observed.get_state(), unobserved.get_state())
    assert_array_equal(compute_rates(observed), compute_rates(unobserved))


def test_state_shares_no_memory_with_either_instance(name):
    original, restored = train_learner(name), create_learner(name)
    state, expected = original.get_state(), train_learner(name).get_state()
    restored.set_state(state)
    for array in state.values():
        array[...] = 0
    assert_states_equal(original.get_state(), expected)
    assert_states_equal(restored.get_state(), expected)


def list_corruptions(array):
    yield array[None, None]
    yield np.zeros(array.shape, np.float16)
    if array.dtype.kind == "f":
        yield np.full_like(array, np.inf)
    if array.dtype.kind in "iu":
        yield np.full(array.shape, -1).astype(array.dtype)


def test_invalid_state_is_refused_by_name_and_changes_nothing(name):
    state, model = train_learner(name).get_state(), create_learner(name)
    cases = [("extra", state | {"extra": np.zeros(1)})]
    for key, array in state.items():
        cases.append((key, {other: state[other] for other in state if other != key}))
        cases += [(key, state | {key: corrupt}) for corrupt in list_corruptions(array)]
        if key.endswith(("channels", "starts", "entry_count")):
            cases.append((key, state | {key: np.full_like(array, 2000)}))
    for key, invalid_state in cases:
        with pytest.raises(ValueError, match=f"'{key}'"):
            model.set_state(invalid_state)
    assert_states_equal(model.get_state(), create_learner(name).get_state())


def test_state_of_another_seed_is_refused_unless_it_is_complete(name):
    original, other = train_learner(name), create_learner(name, seed=1)
    if name.startswith("visnet"):
        with pytest.raises(ValueError, match="another seed"):
            other.set_state(original.get_state())
    else:
        other.set_state(original.get_state())
        assert_array_equal(compute_rates(other), compute_rates(original))

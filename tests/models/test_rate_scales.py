from types import SimpleNamespace

import numpy as np
import pytest

import itbench
from itbench.discovery.registry import Registry
from itbench.models import adapter
from itbench.models.checks import run_checks
from itbench.models.resolution import resolve_model
from itbench.responses.inference import execute_job
from itbench.responses.storage import decode_responses
from itbench.responses.tasks import ConditionTask, ModelJob

WEIGHTS = np.random.default_rng(0).standard_normal((1024, 4096)).astype(np.float32)


def project_images(images, unit_count=64):
    return (images.values[:, ::8, ::8].reshape(len(images), -1) - 0.5) @ WEIGHTS[:, :unit_count]


def draw_noise(images, unit_count):
    return np.random.default_rng().random((len(images), unit_count))


def find_faults(respond):
    ((config, _),) = resolve_model(SimpleNamespace(respond=respond), Registry())
    return set(run_checks(config).faults)


@pytest.mark.integration
@pytest.mark.parametrize(
    "respond",
    [
        lambda images: np.hstack([draw_noise(images, 500), 1e6 * project_images(images, 1)]),
        lambda images: np.hstack([draw_noise(images, 1), 1e9 * project_images(images)]),
        lambda images: 1e5 + draw_noise(images, 8),
        lambda images: 1e-50 * draw_noise(images, 8),
    ],
)
def test_unseeded_noise_is_detected_at_any_scale(respond):
    assert find_faults(respond) == {"no-learning", "seed"}


@pytest.mark.integration
@pytest.mark.parametrize(("small_count", "large_count"), [(64, 1), (1, 64)])
def test_batch_dependence_is_detected_beside_large_units(small_count, large_count):
    def respond(images):
        small = project_images(images, small_count)
        return np.hstack([small - small.mean(axis=0), 1e3 * project_images(images, large_count)])

    assert find_faults(respond) == {"batch"}


@pytest.mark.integration
@pytest.mark.parametrize("threshold", [-np.inf, 0, 15])
def test_float32_rounding_is_accepted(threshold):
    def respond(images):
        return np.maximum(project_images(images, 4096), threshold) - max(threshold, 0)

    assert not find_faults(respond)


def compute_responses(compute_rates):
    """Present 33 images, of which the last in the presentation order is a batch of its own."""
    rows = [
        {"image": np.full((256, 256), index, np.uint8), "object": "a", "probe": "train"}
        for index in range(33)
    ]
    ((config, _),) = resolve_model(SimpleNamespace(respond=compute_rates), Registry())
    (content,) = execute_job(
        ModelJob(config, ["IT"], (ConditionTask(itbench.create_condition(rows), 0),))
    )
    return decode_responses(content)


@pytest.mark.integration
@pytest.mark.parametrize(("gain", "message"), [(1e-50, "too small"), (1e50, "too large")])
def test_layer_outside_float32_range_is_refused(gain, message):
    def respond(images):
        ones = np.ones((len(images), 3))
        return itbench.layered({"V1": ones, "IT": gain * ones})

    with pytest.raises(itbench.ModelError, match=f"{message} for float32"):
        compute_responses(respond)


def test_one_batch_below_float32_range_is_accepted():
    def respond(images):
        return itbench.layered({"IT": np.full((len(images), 1), 1 if len(images) > 1 else 1e-50)})

    assert compute_responses(respond).sum() == 32


def test_rates_within_range_are_cast_to_float32():
    assert adapter.parse_output(np.full((2, 3), 1e-20), 2).layers["output"].dtype == np.float32

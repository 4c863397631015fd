"""A trained network outside a run: where it came from, and how a worker restores it."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from itbench.core.model import ModelSpec
from itbench.core.pretraining import OWN_TRAINING, PretrainingRecord
from itbench.errors import InputError, ModelError
from itbench.models import adapter
from itbench.models.checks import create_test_images
from itbench.models.config import ModelConfig
from itbench.models.copying import deserialise_model
from itbench.models.state import State, has_state, hash_arrays, read_state, restore_state
from itbench.models.traits import Traits, resolve_traits

_ORIGIN_ATTRIBUTE = "_itbench_origin"
_SAMPLE_UNIT_COUNT = 1024
_MAX_RELATIVE_ERROR = 0.1
"""Of the sample responses. Another processor's rounding can change which few units win."""


@dataclass(frozen=True)
class Origin:
    """What itbench knows of a model object that it created, pretrained, loaded or froze."""

    config: ModelConfig | None
    """Creates the same model, untrained. None for an object that was first seen trained."""
    seed: int = 0
    pretraining: PretrainingRecord | None = None
    """None unless it is scored frozen."""
    digest: str = ""
    """The result of `hash_network` at the end of `pretraining`."""

    def isolate_imports(self) -> AbstractContextManager[None]:
        """Return the context for every call into the model."""
        return self.config.isolate_imports() if self.config else nullcontext()


@dataclass(frozen=True)
class TrainedNetwork:
    """A network that answers the frozen conditions in place of a newly pretrained one."""

    seed: int
    pretraining: PretrainingRecord
    content: State | bytes = field(repr=False, compare=False)
    """Its state, or the pickled `ModelSpec` of an object from the calling program."""
    sample_responses: State = field(repr=False, compare=False)
    """What a restored copy must reproduce."""
    digest: str
    """Of `content`."""
    has_untrained: bool = True
    """Whether its `ModelConfig` creates it untrained."""

    def restore_model(self, config: ModelConfig) -> Any:
        """Return a new instance of it."""
        spec = config.load_spec()
        if isinstance(self.content, bytes):
            with adapter.wrap_model_errors("copying the model"):
                model = deserialise_model(self.content).create(seed=self.seed)
        else:
            model = adapter.create_instance(spec, self.seed, config.parameters)
        self.restore_state(model, spec)
        return model

    def restore_state(self, model: Any, spec: ModelSpec) -> None:
        """Give `model` the state; raise `ModelError` unless it responds as the original did."""
        if not isinstance(self.content, bytes):
            restore_state(model, self.content)
        require_sample_responses(model, resolve_traits(spec, model), self.sample_responses)


def require_sample_responses(model: Any, traits: Traits, expected: State) -> None:
    """Raise `ModelError` unless a restored `model` responds as the original did."""
    actual = compute_sample_responses(model, traits)
    for layer, rates in expected.items():
        if layer not in actual or not _are_close(rates, actual[layer]):
            raise ModelError(
                f"layer '{layer}' of the restored network responds differently from the "
                "original. Its state omits something that it learned, or its code has changed."
            )


def _are_close(expected: Any, actual: Any) -> bool:
    """Compare with the variation between images, which a large baseline rate would hide."""
    expected = expected.astype(float)
    tolerance = _MAX_RELATIVE_ERROR * np.linalg.norm(expected - expected.mean(axis=0))
    tolerance += 1e-4 * np.linalg.norm(expected)
    return actual.shape == expected.shape and bool(np.linalg.norm(actual - expected) <= tolerance)


def compute_sample_responses(model: Any, traits: Traits) -> State:
    """Return some units' responses to the checks' images; none for a stochastic model."""
    if traits.stochastic:
        return {}
    layers = adapter.compute_responses(model, traits.convert_pixels(create_test_images()))
    return {
        name: rates[:, :: -(-rates.shape[1] // _SAMPLE_UNIT_COUNT)].copy()
        for name, rates in layers.items()
    }


def hash_network(model: Any, traits: Traits) -> str:
    """Return a digest that changes when `model` learns."""
    arrays = read_state(model) if has_state(model) else compute_sample_responses(model, traits)
    return hash_arrays(arrays)


def get_training_record(model: Any, origin: Origin, spec: ModelSpec) -> PretrainingRecord | None:
    """Return what `model` has been trained on; None if it is as `create` returned it."""
    traits, digest = resolve_traits(spec, model), origin.digest
    if origin.pretraining is None:
        if not (origin.config and adapter.is_learner(model) and has_state(model)):
            return None
        digest = hash_network(origin.config.create_model(origin.seed), traits)
    return origin.pretraining if hash_network(model, traits) == digest else OWN_TRAINING


def get_origin(model: Any) -> Origin | None:
    """Ignore an origin that a wrapper's `__getattr__` would forward from the model inside it."""
    return getattr(model, "__dict__", {}).get(_ORIGIN_ATTRIBUTE)


def set_origin(model: Any, origin: Origin) -> None:
    """Store `origin` in the object, so that its copies have it too."""
    if not hasattr(model, "__dict__"):
        raise InputError(
            f"{type(model).__name__} has __slots__, so itbench cannot mark it as trained. Add "
            "'__dict__' to them."
        )
    vars(model)[_ORIGIN_ATTRIBUTE] = origin

"""Pretrain a learner once: later jobs restore its state from the cache."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

from itbench.core.names import Control
from itbench.execution.cache import Cache
from itbench.execution.cache_keys import compute_step_key
from itbench.execution.progress import ProgressReporter
from itbench.models import adapter
from itbench.models.checks import create_test_images
from itbench.models.config import ModelConfig
from itbench.models.networks import compute_sample_responses, require_sample_responses
from itbench.models.state import (
    State,
    decode_arrays,
    encode_arrays,
    hash_arrays,
    read_state,
    restore_state,
)
from itbench.models.traits import Traits
from itbench.training.schedule import PretrainingSchedule
from itbench.training.stream import stream_experiences


@dataclass(frozen=True)
class PretrainingTask:
    """One learner's pretraining, under one seed and control."""

    schedule: PretrainingSchedule
    seed: int
    control: Control
    traits: Traits
    has_state: bool = False
    """Whether the checks found that its state restores exactly."""
    identity: Any = None
    """Covers the model's code, parameters and environment. None: the state is not cached."""

    def train_model(
        self, model: Any, progress: ProgressReporter | None = None, writes_cache: bool = True
    ) -> None:
        """Give an untrained `model` the cached state, or else train it and cache its state."""
        key = None
        if self.identity is not None and self.has_state:
            inputs = self.schedule.record.digest, self.seed, self.control, self.traits
            key = compute_step_key(PretrainingTask.train_model, self.identity, inputs)
        if (content := Cache().read_entry(key)) is not None:
            arrays = decode_arrays(content)
            restore_state(model, arrays["state"])
            require_sample_responses(model, self.traits, arrays["sample"])
            return
        experiences = stream_experiences(self.schedule, self.seed, self.control, self.traits)
        progress = progress or ProgressReporter(enabled=False)
        with progress.track_stage("pretraining", experiences, self.schedule.call_count) as tracked:
            for experience in tracked:
                adapter.present_experience(model, experience)
                del experience  # before the next one is allocated
        if key and writes_cache:
            sample = compute_sample_responses(model, self.traits)
            Cache().write_entry(key, encode_arrays(state=read_state(model), sample=sample))

    def create_model(self, config: ModelConfig) -> Any:
        self.train_model(model := config.create_model(self.seed))
        return model

    def iter_replicas(self, config: ModelConfig) -> Iterator[Any]:
        """Yield pretrained instances of a stochastic learner, each with its noise at one point.

        Its noise in one condition then does not depend on the conditions before it.
        """
        model = self.create_model(config)
        replicate: Callable[[], Any] = partial(self.create_model, config)
        if self.has_state:
            replicate = partial(self._restore_model, config, read_state(model))
        elif self._has_copyable_noise(model):
            replicate = partial(deepcopy, model)
        while True:
            yield replicate()

    def _restore_model(self, config: ModelConfig, state: State) -> Any:
        restore_state(model := config.create_model(self.seed), state)
        return model

    def _has_copyable_noise(self, model: Any) -> bool:
        """Return whether two copies respond alike, as they do not with a global generator."""
        pixels = self.traits.convert_pixels(create_test_images())
        with suppress(Exception):  # it cannot be copied
            copies = (adapter.compute_responses(deepcopy(model), pixels) for _ in range(2))
            return len(set(map(hash_arrays, copies))) == 1
        return False

"""Detect an error signal: perturb the weights above a layer, and replay the same episodes.

Under any layer-local rule, the layer's weight change is identical, whatever its optimiser.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np

from itbench.core.arrays import as_images
from itbench.core.condition import ImageArray
from itbench.core.model import Experience
from itbench.measures.plasticity import (
    MAX_ERROR_SIGNAL,
    MIN_FAIR_SHARE,
    compute_relative_change,
    compute_update_difference,
)
from itbench.models.adapter import present_experience
from itbench.models.audit.attribution import StateArray
from itbench.models.audit.replicas import ReplicaFactory, iter_attributes
from itbench.models.state import State
from itbench_stimuli.procedural import FRAMES_PER_EPISODE

EPISODES_PER_CALL = 64
MIN_EPISODES, PLANNED_EPISODES, MAX_EPISODES = 8, 256, 1024
_SYNAPSE_EPISODES = 40_000_000
"""The budget of the planned replay: synapses times episodes."""
_SHIFT_DRAW_COUNT = 1009
_NOISE_MARGIN = 3
"""How many times the difference between two unperturbed replays an error signal must exceed."""


@dataclass(frozen=True)
class ReplaySource:
    """The episodes that the audit replays."""

    load_frames: Callable[[int], ImageArray]
    """Maps a call's index to `EPISODES_PER_CALL` consecutive episodes of `FRAMES_PER_EPISODE`."""

    def train_model(self, model: Any, episode_count: int) -> None:
        call_count = ceil(episode_count / EPISODES_PER_CALL)
        for index in range(call_count):
            count = min(EPISODES_PER_CALL, episode_count - index * EPISODES_PER_CALL)
            pixels = self.load_frames(index)[: count * FRAMES_PER_EPISODE]
            episodes = np.split(np.arange(len(pixels)), count)
            present_experience(model, Experience(as_images(pixels), episodes, index, call_count))


@dataclass
class ErrorSignalResult:
    """The largest dependence of a layer's weight change on later layers' weights."""

    difference: float = 0.0
    """Relative to the weight change; 0 unless it exceeds the rule's own noise."""
    description: str = ""
    incomplete_reasons: list[str] = field(default_factory=list)


def plan_episode_count(synapse_count: int) -> int:
    """Return the length of the first replay, which is shorter for a larger model."""
    return int(np.clip(_SYNAPSE_EPISODES // max(synapse_count, 1), MIN_EPISODES, PLANNED_EPISODES))


@dataclass(frozen=True)
class Intervention:
    """Replays from a model's trained state and from its initial one."""

    factory: ReplicaFactory
    source: ReplaySource
    trained_state: State
    pretraining_frame_count: int
    matrices: list[StateArray]
    layers: list[str]

    def measure_error_signal(self, planned_count: int) -> ErrorSignalResult:
        """Replay until each array has changed by a fair share of its change in pretraining."""
        result = ErrorSignalResult()
        pending = [a for a in self.matrices if a.changed_count and self._list_later_arrays(a)]
        # A rule may change during pretraining, so a small model is always tested at both ends.
        min_replay_count = 2 if pending and planned_count > MIN_EPISODES else 0
        for index, (start, count) in enumerate(self._iter_replays(planned_count)):
            if not pending and index >= min_replay_count:
                break
            baseline, draws = self._replay(start, count)
            for layer in dict.fromkeys(array.layer for array in self.matrices):
                self._intervene(layer, start, count, (baseline, draws), result)
            if result.difference > MAX_ERROR_SIGNAL:
                return result
            pending = [a for a in pending if not self._is_fair_share(a, start, baseline, count)]
        result.incomplete_reasons += [
            f"no replay changed '{a.name}' of layer {a.layer} as much as pretraining did"
            for a in pending
        ]
        return result

    def _iter_replays(self, count: int) -> Iterator[tuple[State, int]]:
        limit = min(max(count, self.pretraining_frame_count // FRAMES_PER_EPISODE), MAX_EPISODES)
        while True:
            yield self.trained_state, count
            yield self.factory.initial_state, count
            if count >= limit:
                return
            count = min(4 * count, limit)

    def _list_later_arrays(self, array: StateArray) -> list[StateArray]:
        index = self.layers.index(array.layer)
        return [a for a in self.matrices if self.layers.index(a.earliest_layer) > index]

    def _is_fair_share(self, array: StateArray, start: State, end: State, count: int) -> bool:
        name, initial = array.name, self.factory.initial_state
        total = compute_relative_change(initial.get(name), self.trained_state[name])
        fraction = min(1, count * FRAMES_PER_EPISODE / self.pretraining_frame_count)
        change = compute_relative_change(start.get(name), end.get(name))
        return change >= MIN_FAIR_SHARE * fraction * total

    def _intervene(
        self,
        layer: str,
        start: State,
        count: int,
        baseline: tuple[State, list[float]],
        result: ErrorSignalResult,
    ) -> None:
        """Perturb every array above `layer`, and record its effect on the layer in `result`."""
        expected, expected_draws = baseline
        own = [a for a in self.matrices if a.layer == layer and a.name in expected]
        later = self._list_later_arrays(own[0]) if own else []
        perturbed = {a.name: a.perturbed for a in later if a.perturbed is not None}
        names = [a.name for a in own if a.changed_count]
        if not (names and perturbed) or result.difference > MAX_ERROR_SIGNAL:
            return
        if not any(compute_relative_change(start.get(n), expected[n]) for n in names):
            return
        actual, draws = self._replay(
            start | {n: a for n, a in perturbed.items() if n in start}, count
        )
        difference, name = max(
            (compute_update_difference(start.get(n), expected[n], actual.get(n)), n) for n in names
        )
        if difference > MAX_ERROR_SIGNAL:
            # If the perturbation shifted a shared generator, the control's draws are shifted too.
            control, _ = self._replay(start, count, shifts_generators=draws != expected_draws)
            noise = compute_update_difference(start.get(name), expected[name], control.get(name))
            if difference <= _NOISE_MARGIN * noise:
                if _NOISE_MARGIN * noise > 1:
                    reason = f"the updates of '{name}' in layer {layer} are too random to compare"
                    result.incomplete_reasons.append(reason)
                return
            first = later[0]
            result.description = (
                f"the update of '{name}' in layer {layer} changes by {difference:.1%} when later "
                f"weights are perturbed, starting with '{first.name}' in layer {first.layer}"
            )
        result.difference = max(result.difference, difference)

    def _replay(
        self, state: State, count: int, shifts_generators: bool = False
    ) -> tuple[State, list[float]]:
        """Return a replica's matrices after `count` episodes, and its generators' next draws."""
        with _seed_global_generators():
            model = self.factory.create_replica(state)
            shared = _list_generators(self.factory.untrained)
            generators = [
                np.random,
                random,
                *(g for g in _list_generators(model) if g not in shared),
            ]
            for generator in generators * (_SHIFT_DRAW_COUNT if shifts_generators else 0):
                generator.random()
            self.source.train_model(model, count)
            draws = [generator.random() for generator in generators]
        final = self.factory.read_state(model)
        return {a.name: final[a.name] for a in self.matrices if a.name in final}, draws


@contextmanager
def _seed_global_generators() -> Iterator[None]:
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    random.seed(0)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)


def _list_generators(model: Any) -> list[Any]:
    kinds = np.random.Generator | np.random.RandomState | random.Random
    return [value for _, value in iter_attributes(model) if isinstance(value, kinds)]

"""Audit a learner's locality in a worker, without pretraining it a second time."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any

from itbench.core.condition import ImageArray
from itbench.core.pretraining import DEFAULT_OBJECT_COUNT
from itbench.models import audit
from itbench.models.config import ModelConfig
from itbench.models.networks import TrainedNetwork
from itbench.models.traits import Traits
from itbench.training.pretraining import PretrainingTask
from itbench.training.schedule import PretrainingPlan
from itbench_stimuli.procedural import FRAMES_PER_EPISODE


@dataclass(frozen=True)
class AuditTask:
    """The audit of the instance that answers the frozen conditions of seed 0."""

    config: ModelConfig
    traits: Traits
    has_feedback: bool
    pretraining: PretrainingTask | TrainedNetwork | None
    """None in a run without frozen conditions: the audit then trains an instance briefly."""

    def execute_audit(self, model: Any = None) -> list[bytes]:
        """Return the encoded result. `model`, if the caller has it, is the pretrained instance."""
        seed, pretrained = 0, None
        if pretraining := self.pretraining:
            if isinstance(pretraining, TrainedNetwork):
                record, restore = pretraining.pretraining, pretraining.restore_model
            else:
                record, restore = pretraining.schedule.record, pretraining.create_model
            # The length of the user's own training is unknown.
            frame_count = record.frame_count * record.epochs
            frame_count = frame_count or DEFAULT_OBJECT_COUNT * FRAMES_PER_EPISODE
            model = restore(self.config) if model is None else model
            seed, pretrained = pretraining.seed, (model, frame_count)
        schedule = PretrainingPlan().create_schedule()

        def load_frames(call_index: int) -> ImageArray:
            return self.traits.convert_pixels(schedule.load_frames(schedule.chunks[call_index]))

        result = audit.audit_model(
            partial(self.config.create_model, seed),
            self.traits.convert_pixels(audit.load_images()),
            audit.ReplaySource(load_frames),
            pretrained,
            self.has_feedback,
        )
        return [json.dumps(result).encode()]

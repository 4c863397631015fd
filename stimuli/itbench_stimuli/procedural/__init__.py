"""The default pretraining experience: a seeded sequence of procedural 3-D objects."""

from itbench_stimuli.procedural.poses import FRAMES_PER_EPISODE, Motion
from itbench_stimuli.procedural.sequence import ProceduralSequence

__all__ = ["FRAMES_PER_EPISODE", "Motion", "ProceduralSequence"]

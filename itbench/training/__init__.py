"""The pretraining stage: its schedule, its stream of experiences, and the cached result."""

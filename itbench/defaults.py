"""The only models that the harness knows by name."""

MODELS = ("visnet", "visnet-sfa", "hmax")
"""Compared when a run names none."""
BASELINES = ("pixels", "gabor")
"""The controls that show what the images alone achieve. A partial verdict must exceed both."""
COLOUR_BASELINES = ("pixels-colour", "gabor-colour", "histogram-colour")
"""Added where a model sees colour images. That model must exceed these too."""
IMAGE_CONTROLS = (*BASELINES, "noise")
"""On every card."""
SEEDS = 3

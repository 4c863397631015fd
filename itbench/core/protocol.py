"""The protocol's version, and the constants that its measurements share."""

PROTOCOL_VERSION = "3"
"""That of the verdicts: incremented by any change to a built-in criterion, threshold or rule."""
MEASUREMENT_VERSION = "2"
"""Incremented by a change that moves scores without changing a condition's digest or a metric's
version. Scores of one measurement version can be judged by any protocol."""

TRANSFORMS = ("view", "position", "size", "rotation", "contrast", "lighting")
"""Each is also the role of its familiar-object condition."""
NOVEL_ROLES = {name: f"novel-{name}" for name in TRANSFORMS}
NOVEL_OBJECT_COUNT = 16

MIN_SUPPORT = 0.8  # of the bootstrap resamples, below which a verdict is marked as uncertain
POOL_SIZE = 1024  # about a large recording; given all its units, a wider layer wins by chance
POOL_DRAWS = 5
CELLS_PER_CLASS = 10  # the paper's pattern associator
RATE_BINS = 3  # with a few images for each object, more bins measure only noise
PERMUTATIONS = 50
CELL_DRAWS = 100  # random sets of cells, over all pools
FEW_CELLS = 14  # for the paper's "tens of cells"
CELL_COUNTS = (1, 2, 3, 5, 7, 10, FEW_CELLS, 20, 30, 40, 50)
PROFILE_UNITS = 4096  # stored of each layer that does not stand for IT
TRIAL_COUNT = 10  # presentations of each image to a stochastic model
TIME_SUFFIX = "_by_time"  # of a score's curve over time

"""Rows that repeat one stimulus, which must never be on both sides of a train/test split.

`stimuli` is each row's stimulus index, numbered in order of first occurrence.
"""

import numpy as np
import pandas as pd
import scipy  # loads a subpackage on first use, which shortens the start of every process

from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.fold_designs import iter_unit_blocks

_ROUNDING_TOLERANCE = 1e-5
"""Relative: a float32 network's responses to one image differ between batches."""
_ONE_HOT_DISTANCE = 2
"""The number of units in which two rows of a one-hot code differ."""


def identify_stimuli(features: FloatArray) -> IntArray:
    """Return `stimuli` for (image, unit) `features`: rows equal up to rounding are one stimulus.

    If unequal rows typically differ in at most 2 units, as in a one-hot code, equal rows are no
    evidence of equal images, and every row is its own stimulus.
    """
    minima = features.min(axis=0)
    ranges = features.max(axis=0) - minima
    weights = np.random.default_rng(0).normal(size=len(ranges)) / np.where(ranges, ranges, np.inf)
    blocks = list(iter_unit_blocks(features))
    # Equal rows are neighbours in the order of a random projection.
    order = np.argsort(sum((features[:, b] - minima[b]) @ weights[b] for b in blocks))
    magnitudes = np.maximum(features.max(axis=1), -features.min(axis=1))[order[1:], None]
    distances = np.zeros(len(features) - 1, int)
    for block in blocks:
        differences = np.abs(np.diff(features[order, block], axis=0))
        tolerances = _ROUNDING_TOLERANCE * np.minimum(ranges[block], magnitudes)
        distances += np.count_nonzero(differences > tolerances, axis=1)
    if not distances.any() or np.median(distances[distances > 0]) <= _ONE_HOT_DISTANCE:
        return np.arange(len(features))
    return pd.factorize(np.append(0, np.cumsum(distances > 0))[np.argsort(order)])[0]


def average_repeats(values: FloatArray, stimuli: IntArray) -> FloatArray:
    """(row, column) -> (stimulus, column) means, omitting NaN. Without repeats, `values` itself."""
    if stimuli.max() + 1 == len(values):
        return values
    return pd.DataFrame(values, copy=False).groupby(stimuli).mean().to_numpy()


def stack_repeats(trials: FloatArray, stimuli: IntArray) -> FloatArray:
    """(row, neuron, trial) -> (stimulus, neuron, trial), with repeats as further trials."""
    repeats = pd.Series(stimuli).groupby(stimuli).cumcount().to_numpy()
    shape = (stimuli.max() + 1, trials.shape[1], repeats.max() + 1, trials.shape[2])
    stacked = np.full(shape, np.nan)
    stacked[stimuli, :, repeats] = trials
    return stacked.reshape(*shape[:2], -1)


def average_rdm_repeats(rdm: FloatArray, stimuli: IntArray) -> FloatArray:
    """(pair of rows,) -> (pair of stimuli,) means, both in `squareform` order."""
    square = average_repeats(scipy.spatial.distance.squareform(rdm), stimuli)
    square = average_repeats(square.T, stimuli)
    return np.asarray(scipy.spatial.distance.squareform(square, checks=False))


def join_groups(groups: IntArray, stimuli: IntArray) -> IntArray:
    """Return each stimulus's group, after joining the rows' `groups` that share a stimulus."""
    groups = np.unique(groups, return_inverse=True)[1]
    first_groups = groups[np.unique(stimuli, return_index=True)[1]]
    edges = np.ones(len(groups)), (groups, first_groups[stimuli])
    graph = scipy.sparse.csr_array(edges, shape=(groups.max() + 1,) * 2)
    components = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    return np.asarray(components[first_groups])

"""Array types, and the operations on labels, ties and rounding that the measures share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]

NOISE_FLOOR = 1e-6
"""Relative to a layer's scale, the amplitude up to which a response is rounding error."""
_OUTLIER_COUNT = 9


def compute_layer_scale(amplitudes: FloatArray) -> float:
    """Return the tenth largest of the (unit,) `amplitudes`, or the median of fewer than 19."""
    if not len(amplitudes):
        return 0.0
    rank = -1 - min(_OUTLIER_COUNT, len(amplitudes) // 2)
    return float(np.partition(amplitudes, rank)[rank])


def encode_one_hot(labels: IntArray, class_count: int | None = None) -> FloatArray:
    """(...) labels -> (..., class) indicators."""
    identity = np.eye(int(labels.max()) + 1 if class_count is None else class_count)
    return identity.take(labels, axis=0)


def contract_axis(first: FloatArray, second: FloatArray) -> FloatArray:
    """`np.tensordot` with axes=1, without its overhead on small arrays."""
    length = len(second)
    product = first.reshape(-1, length) @ second.reshape(length, -1)
    return product.reshape(first.shape[:-1] + second.shape[1:])


def compute_class_means(values: FloatArray, labels: IntArray) -> FloatArray:
    """(image, ...) -> (class, ...)."""
    members = encode_one_hot(labels)
    return contract_axis((members / members.sum(axis=0)).T, values)


def compute_winner_votes(evidence: FloatArray) -> FloatArray:
    """One vote for the largest entry of the last axis, shared among ties."""
    best = evidence.max(axis=-1, keepdims=True)
    # The tolerance is relative, so that the votes do not depend on the scale of the rates.
    tied = evidence >= best - 1e-6 * np.abs(best) - 1e-13 * np.abs(evidence).max(initial=0)
    votes: FloatArray = tied / tied.sum(axis=-1, keepdims=True)
    return votes

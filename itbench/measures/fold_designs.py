"""Each fold's z-scored features, or their Gram matrix, fitted on its training images alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from itbench.measures.arrays import BoolArray, FloatArray, IntArray

_BLOCK_SIZE = 2**23
"""The number of array elements in one block of units."""


class FoldDesign(NamedTuple):
    """(image, unit) features centred on the training images, whose mean squared norm is 1.

    In the dual form, both arrays hold inner products with the training images instead.
    """

    training: FloatArray
    test: FloatArray
    is_dual: bool

    def select_training_images(self, is_selected: BoolArray) -> "FoldDesign":
        """Return the design of a subset of the training images, centred on that subset."""
        if self.is_dual:
            training = self.training[np.ix_(is_selected, is_selected)]
            test = self.test.compress(is_selected, axis=1)
            for products in (training, test):
                products -= products.mean(axis=1, keepdims=True)
        else:
            training, test = self.training[is_selected], self.test
        means = training.mean(axis=0, dtype=np.float64).astype(training.dtype)
        training -= means
        return FoldDesign(training, test - means, self.is_dual)


def iter_unit_blocks(features: FloatArray) -> Iterator[slice]:
    """Yield slices that partition the columns of `features` into blocks of bounded size."""
    width = max(1, _BLOCK_SIZE // len(features))
    return (slice(start, start + width) for start in range(0, features.shape[1], width))


def iter_fold_designs(
    features: FloatArray, folds: IntArray
) -> Iterator[tuple[BoolArray, FoldDesign]]:
    """Yield each fold's test mask and design: float32 in the dual form, else float64."""
    features = features.astype(np.result_type(features.dtype, np.float32), copy=False)
    is_dual = 2 * features.shape[1] > len(features)
    for fold, moments in enumerate(zip(*_compute_moments(features, folds), strict=True)):
        means, deviations = moments
        is_test = folds == fold
        blocks = _iter_standardised_blocks(features, means, deviations, is_test)
        unit_count = max(1, int(np.isfinite(deviations).sum()))
        yield is_test, _build_design(blocks, unit_count, is_test, is_dual)


def _build_design(
    blocks: Iterator[FloatArray], unit_count: int, is_test: BoolArray, is_dual: bool
) -> FoldDesign:
    if is_dual:
        matrix = np.zeros((len(is_test),) * 2, np.float32)
        for block in blocks:
            matrix += block @ block.T
        matrix /= unit_count
    else:
        matrix = np.hstack(list(blocks), dtype=np.float64)
        matrix /= np.sqrt(unit_count)
    return FoldDesign(matrix, matrix[is_test], is_dual).select_training_images(~is_test)


def _iter_standardised_blocks(
    features: FloatArray, means: FloatArray, deviations: FloatArray, is_test: BoolArray
) -> Iterator[FloatArray]:
    """Yield float32 z-scores. Test images are clipped to the largest possible training z-score.

    Otherwise one unit that is almost silent in the training fold would dominate a prediction.
    """
    limit = float(np.sqrt((~is_test).sum()))
    for columns in iter_unit_blocks(features):
        block = features[:, columns] - means[columns]
        with np.errstate(over="ignore"):
            block /= deviations[columns]
        block[is_test] = np.clip(block[is_test], -limit, limit)
        yield block.astype(np.float32, copy=False)


def _compute_moments(features: FloatArray, folds: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return (fold, unit) training means and standard deviations; infinite for a constant unit.

    The moments of each test fold are computed once and then pooled (Chan's formula), without a
    subtraction that involves the held-out fold.
    """
    sizes = np.bincount(folds)
    means, squares, minima, maxima = np.empty((4, len(sizes), features.shape[1]))
    for columns in iter_unit_blocks(features):
        for fold in range(len(sizes)):
            block = features[folds == fold, columns]
            minima[fold, columns], maxima[fold, columns] = block.min(axis=0), block.max(axis=0)
            means[fold, columns] = block.mean(axis=0, dtype=np.float64)
            centered = block - means[fold, columns]
            squares[fold, columns] = np.einsum("iu,iu->u", centered, centered)
    training_means, deviations = np.empty((2, *means.shape), features.dtype)
    for fold, is_training in enumerate(~np.eye(len(sizes), dtype=bool)):
        counts = sizes[is_training]
        training_means[fold] = mean = counts @ means[is_training] / counts.sum()
        total = squares[is_training].sum(axis=0) + counts @ (means[is_training] - mean) ** 2
        deviations[fold] = np.sqrt(total / counts.sum())
        is_constant = minima[is_training].min(axis=0) == maxima[is_training].max(axis=0)
        deviations[fold, is_constant | (deviations[fold] == 0)] = np.inf
    return training_means, deviations

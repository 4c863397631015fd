"""Ridge regression with a leave-one-out penalty, and NaN for unrecorded targets."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dlauum

from itbench.measures.arrays import BoolArray, FloatArray
from itbench.measures.correlation import group_equal_rows
from itbench.measures.fold_designs import FoldDesign

ALPHAS = np.logspace(-3, 3, 13)
"""Penalties, as multiples of the number of units that vary in the training fold."""
MAX_EXHAUSTIVE_IMAGES = 256
"""With more training images, the search descends from the middle of `ALPHAS` to a minimum."""
_MIN_DOWNDATE_FRACTION = 0.6
"""With a smaller fraction of recorded images, a new factorisation is faster than a downdate."""
_MAX_DOWNDATE_IMAGES = 1536
"""With more unrecorded images, a downdate among 10,000 would exceed a worker's memory."""

_Pattern = tuple[BoolArray, list[int]]
"""A mask of recorded training images, and the targets that have it."""


class RidgeFit(NamedTuple):
    """(test image, target) predictions, and the sum of squared leave-one-out residuals."""

    predictions: FloatArray
    error: float


class _Solution(NamedTuple):
    """R @ targets, the diagonal of R = I - (hat matrix), and the test predictions."""

    residuals: FloatArray
    diagonal: FloatArray
    predictions: FloatArray

    def summarise_fit(self) -> RidgeFit:
        squares = np.einsum("it,it->i", self.residuals, self.residuals) / self.diagonal**2
        return RidgeFit(self.predictions, float(squares.sum(dtype=np.float64)))


def fit_ridge(design: FoldDesign, targets: FloatArray) -> RidgeFit:
    """Fit each column of `targets` on its recorded images, with one alpha for all columns."""
    patterns = list(group_equal_rows(np.isfinite(targets).T))

    @cache
    def fit_alpha(index: int) -> RidgeFit:
        predictions, error = np.zeros((len(design.test), targets.shape[1])), 0.0
        try:
            for columns, fit in _iter_pattern_fits(design, targets, patterns, float(ALPHAS[index])):
                predictions[:, columns] = fit.predictions
                error += fit.error
        except np.linalg.LinAlgError:  # alpha is below the rounding error of the Gram matrix
            error = np.inf
        return RidgeFit(predictions, error)

    return fit_alpha(_select_alpha(lambda index: fit_alpha(index).error, len(targets)))


def _select_alpha(compute_error: Callable[[int], float], image_count: int) -> int:
    """Return an index into `ALPHAS`. With few images, the error often has several minima."""
    indices = range(len(ALPHAS))
    if image_count <= MAX_EXHAUSTIVE_IMAGES:
        return min(indices, key=compute_error)
    index = len(ALPHAS) // 2
    for step in (1, -1):
        while index + step in indices and compute_error(index + step) < compute_error(index):
            index += step
    return index


def _iter_pattern_fits(
    design: FoldDesign, targets: FloatArray, patterns: list[_Pattern], alpha: float
) -> Iterator[tuple[list[int], RidgeFit]]:
    """Yield each pattern's columns and fit."""
    dense_patterns = []
    for is_recorded, columns in patterns:
        missing_count = np.count_nonzero(~is_recorded)
        if (
            0 < missing_count <= _MAX_DOWNDATE_IMAGES
            and is_recorded.mean() >= _MIN_DOWNDATE_FRACTION
        ):
            dense_patterns.append((is_recorded, columns))
            continue
        subset = design if is_recorded.all() else design.select_training_images(is_recorded)
        solution = _solve_ridge(subset, targets[:, columns][is_recorded], alpha)
        yield columns, solution.summarise_fit()
    if dense_patterns:
        yield from _iter_downdated_fits(design, targets, dense_patterns, alpha)


def _iter_downdated_fits(
    design: FoldDesign, targets: FloatArray, patterns: list[_Pattern], alpha: float
) -> Iterator[tuple[list[int], RidgeFit]]:
    """Derive each pattern's exact fit from one float64 factorisation for all training images.

    The fit without the images S has the residual matrix R - R[:, S] R[S, S]^-1 R[S, :], and equals
    the full fit with its own predictions imputed at S.
    """
    residual_matrix, prediction_matrix = _compute_fit_matrices(design, alpha)
    filled = np.nan_to_num(targets)
    residuals, predictions = residual_matrix @ filled, prediction_matrix @ filled
    for is_recorded, columns in patterns:
        missing = np.flatnonzero(~is_recorded)
        rows = residual_matrix.T[missing]
        whitening = _invert_cholesky_factor(rows[:, missing])
        imputed = -whitening.T @ (whitening @ residuals[:, columns][missing])
        downdated = residuals[:, columns] + rows.T @ imputed
        whitened = dtrmm(1, whitening, rows.T, side=1, lower=True, trans_a=True, overwrite_b=True)
        solution = _Solution(
            downdated[is_recorded],
            (residual_matrix.diagonal() - np.einsum("is,is->i", whitened, whitened))[is_recorded],
            predictions[:, columns] + prediction_matrix[:, missing] @ imputed,
        )
        del rows, whitened  # otherwise two patterns' arrays are in memory at once
        yield columns, solution.summarise_fit()


def _compute_fit_matrices(design: FoldDesign, alpha: float) -> tuple[FloatArray, FloatArray]:
    """Return the float64 matrices that map targets to residuals, and to test predictions.

    They are `_solve_ridge` of the identity matrix, with only one (image, image) array in memory.
    """
    training, test, is_dual = design
    count = len(training)
    if is_dual:
        whitening = _factorise_gram(np.add(training, 1 / count, dtype=np.float64), alpha)
        matrix = dlauum(whitening, lower=True, overwrite_c=True)[0]
        for row in range(count):
            matrix[row, row:] = matrix[row:, row]
        matrix -= matrix.mean(axis=1, keepdims=True)
        predictions = test @ matrix
        matrix *= alpha
    else:
        whitening = _factorise_gram(training.T @ training, alpha)
        basis = dtrmm(1, whitening, training.T, lower=True)
        predictions = test @ whitening.T @ basis
        del whitening
        matrix = (basis.T @ basis).T
        np.subtract(-1 / count, matrix, out=matrix)
        matrix[np.diag_indices(count)] += 1
    predictions += 1 / count
    return matrix, predictions


def _solve_ridge(design: FoldDesign, targets: FloatArray, alpha: float) -> _Solution:
    """Fit finite `targets`, with an unpenalised intercept."""
    training, test, is_dual = design
    count, means = len(training), targets.mean(axis=0)
    centred = np.asfortranarray(targets - means, training.dtype)
    # The dual form's offset gives the intercept's direction the eigenvalue 1 instead of about 0.
    gram = training + 1 / count if is_dual else training.T @ training
    whitening = _factorise_gram(gram, alpha)
    multiply = get_blas_funcs("trmm", (whitening,))
    if is_dual:
        whitened = multiply(1, whitening, centred, lower=True, overwrite_b=True)
        weights = multiply(1, whitening, whitened, lower=True, trans_a=True, overwrite_b=True)
        residuals = alpha * weights
        diagonal = alpha * (np.einsum("ji,ji->i", whitening, whitening) - 1 / (1 + alpha) / count)
    else:
        basis = multiply(1, whitening, training.T, lower=True)
        whitened = basis @ centred
        weights, residuals = whitening.T @ whitened, centred - basis.T @ whitened
        diagonal = 1 - 1 / count - np.einsum("ui,ui->i", basis, basis)
    return _Solution(residuals, diagonal, test @ weights + means)


def _factorise_gram(gram: FloatArray, alpha: float) -> FloatArray:
    gram.flat[:: len(gram) + 1] += alpha
    return _invert_cholesky_factor(gram)


def _invert_cholesky_factor(matrix: FloatArray) -> FloatArray:
    """Return the lower triangular W with W.T @ W = inverse of `matrix`, which is overwritten."""
    factorise, invert = get_lapack_funcs(("potrf", "trtri"), (matrix,))
    factor, status = factorise(matrix.T, lower=True, overwrite_a=True)
    if status:
        raise np.linalg.LinAlgError("matrix is not positive definite")
    return np.asarray(invert(factor, lower=True, overwrite_c=True)[0])

"""Information about the object shown, in bits."""

import numpy as np

from itbench.measures.arrays import FloatArray, IntArray, contract_axis, encode_one_hot


def bin_rates(rates: FloatArray, reference: FloatArray, bins: int) -> IntArray:
    """Each rate's bin, of `bins` equal ones over its cell's range in `reference`."""
    low, high = reference.min(axis=0), reference.max(axis=0)
    share = (rates - low) / np.where(high > low, high - low, np.inf)
    # The offset keeps a rate on a bin's edge on one side of it, even if stored with 6 digits.
    return np.asarray(np.clip(share * bins + 1e-4, 0, bins - 1), dtype=np.intp)


def compute_single_cell_information(binned: IntArray, labels: IntArray) -> FloatArray:
    """I(s, R) = sum over r of P(r|s) log2(P(r|s) / P(r)), for equally likely objects s.

    (image, cell) bins and (image,) labels -> (object, cell). At most log2(objects).
    """
    return _compute_information(_compute_image_probabilities(labels), encode_one_hot(binned))


def compute_label_information(label: int, binned: IntArray, labels: IntArray) -> FloatArray:
    """Return one object's information under (order, image) labels, as (order, cell)."""
    weights = 1 / np.bincount(labels[0])[labels]
    events = encode_one_hot(binned)
    conditional = contract_axis(weights * (labels == label), events)
    return _compute_divergence(conditional, contract_axis(weights / (labels.max() + 1), events))


def compute_decoded_information(votes: FloatArray, labels: IntArray) -> FloatArray:
    """The confusion table's information about each object; its mean is the mutual information.

    (n, image, class) votes and (..., image) labels -> (..., object, n).
    """
    return _compute_information(_compute_image_probabilities(labels), votes.swapaxes(0, 1))


def stack_label_permutations(labels: IntArray, count: int, rng: np.random.Generator) -> IntArray:
    """(1 + count, image): the labels, then that many permutations of them."""
    return np.vstack([labels, rng.permuted(np.tile(labels, (count, 1)), axis=1)])


def subtract_null(information: FloatArray) -> FloatArray:
    """From information under `stack_label_permutations`: the true value minus the null's mean."""
    return np.asarray(information[0] - information[1:].mean(axis=0))


def compute_independent_information(one_cell: float, cells: int, ceiling: float) -> float:
    """What independent cells would carry under the ceiling H: H (1 - (1 - I1 / H) ** n)."""
    return ceiling * (1 - (1 - one_cell / ceiling) ** cells)


def _compute_image_probabilities(labels: IntArray) -> FloatArray:
    """(..., object, image): P(image | object)."""
    members = encode_one_hot(labels).swapaxes(-1, -2)
    return np.asarray(members / members.sum(axis=-1, keepdims=True))


def _compute_information(weights: FloatArray, events: FloatArray) -> FloatArray:
    conditional = contract_axis(weights, events)
    return _compute_divergence(conditional, conditional.mean(axis=-3, keepdims=True))


def _compute_divergence(conditional: FloatArray, marginal: FloatArray) -> FloatArray:
    # The offset makes 0 log 0 = 0 without a mask, and is below the precision of any other term.
    ratio = (conditional + 1e-30) / (marginal + 1e-30)
    return np.asarray(np.einsum("...r,...r->...", conditional, np.log2(ratio, out=ratio)))

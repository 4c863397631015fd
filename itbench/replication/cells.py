"""The paper's measures that a run does not store: each from one layer's responses, for one seed."""

import numpy as np

from itbench.core.protocol import PERMUTATIONS, RATE_BINS
from itbench.core.responses import Responses
from itbench.measures import information, readouts
from itbench.measures.arrays import BoolArray, FloatArray, IntArray, compute_class_means
from itbench.measures.similarity import compute_cosine_matrix
from itbench.metrics.paper import compute_paper_information, select_paper_cells
from itbench.replication.plans import CATEGORIES

TEST_IMAGE_COUNT = 10
"""Of each class, for the single cells of experiment 1."""


def select_scored_rows(layer: Responses) -> IntArray:
    """Return the rows on which the paper picks and scores single cells.

    They are the training images, except in experiment 1: the first ten held-out images of each
    class, which were drawn at random.
    """
    if layer.description["condition"] != CATEGORIES:
        return layer.get_indices("train")
    table = layer.table[layer.table.probe == "held-out"]
    return np.asarray(table.groupby("object").head(TEST_IMAGE_COUNT).index, np.intp)


def compute_best_cell_bits(layer: Responses, count: int) -> float:
    """The mean information of the best cells, chosen on the test images that score them."""
    rows = select_scored_rows(layer)
    bits = compute_paper_information(layer.rates[rows].astype(np.float64), layer.labels[rows])
    return _average_best_cells(bits, count)


def compute_mean_rate(layer: Responses, label: int) -> float:
    """The layer's mean rate to one class's test images, as a share of its highest to any."""
    rows = select_scored_rows(layer)
    rates = layer.rates[rows]
    return _compute_share(rates[layer.labels[rows] == label].mean(), rates.max())


def compute_common_bin_bits(layer: Responses) -> float:
    """The best five cells' information, in bins from 0 to the whole layer's highest rate."""
    rows = select_scored_rows(layer)
    rates, labels = layer.rates[rows], layer.labels[rows]
    binned = information.bin_rates(rates, np.array([[0], [rates.max()]]), RATE_BINS)
    return _average_best_cells(information.compute_single_cell_information(binned, labels), 5)


def find_best_cells(layer: Responses, rows: IntArray) -> tuple[IntArray, FloatArray]:
    """For each object, the most informative cell that prefers it, and its bits about that object.

    Of equally informative cells, this takes the one whose rates differ most.
    """
    rates, labels = layer.rates[rows].astype(np.float64), layer.labels[rows]
    bits = compute_paper_information(rates, labels)
    margin = readouts.compute_selectivity(compute_class_means(rates, labels))
    best = np.lexsort((margin, bits.round(5), margin > 0))[:, -1]
    return best, bits[np.arange(len(best)), best]


def compute_min_cosine(layer: Responses) -> float:
    """Between the responses to any two training images."""
    return float(compute_cosine_matrix(layer.rates[layer.get_indices("train")]).min())


def compute_min_held_out_cosine(layer: Responses) -> float:
    rows = layer.get_indices("held-out")
    return float(np.mean([compute_cosine_matrix(pool.scores[rows]).min() for pool in layer.pools]))


def compute_decoded_bits(layer: Responses, probe: str) -> float:
    """The information in the confusion table of the paper's associator."""
    votes = readouts.apply_associator(
        *_fit_associator(layer), layer.rates[layer.get_indices(probe)]
    )
    return _compute_information(layer, probe, votes)


def compute_held_out_decoded_bits(layer: Responses, probe: str) -> float:
    rows = layer.get_indices(probe)
    votes = [
        readouts.apply_associator(pool.means, pool.chosen, pool.scores[rows])
        for pool in layer.pools
    ]
    return float(np.mean([_compute_information(layer, probe, of_pool) for of_pool in votes]))


def compute_rate_kept(layer: Responses) -> float:
    """The best cells' summed rate to their face scrambled, as a share of that to it intact."""
    intact, chosen = _fit_associator(layer)
    rows = layer.get_indices("scrambled-train")
    scrambled = compute_class_means(layer.rates[rows], layer.labels[rows])
    return _compute_share(scrambled[chosen].sum(), intact[chosen].sum())


def compute_variance_explained(layer: Responses, column: str) -> float:
    """The share of the layer's variance over the training images that a label accounts for."""
    rows = layer.get_indices("train")
    rates = layer.rates[rows] - layer.rates[rows].mean(axis=0, dtype=np.float64)
    groups = np.unique(layer.table[column].to_numpy()[rows], return_inverse=True)[1]
    return _compute_share((compute_class_means(rates, groups)[groups] ** 2).sum(), (rates**2).sum())


def _fit_associator(layer: Responses) -> tuple[FloatArray, BoolArray]:
    train = layer.get_indices("train")
    rates, labels = layer.rates[train].astype(np.float64), layer.labels[train]
    means = compute_class_means(rates, labels)
    return means, select_paper_cells(layer, compute_paper_information(rates, labels), means)


def _compute_information(layer: Responses, probe: str, votes: FloatArray) -> float:
    """Subtract the mean under permuted labels, which is about one bit for so few images."""
    labels = layer.labels[layer.get_indices(probe)]
    orders = information.stack_label_permutations(labels, PERMUTATIONS, layer.create_rng("null"))
    return float(
        information.subtract_null(
            information.compute_decoded_information(votes[None], orders)
        ).mean()
    )


def _average_best_cells(bits: FloatArray, count: int) -> float:
    return float(np.sort(bits.max(axis=0))[-count:].mean())


def _compute_share(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else float("nan")

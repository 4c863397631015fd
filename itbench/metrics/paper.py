"""The paper's procedure: raw rates, and the best cells of the whole layer.

Noise passes it, since cells picked from thousands are scored on the images that they were picked
on. It is here to replicate the paper, and decides no verdict.
"""

from collections.abc import Iterator
from math import ceil

import numpy as np

from itbench.core.names import Probe
from itbench.core.protocol import CELLS_PER_CLASS, RATE_BINS
from itbench.core.responses import Responses, Score
from itbench.core.specs import MetricSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures import readouts
from itbench.measures.arrays import BoolArray, FloatArray, IntArray, compute_class_means
from itbench.measures.information import bin_rates, compute_single_cell_information
from itbench.measures.similarity import compute_cosine_matrix, compute_within_and_between
from itbench.metrics.decoding import CLASSIFIERS, INTACT_AND_SCRAMBLED, TEST_PROBES

_MAX_BLOCK_VALUES = 16_000_000
"""Test images times units in one call of a classifier, which bounds a wide layer's memory."""


def compute_paper_information(rates: FloatArray, labels: IntArray) -> FloatArray:
    """(object, cell) information, with bins fitted to the same rates that are scored."""
    blocks = np.array_split(rates, rates.shape[1] // 8192 + 1, axis=1)
    return np.hstack(
        [compute_single_cell_information(bin_rates(b, b, RATE_BINS), labels) for b in blocks]
    )


def select_paper_cells(responses: Responses, bits: FloatArray, means: FloatArray) -> BoolArray:
    """(object, cell): the most informative of the cells that prefer each object."""
    order = responses.create_rng("ties").permutation(bits.shape[1])
    ranking_scores = bits * (readouts.compute_selectivity(means) > 0)
    return readouts.select_best_cells(ranking_scores[:, order], CELLS_PER_CLASS)[
        :, np.argsort(order)
    ]


def score_paper_procedure(responses: Responses) -> Iterator[Score]:
    train = responses.get_indices(Probe.TRAIN)
    # The SVM's C = 1 presumes a scale. One gain for the layer leaves the raw rates' ratios intact.
    peak = np.abs(responses.rates[train]).max() or 1

    def scale_rates(raw_rates: FloatArray) -> FloatArray:
        return np.asarray(np.divide(raw_rates, peak, dtype=np.float64))

    rates, labels = scale_rates(responses.rates[train]), responses.labels[train]
    bits, means = compute_paper_information(rates, labels), compute_class_means(rates, labels)
    best = np.sort(bits.max(axis=0))[::-1]
    yield Score(Probe.TRAIN, "paper_single_cell_bits", best[0])
    yield Score(Probe.TRAIN, "paper_best_five_bits", best[:5].mean())

    chosen = select_paper_cells(responses, bits, means)
    cells = np.flatnonzero(chosen.any(axis=0))
    for probe, rows in responses.iter_probes(*INTACT_AND_SCRAMBLED):
        test = scale_rates(responses.rates[np.ix_(rows, cells)])
        votes = readouts.apply_associator(means[:, cells], chosen[:, cells], test)
        accuracy = readouts.compute_accuracy(votes, responses.labels[rows])
        yield Score(probe, "paper_associator_accuracy", accuracy)
    for probe, rows in responses.iter_probes(*TEST_PROBES):
        blocks = np.array_split(rows, ceil(len(rows) * rates.shape[1] / _MAX_BLOCK_VALUES))
        for name, classify in CLASSIFIERS.items():
            tests = (scale_rates(responses.rates[block]) for block in blocks)
            votes = np.vstack([classify(rates, labels, test) for test in tests])
            accuracy = readouts.compute_accuracy(votes, responses.labels[rows])
            yield Score(probe, f"paper_{name}_accuracy", accuracy)

    within, between = compute_within_and_between(compute_cosine_matrix(rates), labels)
    yield Score(Probe.TRAIN, "paper_within_similarity", within)
    yield Score(Probe.TRAIN, "paper_between_similarity", between)


@hookimpl
def itbench_metrics() -> list[MetricSpec]:
    return [
        MetricSpec(
            "paper_procedure",
            score_paper_procedure,
            description="the paper's readouts of raw rates",
        )
    ]

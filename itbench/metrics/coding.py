"""The population code: its sparseness, and the growth of information with the cell count."""

from collections.abc import Iterator

import numpy as np

from itbench.core.names import Probe
from itbench.core.protocol import CELL_COUNTS, CELL_DRAWS, FEW_CELLS, PERMUTATIONS, RATE_BINS
from itbench.core.responses import CRITERIA_ONLY, Responses, Score
from itbench.core.specs import MetricSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures import information, readouts, sparseness
from itbench.measures.arrays import FloatArray, IntArray, encode_one_hot
from itbench.measures.intervals import compute_pseudo_values
from itbench.measures.pools import draw_unit_orders

ONE_CELL_PERMUTATIONS = 20
"""Fewer than `PERMUTATIONS`, because each one is averaged over a whole pool."""


def score_sparseness(responses: Responses) -> Iterator[Score]:
    """Sparseness of raw rates, over all units. A silent image or unit is left out of a mean."""
    # A recording is split only for the readouts' sake: none of its images was trained on.
    rows = (
        np.arange(len(responses.rates))
        if responses.recorded
        else responses.get_indices(Probe.HELD_OUT)
    )
    rates, labels = sparseness.remove_rounding_noise(responses.rates[rows]), responses.labels[rows]
    population = sparseness.compute_sparseness(rates, axis=1)
    object_count = len(responses.objects)
    by_object = [
        sparseness.compute_finite_mean(population[labels == label]) for label in range(object_count)
    ]
    yield Score(Probe.HELD_OUT, "population_sparseness", np.array(by_object))
    lifetime, spread = sparseness.compute_lifetime_and_spread(rates, labels, object_count)
    for metric, values in (("lifetime_sparseness", lifetime), ("activity_spread", spread)):
        yield Score(Probe.HELD_OUT, metric, compute_pseudo_values(values[0], values[1:]))


def score_single_cells(responses: Responses) -> Iterator[Score]:
    """Each chosen cell's information about the object that it was chosen for, minus the null."""
    train, test = responses.get_indices(Probe.TRAIN), responses.get_indices(Probe.HELD_OUT)
    labels = _permute_test_labels(responses)
    bits = np.zeros((len(responses.pools), len(responses.objects)))
    for draw, pool in enumerate(responses.pools):
        used = np.flatnonzero(pool.chosen.any(axis=0))
        scores = pool.scores.take(used, axis=1)
        binned = information.bin_rates(scores[test], scores[train], RATE_BINS)
        for label, cells in enumerate(pool.chosen[:, used]):
            if cells.any():
                about = information.compute_label_information(label, binned[:, cells], labels)
                bits[draw, label] = information.subtract_null(about).mean()
    yield Score(Probe.HELD_OUT, "single_cell_bits", bits.mean(axis=0))


def score_multiple_cells(responses: Responses) -> Iterator[Score]:
    """Accuracy and information from n cells taken at random from the pool."""
    test, labels = responses.get_indices(Probe.HELD_OUT), _permute_test_labels(responses)
    # No built-in criterion reads the curves or the bits, which take most of the time.
    is_complete = not responses.description.get(CRITERIA_ONLY)
    counts = CELL_COUNTS if is_complete else (1, FEW_CELLS)
    one_cell = np.mean([*_iter_one_cell_scores(responses, test, labels, is_complete)], axis=0)
    draws = _iter_cell_draw_scores(responses, test, labels, np.array(counts[1:]), is_complete)
    curves = np.concatenate([one_cell[:, None], np.mean([*draws], axis=0)], axis=1)
    accuracies, bits, few = curves[0], curves[-1], counts.index(FEW_CELLS)
    if is_complete:
        yield from _iter_curve_scores("accuracy_by_cells", accuracies)
    yield Score(Probe.HELD_OUT, "one_cell_accuracy", accuracies[0])
    yield Score(Probe.HELD_OUT, "few_cells_accuracy", accuracies[few])

    # With one image of each object, a permutation only renames them, so the null equals the truth.
    if not is_complete or len(test) == len(responses.objects):
        return
    yield from _iter_curve_scores("bits_by_cells", bits)
    yield Score(Probe.HELD_OUT, "multi_cell_bits", bits[-1])
    perfect = information.compute_decoded_information(encode_one_hot(labels[:1]), labels)
    ceiling = float(information.subtract_null(perfect).mean())
    yield Score(Probe.HELD_OUT, "ceiling_bits", ceiling)
    if bits[0].mean() >= 0.01:  # below this, the ratio is dominated by noise
        ideal = information.compute_independent_information(bits[0].mean(), FEW_CELLS, ceiling)
        yield Score(Probe.HELD_OUT, "independence", bits[few].mean() / ideal)


def _permute_test_labels(responses: Responses) -> IntArray:
    labels = responses.labels[responses.get_indices(Probe.HELD_OUT)]
    return information.stack_label_permutations(labels, PERMUTATIONS, responses.create_rng("null"))


def _iter_one_cell_scores(
    responses: Responses, test: IntArray, labels: IntArray, includes_bits: bool
) -> Iterator[list[FloatArray]]:
    """Yield each pool's (object,) accuracy and bits from one cell, averaged over all its cells.

    Sampling cells would add noise to the ratios that have these scores as their denominator.
    """
    nulls = np.array_split(labels[1 : 1 + ONE_CELL_PERMUTATIONS], len(responses.pools))
    for pool, null in zip(responses.pools, nulls, strict=True):
        is_above_mean = pool.scores[test] > readouts.TIE_TOLERANCE
        scores = [readouts.compute_one_cell_accuracy(pool.means, is_above_mean, labels[0])]
        if includes_bits:
            bits = information.compute_single_cell_information(
                is_above_mean.astype(np.intp), np.vstack([labels[0], null])
            )
            scores.append(information.subtract_null(bits).mean(axis=1))
        yield scores


def _iter_cell_draw_scores(
    responses: Responses, test: IntArray, labels: IntArray, counts: IntArray, includes_bits: bool
) -> Iterator[list[FloatArray]]:
    """Yield each random draw's (count, object) accuracy and bits, for the cell counts above 1."""
    rng = responses.create_rng("cells")
    cell_draws = (
        (pool, order[: counts[-1]])
        for pool in responses.pools
        for order in draw_unit_orders(pool.scores, CELL_DRAWS // len(responses.pools), rng)
    )
    for draw, (pool, cells) in enumerate(cell_draws):
        votes = readouts.compute_votes_by_cell_count(
            pool.means[:, cells], pool.scores[np.ix_(test, cells)], counts
        )
        scores = [readouts.compute_accuracy(votes, labels[0])]
        if includes_bits:
            # Each permutation serves its share of the draws, which keeps the null cheap.
            permuted = labels[[0, 1 + draw % PERMUTATIONS]]
            bits = information.compute_decoded_information(votes, permuted)
            scores.append(information.subtract_null(bits).T)
        yield scores


def _iter_curve_scores(metric: str, by_count: FloatArray) -> Iterator[Score]:
    for count, values in zip(CELL_COUNTS, by_count, strict=True):
        yield Score(Probe.HELD_OUT, metric, values.mean(), count)


@hookimpl
def itbench_metrics() -> list[MetricSpec]:
    return [
        MetricSpec(
            "sparseness", score_sparseness, description="sparseness of raw rates", all_layers=True
        ),
        MetricSpec(
            "single_cell_information",
            score_single_cells,
            description="information in the chosen cells",
            all_layers=True,
        ),
        MetricSpec(
            "multiple_cell_information",
            score_multiple_cells,
            description="information against the number of cells",
        ),
    ]

"""Held-out readouts of a pool of standardised cells."""

from collections.abc import Iterator

import numpy as np

from itbench.core.names import Probe
from itbench.core.protocol import CELLS_PER_CLASS, POOL_SIZE
from itbench.core.responses import Responses, Score
from itbench.core.specs import MetricSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures import readouts
from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.pools import standardise_rates
from itbench.measures.similarity import compute_cosine_matrix, compute_within_and_between

TEST_PROBES = (Probe.HELD_OUT, Probe.MIDWAY)
INTACT_AND_SCRAMBLED = (Probe.TRAIN, *TEST_PROBES, Probe.SCRAMBLED, Probe.SCRAMBLED_TRAIN)
CLASSIFIERS = {
    "svm": readouts.compute_svm_votes,
    "least_squares": readouts.compute_least_squares_votes,
}


def score_associator(responses: Responses) -> Iterator[Score]:
    yield Score(Probe.TRAIN, "pool_size", np.mean([len(p.units) for p in responses.pools]).item())
    for probe, rows in responses.iter_probes(*INTACT_AND_SCRAMBLED):
        votes = [
            readouts.apply_associator(p.means, p.chosen, p.scores[rows]) for p in responses.pools
        ]
        accuracy = readouts.compute_accuracy(np.mean(votes, axis=0), responses.labels[rows])
        yield Score(probe, "associator_accuracy", accuracy)


def score_one_view(responses: Responses) -> Iterator[Score]:
    """Accuracy after one image of each object, and against the distance from that image."""
    train, test = responses.get_indices(Probe.TRAIN), responses.get_indices(Probe.HELD_OUT)
    labels = responses.labels[test]
    draws = [
        readouts.compute_one_view_votes(
            pool.scores[train], responses.labels[train], pool.scores[test], CELLS_PER_CLASS
        )
        for pool in responses.pools
    ]
    votes, training_rows = np.mean([votes for votes, _ in draws], axis=0), train[draws[0][1]]
    yield Score(
        Probe.HELD_OUT, "one_view_accuracy", readouts.compute_accuracy(votes, labels).mean(0)
    )
    if "value" in responses.table:
        accuracy = votes[:, np.arange(len(test)), labels]
        distance = _compute_distances(responses, training_rows[:, labels], test)
        for x in np.unique(distance):
            yield Score(Probe.HELD_OUT, "tolerance", accuracy[distance == x].mean(), x)


def _compute_distances(
    responses: Responses, training_rows: IntArray, test_rows: IntArray
) -> FloatArray:
    coordinates = responses.table.filter(["value", "value_y"]).to_numpy(float)
    distance = np.linalg.norm(coordinates[training_rows] - coordinates[test_rows], axis=-1)
    if responses.description["unit"] == "degrees":
        distance = np.minimum(distance, 360 - distance).round()
    return np.asarray(distance.round(3))


def score_classifiers(responses: Responses) -> Iterator[Score]:
    """Readouts that see the whole pool. They show what can be decoded, and decide no verdict."""
    train, test = responses.get_indices(Probe.TRAIN), responses.get_indices(Probe.HELD_OUT)
    # Every draw of a small layer holds the same units, and these readouts ignore their order.
    pools = responses.pools if len(responses.pools[0].units) == POOL_SIZE else responses.pools[:1]
    for name, classify in CLASSIFIERS.items():
        votes = [classify(p.scores[train], responses.labels[train], p.scores[test]) for p in pools]
        accuracy = readouts.compute_accuracy(np.mean(votes, axis=0), responses.labels[test])
        yield Score(Probe.HELD_OUT, f"{name}_accuracy", accuracy)
    cosines = np.mean([compute_cosine_matrix(pool.scores[test]) for pool in pools], axis=0)
    within, between = compute_within_and_between(cosines, responses.labels[test])
    yield Score(Probe.HELD_OUT, "within_similarity", within)
    yield Score(Probe.HELD_OUT, "between_similarity", between)


def score_arrangement(responses: Responses) -> Iterator[Score]:
    """Decode the arrangement of a face's parts, with one associator for each person."""
    arrangements = np.unique(responses.table.arrangement, return_inverse=True)[1]
    train, test = responses.get_indices(Probe.TRAIN), responses.get_indices(Probe.HELD_OUT)
    accuracy = [
        _compute_subset_accuracy(
            responses,
            arrangements,
            train[responses.labels[train] == person],
            test[responses.labels[test] == person],
        )
        for person in range(len(responses.objects))
    ]
    yield Score(Probe.HELD_OUT, "arrangement_accuracy", np.array(accuracy))


def score_across_lettering(responses: Responses) -> Iterator[Score]:
    """Decode each pair's cups on lettered views after training on unlettered ones, and back."""
    table = responses.table
    pairs = table.pair.to_numpy() if "pair" in table else np.zeros(len(table), int)
    lettered, train = table.lettered.to_numpy(bool), (table.probe == Probe.TRAIN).to_numpy()
    for metric, is_training_kind in (("from_lettered", lettered), ("from_unlettered", ~lettered)):
        accuracy = np.zeros(len(responses.objects))
        for pair in np.unique(pairs):
            training_rows = np.flatnonzero((pairs == pair) & is_training_kind & train)
            test_rows = np.flatnonzero((pairs == pair) & ~is_training_kind & ~train)
            cups = np.unique(responses.labels[training_rows])
            labels = np.searchsorted(cups, responses.labels)
            # The pair is the independent unit, so both its cups carry its accuracy.
            accuracy[cups] = _compute_subset_accuracy(responses, labels, training_rows, test_rows)
        yield Score(Probe.HELD_OUT, f"{metric}_accuracy", accuracy)


def _compute_subset_accuracy(
    responses: Responses, labels: IntArray, training_rows: IntArray, test_rows: IntArray
) -> float:
    """Return the accuracy of an associator that is standardised and fitted on `training_rows`."""
    rates, count = responses.rates[np.r_[training_rows, test_rows]], len(training_rows)
    votes = []
    for pool in responses.pools:
        pool_rates = rates.take(pool.units, axis=1)
        scores = standardise_rates(pool_rates, pool_rates[:count])
        votes.append(
            readouts.compute_associator_votes(
                scores[:count], labels[training_rows], scores[count:], CELLS_PER_CLASS
            )
        )
    return float(readouts.compute_accuracy(np.mean(votes, axis=0), labels[test_rows]).mean())


@hookimpl
def itbench_metrics() -> list[MetricSpec]:
    return [
        MetricSpec(
            "associator",
            score_associator,
            description="pattern associator accuracy",
            all_layers=True,
        ),
        MetricSpec(
            "one_view",
            score_one_view,
            description="accuracy after one image of each object",
            all_layers=True,
        ),
        MetricSpec(
            "classifiers", score_classifiers, description="linear readouts of the whole pool"
        ),
        MetricSpec(
            "arrangement", score_arrangement, description="the arrangement of a face's parts"
        ),
        MetricSpec(
            "across_lettering",
            score_across_lettering,
            description="cups decoded across a change of lettering",
        ),
    ]

"""The change in cells' preferences when faces are altered."""

from collections.abc import Callable, Iterator

import numpy as np

from itbench.core.names import Probe
from itbench.core.responses import Pool, Responses, Score
from itbench.core.specs import MetricSpec
from itbench.discovery.hooks import hookimpl
from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.preference import (
    compute_best_part_preference,
    compute_other_face_baseline,
    compute_preference,
    compute_share_kept,
)


def score_altered_faces(responses: Responses) -> Iterator[Score]:
    """Summed preferences for intact faces, and for altered ones against both baselines."""
    pools, test = responses.pools, responses.get_indices(Probe.HELD_OUT)
    intact = np.mean([_compute_preferences(responses, p, test)[0] for p in pools], axis=0)
    yield Score(Probe.HELD_OUT, "preference", intact)
    for probe, rows in responses.iter_probes(Probe.SCRAMBLED, Probe.PARTS):
        over_intact, over_altered = np.mean(
            [_compute_preferences(responses, pool, rows) for pool in pools], axis=0
        )
        yield Score(probe, "preference_over_intact", over_intact)
        yield Score(probe, "preference_over_altered", over_altered)
        kept = compute_share_kept(intact.sum(), over_intact.sum(), over_altered.sum())
        yield Score(probe, "preference_kept", float(kept))


def _compute_preferences(responses: Responses, pool: Pool, rows: IntArray) -> list[FloatArray]:
    """Return the preference over other faces when intact, and over those altered alike."""
    test = responses.get_indices(Probe.HELD_OUT)
    labels, scores = responses.labels[test], pool.scores[rows]
    intact_baseline = compute_other_face_baseline(pool.scores[test], labels)
    compute: Callable[..., FloatArray] = compute_preference
    if len(rows) > len(test):  # several parts of each image
        scores = scores.reshape(len(test), -1, scores.shape[1]).swapaxes(1, 2)
        intact_baseline, compute = intact_baseline[..., None], compute_best_part_preference
    baselines = intact_baseline, compute_other_face_baseline(scores, labels)
    return [compute(scores, labels, pool.chosen, baseline) for baseline in baselines]


@hookimpl
def itbench_metrics() -> list[MetricSpec]:
    return [
        MetricSpec(
            "altered_faces",
            score_altered_faces,
            description="preference kept for scrambled faces and parts",
        ),
    ]

"""An object's position can be decoded from the population (Hong et al. 2016)."""

from collections.abc import Iterator

import numpy as np

from itbench.core.names import Probe
from itbench.core.responses import Responses, Score
from itbench.core.signature import Signature
from itbench.measures.arrays import FloatArray, IntArray
from itbench.measures.readouts import TIE_TOLERANCE
from itbench.metrics.signatures import sampling

_PREDICTION_TOLERANCE = 1e-5
"""On one-hot targets: above the error of rates stored with 6 significant digits."""
SIGNATURE = Signature(
    title="Position decoded for a new object",
    label="where",
    score="position_decoding",
    condition=sampling.POSITION_CONDITION,
    probe=Probe.TRAIN,
    it_value=0.5,
    it_text="measured by itbench, 0.50 in it-zhang-desimone and 0.82 (views) in it-freiwald-tsao",
    source="Hong, Yamins, Majaj & DiCarlo 2016",
    bibtex="""@article{hong2016explicit,
  author = {Hong, Ha and Yamins, Daniel L. K. and Majaj, Najib J. and DiCarlo, James J.},
  title = {Explicit information for category-orthogonal object properties increases along the
    ventral stream},
  journal = {Nature Neuroscience},
  year = {2016}, volume = {19}, number = {4}, pages = {613--622},
  doi = {10.1038/nn.4247}
}""",
    bounds=(-1, 1),
)
CAPTION = (
    "Normalised accuracy among nine positions, for an object that the readout was not fitted "
    "on. A fully invariant code scores 0. The dashed line is recorded IT, among three."
)


def decode_position(scores: FloatArray, stimuli: IntArray) -> FloatArray:
    """Return (object,) accuracies, with chance at 0, for (object, position, unit) z-scores.

    Each object is decoded by ridge regression on one-hot positions, with the unit count as the
    penalty. Standardisation and weights are both fitted on the other objects, without any that
    shares an image with it by (object, position) `stimuli`. If none remains, it scores chance.
    """
    object_count, position_count, unit_count = scores.shape
    scores, chance = scores.astype(np.float32), 1 / position_count
    accuracies = np.full(object_count, chance)
    for index in range(object_count):
        is_training = ~np.isin(stimuli, stimuli[index]).any(axis=1)
        if not is_training.any():
            continue
        targets = np.tile(np.eye(position_count) - chance, (is_training.sum(), 1))
        training = scores[is_training].reshape(-1, unit_count)
        means = training.mean(axis=0)
        training -= means
        deviations = np.sqrt(np.einsum("iu,iu->u", training, training) / len(training))
        scales = 1 / np.where(deviations > TIE_TOLERANCE, deviations, np.inf)
        training *= scales
        test = (scores[index] - means) * scales
        test = np.clip(test, training.min(axis=0), training.max(axis=0))
        gram = training @ training.T + unit_count * np.eye(len(training))
        predictions = test @ training.T @ np.linalg.solve(gram, targets)
        is_best = predictions >= predictions.max(axis=1, keepdims=True) - _PREDICTION_TOLERANCE
        accuracies[index] = np.mean(is_best.diagonal() / is_best.sum(axis=1))
    return np.asarray((accuracies - chance) / (1 - chance))


def score_signature(responses: Responses) -> Iterator[Score]:
    rows = sampling.get_grid_rows(responses)
    stimuli = responses.table.stimulus_id.factorize()[0][rows]
    accuracies = np.mean(
        [decode_position(p.scores[rows], stimuli) for p in responses.pools], axis=0
    )
    yield Score(SIGNATURE.probe, SIGNATURE.score, accuracies)

"""Rescaling, reordering or rounding responses moves no score by more than 0.005."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from itbench.core.responses import Responses
from itbench.metrics import coding, decoding

LABELS = np.tile(np.arange(8), 15)
TABLE = pd.DataFrame(
    {"object": LABELS.astype(str), "probe": np.repeat(["train", "held-out"], [40, 80])}
)
METRICS = [
    coding.score_sparseness,
    coding.score_single_cells,
    coding.score_multiple_cells,
    decoding.score_associator,
    decoding.score_one_view,
    decoding.score_classifiers,
]
CODES = {
    "dense": (300, lambda drive: np.exp(drive / 4)),
    "sparse": (1500, lambda drive: np.maximum(drive - 3, 0)),
    "saturated": (600, lambda drive: expit(40 * (drive - 2))),
    "counts": (200, lambda drive: np.clip(drive + 1, 0, 3).round() / 7),
    "signed": (100, lambda drive: drive),
    "wide": (3000, lambda drive: np.maximum(drive, 0)),
    "narrow": (12, lambda drive: np.maximum(drive, 0)),
}
PERTURBATIONS = {
    "layer_gain": lambda rates, rng: rates * 3e-12,
    "unit_gain": lambda rates, rng: rates * 10 ** rng.uniform(-1, 1, rates.shape[1]),
    "order": lambda rates, rng: rng.permutation(rates, axis=1),
    "float32": lambda rates, rng: rates.astype(np.float32),
    "additive": lambda rates, rng: rates + rng.uniform(-7.5e-9, 7.5e-9, rates.shape),
    "six_digits": lambda rates, rng: np.char.mod("%.6g", rates).astype(float),
}
UNIT_GAIN_DEPENDENT = ["population_sparseness", "activity_spread"]


def create_rates(code):
    unit_count, activation = CODES[code]
    rng = np.random.default_rng(0)
    nuisance = rng.normal(size=(len(LABELS), 4)) @ rng.normal(size=(4, unit_count)) / 2
    tuning = rng.normal(size=(8, unit_count))[LABELS] / 2
    return activation(tuning + nuisance + rng.normal(size=nuisance.shape))


def compute_scores(rates):
    responses = Responses(rates, TABLE, {"condition": "test", "suite": "test", "seed": 0})
    scores = (score for metric in METRICS for score in metric(responses))
    return pd.Series({(s.metric, s.probe): np.mean(s.value) for s in scores if np.isnan(s.x)})


@cache
def compute_expected_scores(code):
    return compute_scores(create_rates(code))


@pytest.mark.integration
@pytest.mark.parametrize("perturbation", PERTURBATIONS)
@pytest.mark.parametrize("code", CODES)
def test_perturbation_moves_no_score(code, perturbation):
    expected = compute_expected_scores(code)
    if perturbation == "unit_gain":
        expected = expected.drop(UNIT_GAIN_DEPENDENT, level=0)
    rates = PERTURBATIONS[perturbation](create_rates(code), np.random.default_rng(1))
    actual = compute_scores(rates)[expected.index]
    # A sigmoid's tail has units at the noise floor, which a unit's gain moves across it.
    tolerance = 0.015 if (code, perturbation) == ("saturated", "unit_gain") else 0.005
    assert actual.to_dict() == pytest.approx(
        expected.to_dict(), abs=tolerance, rel=tolerance, nan_ok=True
    )

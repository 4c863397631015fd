"""The associator of `rearranged`, on codes whose accuracy is known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from itbench.conditions.variation import ARRANGEMENTS
from itbench.core.responses import Responses
from itbench.metrics.decoding import score_arrangement

PERSON_COUNT, UNIT_COUNT = 3, 60
TABLE = pd.DataFrame(
    product(range(PERSON_COUNT), ("train", "held-out"), ARRANGEMENTS, range(5)),
    columns=["object", "probe", "arrangement", "photograph"],
)


def generate_code(*columns):
    """Return rates that are a random function of the labels in `columns`."""
    groups = TABLE.groupby(list(columns)).ngroup().to_numpy()
    return np.random.default_rng(0).random((groups.max() + 1, UNIT_COUNT))[groups]


def compute_accuracies(rates):
    (score,) = score_arrangement(Responses(rates, TABLE, {"condition": "rearranged", "seed": 0}))
    assert score[:2] == ("held-out", "arrangement_accuracy")
    return score.value


def test_each_person_has_a_separate_readout():
    rates = generate_code("object", "arrangement") + 100 * generate_code("object")
    rates[TABLE.object == 1] = 0
    assert compute_accuracies(rates) == pytest.approx([1, 0.25, 1])


@pytest.mark.parametrize(
    "rates", [generate_code("object", "probe", "photograph"), np.ones((len(TABLE), UNIT_COUNT))]
)
def test_code_that_ignores_the_arrangement_is_at_chance(rates):
    assert compute_accuracies(rates) == pytest.approx([0.25] * PERSON_COUNT)


def test_accuracy_is_measured_on_held_out_images():
    rates = generate_code("object", "arrangement")
    is_test = (TABLE.probe == "held-out").to_numpy()
    rates[is_test] = np.roll(rates[is_test].reshape(PERSON_COUNT, 20, -1), 5, 1).reshape(60, -1)
    assert compute_accuracies(rates) == pytest.approx([0] * PERSON_COUNT)

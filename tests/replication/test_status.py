"""The status rule, on constructed figures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itbench.measures.intervals import Estimate
from itbench.replication.status import Claim, Measurement


def exceeds(greater, lesser):
    return Measurement("greater", greater).exceeds(Measurement("lesser", lesser))


def get_status(figures, directions):
    def measure_constant(value):
        return Measurement("ours", Estimate.from_constant(value))

    measurements = [(paper, measure_constant(ours)) for paper, ours in figures]
    orderings = [(measure_constant(a), measure_constant(b)) for a, b in directions]
    return Claim("9z", "", measurements, orderings).status


@pytest.mark.parametrize(
    ("figures", "directions", "expected"),
    [
        ([(0.73, 0.73)], [(0.73, 0.18)], "replicated"),
        ([(0.73, 0.83), (0.18, 0.08)], [(0.83, 0.08)], "replicated"),  # on the edge
        ([(0.73, 0.84)], [(0.84, 0.18)], "direction-only"),  # better than the paper is not the same
        ([(0.73, 0.62)], [(0.62, 0.18)], "direction-only"),
        ([(0.73, 0.73), (0.18, 0.5)], [(0.73, 0.5)], "direction-only"),
        ([(0.73, np.nan)], [(0.73, 0.18)], "direction-only"),
        ([(0.73, 0.73)], [(0.73, 0.8)], "not-replicated"),  # the figure alone is not enough
        ([(0.73, 0.73)], [(0.73, 0.73)], "not-replicated"),
        ([(0.73, 0.73)], [(0.73, 0.18), (0.1, 0.2)], "not-replicated"),
        ([(0.73, 0.73)], [(0.73, np.nan)], "not-replicated"),
    ],
)
def test_status_follows_the_rule(figures, directions, expected):
    assert get_status(figures, directions) == expected


def test_bits_agree_within_a_tenth_of_their_ceiling():
    assert Measurement("bits", Estimate.from_constant(2.5), scale=3).is_near(2.2)
    assert not Measurement("bits", Estimate.from_constant(2.51), scale=3).is_near(2.2)


def test_wide_interval_gives_neither_agreement_nor_an_ordering():
    uncertain = Estimate.from_table(np.array([[0.1], [0.5], [0.9]]))
    assert uncertain.interval[0] < 0.3 < uncertain.value < 0.8 < uncertain.interval[1]
    assert not Measurement("vague", uncertain).is_near(0.8)
    assert not exceeds(uncertain, Estimate.from_constant(0.3))


def test_ordering_is_judged_on_paired_differences():
    table = np.linspace(0.1, 0.8, 24).reshape(3, 8)
    greater, lesser = Estimate.from_table(table + 0.01), Estimate.from_table(table)
    assert greater.interval[0] < lesser.interval[1]
    assert exceeds(greater, lesser)


@pytest.mark.integration
@given(st.lists(st.floats(0, 1), min_size=12, max_size=12))
def test_ordering_and_its_reverse_never_both_hold(values):
    a, b = map(Estimate.from_table, np.reshape(values, (2, 2, 3)))
    assert not (exceeds(a, b) and exceeds(b, a))

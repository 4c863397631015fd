from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itbench_stimuli import StimulusError
from itbench_stimuli.recordings.time_bins import compute_bin_weights

RATES = np.random.default_rng(0).gamma(1, 10, 40)
"""The true rate in each unit of time."""


def compute_weights(bins, window, rate_name="rate"):
    return compute_bin_weights("cells.nc", np.array(bins, float), window, rate_name)[0]


@given(
    st.lists(st.integers(0, 40), min_size=2, max_size=6, unique=True).map(sorted),
    st.lists(st.lists(st.integers(0, 40), min_size=2, max_size=2, unique=True).map(sorted)),
)
def test_tiled_window_is_exact_among_any_other_bins(edges, other_bins):
    bins = [*other_bins, *pairwise(edges)]
    weights = compute_weights(bins, (edges[0], edges[-1]))
    mean_rate = weights @ [RATES[start:end].mean() for start, end in bins]
    assert mean_rate == pytest.approx(RATES[edges[0] : edges[-1]].mean())


@pytest.mark.parametrize(
    ("bins", "window", "expected"),
    [
        ([(50, 100), (100, 150), (150, 200)], (70, 170), [0.3, 0.5, 0.2]),
        ([(0, 100), (0, 300)], (100, 300), [-0.5, 1.5]),
        ([(0, 100), (50, 150)], (0, 150), [0.5, 0.5]),
        ([(0, 100), (0, 100), (100, 200)], (0, 200), [0.25, 0.25, 0.5]),
        ([(0, 0.1 + 0.2), (0.3, 0.4)], (0, 0.4), [0.75, 0.25]),
        ([(200, 300), (-50, 50), (50, 100)], None, [2 / 3, 0, 1 / 3]),
        ([(100,), (-100,), (0,)], None, [0.5, 0, 0.5]),
    ],
)
def test_weights_match_known_values(bins, window, expected):
    np.testing.assert_allclose(compute_weights(bins, window), expected, atol=1e-9)


def test_spike_counts_in_unequal_bins_are_summed():
    np.testing.assert_allclose(compute_weights([(0, 10), (10, 100)], None, "spike_count"), [1, 1])


@pytest.mark.parametrize(
    ("bins", "window", "message"),
    [
        ([(0, 50), (100, 150)], (0, 150), "no time bin from 50 to 100"),
        ([(0, 50)], (0, 80), "no time bin from 50 to 80"),
        ([(0, 50)], (50, 0), "less than END"),
        ([(50, 0)], (0, 50), "a later end"),
        ([(-100, -50), (-50, 0)], None, "no time bin after 0"),
    ],
)
def test_undefined_mean_is_refused(bins, window, message):
    with pytest.raises(StimulusError, match=message):
        compute_weights(bins, window)

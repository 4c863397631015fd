"""The paper's single-seed figures, on layers whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itbench.core.responses import Responses
from itbench.replication import cells
from itbench.replication.plans import CATEGORIES


def create_responses(probes, objects, condition="made", **labels):
    """`probes` maps a name to (image, cell) rates, for images of these objects."""
    tables = [pd.DataFrame({"object": objects, "probe": probe, **labels}) for probe in probes]
    rates = np.vstack(list(probes.values())).astype(np.float32)
    return Responses(
        rates, pd.concat(tables, ignore_index=True), {"condition": condition, "seed": 0}
    )


FACES = np.repeat(list("abcdefgh"), 5)
ONE_EACH = np.repeat(np.eye(8), 5, axis=0)


def test_single_cells_are_scored_on_ten_test_images_of_each_class():
    rates = np.zeros((60, 5))
    rates[:10, 0] = rates[40:, 0] = 1  # perfect on each class's first ten, and on no more
    responses = create_responses(
        {"train": np.ones((60, 5)), "held-out": rates}, np.repeat(["hat", "mug"], 30), CATEGORIES
    )
    assert cells.compute_best_cell_bits(responses, 1) == pytest.approx(1)
    assert cells.compute_best_cell_bits(responses, 5) == pytest.approx(0.2)


def test_mean_rates_are_shares_of_the_layers_highest():
    responses = create_responses(
        {"held-out": np.array([[4, 2], [4, 2], [1, 1], [1, 1]])}, list("aabb"), CATEGORIES
    )
    assert [cells.compute_mean_rate(responses, label) for label in (0, 1)] == pytest.approx(
        [0.75, 0.25]
    )


def test_best_cell_responds_for_its_object():
    opposed, weak, strong, outlier = [0, 0, 9, 9], [1, 1, 0, 0], [2, 2, 0, 0], [50, 0, 0, 0]
    responses = create_responses(
        {"train": np.transpose([opposed, weak, strong, outlier])}, list("aabb")
    )
    best, bits = cells.find_best_cells(responses, responses.get_indices("train"))
    assert best.tolist() == [2, 0]
    assert bits == pytest.approx([1, 1])


def test_common_bins_cannot_see_a_small_step_on_a_high_rate():
    plain, raised = (create_responses({"train": ONE_EACH + offset}, FACES) for offset in (0, 9))
    assert cells.compute_common_bin_bits(plain) == pytest.approx(3)
    assert cells.compute_common_bin_bits(raised) == pytest.approx(0)
    assert cells.find_best_cells(raised, raised.get_indices("train"))[1] == pytest.approx([3] * 8)


@given(st.floats(0, 2), st.floats(0.01, 100))
def test_rate_kept_is_the_scrambled_over_the_intact(share, gain):
    scrambled = share * ONE_EACH + 7 * (1 - ONE_EACH)  # other faces' cells do not count
    responses = create_responses(
        {"train": gain * ONE_EACH, "scrambled-train": gain * scrambled}, FACES
    )
    assert cells.compute_rate_kept(responses) == pytest.approx(share, abs=1e-5)


def test_silent_layer_has_no_rate_to_keep():
    assert np.isnan(
        cells.compute_rate_kept(
            create_responses(dict.fromkeys(["train", "scrambled-train"], 0 * ONE_EACH), FACES)
        )
    )


def test_silent_and_random_rates_carry_no_information():
    random_rates = np.random.default_rng(0).random((20, 40, 8))
    probes = {"train": ONE_EACH, "silent": 0 * ONE_EACH} | {
        str(i): g for i, g in enumerate(random_rates)
    }
    responses = create_responses(probes, FACES)
    for compute_bits in (cells.compute_decoded_bits, cells.compute_held_out_decoded_bits):
        assert compute_bits(responses, "train") > 1.7
        assert compute_bits(responses, "silent") == pytest.approx(0)
        assert abs(np.mean([compute_bits(responses, str(i)) for i in range(20)])) < 0.1


def test_offset_makes_raw_responses_alike_but_not_standardised_ones():
    plain, raised = (
        create_responses(dict.fromkeys(["train", "held-out"], ONE_EACH + offset), FACES)
        for offset in (0, 9)
    )
    assert cells.compute_min_cosine(plain) == 0
    assert cells.compute_min_cosine(raised) == pytest.approx(666 / 667)
    assert cells.compute_min_held_out_cosine(raised) == pytest.approx(-1 / 7)


def test_variance_is_shared_between_lettering_and_cup():
    lettered, cup = np.tile([True, True, False, False], 2), np.repeat([0, 1], 4)
    responses = create_responses(
        {"train": np.transpose([3 * lettered, cup]) + 5}, cup.astype(str), lettered=lettered
    )
    assert cells.compute_variance_explained(responses, "lettered") == pytest.approx(0.9)
    assert cells.compute_variance_explained(responses, "object") == pytest.approx(0.1)

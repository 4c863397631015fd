from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itbench
from itbench.report.sensitivity import describe_unknown_limits, summarise_sensitivity


@pytest.mark.integration
def test_table_has_the_stored_value_that_the_threshold_would_cross(run):
    table = itbench.merge_runs(run.directory, rows="it-zhang-desimone").sensitivity
    pd.testing.assert_frame_equal(table, itbench.merge_runs(run, rows="it-zhang*").sensitivity)
    moves = table.query("criteria == 'lifetime_sparseness'").set_index("direction")
    stored = run.criteria.set_index(["model", "criterion"]).value.sort_index()
    expected = [0.9, stored["it-zhang-desimone", "lifetime_sparseness"].item(), "meets", "partly"]
    assert list(moves.loc["lowered", ["threshold", "limit", "verdict", "new_verdict"]]) == expected
    assert moves.limit["raised"] == np.inf


@pytest.mark.integration
def test_summary_has_the_nearest_limit_of_the_models_and_of_all_rows(run, awkward):
    report = itbench.merge_runs(run, rename={awkward: "blocks"})
    table = report.sensitivity.assign(distance=lambda t: (t.limit - t.threshold).abs())
    entries = summarise_sensitivity(report.view)
    entry = next(e for e in entries if e.description.startswith("single-cell information"))
    changes = [change for change in entry.changes if change.move.direction == "lowered"]
    table = table.query("criteria.str.startswith('single_cell_bits') and direction == 'lowered'")
    expected = table.distance.min(), table.distance[table.row.isin(["learner", "blocks"])].min()
    assert (changes[0].distance, changes[-1].distance) == pytest.approx(expected)
    assert describe_unknown_limits(report.view) == ""


@pytest.mark.integration
def test_uninstalled_property_keeps_its_limits(plugin_run):
    table = itbench.merge_runs(plugin_run.directory).sensitivity.set_index("property")
    assert len(table.loc["w"]) > 1
    assert table.loc["w"].values.tolist() == table.loc["invariance"].values.tolist()


def test_format_1_run_says_that_its_limits_are_unknown():
    report = itbench.merge_runs(Path(__file__).parents[1] / "stored_runs/format-1")
    assert report.sensitivity.empty and "format 1" in describe_unknown_limits(report.view)

import re
from dataclasses import replace
from math import isnan

import pytest

import itbench
from itbench.errors import InputError
from itbench.report.card import Card
from itbench.report.differences import compare_rows

pytestmark = pytest.mark.integration


def list_warning_titles(*runs):
    return [warning.title for warning in Card(runs).warnings]


def compare_by_name(*runs, against=None):
    """Return each row's first comparison."""
    return {c.row.name: c for c in reversed(compare_rows(Card(runs), against))}


def get_difference(comparison, criterion_name):
    (difference,) = (d for d in comparison.differences if d.name == criterion_name)
    return difference


def test_constant_offset_has_no_interval_when_paired(run):
    """Objects differ widely, so only a paired resampling recovers the offset exactly."""
    criteria = run.criteria.assign(value=run.criteria.value + 0.25)
    shifted = replace(run, criteria=criteria, resamples=run.resamples + 0.25)
    unpaired = Card([run]).rows[0].criteria["single_cell_bits"]
    assert unpaired.high - unpaired.low > 0.05
    difference = get_difference(compare_by_name(run, shifted)["learner [B]"], "single_cell_bits")
    assert (difference.value, difference.low, difference.high) == pytest.approx((0.25,) * 3)
    assert difference.interval_text == "" and isnan(difference.p_value)


def test_differences_match_the_stored_values(run):
    comparisons = compare_by_name(itbench.load_run(run.directory), against="noise")
    stored = run.criteria.query("criterion == 'view'").set_index(["model", "control"]).value
    difference = get_difference(comparisons["pixels"], "view")
    assert difference.value == pytest.approx(stored["pixels", "none"] - stored["noise", "none"])
    assert difference.p_value < 0.05 and 0 < difference.low < difference.value < difference.high
    assert comparisons["learner untrained"].baseline.name == "learner"
    with pytest.raises(InputError, match="Did you mean 'noise'"):
        compare_by_name(run, against="noize")


def test_equal_runs_share_their_controls_without_a_warning(run):
    reopened = itbench.load_run(run.directory)
    names = [row.name for row in Card([run, reopened]).rows]
    assert names.count("pixels [A]") == names.count("it-zhang-desimone") == 1
    assert "pixels [B]" not in names and "learner [B]" in names
    assert list_warning_titles(run, reopened) == ["Other experience", "Stand-in images"]


def test_different_images_are_marked_and_never_subtracted(run, ten):
    assert "Different images" in list_warning_titles(run, ten)
    comparisons = compare_by_name(run, ten)
    assert comparisons["pixels [A]"].differences
    assert not comparisons["pixels [B]"].differences
    note = comparisons["pixels [B]"].omission_note
    assert "views-9: the numbers of objects differ (3 against 4)" in note
    assert "the conditions differ (views-9 against combined)" in note
    assert "novel-faces" in note and "run B lacks the condition" in note


def test_different_protocols_are_marked_and_never_subtracted(run, older):
    assert Card([run, older]).warnings[0].title == "Different protocol versions"
    comparison = compare_by_name(run, older)["learner [B]"]
    assert (
        not comparison.differences and "versions differ (0 against 3)" in comparison.omission_note
    )


def test_different_property_versions_are_never_subtracted(run):
    properties = run.metadata.properties
    properties = properties | {"invariance": replace(properties["invariance"], version=99)}
    revised = replace(run, metadata=replace(run.metadata, properties=properties))
    comparison = compare_by_name(run, revised)["learner [B]"]
    names = {difference.name for difference in comparison.differences}
    assert "faces" in names and "combined" not in names
    assert "on invariance: the property versions differ" in comparison.omission_note


def test_run_without_resamples_states_why_it_is_not_compared(run):
    comparison = compare_by_name(run, replace(run, resamples=None))["learner [B]"]
    assert not comparison.differences and "no bootstrap resamples" in comparison.omission_note


def test_rows_that_match_only_each_other_are_compared(run, ten):
    comparisons = [c for c in compare_rows(Card([run, ten])) if c.row.name == "pixels [B]"]
    assert [c.baseline.run for c in comparisons] == [run, ten]
    assert [bool(c.differences) for c in comparisons] == [False, True]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"source": "aloi"}, "the data sets differ (aloi against bundled-objects)"),
        ({"version": 7}, "the condition versions differ (7 against 1)"),
        ({"epochs": 3}, "the training epochs differ (3 against 0)"),
        ({}, "the images or their labels differ"),
        (None, "the objects differ (x1, ..., x4 against 1, ..., 4)"),
    ],
)
def test_refusal_names_the_difference_and_spares_other_conditions(run, tmp_path, change, expected):
    conditions = run.metadata.conditions
    record = replace(conditions["combined"], hashes=["other"], **change or {})
    metadata = replace(run.metadata, conditions=conditions | {"combined": record})
    details = (
        run.details.assign(object=run.details.object.replace(r"^(?=.)", "x", regex=True))
        if change is None
        else run.details
    )
    other = replace(run, directory=tmp_path, metadata=metadata, details=details)
    report = itbench.merge_runs([run, other], rows="learner")
    assert report.refusals == [
        f"learner [B] against learner [A]. Not compared on combined: {expected}."
    ]
    assert "faces" in set(report.differences.score)
    assert "combined" not in set(report.differences.score)
    with pytest.raises(InputError, match=re.escape(expected)):
        itbench.merge_runs([run, other], rows="learner", strict=True)


def test_strict_command_writes_nothing_for_different_runs(cli, run, ten, tmp_path):
    status, output = cli("report", run.directory, ten.directory, "--strict", "--out", "paper")
    assert status == 2 and "numbers of objects differ" in output
    assert not (tmp_path / "paper").exists()


def test_correction_counts_only_the_comparisons_shown(run):
    full, pair = (itbench.merge_runs(run, rows=r).differences for r in ((), ["learner", "noise"]))
    assert 1 < len(pair) < len(full) and not full.duplicated(["row", "description"]).any()
    assert list(pair.p_value) == list(full.p_value[full.row == "noise"])
    for table in (full, pair):
        tested = table.dropna(subset="p_value")
        assert tested.adjusted_p_value.min() == min(1, tested.p_value.min() * len(tested))
        is_clear = (tested.p_value - 0.05).abs() > 0.003
        excludes_zero = (tested.low > 0) | (tested.high < 0)
        assert (excludes_zero == (tested.p_value < 0.05))[is_clear].all()

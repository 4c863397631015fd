import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import itbench
from itbench.conditions.selection import build_plan
from itbench.core.protocol import MEASUREMENT_VERSION
from itbench.discovery.registry import Registry
from itbench.report.reference_models import match_conditions
from itbench.report.rows import RowGroup
from itbench.results.reference_models import read_reference_scores

pytestmark = pytest.mark.integration

REGENERATE = "run benchmarks/reference_models.py"


@pytest.fixture(scope="module")
def scores():
    return read_reference_scores()


@pytest.fixture(scope="module")
def matching(tmp_path_factory):
    """One of the reference models, run afresh on one of their conditions."""
    options = {"seeds": 1, "jobs": 1, "out": tmp_path_factory.mktemp("runs") / "run"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("itbench.report.page.write_report", lambda *arguments: {})
        return itbench.run("cropped-pixels", conditions="novel-rotation", progress=False, **options)


def test_shipped_scores_match_the_current_protocol_and_bundled_images(scores):
    manifest, metrics = scores.manifest, Registry().metrics.specs
    assert manifest.measurement_version == MEASUREMENT_VERSION, REGENERATE
    outdated = {
        k: m.version for k, m in manifest.metrics.items() if metrics[k].version != m.version
    }
    # Version 1 has the same values, but resamples only neurons, so its differences are refused.
    assert outdated == {"predictivity": 1}, REGENERATE
    shipped = {k: c.hashes[0] for k, c in manifest.conditions.items() if not c.neuron_counts}
    (conditions,) = build_plan(conditions=list(shipped)).conditions
    assert {condition.name: condition.digest for condition in conditions} == shipped, REGENERATE


def test_reference_row_equals_a_fresh_run_and_has_only_its_conditions(matching):
    report = itbench.merge_runs(matching, reference_models=True, strict=True)
    names = list(report.card.index)
    assert names[0] == "cropped-pixels" and "resnet-18 [ref]" in names
    assert names.count("gabor") == 1 and "gabor [ref]" not in names
    assert set(report.differences.score) == {"rotation"} and report.refusals == []
    differences = report.differences.set_index("row")
    assert differences.value["cropped-pixels [ref]"] == pytest.approx(0, abs=0.01)
    assert differences.low["resnet-18 [ref]"] > 0
    assert "Reference models" in report._repr_html_()


def test_other_objects_get_no_reference_rows_and_the_reason(run):
    report = itbench.merge_runs(run, reference_models=True)
    assert not report.view.select_rows(RowGroup.REFERENCE_MODELS)
    assert "Not shown on combined" in report.refusals[0]
    assert "the numbers of objects differ (4 against 16)" in report._repr_html_()
    with pytest.raises(itbench.InputError, match="reference models do not match"):
        itbench.merge_runs(run, reference_models=True, strict=True)


def test_other_protocol_digest_or_conditions_do_not_match(scores, matching):
    def match_changed(**changes):
        changed = replace(matching, metadata=replace(matching.metadata, **changes))
        return match_conditions(scores, [changed])

    edited = {k: replace(c, hashes=["0"]) for k, c in matching.metadata.conditions.items()}
    for (conditions, note), expected in (
        (match_changed(protocol_version="0"), "the protocol versions differ"),
        (match_changed(conditions=edited), "the images or their labels differ"),
        (match_changed(conditions={}), "no run has any of their conditions"),
    ):
        assert conditions == [] and expected in note


def test_neural_resamples_give_the_stored_intervals():
    run = itbench.load_reference_models("majaj-hong-640")
    intervals = [estimate.interval for estimate in run.neural_results.estimates.values()]
    np.testing.assert_allclose(intervals, run.neural[["low", "high"]], atol=3e-4)
    assert "resnet-18" in set(run.card.model)
    with pytest.raises(itbench.InputError, match="views-4"):
        itbench.load_reference_models("views-4")


def test_older_predictivity_resamples_are_refused_with_the_reason(shared, tmp_path, no_report):
    options = {"data": shared / "neural", "seeds": 1, "jobs": 1, "progress": False}
    run = itbench.run("cropped-pixels", conditions="kalfas-shapes", out=tmp_path, **options)
    report = itbench.merge_runs(run, reference_models=True)
    is_reference = report.differences.row.str.endswith("[ref]")
    assert set(report.differences.score[is_reference]) == {"rsa"}
    assert "predictivity_partial" in set(report.differences.score)
    assert "on predictivity: the metric versions differ (1 against 2)" in report.refusals[0]
    shipped, fresh = (
        each.neural.query("model == 'cropped-pixels' and metric == 'predictivity'").value.tolist()
        for each in (itbench.load_reference_models("kalfas-shapes"), run)
    )
    assert shipped == pytest.approx(fresh, abs=1e-3)


def test_update_replaces_one_model_and_refuses_other_conditions(scores, matching, run, tmp_path):
    script = runpy.run_path(Path(__file__).parents[2] / "benchmarks/reference_models.py")
    extract_scores, merge_scores = script["extract_scores"], script["merge_scores"]
    first = extract_scores(matching, {"cropped-pixels": "old"})
    second = replace(first, details=first.details.assign(value=0.5))
    third = extract_scores(matching, {"cropped-pixels": "new"})
    script["write_scores"](merge_scores([first, second, third], ["new", "old"]), tmp_path)
    merged = read_reference_scores(tmp_path)
    assert list(merged.manifest.models) == ["new", "old"]
    assert set(merged.details.query("model == 'old'").value) == {0.5}
    with pytest.raises(itbench.InputError, match="The runs differ"):
        merge_scores([scores, extract_scores(run, {})], ["learner"])
    (tmp_path / "details.csv.gz").write_bytes(b"")
    (tmp_path / "manifest.json").write_bytes(b"{")
    with pytest.raises(itbench.InputError, match="Reinstall"):
        read_reference_scores(tmp_path)


def test_command_selects_and_compares_against_a_reference_row(cli, matching, monkeypatch):
    monkeypatch.setattr("itbench.report.publishing.write_figures", lambda *arguments: ([], {}))
    options = (
        "--row",
        "pixels",
        "--row",
        "resnet-*",
        "--against",
        "resnet-18",
        "--format",
        "markdown",
    )
    status, output = cli("report", matching.directory, "--reference-models", *options)
    assert status == 0 and "resnet-18 [ref]" in output and "hmax" not in output
    assert cli("report")[0] == 2

from math import isnan, nan

import pytest

from itbench.core.criteria import derive_verdict
from itbench.core.names import Verdict
from itbench.core.specs import Threshold
from itbench.report import reasons
from itbench.report.card import Card
from itbench.report.gauge import compute_gauge
from itbench.report.rows import Cell, CriterionView
from itbench.results.manifest import CriterionRecord

HALF = Threshold(minimum=0.5)


def create_criterion(name, value, threshold=HALF, **options):
    record = CriterionRecord(
        name, threshold, description=f"accuracy across {name}", label=name, **options
    )
    status = derive_verdict(None if isnan(value) else threshold.is_met_by(value))
    return CriterionView(name, record, "", value, value, value, threshold, status, None)


def create_cell(verdict, note="", **values):
    criteria = [create_criterion(name, value) for name, value in values.items()]
    return Cell(Verdict(verdict), criteria=criteria, note=note)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (create_cell("meets", view=0.9, size=0.6), "Meets every criterion."),
        (create_cell("partly", view=0.2, size=0.3, tilt=0.9), "view (0.20) and size (0.30), which"),
        (create_cell("fails", "No margin.", view=0.2, size=0.9), "needs ≥ 0.5). No margin."),
        (create_cell("partly", view=0.498, size=0.9), "(0.498, needs ≥ 0.5); it meets the rest."),
        (create_cell("unmeasured", view=0.9, size=nan), "no value for accuracy across size."),
        (create_cell("unmeasured", view=nan), "Nothing that this test needs was measured."),
        (create_cell("fails"), "The run stores no reason for this verdict."),
    ],
)
def test_reason_follows_the_criteria(cell, expected):
    assert expected in reasons.describe_verdict(cell)


def test_reason_for_meets_names_the_criterion_on_the_card():
    criteria = [create_criterion("view", 0.9), create_criterion("size", 0.6)]
    cell = Cell(Verdict.MEETS, criteria=criteria, headline=criteria[0])
    assert reasons.describe_verdict(cell).endswith("accuracy across view (0.90, needs ≥ 0.5).")


def test_failed_prerequisite_is_the_only_reason():
    criteria = [create_criterion("gate", 0.1, prerequisite=True), create_criterion("size", 0.2)]
    cell = Cell(Verdict.FAILS, criteria=criteria, headline=criteria[0])
    assert "gate" in reasons.describe_verdict(cell) and "size" not in reasons.describe_verdict(cell)
    assert reasons.summarise_verdict(cell) == "gate: needs ≥ 0.5"


def test_zero_and_two_sided_thresholds_are_described():
    criteria = [
        create_criterion("slope", 0.4, Threshold(minimum=0)),
        create_criterion("width", 1.9, Threshold(minimum=1, maximum=2)),
    ]
    assert "(1.90, needs 1 to 2)" in reasons.describe_verdict(
        Cell(Verdict.MEETS, criteria=criteria, headline=criteria[1])
    )


@pytest.mark.parametrize(
    ("threshold", "scale", "value", "expected"),
    [
        (Threshold(maximum=0.8), 1, 0.2, (20, (0, 80))),
        (Threshold(minimum=0.5), 2, 3, (100, (25, 100))),
        (Threshold(minimum=2, maximum=5), 1, 3, (30, (20, 50))),
        (Threshold(minimum=-0.5), 1, 0, (50, (25, 100))),
    ],
)
def test_gauge_axis_contains_the_threshold(threshold, scale, value, expected):
    gauge = compute_gauge(Card([]), "", create_criterion("size", value, threshold, scale=scale))
    assert (gauge.value, gauge.passing_range) == expected


@pytest.mark.integration
def test_every_criterion_has_a_description_and_its_condition_source(run):
    for row in Card([run]).rows:
        for name, criterion in row.criteria.items():
            assert criterion.record.description != name
            assert criterion.source == row.evidence.get_source(criterion.record.condition)

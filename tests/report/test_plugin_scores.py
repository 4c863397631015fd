import pytest

from itbench.report.card import Card
from itbench.report.plugin_scores import build_score_tables

pytestmark = pytest.mark.integration


def test_builtin_conditions_and_metrics_have_no_table(run):
    assert build_score_tables(Card([run])) == []


def test_condition_scores_equal_the_criterion_measured_on_it(plugin_run):
    card = Card([plugin_run])
    table, _ = build_score_tables(card)
    assert table.title == "Condition size (held-out)" and "accuracy" in table.columns
    assert {"learner", "pixels", "noise"} <= {row.name for row in table.rows}
    for row, scores in table.rows.items():
        if row.subject.learns:  # its criterion needs novel objects
            continue
        estimate, criterion = scores["one-view accuracy"], row.criteria["size"]
        expected = criterion.value, criterion.low, criterion.high
        assert (estimate.value, *estimate.interval) == pytest.approx(expected)


def test_metric_scores_are_means_by_condition_without_curves(plugin_run):
    card = Card([plugin_run])
    _, table = build_score_tables(card)
    scores = table.rows[card.rows[0]]
    assert scores["views-9"].value == pytest.approx(5 + 1.5)  # two seeds, four objects
    assert scores["scramble"].value == pytest.approx(5 + 1)  # two seeds, three faces
    low, high = scores["views-9"].interval
    assert (high - low) / 2 == pytest.approx(5 * 12.7, rel=0.15)  # Student's t for two seeds
    assert "noise" not in {row.name for row in table.rows}

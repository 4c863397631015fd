"""The limits of thresholds, on rules whose answer is known."""

from math import inf, nan

import pandas as pd
import pytest

from itbench import CriterionSpec, Decision, Estimate, Evidence, PropertySpec, Threshold, Verdict
from itbench.core.names import SubjectKind
from itbench.core.subject import RowKey, Subject
from itbench.properties.evaluation import evaluate_property
from itbench.properties.sensitivity import MOVES
from itbench.properties.thresholds import decide_by_headline

HALF = Threshold(minimum=0.5)


def evaluate_values(values, threshold=HALF, decide=None, control_value=None):
    """Return the result of a model whose criteria have `values` and share `threshold`."""

    def create_criterion(index):
        def get_estimate(evidence):
            is_control = evidence.subject.name == "pixels"
            return Estimate.from_constant(control_value if is_control else values[index])

        return CriterionSpec(str(index), "", get_estimate, threshold)

    spec = PropertySpec("test", "", list(map(create_criterion, range(len(values)))), decide)
    evidence = {
        RowKey(name, "IT", "none"): Evidence(
            pd.DataFrame(), Subject(name, SubjectKind.MODEL, {}, [])
        )
        for name in ["model", *["pixels"] * (control_value is not None)]
    }
    return evaluate_property(spec, evidence)[RowKey("model", "IT", "none")]


@pytest.mark.parametrize(
    ("values", "lowered", "raised"),
    [
        ([0.6, 0.9], (-inf, ""), (0.6, "partly")),
        ([0.2, 0.4, 0.7, 0.8], (0.2, "meets"), (0.8, "fails")),
        ([0.1, 0.3], (0.3, "partly"), (inf, "")),
        ([0.5], (-inf, ""), (0.5, "fails")),
        ([0.7, 0.4, nan], (0.4, "unmeasured"), (0.7, "unmeasured")),
    ],
)
def test_default_rule_changes_where_the_threshold_crosses_a_value(values, lowered, raised):
    assert evaluate_values(values).limits["0"] == dict(zip(MOVES, [lowered, raised], strict=False))


def test_each_bound_of_a_range_has_its_own_limits():
    band = Threshold(minimum=0.15, maximum=0.8)
    inside, above = (list(evaluate_values([x], band).limits["0"].values()) for x in (0.3, 0.9))
    assert inside == [(-inf, ""), (0.3, "fails"), (0.3, "fails"), (inf, "")]
    assert above == [(-inf, ""), (inf, ""), (-inf, ""), (0.9, "meets")]


def test_headline_cannot_be_lowered_past_a_control():
    limits = evaluate_values([0.9], decide=decide_by_headline, control_value=0.3).limits["0"]
    assert limits[MOVES[0]] == (pytest.approx(0.3, abs=1e-5), "unmeasured")


def test_rule_that_reads_the_threshold_is_bisected():
    def decide_by_ratio(criteria, evidence):
        is_met = criteria["0"].estimate.value >= 1.5 * criteria["0"].threshold.minimum
        return Decision(Verdict.MEETS if is_met else Verdict.FAILS)

    limit = evaluate_values([0.9], decide=decide_by_ratio).limits["0"][MOVES[1]]
    assert limit == (pytest.approx(0.6), "fails")


def test_rule_that_raises_for_a_moved_threshold_keeps_its_verdict():
    def decide_if_met(criteria, evidence):
        return Decision({True: Verdict.MEETS}[criteria["0"].met])

    result = evaluate_values([0.9], decide=decide_if_met)
    assert result.decision.verdict == Verdict.MEETS and result.limits == {}

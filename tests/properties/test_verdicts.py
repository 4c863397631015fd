"""The four response properties, on codes constructed to have or to lack each."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itbench.conditions.selection import build_plan
from itbench.core.criteria import Criterion, derive_verdict
from itbench.core.evidence import Evidence
from itbench.core.hashing import create_rng
from itbench.core.names import SubjectKind
from itbench.core.responses import DETAIL_COLUMNS
from itbench.core.subject import RowKey, Subject
from itbench.discovery.registry import Registry
from itbench.measures.intervals import RESAMPLES, Estimate
from itbench.metrics.scoring import score_responses
from itbench.properties.protocol import VerdictProtocol
from itbench.properties.roles import add_fallback_roles
from itbench.properties.sensitivity import compute_support
from itbench.properties.thresholds import decide_by_headline
from itbench.responses.storage import label_responses

pytestmark = pytest.mark.integration

PROPERTIES = ("invariance", "sparseness", "configuration", "identity")
HEADLINES = ["combined", "single_cell_bits", "arrangement", "faces"]
ALL_MET = dict.fromkeys(PROPERTIES, "meets")
SLOW_METRICS = {"classifiers", "paper_procedure"}


@pytest.fixture(scope="module")
def conditions():
    """Every condition behind a criterion, on eight objects."""
    plan = build_plan(["turntable", "faces", "cups"], objects="1-8")
    return [condition for condition in plan.conditions[0] if condition.roles]


@pytest.fixture(scope="module")
def views(conditions):
    return [condition for condition in conditions if condition.name == "views-9"]


def score_code(conditions, code, model="model", unit_count=128, omitted=SLOW_METRICS):
    rows, specs = [], Registry().metrics.specs
    for condition in conditions:
        rates = code(condition, unit_count, create_rng(model, condition.name))
        labels = {"model": model, "control": "none", "seed": 0, "it_layers": ["IT"]}
        responses = label_responses({"IT": rates}, condition.table, labels | condition.description)
        metrics = [specs[name] for name in condition.options.metrics if name not in omitted]
        rows += score_responses(responses, metrics)
    return pd.DataFrame(rows, columns=DETAIL_COLUMNS)


@pytest.fixture(scope="module")
def evaluate_code(conditions):
    """Evaluate a code beside image controls, which are noise unless `gabor` is given."""
    noise = score_code(conditions, generate_dense_noise, "pixels")

    def evaluate_row(code, unit_count=128, gabor=None, names=None, learns=False):
        selected = [c for c in conditions if c.name in names] if names else conditions
        selected = [c for c in selected if c.frozen or learns or names]
        roles = {role: condition.name for condition in selected for role in condition.roles}
        control = Subject("", SubjectKind.MODEL, {"IT": unit_count}, ["IT"], roles=roles)
        subjects = {"model": replace(control, roles=dict(roles), learns=learns)}
        subjects |= dict.fromkeys(["pixels", "gabor"], control)
        for subject in subjects.values():
            add_fallback_roles(subject)
        baseline = score_code(selected, gabor, "gabor") if gabor else noise.assign(model="gabor")
        details = pd.concat([score_code(selected, code, unit_count=unit_count), noise, baseline])
        evaluation = VerdictProtocol.from_registry(Registry()).evaluate_properties(
            details, subjects
        )
        return evaluation.results[RowKey("model", "IT", "none")]

    return evaluate_row


def get_verdicts(results):
    return {name: results[name].decision.verdict for name in PROPERTIES}


def generate_tuned_rates(keys, unit_count, rng, drive=1.0):
    """Each unit responds to one key, with a little noise."""
    index = pd.factorize(keys)[0]
    preferred = np.arange(unit_count) % (index.max() + 1)
    signal = (index[:, None] == preferred) * np.reshape(np.asarray(drive, float), (-1, 1))
    return signal + 0.08 * rng.random(signal.shape)


def generate_ideal_code(condition, unit_count, rng):
    table = condition.table
    is_rearranged = "rearranged" in condition.roles
    return generate_tuned_rates(
        table.arrangement if is_rearranged else table.object, unit_count, rng
    )


def generate_dense_noise(condition, unit_count, rng):
    return rng.random((len(condition.table), unit_count))


def generate_sparse_noise(condition, unit_count, rng):
    shape = len(condition.table), unit_count
    return rng.exponential(size=shape) * (rng.random(shape) < 0.05)


def generate_silence(condition, unit_count, rng):
    return np.zeros((len(condition.table), unit_count))


def generate_memorised_code(condition, unit_count, rng):
    table = condition.table
    return generate_tuned_rates(table.object, unit_count, rng, table.probe == "train")


def generate_dense_code(condition, unit_count, rng):
    return generate_ideal_code(condition, unit_count, rng) + 3


def generate_overly_sparse_code(condition, unit_count, rng):
    rates = generate_ideal_code(condition, unit_count, rng)
    return np.hstack([rates, np.zeros((len(rates), 8 * unit_count))])


def generate_view_tuned_code(condition, unit_count, rng):
    if not {"view", "novel-view"} & set(condition.roles):
        return generate_ideal_code(condition, unit_count, rng)
    table, preferred = condition.table, np.arange(unit_count * 4) // 8 % 9 * 40
    distances = np.abs((table.value.to_numpy()[:, None] - preferred + 180) % 360 - 180)
    rates = generate_tuned_rates(table.object, len(preferred), rng) * (distances <= 20)
    return rates + 0.01 * rng.random(rates.shape)


def generate_bag_of_features(condition, unit_count, rng):
    return generate_tuned_rates(condition.table.object, unit_count, rng)


def generate_category_code(condition, unit_count, rng):
    """All faces get the same response, and so do all cups."""
    code = generate_ideal_code if condition.suite == "turntable" else generate_dense_noise
    return code(condition, unit_count, rng)


def generate_lettering_code(condition, unit_count, rng):
    if "crossed-cups" in condition.roles:
        return generate_tuned_rates(condition.table.lettering, unit_count, rng)
    return generate_ideal_code(condition, unit_count, rng)


def generate_segmenting_code(condition, unit_count, rng):
    is_cluttered = {"cluttered", "cluttered-faces"} & set(condition.roles)
    code = generate_dense_noise if is_cluttered else generate_ideal_code
    return code(condition, unit_count, rng)


def generate_familiar_code(condition, unit_count, rng):
    code = generate_dense_noise if condition.frozen else generate_ideal_code
    return code(condition, unit_count, rng)


@pytest.mark.parametrize(
    ("code", "unit_count"),
    [
        (generate_dense_noise, 8192),
        (generate_sparse_noise, 128),
        (generate_silence, 128),
        (generate_memorised_code, 128),
    ],
)
def test_uninformative_code_fails_every_property(evaluate_code, code, unit_count):
    assert get_verdicts(evaluate_code(code, unit_count)) == dict.fromkeys(PROPERTIES, "fails")


@pytest.mark.parametrize("unit_count", [128, 2048])
def test_ideal_code_meets_every_property(evaluate_code, unit_count):
    results = evaluate_code(generate_ideal_code, unit_count)
    assert get_verdicts(results) == ALL_MET
    assert [results[name].support for name in PROPERTIES] == pytest.approx([1] * 4, abs=0.01)


@pytest.mark.parametrize(
    ("code", "changes", "criterion"),
    [
        (generate_dense_code, {"sparseness": "partly"}, "population_sparseness"),
        (generate_overly_sparse_code, {"sparseness": "partly"}, "population_sparseness"),
        (generate_view_tuned_code, {"invariance": "partly"}, "view"),
        (generate_bag_of_features, {"configuration": "fails"}, ""),
        (generate_category_code, {"configuration": "fails", "identity": "fails"}, ""),
        (generate_lettering_code, {"identity": "partly"}, "cups"),
        (generate_segmenting_code, dict.fromkeys(PROPERTIES, "partly"), "objects_in_clutter"),
    ],
)
def test_removing_a_property_changes_its_verdict(evaluate_code, code, changes, criterion):
    results = evaluate_code(code)
    assert get_verdicts(results) == ALL_MET | changes
    note = results[next(iter(changes))].decision.note
    assert criterion in note and bool(criterion) == bool(note)
    assert [results[name].decision.headline.name for name in PROPERTIES] == HEADLINES


def test_trained_objects_earn_no_verdict(evaluate_code):
    results = evaluate_code(generate_familiar_code, learns=True)
    assert get_verdicts(results) == dict.fromkeys(PROPERTIES, "fails")


def test_images_that_a_control_passes_are_too_easy(evaluate_code):
    results = evaluate_code(generate_ideal_code, gabor=generate_ideal_code)
    assert get_verdicts(results) == dict.fromkeys(PROPERTIES, "unmeasured")
    assert all("too easy" in results[name].decision.note for name in PROPERTIES)


def test_thresholds_are_fixed():
    criteria = [c for name in PROPERTIES for c in Registry().properties.specs[name].criteria]
    transforms = ["view", "position", "size", "rotation", "contrast", "lighting"]
    assert {c.name: c.threshold.minimum for c in criteria} == {
        **dict.fromkeys([*transforms, "objects_decoded", "faces", "cups"], 0.5),
        **dict.fromkeys(["combined", "objects_in_clutter", "faces_in_clutter"], 0.3),
        **dict.fromkeys(["single_cell_bits", "arrangement"], 0.4),
        **{"population_sparseness": 0.15, "lifetime_sparseness": None, "activity_spread": 10},
        **{"few_cells_accuracy": 0.1, "few_cells_gain": 4},
    }


def test_criteria_that_were_not_run_never_give_meets(evaluate_code):
    results = evaluate_code(generate_ideal_code, names=["combined", "novel-faces"])
    assert get_verdicts(results) == dict.fromkeys(PROPERTIES, "unmeasured")
    assert results["invariance"].headline.value > 0.9
    assert [derive_verdict(None, True), derive_verdict(False, None)] == ["unmeasured"] * 2


def test_signed_units_get_partly_on_sparseness(evaluate_code):
    results = evaluate_code(lambda *arguments: generate_ideal_code(*arguments) - 0.5)
    assert get_verdicts(results) == ALL_MET | {"sparseness": "partly"}
    assert "population_sparseness (undefined)" in results["sparseness"].decision.note


@given(st.lists(st.floats(0, 1), min_size=4, max_size=4), st.integers(0, 100))
def test_support_equals_a_decision_for_each_resample(values, seed):
    specs, rng = Registry().properties.specs["identity"].criteria, np.random.default_rng(seed)
    draws = np.array(values)[:, None] + rng.normal(0, 0.1, (4, 1 + RESAMPLES))
    criteria = {
        spec.name: Criterion(spec, "", Estimate(row), spec.threshold, [Estimate(draws[3])])
        for spec, row in zip(specs, draws, strict=False)
    }
    evidence = Evidence(pd.DataFrame(columns=DETAIL_COLUMNS), Subject("", "model", {}, []))
    faces, clutter, cups, control = draws >= np.array([0.5, 0.3, 0.5, 0.5])[:, None]
    verdicts = np.select([~faces, control, clutter & cups], ["fails", "easy", "meets"], "partly")
    support = compute_support(criteria, lambda moved: decide_by_headline(moved, evidence).verdict)
    assert support == pytest.approx(np.mean(verdicts[1:] == verdicts[0]))


def test_noise_passes_the_paper_procedure_but_has_no_information(views):
    draws = [score_code(views, generate_dense_noise, f"noise-{n}", 16_384, ()) for n in range(3)]
    means = pd.concat(draws).groupby(["probe", "metric"]).value.mean()
    assert means["train", "paper_single_cell_bits"] > 1
    assert means["train", "paper_associator_accuracy"] > 4 / 8
    assert means["held-out", "single_cell_bits"] == pytest.approx(0, abs=0.015)
    assert means["held-out", "multi_cell_bits"] == pytest.approx(0, abs=0.015)
    assert means["held-out", "associator_accuracy"] == pytest.approx(1 / 8, abs=0.04)


def test_only_independent_cells_add_information(views):
    def measure_independence(signal_count):
        def generate_code(condition, unit_count, rng):
            tuning = rng.normal(size=(8, signal_count))[pd.factorize(condition.table.object)[0]]
            signals = (tuning + rng.normal(size=tuning.shape))[:, np.arange(256) % signal_count]
            return signals + 0.05 * rng.normal(size=signals.shape)

        return score_code(views, generate_code).query("metric == 'independence'").value.mean()

    assert measure_independence(256) == pytest.approx(1, abs=0.25)
    assert measure_independence(2) < 0.4


def test_tolerance_curve_decreases_beyond_the_tuning_width(views):
    details = score_code(views, generate_view_tuned_code)
    curve = details[details.metric == "tolerance"].set_index("x").value
    assert list(curve.index) == list(range(10, 180, 20))
    assert curve[10] > 0.9
    assert curve.loc[90:].mean() < 0.4


def test_swap_reports_the_change_at_each_value():
    def generate_reversing_code(condition, unit_count, rng):
        table = condition.table
        labels = pd.factorize(table.object)[0]
        share = (table.exposure / 40 * (table.probe == "swapped")).to_numpy()[:, None]
        mixed = np.eye(8)[labels] * (1 - share) + np.eye(8)[labels ^ 1] * share
        return mixed[:, np.arange(unit_count) % 8] + 0.02 * rng.random((len(table), unit_count))

    details = score_code(build_plan(conditions="swap").conditions[0], generate_reversing_code)
    curves = details[details.metric == "change_by_exposure"].set_index(["probe", "x"]).value
    assert curves["swapped"].tolist() == pytest.approx([0, -0.25, -0.5, -1, -2], abs=0.05)
    assert curves["unswapped"].tolist() == pytest.approx([0] * 5, abs=0.05)

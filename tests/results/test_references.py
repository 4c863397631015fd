import pandas as pd
import pytest

from itbench.discovery.registry import Registry
from itbench.properties.protocol import VerdictProtocol
from itbench.properties.roles import add_fallback_roles
from itbench.results.derive_references import derive_references
from itbench.results.evaluation import load_references
from itbench.results.tables import build_criteria_table


@pytest.fixture(scope="module")
def criteria():
    subjects, details = load_references()
    for subject in subjects.values():
        add_fallback_roles(subject)
    evaluation = VerdictProtocol.from_registry(Registry()).evaluate_properties(details, subjects)
    table = build_criteria_table(evaluation).drop_duplicates(["model", "criterion"])
    return table[table.status != "unmeasured"].set_index(["model", "criterion"])


@pytest.mark.integration
def test_shipped_scores_match_the_recordings(shared):
    subjects, details = derive_references(shared / "data" / "recordings", shared / "neural")
    shipped_subjects, shipped = load_references()
    assert subjects == {name: vars(subject) for name, subject in shipped_subjects.items()}
    layers = [subject["layers"] for subject in subjects.values()]
    assert layers == [{"IT": 132}, {"IT": 187}, {"IT": 168}, {"V4": 50}]
    pd.testing.assert_frame_equal(details, shipped, check_dtype=False, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "criterion_count"),
    [("it-zhang-desimone", 8), ("it-freiwald-tsao", 9), ("it-majaj-hong", 6)],
)
def test_recorded_it_meets_every_testable_criterion(criteria, model, criterion_count):
    assert criteria.status[model].tolist() == ["meets"] * criterion_count


def test_recorded_v4_fails_the_combined_criteria(criteria):
    statuses = criteria.status["v4-cowley"]
    assert set(statuses[["combined", "objects_decoded", "objects_in_clutter"]]) == {"fails"}


@pytest.mark.parametrize(
    ("model", "population", "lifetime"),
    [("it-zhang-desimone", 0.530, 0.836), ("it-freiwald-tsao", 0.261, 0.555)],
)
def test_sparseness_matches_independent_values(criteria, model, population, lifetime):
    values = criteria.value.loc[model]
    assert values["population_sparseness"] == pytest.approx(population, abs=0.005)
    assert values["lifetime_sparseness"] == pytest.approx(lifetime, abs=0.005)


@pytest.mark.integration
def test_published_table_needs_no_options(shared, cli, no_report):
    status, output = cli("score", shared / "data/recordings/zhang_desimone_it.csv", "--out", "run")
    assert status == 0
    assert "as position" in output
    table = pd.read_csv("run/criteria.csv").set_index(["model", "criterion"]).value
    pd.testing.assert_series_equal(
        table["zhang_desimone_it"], table["it-zhang-desimone"], atol=1e-4
    )

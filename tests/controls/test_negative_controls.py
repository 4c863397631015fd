"""No model that knows nothing of vision meets a property."""

from pathlib import Path

import pytest

import itbench
from itbench.discovery.registry import Registry

SHORTCUTS = ["histogram", "smooth-histogram", "spectrum", "extreme-box", "moments"]
CLUTTER_CONDITIONS = ["cluttered", "cluttered-faces"]
RESPONSE_PROPERTIES = ["invariance", "sparseness", "configuration", "identity"]


def run_controls(tmp_path, conditions, **options):
    return itbench.run(
        ["lookup", "cropped-pixels", *SHORTCUTS],
        conditions=conditions,
        quick=True,
        pretraining=itbench.Pretraining(objects=32),
        plugins=Path(__file__).with_name("shortcut_models.py"),
        jobs=1,
        out=tmp_path / "run",
        progress=False,
        **options,
    )


@pytest.mark.parametrize("objects", [None, "1-10", "11-20"])
def test_every_control_fails_a_criterion_of_every_property(objects, request, tmp_path, no_report):
    """One failed criterion rules out `meets`, whatever the other conditions would give."""
    real = (
        {"data": request.getfixturevalue("shared") / "data", "objects": objects} if objects else {}
    )
    run = run_controls(tmp_path, CLUTTER_CONDITIONS, **real)
    models = [name for name, subject in run.metadata.models.items() if not subject.recorded]
    assert len(models) == 10 and not run.failures
    criteria = run.criteria[run.criteria.model.isin(models)]
    failed = criteria[criteria.status == "fails"].groupby("model").property.agg(set)
    assert all(failed[model] >= set(RESPONSE_PROPERTIES) for model in models)
    assert "meets" not in set(run.card.verdict[run.card.model.isin(models)])
    assert set(run.card.query("model == 'lookup' and property == 'locality'").verdict) == {"fails"}


def test_lookup_table_is_invariant_only_for_trained_objects(tmp_path, no_report):
    run = itbench.run(
        "lookup",
        conditions=["position", "combined"],
        quick=True,
        pretraining=itbench.Pretraining(objects=32),
        jobs=1,
        out=tmp_path / "run",
        progress=False,
    )
    values = run.criteria.query("model == 'lookup'").set_index("criterion").value
    assert values["familiar_position"] > 0.9 and values["combined"] < 0.1


def test_every_response_property_requires_decoding_in_clutter():
    specs = Registry().properties.specs
    for name in RESPONSE_PROPERTIES:
        assert {"cluttered", "cluttered-faces"} & {c.condition for c in specs[name].criteria}

"""No model that knows nothing of vision meets a property."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import itbench
from itbench.discovery.registry import Registry
from itbench_stimuli import place

pytestmark = pytest.mark.integration

SHORTCUT_MODULE = runpy.run_path(str(Path(__file__).with_name("shortcut_models.py")))
SHORTCUTS = {spec.name: spec.create(0) for spec in SHORTCUT_MODULE["itbench_models"]()}
RESPONSE_PROPERTIES = ["invariance", "sparseness", "configuration", "identity"]
HEADLINE_THRESHOLDS = {"combined": 0.3, "arrangement": 0.4, "faces": 0.5}


@pytest.fixture(params=["bundled", "photographs"])
def data_directory(request):
    return None if request.param == "bundled" else request.getfixturevalue("shared") / "data"


@pytest.fixture(scope="module")
def lookup_table():
    return itbench.pretrain_model("lookup", pretraining=itbench.Pretraining(objects=32))


def test_every_control_fails_a_criterion_of_every_property(data_directory, lookup_table):
    """One failed criterion rules out `meets`, whatever the other conditions would give."""
    evaluator = itbench.Evaluator(["cluttered", "cluttered-faces"], "test", data=data_directory)
    names = ["pixels", "gabor", "noise", "cropped-pixels"]
    models = {name: itbench.create_model(name) for name in names} | {"lookup": lookup_table}
    specs = Registry().properties.specs
    for name, model in (models | SHORTCUTS).items():
        values = evaluator.score_model(model)
        for property_name in RESPONSE_PROPERTIES:
            measured = [c for c in specs[property_name].criteria if c.name in values]
            is_met = [c.threshold.is_met_by(values[c.name]) for c in measured]
            assert np.isfinite([values[c.name] for c in measured]).all()
            assert not all(is_met), (name, property_name, values)


def test_image_controls_are_far_below_each_accuracy_headline(data_directory):
    conditions = ["combined", "rearranged", "novel-faces"]
    evaluator = itbench.Evaluator(conditions, "test", data=data_directory)
    for name in ("pixels", "gabor"):
        values = evaluator.score_model(itbench.create_model(name))
        for headline, threshold in HEADLINE_THRESHOLDS.items():
            assert values[headline] <= threshold - 0.15, (name, headline)


def test_part_grid_shortcut_decodes_the_arrangement_on_noise():
    """Configuration needs its other criteria, because smoothness locates parts on 1/f noise."""
    evaluator = itbench.Evaluator("rearranged", "test", objects="1-3")
    assert evaluator.score_model(SHORTCUTS["part-grid"])["arrangement"] > 0.4


def test_box_template_is_invariant_for_an_unmasked_photograph():
    y, x = np.mgrid[:256, :210]
    photograph = np.full((256, 256), 128, np.uint8)
    photograph[:, 23:233] = 50 + 40 * np.cos(np.hypot(y - 90, x - 70) / 25)
    first, second = (
        SHORTCUT_MODULE["crop_rectangle"](place(photograph, **options) / np.float32(255))
        for options in ({"scale": 0.4, "dx": 30}, {"scale": 0.7, "dy": -20})
    )
    assert first @ second > 0.9


def test_lookup_table_is_invariant_only_for_trained_objects(tmp_path, no_report):
    run = itbench.run(
        "lookup",
        conditions=["size", "combined"],
        quick=True,
        pretraining=itbench.Pretraining(objects=32),
        jobs=1,
        out=tmp_path / "run",
        progress=False,
    )
    scores = run.scores.query("model == 'lookup' and metric == 'one_view_accuracy'")
    accuracy = scores.groupby("condition").value.mean()
    assert accuracy["size"] > 0.9 and accuracy["combined"] < 0.22  # chance is 1/8

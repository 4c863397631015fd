"""Pretraining as a stage: its cached state, its files, and the scores of its networks."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import itbench
from itbench.discovery.registry import load_registry
from itbench.models.checks import create_test_images
from itbench.models.resolution import resolve_one_model
from itbench.models.traits import Traits
from itbench.training.pretraining import PretrainingTask
from itbench.training.schedule import PretrainingPlan

FIVE_OBJECTS = itbench.Pretraining(objects=5)
IMAGES = itbench.as_images(create_test_images())
BUNDLED_LEARNERS = {
    "visnet": "visnet:side=32",
    "visnet-adaptive": "visnet-adaptive:side=32",
    "visnet-sfa": "visnet-sfa",
    "hmax": "hmax:features=32",
    "hmax-base": "hmax-base:features=32",
    "hmax-three-level": "hmax-three-level:features=32",
    "hmax-classic": "hmax-classic",
    "lookup": "lookup",
}


@pytest.fixture
def run_models(tmp_path, no_report, monkeypatch):
    monkeypatch.setattr("itbench.defaults.IMAGE_CONTROLS", ())

    def run(models, conditions=("combined", "size"), **options):
        options = {"objects": "1-3", "seeds": 1, "jobs": 1, "progress": False} | options
        return itbench.run(
            models, conditions=conditions, out=tmp_path / "run", overwrite=True, **options
        )

    return run


def get_details(run, label):
    """Return a model's scores, without the one control that needs a second pretraining."""
    rows = run.details[run.details.model == label].drop(columns="model")
    rows = rows[(rows.control != "shuffled") | (rows.condition != "combined")]
    assert len(rows)
    return rows.reset_index(drop=True)


@pytest.fixture
def saved_path(plugin, tmp_path):
    itbench.pretrain_model("learner", plugins=plugin, out=tmp_path / "saved.npz")
    return tmp_path / "saved.npz"


@pytest.mark.integration
def test_saved_bundled_learners_score_as_in_a_direct_run(run_models, tmp_path, monkeypatch):
    monkeypatch.setattr("itbench.responses.model_source._add_audit", lambda *arguments: None)
    names = {name for name in load_registry().models.specs if name.startswith(("visnet", "hmax"))}
    assert names < set(BUNDLED_LEARNERS)
    models = {}
    for label, name in BUNDLED_LEARNERS.items():
        path = tmp_path / f"{label}.npz"
        itbench.save_model(itbench.pretrain_model(name, pretraining=FIVE_OBJECTS), path)
        models |= {label: name, f"{label} saved": f"saved:path={path}"}
    models["visnet loaded"] = itbench.load_model(tmp_path / "visnet.npz")
    run = run_models(models, "novel-size", objects="1-2", quick=True, pretraining=FIVE_OBJECTS)
    for label in models.keys() - BUNDLED_LEARNERS.keys():
        direct = label.split()[0]
        np.testing.assert_array_equal(*(run.responses(m, "novel-size") for m in (label, direct)))
        pd.testing.assert_frame_equal(get_details(run, label), get_details(run, direct))


@pytest.mark.integration
def test_trained_networks_are_not_pretrained_again(
    run_models, plugin, saved_path, learner_class, count_pretrainings
):
    models = {
        "saved": f"saved:path={saved_path}",
        "loaded": itbench.load_model(saved_path, plugins=plugin),
        "loaded object": itbench.load_model(saved_path, learner_class()),
        "object": itbench.pretrain_model(learner_class(), pretraining=FIVE_OBJECTS),
    }
    frozen = learner_class()
    for experience in itbench.iter_experiences(FIVE_OBJECTS):
        frozen.train(experience)
    count = count_pretrainings()
    run = run_models(models | {"frozen": itbench.freeze_model(frozen)}, plugins=plugin)
    assert count_pretrainings() == count
    assert run.metadata.models["saved"].pretraining.is_standard
    assert run.metadata.models["frozen"].pretraining.description == "the user's own training"
    frozen_rates = run.responses("frozen", "combined").values
    direct = run_models("learner", plugins=plugin)
    for label in models:
        pd.testing.assert_frame_equal(get_details(run, label), get_details(direct, "learner"))
    np.testing.assert_array_equal(frozen_rates, direct.responses("learner", "combined"))


@pytest.mark.integration
def test_new_condition_restores_the_cached_state(run_models, plugin, count_pretrainings):
    run_models("learner", "novel-size", plugins=plugin)
    run_models({"renamed": "learner:side=8"}, "novel-rotation", plugins=plugin)
    itbench.pretrain_model("learner", plugins=plugin)
    assert count_pretrainings() == 1


@pytest.mark.integration
def test_cached_state_depends_on_the_task(learner_class, count_pretrainings):
    schedule = PretrainingPlan().create_schedule(5)
    smooth = PretrainingPlan(itbench.Pretraining(motion="smooth")).create_schedule(5)
    task = PretrainingTask(schedule, 0, itbench.Control.NONE, Traits(), True, "a")
    changes = {"schedule": smooth, "seed": 1, "control": itbench.Control.SHUFFLED, "identity": "b"}
    states = []
    for each in [task, *(replace(task, **{k: v}) for k, v in changes.items())] * 2:
        each.train_model(model := learner_class())
        states.append(model.template.tolist())
    assert count_pretrainings() == 5 and states[:5] == states[5:]


def test_incomplete_cached_state_is_refused(learner_class):
    learner_class.set_state = lambda self, state: None
    schedule = PretrainingPlan().create_schedule(5)
    task = PretrainingTask(schedule, 0, itbench.Control.NONE, Traits(), True, "a")
    task.train_model(learner_class())
    with pytest.raises(itbench.ModelError, match="state omits something"):
        task.train_model(learner_class())


@pytest.mark.integration
def test_further_training_is_recorded(plugin, saved_path, tmp_path):
    def get_record(model):
        return resolve_one_model(model, load_registry(plugin))[0].network.pretraining

    model = itbench.load_model(saved_path, plugins=plugin)
    assert get_record(model).description == "5 generated objects"
    model.template[0] += 1e-9
    itbench.save_model(model, saved_path, overwrite=True)
    assert not get_record(model).is_standard
    assert not get_record(f"saved:path={saved_path}").is_standard


@pytest.mark.integration
def test_created_model_is_frozen_once_it_has_learned():
    model = itbench.create_model("lookup")
    assert resolve_one_model(model, load_registry())[0].network is None
    model.train(next(itbench.iter_experiences(itbench.Pretraining(objects=1))))
    assert resolve_one_model(model, load_registry())[0].network.has_untrained
    with pytest.raises(itbench.InputError, match="not pretrained twice"):
        itbench.pretrain_model(model)


@pytest.mark.integration
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damaged_file_is_refused_or_harmless(plugin, saved_path, fraction, is_truncated):
    content = bytearray(saved_path.read_bytes())
    index = int(fraction * len(content))
    content[index] ^= 0x55
    (path := saved_path.with_name("damaged.npz")).write_bytes(
        content[:index] if is_truncated else content
    )
    expected = itbench.load_model(saved_path, plugins=plugin).respond(IMAGES)
    try:
        np.testing.assert_array_equal(
            itbench.load_model(path, plugins=plugin).respond(IMAGES), expected
        )
    except itbench.InputError as error:
        assert "damaged.npz" in str(error)


@pytest.mark.integration
def test_pickled_array_is_never_loaded(plugin, saved_path):
    np.save(stream := io.BytesIO(), np.array([print], object))
    with zipfile.ZipFile(saved_path, "a") as archive:
        archive.writestr("state/code.npy", stream.getvalue())
    with pytest.raises(itbench.InputError, match="allow_pickle=False"):
        itbench.load_model(saved_path, plugins=plugin)


@pytest.mark.integration
def test_mismatched_model_is_refused(plugin, saved_path, learner_class):
    with pytest.raises(itbench.InputError, match=r"saved\.npz needs the plugin.*'learner'"):
        itbench.load_model(saved_path)
    with pytest.raises(itbench.InputError, match=r"does not match Learner.*has shape \(64,\)"):
        itbench.load_model(saved_path, learner_class(side=4))
    plugin.write_text(plugin.read_text().replace("np.abs(", "np.square("))
    with pytest.raises(itbench.InputError, match="layer 'output' of the restored network"):
        itbench.load_model(saved_path, plugins=plugin)


@pytest.mark.integration
def test_object_of_the_users_class_needs_an_instance(learner_class, tmp_path):
    model = itbench.pretrain_model(learner_class(), pretraining=FIVE_OBJECTS, out=tmp_path / "a")
    with pytest.raises(itbench.InputError, match=r"load_model\(path, model=\.\.\.\)"):
        itbench.load_model(tmp_path / "a")
    loaded = itbench.load_model(tmp_path / "a", learner_class(seed=1))
    np.testing.assert_array_equal(loaded.respond(IMAGES), model.respond(IMAGES))


@pytest.mark.integration
def test_command_saves_a_model_and_keeps_other_files(cli, plugin, count_pretrainings):
    def pretrain(*arguments):
        return cli("pretrain", "--plugin", plugin, *arguments)

    for arguments, message in [
        (["learner", "--out", plugin], "exists"),
        (["learner", "--out", plugin, "--overwrite"], "is not a saved model"),
        (["learner", "--out", "absent/a.npz"], "does not exist"),
        (["learner:side=4,8", "--out", "a.npz"], "several models"),
        (["learner", "--out", "a.npz", "--seed", -1], "non-negative"),
        (["pixels", "--out", "a.npz"], "does not learn"),
    ]:
        status, output = pretrain(*arguments)
        assert status == 2 and message in output
    assert count_pretrainings() == 0
    assert pretrain("learner", "--out", "a.npz")[0] == 0
    assert pretrain("learner:side=4", "--out", "a.npz", "--overwrite")[0] == 0
    assert itbench.load_model("a.npz", plugins=plugin).template.shape == (16,)

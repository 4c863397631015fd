"""The locality audit within a run: its instance, its cache entry and its control."""

import pytest

import itbench

pytestmark = pytest.mark.integration

PRETRAINING = itbench.Pretraining(objects=70)
PLUGIN = """
from pathlib import Path

import numpy as np

import itbench


def compute_retina(images):
    return images.values[:, ::32, ::32].reshape(len(images), -1) - 0.5


class Hebbian:
    def __init__(self, seed):
        self.weights = np.random.default_rng(seed).standard_normal((32, 64)) / 8

    def respond(self, images):
        return np.maximum(compute_retina(images) @ self.weights.T, 0)

    def train(self, experience):
        if experience.index == 1:
            with Path(__file__).with_suffix(".log").open("a") as log:
                print(type(self).__name__, file=log)
        inputs = compute_retina(experience.images)
        for episode in experience.episodes:
            self.weights += 0.02 * np.maximum(self.weights @ inputs[episode].T, 0) @ inputs[episode]
            self.weights /= np.linalg.norm(self.weights, axis=1, keepdims=True)

    def synapses(self):
        return [itbench.Synapses("output", "retina", self.weights, None, compute_retina)]


class Saveable(Hebbian, itbench.Stateful):
    state_attributes = ("weights",)


@itbench.hookimpl
def itbench_models():
    learning = itbench.Learning("Hebb", local=True, order_matters=False)
    return [
        itbench.ModelSpec(kind.__name__.lower(), kind, learning=learning, fingerprint="1")
        for kind in (Hebbian, Saveable)
    ]
"""


def test_audit_uses_the_pretrained_or_saved_instance(tmp_path, no_report, monkeypatch):
    monkeypatch.setattr("itbench.defaults.IMAGE_CONTROLS", ())
    (plugin := tmp_path / "audited.py").write_text(PLUGIN)
    path = tmp_path / "saved.npz"
    itbench.pretrain_model("saveable", plugins=plugin, pretraining=PRETRAINING, out=path)
    plugin.with_suffix(".log").unlink()
    options = {"objects": "1-3", "seeds": 1, "jobs": 1, "progress": False, "plugins": plugin}
    models = {"hebbian": "hebbian", "saveable": "saveable", "saved": f"saved:path={path}"}
    runs = [
        itbench.run(
            models, conditions="combined", pretraining=PRETRAINING, out=tmp_path / name, **options
        )
        for name in ("first", "cached")
    ]
    assert sorted(plugin.with_suffix(".log").read_text().split()) == ["Hebbian", "Saveable"]
    audits = [run.metadata.models[label].audit for run in runs for label in models]
    assert audits[0]["class"] == "synapse-local"
    assert all(audit == audits[0] for audit in audits)
    assert set(runs[0].details.control) == {"none", "untrained"}
    card = runs[0].card.query("property == 'locality' and control == 'none'").set_index("model")
    assert all("gain over the untrained control" in card.note[label] for label in models)

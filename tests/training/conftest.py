import runpy

import pytest

PLUGIN = '''
import os
import numpy as np
import itbench


class Learner:
    """Learns a template at a decaying rate, and logs the size of each experience."""

    learning = itbench.Learning("running mean")

    def __init__(self, seed=0, side=8):
        self.template = np.random.default_rng(seed).random(side * side)
        self.step = 64 // side

    def sample_pixels(self, images):
        return images.values[:, 96:160 : self.step, 96:160 : self.step].reshape(len(images), -1)

    def train(self, experience):
        pixels, rate = self.sample_pixels(experience.images), 0.3 / (1 + experience.index)
        for episode in experience.episodes:
            self.template += rate * (pixels[episode[0]] - self.template)
        with open(os.environ["TRAINING_LOG"], "a") as log:
            print(len(pixels), file=log)

    def respond(self, images):
        return np.abs(self.sample_pixels(images) - self.template)

    def get_state(self):
        return {"template": self.template.copy()}

    def set_state(self, state):
        if state["template"].shape != self.template.shape:
            raise ValueError(f"template has shape {state['template'].shape}")
        self.template = state["template"]


@itbench.hookimpl
def itbench_models():
    options = {"parameters": {"side": 8}, "fingerprint": "1", "pretraining_objects": 5}
    return [itbench.ModelSpec("learner", Learner, **options)]
'''


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """The file of the model `learner`, with an empty cache and training log."""
    monkeypatch.setenv("ITBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TRAINING_LOG", str(tmp_path / "training.log"))
    (tmp_path / "training.log").touch()
    (path := tmp_path / "learner.py").write_text(PLUGIN)
    return path


@pytest.fixture
def learner_class(plugin):
    return runpy.run_path(str(plugin))["Learner"]


@pytest.fixture
def count_pretrainings(tmp_path):
    """Return how many experiences of five objects' 30 frames any instance has had."""
    return lambda: (tmp_path / "training.log").read_text().split().count("30")

from dataclasses import replace

import numpy as np
import pytest

import itbench
from itbench.conditions.selection import build_plan
from itbench.execution.cache import Cache

KEY = "views-9", 0


class Noisy:
    def __init__(self, seed, sd=1.0):
        self.rng, self.sd = np.random.default_rng(seed), sd

    def compute_drive(self, images):
        return images.values[:, 96:160:4, 96:160:4].reshape(len(images), -1)

    def respond(self, images):
        return self.rng.normal(self.compute_drive(images), self.sd)


@pytest.mark.integration
def test_noise_variance_falls_with_the_trial_count(present):
    drive = present(lambda seed: Noisy(seed, 0)).rates[KEY]
    for trials, expected_count in ((None, 10), (2, 2)):
        result = present(Noisy, stochastic=True, trials=trials)
        assert result.subject.trial_count == expected_count
        assert float((result.rates[KEY] - drive).var()) == pytest.approx(1 / expected_count, 0.05)
        assert "does not follow the seed" not in result.notes


def test_undeclared_noise_is_a_fault_that_names_the_declaration(present):
    with pytest.raises(itbench.ModelError, match=r"\[no-learning\].*stochastic=True"):
        present(Noisy)


def test_unseeded_noise_passes_with_a_note(present):
    result = present(lambda seed: Noisy(None), stochastic=True, trials=1)
    assert "does not follow the seed" in result.notes


@pytest.mark.parametrize(
    ("check", "alter_drive"),
    [("order", lambda drive: np.sort(drive, 0)), ("batch", lambda drive: drive - drive.mean(0))],
)
def test_noise_does_not_hide_a_large_fault(present, check, alter_drive):
    class Faulty(Noisy):
        stochastic = True

        def compute_drive(self, images):
            return alter_drive(super().compute_drive(images))

    with pytest.raises(itbench.ModelError, match=rf"\[{check}\]"):
        present(lambda seed: Faulty(seed, 0.1))


class Learner(Noisy):
    def train(self, experience):
        self.sd = 2 + self.rng.random()


class StatefulLearner(Learner):
    def get_state(self):
        return {"sd": np.array(self.sd)}

    def set_state(self, state):
        self.sd = state["sd"].item()


class ClosureLearner(Learner):
    """A copy shares its generator, as it would share a global one."""

    def __init__(self, seed):
        super().__init__(seed)
        rng = np.random.default_rng(seed)
        self.respond = lambda images: rng.normal(self.compute_drive(images), self.sd)


@pytest.mark.integration
@pytest.mark.parametrize("create", [Noisy, Learner, StatefulLearner, ClosureLearner])
def test_noise_does_not_depend_on_the_other_conditions(present, tmp_path, monkeypatch, create):
    monkeypatch.setenv("ITBENCH_CACHE", str(tmp_path / "cache"))
    options = {"objects": "1-2", "pretraining": itbench.Pretraining(objects=1)}
    plan = build_plan(conditions=["novel-size", "novel-rotation"], **options)
    together = present(create, plan, stochastic=True, trials=1)
    assert present(create, plan, stochastic=True, trials=1).is_cached
    Cache(tmp_path / "cache").clear_entries()
    alone = present(
        create, replace(plan, conditions=[plan.conditions[0][1:]]), stochastic=True, trials=1
    )
    ((key, rates),) = alone.rates.items()
    assert not alone.is_cached and rates.equals(together.rates[key])


def test_options_that_apply_to_no_model_are_input_errors(present):
    with pytest.raises(itbench.InputError, match="--trials applies"):
        present(lambda seed: Noisy(seed, 0), trials=3)
    with pytest.raises(itbench.InputError, match="--window applies"):
        present(lambda seed: Noisy(seed, 0), window=(0, 1))
    with pytest.raises(itbench.InputError, match="from 1 to 1,000, not 0"):
        itbench.run("pixels", trials=0)

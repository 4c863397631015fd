from functools import cache

import numpy as np
import pytest

from itbench.conditions.selection import build_plan
from itbench.core.responses import Responses
from itbench.discovery.registry import Registry

METRICS = {name: spec for name, spec in Registry().metrics.specs.items() if spec.signature}


def pytest_generate_tests(metafunc):
    if "metric_name" in metafunc.fixturenames:
        metafunc.parametrize("metric_name", METRICS)


@pytest.fixture(scope="session")
def get_condition():
    """Return the condition that a signature's metric scores, on the first bundled objects."""

    @cache
    def build_condition(name, object_count):
        return build_plan(conditions=name, objects=f"1-{object_count}").conditions[0][0]

    return lambda metric_name, object_count=6: build_condition(
        METRICS[metric_name].signature.condition, object_count
    )


@pytest.fixture(scope="session")
def compute_scores(get_condition):
    """Score `create_rates(table)`, where `table.label` is each row's object index.

    Returns {score: value}, with the key (score, x) for a point of a curve. The key "signature"
    holds the mean of the signature's own score.
    """

    def score_rates(metric_name, create_rates, object_count=6):
        spec, condition = METRICS[metric_name], get_condition(metric_name, object_count)
        table = condition.table.assign(label=condition.table.object.factorize()[0])
        rates = np.asarray(create_rates(table), np.float32)
        responses = Responses(rates, table, condition.description | {"seed": 0})
        scores = {
            score.metric if np.isnan(score.x) else (score.metric, score.x): score.value
            for score in spec.compute(responses)
        }
        return scores | {"signature": np.mean(scores[spec.signature.score])}

    return score_rates

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import itbench
from itbench.conditions.selection import build_plan
from itbench.execution.cache import Cache
from itbench.execution.executor import TaskExecutor
from itbench.execution.progress import ProgressReporter
from itbench.models.config import ModelConfig
from itbench.responses.model_source import ModelSource
from itbench.responses.source import RunContext
from itbench.responses.storage import decode_responses


@pytest.fixture(scope="session")
def small_plan():
    return build_plan(conditions="views-9", objects="1-2")


@pytest.fixture
def present(tmp_path, monkeypatch, small_plan):
    """Check a model and collect its responses through a cache, without a worker process."""

    def collect_responses(create, plan=small_plan, window=None, trials=None, **fields):
        spec = itbench.ModelSpec("model", create, fingerprint="fixed", **fields)
        monkeypatch.setattr(ModelConfig, "load_spec", lambda self: spec)
        source = ModelSource(
            [(ModelConfig("model", "model"), spec)], window=window, trial_count=trials
        )
        with ThreadPoolExecutor(1) as pool:
            executor = TaskExecutor(pool, lambda: 1)
            context = RunContext(executor, ProgressReporter(False), Cache(tmp_path / "cache"))
            files = {
                (file.description["condition"], file.description["seed"]): file.content
                for file in source.iter_responses(plan, context)
                if file.description["control"] == "none"
            }
        context.require_subject()
        return SimpleNamespace(
            files=files,
            rates={key: decode_responses(content) for key, content in files.items()},
            subject=context.subjects["model"],
            notes=" ".join(context.notes),
            is_cached=not context.cpu_seconds,
        )

    return collect_responses

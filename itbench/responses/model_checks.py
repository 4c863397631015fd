"""Fingerprint a run's models, and check them against the contract in the workers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import msgspec

from itbench.core.model import ModelSpec
from itbench.errors import ModelError
from itbench.models.checks import CheckResults, run_checks
from itbench.models.config import ModelConfig, compute_fingerprint
from itbench.models.copy_validation import compare_with_original, compute_copy_responses
from itbench.models.environment import list_distributions
from itbench.responses.source import RunContext
from itbench.responses.worker_calls import ResolvedModel, WorkerCall, execute_calls


def check_models(
    configs: Sequence[tuple[ModelConfig, ModelSpec]], context: RunContext
) -> dict[ResolvedModel, CheckResults]:
    """Return the models that pass, in order, and record the failure of each other one."""
    models = list(_resolve_models(configs, context))
    is_current = partial(_is_environment_current, list_distributions())
    calls = [
        WorkerCall(
            model,
            _check_model,
            (model.config,),
            [model.compute_cache_key(run_checks)],
            is_current=is_current,
        )
        for model in models
    ]
    passed = {
        call.model: msgspec.json.decode(result, type=CheckResults)
        for call, (result,) in execute_calls(context, "checking", calls)
    }
    copies = [
        (m, compute_copy_responses, (m.config,))
        for m in passed
        if m.config.pickled and not m.network
    ]
    for model, responses, _ in context.executor.map_tasks(copies):
        if error := compare_with_original(model.spec, responses):
            context.record_failure(model.label, error)
            del passed[model]
    return {model: passed[model] for model in models if model in passed}


def _resolve_models(
    configs: Sequence[tuple[ModelConfig, ModelSpec]], context: RunContext
) -> Iterator[ResolvedModel]:
    for config, spec in configs:
        try:
            with config.isolate_imports():
                fingerprint = compute_fingerprint(spec, config.parameters)
        except ModelError as error:
            context.record_failure(config.label, error)
        else:
            yield ResolvedModel(replace(config, network=None), spec, fingerprint, config.network)


def _is_environment_current(distributions: dict[str, str], result: bytes) -> bool:
    """Only an instance can describe its device, so such a model's checks are always repeated."""
    checks = msgspec.json.decode(result, type=CheckResults)
    return checks.declared_environment is None and checks.distributions == distributions


def _check_model(config: ModelConfig) -> list[bytes]:
    checks = run_checks(config)
    checks.require_no_faults()
    return [msgspec.json.encode(checks)]

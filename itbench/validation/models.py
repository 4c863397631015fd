"""Validate a model."""

import numpy as np

from itbench.errors import ModelError
from itbench.models import adapter, audit
from itbench.models.checks import CheckResults, run_checks
from itbench.models.config import ModelConfig, compute_fingerprint

_SYNAPSES_REQUIREMENT = "the audit can read synapses()"


def validate_model(config: ModelConfig) -> CheckResults:
    """Run the checks with which a run begins, and then a sample of its later stages."""
    with config.isolate_imports():
        compute_fingerprint(config.load_spec(), config.parameters)
        results = run_checks(config)
        if not results.faults:
            try:
                _present_run_images(config, results)
            except ModelError as error:
                results.record_error(error)
        if results.auditable and audit.is_required(config.load_spec().learning, True):
            _check_synapses(config, results)
    if results.layers:
        results.summary = _describe_model(results) + results.summary
    return results


def _present_run_images(config: ModelConfig, results: CheckResults) -> None:
    """Train twice, and present a full batch of bundled images to a run's accumulator."""
    # These import most of the pipeline, which the calling process does not need.
    from itbench.responses.accumulation import ResponseAccumulator
    from itbench.responses.inference import BATCH_SIZE
    from itbench.responses.tasks import PresentationSettings

    model = config.network.restore_model(config) if config.network else config.create_model(seed=0)
    images = results.traits.convert_pixels(audit.load_images())
    rows = np.arange(BATCH_SIZE)
    batch = images[rows % len(images)]
    if results.learns and not config.network:
        adapter.train_model(model, batch, np.split(rows, 4))
        adapter.train_model(model, images, np.split(np.arange(len(images)), 8))
    reduction = PresentationSettings.from_options(
        config.label, results.traits, results.time_axis, None, None
    ).time_reduction
    accumulator = ResponseAccumulator(len(rows), results.it_layers, True, reduction, False)
    accumulator.add_batch(rows, adapter.compute_output(model, batch))
    accumulator.get_means(rows)


def _check_synapses(config: ModelConfig, results: CheckResults) -> None:
    """Run the audit. Its verdict is a score, and not a fault."""
    results.requirements["synapses"] = _SYNAPSES_REQUIREMENT
    if results.faults or results.traits.stochastic:
        return
    try:
        images = results.traits.convert_pixels(audit.load_images())
        outcome = audit.audit_model(lambda: config.create_model(seed=0), images)
    except ModelError as error:
        results.record_check("synapses", False, str(error))
    else:
        results.passed.add("synapses")
        if outcome["class"] is None:
            results.summary = f" Its audit is incomplete: {outcome['observed']}."


def _describe_model(results: CheckResults) -> str:
    layers = ", ".join(f"{name} ({units:,})" for name, units in results.layers.items())
    it_layers = f" IT: {', '.join(results.it_layers)}." if results.it_layers else ""
    learning = "learns" if results.learns else "does not learn"
    audit = ", and exposes its synapses" if results.auditable else ""
    sentences = [f"Layers (units): {layers}.{it_layers} It {learning}{audit}."]
    if axis := results.time_axis:
        extent = f"from {min(axis.starts):g} to {max(axis.ends):g}"
        sentences.append(f"It has {len(axis.starts)} time bin(s), {extent} ({axis.unit}).")
    if results.traits.colour:
        sentences.append("It takes colour.")
    if results.traits.stochastic:
        sentences.append("It is stochastic, so a check that needs equal responses may be skipped.")
    return " ".join(sentences)

"""Validate a model."""

from itbench.models.checks import CheckResults, run_checks
from itbench.models.config import ModelConfig, compute_fingerprint


def validate_model(config: ModelConfig) -> CheckResults:
    """Run the checks with which a run begins, including the call of `fingerprint`."""
    with config.isolate_imports():
        compute_fingerprint(config.load_spec(), config.parameters)
        results = run_checks(config)
    results.summary = _describe_model(results) if results.layers else ""
    return results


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

"""Resolve names, specs, objects and saved files to the configurations of a run's models."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from hashlib import sha256
from os import PathLike
from typing import Any

from itbench import defaults
from itbench.core.model import Model, ModelSpec
from itbench.discovery.registry import Registry
from itbench.errors import InputError, ModelError, describe_exception
from itbench.models.config import ModelConfig
from itbench.models.copying import serialise_model
from itbench.models.networks import (
    Origin,
    TrainedNetwork,
    compute_sample_responses,
    get_origin,
    get_training_record,
)
from itbench.models.parameters import SAVED_MODEL, coerce_parameters, parse_model_name
from itbench.models.saved_models import read_saved_model
from itbench.models.traits import resolve_traits

ModelArgument = str | ModelSpec | Model
"""A name with any parameters, a specification, or a model itself."""
ModelsArgument = ModelArgument | Iterable[ModelArgument] | Mapping[str, ModelArgument] | None


def resolve_model(
    model: ModelArgument, registry: Registry, label: str | None = None
) -> list[tuple[ModelConfig, ModelSpec]]:
    """Return one configuration, or one for each combination of a parameter sweep."""
    if isinstance(model, str):
        name, sweep = parse_model_name(model)
        is_saved = name == SAVED_MODEL and name not in registry.models.entries
        entry = None if is_saved else registry.models.get_entry(name)
        resolved = []
        for parameters in sweep:
            suffix = ",".join(f"{key}={value}" for key, value in parameters.items())
            sweep_label = f"{label or name}:{suffix}".rstrip(":")
            config_label = label if label and len(sweep) == 1 else sweep_label
            if entry:
                coerced = coerce_parameters(entry.spec, parameters)
                resolved.append((ModelConfig(config_label, name, coerced, entry.file), entry.spec))
            elif list(parameters) == ["path"]:
                resolved.append(resolve_saved_model(parameters["path"], registry, config_label))
            else:
                raise InputError(f"Cannot read '{model}'. Write {SAVED_MODEL}:path=FILE.")
        return resolved
    if isinstance(model, ModelSpec):
        return [(ModelConfig(label or model.name, model.name, pickled=_pickle_spec(model)), model)]
    origin, spec = resolve_origin(model)
    with origin.isolate_imports():
        record = get_training_record(model, origin, spec)
        pickled = _pickle_spec(wrapped := _wrap_instance(model))
        config = ModelConfig(label or wrapped.name, wrapped.name, pickled=pickled, is_instance=True)
        if record is None:
            return [(config, wrapped)]
        sample = compute_sample_responses(model, resolve_traits(spec, model))
    digest, has_untrained = sha256(pickled).hexdigest(), origin.config is not None
    network = TrainedNetwork(origin.seed, record, pickled, sample, digest, has_untrained)
    config = origin.config or config
    return [(replace(config, label=label or config.label, network=network), spec)]


def resolve_one_model(model: ModelArgument, registry: Registry) -> tuple[ModelConfig, ModelSpec]:
    """Like `resolve_model`, but raise `InputError` for a sweep."""
    first, *others = resolve_model(model, registry)
    if others:
        raise InputError(f"'{model}' lists several models. Give each parameter one value.")
    return first


def resolve_origin(model: Any) -> tuple[Origin, ModelSpec]:
    """Return a model object's origin, and its plugin's spec or else one from its attributes."""
    spec, origin = _wrap_instance(model), get_origin(model) or Origin(None)
    if origin.config and not origin.config.is_instance:
        spec = origin.config.load_spec()
    return origin, spec


def resolve_saved_model(
    path: str | PathLike[str], registry: Registry, label: str | None = None
) -> tuple[ModelConfig, ModelSpec]:
    """Read a saved model's file, and find the plugin that creates it."""
    header, network = read_saved_model(path)
    if header.name is None:
        raise InputError(
            f"{path} holds the state of an object, {header.label}, which no plugin creates. Give "
            "an untrained one to itbench.load_model(path, model=...), and run the result."
        )
    try:
        entry = registry.models.get_entry(header.name)
        parameters = coerce_parameters(entry.spec, header.parameters)
    except InputError as error:
        raise InputError(
            f"{path} needs the plugin that it was saved with (see --plugin). {error}"
        ) from error
    config = ModelConfig(label or header.label, header.name, parameters, entry.file)
    return replace(config, network=network), entry.spec


def _pickle_spec(spec: ModelSpec) -> bytes:
    try:
        return serialise_model(spec)
    except Exception as error:
        raise ModelError(
            f"{spec.name} cannot be copied to a worker: {describe_exception(error)}"
        ) from error


def _wrap_instance(model: Any) -> ModelSpec:
    if isinstance(model, type) or not callable(getattr(model, "respond", None)):
        raise InputError(
            f"{model!r:.60} is not a model. Pass a name, a ModelSpec, or an object with "
            "respond(images)."
        )
    declared = {k: getattr(model, k) for k in ("it_layers", "learning") if hasattr(model, k)}
    name = getattr(model, "name", None)
    return ModelSpec(
        name if isinstance(name, str) else type(model).__name__, lambda seed: model, **declared
    )


def resolve_models(
    models: ModelsArgument, registry: Registry
) -> list[tuple[ModelConfig, ModelSpec]]:
    """Return the requested models (None: the default ones), followed by the image controls."""
    labelled: Iterable[tuple[str | None, ModelArgument]]
    if isinstance(models, Mapping):
        labelled = models.items()
    else:
        models = defaults.MODELS if models is None else models
        is_single = isinstance(models, str) or hasattr(models, "respond")
        listed: Any = models if isinstance(models, Iterable) and not is_single else [models]
        labelled = [(None, model) for model in listed]
    resolved: dict[str, tuple[ModelConfig, ModelSpec]] = {}
    for label, model in [*labelled, *((None, name) for name in defaults.IMAGE_CONTROLS)]:
        for config, spec in resolve_model(model, registry, label):
            if resolved.setdefault(config.label, (config, spec))[0] != config:
                raise InputError(
                    f"Two different models have the label '{config.label}'. "
                    "Name them with a mapping, as in itbench.run({'a': one, 'b': other})."
                )
    return list(resolved.values())

"""Resolve model arguments to configurations, from which a worker can instantiate each model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from itbench import defaults
from itbench.core.hashing import compute_digest
from itbench.core.model import Model, ModelSpec
from itbench.core.plugin_files import PluginFile
from itbench.core.registry import Registry, get_worker_registry
from itbench.errors import InputError, ModelError, describe_exception
from itbench.models import adapter
from itbench.models.copying import deserialise_model, serialise_model
from itbench.models.parameters import coerce_parameters, parse_model_name

ModelArgument = str | ModelSpec | Model
"""A name with any parameters, a specification, or a model itself."""
ModelsArgument = ModelArgument | Iterable[ModelArgument] | Mapping[str, ModelArgument] | None


@dataclass(frozen=True)
class ModelConfig:
    label: str
    """Its name on the card."""
    name: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    file: PluginFile | None = None
    pickled: bytes | None = field(default=None, repr=False)
    """The `ModelSpec`, where it came from the calling program and not from a plugin."""
    is_instance: bool = False
    """Whether it wraps a model object, which counts as one seed."""

    def load_spec(self) -> ModelSpec:
        if self.pickled is not None:
            with adapter.wrap_model_errors("copying the model"):
                spec: ModelSpec = deserialise_model(self.pickled)
            return spec
        return get_worker_registry(self.file).models.get_entry(self.name).spec

    def compute_digest(self) -> str:
        """Hash the label, the parameters, and the code and data files that come with them."""
        source = self.file.source if self.file else self.pickled or b""
        files = self.file and [self.file.import_digest, self.file.hash_data_files()]
        return compute_digest(self.label, self.parameters, sha256(source).hexdigest(), files)

    def isolate_imports(self) -> AbstractContextManager[None]:
        """Return the context for every call into the model: its plugin file's own imports."""
        if self.file is None:
            return nullcontext()
        get_worker_registry()  # installed plugins must not import this file's local modules
        return self.file.isolate_imports()

    def create_model(self, seed: int) -> Any:
        return adapter.create_instance(self.load_spec(), seed, self.parameters)


def compute_fingerprint(spec: ModelSpec, parameters: Mapping[str, Any]) -> str | None:
    if not callable(spec.fingerprint):
        return spec.fingerprint
    with adapter.wrap_model_errors("fingerprint"):
        return spec.fingerprint({**spec.parameters, **parameters})


def resolve_model(
    model: ModelArgument, registry: Registry, label: str | None = None
) -> list[tuple[ModelConfig, ModelSpec]]:
    """Return one configuration, or one for each combination of a parameter sweep."""
    if isinstance(model, str):
        name, sweep = parse_model_name(model)
        entry = registry.models.get_entry(name)
        configs = []
        for parameters in sweep:
            suffix = ",".join(f"{key}={value}" for key, value in parameters.items())
            sweep_label = f"{label or name}:{suffix}".rstrip(":")
            config_label = label if label and len(sweep) == 1 else sweep_label
            coerced = coerce_parameters(entry.spec, parameters)
            configs.append(ModelConfig(config_label, name, coerced, entry.file))
        return [(config, entry.spec) for config in configs]
    spec = model if isinstance(model, ModelSpec) else _wrap_instance(model)
    try:
        pickled = serialise_model(spec)
    except Exception as error:
        raise ModelError(
            f"{spec.name} cannot be copied to a worker: {describe_exception(error)}"
        ) from error
    is_instance = spec is not model
    config = ModelConfig(label or spec.name, spec.name, pickled=pickled, is_instance=is_instance)
    return [(config, spec)]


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
    elif isinstance(models, str) or hasattr(models, "respond") or isinstance(models, ModelSpec):
        labelled = [(None, models)]  # type: ignore[list-item]
    else:
        models = defaults.MODELS if models is None else models
        labelled = [(None, m) for m in (models if isinstance(models, Iterable) else [models])]
    resolved: dict[str, tuple[ModelConfig, ModelSpec]] = {}
    for label, model in [*labelled, *((None, name) for name in defaults.IMAGE_CONTROLS)]:
        for config, spec in resolve_model(model, registry, label):
            if resolved.setdefault(config.label, (config, spec))[0] != config:
                raise InputError(
                    f"Two different models have the label '{config.label}'. "
                    "Name them with a mapping, as in itbench.run({'a': one, 'b': other})."
                )
    return list(resolved.values())

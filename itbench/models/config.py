"""A model's configuration, from which a worker can instantiate it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from itbench.core.hashing import compute_digest
from itbench.core.model import ModelSpec
from itbench.discovery.plugin_files import PluginFile
from itbench.discovery.registry import get_worker_registry
from itbench.models import adapter
from itbench.models.copying import deserialise_model

if TYPE_CHECKING:
    from itbench.models.networks import TrainedNetwork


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
    network: TrainedNetwork | None = None
    """If it is already trained. The other fields then describe the untrained model."""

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

    def compute_state_identity(
        self, spec: ModelSpec, fingerprint: str | None, environment: Mapping[str, str]
    ) -> list[Any] | None:
        """Return all of the model that its learned state depends on; None if that is unknown."""
        complete = replace(self, label=self.name, parameters={**spec.parameters, **self.parameters})
        return (
            None if fingerprint is None else [complete.compute_digest(), fingerprint, environment]
        )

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

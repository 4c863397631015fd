"""In a worker: resolve a name or plugin files to specs, and validate any but a model's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from itbench.conditions.object_selection import AnyPath
from itbench.core.names import PluginKind
from itbench.discovery.plugin_files import PluginFile
from itbench.discovery.registry import Registry, get_worker_registry
from itbench.discovery.validation_report import ValidationAbortedError, ValidationReport
from itbench.errors import create_unknown_name_error
from itbench.models.config import ModelConfig
from itbench.models.parameters import parse_model_name
from itbench.models.resolution import resolve_model


def load_validator(kind: PluginKind) -> ModuleType:
    """Return the module with `CHECKS`, `DETERMINISM_FAULT` and `validate_spec` for `kind`.

    It is imported on demand, since it imports the whole pipeline.
    """
    name = "properties" if kind == PluginKind.PROPERTY else f"{kind}s"
    return import_module(f"itbench.validation.{name}")


@dataclass(frozen=True)
class SpecReference:
    """Identifies a spec, so that a worker can load it."""

    kind: PluginKind
    name: str
    files: tuple[PluginFile, ...] = ()

    def create_report(self) -> ValidationReport:
        return ValidationReport(f"{self.kind} {self.name}", load_validator(self.kind).CHECKS)


def validate_reference(
    reference: SpecReference, data: AnyPath | None, digest_only: bool = False
) -> ValidationReport:
    """Load the spec, and run its checks in this process."""
    from itbench.validation.samples import SampleFactory

    registry = Registry(reference.files)
    entry = registry.get_catalog(reference.kind).get_entry(reference.name)
    report = replace(reference.create_report(), digest_only=digest_only)
    validator = load_validator(reference.kind)
    with entry.isolate_imports(), suppress(ValidationAbortedError):
        validator.validate_spec(entry.spec, SampleFactory(registry, data), report)
    return report


class Resolution(NamedTuple):
    targets: list[ModelConfig | SpecReference]
    faults: list[str]
    """The load errors that may hide a requested spec."""
    warnings: list[str]
    """The other load errors."""


def resolve_targets(text: str | None, files: Sequence[PluginFile]) -> Resolution:
    """Return every spec called `text` or, if that is None, every spec that `files` provide.

    Built-in specs are returned only if no plugin has one of that name.
    """
    installed_errors = get_worker_registry().errors
    registry = Registry(files)
    file_errors = [error for error in registry.errors if error not in installed_errors]
    entries = [e for kind in PluginKind for e in registry.get_catalog(kind).entries.values()]
    matches, faults = [entry for entry in entries if entry.file], file_errors
    if text is not None:
        name = parse_model_name(text)[0]
        named = [
            e for e in entries if e.spec.name == (name if e.kind == PluginKind.MODEL else text)
        ]
        if matches := [entry for entry in named if not entry.builtin]:
            faults = []
        elif not named:
            known = dict.fromkeys(entry.spec.name for entry in entries)
            unknown_name_error = create_unknown_name_error("name", name, known)
            if not registry.errors:
                raise unknown_name_error
            faults = [*registry.errors, str(unknown_name_error)]
        elif not file_errors:
            matches = named
    targets: list[ModelConfig | SpecReference] = []
    for entry in matches:
        if entry.kind == PluginKind.MODEL:
            targets += [config for config, _ in resolve_model(text or entry.spec.name, registry)]
        else:
            targets.append(SpecReference(entry.kind, entry.spec.name, registry.files))
    return Resolution(targets, faults, [e for e in registry.errors if e not in faults])

"""Validate a registered spec of any kind other than a model."""

from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType

from itbench.conditions.object_selection import AnyPath
from itbench.core.names import PluginKind
from itbench.core.validation_report import ValidationAbortedError, ValidationReport
from itbench.discovery.plugin_files import PluginFile
from itbench.discovery.registry import Registry

_VALIDATOR_MODULES = {
    PluginKind.DATASET: "datasets",
    PluginKind.CONDITION: "conditions",
    PluginKind.METRIC: "metrics",
    PluginKind.PROPERTY: "properties",
    PluginKind.FIGURE: "figures",
}


def load_validator(kind: PluginKind) -> ModuleType:
    """Return the module with `CHECKS`, `DETERMINISM_FAULT` and `validate_spec` for `kind`.

    It is imported on demand, since it imports the whole pipeline.
    """
    return import_module(f"itbench.validation.{_VALIDATOR_MODULES[kind]}")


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

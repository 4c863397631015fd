"""Resolve a name, or plugin files, to the specs to validate."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from itbench.core.names import PluginKind
from itbench.discovery.plugin_files import PluginFile
from itbench.discovery.registry import Registry, RegistryEntry, get_worker_registry
from itbench.errors import create_unknown_name_error
from itbench.models.config import ModelConfig
from itbench.models.parameters import parse_model_name
from itbench.models.resolution import resolve_model
from itbench.validation.specs import SpecReference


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
    entries = [(k, e) for k in PluginKind for e in registry.get_catalog(k).entries.values()]
    if text is None:
        matches, faults = [(kind, entry) for kind, entry in entries if entry.file], file_errors
    else:
        matches, faults = _match_name(text, entries, registry, file_errors)
    targets: list[ModelConfig | SpecReference] = []
    for kind, entry in matches:
        if kind == PluginKind.MODEL:
            targets += [config for config, _ in resolve_model(text or entry.spec.name, registry)]
        else:
            targets.append(SpecReference(kind, entry.spec.name, registry.files))
    return Resolution(targets, faults, [e for e in registry.errors if e not in faults])


def _match_name(
    text: str,
    entries: Sequence[tuple[PluginKind, RegistryEntry[Any]]],
    registry: Registry,
    file_errors: list[str],
) -> tuple[list[tuple[PluginKind, RegistryEntry[Any]]], list[str]]:
    model_name = parse_model_name(text)[0]
    matches = [
        (kind, entry)
        for kind, entry in entries
        if entry.spec.name == (model_name if kind == PluginKind.MODEL else text)
    ]
    if plugin_matches := [(kind, entry) for kind, entry in matches if not entry.builtin]:
        return plugin_matches, []
    if matches:
        return ([], file_errors) if file_errors else (matches, [])
    names = dict.fromkeys(entry.spec.name for _, entry in entries)
    error = create_unknown_name_error("name", model_name, names)
    if not registry.errors:
        raise error
    return [], [*registry.errors, str(error)]

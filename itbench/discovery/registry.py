"""Discover what plugins provide. A broken plugin is listed with its error, and hides no other."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from importlib import import_module
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeVar

import pluggy

from itbench.core.model import ModelSpec
from itbench.core.names import PluginKind
from itbench.core.specs import ConditionSpec, FigureSpec, MetricSpec, PropertySpec
from itbench.discovery import hooks
from itbench.discovery.plugin_files import PluginFile, load_entry_point
from itbench.errors import (
    InputError,
    ModelError,
    create_unknown_name_error,
    describe_exception,
    format_failures,
)
from itbench_stimuli import DatasetSpec as DatasetSpec

PluginPaths = str | PathLike[str] | Iterable[str | PathLike[str]]
Spec = TypeVar("Spec")
BUILTIN = "itbench"
"""The plugin name of the built-in specs."""


_HOOKS: dict[PluginKind, tuple[str, type, list[str]]] = {
    PluginKind.MODEL: ("itbench_models", ModelSpec, []),
    PluginKind.DATASET: ("itbench_datasets", DatasetSpec, ["conditions"]),
    PluginKind.CONDITION: (
        "itbench_conditions",
        ConditionSpec,
        ["conditions", "metrics.signatures"],
    ),
    PluginKind.METRIC: ("itbench_metrics", MetricSpec, ["metrics"]),
    PluginKind.PROPERTY: ("itbench_properties", PropertySpec, ["properties"]),
    PluginKind.FIGURE: ("itbench_figures", FigureSpec, ["report.figures"]),
}
"""The hook, its spec type, and the packages of itbench whose every module is a built-in plugin."""


@dataclass(frozen=True)
class RegistryEntry(Generic[Spec]):
    """A spec, and the plugin that provides it."""

    spec: Spec
    plugin: str
    kind: PluginKind
    file: PluginFile | None = None

    @property
    def builtin(self) -> bool:
        return self.plugin == BUILTIN

    def isolate_imports(self) -> AbstractContextManager[None]:
        """Return the context for every call into the spec: its plugin file's own imports."""
        return self.file.isolate_imports() if self.file else nullcontext()


class PluginError(ModelError):
    """A plugin's spec raised an exception, or returned an invalid value."""

    def __init__(self, entry: RegistryEntry[Any], reason: str) -> None:
        self.name = entry.spec.name
        self.failures = {f"{entry.kind} {self.name}": reason}
        super().__init__(format_failures(self.failures))


@contextmanager
def call_plugin(entry: RegistryEntry[Any], *expected: type[Exception]) -> Iterator[None]:
    """Isolate a spec's imports, and convert its exceptions to `PluginError`.

    The `expected` types propagate, as does any exception of a built-in spec, which is our fault.
    """
    try:
        with entry.isolate_imports():
            yield
    except (Exception, SystemExit) as error:
        if entry.builtin or isinstance(error, (PluginError, *expected)):
            raise
        raise PluginError(entry, describe_exception(error)) from error


@dataclass(frozen=True)
class Catalog(Generic[Spec]):
    """The specs of one kind, by name and in order."""

    kind: PluginKind
    entries: Mapping[str, RegistryEntry[Spec]]
    load_errors: list[str] = field(repr=False)

    @cached_property
    def specs(self) -> dict[str, Spec]:
        return {name: entry.spec for name, entry in self.entries.items()}

    def get_entry(self, name: str) -> RegistryEntry[Spec]:
        """Return the entry called `name`; raise `InputError` with the nearest name if absent."""
        if name not in self.entries:
            error = create_unknown_name_error(self.kind, name, self.entries)
            raise InputError(" ".join([str(error), *self.load_errors]))
        return self.entries[name]


def _create_catalog_property(kind: PluginKind) -> Any:
    return property(lambda registry: registry.get_catalog(kind))


class Registry:
    """Built-in specs, then those of installed plugins, then those of plugin files.

    The first spec of a kind to use a name keeps it.
    """

    models: Catalog[ModelSpec] = _create_catalog_property(PluginKind.MODEL)
    datasets: Catalog[DatasetSpec] = _create_catalog_property(PluginKind.DATASET)
    conditions: Catalog[ConditionSpec] = _create_catalog_property(PluginKind.CONDITION)
    metrics: Catalog[MetricSpec] = _create_catalog_property(PluginKind.METRIC)
    properties: Catalog[PropertySpec] = _create_catalog_property(PluginKind.PROPERTY)
    figures: Catalog[FigureSpec] = _create_catalog_property(PluginKind.FIGURE)

    def __init__(self, files: Iterable[PluginFile] = ()) -> None:
        self.files = tuple(dict.fromkeys(files))
        self.errors: list[str] = []
        """One sentence for each plugin that failed to load, and for each duplicate name."""
        self._plugin_entries: dict[PluginKind, list[RegistryEntry[Any]]] = {}
        self._catalogs: dict[PluginKind, Catalog[Any]] = {}
        installed = [(e.dist.name if e.dist else "", e) for e in entry_points(group="itbench")]
        installed.sort(key=lambda pair: (pair[0] != "itbench", pair[0], pair[1].name))
        for distribution, entry_point in installed:
            self._add_plugin(
                f"{entry_point.name} ({distribution})", partial(load_entry_point, entry_point)
            )
        for file in self.files:
            with file.isolate_imports():
                self._add_plugin(Path(file.path).name, file.load, file)
        for kind in self._plugin_entries:  # completes `errors` with the duplicate names
            self.get_catalog(kind)

    def get_catalog(self, kind: PluginKind) -> Catalog[Any]:
        """Return every spec of `kind`, sorted by its `order` field if it has one."""
        if kind not in self._catalogs:
            entries: dict[str, RegistryEntry[Any]] = {}
            for entry in [*_load_builtin_entries(kind), *self._plugin_entries.get(kind, ())]:
                if (first := entries.setdefault(entry.spec.name, entry)) is not entry:
                    self.errors.append(
                        f"Plugin {entry.plugin} provides a duplicate {kind} '{entry.spec.name}', "
                        f"which is ignored: {first.plugin} already uses that name. Rename one."
                    )
            ordered = sorted(entries.items(), key=lambda item: getattr(item[1].spec, "order", 0))
            self._catalogs[kind] = Catalog(kind, dict(ordered), self.errors)
        return self._catalogs[kind]

    def _add_plugin(
        self, plugin: str, load: Callable[[], object], file: PluginFile | None = None
    ) -> None:
        try:
            manager = _create_manager(load())
            manager.check_pending()
            specs = {
                kind: found for kind in _HOOKS if (found := _call_hook(manager, kind)) is not None
            }
            if not specs:
                raise TypeError(
                    "it has no hook, such as itbench_models(), that is marked @itbench.hookimpl "
                    "and returns a list"
                )
        except (Exception, SystemExit) as error:
            self.errors.append(f"Plugin {plugin} failed to load: {describe_exception(error)}")
            return
        for kind, specs_of_kind in specs.items():
            entries = [RegistryEntry(spec, plugin, kind, file) for spec in specs_of_kind]
            self._plugin_entries.setdefault(kind, []).extend(entries)


def load_registry(plugins: PluginPaths = ()) -> Registry:
    """Return the registry of the installed plugins and of the plugin files at these paths."""
    paths = [plugins] if isinstance(plugins, str | PathLike) else plugins
    return Registry(map(PluginFile.from_path, paths))


@cache
def get_worker_registry(file: PluginFile | None = None) -> Registry:
    """Return a registry that is loaded once in each process, for tasks that name a spec."""
    return Registry([file] if file else [])


@cache
def _load_builtin_entries(kind: PluginKind) -> list[RegistryEntry[Any]]:
    *_, package_names = _HOOKS[kind]
    specs: list[Any] = []
    for package in (import_module(f"itbench.{name}") for name in package_names):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            specs += _call_hook(_create_manager(import_module(module.name)), kind) or ()
    return [RegistryEntry(spec, BUILTIN, kind) for spec in specs]


def _create_manager(plugin: object) -> pluggy.PluginManager:
    """Give each plugin its own manager, since one exception discards all of a hook's results."""
    manager = pluggy.PluginManager("itbench")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    return manager


def _call_hook(manager: pluggy.PluginManager, kind: PluginKind) -> list[Any] | None:
    """Return the validated specs of `kind`, or None if the plugin does not implement that hook."""
    hook_name, spec_type, _ = _HOOKS[kind]
    if not (results := getattr(manager.hook, hook_name)()):
        return None
    specs: list[Any] = [
        spec
        for result in results
        for spec in ([result] if isinstance(result, spec_type) else result)
    ]
    for spec in specs:
        if not issubclass(type(spec), spec_type):
            raise TypeError(
                f"{hook_name}() must return {spec_type.__name__}s, not {type(spec).__name__}"
            )
        if not isinstance(spec.name, str) or not spec.name or ":" in spec.name:
            raise ValueError(f"a {kind}'s name must be text without a colon, not {spec.name!r}")
    return specs

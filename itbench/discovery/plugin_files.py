"""Load plugin files, each with its own helper modules. Nothing here depends on what they offer."""

import hashlib
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.metadata import EntryPoint
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from types import CodeType, ModuleType

from itbench.discovery.fingerprints import hash_files
from itbench.discovery.local_imports import (
    INSTALLATION_DIRECTORY_NAMES,
    find_local_imports,
    find_named_data_files,
    list_module_files,
)
from itbench.errors import InputError

_IMPORT_STATE_LOCK = threading.RLock()


@dataclass(frozen=True)
class PluginFile:
    """A plugin given by path. It carries its source, so a worker needs no shared disk."""

    path: str
    source: bytes = field(repr=False)
    import_digest: str = field(repr=False)
    """A hash of the local modules that it imports."""

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> "PluginFile":
        file = Path(path).expanduser().resolve()
        try:
            source = file.read_bytes()
            return cls(str(file), source, _hash_imports(file, source))
        except OSError as error:
            raise InputError(
                f"Cannot read the plugin file {error.filename or path}: {error.strerror}."
            ) from None

    def load(self) -> ModuleType:
        """Run it as a module that, like a script, can import the files beside it."""
        module = ModuleType(f"_itbench_plugin_{hashlib.sha256(self.path.encode()).hexdigest()[:8]}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module
        invalidate_caches()
        with self.isolate_imports(), _restore_signal_handlers():
            exec(compile(self.source, self.path, "exec"), module.__dict__)
        return module

    def isolate_imports(self) -> AbstractContextManager[None]:
        """Make its helper modules importable, and no other plugin's. Wrap every call into it."""
        return _get_import_scope(self).activate_scope()

    def has_changed_imports(self) -> bool:
        """Whether its helper modules changed since `from_path`. False with no shared disk."""
        file = Path(self.path)
        return file.exists() and _hash_imports(file, self.source) != self.import_digest

    def hash_data_files(self) -> str:
        """Hash the readable weight and configuration files that it or its helper modules name."""
        file = Path(self.path)
        modules = [module for module in _list_imports(file, self.source) if module.suffix == ".py"]
        sources = {file: self.source} | {module: module.read_bytes() for module in modules}
        named = [data for item in sources.items() for data in find_named_data_files(*item)]
        return hash_files(*(data for data in dict.fromkeys(named) if os.access(data, os.R_OK)))


def load_entry_point(entry: EntryPoint) -> object:
    """Load an installed plugin; raise ImportError if another module shadows one of its helpers.

    Editable installations share sys.path, where the first module of a name hides the others.
    """
    spec = find_spec(entry.module) if "." not in entry.module else None
    if spec and spec.origin and spec.origin.endswith(".py") and not spec.submodule_search_locations:
        file = Path(spec.origin)
        for helper in find_local_imports({file: file.read_bytes()}):
            name = helper.name.partition(".")[0]
            is_sibling = helper.parent == file.parent and name not in sys.stdlib_module_names
            origin = getattr(find_spec(name), "origin", None) if is_sibling else None
            if origin and not _is_in_directory(Path(origin), file.parent):
                raise ImportError(f"its module {helper} is shadowed by {origin}. Rename one.")
    with _restore_signal_handlers():
        return entry.load()


@contextmanager
def _restore_signal_handlers() -> Iterator[None]:
    """Undo handlers installed on import, which would keep Ctrl-C and SIGTERM from ending a run."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():
                if handler is not None and signal.getsignal(number) is not handler:
                    signal.signal(number, handler)


def _is_in_directory(origin: Path, directory: Path) -> bool:
    module = origin.parent if origin.name == "__init__.py" else origin
    return module.parent.resolve() == directory.resolve()


def _list_imports(file: Path, source: bytes) -> list[Path]:
    imported = find_local_imports({file: source})
    return [module for path in imported for module in list_module_files(path) if module != file]


def _hash_imports(file: Path, source: bytes) -> str:
    return hash_files(*_list_imports(file, source))


class _UncachedSourceLoader(SourceFileLoader):
    """Ignores bytecode files, which stay valid after an edit of equal size in the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _ImportScope:
    """One plugin file's entries of sys.modules and sys.path, present only while it is active.

    Modules keep their own names, so lazy imports, importlib and pickle work as in a script.
    The scope is also the meta path finder that gives the plugin's directory precedence.
    """

    def __init__(self, file: Path) -> None:
        self._directory = str(file.parent)
        self._sibling_names = {
            module.name
            for module in iter_modules([self._directory])
            if module.name not in {*sys.stdlib_module_names, "__main__", "itbench", file.stem}
        }
        self._modules: dict[str, ModuleType] = {}
        self._prepended_paths: list[str] = []
        self._appended_paths = [self._directory]
        self._outer_path: list[str] = []
        self._is_active = False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if package in self._sibling_names:
            search_path = path or [*self._list_prepended_paths(), self._directory]
            spec = PathFinder.find_spec(name, search_path)
        elif package in sys.stdlib_module_names:
            return None
        else:
            spec = self._find_helper_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _UncachedSourceLoader(name, spec.loader.path)
        return spec

    def _find_helper_spec(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        """Search namespace packages, and the directories that the plugin added to sys.path."""
        added = [entry for entry in sys.path if entry not in self._outer_path]
        directories = [self._directory, *added]
        if path and not _is_helper_module(name.partition(".")[0], directories):
            return None
        spec = PathFinder.find_spec(name, path)
        return spec if path or _is_helper_spec(spec, directories) else None

    def _list_prepended_paths(self) -> list[str]:
        """Return the entries that the plugin has put before the original sys.path."""
        entries = list(sys.path)
        outer = (i for i in range(len(entries)) if entries[i] in self._outer_path)
        return entries[: next(outer, 0)]

    @contextmanager
    def activate_scope(self) -> Iterator[None]:
        with _IMPORT_STATE_LOCK:
            if self._is_active:
                yield
                return
            self._outer_path = list(sys.path)
            conflicts = {
                n for n in self._sibling_names if not _is_loaded_from(n, [self._directory])
            }
            shadowed = _remove_packages(
                conflicts | {name.partition(".")[0] for name in self._modules}
            )
            outer_names = set(sys.modules)
            sys.modules.update(self._modules)
            sys.path[:] = [*self._prepended_paths, *sys.path, *self._appended_paths]
            sys.meta_path.insert(0, self)
            self._is_active = True
            try:
                yield
            finally:
                self._is_active = False
                sys.meta_path.remove(self)
                self._prepended_paths = self._list_prepended_paths()
                known = [*self._outer_path, *self._prepended_paths]
                self._appended_paths = [entry for entry in sys.path if entry not in known]
                own = [self._directory, *self._prepended_paths, *self._appended_paths]
                added = [name for name in set(sys.modules) - outer_names if "." not in name]
                self._modules = _remove_packages({n for n in added if _is_helper_module(n, own)})
                sys.modules.update(shadowed)
                sys.path[:] = self._outer_path


@cache
def _get_import_scope(file: PluginFile) -> _ImportScope:
    return _ImportScope(Path(file.path))


def _is_helper_module(name: str, directories: Sequence[str]) -> bool:
    """Installed libraries stay loaded, since many cannot be imported twice."""
    local = _select_local_directories(directories)
    return not name.startswith("_itbench_plugin_") and _is_loaded_from(name, local)


def _is_helper_spec(spec: ModuleSpec | None, directories: Sequence[str]) -> bool:
    origin = spec.origin if spec else None
    local = _select_local_directories(directories)
    return origin is not None and any(_is_in_directory(Path(origin), Path(d)) for d in local)


def _select_local_directories(directories: Sequence[str]) -> list[str]:
    return [path for path in directories if Path(path).name not in INSTALLATION_DIRECTORY_NAMES]


def _is_loaded_from(name: str, directories: Sequence[str]) -> bool:
    """Whether the top-level module `name` is loaded, and lies directly in one of `directories`."""
    attributes = getattr(sys.modules.get(name), "__dict__", {})
    locations = attributes.get("__path__") or [attributes.get("__file__")]
    parents = {Path(location).parent.resolve() for location in locations if location}
    return any(Path(directory).resolve() in parents for directory in directories)


def _remove_packages(names: set[str]) -> dict[str, ModuleType]:
    """Remove these top-level modules and their submodules from sys.modules, and return them."""
    matches = [name for name in list(sys.modules) if name.partition(".")[0] in names]
    return {name: sys.modules.pop(name) for name in matches}

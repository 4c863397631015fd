"""Serialise a model from the calling program, and deserialise it in a worker.

The copy includes module globals and class attributes, which pickle omits when it refers to a class
by name. `cloudpickle.register_pickle_by_value` cannot replace that: it fails on a global lock, and
loses the globals behind a lazy import, `functools.cache` or `globals()`.
"""

import dis
import io
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from enum import Enum
from functools import cache, reduce
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from itbench.discovery.local_imports import INSTALLATION_DIRECTORY_NAMES

AttributePath = tuple[str, ...]
"""A module's name, and then attribute names."""
ModuleState = list[tuple[AttributePath, Any]]

_DYNAMIC_LOOKUPS = frozenset({"getattr", "globals", "vars", "eval", "__dict__"})
_WRAPPER_ATTRIBUTES = ("__wrapped__", "__func__", "fget", "func")


def serialise_model(model: object) -> bytes:
    """Pickle `model`, with the modules that a worker cannot import pickled by value."""
    with ExitStack() as stack:
        for module in _iter_unimportable_modules():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        pickled: bytes = cloudpickle.dumps((model, _collect_module_state(model)))
    return pickled


def deserialise_model(pickled: bytes) -> Any:
    """Rebuild the model, and set its modules' attributes to those of the calling process."""
    model, state = cloudpickle.loads(pickled)
    modules = {}
    for name in dict.fromkeys(path[0] for path, _ in state):
        # Only a lazy import can fail here, and it fails again if the model executes it.
        with suppress(Exception, SystemExit):
            modules[name] = import_module(name)
    for (name, *class_names, attribute), value in state:
        if name in modules:
            owner = reduce(getattr, class_names, modules[name])
            if vars(owner).get(attribute, state) is not value:
                setattr(owner, attribute, value)
    return model


def _iter_unimportable_modules() -> Iterator[ModuleType]:
    """Yield the modules that were loaded by file path, as pytest may load a test."""

    @cache
    def is_importable(package: str) -> bool:
        return any(finder.find_spec(package, None) for finder in sys.meta_path)

    registered = cloudpickle.list_registry_pickle_by_value()
    for name, module in list(sys.modules.items()):
        if type(module) is not ModuleType or module.__name__ != name or name in registered:
            continue
        is_source_file = str(vars(module).get("__file__")).endswith(".py")
        if is_source_file and not is_importable(name.split(".")[0]):
            yield module


class _DefinitionRecorder(cloudpickle.Pickler):  # type: ignore[misc]
    """Appends the modules, classes and functions that a pickled value refers to."""

    def __init__(self, definitions: list[Any]) -> None:
        super().__init__(io.BytesIO())
        self.definitions = definitions

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType | type | FunctionType):
            self.definitions.append(value)
        elif hasattr(type(value), "__get__"):  # such as a property, or a cached function
            self.definitions += [getattr(value, name, None) for name in _WRAPPER_ATTRIBUTES]
        return super().reducer_override(value)


def _collect_module_state(root: object) -> ModuleState:
    """Return the picklable attributes of the user's modules and classes that `root`'s code uses."""
    pending: list[Any] = []
    _DefinitionRecorder(pending).dump(root)
    definitions: dict[int, Any] = {}
    names: set[str] = set()
    paths: set[AttributePath] = set()
    state: ModuleState = []
    while pending:
        while pending:
            if id(definition := pending.pop()) not in definitions:
                definitions[id(definition)] = definition
                pending += _list_references(definition, names)
        for path, value in [x for d in definitions.values() for x in _list_attributes(d, names)]:
            if path not in paths:
                paths.add(path)
                with suppress(Exception):  # such as a lock: the worker's own import creates one
                    _DefinitionRecorder(pending).dump(value)
                    if _is_state(path, value):
                        state.append((path, value))
    return state


def _list_references(definition: Any, names: set[str]) -> list[Any]:
    """Return the definitions that a class or function needs; add its code's names to `names`."""
    if isinstance(definition, type):
        return [sys.modules.get(definition.__module__), *definition.__bases__]
    if not isinstance(definition, FunctionType):
        return []
    references = [getattr(definition, "__wrapped__", None)]
    if _is_library_file(definition.__globals__.get("__file__") or ""):
        return references
    module_names = [definition.__globals__.get("__name__", "")]
    for code in _iter_code(definition.__code__):
        names.update(code.co_names)
        module_names += _iter_imports(code, definition.__globals__.get("__package__"))
    for cell in definition.__closure__ or ():
        with suppress(Exception):
            _DefinitionRecorder(references).dump(cell.cell_contents)
    defaults = [*(definition.__defaults__ or ()), *(definition.__kwdefaults__ or {}).values()]
    return [*references, *defaults, *map(type, defaults), *map(sys.modules.get, module_names)]


def _iter_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_code(constant)


def _iter_imports(code: CodeType, package: str | None) -> Iterator[str]:
    """Yield the name of each module in an import statement, and of its top-level package."""
    instructions = [x for x in dis.get_instructions(code) if x.opname != "EXTENDED_ARG"]
    for level, instruction in zip(instructions, instructions[2:], strict=False):
        if instruction.opname == "IMPORT_NAME":
            with suppress(ImportError):
                yield (name := resolve_name("." * level.argval + instruction.argval, package))
                yield name.partition(".")[0]


def _list_attributes(owner: Any, names: set[str]) -> ModuleState:
    """Return all the attributes of a user's class, or those of a user's module in `names`."""
    path: AttributePath
    if isinstance(owner, type) and not issubclass(owner, Enum):
        path = str(owner.__module__), *owner.__qualname__.split(".")
    elif type(owner) is ModuleType:
        path = (owner.__name__,)
    else:
        return []
    module = sys.modules.get(path[0])
    if not _is_user_module(path[0], module):
        return []
    if reduce(lambda parent, name: getattr(parent, name, None), path[1:], module) is not owner:
        return []  # it is pickled by value
    is_dynamic = not _DYNAMIC_LOOKUPS.isdisjoint(names)
    return [
        ((*path, name), value)
        for name, value in list(vars(owner).items())
        if owner is not module
        or name in names
        or (is_dynamic and f"{path[0]}.{name}" not in sys.modules)
    ]


def _is_user_module(name: str, module: object) -> bool:
    """Whether it is a Python file, pickled by name, outside itbench and installed libraries."""
    if type(module) is not ModuleType or name.startswith(("itbench", "__main__")):
        return False
    file = vars(module).get("__file__") or ""
    is_by_value = name in cloudpickle.list_registry_pickle_by_value()
    return file.endswith(".py") and not is_by_value and not _is_library_file(file)


def _is_library_file(file: str) -> bool:
    is_installed = not INSTALLATION_DIRECTORY_NAMES.isdisjoint(Path(file).parts)
    return is_installed or Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def _is_state(path: AttributePath, value: Any) -> bool:
    """Exclude what an import defines, and what a copy would break: sentinels and descriptors."""
    if (path[-1].startswith("__") and path[-1].endswith("__")) or type(value) is object:
        return False
    if isinstance(value, ModuleType):
        return value.__name__ != ".".join(path)
    if isinstance(value, type | FunctionType):
        return (value.__module__, *value.__qualname__.split(".")) != path
    return not hasattr(type(value), "__get__")

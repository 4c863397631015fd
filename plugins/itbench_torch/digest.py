"""Hash the data that a constructed module holds, wherever that data was read from."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
import xxhash

_OWN_PACKAGES = ("itbench", "itbench_stimuli", "itbench_torch")
_INSTALL_DIRECTORIES = ("site-packages", "dist-packages")


def compute_data_digest(*roots: Any) -> str:
    """Hash the tensors, arrays, numbers and strings that `roots` refer to, at any depth.

    The references are attributes and items, and the globals and closures of the user's code.
    """
    digest, pending = xxhash.xxh3_128(), list(roots)
    visited: dict[int, Any] = {}
    while pending:
        value = pending.pop()
        if isinstance(value, int | float | complex | str | bytes | np.generic | None):
            digest.update(ascii(value).encode())
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            digest.update(f"{value.dtype}{value.shape}".encode())
            digest.update(value.tobytes())
        elif id(value) not in visited:
            visited[id(value)] = value
            digest.update(type(value).__name__.encode())
            pending += _list_references(value)
    return digest.hexdigest()


def is_library_module(name: str | None) -> bool:
    """Whether the module `name` belongs to Python, itbench or an installed distribution."""
    package = str(name).partition(".")[0]
    path = str(getattr(sys.modules.get(package), "__file__", ""))
    is_installed = any(directory in path for directory in _INSTALL_DIRECTORIES)
    return is_installed or package in _OWN_PACKAGES or package in sys.stdlib_module_names


def _list_references(value: Any) -> Iterable[Any]:
    match value:
        case torch.Tensor() if value.layout == torch.strided and not value.is_quantized:
            if value.is_meta or torch.nn.parameter.is_lazy(value):
                return []
            elements = value.detach().cpu().reshape(-1).clone(memory_format=torch.contiguous_format)
            return [value.shape, elements.view(torch.uint8).numpy()]
        case np.ndarray():
            return list(value.flat)
        case Mapping():  # the integer keys of a module's hooks count those of the whole process
            return [[key for key in value if not isinstance(key, int)], *value.values()]
        case list() | tuple():
            return value
        case set() | frozenset():
            return sorted(value, key=repr)
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case CellType():
            return [value.cell_contents] if value != CellType() else []
        case FunctionType() if not is_library_module(value.__module__):
            defaults = [value.__defaults__, value.__kwdefaults__]
            return [value.__closure__, *defaults, *_iter_members(value.__globals__)]
        case type() if not is_library_module(value.__module__):
            return [value.__bases__, *_iter_members(vars(value))]
        case ModuleType() if not is_library_module(value.__name__):
            return _iter_members(vars(value))
        case FunctionType() | type() | ModuleType():
            return [value.__name__]
    if type(value).__module__ == "logging":  # a logger refers to every other in the process
        return []
    return [type(value), getattr(value, "__dict__", None)]


def _iter_members(namespace: Mapping[str, Any]) -> Iterator[Any]:
    """Yield the values of `namespace`, except Python's own, such as `__builtins__`."""
    return (
        value
        for name, value in namespace.items()
        if not name.startswith("__") or isinstance(value, FunctionType)
    )

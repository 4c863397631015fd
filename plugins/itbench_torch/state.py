"""Convert what a torch model holds to named arrays, and restore it, without pickling.

Each tensor or array is stored under its path, such as `module.0.weight`. The array `structure`
is a JSON tree of the containers, with the numbers and strings that they hold.
"""

import json
import random
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from itbench_torch.digest import is_library_module
from itbench_torch.runtime import get_device

State = dict[str, NDArray[Any]]

_STRUCTURE = "structure"
_SCALAR_TYPES = (type(None), bool, int, float, str)
_SEQUENCE_TYPES = {"list": list, "tuple": tuple, "deque": deque, "set": set}
_OMITTED_ATTRIBUTES = {*vars(nn.Module()), "device"} - {"training"}
_NUMPY_FLOATS = (torch.float16, torch.float32, torch.float64)
_STATE_METHODS: list[tuple[Any, str, str]] = [
    (torch.optim.Optimizer, "state_dict", "load_state_dict"),
    (torch.optim.lr_scheduler.LRScheduler, "state_dict", "load_state_dict"),
    (torch.amp.GradScaler, "state_dict", "load_state_dict"),
    (torch.Generator, "get_state", "set_state"),
    (np.random.RandomState, "get_state", "set_state"),
    (random.Random, "getstate", "setstate"),
]
"""The type, getter and setter of each library object that has a state."""


def get_state(model: object) -> State:
    """Return copies of everything that `model` needs to respond and to continue training.

    That is its attributes, at any depth: modules, optimisers, schedulers, random generators,
    tensors, arrays, numbers, strings, and containers and your own objects that hold these.

    Parameters
    ----------
    model : object
        Any object, such as a torch module with ``respond``.

    Returns
    -------
    dict of str to numpy.ndarray
        Numeric, boolean and unicode arrays.

    Examples
    --------
    >>> sorted(get_state(nn.Linear(2, 3)))
    ['bias', 'structure', 'weight']
    """
    writer = _StateWriter()
    structure = writer.encode_attributes(model, "")
    return writer.arrays | {_STRUCTURE: np.array(json.dumps(structure))}


def set_state(model: object, state: Mapping[str, NDArray[Any]]) -> None:
    """Give `model` the state of another instance, which may have been on another device.

    Parameters
    ----------
    model : object
        A new instance, created with the same parameters.
    state : mapping of str to numpy.ndarray
        A result of `get_state`.

    Raises
    ------
    ValueError
        If an array is missing, is unexpected, or does not fit `model`.

    Examples
    --------
    >>> trained, new = nn.Linear(2, 3), nn.Linear(2, 3)
    >>> set_state(new, get_state(trained))
    >>> torch.equal(new.weight, trained.weight)
    True
    """
    reader = _StateReader(dict(state), _find_device(model))
    try:
        reader.restore_value(model, json.loads(str(reader.arrays.pop(_STRUCTURE))), "")
    except (json.JSONDecodeError, AttributeError, LookupError, TypeError) as error:
        raise ValueError(
            f"The array '{_STRUCTURE}' is missing, or does not fit {type(model).__name__}."
        ) from error
    if reader.arrays:
        raise ValueError(f"The array '{next(iter(reader.arrays))}' is not part of the model.")


class _StateWriter:
    def __init__(self) -> None:
        self.arrays: State = {}
        self._visited: set[int] = set()

    def encode_attributes(self, owner: Any, path: str) -> Any:
        self._visited.add(id(owner))
        attributes = _get_attributes(owner).items()
        return {"attributes": {k: self.encode_value(v, _join_path(path, k)) for k, v in attributes}}

    def encode_value(self, value: Any, path: str) -> Any:
        """Return the JSON node of `value`: {} for a repeat, or for what has no known state."""
        if type(value) in _SCALAR_TYPES:
            return value
        if id(value) in self._visited or nn.parameter.is_lazy(value):
            return {}
        if isinstance(value, torch.Tensor | np.ndarray | np.generic):
            return self._encode_array(value, path)
        if isinstance(value, dict):
            keys = [self.encode_value(key, f"{path}.key{i}") for i, key in enumerate(value)]
            names = [key if type(key) in _SCALAR_TYPES else i for i, key in enumerate(value)]
            paths = [f"{path}.{name}" for name in names]
            return {"keys": keys, "values": list(map(self.encode_value, value.values(), paths))}
        for type_name, sequence_type in _SEQUENCE_TYPES.items():
            if isinstance(value, sequence_type):
                nodes = [self.encode_value(v, _join_path(path, i)) for i, v in enumerate(value)]
                return {"sequence": nodes, "type": type_name}
        if accessors := _get_accessors(value):
            return {"state": self.encode_value(accessors[0](), path)}
        return self.encode_attributes(value, path) if _has_attribute_state(value) else {}

    def _encode_array(self, value: Any, path: str) -> Any:
        if isinstance(value, nn.Parameter):
            self._visited.add(id(value))
        if isinstance(value, torch.Tensor):
            type_name, tensor = str(value.dtype), value.detach().to_dense().cpu()
            is_narrow = tensor.is_floating_point() and tensor.dtype not in _NUMPY_FLOATS
            array = (tensor.float() if is_narrow else tensor).numpy().copy()
        else:
            type_name, array = "scalar" if np.isscalar(value) else "ndarray", np.array(value)
        if array.dtype.kind not in "biufcU":
            return {}
        while path in self.arrays or path == _STRUCTURE:
            path += "_"
        self.arrays[path] = array
        return {"array": path, "type": type_name, "format": _describe_array(array)}


class _StateReader:
    def __init__(self, arrays: State, device: torch.device) -> None:
        self.arrays, self._device = arrays, device
        self._overwritten: set[int] = set()

    def restore_value(self, current: Any, node: Any, path: str) -> Any:
        """Return the value of `node`: `current`, modified in place, where that is possible."""
        match node:
            case {"array": _}:
                return self._restore_array(current, node)
            case {"keys": key_nodes, "values": nodes}:
                return self._restore_mapping(current, key_nodes, nodes, path)
            case {"sequence": nodes, "type": type_name}:
                return self._restore_sequence(current, nodes, _SEQUENCE_TYPES[type_name], path)
            case {"state": inner} if accessors := _get_accessors(current):
                # The setter chooses each tensor's device, and keeps the entries that are omitted.
                reader = _StateReader(self.arrays, torch.device("cpu"))
                try:
                    accessors[1](reader.restore_value(accessors[0](), inner, path))
                except (RuntimeError, ValueError) as error:
                    raise ValueError(f"Cannot restore '{path}': {error}") from error
            case {"attributes": nodes} if not path or _has_attribute_state(current):
                self._restore_attributes(current, nodes, path)
            case {"state": _} | {"attributes": _}:
                raise ValueError(
                    f"The state has '{path}', which a new model lacks. If it is created during "
                    "training, create it in the constructor instead."
                )
            case dict():
                pass
            case _:
                return node
        return current

    def _restore_attributes(self, owner: Any, nodes: dict[str, Any], path: str) -> None:
        attributes = _get_attributes(owner)
        if isinstance(owner, nn.Module):
            for name in (*owner._parameters, *owner._modules):
                if attributes[name] is not None and nodes.get(name) is None:
                    raise ValueError(f"The state has no array for '{_join_path(path, name)}'.")
                if attributes[name] is None and nodes.get(name):
                    raise ValueError(f"'{_join_path(path, name)}' is not part of the model.")
        for name, node in nodes.items():
            current = attributes.get(name)
            if (value := self.restore_value(current, node, _join_path(path, name))) is not current:
                setattr(owner, name, value)

    def _restore_mapping(self, current: Any, key_nodes: Any, nodes: Any, path: str) -> Any:
        """A key that is an object, such as a module, is that of `current` at the same index."""
        current = current if isinstance(current, dict) else {}
        keys = self._restore_sequence(list(current), key_nodes, list, path)
        items = {
            key: self.restore_value(current.get(key), node, f"{path}.{key}")
            for key, node in zip(keys, nodes, strict=True)
        }
        if None in items and None not in key_nodes:
            raise ValueError(f"The keys of '{path}' must be created in the constructor.")
        current.clear()
        current.update(items)
        return current

    def _restore_sequence(self, current: Any, nodes: list[Any], kind: Any, path: str) -> Any:
        current = current if isinstance(current, kind) else kind()
        previous = dict(enumerate(current))
        values = [
            self.restore_value(previous.get(i), v, f"{path}.{i}") for i, v in enumerate(nodes)
        ]
        if kind is tuple:  # a named tuple keeps its type
            return getattr(current, "_make", type(current))(values)
        current.clear()
        (current.update if kind is set else current.extend)(values)
        return current

    def _restore_array(self, current: Any, node: dict[str, str]) -> Any:
        name, type_name = node["array"], node["type"]
        if name not in self.arrays:
            raise ValueError(f"The array '{name}' is missing.")
        array = np.array(self.arrays.pop(name))
        if _describe_array(array) != node["format"]:
            raise ValueError(
                f"The array '{name}' is {_describe_array(array)}, not {node['format']}."
            )
        if not type_name.startswith("torch."):
            return array[()] if type_name == "scalar" else array
        tensor = torch.from_numpy(array).to(getattr(torch, type_name.removeprefix("torch.")))
        if not isinstance(current, torch.Tensor):
            return tensor.to(self._device)
        if nn.parameter.is_lazy(current):
            current.materialize(tensor.shape)
        if isinstance(current, nn.Parameter) and current.shape != tensor.shape:
            raise ValueError(
                f"The array '{name}' has shape {array.shape}, not {tuple(current.shape)}."
            )
        is_reusable = isinstance(current, nn.Parameter) or (
            (current.shape, current.dtype) == (tensor.shape, tensor.dtype)
            and not current.is_sparse
            and id(current) not in self._overwritten
        )
        if not is_reusable:
            return tensor.to(current.device)
        self._overwritten.add(id(current))
        current.detach().copy_(tensor)  # in place, so that optimisers and views follow
        return current


def _get_accessors(value: Any) -> tuple[Callable[[], Any], Callable[[Any], None]] | None:
    """Return the getter and setter of a library object's state, if it has them."""
    if isinstance(value, np.random.Generator):
        return lambda: value.bit_generator.state, partial(setattr, value.bit_generator, "state")
    for kind, getter, setter in _STATE_METHODS:
        if isinstance(value, kind):
            return getattr(value, getter), getattr(value, setter)
    return None


def _has_attribute_state(value: Any) -> bool:
    if isinstance(value, nn.Module | SimpleNamespace) or hasattr(type(value), "_state_attributes"):
        return True
    return hasattr(value, "__dict__") and not is_library_module(type(value).__module__)


def _get_attributes(owner: Any) -> dict[str, Any]:
    if names := getattr(type(owner), "_state_attributes", None):
        return {name: getattr(owner, name) for name in names}
    attributes = {k: v for k, v in vars(owner).items() if k not in _OMITTED_ATTRIBUTES}
    if isinstance(owner, nn.Module):
        return {**owner._parameters, **owner._buffers, **owner._modules, **attributes}
    return attributes


def _find_device(model: Any) -> torch.device:
    """Return the device of the first module that `model` is or holds."""
    modules = (v for v in (model, *_get_attributes(model).values()) if isinstance(v, nn.Module))
    return get_device(next(modules, nn.Module()))


def _describe_array(array: NDArray[Any]) -> str:
    return f"{array.dtype.name} {array.shape}"


def _join_path(path: str, key: Any) -> str:
    return f"{path}.{key}" if path else str(key)

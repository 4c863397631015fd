"""Read a model's state as named arrays, and create instances that have a given state.

The state is that of `get_state`, or else the numeric attributes that are reachable from the model.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from numbers import Number
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itbench.core.condition import ImageArray
from itbench.errors import InputError, ModelError
from itbench.models.adapter import compute_responses, wrap_model_errors
from itbench.models.state import State, has_state, read_state, restore_state

KeyPath = tuple[Any, ...]


class ReplicaFactory:
    """Creates instances of one model with one seed, and transfers states between them."""

    def __init__(self, create_model: Callable[[], Any], images: ImageArray) -> None:
        self._create_model, self._images = create_model, images
        self._paths: dict[str, KeyPath] = {}
        self._types: dict[str, Any] = {}
        """By name: an earlier value, whose type a newly created attribute takes."""
        self.untrained = self.create_replica()
        self.initial_state = self.read_state(self.untrained)

    def create_replica(self, state: State | None = None) -> Any:
        """Return a new instance: untrained, or with `state`."""
        model = self._create_model()
        if state is None or not has_state(model):
            compute_responses(model, self._images[:1])  # it may create its weights on first use
        if state is not None:
            self.write_state(model, state)
        return model

    def read_state(self, model: Any) -> State:
        """Return copies of the arrays, except the attributes that all instances share."""
        if has_state(model):
            return {name: np.array(array) for name, array in read_state(model).items()}
        state = {}
        for path, value in iter_attributes(model):
            if _is_numeric(value) and not self._is_shared(model, path, value):
                name = ".".join(map(str, path))
                self._paths[name], self._types[name] = path, value
                state[name] = _as_array(value).copy()
        return state

    def write_state(self, model: Any, state: State) -> None:
        """Give `model` the state. An attribute whose container it lacks is omitted."""
        if has_state(model):
            try:
                restore_state(model, state)
            except InputError as error:  # the state is the audit's, and not the user's input
                raise ModelError(f"set_state raised InputError: {error}") from error
            return
        # Selected before any is written, since one array may be a view of another.
        differing = [
            name
            for name, array in state.items()
            if not _has_value(_get_attribute(model, self._paths[name]), array)
        ]
        with wrap_model_errors("setting its attributes"):
            for name in differing:
                _set_attribute(model, self._paths[name], state[name], self._types[name])

    def _is_shared(self, model: Any, path: KeyPath, value: Any) -> bool:
        is_array = model is not self.untrained and _as_array(value).ndim > 0
        return is_array and _get_attribute(self.untrained, path) is value


def iter_attributes(
    owner: Any, path: KeyPath = (), visited: set[int] | None = None
) -> Iterator[tuple[KeyPath, Any]]:
    """Yield each object that is reachable through attributes, lists, tuples and dicts, once.

    State in closures, modules, classes or extension objects is not found.
    """
    visited = {id(owner)} if visited is None else visited
    members = _get_members(owner)
    for key, value in list(members.items() if isinstance(members, dict) else enumerate(members)):
        if isinstance(key, str | int) and id(value) not in visited:
            yield (*path, key), value
            if not isinstance(value, Number):  # equal numbers may be one object
                visited.add(id(value))
                yield from iter_attributes(value, (*path, key), visited)


def _get_members(owner: Any) -> Any:
    if isinstance(owner, list | tuple | dict):
        return owner
    is_opaque = isinstance(owner, type | ModuleType) or hasattr(type(owner), "__array__")
    return {} if is_opaque else getattr(owner, "__dict__", {})


def _get_attribute(owner: Any, path: KeyPath) -> Any:
    """Return None if there is none at `path`."""
    for key in path:
        members = _get_members(owner)
        if key not in (members if isinstance(members, dict) else range(len(members))):
            return None
        owner = members[key]
    return owner


def _set_attribute(model: Any, path: KeyPath, array: NDArray[Any], example: Any) -> None:
    """Write in place where possible, so that views and optimisers follow."""
    current = _get_attribute(model, path)
    if _is_numeric(current) and _as_array(current).shape == array.shape:
        if hasattr(current, "detach"):
            current.detach().copy_(current.new_tensor(array))
            return
        if isinstance(current, np.ndarray) and current.dtype == array.dtype:
            with suppress(ValueError):  # it is read-only
                current[...] = array
                return
    if hasattr(example, "detach"):
        value = example.new_tensor(array)
    else:
        value = type(example)(array) if isinstance(example, Number) else array.copy()  # type: ignore[call-arg]
    with suppress(TypeError, IndexError):  # the container is a tuple, or a shorter list
        _get_members(_get_attribute(model, path[:-1]))[path[-1]] = value


def _has_value(current: Any, array: NDArray[Any]) -> bool:
    return _is_numeric(current) and np.array_equal(_as_array(current), array)


def _as_array(value: Any) -> NDArray[Any]:
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def _is_numeric(value: Any) -> bool:
    if not (isinstance(value, Number) or hasattr(type(value), "__array__")):
        return False
    try:
        return _as_array(value).dtype.kind in "biuf"
    except (TypeError, ValueError, RuntimeError):  # such as a sparse or bfloat16 tensor
        return False

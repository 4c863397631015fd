"""Find the numeric attributes in which two instances of a model differ, and exchange them."""

from collections.abc import Iterator
from numbers import Number
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Attribute:
    """One instance's number, array or tensor, with the (container, key) pairs that hold it."""

    def __init__(self, value: Any) -> None:
        self.slots: list[tuple[Any, Any]] = []
        self._value, self._original = value, _as_array(value).copy()

    @property
    def size(self) -> int:
        return self._original.size

    def count_differences(self, other: "Attribute") -> int:
        """Return how many elements of `other`'s original value differ from this one's array."""
        array = _as_array(self._value)
        if array.shape != other._original.shape:
            return other.size
        return int(np.count_nonzero(array != other._original))

    def set_value(self, other: "Attribute") -> None:
        """Take `other`'s original value: in place if possible, so that views follow."""
        array, value = _as_array(self._value), other._value
        is_mutable = array.ndim and array.flags.writeable and not isinstance(self._value, list)
        if is_mutable and (array.shape, array.dtype) == (
            other._original.shape,
            other._original.dtype,
        ):
            array[...], value = other._original, self._value
        for container, key in self.slots:
            if not isinstance(container, tuple):
                container[key] = value


def find_differing_attributes(first: object, second: object) -> list[tuple[Attribute, Attribute]]:
    """Return the pairs of numeric attributes that are at the same path and differ in value.

    State in closures, modules, classes or extension objects is not found.
    """
    pairs: dict[tuple[int, int], tuple[Attribute, Attribute]] = {}
    for containers, key in _iter_numeric_slots(first, second, set()):
        one, other = (container[key] for container in containers)
        if (identities := (id(one), id(other))) not in pairs:
            if one is other or np.array_equal(_as_array(one), _as_array(other)):
                continue
            pairs[identities] = Attribute(one), Attribute(other)
        for attribute, container in zip(pairs[identities], containers, strict=True):
            attribute.slots.append((container, key))
    return list(pairs.values())


def _as_array(value: Any) -> NDArray[Any]:
    """Return an array that shares the memory of an array or a CPU tensor."""
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def _iter_numeric_slots(
    first: Any, second: Any, visited: set[int]
) -> Iterator[tuple[tuple[Any, Any], Any]]:
    if first is second or id(first) in visited or type(first) is not type(second):
        return
    visited.add(id(first))
    keys: list[Any]
    if isinstance(first, list | tuple):
        keys = list(range(len(first))) if len(first) == len(second) else []
    elif isinstance(first, dict):
        keys = [key for key in first if key in second]
    else:
        if hasattr(first, "__dict__") and not isinstance(first, type | ModuleType):
            yield from _iter_numeric_slots(vars(first), vars(second), visited)
        return
    for key in keys:
        one, other = first[key], second[key]
        if one is not other and _is_numeric(other) and (one is None or _is_numeric(one)):
            yield (first, second), key
        else:
            yield from _iter_numeric_slots(one, other, visited)


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, float) for item in value)
    if not (isinstance(value, Number) or hasattr(value, "__array__")):
        return False
    try:
        return _as_array(value).dtype.kind in "biuf"
    except (TypeError, ValueError, RuntimeError):  # such as a sparse or bfloat16 tensor
        return False

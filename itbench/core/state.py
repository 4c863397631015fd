"""A learner's state: named arrays, from `get_state` and for `set_state`."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itbench.errors import InputError

State = Mapping[str, NDArray[Any]]
Ranges = Mapping[str, tuple[float, float]]


def validate_state(
    state: State, template: State, ranges: Ranges | None = None
) -> dict[str, NDArray[Any]]:
    """Return a copy of a state that may come from a damaged file, for a model's `set_state`.

    Parameters
    ----------
    state : Mapping[str, NDArray]
        The argument of `set_state`.
    template : Mapping[str, NDArray]
        Arrays with the expected names, shapes and types. Text may have any length. An array of
        `state` must be finite if its template is.
    ranges : Mapping[str, tuple[float, float]], optional
        The lowest and highest permitted value, by name.

    Returns
    -------
    dict[str, NDArray]
        C-contiguous copies.

    Raises
    ------
    InputError
        Naming the first array that is missing, unexpected or invalid. It is a `ValueError`.

    Examples
    --------
    >>> import numpy
    >>> validate_state({"weights": numpy.zeros(3)}, {"weights": numpy.zeros(2)})
    Traceback (most recent call last):
    itbench_stimuli.errors.InputError: The state array 'weights' has shape (3,), not (2,).
    """
    faults = {name: "is missing" for name in template if name not in state}
    for name in state:
        faults[name] = (
            _find_fault(np.asarray(state[name]), template[name], (ranges or {}).get(name))
            if name in template
            else "is not one of this model's"
        )
    for name, fault in faults.items():
        if fault:
            raise InputError(f"The state array '{name}' {fault}.")
    return {name: np.array(state[name], order="C") for name in template}


def _find_fault(
    array: NDArray[Any], expected: NDArray[Any], limits: tuple[float, float] | None
) -> str:
    if array.dtype != expected.dtype and not array.dtype.kind == expected.dtype.kind == "U":
        return f"has type {array.dtype}, not {expected.dtype}"
    if array.shape != expected.shape:
        return f"has shape {array.shape}, not {expected.shape}"
    if array.dtype.kind == "f" and not np.isfinite(array).all() and np.isfinite(expected).all():
        return "has NaN or infinite values"
    if limits and ((array < limits[0]) | (array > limits[1])).any():
        return f"has values outside {limits[0]:g} to {limits[1]:g}"
    return ""


class Stateful:
    """A base class that derives `get_state` and `set_state` from a list of attributes.

    Each attribute is a number or an array whose shape and type do not change in training. A path
    such as "layers.0.weights" names an attribute of an attribute, or of a list's item.

    Attributes
    ----------
    state_attributes : Sequence[str]
        Everything that `train` changes.
    state_constants : Sequence[str]
        Attributes such as random wiring, which must be equal in the state and the instance.
    state_ranges : Mapping[str, tuple[float, float]]
        The lowest and highest permitted value of an attribute.

    Examples
    --------
    >>> import numpy
    >>> class Learner(Stateful):
    ...     state_attributes = ("weights", "step_count")
    ...     def __init__(self):
    ...         self.weights, self.step_count = numpy.zeros(2), 0
    >>> Learner().get_state()
    {'weights': array([0., 0.]), 'step_count': array(0)}
    """

    state_attributes: Sequence[str] = ()
    state_constants: Sequence[str] = ()
    state_ranges: Ranges = MappingProxyType({})

    def get_state(self) -> dict[str, NDArray[Any]]:
        """Return copies of the attributes, by path."""
        paths = (*self.state_attributes, *self.state_constants)
        return {path: np.array(_get_member(self, path.split("."))) for path in paths}

    def set_state(self, state: State) -> None:
        """Restore the result of `get_state`; raise `InputError`, and change nothing, if invalid."""
        current = self.get_state()
        arrays = validate_state(state, current, self.state_ranges)
        for path in self.state_constants:
            if not np.array_equal(arrays[path], current[path]):
                raise InputError(
                    f"The state array '{path}' differs from this instance's: the state is damaged, "
                    "or is of another seed or other parameters."
                )
        for path in self.state_attributes:
            *parents, name = path.split(".")
            value = _get_member(self, [*parents, name])
            if isinstance(value, np.ndarray):
                value[...] = arrays[path]
            else:
                setattr(_get_member(self, parents), name, type(value)(arrays[path]))


def _get_member(owner: Any, names: Sequence[str]) -> Any:
    for name in names:
        owner = owner[int(name)] if name.isdigit() else getattr(owner, name)
    return owner

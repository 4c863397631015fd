"""Serialise a model from the calling program, and deserialise it in a worker."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from types import ModuleType
from typing import Any

import cloudpickle

from itbench.models.module_state import collect_module_state, restore_module_state


def serialise_model(model: object) -> bytes:
    """Pickle `model`, with the modules that a worker cannot import pickled by value."""
    with ExitStack() as stack:
        for module in _iter_unimportable_modules():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        pickled: bytes = cloudpickle.dumps((model, collect_module_state(model)))
    return pickled


def deserialise_model(pickled: bytes) -> Any:
    """Rebuild the model, and set its modules' attributes to those of the calling process."""
    model, state = cloudpickle.loads(pickled)
    restore_module_state(state)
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

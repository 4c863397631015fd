"""A model's learned state: named arrays, which are exchanged and stored without pickles."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itbench.errors import ModelError
from itbench.models.adapter import wrap_model_errors

State = dict[str, NDArray[Any]]


def has_state(model: Any) -> bool:
    return all(callable(getattr(model, name, None)) for name in ("get_state", "set_state"))


def read_state(model: Any) -> State:
    """Return the validated result of `get_state`."""
    with wrap_model_errors("get_state"):
        returned = model.get_state()
        if not isinstance(returned, Mapping):
            raise ModelError(
                f"get_state returned {type(returned).__name__}, not a dict of arrays by name."
            )
        state = {name: np.asarray(value) for name, value in returned.items()}
    for name, array in state.items():
        if not isinstance(name, str) or array.dtype.kind not in "biufcSU":
            raise ModelError(
                f"get_state returned {name!r} with dtype {array.dtype}. Each name must be a "
                "string, and each array must hold numbers or text."
            )
    return state


def restore_state(model: Any, state: State) -> None:
    """Call `set_state` with copies, which the model may keep and modify."""
    with wrap_model_errors("set_state"):
        model.set_state({name: array.copy() for name, array in state.items()})


def hash_arrays(arrays: State) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(repr((name, array.dtype.str, array.shape)).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def encode_arrays(**groups: State) -> bytes:
    """Return an uncompressed .npz file, whose arrays are named GROUP/NAME."""
    arrays = {f"{group}/{k}": v for group, members in groups.items() for k, v in members.items()}
    np.savez(stream := io.BytesIO(), allow_pickle=False, **arrays)
    return stream.getvalue()


def decode_arrays(source: bytes | Path) -> dict[str, State]:
    """Invert `encode_arrays`. The archive's CRC-32 of each array is verified."""
    groups: dict[str, State] = defaultdict(dict)
    with (
        io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream,
        np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive,
    ):
        for key in archive.files:
            group, _, name = key.partition("/")
            groups[group][name] = np.asarray(archive[key])
    return groups

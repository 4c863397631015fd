"""The file of a saved model: an .npz archive of a JSON header, its state and sample responses."""

import uuid
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from itbench.core.hashing import compute_digest
from itbench.core.pretraining import PretrainingRecord
from itbench.errors import InputError
from itbench.models.networks import TrainedNetwork
from itbench.models.state import State, decode_arrays, encode_arrays, hash_arrays

FORMAT_VERSION = 1


@dataclass(frozen=True)
class SavedHeader:
    """What creates the untrained model, and what it was trained on."""

    label: str
    name: str | None
    """Its name in the registry; None for an object of the user's own class."""
    parameters: dict[str, Any]
    """All of them, so that a later change of a default has no effect."""
    seed: int
    pretraining: PretrainingRecord
    format_version: int = FORMAT_VERSION


def require_writable(path: Path, overwrite: bool) -> None:
    """Raise `InputError` unless `path` is new, or is a saved model that may be replaced."""
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the directory {path.parent} does not exist.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Name another file, or pass --overwrite (overwrite=True).")
    if path.exists():
        try:
            read_saved_model(path)
        except InputError:
            raise InputError(f"{path} is not a saved model, so it is not replaced.") from None


def write_saved_model(path: Path, header: SavedHeader, state: State, responses: State) -> None:
    """Write the file whole or not at all."""
    header_arrays = {"json": np.array(msgspec.json.encode(header, enc_hook=str).decode())}
    partial_path = path.with_name(f".itbench-{uuid.uuid4().hex}")
    try:
        partial_path.write_bytes(encode_arrays(header=header_arrays, state=state, sample=responses))
        partial_path.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        partial_path.unlink(missing_ok=True)


def read_saved_model(path: str | PathLike[str]) -> tuple[SavedHeader, TrainedNetwork]:
    """Raise `InputError` if the file is missing, damaged, of another kind or of a later format."""
    try:
        arrays = decode_arrays(Path(path).expanduser())
        fields = msgspec.json.decode(arrays["header"]["json"].item())
        is_known_format = fields["format_version"] <= FORMAT_VERSION
        header = msgspec.convert(fields, SavedHeader) if is_known_format else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # zipfile, zlib and numpy's parser each have their own
        raise InputError(
            f"{path} is damaged, or was not written by 'itbench pretrain' or itbench.save_model "
            f"({type(error).__name__}: {error})."
        ) from error
    if header is None:
        raise InputError(f"{path} was saved by a later version of itbench. Upgrade to read it.")
    state, digest = arrays["state"], compute_digest(fields, hash_arrays(arrays["state"]))
    return header, TrainedNetwork(header.seed, header.pretraining, state, arrays["sample"], digest)

"""Read the variables of a MAT-file of any version, within the size limit."""

import io
import math
import struct
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from itbench_stimuli.formats.limits import (
    BYTES_PER_VALUE,
    convert_errors,
    count_values,
    require_readable,
)

_NUMERIC_CLASSES = {
    *("double", "single", "logical", "sparse"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}
_NUMERIC_CLASSES |= {f"complex {name}" for name in _NUMERIC_CLASSES}
_TEXT_ATTRIBUTE = b"MATLAB_int_decode"
"""Marks the integers of a version 7.3 dataset as characters, or as 1-byte logicals."""
_HEADER_BYTES = 128
_COMPRESSED_ELEMENT = 15
_CHUNK_BYTES = 2**16


class Variable(NamedTuple):
    shape: tuple[int, ...]
    matlab_class: str

    @property
    def is_numeric(self) -> bool:
        return self.matlab_class in _NUMERIC_CLASSES


class _MatFile(io.BufferedReader):
    """An open file that matio accepts as a path, and that h5py reads as a stream.

    HDF5 then calls no flock, which NFS and Lustre may refuse.
    """

    def __fspath__(self) -> str:
        return str(self.name)


def list_variables(path: Path) -> dict[str, Variable]:
    """Return each variable's shape and class, without loading its values."""
    with convert_errors(path, "a MAT-file"), _MatFile(io.FileIO(path)) as file:
        return {name: Variable(*entry) for name, entry in import_matio().whosmat(file).items()}


def load_variables(path: Path, names: Collection[str]) -> dict[str, Any]:
    """Load the variables `names`: sparse matrices as dense arrays, and tables as DataFrames."""
    from scipy import sparse

    variables = list_variables(path)
    require_readable(path, sum(math.prod(variables[name].shape) for name in names))
    with convert_errors(path, "a MAT-file"), _MatFile(io.FileIO(path)) as file:
        # The shape of a cell array, struct or object does not bound the size of its contents.
        if not all(v.is_numeric or v.matlab_class == "char" for v in variables.values()):
            _require_readable_contents(path, file)
        loaded = _load_text_cells(file, [n for n in names if variables[n].matlab_class == "cell"])
        if remaining := [name for name in names if name not in loaded]:
            loaded |= import_matio().load_from_mat(file, variable_names=remaining)
        values = {name: loaded[name] for name in names}
    return {name: v.toarray() if sparse.issparse(v) else v for name, v in values.items()}


def import_matio() -> Any:
    """Import matio, and restore the global pandas option that importing it sets."""
    with pd.option_context("future.infer_string", pd.get_option("future.infer_string")):
        import matio
    return matio


def _load_text_cells(file: _MatFile, names: list[str]) -> dict[str, Any]:
    """Load those of the cell arrays `names` that hold only text, if `file` is version 7.3.

    Each cell is an HDF5 dataset, which the low-level API reads several times faster than matio.
    """
    import h5py

    def read_text(reference: h5py.Reference) -> str:
        cell = h5py.h5r.dereference(reference, root.id)
        is_text = isinstance(cell, h5py.h5d.DatasetID) and h5py.h5a.exists(cell, _TEXT_ATTRIBUTE)
        if not is_text or (shape := cell.shape)[1:] != (1,) or cell.get_type().get_size() != 2:
            raise TypeError("not a character vector")
        code_units = np.empty(shape, "<u2")
        cell.read(h5py.h5s.ALL, h5py.h5s.ALL, code_units, h5py.h5t.STD_U16LE)
        return code_units.tobytes().decode("utf-16-le", errors="replace")

    arrays = {}
    if names and h5py.is_hdf5(file.name):
        with h5py.File(file) as root:
            for name in names:
                with suppress(TypeError):
                    arrays[name] = np.frompyfunc(read_text, 1, 1)(root[name][()].T)
    return arrays


def _require_readable_contents(path: Path, file: _MatFile) -> None:
    """Count the values of an HDF5 file; decompress the newly opened `file` in chunks otherwise."""
    import h5py

    if h5py.is_hdf5(path):
        with h5py.File(file) as root:
            require_readable(path, count_values(root))
        return
    byte_count = 0
    byte_order = "<" if file.read(_HEADER_BYTES)[-2:] == b"IM" else ">"
    while len(tag := file.read(8)) == 8:
        element_type, size = struct.unpack(f"{byte_order}II", tag)
        if element_type != _COMPRESSED_ELEMENT:
            file.seek(size, 1)
            continue
        decompressor = zlib.decompressobj()
        for offset in range(0, size, _CHUNK_BYTES):
            byte_count += len(decompressor.decompress(file.read(min(_CHUNK_BYTES, size - offset))))
            require_readable(path, byte_count // BYTES_PER_VALUE)

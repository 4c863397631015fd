"""Labelled arrays as netCDF-4 files, compressed with the standard deflate filter."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import h5py
import numpy as np
import xarray as xr
from isal import isal_zlib

_CHUNK_BYTES = 2**22
_STRUCTURAL_ATTRIBUTES = ("coordinates", "DIMENSION_LIST")


def encode_netcdf(array: xr.DataArray) -> bytes:
    """Return a file that holds this one small, named array."""
    compression = {"zlib": True, "complevel": 1, "shuffle": _is_dense(array)}
    encoding = {array.name: compression, **_get_label_encoding(array)}
    return bytes(array.drop_encoding().to_netcdf(engine="netcdf4", encoding=encoding))


def encode_large_arrays(groups: Mapping[str, xr.DataArray]) -> bytes:
    """Return a file with one named array in each group. Each dimension must have a coordinate.

    xarray writes the labels. The values are deflated by ISA-L, six times faster than by netCDF.
    """
    labels = {path: array.coords.to_dataset().drop_encoding() for path, array in groups.items()}
    encoding = {path: _get_label_encoding(array) for path, array in groups.items()}
    stream = BytesIO(xr.DataTree.from_dict(labels).to_netcdf(engine="netcdf4", encoding=encoding))
    with h5py.File(stream, "r+") as file:
        for path, array in groups.items():
            _add_variable(file[path], array)
    return stream.getvalue()


def _add_variable(group: h5py.Group, array: xr.DataArray) -> None:
    values, shuffle = array.values, _is_dense(array)
    row_count = int(np.clip(_CHUNK_BYTES // values[0].nbytes, 1, len(values)))
    chunk = np.empty((row_count, *values.shape[1:]), values.dtype)
    variable = group.create_dataset(
        array.name,
        values.shape,
        values.dtype,
        chunks=chunk.shape,
        compression="gzip",
        compression_opts=1,
        shuffle=shuffle,
    )
    variable.attrs.update(array.attrs)
    variable.attrs["coordinates"] = " ".join(str(c) for c in array.coords if c not in array.dims)
    for axis, dimension in zip(variable.dims, array.dims, strict=True):
        # A group inherits the dimensions of the root.
        axis.attach_scale((group if dimension in group else group.file)[dimension])
    for start in range(0, len(values), row_count):
        rows = values[start : start + row_count]
        chunk[: len(rows)], chunk[len(rows) :] = rows, 0  # HDF5 stores the last chunk whole
        octets = chunk.view(np.uint8).reshape(-1, values.itemsize)
        content = isal_zlib.compress((octets.T if shuffle else octets).ravel().data, 1)
        variable.id.write_direct_chunk((start, *[0] * (values.ndim - 1)), content)


def decode_large_array(content: bytes, name: str, path: str = "/") -> xr.DataArray:
    """Invert `encode_large_arrays` for one group. Other files need `xarray.load_dataarray`."""
    labels = xr.load_dataset(content, engine="netcdf4", group=path, drop_variables=name)
    with h5py.File(BytesIO(content)) as file:
        variable = file[path][name]
        values = np.empty(variable.shape, variable.dtype)
        for start in range(0, len(values), variable.chunks[0]):
            _, chunk = variable.id.read_direct_chunk((start, *[0] * (values.ndim - 1)))
            octets = np.frombuffer(isal_zlib.decompress(chunk, bufsize=_CHUNK_BYTES), np.uint8)
            rows = values[start : start + variable.chunks[0]].view(np.uint8).ravel()
            if variable.shuffle:
                for index, plane in enumerate(octets.reshape(values.itemsize, -1)):
                    rows[index :: values.itemsize] = plane[: len(rows) // values.itemsize]
            else:
                rows[:] = octets[: len(rows)]
        dims = [axis[0].name.rpartition("/")[2] for axis in variable.dims]
        attrs = {k: v for k, v in variable.attrs.items() if k not in _STRUCTURAL_ATTRIBUTES}
    return labels.assign({name: (dims, values, attrs)})[name]


def _is_dense(array: xr.DataArray) -> bool:
    """Byte shuffling helps dense values, but repeats a sparse pattern in each byte plane."""
    return bool(2 * np.count_nonzero(array.values != 0) > array.size)


def _get_label_encoding(array: xr.DataArray) -> dict[Any, dict[str, Any]]:
    text = (name for name, coord in array.coords.items() if coord.dtype.kind in "UO")
    return {name: {"dtype": "S1", "zlib": True} for name in text}

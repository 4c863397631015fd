"""Open a user's netCDF file over presentation x neuroid, lazily."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import xarray as xr

from itbench_stimuli.formats.limits import convert_errors, require_readable


@contextmanager
def open_netcdf(path: Path) -> Iterator[xr.Dataset]:
    """Create no indexes: they would be loaded on opening, before the size check."""
    with convert_errors(path, "netCDF"):
        # HDF5 fails to open a path on a file system that refuses its flock, as NFS may.
        content = np.memmap(path, mode="r").data
        with xr.open_dataset(
            content, engine="netcdf4", decode_times=False, create_default_indexes=False
        ) as file:
            require_readable(path, max(file.sizes.values(), default=0))
            yield file


def get_variables_along(file: xr.Dataset, dimension: str) -> dict[str, xr.Variable]:
    """Return the coordinates and variables whose only dimension is `dimension`."""
    return {str(name): v for name, v in file.variables.items() if v.dims == (dimension,)}

"""Guard the reading of a user's file: limit its size, and convert its parser's errors."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from itbench_stimuli.errors import InputError, StimulusError

MAX_VALUES = 400_000_000
BYTES_PER_VALUE = 8
"""Converts `MAX_VALUES` to a limit on decompressed bytes."""


@contextmanager
def convert_errors(path: Path, format_name: str) -> Iterator[None]:
    """Parsers raise many exception types on a damaged file, and warn of unrelated objects."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise StimulusError(f"Cannot read {path} as {format_name}: {str(error)[-300:]}") from error


def require_readable(origin: Path | str, value_count: int) -> None:
    """Raise `StimulusError` if `value_count` exceeds `MAX_VALUES`. Call it before allocating."""
    if value_count > MAX_VALUES:
        raise StimulusError(
            f"{origin} needs {value_count:,} values, over the limit of {MAX_VALUES:,}. "
            "Keep a fixed sample of its units."
        )


def count_values(group: Any, max_rank: int = 32) -> int:
    """Count the values in the datasets of at most `max_rank` dimensions below an HDF5 `group`.

    A value that is wider than `BYTES_PER_VALUE`, such as a long string, counts as several.
    """
    import h5py

    counts = []

    def add_dataset(name: bytes) -> None:
        # The low-level API is faster: a MAT-file has a dataset for each cell of a cell array.
        node = h5py.h5o.open(group.id, name)
        if isinstance(node, h5py.h5d.DatasetID) and len(shape := node.shape or ()) <= max_rank:
            width = math.ceil(node.get_type().get_size() / BYTES_PER_VALUE)
            counts.append(math.prod(shape) * width)

    h5py.h5o.visit(group.id, add_dataset)
    return sum(counts)

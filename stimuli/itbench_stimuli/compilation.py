"""Compile numba kernels, with a disk cache where a cache directory is writable."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def make_kernel_decorator(*dependencies: str, **options: Any) -> Callable[[Kernel], Kernel]:
    """Return a decorator that applies `numba.njit` with `options` and `cache=True`.

    If numba finds no writable cache directory (`NUMBA_CACHE_DIR`, the module's `__pycache__`
    or the user's cache directory), each process compiles the kernel in memory. A shared
    temporary directory is not used, because numba unpickles its cache files.

    numba invalidates a cached kernel only when its own file changes. `dependencies` are the other
    source files whose intrinsics, constants or options are compiled into the kernels.
    """
    sources = b"".join(Path(file).read_bytes() for file in (__file__, *dependencies))
    suffix = hashlib.sha256(sources).hexdigest()[:8]

    def compile_kernel(kernel: Kernel) -> Kernel:
        kernel.__qualname__ += f"_{suffix}"  # numba names its cache files after this
        try:
            return cast(Kernel, numba.njit(cache=True, **options)(kernel))
        except RuntimeError:  # numba's error when no cache directory is writable
            return cast(Kernel, numba.njit(**options)(kernel))

    return compile_kernel

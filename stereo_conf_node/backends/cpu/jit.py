"""How the CPU kernels are compiled."""

import zlib
from pathlib import Path
from typing import Any, Callable

import numba

_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
_DIGEST = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))

# Kernels allocate nothing, so arrays need no reference counts.
_OPTIONS = dict(nogil=True, error_model="numpy", _nrt=False)


def kernel(function: Callable[..., Any]) -> Any:
    """A cached entry point that releases the GIL."""
    # Numba's cache watches only the function's own file, but its key includes this name.
    function.__qualname__ += f"_{_DIGEST:08x}"
    return numba.njit(cache=True, **_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A part of a kernel."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)

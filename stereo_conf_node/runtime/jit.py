"""How Numba kernels are compiled."""

import functools
import inspect
import zlib
from pathlib import Path
from typing import Any, Callable

import numba

_PACKAGE = Path(__file__).parents[1]
# Kernels allocate nothing, so arrays need no reference counts.
_OPTIONS = dict(nogil=True, error_model="numpy", _nrt=False)


def kernel(function: Callable[..., Any]) -> Any:
    """A cached entry point that releases the GIL."""
    # Numba's cache watches only the function's own file, but its key includes this name.
    subpackage = Path(inspect.getfile(function)).relative_to(_PACKAGE).parts[0]
    function.__qualname__ += f"_{_digest(subpackage):08x}"
    return numba.njit(cache=True, **_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A part of a kernel."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


@functools.lru_cache(maxsize=None)
def _digest(subpackage: str) -> int:
    return zlib.crc32(b"".join(map(Path.read_bytes, sorted((_PACKAGE / subpackage).rglob("*.py")))))

"""How Numba kernels are compiled and cached."""

import functools
import inspect
import logging
import zlib
from pathlib import Path
from typing import Any, Callable

import numba
from numba.core.caching import FunctionCache

from ..errors import in_a_line

_PACKAGE = Path(__file__).parents[1]
# Kernels allocate nothing, so arrays need no reference counts.
_OPTIONS = dict(nogil=True, error_model="numpy", _nrt=False)
_log = logging.getLogger(__name__)


def kernel(function: Callable[..., Any]) -> Any:
    """A cached entry point that releases the GIL."""
    return cached(function, **_OPTIONS)


def inline(function: Callable[..., Any]) -> Any:
    """A part of a kernel."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def cached(function: Callable[..., Any], **options: Any) -> Any:
    """As numba.njit(cache=True), except that no fault of the cache stops the program."""
    # Numba's cache watches only the function's own file, but its key includes this name.
    subpackage = Path(inspect.getfile(function)).relative_to(_PACKAGE).parts[0]
    function.__qualname__ += f"_{_digest(subpackage):08x}"
    compiled = numba.njit(**options)(function)
    try:
        compiled._cache = _ForgivingCache(function)
    except RuntimeError:
        _warn_once("neither the installation nor the home folder is writable")
    return compiled


class _ForgivingCache(FunctionCache):
    """A power cut leaves files empty or cut short, and a disk may be full."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            self._try_writing(self.flush)
            compiled = None
        if compiled is None:
            _announce_once()
        return compiled

    def save_overload(self, signature: Any, result: Any) -> None:
        self._try_writing(super().save_overload, signature, result)

    def _try_writing(self, write: Callable[..., None], *arguments: Any) -> None:
        try:
            write(*arguments)
        except OSError as error:
            self.disable()
            _warn_once(error.strerror or in_a_line(error))


@functools.lru_cache(maxsize=None)
def _announce_once() -> None:
    _log.warning("compiling the CPU kernels, which can take a minute; later starts reuse them")


@functools.lru_cache(maxsize=None)
def _warn_once(cause: str) -> None:
    _log.warning(
        "the CPU kernels cannot be cached (%s), so every start compiles them: "
        "set NUMBA_CACHE_DIR to a writable folder",
        cause,
    )


@functools.lru_cache(maxsize=None)
def _digest(subpackage: str) -> int:
    return zlib.crc32(b"".join(map(Path.read_bytes, sorted((_PACKAGE / subpackage).rglob("*.py")))))

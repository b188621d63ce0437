"""Turns what CuPy and CUDA raise into errors that name the fix."""

import contextlib
from typing import Any, Iterator

from ...errors import BackendError, in_a_line

_OUT_OF_MEMORY = 2  # the status, in both the driver's API and the runtime's
_LONGEST_QUOTE = 300  # characters


def import_cupy() -> Any:
    try:
        import cupy
    except Exception as error:  # a broken installation can raise anything
        fix = "install the CuPy build for this CUDA version"
        cause = _quote(error)
        if "cannot open shared object" in cause:
            fix = f"run a container with `--runtime nvidia`; otherwise {fix}"
        raise BackendError(f"CUDA cannot start ({cause}): {fix}") from error
    return cupy


@contextlib.contextmanager
def explained(failure: str, fix: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise explanation(error, failure, fix) from error


def explanation(error: BaseException, failure: str, fix: str) -> BackendError:
    if isinstance(error, MemoryError) or getattr(error, "status", None) == _OUT_OF_MEMORY:
        return BackendError(
            f"{failure}, for lack of memory: stop other programs that use the GPU (on a "
            "Jetson, any that use much memory), or lower the resolution or num_disparities"
        )
    return BackendError(f"{failure} ({_quote(error)}): {fix}")


def _quote(error: BaseException) -> str:
    """CuPy wraps an error in paragraphs of advice, so this is the error at the bottom."""
    while error.__cause__:
        error = error.__cause__
    return in_a_line(error)[:_LONGEST_QUOTE]

"""The two implementations of the per-pixel stages, which give the same bytes."""

import importlib
import logging

from ..errors import BackendError
from .engine import Engine, Program

_log = logging.getLogger(__name__)


def start_engine(backend: str, program: Program, threads: int) -> Engine:
    """Start "cuda" or "cpu", or for "auto" the first of them that works."""
    if backend != "auto":
        return _start(backend, program, threads)
    try:
        engine = _start("cuda", program, threads)
    except BackendError as no_cuda:
        try:
            engine = _start("cpu", program, threads)
        except BackendError as no_cpu:
            raise BackendError(f"{no_cuda}; and {no_cpu}") from no_cpu
        engine.description += f", because {no_cuda}"
    _log.info("matching on %s", engine.description)
    return engine


def require_numba() -> None:
    try:
        importlib.import_module("numba")
    except ImportError as error:
        raise BackendError(f"the CPU back end cannot start ({error}): pip install numba") from error


def _start(backend: str, program: Program, threads: int) -> Engine:
    if backend == "cuda":
        from .cuda.device import CupyDevice
        from .cuda.engine import CudaEngine

        return CudaEngine(program, CupyDevice())
    require_numba()
    from .cpu.engine import CpuEngine

    return CpuEngine(program, threads)

"""Everything that only CuPy can do. The tests put an emulator behind the same methods."""

import contextlib
import logging
import os
import re
from typing import Any, Callable, Dict, Iterator, List, Mapping, Sequence, Tuple

import numpy as np

from ...errors import BackendError, in_a_line
from .pinned import PinnedBuffers

Buffer = Any  # bytes in the GPU's memory
Launcher = Callable[[Tuple[int, ...], Tuple[int, ...], Tuple[Any, ...]], None]
NVRTC_OPTIONS = ("--std=c++14",)

_OUT_OF_MEMORY = 2  # the status, in both the driver's API and the runtime's
_FIRST_COHERENT_TEGRA = (7, 2)  # Xavier
_NO_DISK_CACHE = "CUPY_CACHE_IN_MEMORY"
_LONGEST_QUOTE = 300  # characters
_log = logging.getLogger(__name__)


def kernel_names(source: str) -> Sequence[str]:
    return re.findall(r"^KERNEL\([^)]*\)\s+(\w+)", source, re.MULTILINE)


def caches_pinned_memory(properties: Mapping[str, Any]) -> bool:
    """Older Tegras do not, which makes it about seven times slower for their CPU to read."""
    capability = properties["major"], properties["minor"]
    return not properties["integrated"] or capability >= _FIRST_COHERENT_TEGRA


class CupyDevice:
    """One GPU and a stream of its own. Inside `working`, work is queued until `wait`."""

    def __init__(self) -> None:
        self._cupy = cupy = _import_cupy()
        self._process = os.getpid()
        with _explained("CUDA cannot start", "it needs an NVIDIA GPU and its driver"):
            self._gpu = cupy.cuda.Device(cupy.cuda.runtime.getDevice())
            properties = cupy.cuda.runtime.getDeviceProperties(self._gpu.id)
            cupy.cuda.runtime.free(0)  # makes the context, which is what needs much memory
            self._stream = cupy.cuda.Stream(non_blocking=True)
            # Waiting on the stream itself would keep a core spinning.
            self._finished = cupy.cuda.Event(block=True, disable_timing=True)
        self.name = properties["name"].decode()
        self.multiprocessors: int = properties["multiProcessorCount"]
        self._pinned = PinnedBuffers(self.pinned) if caches_pinned_memory(properties) else None
        self._in_flight: List[np.ndarray] = []  # host arrays that a queued copy still needs
        self._downloads: List[Tuple[Buffer, np.ndarray]] = []

    def compile(self, source: str) -> Dict[str, Launcher]:
        kernels = {n: self._cupy.RawKernel(source, n, NVRTC_OPTIONS) for n in kernel_names(source)}
        fix = "install the CUDA toolkit that this CuPy was built for"
        with _explained("the CUDA kernels do not compile", fix):
            try:
                _compile(kernels)
            except OSError as error:
                _log.warning(
                    "CuPy's kernel cache cannot be used (%s), so every start compiles again: "
                    "set CUPY_CACHE_DIR to a writable folder",
                    in_a_line(error),
                )
                os.environ[_NO_DISK_CACHE] = "1"
                _compile(kernels)
        return kernels

    @contextlib.contextmanager
    def working(self, task: str) -> Iterator[None]:
        """Directs this thread's calls to our stream, and explains what CUDA raises."""
        if os.getpid() != self._process:
            raise BackendError(
                "CUDA does not survive fork: make the first Matcher in the child process, "
                "or use multiprocessing's 'spawn' start method"
            )
        cuda = self._cupy.cuda
        faults = (MemoryError, cuda.runtime.CUDARuntimeError, cuda.driver.CUDADriverError)
        fix = "restart the program, and run `stereo-conf doctor` if it happens again"
        try:
            with _explained(f"CUDA failed while {task}", fix, faults), self._gpu, self._stream:
                yield
        finally:
            self._downloads.clear()
            if self._in_flight:
                with contextlib.suppress(*faults):  # the first error is the one to report
                    self.wait()

    def allocate(self, size: int) -> Buffer:
        # Not from CuPy's pool, which would keep the buffers of every size that it has seen.
        cuda = self._cupy.cuda
        return self._cupy.ndarray((size,), np.uint8, cuda.MemoryPointer(cuda.Memory(size), 0))

    def pinned(self, size: int) -> np.ndarray:
        """Page-locked host bytes, which return to the system with the array."""
        cuda = self._cupy.cuda
        return np.frombuffer(cuda.PinnedMemoryPointer(cuda.PinnedMemory(size), 0), np.uint8, size)

    def upload(self, buffer: Buffer, host: np.ndarray) -> None:
        self._in_flight.append(host)
        buffer.data.copy_from_host_async(host.ctypes.data, host.nbytes, self._stream)

    def download(self, buffer: Buffer, shape: Tuple[int, ...], dtype: Any) -> np.ndarray:
        """A new array, which `wait` fills from the front of `buffer` as it is then."""
        memory = self._pinned.lend(buffer) if self._pinned else None
        host = np.ndarray(shape, dtype, memory)
        if host.size:
            self._downloads.append((buffer, host))
        return host

    def wait(self) -> None:
        # Only now, as a copy to pageable memory would hold up the launches after it.
        downloads, self._downloads = self._downloads, []
        for buffer, host in downloads:
            self._in_flight.append(host)
            buffer.data.copy_to_host_async(host.ctypes.data, host.nbytes, self._stream)
        self._finished.record(self._stream)
        self._finished.synchronize()
        self._in_flight.clear()


def _import_cupy() -> Any:
    try:
        import cupy
    except Exception as error:  # a broken installation can raise anything
        fix = "install the CuPy build for this CUDA version"
        cause = _quote(error)
        if "cannot open shared object" in cause:
            fix = f"run a container with `--runtime nvidia`; otherwise {fix}"
        raise BackendError(f"CUDA cannot start ({cause}): {fix}") from error
    return cupy


def _compile(kernels: Mapping[str, Any]) -> None:
    for kernel in kernels.values():
        kernel.compile()


@contextlib.contextmanager
def _explained(failure: str, fix: str, kinds: Any = Exception) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        if isinstance(error, MemoryError) or getattr(error, "status", None) == _OUT_OF_MEMORY:
            raise BackendError(
                f"{failure}, for lack of memory: stop other programs that use the GPU (on a "
                "Jetson, any that use much memory), or lower the resolution or num_disparities"
            ) from error
        raise BackendError(f"{failure} ({_quote(error)}): {fix}") from error


def _quote(error: BaseException) -> str:
    """CuPy wraps an error in paragraphs of advice, so this is the error at the bottom."""
    while error.__cause__:
        error = error.__cause__
    return in_a_line(error)[:_LONGEST_QUOTE]

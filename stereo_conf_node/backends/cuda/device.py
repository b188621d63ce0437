"""One GPU, through CuPy. The tests put an emulator behind the same methods."""

import contextlib
import logging
import os
import threading
from typing import Any, Callable, Dict, Iterable, Iterator, List, Mapping, Sequence, Tuple

import numpy as np

from ...errors import BackendError, InputError, in_a_line
from .driver import GraphDriver
from .faults import explained, explanation, import_cupy
from .graph import Launch, Node
from .interop import GpuImage
from .pinned import PinnedBuffers

Buffer = Any  # bytes in the GPU's memory
NVRTC_OPTIONS = ("--std=c++14",)

_FIRST_COHERENT_TEGRA = (7, 2)  # Xavier
_NO_DISK_CACHE = "CUPY_CACHE_IN_MEMORY"
_SLOWEST_CACHED_START = 1.0  # seconds; CuPy does not tell whether its cache had the kernels
_log = logging.getLogger(__name__)


def caches_pinned_memory(properties: Mapping[str, Any]) -> bool:
    """Older Tegras do not, which makes it about seven times slower for their CPU to read."""
    capability = properties["major"], properties["minor"]
    return not properties["integrated"] or capability >= _FIRST_COHERENT_TEGRA


class CupyDevice:
    """One GPU and a stream of its own. Inside `working`, work is queued until `wait`."""

    def __init__(self) -> None:
        self._cupy = import_cupy()
        self._cuda = cuda = self._cupy.cuda
        self._process = os.getpid()
        with explained("CUDA cannot start", "it needs an NVIDIA GPU and its driver"):
            self._gpu = cuda.Device(cuda.runtime.getDevice())
            properties = cuda.runtime.getDeviceProperties(self._gpu.id)
            cuda.runtime.free(0)  # makes the context, which is what needs much memory
            self._stream = cuda.Stream(non_blocking=True)
            # Waiting on the stream itself would keep a core spinning.
            self._finished = cuda.Event(block=True, disable_timing=True)
            self._handed_over = cuda.Event(disable_timing=True)
            self._driver = GraphDriver(cuda.driver.CUDADriverError)
        self.name = properties["name"].decode()
        self.multiprocessors: int = properties["multiProcessorCount"]
        self._faults = (MemoryError, cuda.runtime.CUDARuntimeError, cuda.driver.CUDADriverError)
        self._kernels: Dict[str, Any] = {}
        self._pinned = PinnedBuffers(self.pinned) if caches_pinned_memory(properties) else None
        self._in_flight: List[Any] = []  # arrays that queued work still needs

    def compile(self, modules: Mapping[str, Iterable[str]]) -> None:
        """From each source, the kernels with those names."""
        self._kernels = {
            name: self._cupy.RawKernel(source, name, NVRTC_OPTIONS)
            for source, names in modules.items()
            for name in names
        }
        fix = "install the CUDA toolkit that this CuPy was built for"
        with explained("the CUDA kernels do not compile", fix):
            try:
                self._compile()
            except OSError as error:
                _log.warning(
                    "CuPy's kernel cache cannot be used (%s), so every start compiles again: "
                    "set CUPY_CACHE_DIR to a writable folder",
                    in_a_line(error),
                )
                os.environ[_NO_DISK_CACHE] = "1"
                self._compile()

    @contextlib.contextmanager
    def working(self, task: str) -> Iterator[None]:
        """Directs this thread's calls to our GPU, and explains what CUDA raises."""
        if os.getpid() != self._process:
            raise BackendError(
                "CUDA does not survive fork: make the first Matcher in the child process, "
                "or use multiprocessing's 'spawn' start method"
            )
        try:
            with self._gpu:
                yield
        except self._faults as error:
            fix = "restart the program, and run `stereo-conf doctor` if it happens again"
            raise explanation(error, f"CUDA failed while {task}", fix) from error
        finally:
            if self._in_flight:
                with contextlib.suppress(*self._faults):  # the first error is the one to report
                    self.wait()

    def allocate(self, size: int) -> Buffer:
        # Not from CuPy's pool, which would keep the buffers of every size that it has seen.
        memory = self._cuda.MemoryPointer(self._cuda.Memory(size), 0)
        return self._cupy.ndarray((size,), np.uint8, memory)

    def pinned(self, size: int) -> np.ndarray:
        """Page-locked host bytes, which return to the system with the array."""
        memory = self._cuda.PinnedMemoryPointer(self._cuda.PinnedMemory(size), 0)
        return np.frombuffer(memory, np.uint8, size)

    def launch(self, launch: Launch, stream: Any = None) -> None:
        with stream or self._stream:
            self._kernels[launch.kernel](launch.grid, launch.block, launch.arguments)

    def capture(self, nodes: Sequence[Node]) -> Callable[[], None]:
        """Returns what launches all the nodes as one graph. They must be kept alive with it."""
        cuda, branches = self._cuda, max(node.branch for node in nodes)
        trunk, sides = self._stream, [cuda.Stream(non_blocking=True) for _ in range(branches)]
        start, *finished = (cuda.Event(disable_timing=True) for _ in range(1 + len(nodes)))

        def queue_work() -> None:
            start.record(trunk)
            for side in sides:
                side.wait_event(start)
            last_events = {}
            for node, event in zip(nodes, finished):
                stream = [trunk, *sides][node.branch]
                for earlier in node.after:
                    stream.wait_event(finished[earlier])
                self.launch(node.launch, stream)
                event.record(stream)
                last_events[node.branch] = event
            for branch in range(1, branches + 1):
                trunk.wait_event(last_events[branch])

        return self._driver.capture(trunk.ptr, queue_work)

    def upload(self, buffer: Buffer, host: np.ndarray) -> None:
        self._in_flight.append(host)
        buffer.data.copy_from_host_async(host.ctypes.data, host.nbytes, self._stream)

    def download(self, buffer: Buffer, shape: Tuple[int, ...], dtype: Any) -> np.ndarray:
        """A new array, which after `wait` holds the front of `buffer`."""
        host = np.ndarray(shape, dtype, self._pinned.lend(buffer) if self._pinned else None)
        self._in_flight.append(host)
        buffer.data.copy_to_host_async(host.ctypes.data, host.nbytes, self._stream)
        return host

    def duplicate(self, buffer: Buffer, shape: Tuple[int, ...], dtype: Any) -> Any:
        """As `download`, but to a CuPy array from the caller's memory pool."""
        array = self._cupy.empty(shape, dtype)
        self._in_flight.append(array)
        # The pool may hand out memory that the caller's queued work is still reading.
        self._follow(self._cuda.get_current_stream().ptr)
        runtime, pointers = self._cuda.runtime, (array.data.ptr, buffer.data.ptr)
        runtime.memcpyAsync(*pointers, array.nbytes, runtime.memcpyDeviceToDevice, self._stream.ptr)
        return array

    def to_cupy(self, host: np.ndarray) -> Any:
        array = self._cupy.empty(host.shape, host.dtype)
        self._follow(self._cuda.get_current_stream().ptr)
        self.upload(array, host)
        self.wait()
        return array

    def borrow(self, image: GpuImage) -> np.uintp:
        """Its address for a kernel, which will run once the owner has finished writing it."""
        owner = self._cuda.runtime.pointerGetAttributes(image.pointer).device
        if owner != self._gpu.id:
            raise InputError(
                f"an image is on GPU {owner}, and the matcher on GPU {self._gpu.id}: "
                f"make the Matcher inside `with cupy.cuda.Device({owner})`"
            )
        self._in_flight.append(image)
        if image.stream:
            self._follow(image.stream)
        return np.uintp(image.pointer)

    def wait(self) -> None:
        self._finished.record(self._stream)
        self._finished.synchronize()
        self._in_flight.clear()

    def _follow(self, stream: int) -> None:
        """Our later work waits for all that this other stream holds now. The host does not."""
        self._cuda.runtime.eventRecord(self._handed_over.ptr, stream)
        self._stream.wait_event(self._handed_over)

    def _compile(self) -> None:
        news = "compiling the CUDA kernels; later starts reuse them"
        announcement = threading.Timer(_SLOWEST_CACHED_START, _log.warning, [news])
        announcement.start()
        try:
            for kernel in self._kernels.values():
                kernel.compile()
        finally:
            announcement.cancel()

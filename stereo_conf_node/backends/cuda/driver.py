"""CUDA graphs through the driver's own calls, which serve every CuPy: 9.6 has none."""

import ctypes
import gc
import weakref
from typing import Any, Callable

# Other threads, such as PyTorch's, may go on allocating while this one captures.
_CAPTURE_MODE_RELAXED = 2


class GraphDriver:
    def __init__(self, error_of: Callable[[int], Exception]) -> None:
        self._library, self._error_of = ctypes.CDLL("libcuda.so.1"), error_of

    def capture(self, stream: int, queue_work: Callable[[], None]) -> Callable[[], None]:
        """Returns what queues all of that work again, in one call."""
        handle, graph, executable = ctypes.c_void_p(stream), ctypes.c_void_p(), ctypes.c_void_p()
        was_collecting = gc.isenabled()
        gc.disable()  # freeing a dead matcher's buffers would break the capture
        try:
            self._call("cuStreamBeginCapture_v2", handle, _CAPTURE_MODE_RELAXED)
            try:
                queue_work()
            finally:  # a stream that is left capturing runs nothing ever again
                status = self._library.cuStreamEndCapture(handle, ctypes.byref(graph))
            self._check(status)
            no_log = None, None, ctypes.c_size_t(0)
            self._call("cuGraphInstantiate", ctypes.byref(executable), graph, *no_log)
        finally:
            if was_collecting:
                gc.enable()
            if graph:
                self._library.cuGraphDestroy(graph)

        def launch() -> None:
            self._call("cuGraphLaunch", executable, handle)

        weakref.finalize(launch, self._library.cuGraphExecDestroy, executable).atexit = False
        return launch

    def _call(self, name: str, *arguments: Any) -> None:
        self._check(getattr(self._library, name)(*arguments))

    def _check(self, status: int) -> None:
        if status:
            raise self._error_of(status)

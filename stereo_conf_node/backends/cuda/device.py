"""Everything that only CuPy can do. The tests put an emulator behind the same methods."""

import re
from typing import Any, Callable, Dict, Sequence, Tuple

import numpy as np

from ...errors import BackendError, in_a_line

Launcher = Callable[[Tuple[int, ...], Tuple[int, ...], Tuple[Any, ...]], None]
NVRTC_OPTIONS = ("--std=c++14",)


def kernel_names(source: str) -> Sequence[str]:
    return re.findall(r"^KERNEL\(\w+\)\s+(\w+)", source, re.MULTILINE)


class CupyDevice:
    """One GPU and a stream of its own. Work is queued, and `wait` blocks until it is done."""

    def __init__(self) -> None:
        try:
            import cupy

            self._cupy, self._gpu = cupy, cupy.cuda.Device(cupy.cuda.runtime.getDevice())
            properties = cupy.cuda.runtime.getDeviceProperties(self._gpu.id)
            self._stream = cupy.cuda.Stream(non_blocking=True)
        except Exception as error:  # a missing package, driver or GPU each raise their own kind
            raise BackendError(
                f"CUDA cannot start ({_summary(error)}): it needs an NVIDIA GPU, its driver, and "
                "the CuPy build for this CUDA version"
            ) from error
        self.name = properties["name"].decode()
        self._integrated = bool(properties["integrated"])

    def compile(self, source: str) -> Dict[str, Launcher]:
        kernels = {n: self._cupy.RawKernel(source, n, NVRTC_OPTIONS) for n in kernel_names(source)}
        try:
            for kernel in kernels.values():
                kernel.compile()
        except Exception as error:
            raise BackendError(
                f"the CUDA kernels do not compile ({_summary(error)}): "
                "install the CUDA toolkit that this CuPy was built for"
            ) from error
        return {name: self._launcher(kernel) for name, kernel in kernels.items()}

    def allocate(self, sizes: Dict[str, int]) -> Dict[str, Any]:
        with self._gpu:
            # CuPy's pool would keep the buffers of every frame size that it has seen.
            self._cupy.get_default_memory_pool().free_all_blocks()
            return {name: self._cupy.empty(size, np.uint8) for name, size in sizes.items()}

    def staging(self, shape: Tuple[int, ...], dtype: Any) -> np.ndarray:
        """Page-locked host memory, from CuPy's pool."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        memory = self._cupy.cuda.alloc_pinned_memory(max(size, 1))
        return np.frombuffer(memory, np.uint8)[:size].view(dtype).reshape(shape)

    def upload(self, buffer: Any, host: np.ndarray) -> None:
        buffer.data.copy_from_host_async(host.ctypes.data, host.nbytes, self._stream)

    def download(self, buffer: Any, shape: Tuple[int, ...], dtype: Any) -> np.ndarray:
        """Start copying the front of `buffer` to a new array, which is complete after `wait`."""
        # A TX2 does not cache page-locked memory, which makes it slow for the CPU to read.
        host = np.empty(shape, dtype) if self._integrated else self.staging(shape, dtype)
        if host.size:
            buffer.data.copy_to_host_async(host.ctypes.data, host.nbytes, self._stream)
        return host

    def wait(self) -> None:
        self._stream.synchronize()

    def _launcher(self, kernel: Any) -> Launcher:
        def launch(grid: Tuple[int, ...], block: Tuple[int, ...], arguments: Any) -> None:
            with self._gpu, self._stream:
                kernel(grid, block, arguments)

        return launch


def _summary(error: Exception) -> str:
    return in_a_line(error)[:300]

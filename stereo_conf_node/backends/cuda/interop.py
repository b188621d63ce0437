"""Images that another library holds on the GPU, as `__cuda_array_interface__` describes them."""

import sys
from typing import Any, NamedTuple, Optional, Tuple

import numpy as np

from .faults import explained, import_cupy

_DEFAULT_STREAM = 1  # CUDA's handle for it


class GpuImage(NamedTuple):
    pointer: int
    shape: Tuple[int, ...]
    strides: Tuple[int, ...]  # bytes
    dtype: np.dtype
    stream: Optional[int]  # the one that may still be writing it

    def to_host(self) -> np.ndarray:
        reaches = [stride * (size - 1) for size, stride in zip(self.shape, self.strides)]
        lowest = sum(reach for reach in reaches if reach < 0)
        span = np.empty(sum(map(abs, reaches)) + self.dtype.itemsize, np.uint8)
        runtime = import_cupy().cuda.runtime
        with explained("an image cannot be read from the GPU", "pass an array that is alive"):
            if self.stream:
                runtime.streamSynchronize(self.stream)
            source = self.pointer + lowest
            runtime.memcpy(span.ctypes.data, source, span.size, runtime.memcpyDeviceToHost)
        return np.ndarray(self.shape, self.dtype, span, -lowest, self.strides)


def gpu_image(array: Any) -> GpuImage:
    interface = array.__cuda_array_interface__
    shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
    strides = interface.get("strides")
    if not strides:  # the array is contiguous
        strides = [dtype.itemsize]
        for size in reversed(shape[1:]):
            strides.insert(0, size * strides[0])
    stream = interface["stream"] if "stream" in interface else _unnamed_stream(array)
    return GpuImage(interface["data"][0], shape, tuple(strides), dtype, stream)


def _unnamed_stream(array: Any) -> int:
    """Before version 3 the interface names no stream, and PyTorch still exports version 2."""
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor):
        return torch.cuda.current_stream(array.device).cuda_stream or _DEFAULT_STREAM
    return _DEFAULT_STREAM

"""A stand-in for the GPU, not for the kernels: it runs the unmodified .cu files through g++."""

import atexit
import contextlib
import ctypes
import functools
import mmap
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from stereo_conf_node.backends.cuda.device import kernel_names

FLAGS = [
    *("-std=c++17", "-O1", "-shared", "-fPIC", "-ffp-contract=off", "-fno-strict-aliasing"),
    *("-fsanitize=bounds,alignment,integer-divide-by-zero", "-fno-sanitize-recover=all"),
]
_PAGE = mmap.PAGESIZE
_ALIGNMENT = 16


@functools.lru_cache(maxsize=None)
def build(source):
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, str(folder))
    exports = "".join(f"EXPORT({name})\n" for name in kernel_names(source))
    (folder / "kernels.cpp").write_text(source + "\n" + exports)
    header = Path(__file__).resolve().with_name("emulator.h")
    command = ["g++", *FLAGS, "-include", str(header), "kernels.cpp", "-o", "kernels.so"]
    subprocess.run(command, cwd=str(folder), check=True)
    return ctypes.CDLL(str(folder / "kernels.so"))


class Buffer:
    """Poisoned memory with a forbidden page hard against one end, and a guard band at the other."""

    def __init__(self, size, seed):
        pages = -(-size // _PAGE) + 1
        memory = np.frombuffer(mmap.mmap(-1, (pages + 2) * _PAGE), np.uint8)
        self._usable, self._poison = memory[_PAGE:-_PAGE], (0xA5, 0xFF, 0x00)[seed % 3]
        self._usable[:] = self._poison
        self._start = 0 if seed % 2 else (pages * _PAGE - size) // _ALIGNMENT * _ALIGNMENT
        self.bytes, self.nbytes = self._usable[self._start : self._start + size], size
        for page in (memory[:_PAGE], memory[-_PAGE:]):
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(page.ctypes.data), _PAGE, 0) == 0

    def guards_intact(self):
        outside = self._usable[: self._start], self._usable[self._start + self.nbytes :]
        return all((band == self._poison).all() for band in outside)


class EmulatedDevice:
    """As CupyDevice. Like a stream, it does nothing until `wait`. `seed` picks the thread order."""

    name = "emulator"

    def __init__(self, seed=0):
        self.seed, self._queue, self._downloads, self.log = seed, [], [], []
        self.multiprocessors = (2, 16, 80)[seed % 3]  # a TX2, an Orin and a desktop card

    def compile(self, source):
        library = build(source)
        return {
            name: functools.partial(self._launch, library, name) for name in kernel_names(source)
        }

    @contextlib.contextmanager
    def working(self, task):
        yield
        assert not self._queue + self._downloads, f"{task} left work in the queue"

    def allocate(self, size):
        self.log.append(("allocate", size))
        return Buffer(size, self.seed)

    def pinned(self, size):
        return np.full(size, 0x77, np.uint8)

    def upload(self, buffer, host):
        assert host.flags.c_contiguous
        self.log.append(("upload", host.nbytes))
        self._queue.append(lambda: np.copyto(buffer.bytes[: host.nbytes], _bytes(host)))

    def download(self, buffer, shape, dtype):
        host = np.empty(shape, dtype)
        _bytes(host)[:] = 0x77
        self.log.append(("download", host.nbytes))
        self._downloads.append(lambda: np.copyto(_bytes(host), buffer.bytes[: host.nbytes]))
        return host

    def wait(self):
        self.log.append(("wait",))
        self._queue, self._downloads = self._queue + self._downloads, []
        while self._queue:
            self._queue.pop(0)()

    def _launch(self, library, name, grid, block, arguments):
        self.log.append((name, grid, block))
        self._queue.append(lambda: self._run(library, name, grid, block, arguments))

    def _run(self, library, name, grid, block, arguments):
        shape = np.array([(*size, 1, 1)[:3] for size in (grid, block)], np.uint32)
        assert shape.min() > 0 and shape[0, 1:].max() <= 65535 and shape[1].prod() % 32 == 0
        is_buffer = [isinstance(argument, Buffer) for argument in arguments]
        values = [
            np.array(argument.bytes.ctypes.data if buffer else argument)
            for argument, buffer in zip(arguments, is_buffer)
        ]
        types = "".join("P" if b else value.dtype.char for value, b in zip(values, is_buffer))
        addresses = np.array([value.ctypes.data for value in values], np.uintp)
        launch = getattr(library, f"launch_{name}")
        launch.restype = ctypes.c_char_p
        problem = launch(shape.ctypes, types.encode(), addresses.ctypes, self.seed)
        assert not problem, f"{name}: {problem}"
        assert all(a.guards_intact() for a, b in zip(arguments, is_buffer) if b), f"{name} overran"


def _bytes(array):
    return array.reshape(-1).view(np.uint8)

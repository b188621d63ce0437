"""A stand-in for the GPU, not for the kernels: it runs the unmodified .cu files through g++."""

import contextlib
import ctypes
import functools
import hashlib
import mmap
import os
import random
import subprocess
from pathlib import Path

import numpy as np

FLAGS = [
    *("-std=c++17", "-O1", "-shared", "-fPIC", "-ffp-contract=off", "-fno-strict-aliasing"),
    *("-fsanitize=bounds,alignment,integer-divide-by-zero", "-fno-sanitize-recover=all"),
]
_BUILT = Path(__file__).resolve().with_name("__pycache__") / "emulator"
_PAGE = mmap.PAGESIZE
_ALIGNMENT = 16


@functools.lru_cache(maxsize=None)
def build(source, names):
    """Kept on disk, as the network takes seconds to compile, and each test process needs it."""
    exports = "".join(f"EXPORT({name})\n" for name in names)
    header = Path(__file__).with_name("emulator.h").read_text()
    program = "\n".join([header, source, exports]).encode()
    library = _BUILT / f"{hashlib.sha1(program + repr(FLAGS).encode()).hexdigest()}.so"
    if not library.exists():
        _BUILT.mkdir(parents=True, exist_ok=True)
        unfinished = library.with_suffix(f".{os.getpid()}")
        command = ["g++", *FLAGS, "-x", "c++", "-", "-o", str(unfinished)]
        subprocess.run(command, input=program, check=True)
        unfinished.replace(library)
    return ctypes.CDLL(str(library))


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
        self.seed, self._queue, self.log = seed, [], []
        self.multiprocessors = (2, 16, 80)[seed % 3]  # a TX2, an Orin and a desktop card
        self._random = random.Random(seed)

    def compile(self, modules):
        self._libraries = {
            name: build(source, tuple(names)) for source, names in modules.items() for name in names
        }

    @contextlib.contextmanager
    def working(self, task):
        yield
        assert not self._queue, f"{task} left work in the queue"

    def allocate(self, size):
        self.log.append(("allocate", size))
        return Buffer(size, self.seed)

    def pinned(self, size):
        return np.full(size, 0x77, np.uint8)

    def launch(self, launch):
        self.log.append(("launch", launch.kernel))
        self._queue.append(lambda: self._run(*launch[:4]))

    def capture(self, nodes):
        self.log.append(("capture", nodes))

        def launch():
            self.log.append(("graph", [node.launch.kernel for node in nodes]))
            self._queue.append(lambda: self._run_in_any_order(nodes))

        return launch

    def upload(self, buffer, host):
        assert host.flags.c_contiguous
        self.log.append(("upload", host.nbytes))
        self._queue.append(lambda: np.copyto(buffer.bytes[: host.nbytes], _bytes(host)))

    def download(self, buffer, shape, dtype):
        host = np.empty(shape, dtype)
        _bytes(host)[:] = 0x77
        self.log.append(("download", host.nbytes))
        self._queue.append(lambda: np.copyto(_bytes(host), buffer.bytes[: host.nbytes]))
        return host

    def borrow(self, image):
        return np.uintp(image.pointer)

    def wait(self):
        self.log.append(("wait",))
        while self._queue:
            self._queue.pop(0)()

    def _run_in_any_order(self, nodes):
        """Any that the graph allows, so that a missing edge gives wrong bytes."""
        left = dict(enumerate(nodes))
        while left:
            heads = {left[index].branch: index for index in sorted(left, reverse=True)}
            ready = [index for index in heads.values() if not set(left[index].after) & set(left)]
            self._run(*left.pop(self._random.choice(ready)).launch[:4])

    def _run(self, name, grid, block, arguments):
        shape = np.array([(*size, 1, 1)[:3] for size in (grid, block)], np.uint32)
        assert shape.min() > 0 and shape[0, 1:].max() <= 65535 and shape[1].prod() % 32 == 0
        is_buffer = [isinstance(argument, Buffer) for argument in arguments]
        values = [
            np.array(argument.bytes.ctypes.data if buffer else argument)
            for argument, buffer in zip(arguments, is_buffer)
        ]
        types = "".join("P" if b else value.dtype.char for value, b in zip(values, is_buffer))
        types = types.replace(np.dtype(np.uintp).char, "P")  # a borrowed image
        addresses = np.array([value.ctypes.data for value in values], np.uintp)
        launch = getattr(self._libraries[name], f"launch_{name}")
        launch.restype = ctypes.c_char_p
        problem = launch(shape.ctypes, types.encode(), addresses.ctypes, self.seed)
        assert not problem, f"{name}: {problem}"
        assert all(a.guards_intact() for a, b in zip(arguments, is_buffer) if b), f"{name} overran"


def _bytes(array):
    return array.reshape(-1).view(np.uint8)

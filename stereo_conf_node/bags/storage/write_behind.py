"""Keeps a growing file out of the page cache. A fresh page costs more than writing to it does."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_WINDOW_BYTES = 128 << 20  # more than is on its way to a disk that keeps up
_TAIL_BYTES = 1 << 20  # these may be written again


class WriteBehind:
    """On a thread of its own, so that the cache still absorbs what a slow disk cannot take."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        self._thread = ThreadPoolExecutor(1, "flush")
        self._job = self._thread.submit(self._release)

    def advance(self) -> None:
        if self._job.done():
            self._job = self._thread.submit(self._release)

    def close(self) -> None:
        self._thread.shutdown()
        self._file.close()

    def _release(self) -> None:
        """Starts writing the new pages, and frees those that have been written."""
        end = os.fstat(self._file.fileno()).st_size - _TAIL_BYTES
        length = min(end, _WINDOW_BYTES)
        if length > 0:
            os.posix_fadvise(self._file.fileno(), end - length, length, os.POSIX_FADV_DONTNEED)

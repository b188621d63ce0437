"""What every CPU stage needs: the program, and threads that each take a band of rows."""

import os
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Callable, List, Sequence, Tuple, TypeVar

from ..engine import Program

Band = TypeVar("Band")
Value = TypeVar("Value")
_MIN_BAND_ROWS = 24  # a band repeats six rows of its neighbours' work


class Workers:
    def __init__(self, program: Program, threads: int) -> None:
        self.program, self.threads = program, threads
        self._start_pool()

    def bands(self, rows: int) -> List[Tuple[int, int]]:
        """The first and one past the last row of each band."""
        count = max(min(self.threads, rows // _MIN_BAND_ROWS), 1)
        return [(rows * i // count, rows * (i + 1) // count) for i in range(count)]

    def each(self, work: Callable[[Band], Value], bands: Sequence[Band]) -> List[Value]:
        if len(bands) == 1:
            return [work(bands[0])]
        if self._process != os.getpid():  # a forked child inherits the pool, but not its threads
            self._start_pool()
        others = [self._pool.submit(work, band) for band in bands[1:]]
        try:
            return [work(bands[0])] + [future.result() for future in others]
        except BaseException:
            wait(others)  # or they would write into the next frame
            raise

    def _start_pool(self) -> None:
        self._pool = ThreadPoolExecutor(max(self.threads - 1, 1), "stereo_conf")
        self._process = os.getpid()

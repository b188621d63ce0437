"""What every CPU stage needs: the program, and threads that each take a band of rows."""

import os
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Callable, List, Sequence, Tuple, TypeVar

from ..engine import Program

Band = TypeVar("Band")
Value = TypeVar("Value")
_MIN_BAND_ROWS = 24  # a band repeats six rows of its neighbours' work


class Job:
    """Work on some bands. Other threads may start on all but the first, which is the caller's."""

    def __init__(self, pool: ThreadPoolExecutor, work: Callable[[Any], Any], bands: Sequence[Any]):
        self._work = work
        self._waiting = [(bands[0], Future())] + [(b, pool.submit(work, b)) for b in bands[1:]]

    def finish(self) -> List[Any]:
        """Does what no thread has started, and waits for the rest. Only once are there values."""
        values = [
            self._work(band) if future.cancel() else future.result()
            for band, future in self._waiting
        ]
        self._waiting = []
        return values

    def abandon(self) -> None:
        wait([future for _, future in self._waiting if not future.cancel()])


class Workers:
    def __init__(self, program: Program, threads: int) -> None:
        self.program, self.threads = program, threads
        self._jobs: List[Job] = []  # of this frame
        self._start_pool()

    def bands(self, rows: int, scale: int = 0, busy: float = 0.0) -> List[Tuple[int, int]]:
        """The first and one past the last row of each band.

        `busy` is the caller's other work meanwhile, as a share of the work on all these rows.
        """
        threads = max(self.threads // 2, 1) if scale else self.threads  # the full size has the rest
        count = max(min(threads, rows // _MIN_BAND_ROWS), 1)
        if count == 1:
            return [(0, rows)]
        own = max(round(rows * ((1 + busy) / count - busy)), 0)
        edges = [0] + [own + (rows - own) * i // (count - 1) for i in range(count)]
        return list(zip(edges, edges[1:]))

    def start(self, work: Callable[[Band], Any], bands: Sequence[Band]) -> Job:
        if self._process != os.getpid():  # a forked child inherits the pool, but not its threads
            self._start_pool()
        self._jobs.append(Job(self._pool, work, bands))
        return self._jobs[-1]

    def each(self, work: Callable[[Band], Value], bands: Sequence[Band]) -> List[Value]:
        return self.start(work, bands).finish()

    def finish(self) -> None:
        for job in self._jobs:
            job.finish()

    def end_frame(self) -> None:
        """After a fault, no thread may go on writing into the next frame."""
        while self._jobs:
            self._jobs[-1].abandon()
            self._jobs.pop()

    def _start_pool(self) -> None:
        self._pool = ThreadPoolExecutor(max(self.threads - 1, 1), "stereo_conf")
        self._process, self._jobs = os.getpid(), []

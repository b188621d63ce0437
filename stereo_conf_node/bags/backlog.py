"""Holds one camera's messages back until the other's arrive, however late they were recorded."""

import contextlib
import os
import tempfile
from collections import Counter, deque
from pathlib import Path
from typing import IO, Deque, Dict, Iterator, NamedTuple, Optional, Tuple

from ..stream.pairing import LEFT, RIGHT
from .storage.records import Record

_MEMORY_BYTES = 64 << 20  # a side; the rest waits on disk
_USUAL_LENGTH = 4  # messages that wait where neither side is late
_FILE_BYTES = 256 << 20  # a file is closed, and so deleted, once it has been read back
_NEAR = 20_000_000  # nanoseconds: the pairer's own queue covers a difference this small


class _Spilled(NamedTuple):
    file: IO[bytes]
    offset: int
    length: int


class _Held(NamedTuple):
    stamp: Optional[int]  # an image's; None for a calibration
    record: Record  # without its data, if that is spilled
    spilled: Optional[_Spilled]


class Backlog:
    """It only sets the pace. The node's own pairer still decides what is a pair."""

    def __init__(self, folder: Path, tolerance: int) -> None:
        self._near = max(tolerance, _NEAR)
        self._queues = {side: _Queue(folder, self._near) for side in (LEFT, RIGHT)}

    def add_info(self, side: int, record: Record) -> None:
        self._queues[side].push(None, record)

    def add_image(self, side: int, stamp: int, record: Record) -> Iterator[Tuple[int, Record]]:
        """If the other side has an image near this one, gives all up to those two, by side."""
        self._queues[side].push(stamp, record)
        other = RIGHT if side == LEFT else LEFT
        count = self._queues[other].count_through(stamp)
        return self._released({side: len(self._queues[side]), other: count} if count else {})

    def rest(self) -> Iterator[Tuple[int, Record]]:
        return self._released({side: len(queue) for side, queue in self._queues.items()})

    def close(self) -> None:
        for queue in self._queues.values():
            queue.close()

    def _released(self, counts: Dict[int, int]) -> Iterator[Tuple[int, Record]]:
        """By stamp, with each side in its recorded order."""
        while any(counts.values()):
            sides = [side for side, count in counts.items() if count]
            side = min(sides, key=lambda side: self._queues[side].next_stamp())
            counts[side] -= 1
            yield side, self._queues[side].pop()


class _Queue:
    def __init__(self, folder: Path, near: int) -> None:
        self._folder, self._near = folder, near
        self._held: Deque[_Held] = deque()
        self._periods: Counter = Counter()  # how many images lie in each stretch of `near`
        self._memory = 0
        self._files: Deque[IO[bytes]] = deque()

    def __len__(self) -> int:
        return len(self._held)

    def push(self, stamp: Optional[int], record: Record) -> None:
        if stamp is not None:
            self._periods[stamp // self._near] += 1
        if self._memory < _MEMORY_BYTES:
            self._memory += len(record.data)
            if len(self._held) > _USUAL_LENGTH:  # or each would keep its whole chunk in memory
                record = record._replace(data=bytes(record.data))
            self._held.append(_Held(stamp, record, None))
        else:
            self._held.append(_Held(stamp, record._replace(data=b""), self._spill(record)))

    def pop(self) -> Record:
        stamp, record, spilled = self._held.popleft()
        if stamp is not None:
            self._periods[stamp // self._near] -= 1
            if not self._periods[stamp // self._near]:
                del self._periods[stamp // self._near]
        self._memory -= len(record.data)
        if not spilled:
            return record
        while self._files[0] is not spilled.file:
            self._files.popleft().close()
        return record._replace(data=os.pread(spilled.file.fileno(), spilled.length, spilled.offset))

    def next_stamp(self) -> int:
        """A calibration counts as earlier than any image."""
        stamp = self._held[0].stamp
        return -1 if stamp is None else stamp

    def count_through(self, stamp: int) -> int:
        """How many messages lead up to and include the image nearest to this stamp; 0 for none."""
        period = stamp // self._near
        if not any(period + step in self._periods for step in (-1, 0, 1)):
            return 0
        count, nearest = 0, self._near + 1
        for place, held in enumerate(self._held, 1):
            if held.stamp is None:
                continue
            if abs(held.stamp - stamp) < nearest:
                count, nearest = place, abs(held.stamp - stamp)
            elif count:
                break
        return count

    def close(self) -> None:
        for file in self._files:
            with contextlib.suppress(OSError):  # a full disk has been reported already
                file.close()

    def _spill(self, record: Record) -> _Spilled:
        if not self._files or self._files[-1].tell() > _FILE_BYTES:
            self._files.append(tempfile.TemporaryFile(dir=self._folder))  # noqa: SIM115
        file = self._files[-1]
        offset = file.tell()
        file.write(record.data)
        file.flush()
        return _Spilled(file, offset, len(record.data))

"""What every storage format holds."""

import heapq
import itertools
from typing import Any, Callable, Iterable, Iterator, List, NamedTuple, Sequence, Tuple, Union

import numpy as np

Bytes = Union[bytes, memoryview]
Report = Callable[[str], None]  # told what is wrong with a file, as words to follow its name
_SORTED_BYTES = 64 << 20  # the most that is held to put messages in order


class Definition(NamedTuple):
    name: str = ""  # the type's own, or for a service's events the service's
    encoding: str = ""  # ros2msg, ros2idl or ros1msg
    text: str = ""


class Channel(NamedTuple):
    topic: str
    type_name: str
    serialization: str = "cdr"
    qos: str = ""  # the offered profiles, in YAML
    type_hash: str = ""
    definition: Definition = Definition()


LOST = Channel("", "", "")  # stands in where a message's own was destroyed


class Record(NamedTuple):
    channel: Channel
    time: int  # of recording, in nanoseconds
    data: Bytes


class Outgoing(NamedTuple):
    """A message to write. It is in pieces, so that its pixels need not be copied."""

    channel_id: int
    time: int
    pieces: Sequence[Bytes]

    @property
    def size(self) -> int:
        return sum(map(len, self.pieces))

    def joined(self) -> Any:
        """`bytes.join` would hold the GIL, and so stop the matcher."""
        if len(self.pieces) == 1:
            return self.pieces[0]
        return np.concatenate([np.frombuffer(piece, np.uint8) for piece in self.pieces]).data


class Block(NamedTuple):
    """A stretch of a file that is read in one go."""

    start_time: int  # of its earliest message; 0 if unknown
    offset: int


def in_time_order(
    blocks: Iterable[Block], read: Callable[[Block], Iterable[Record]]
) -> Iterator[Record]:
    held: List[Tuple[int, int, Record]] = []
    held_bytes, arrival = 0, itertools.count()
    for block in sorted(blocks):
        while held and (held[0][0] < block.start_time or held_bytes > _SORTED_BYTES):
            *_, record = heapq.heappop(held)
            held_bytes -= len(record.data)
            yield record
        for record in read(block):
            heapq.heappush(held, (record.time, next(arrival), record))
            held_bytes += len(record.data)
    yield from (record for *_, record in sorted(held))

"""Walks a chain of length-prefixed records, and finds the chain again after damage."""

import os
from typing import Any, BinaryIO, Callable, Iterator, NamedTuple, Optional, Pattern, Union

_WINDOW, _OVERLAP = 1 << 20, 64  # bytes to search at a time, and more than any mark has


class FileBytes:
    """A file that is sliced as bytes are. A map would count towards the process's memory."""

    def __init__(self, file: BinaryIO) -> None:
        self._descriptor, self._size = file.fileno(), os.fstat(file.fileno()).st_size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self._size)
        return os.pread(self._descriptor, max(stop - start, 0), start)


Content = Union[FileBytes, memoryview]


class Head(NamedTuple):
    opcode: int
    start: int
    body: int
    end: int  # past the content's end, if the record is cut
    proven: bool = False  # its fields confirm its length
    fields: Any = None


class Syntax(NamedTuple):
    head_at: Callable[[Content, int], Optional[Head]]  # None where no record starts
    mark: Pattern[bytes]  # matches where one may

    def walk(
        self, content: Content, at: int, end: int, skipped: Callable[[int, int], None]
    ) -> Iterator[Head]:
        """A record that no other follows is skipped too: the damage may have begun inside it."""
        head = self.head_at(content, at)
        while at < end:
            following = self.head_at(content, head.end) if head and head.end < end else None
            if head and (head.proven or following or head.end == end):
                yield head
                at, head = head.end, following
            else:
                head = next(self._sound_heads(content, at + 1, end), None)
                skipped(at, head.start if head else end)
                at = head.start if head else end

    def _sound_heads(self, content: Content, start: int, end: int) -> Iterator[Head]:
        for window in range(start, end, _WINDOW):
            for found in self.mark.finditer(content[window : window + _WINDOW + _OVERLAP]):
                head = self.head_at(content, window + found.start())
                if not head or head.start >= end:
                    continue
                is_followed = head.end < end and self.head_at(content, head.end)
                if head.proven or is_followed or head.end == end:
                    yield head

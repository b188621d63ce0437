"""Writes a ROS 2 bag on a thread of its own, so that it can be read however the run ends."""

import contextlib
import sqlite3
import tempfile
import threading
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Deque, Dict, Iterator, List, Sequence, Tuple

from ..errors import InputError, StereoError
from .message_types import BagMessages, known_channel, serialised
from .storage import metadata
from .storage.mcap_writer import McapWriter
from .storage.records import Channel, Outgoing, Record
from .storage.sqlite_writer import SqliteWriter
from .storage.write_behind import WriteBehind

STORAGES: Dict[str, Any] = {"sqlite3": SqliteWriter, "mcap": McapWriter}
_BATCH_BYTES, _BATCH_SECONDS = 4 << 20, 0.25  # whichever comes first is written as one
_BACKLOG_BYTES = 16 << 20
_RESERVE_BYTES = 1 << 20  # given up at the end, so that a full disk has room for the indexes


class WriteError(StereoError):
    """The output could not be written to its end."""


def refuse_existing(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists: remove it, or choose another name")


class OutputBag:
    """Use it in a `with` block."""

    def __init__(self, path: Path, storage: str = "sqlite3") -> None:
        refuse_existing(path)
        self.path, self.messages = path, BagMessages()
        self._storage = storage
        self._ids: Dict[Tuple[str, str], int] = {}
        self._channels: List[Channel] = []  # a channel's id is its place here, from 1
        self._waiting: Deque[Outgoing] = deque()
        self._waiting_bytes, self._closing, self._stopped = 0, False, False
        self._changed = threading.Condition()

    def __enter__(self) -> "OutputBag":
        self.path.mkdir(parents=True)
        self._thread = ThreadPoolExecutor(1, "write")
        self._writing = self._thread.submit(self._write_all)
        return self

    def __exit__(self, *_: Any) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.shutdown()
        self._writing.result()

    def write(self, topic: str, time: int, message: Any, qos: str = "") -> None:
        """The message's arrays must not change afterwards."""
        kind = message.__msgtype__
        number = self._ids.get((topic, kind)) or self.declare(known_channel(topic, kind, qos))
        self._queue(Outgoing(number, time, serialised(message)))

    def carry(self, record: Record) -> None:
        self._queue(Outgoing(self.declare(record.channel), record.time, [record.data]))

    def declare(self, channel: Channel) -> int:
        """List a topic in the bag, even if it gets no messages. Gives its id."""
        key = channel.topic, channel.type_name
        if key not in self._ids:
            self._channels.append(channel)
            self._ids[key] = len(self._channels)
        return self._ids[key]

    def _queue(self, message: Outgoing) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting_bytes < _BACKLOG_BYTES or self._stopped)
            self._waiting.append(message)
            self._waiting_bytes += message.size
            if self._waiting_bytes >= _BATCH_BYTES:
                self._changed.notify_all()
        if self._stopped:
            self._writing.result()

    def _write_all(self) -> None:
        try:
            with contextlib.closing(_BagFolder(self.path, self._storage)) as folder:
                for batch in self._batches():
                    folder.write(list(self._channels), batch)
        except (OSError, sqlite3.Error) as error:
            raise WriteError(
                f"cannot write {self.path} ({getattr(error, 'strerror', error)}): free some space, "
                "or write fewer topics. What was written before can be read"
            ) from error
        finally:
            with self._changed:
                self._stopped = True
                self._changed.notify_all()

    def _batches(self) -> Iterator[List[Outgoing]]:
        finished = False
        while not finished:
            batch, size = [], 0
            with self._changed:
                self._changed.wait_for(
                    lambda: self._waiting_bytes >= _BATCH_BYTES or self._closing, _BATCH_SECONDS
                )
                while self._waiting and size < _BATCH_BYTES:
                    batch.append(self._waiting.popleft())
                    size += batch[-1].size
                self._waiting_bytes -= size
                finished = self._closing and not self._waiting
                self._changed.notify_all()
            yield batch


class _BagFolder:
    """A storage file, and a metadata.yaml that is kept up with it and never counts too much."""

    def __init__(self, path: Path, storage: str) -> None:
        # `ros2 bag reindex` finds only numbered files.
        self._file = path / f"{path.name}_0{STORAGES[storage].suffix}"
        self._storage, self._writer = storage, STORAGES[storage](self._file)
        self._channels: List[Channel] = []
        self._counts: Counter = Counter()
        self._extent: List[int] = []  # the earliest and the latest time
        self._behind = WriteBehind(self._file)
        self._reserve = tempfile.TemporaryFile(dir=path, buffering=0)  # noqa: SIM115
        self._reserve.write(bytes(_RESERVE_BYTES))

    def write(self, channels: Sequence[Channel], messages: Sequence[Outgoing]) -> None:
        for channel in channels[len(self._channels) :]:
            self._writer.add_channel(len(self._channels) + 1, channel)
            self._channels.append(channel)
        if messages:
            self._writer.write(messages)
            self._counts.update(message.channel_id for message in messages)
            times = self._extent + [message.time for message in messages]
            self._extent = [min(times), max(times)]
            metadata.update_metadata(self._file.parent, self._description())
            self._behind.advance()

    def close(self) -> None:
        self._reserve.close()
        self._behind.close()
        try:
            metadata.write_metadata(self._file.parent, self._description())
        finally:
            self._writer.close(metadata.as_yaml(self._description()))

    def _description(self) -> Any:
        counts = {one: self._counts[number] for number, one in enumerate(self._channels, 1)}
        start, end = self._extent or (0, 0)
        return metadata.describe(self._file, self._storage, counts, start, end)

"""Reads what is left of a ROS 2 recording that was cut short, which rosbags refuses to open."""

import re
import sqlite3
import struct
from collections import deque
from pathlib import Path
from typing import Any, Deque, Iterator, List, Tuple

from rosbags.interfaces import (
    Connection,
    ConnectionExtRosbag2,
    MessageDefinition,
    MessageDefinitionFormat,
)
from rosbags.rosbag2.metadata import parse_qos
from rosbags.rosbag2.storage_mcap import McapReader

Record = Tuple[Connection, int, bytes]
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_RECORD_HEAD = struct.Struct("<BQ")


class UnfinishedBag:
    """A bag's storage files, read in order without their indexes."""

    message_count = None

    def __init__(self, path: Path) -> None:
        files = [*path.glob("*.mcap"), *path.glob("*.db3")] if path.is_dir() else [path]
        files.sort(key=lambda file: [int(number) for number in re.findall(r"\d+", file.stem)])
        kinds: Any = {".mcap": _UnfinishedMcap, ".db3": _UnfinishedSqlite}
        self._parts = [kinds[file.suffix](file) for file in files if file.stat().st_size]
        self.connections: List[Connection] = [c for part in self._parts for c in part.connections]

    def messages(self) -> Iterator[Record]:
        for part in self._parts:
            yield from part.messages()

    def close(self) -> None:
        for part in self._parts:
            part.close()


class _UnfinishedMcap:
    def __init__(self, path: Path) -> None:
        self._reader = reader = McapReader(path)
        reader.bio = file = path.open("rb")
        if file.read(len(_MCAP_MAGIC)) != _MCAP_MAGIC:
            raise ValueError("it is not an MCAP file")
        reader.data_start = reader.data_end = file.tell()
        size = path.stat().st_size
        while reader.data_end + _RECORD_HEAD.size <= size:
            opcode, length = _RECORD_HEAD.unpack(file.read(_RECORD_HEAD.size))
            if opcode == 0 or file.tell() + length > size:
                break
            reader.data_end = file.seek(length, 1)
        reader.meta_scan()
        self.connections, self.close = reader.connections, file.close

    def messages(self) -> Iterator[Record]:
        return self._reader.messages_scan(self.connections)


class _UnfinishedSqlite:
    def __init__(self, path: Path) -> None:
        self._size = path.stat().st_size
        location = f"{path.resolve().as_uri()}?immutable=1"
        self._database = sqlite3.connect(location, uri=True, check_same_thread=False)
        self._database.execute("PRAGMA writable_schema = ON")  # or a short file is an error
        query = "SELECT id, name, type, offered_qos_profiles FROM topics"
        self._by_id = {row[0]: self._connection(*row) for row in self._database.execute(query)}
        self.connections, self.close = list(self._by_id.values()), self._database.close

    def _connection(self, number: int, topic: str, type_name: str, qos: Any) -> Connection:
        unknown = MessageDefinition(MessageDefinitionFormat.NONE, "")
        extras = ConnectionExtRosbag2("cdr", parse_qos(qos))
        return Connection(number, topic, type_name, unknown, "", 0, extras, self)

    def messages(self) -> Iterator[Record]:
        query = "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        # SQLite pads a page that was cut with zeros, so the last records cannot be trusted.
        (page,) = self._database.execute("PRAGMA page_size").fetchone()
        margin, held_bytes = 2 * page if self._size % page else 0, 0
        held: Deque[Record] = deque()
        for number, time, data in self._database.execute(query):
            held.append((self._by_id[number], time, data))
            held_bytes += len(data)
            while held and held_bytes - len(held[0][2]) >= margin:
                held_bytes -= len(held[0][2])
                yield held.popleft()

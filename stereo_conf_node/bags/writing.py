"""Writes a ROS 2 bag on a thread of its own."""

import contextlib
import io
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable, Deque, Dict, Final, Sequence, Tuple

import numpy as np
from rosbags.convert.converter import create_connections_converters
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

from ..errors import InputError
from ..stream.messages import Messages
from .reading import InputBag
from .salvage import Record

STORAGES = {"sqlite3": StoragePlugin.SQLITE3, "mcap": StoragePlugin.MCAP}
_HUMBLES_VERSION: Final = 8  # the newest whose QoS Humble can parse
_BACKLOG = 16  # jobs


class _LargePages(Sqlite3Writer):
    """With SQLite's 4 kB pages, one cloud takes 1,500 system calls."""

    SQLITE_SCHEMA = f"PRAGMA page_size = 65536; {Sqlite3Writer.SQLITE_SCHEMA}"


class BagMessages(Messages):
    def __init__(self) -> None:
        self.types = get_typestore(Stores.ROS2_HUMBLE)
        self._data: Dict[str, np.ndarray] = {}

    def make(self, type_name: str, **fields: Any) -> Any:
        return self.types.types[type_name](**fields)

    def data(self, topic: str, size: int) -> np.ndarray:
        if len(self._data.get(topic, ())) <= size:
            self._data[topic] = np.empty(size + 1, np.uint8)
        return self._data[topic][:size]


def refuse_existing(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists: remove it, or choose another name")


class OutputBag:
    """Use it in a `with` block. However that ends, what was written is a valid bag."""

    def __init__(self, path: Path, storage: str = "sqlite3") -> None:
        refuse_existing(path)
        self.messages = BagMessages()
        self._writer = Writer(path, version=_HUMBLES_VERSION, storage_plugin=STORAGES[storage])
        self._writer.STORAGE_PLUGINS = {
            **Writer.STORAGE_PLUGINS,
            StoragePlugin.SQLITE3: _LargePages,
        }
        self._thread = ThreadPoolExecutor(1, "write")
        self._jobs: Deque[Future] = deque()
        self._own: Dict[str, Connection] = {}
        self._carried: Dict[Tuple[int, Any], Connection] = {}
        self._converters: Dict[str, Any] = {}

    def __enter__(self) -> "OutputBag":
        self._thread.submit(self._writer.open).result()
        return self

    def __exit__(self, *_: Any) -> None:
        self._jobs.append(self._thread.submit(self._writer.close))
        self._thread.shutdown()
        for job in self._jobs:
            job.result()

    def later(self, job: Callable[..., None], *arguments: Any) -> None:
        """Queue a call for the writing thread."""
        self._jobs.append(self._thread.submit(job, *arguments))
        while len(self._jobs) > _BACKLOG:
            self._jobs.popleft().result()

    def write(self, topic: str, time: int, message: Any, qos: Sequence[Any] = ()) -> None:
        types, kind = self.messages.types, message.__msgtype__
        if topic not in self._own:
            self._own[topic] = self._thread.submit(
                self._writer.add_connection, topic, kind, typestore=types, offered_qos_profiles=qos
            ).result()
        self.later(self._writer.write, self._own[topic], time, types.serialize_cdr(message, kind))

    def adopt(self, source: InputBag, connections: Sequence[Connection]) -> None:
        """Prepare to carry these of another bag's connections over, with their QoS."""
        self._thread.submit(self._adopt, source, connections).result()

    def carry(self, record: Record) -> None:
        connection, time, data = record
        convert = self._converters.get(connection.msgtype, memoryview)
        self.later(
            self._writer.write, self._carried[connection.id, connection.owner], time, convert(data)
        )

    def _adopt(self, source: InputBag, connections: Sequence[Connection]) -> None:
        if source.is_ros1:
            with contextlib.redirect_stdout(io.StringIO()):
                self._carried, self._converters = create_connections_converters(
                    connections, self.messages.types, source.reader, self._writer
                )
            return
        added: Dict[Tuple[str, str], Connection] = {}
        for connection in connections:
            key = connection.topic, connection.msgtype  # each file of a split bag lists it again
            if key not in added:
                added[key] = self._add_like(connection)
            self._carried[connection.id, connection.owner] = added[key]

    def _add_like(self, connection: Any) -> Connection:
        kind, definition, types = connection.msgtype, connection.msgdef.data, self.messages.types
        if not definition and kind in types.types:  # bags before Iron hold no definitions
            definition, digest = (
                types.generate_msgdef(kind, ros_version=2)[0],
                types.hash_rihs01(kind),
            )
        else:
            digest = (definition and connection.digest) or _digest(kind, definition)
        return self._writer.add_connection(
            connection.topic,
            kind,
            msgdef=definition,
            rihs01=digest,
            offered_qos_profiles=connection.ext.offered_qos_profiles,
        )


def _digest(kind: str, definition: str) -> str:
    types, *idl_parts = get_typestore(Stores.EMPTY), *definition.split("=" * 80 + "\nIDL: ")[1:]
    for part in idl_parts:
        types.register(get_types_from_idl(part.split("\n", 1)[1]))
    if not idl_parts:
        types.register(get_types_from_msg(definition, kind))
    return types.hash_rihs01(kind)

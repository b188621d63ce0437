"""Any ROS 1 or ROS 2 recording, as a stream of records."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, Iterator

from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from ..errors import InputError, in_a_line
from .salvage import Record, UnfinishedBag

_BATCH = 8  # records that are read ahead


class InputBag:
    """Use it in a `with` block."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"there is no bag at {path}")
        self.path = path.parent if path.name == "metadata.yaml" else path
        self.is_ros1 = path.suffix == ".bag" and path.is_file()
        self.types = get_typestore(Stores.ROS2_HUMBLE)
        self.damage = ""  # why the recording ends early
        self.reader = self._open()
        self.topics = {c.topic: c.msgtype for c in self.reader.connections}

    def _open(self) -> Any:
        # Damage surfaces as whatever the storage's own parser raises.
        try:
            reader: Any = AnyReader([self.path]) if self.is_ros1 else Reader(self.path)
            reader.open()
            return reader
        except Exception as error:
            self.damage = _damage(error)
        fix = "run `rosbag reindex`" if self.is_ros1 else "give a bag's folder, .mcap, .db3 or .bag"
        unreadable = InputError(f"cannot read {self.path} ({self.damage}): {fix}")
        try:
            remains = UnfinishedBag(self.path)
        except Exception as error:
            raise unreadable from error
        if not remains.connections:
            raise unreadable
        return remains

    def __enter__(self) -> "InputBag":
        return self

    def __exit__(self, *_: Any) -> None:
        self.reader.close()

    def records(self) -> Iterator[Record]:
        """Read ahead on another thread. It stops quietly where the bag is damaged."""
        source = self._until_damage()
        with ThreadPoolExecutor(1, "read") as pool:
            batch = list(islice(source, _BATCH))
            while batch:
                coming = pool.submit(list, islice(source, _BATCH))
                yield from batch
                batch = coming.result()

    def message(self, record: Record) -> Any:
        connection, _, data = record
        try:
            cdr = self.types.ros1_to_cdr(data, connection.msgtype) if self.is_ros1 else data
            return self.types.deserialize_cdr(cdr, connection.msgtype)
        except (SerdeError, ValueError, IndexError) as error:
            raise InputError(f"a message on {connection.topic} is damaged") from error

    def _until_damage(self) -> Iterator[Record]:
        try:
            yield from self.reader.messages()
        except Exception as error:
            self.damage = _damage(error)


def _damage(error: Exception) -> str:
    return in_a_line(error).rstrip(".") or type(error).__name__

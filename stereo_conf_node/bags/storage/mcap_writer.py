"""Writes an .mcap file, through the `mcap` package."""

import errno
import os
import resource
import shutil
from pathlib import Path
from typing import Dict, Sequence

from mcap.writer import CompressionType, Writer

from .records import Channel, Outgoing

_MESSAGE_OVERHEAD = 256  # bytes: more than a message's head and its share of the indexes
_SUMMARY_BYTES = 1 << 20
_LARGEST_CHUNK = 1 << 30  # bytes: so large that each call of `write` makes one


class McapWriter:
    suffix = ".mcap"

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb")
        # Checksums would take as long as the rest of the writing.
        self._writer = Writer(self._file, _LARGEST_CHUNK, CompressionType.NONE, enable_crcs=False)
        self._writer.start("ros2", "stereo_conf_node")
        self._ids: Dict[int, int] = {}

    def add_channel(self, number: int, channel: Channel) -> None:
        _, encoding, text = channel.definition
        schema = self._writer.register_schema(channel.type_name, encoding, text.encode())
        metadata = {"offered_qos_profiles": channel.qos, "topic_type_hash": channel.type_hash}
        self._ids[number] = self._writer.register_channel(
            channel.topic, channel.serialization, schema, metadata
        )

    def write(self, messages: Sequence[Outgoing]) -> None:
        """All of them, or on a full disk none."""
        self._check_room(sum(message.size + _MESSAGE_OVERHEAD for message in messages))
        for one in messages:
            self._writer.add_message(self._ids[one.channel_id], one.time, one.joined(), one.time)
        self._writer.flush()

    def close(self, metadata: str) -> None:
        with self._file:
            self._writer.add_metadata("rosbag2", {"serialized_metadata": metadata})
            self._writer.finish()

    def _check_room(self, size: int) -> None:
        """The package cannot finish a file after a failed write, so none may fail."""
        needed, (limit, _) = size + _SUMMARY_BYTES, resource.getrlimit(resource.RLIMIT_FSIZE)
        if needed > shutil.disk_usage(self._file.name).free:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if limit != resource.RLIM_INFINITY and self._file.tell() + needed > limit:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))

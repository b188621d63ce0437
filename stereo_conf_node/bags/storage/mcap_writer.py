"""Writes an .mcap file. The `mcap` package's own writer copies each message four times."""

import struct
from pathlib import Path
from typing import Any, Dict, List, Mapping, Sequence

from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode

from .mcap_reader import MAGIC, MESSAGE_HEAD, RECORD_HEAD
from .records import Bytes, Channel, Outgoing

# Start and end time, size, no checksum, no compression, and the size again.
_CHUNK_HEAD = struct.Struct("<QQQ4x4xQ")


class McapWriter:
    suffix = ".mcap"

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb", buffering=0)
        self._size = 0
        self._schemas: List[records.Schema] = []
        self._channels: List[records.Channel] = []
        self._chunks: List[records.ChunkIndex] = []
        self._counts: Dict[int, int] = {}
        self._append([MAGIC, _packed(records.Header("ros2", "stereo_conf_node"))])

    def add_channel(self, number: int, channel: Channel) -> None:
        _, encoding, text = channel.definition
        schema = records.Schema(
            id=number, name=channel.type_name, encoding=encoding, data=text.encode()
        )
        metadata = {"offered_qos_profiles": channel.qos, "topic_type_hash": channel.type_hash}
        record = records.Channel(
            id=number,
            topic=channel.topic,
            message_encoding=channel.serialization,
            metadata=metadata,
            schema_id=number,
        )
        self._append([_packed(schema, record)])
        self._schemas.append(schema)
        self._channels.append(record)
        self._counts[number] = 0

    def write(self, messages: Sequence[Outgoing]) -> None:
        """As one chunk: all of them, or on an error none."""
        pieces: List[Bytes] = []
        size, indexes = 0, {m.channel_id: records.MessageIndex(m.channel_id, []) for m in messages}
        for message in messages:
            number, time, length = (
                message.channel_id,
                message.time,
                MESSAGE_HEAD.size + message.size,
            )
            head = RECORD_HEAD.pack(Opcode.MESSAGE, length) + MESSAGE_HEAD.pack(
                number, 0, time, time
            )
            pieces += [head, *message.pieces]
            indexes[number].records.append((time, size))
            size += RECORD_HEAD.size + length

        times = [message.time for message in messages]
        head = RECORD_HEAD.pack(Opcode.CHUNK, _CHUNK_HEAD.size + size)
        head += _CHUNK_HEAD.pack(min(times), max(times), size, size)
        start, length = self._size, len(head) + size
        packed_indexes, offsets = b"", {}
        for number, index in indexes.items():
            offsets[number] = start + length + len(packed_indexes)
            packed_indexes += _packed(index)
        self._append([head, *pieces, packed_indexes])

        for number, index in indexes.items():
            self._counts[number] += len(index.records)
        self._chunks.append(
            records.ChunkIndex(
                message_start_time=min(times),
                message_end_time=max(times),
                chunk_start_offset=start,
                chunk_length=length,
                message_index_offsets=offsets,
                message_index_length=len(packed_indexes),
                compression="",
                compressed_size=size,
                uncompressed_size=size,
            )
        )

    def close(self, metadata: str) -> None:
        with self._file:
            record = _packed(records.Metadata("rosbag2", {"serialized_metadata": metadata}))
            index = records.MetadataIndex(offset=self._size, length=len(record), name="rosbag2")
            self._append([record, _packed(records.DataEnd(0))])
            self._append_summary(
                {
                    Opcode.SCHEMA: self._schemas,
                    Opcode.CHANNEL: self._channels,
                    Opcode.STATISTICS: [self._statistics()],
                    Opcode.CHUNK_INDEX: self._chunks,
                    Opcode.METADATA_INDEX: [index],
                }
            )

    def _append_summary(self, groups: Mapping[Opcode, Sequence[Any]]) -> None:
        summary, offsets = b"", []
        for opcode, group in groups.items():
            packed = _packed(*group)
            if packed:
                offsets.append(
                    records.SummaryOffset(opcode, self._size + len(summary), len(packed))
                )
            summary += packed
        footer = records.Footer(self._size, self._size + len(summary), summary_crc=0)
        self._append([summary, _packed(*offsets, footer), MAGIC])

    def _statistics(self) -> records.Statistics:
        return records.Statistics(
            message_count=sum(self._counts.values()),
            schema_count=len(self._schemas),
            channel_count=len(self._channels),
            attachment_count=0,
            metadata_count=1,
            chunk_count=len(self._chunks),
            message_start_time=min((c.message_start_time for c in self._chunks), default=0),
            message_end_time=max((c.message_end_time for c in self._chunks), default=0),
            channel_message_counts=self._counts,
        )

    def _append(self, pieces: Sequence[Bytes]) -> None:
        """All of them, or on an error none."""
        try:
            with open(self._file.fileno(), "wb", closefd=False) as buffered:
                buffered.writelines(pieces)
        except OSError:
            self._file.truncate(self._file.seek(self._size))
            raise
        self._size = self._file.tell()


def _packed(*some: Any) -> bytes:
    builder = RecordBuilder()
    for record in some:
        record.write(builder)
    return bytes(builder.end())

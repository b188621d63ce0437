"""Reads a ROS 1 .bag file, also one whose recorder died before it wrote the index."""

import bz2
import io
import struct
from pathlib import Path
from typing import BinaryIO, Dict, Iterator, List, NamedTuple

import lz4.frame

from .metadata import LATCHED
from .records import Block, Channel, Definition, Record, Report, in_time_order

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\2", b"\5", b"\6", b"\7"
_LENGTH, _TIME = struct.Struct("<I"), struct.Struct("<II")
_LONGEST_HEADER = 1 << 16
_DECOMPRESSORS = {b"bz2": bz2.BZ2Decompressor, b"lz4": lz4.frame.LZ4FrameDecompressor}
# bz2 raises OSError, and lz4 RuntimeError.
_DAMAGE = (struct.error, KeyError, ValueError, OSError, RuntimeError)

Fields = Dict[bytes, bytes]


class _Entry(NamedTuple):
    fields: Fields
    offset: int
    data_length: int


class Ros1Reader:
    def __init__(self, path: Path, report: Report) -> None:
        self._path, self._report = path, report
        self._channels: Dict[bytes, Channel] = {}
        self._blocks: List[Block] = []
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                report("is not a ROS 1 bag")
            elif not self._survey_index(file):
                report("was cut short, or has a damaged index")
                self._survey_chunks(file)

    @property
    def channels(self) -> List[Channel]:
        return list(self._channels.values())

    def records(self) -> Iterator[Record]:
        with self._path.open("rb") as file:
            yield from in_time_order(self._blocks, lambda block: self._read(file, block))

    def _survey_index(self, file: BinaryIO) -> bool:
        try:
            header = _next_entry(file).fields
            file.seek(_number(header[b"index_pos"]))
            for _ in range(_number(header[b"conn_count"]) + _number(header[b"chunk_count"])):
                fields, _, length = _next_entry(file)
                data = file.read(length)
                if fields[b"op"] == _CHUNK_INFO:
                    start = _nanoseconds(fields[b"start_time"])
                    self._blocks.append(Block(start, _number(fields[b"chunk_pos"])))
                else:
                    self._note_connection(fields, data)
        except _DAMAGE:
            return False
        return _number(header[b"index_pos"]) > 0

    def _survey_chunks(self, file: BinaryIO) -> None:
        """The records of the chunk that was open follow a chunk of length 0, so they count too."""
        self._blocks.clear()
        file.seek(len(MAGIC))
        for entry in _entries(file):
            if entry.fields[b"op"] in (_CHUNK, _MESSAGE, _CONNECTION):
                self._blocks.append(Block(0, entry.offset))
                self._read(file, self._blocks[-1])

    def _read(self, file: BinaryIO, block: Block) -> List[Record]:
        """A block's messages. Its connections are noted."""
        found = []
        try:
            content = io.BytesIO(_unpacked(file, block))
            for fields, _, length in _entries(content):
                data = content.read(length)
                if len(data) < length:
                    break
                if fields[b"op"] == _MESSAGE:
                    channel = self._channels[fields[b"conn"]]
                    found.append(Record(channel, _nanoseconds(fields[b"time"]), data))
                else:
                    self._note_connection(fields, data)
            if content.read(1):
                raise ValueError("not a record")
        except _DAMAGE:
            self._report(f"has a chunk at byte {block.offset:,} whose damaged part is skipped")
        return found

    def _note_connection(self, fields: Fields, data: bytes) -> None:
        details = _fields(data)
        type_name = details[b"type"].decode().replace("/", "/msg/", 1)
        text = details.get(b"message_definition", b"").decode("utf-8", "replace")
        self._channels[fields[b"conn"]] = Channel(
            fields[b"topic"].decode(),
            type_name,
            "ros1",
            qos=LATCHED if details.get(b"latching") == b"1" else "",
            definition=Definition(type_name, "ros1msg", text),
        )


def _unpacked(file: BinaryIO, block: Block) -> bytes:
    """The records in a chunk, or the one record that a block is."""
    file.seek(block.offset)
    fields, _, length = _next_entry(file)
    if fields[b"op"] != _CHUNK:
        end = file.tell() + length
        return file.read(end - file.seek(block.offset))
    if fields[b"compression"] == b"none":
        return file.read(length)
    return _DECOMPRESSORS[fields[b"compression"]]().decompress(file.read(length))


def _entries(file: BinaryIO) -> Iterator[_Entry]:
    """Each record up to the first unreadable one. The file stands at that record's data."""
    while True:
        start = file.tell()
        try:
            entry = _next_entry(file)
        except (struct.error, ValueError):
            file.seek(start)
            return
        end = file.tell() + entry.data_length
        yield entry
        file.seek(end)


def _next_entry(file: BinaryIO) -> _Entry:
    offset = file.tell()
    (length,) = _LENGTH.unpack(file.read(_LENGTH.size))
    fields = _fields(file.read(length)) if length < _LONGEST_HEADER else {}
    if b"op" not in fields:
        raise ValueError("not a record")
    (data_length,) = _LENGTH.unpack(file.read(_LENGTH.size))
    return _Entry(fields, offset, data_length)


def _fields(header: bytes) -> Fields:
    fields, at = {}, 0
    while at < len(header):
        (length,) = _LENGTH.unpack_from(header, at)
        at += _LENGTH.size + length
        name, value = header[at - length : at].split(b"=", 1)
        fields[name] = value
    return fields


def _number(field: bytes) -> int:
    return int.from_bytes(field, "little")


def _nanoseconds(field: bytes) -> int:
    seconds, nanoseconds = _TIME.unpack(field)
    return seconds * 10**9 + nanoseconds

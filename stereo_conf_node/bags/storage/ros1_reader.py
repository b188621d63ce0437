"""Reads a ROS 1 .bag file, around any damage, and with or without its index."""

import bz2
import re
import struct
from collections import Counter
from pathlib import Path
from typing import Dict, Iterator, List, Optional

import lz4.frame

from .metadata import LATCHED
from .records import LOST, Block, Bytes, Channel, Definition, Record, Report, in_time_order
from .scanning import Content, FileBytes, Head, Syntax

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG_HEADER, _CHUNK_INDEX, _CHUNK, _CHUNK_INFO, _CONNECTION = range(2, 8)
_REQUIRED = {
    _MESSAGE: {b"conn", b"time"},
    _BAG_HEADER: {b"index_pos", b"conn_count", b"chunk_count"},
    _CHUNK_INDEX: {b"conn", b"count"},
    _CHUNK: {b"compression", b"size"},
    _CHUNK_INFO: {b"chunk_pos", b"start_time"},
    _CONNECTION: {b"conn", b"topic"},
}
_LENGTH, _LONGEST_HEADER = 4, 1 << 12  # bytes
_DECOMPRESSORS = {b"bz2": bz2.BZ2Decompressor, b"lz4": lz4.frame.LZ4FrameDecompressor}


class Ros1Reader:
    def __init__(self, path: Path, report: Report) -> None:
        self._path, self._report = path, report
        self._channels: Dict[bytes, Channel] = {}
        self._counts: Dict[int, Dict[bytes, int]] = {}  # by chunk and connection
        self._blocks: List[Block] = []
        with path.open("rb") as file:
            content = FileBytes(file)
            if content[: len(_MAGIC)] != _MAGIC:
                report("is not a ROS 1 bag, or has lost its start")
            if not self._survey_index(content):
                report("was cut short, or has a damaged index or chunk, so its index is skipped")
                self._survey_chunks(content)

    @property
    def channels(self) -> List[Channel]:
        return list(self._channels.values())

    @property
    def counts(self) -> Counter:
        """Each topic's messages according to the index."""
        counts: Counter = Counter()
        for chunk in self._counts.values():
            for number, count in chunk.items():
                counts[self._channels.get(number, LOST).topic] += count
        return counts

    def records(self) -> Iterator[Record]:
        with self._path.open("rb") as file:
            content = FileBytes(file)
            yield from in_time_order(self._blocks, lambda block: self._read(content, block))

    def _survey_index(self, content: FileBytes) -> bool:
        """False unless it lists as many chunks as the header counts, and each is in its place."""
        header = _head_at(content, len(_MAGIC))
        if not header or header.opcode != _BAG_HEADER or not _number(header.fields[b"index_pos"]):
            return False
        start, found = _number(header.fields[b"index_pos"]), 0
        for head in _SYNTAX.walk(content, start, len(content), self._skipped):
            found += 1
            if head.opcode == _CONNECTION:
                self._note_connection(content, head)
            elif head.opcode == _CHUNK_INFO:
                place, data = _number(head.fields[b"chunk_pos"]), content[head.body : head.end]
                chunk = _head_at(content, place)
                if chunk and chunk.opcode == _CHUNK and place not in self._counts:
                    self._blocks.append(Block(_nanoseconds(head.fields[b"start_time"]), place))
                self._counts[place] = dict(struct.iter_unpack("<4sI", data[: len(data) // 8 * 8]))
        counted = [_number(header.fields[name]) for name in (b"conn_count", b"chunk_count")]
        return found == sum(counted) and [len(self._channels), len(self._blocks)] == counted

    def _survey_chunks(self, content: FileBytes) -> None:
        """The records of the chunk that was open follow a chunk of length 0, so they count too."""
        self._blocks.clear()
        for head in _SYNTAX.walk(content, len(_MAGIC), len(content), self._skipped):
            if head.opcode in (_CHUNK, _MESSAGE, _CONNECTION):
                self._blocks.append(Block(0, head.start))
                self._read(content, self._blocks[-1])

    def _skipped(self, start: int, end: int) -> None:
        self._report(f"is damaged from byte {start:,} to {end:,}, which is skipped")

    def _read(self, file: FileBytes, block: Block) -> List[Record]:
        """A block's messages. Its connections are noted."""

        def skipped(*_: int) -> None:
            self._report(f"has a chunk at byte {block.offset:,} whose damaged part is skipped")

        try:
            content = memoryview(_unpacked(file, block))
        except (OSError, RuntimeError):  # of bz2 and of lz4
            self._report(f"has a damaged chunk at byte {block.offset:,}, which is skipped")
            return []
        found = []
        for head in _SYNTAX.walk(content, 0, len(content), skipped):
            if head.opcode == _MESSAGE:
                channel = self._channels.get(head.fields[b"conn"], LOST)
                time = _nanoseconds(head.fields[b"time"])
                found.append(Record(channel, time, content[head.body : head.end]))
            elif head.opcode == _CONNECTION:
                self._note_connection(content, head)
        return found

    def _note_connection(self, content: Content, head: Head) -> None:
        topic = head.fields[b"topic"].decode("utf-8", "replace")
        details = {
            name: value.decode("utf-8", "replace")
            for name, value in _fields(content[head.body : head.end]).items()
        }
        if b"type" not in details:
            self._report(f"has a damaged definition of {topic}, which is skipped")
            return
        type_name = details[b"type"].replace("/", "/msg/", 1)
        definition = Definition(type_name, "ros1msg", details.get(b"message_definition", ""))
        qos = LATCHED if details.get(b"latching") == "1" else ""
        channel = Channel(topic, type_name, "ros1", qos, definition=definition)
        if self._channels.get(head.fields[b"conn"], channel) != channel:
            self._report(f"has two different definitions of {topic}")
        self._channels[head.fields[b"conn"]] = channel


def _head_at(content: Content, at: int) -> Optional[Head]:
    length = _number(content[at : at + _LENGTH])
    body = at + length + 2 * _LENGTH
    if length > _LONGEST_HEADER:
        return None
    if body > len(content):
        return Head(0, at, body, body)
    header = content[at + _LENGTH : body]
    fields, data_length = _fields(header[:length]), _number(header[length:])
    opcode = _number(fields.get(b"op", b""))
    if opcode not in _REQUIRED or not fields.keys() >= _REQUIRED[opcode]:
        return None
    if opcode == _CHUNK and fields[b"compression"] not in _DECOMPRESSORS:
        is_plain = fields[b"compression"] == b"none" and _number(fields[b"size"]) == data_length
        if not is_plain:
            return None
    return Head(opcode, at, body, body + data_length, opcode == _CHUNK, fields)


# A header's length, its first field's length, and that field's name.
_SYNTAX = Syntax(_head_at, re.compile(rb"[^\0](?=\0\0\0[^\0]\0\0\0[a-z_]{2,11}=)"))


def _unpacked(file: FileBytes, block: Block) -> bytes:
    """The records in a chunk, or the one record that a block is."""
    head = _head_at(file, block.offset)
    assert head  # the survey found it
    if head.opcode != _CHUNK:
        return file[head.start : head.end]
    decompressor = _DECOMPRESSORS.get(head.fields[b"compression"])
    data = file[head.body : head.end]
    return decompressor().decompress(data) if decompressor else data


def _fields(header: Bytes) -> Dict[bytes, bytes]:
    """None of them, unless they fill it exactly."""
    fields, text, at = {}, bytes(header), 0
    while at < len(text):
        start = at + _LENGTH
        at = start + _number(text[at:start])
        name, equals, value = text[start:at].partition(b"=")
        if not equals or at > len(text):
            return {}
        fields[name] = value
    return fields


def _number(field: Bytes) -> int:
    return int.from_bytes(field, "little")


def _nanoseconds(field: bytes) -> int:
    return _number(field[:4]) * 10**9 + _number(field[4:8])

"""Reads an .mcap file, around any damage. The `mcap` package's own readers stop at the first."""

import io
import re
import struct
import zlib
from collections import Counter
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional

import lz4.frame
import zstandard
from mcap import records as mcap
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.stream_reader import get_chunk_data_stream

from .records import LOST, Block, Channel, Definition, Record, Report, in_time_order
from .scanning import Content, FileBytes, Head, Syntax

_MAGIC = b"\x89MCAP0\r\n"
_RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, log time
_FOOTER = struct.Struct("<9xQ8xI")  # the summary's start and checksum
_CHUNK_HEAD = re.compile(
    rb".{37}(?:\0\0\0\0|\x04\0\0\0zstd|\x03\0\0\0lz4)(?P<data_length>.{8})", re.DOTALL
)
_LONGEST_HEAD, _LONGEST_RECORD, _LONGEST_DEFINITION = 64, 2**32, 2**24
_OPCODES = {*Opcode, *range(0x80, 0x100)}  # the upper half is for private records
_DEFINITIONS: Dict[int, Any] = {Opcode.SCHEMA: mcap.Schema, Opcode.CHANNEL: mcap.Channel}
_EXTRAS = {Opcode.MESSAGE_INDEX, Opcode.ATTACHMENT, Opcode.METADATA}  # among the data
_STEP = 1 << 24  # bytes to checksum at a time
# lz4 raises RuntimeError, and a damaged size can ask for any amount of memory.
_DAMAGE = (
    *(McapError, struct.error, ValueError, zstandard.ZstdError),
    *(RuntimeError, MemoryError, OverflowError),
)


class McapReader:
    def __init__(self, path: Path, report: Report) -> None:
        self._path, self._report = path, report
        self._defined: Dict[int, Dict[int, Any]] = {opcode: {} for opcode in _DEFINITIONS}
        self._channels: Dict[int, Channel] = {}
        self._counts: Dict[int, int] = {}
        self._blocks: List[Block] = []
        self._is_summary_proven = False
        with path.open("rb") as file:
            self._survey(FileBytes(file))

    @property
    def channels(self) -> List[Channel]:
        return [one for one in map(self._channel, self._defined[Opcode.CHANNEL]) if one is not LOST]

    @property
    def counts(self) -> Counter:
        """Each topic's messages according to the summary."""
        counts: Counter = Counter()
        for number, count in self._counts.items():
            counts[self._channel(number).topic] += count
        return counts

    def records(self) -> Iterator[Record]:
        with self._path.open("rb") as file:
            content = FileBytes(file)
            yield from in_time_order(self._blocks, lambda block: self._read(content, block))

    def _survey(self, content: FileBytes) -> None:
        """Finds the chunks and the channels, from the summary as far as that can be trusted."""
        is_finished = content[-len(_MAGIC) :] == _MAGIC and len(content) > _FOOTER.size + 16
        if content[: len(_MAGIC)] != _MAGIC:
            self._report("is not an MCAP file, or has lost its start")
        elif not is_finished:
            self._report("was cut short")
        end = len(content) - len(_MAGIC) * is_finished
        has_summary, in_summary = is_finished and self._check_summary(content, end), False
        strays = []
        for head in _SYNTAX.walk(content, len(_MAGIC), end, self._skipped):
            if head.opcode in (Opcode.CHUNK, Opcode.MESSAGE):
                self._blocks.append(Block(_start_time(content, head), head.start))
            elif head.opcode == Opcode.DATA_END and head.end == head.body + 4:
                self._check_data(content, head)
                in_summary = True
            elif in_summary and not has_summary:
                break
            elif head.opcode in _DEFINITIONS:
                self._define(head, in_summary)
            elif head.opcode == Opcode.STATISTICS:
                self._note_counts(content, head)
            elif not in_summary and head.opcode not in _EXTRAS and head.start > len(_MAGIC):
                strays.append(head)
        # A message whose opcode changed looks like a private record. Only counts tell them apart.
        for head in strays if not self._counts else ():
            self._skipped(head.start, head.end)
        has_channels = has_summary and self._defined[Opcode.CHANNEL]
        for number, block in enumerate(self._blocks):
            wanted = {*self._defined[Opcode.CHANNEL], *self._counts}
            is_complete = has_channels and LOST not in map(self._channel, wanted)
            if is_complete and (number or self._is_summary_proven):
                break
            self._read(content, block)

    def _check_summary(self, content: FileBytes, end: int) -> bool:
        """False if it fails its checksum, which not every file has."""
        start, checksum = _FOOTER.unpack(content[end - _FOOTER.size : end])
        if start and checksum:
            self._is_summary_proven = _checksum(content, start, end - 4) == checksum
            if not self._is_summary_proven:
                self._report("has a damaged summary, which is skipped")
                return False
        return True

    def _check_data(self, content: FileBytes, data_end: Head) -> None:
        """It takes a pass over the file, which chunks spare by having checksums of their own."""
        checksum = int.from_bytes(content[data_end.body : data_end.body + 4], "little")
        first = self._blocks[0].offset if self._blocks else 0
        is_unchunked = content[first : first + 1] == bytes([Opcode.MESSAGE])
        if checksum and is_unchunked and _checksum(content, 0, data_end.start) != checksum:
            self._report("fails its checksum, so any of its messages may have changed")

    def _note_counts(self, content: FileBytes, head: Head) -> None:
        try:
            self._counts = mcap.Statistics.read(_body(content, head)).channel_message_counts
        except _DAMAGE:
            self._skipped(head.start, head.end)

    def _skipped(self, start: int, end: int) -> None:
        self._report(f"is damaged from byte {start:,} to {end:,}, which is skipped")

    def _read(self, file: FileBytes, block: Block) -> List[Record]:
        """A block's messages. Its schemas and channels are noted."""

        def skipped(*_: int) -> None:
            self._report(f"has a chunk at byte {block.offset:,} whose damaged part is skipped")

        try:
            content = memoryview(_unpacked(file, block))
        except _DAMAGE:
            self._report(f"has a damaged chunk at byte {block.offset:,}, which is skipped")
            return []
        found = []
        for head in _SYNTAX.walk(content, 0, len(content), skipped):
            if head.opcode == Opcode.MESSAGE:
                number, time = _MESSAGE_HEAD.unpack_from(content, head.body)
                data = content[head.body + _MESSAGE_HEAD.size : head.end]
                found.append(Record(self._channel(number), time, data))
            elif head.opcode in _DEFINITIONS:
                self._define(head, in_summary=False)
            elif not self._counts:
                skipped()
        return found

    def _define(self, head: Head, in_summary: bool) -> None:
        """Of two that differ, the summary's wins only with a checksum."""
        defined, new = self._defined[head.opcode], head.fields
        if defined.setdefault(new.id, new) != new:
            name = new.topic if head.opcode == Opcode.CHANNEL else new.name
            self._report(f"has two different definitions of {name}")
            if in_summary == self._is_summary_proven:
                defined[new.id] = new
                self._channels.clear()

    def _channel(self, number: int) -> Channel:
        if number not in self._channels:
            channel = self._defined[Opcode.CHANNEL].get(number)
            schema = channel and self._defined[Opcode.SCHEMA].get(channel.schema_id)
            if not channel or (channel.schema_id and not schema):
                return LOST
            definition = Definition()
            if schema:
                text = schema.data.decode("utf-8", "replace")
                definition = Definition(schema.name, schema.encoding, text)
            self._channels[number] = Channel(
                channel.topic,
                definition.name,
                channel.message_encoding,
                channel.metadata.get("offered_qos_profiles", ""),
                channel.metadata.get("topic_type_hash", ""),
                definition,
            )
        return self._channels[number]


def _head_at(content: Content, at: int) -> Optional[Head]:
    start, body = bytes(content[at : at + _LONGEST_HEAD]), at + _RECORD_HEAD.size
    if len(start) < _RECORD_HEAD.size:
        return Head(0, at, body, body)
    opcode, length = _RECORD_HEAD.unpack_from(start)
    head = Head(opcode, at, body, body + length)
    if opcode not in _OPCODES or length > _LONGEST_RECORD:
        return None
    if opcode == Opcode.MESSAGE:
        return head if length >= _MESSAGE_HEAD.size else None
    if opcode == Opcode.MESSAGE_INDEX:
        return head if length == 6 + int.from_bytes(start[11:15], "little") else None
    if opcode == Opcode.CHUNK:
        found = _CHUNK_HEAD.match(start)
        data_end = found and at + found.end() + int.from_bytes(found["data_length"], "little")
        return head._replace(proven=True) if data_end == head.end else None
    if opcode in _DEFINITIONS and head.end <= len(content):
        return _with_definition(content, head) if length < _LONGEST_DEFINITION else None
    return head


def _with_definition(content: Content, head: Head) -> Optional[Head]:
    body = _body(content, head)
    try:
        fields = _DEFINITIONS[head.opcode].read(body)
    except _DAMAGE:
        return None
    return head._replace(proven=head.body + body.count == head.end, fields=fields)


# After damage, reading resumes at a schema, a channel, a message, a chunk or the data's end.
_SYNTAX = Syntax(_head_at, re.compile(rb"[\x03-\x06\x0f](?=.{4}\0{4})", re.DOTALL))


def _start_time(content: Content, head: Head) -> int:
    at = head.body if head.opcode == Opcode.CHUNK else head.body + 6
    return int.from_bytes(content[at : at + 8], "little")


def _unpacked(file: FileBytes, block: Block) -> bytes:
    """The records in a chunk, or the one record that a block is."""
    opcode, length = _RECORD_HEAD.unpack(file[block.offset : block.offset + _RECORD_HEAD.size])
    body = block.offset + _RECORD_HEAD.size
    if opcode != Opcode.CHUNK:
        return file[block.offset : body + length]
    chunk = mcap.Chunk.read(ReadDataStream(io.BytesIO(file[body : body + length])))
    if body + length <= len(file):
        stream, size = get_chunk_data_stream(chunk, validate_crc=True)
        return stream.read(size)
    # The file ends in this chunk, whose first messages are whole.
    if chunk.compression == "zstd":
        return zstandard.ZstdDecompressor().decompressobj().decompress(chunk.data)
    if chunk.compression == "lz4":
        return lz4.frame.LZ4FrameDecompressor().decompress(chunk.data)
    return chunk.data


def _checksum(content: FileBytes, start: int, end: int) -> int:
    checksum = 0
    for at in range(start, end, _STEP):
        checksum = zlib.crc32(content[at : min(at + _STEP, end)], checksum)
    return checksum


def _body(content: Content, head: Head) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(content[head.body : head.end]))

"""Reads an .mcap file, around any damage. The `mcap` package's own readers stop at the first."""

import io
import mmap
import re
import struct
from pathlib import Path
from typing import BinaryIO, Dict, Iterator, List, Optional, Tuple

import lz4.frame
import zstandard
from mcap import records as mcap
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.stream_reader import get_chunk_data_stream

from .records import Block, Bytes, Channel, Definition, Record, Report, in_time_order

MAGIC = b"\x89MCAP0\r\n"
RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
MESSAGE_HEAD = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time
_CHUNK_HEAD = re.compile(
    rb"\x06(?P<length>.{4}\0{4})(?P<start>.{8}).{20}"
    rb"(?:\0\0\0\0|\x04\0\0\0zstd|\x03\0\0\0lz4)(?P<data_length>.{4}\0{4})",
    re.DOTALL,
)
_LONGEST_HEAD, _LONGEST_RECORD = 64, 2**32
# lz4 raises RuntimeError, and a damaged size can ask for any amount of memory.
_DAMAGE = (McapError, struct.error, ValueError, zstandard.ZstdError, RuntimeError, MemoryError)


class McapReader:
    def __init__(self, path: Path, report: Report) -> None:
        self._path, self._report = path, report
        self._schemas: Dict[int, mcap.Schema] = {}
        self._channels: Dict[int, Channel] = {}
        self._blocks: List[Block] = []
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                report("is not an MCAP file, or has lost its start")
            self._survey(file, path.stat().st_size)

    @property
    def channels(self) -> List[Channel]:
        return list(self._channels.values())

    def records(self) -> Iterator[Record]:
        with self._path.open("rb") as file:
            yield from in_time_order(self._blocks, lambda block: self._read(file, block))

    def _survey(self, file: BinaryIO, size: int) -> None:
        """Finds the chunks and the channels. Only a finished file lists those outside chunks."""
        at, finished = len(MAGIC), False
        while at + RECORD_HEAD.size <= size and not finished:
            file.seek(at)
            head = file.read(_LONGEST_HEAD).ljust(_LONGEST_HEAD, b"\0")
            opcode, length = RECORD_HEAD.unpack_from(head)
            block = Block(0, at, RECORD_HEAD.size + length)
            chunk_start = _chunk_start_time(head)
            if chunk_start is not None:
                self._blocks.append(block._replace(start_time=chunk_start))
            elif opcode in (0, Opcode.CHUNK) or at + block.length > size:
                at = self._skip_damage(file, at, size)
                continue
            elif opcode == Opcode.MESSAGE:
                _, _, time, _ = MESSAGE_HEAD.unpack_from(head, RECORD_HEAD.size)
                self._blocks.append(block._replace(start_time=time))
            elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                self._read(file, block)
            finished = opcode == Opcode.FOOTER
            at += block.length
        if not finished:
            self._report("was cut short")
        if not (finished and self._channels):
            for block in self._blocks:
                self._read(file, block)

    def _skip_damage(self, file: BinaryIO, at: int, size: int) -> int:
        """Where the next chunk begins, or the size."""
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            found = _CHUNK_HEAD.search(content, at + 1)
            while found and _chunk_start_time(found[0]) is None:
                found = _CHUNK_HEAD.search(content, found.start() + 1)
            if not found:
                return size
            self._report(f"is damaged from byte {at:,} to {found.start():,}, which is skipped")
            return found.start()

    def _read(self, file: BinaryIO, block: Block) -> List[Record]:
        """A block's messages. Its schemas and channels are noted."""
        found = []
        try:
            for opcode, body in _split(_unpacked(file, block)):
                if opcode == Opcode.MESSAGE:
                    number, _, time, _ = MESSAGE_HEAD.unpack_from(body)
                    if number in self._channels:
                        found.append(
                            Record(self._channels[number], time, body[MESSAGE_HEAD.size :])
                        )
                    else:
                        self._report("has messages whose topic is lost, which are skipped")
                elif opcode == Opcode.SCHEMA:
                    schema = mcap.Schema.read(_stream(body))
                    self._schemas[schema.id] = schema
                elif opcode == Opcode.CHANNEL:
                    self._note_channel(mcap.Channel.read(_stream(body)))
        except _DAMAGE:
            self._report(f"has a chunk at byte {block.offset:,} whose damaged part is skipped")
        return found

    def _note_channel(self, channel: mcap.Channel) -> None:
        schema = self._schemas.get(channel.schema_id)
        definition = Definition()
        if schema:
            definition = Definition(
                schema.name, schema.encoding, schema.data.decode("utf-8", "replace")
            )
        self._channels[channel.id] = Channel(
            channel.topic,
            definition.name,
            channel.message_encoding,
            channel.metadata.get("offered_qos_profiles", ""),
            channel.metadata.get("topic_type_hash", ""),
            definition,
        )


def _chunk_start_time(head: bytes) -> Optional[int]:
    """None unless this is the head of a chunk whose two lengths agree."""
    found = _CHUNK_HEAD.match(head)
    if not found:
        return None
    length, start, data_length = (int.from_bytes(field, "little") for field in found.groups())
    return start if RECORD_HEAD.size + length == found.end() + data_length else None


def _unpacked(file: BinaryIO, block: Block) -> bytes:
    """The records in a chunk, or the one record that a block is."""
    file.seek(block.offset)
    head = file.read(RECORD_HEAD.size)
    opcode, length = RECORD_HEAD.unpack(head)
    if opcode != Opcode.CHUNK:
        return head + file.read(length)
    chunk = mcap.Chunk.read(ReadDataStream(file))
    if file.tell() == block.offset + block.length:
        stream, size = get_chunk_data_stream(chunk, validate_crc=True)
        return stream.read(size)
    # The file ends in this chunk, whose first messages are whole.
    if chunk.compression == "zstd":
        return zstandard.ZstdDecompressor().decompressobj().decompress(chunk.data)
    if chunk.compression == "lz4":
        return lz4.frame.LZ4FrameDecompressor().decompress(chunk.data)
    return chunk.data


def _split(content: bytes) -> Iterator[Tuple[int, memoryview]]:
    """The opcode and the body of each record that is whole."""
    rest = memoryview(content)
    while len(rest) >= RECORD_HEAD.size:
        opcode, length = RECORD_HEAD.unpack_from(rest)
        if not opcode or length > _LONGEST_RECORD:
            raise ValueError("not a record")
        end = RECORD_HEAD.size + length
        if end <= len(rest):
            yield opcode, rest[RECORD_HEAD.size : end]
        rest = rest[end:]


def _stream(body: Bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(body))

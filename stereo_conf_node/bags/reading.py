"""Any ROS 1 or ROS 2 recording, as a stream of ROS 2 records, with an account of what is lost."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Callable, Collection, Dict, Generator, Iterator, List, Optional

import zstandard
from rosbags.serde import SerdeError

from ..errors import InputError
from .message_types import with_definition
from .ros1_types import Conversion, Ros1Types, ros2_topic
from .storage import metadata
from .storage.parts import Part, find_parts
from .storage.records import Bytes, Channel, Record

_BATCH = 8  # records that are read ahead
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message begins so
_DAMAGE = (zstandard.ZstdError, SerdeError, ValueError, IndexError)


class InputBag:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"there is no bag at {path}")
        self.path = path.parent if path.name == metadata.NAME else path
        self.damage: List[str] = []  # whole only after the last record
        self.notes: List[str] = []  # topics that are left out though they are not damaged
        self.messages_read = 0
        self._listed: Dict[Channel, int] = {}
        self._conversions: Dict[Channel, Optional[Conversion]] = {}
        self._ros1_types: Optional[Ros1Types] = None
        self._parts = self._find_parts()

        channels = list(self._listed)
        for part in self._parts:
            if not (part.is_packed and self._listed):
                with part.open() as reader:
                    channels += reader.channels
        self.topics = {_topic(channel): channel.type_name for channel in channels}
        if not self.topics:
            reason = "; ".join(self.damage) if self._parts and self.damage else "it has no topics"
            raise InputError(
                f"cannot read {self.path} ({reason}): give a bag's folder, .mcap, .db3 or .bag"
            )

    @property
    def listed_counts(self) -> Counter:
        """Each topic's messages according to metadata.yaml; empty without it."""
        counts: Counter = Counter()
        for channel, count in self._listed.items():
            counts[channel.topic] += count
        return counts

    @property
    def channels(self) -> List[Channel]:
        """Of the wanted topics in the files opened so far, including those without messages."""
        return [found.channel for found in self._conversions.values() if found]

    def records(self, topics: Collection[str]) -> Generator[Record, None, None]:
        """Every intact message on these topics, read ahead on another thread."""
        source = self._counted_records(topics)
        with ThreadPoolExecutor(1, "read") as pool:
            batch = list(islice(source, _BATCH))
            while batch:
                coming = pool.submit(list, islice(source, _BATCH))
                yield from batch
                batch = coming.result()

    def first_records(
        self, topics: Collection[str], within: Optional[int] = None
    ) -> Dict[str, Record]:
        """Each topic's first message, if it is among the bag's first `within`."""
        found: Dict[str, Record] = {}
        for record in islice(self._stored_records(lambda _: False), within if topics else 0):
            converted = _topic(record.channel) in topics and self._converted(record)
            if converted:
                found.setdefault(converted.channel.topic, converted)
            if len(found) == len(topics):
                break
        return found

    def _find_parts(self) -> List[Part]:
        if not self.path.is_dir():
            return [Part(self.path, self._report)]
        listing = metadata.read_metadata(self.path / metadata.NAME)
        if listing:
            self._listed = listing.counts
        else:
            self._report(f"{metadata.NAME} is missing or damaged, as after a crash")
        return find_parts(self.path, listing.files if listing else None, self._report)

    def _report(self, problem: str) -> None:
        if problem not in self.damage:  # a file may be read more than once
            self.damage.append(problem)

    def _stored_records(self, is_wanted: Callable[[str], bool]) -> Iterator[Record]:
        for part in self._parts:
            with part.open() as reader:
                for channel in reader.channels:
                    if is_wanted(_topic(channel)):
                        self._conversion(channel)
                yield from reader.records()

    def _counted_records(self, topics: Collection[str]) -> Iterator[Record]:
        found: Counter = Counter()
        undecodable: Counter = Counter()
        for record in self._stored_records(topics.__contains__):
            self.messages_read += 1
            found[record.channel.topic] += 1
            conversion = self._conversions.get(record.channel)
            if conversion and conversion.channel.topic in topics:
                converted = self._converted(record)
                if converted:
                    yield converted
                else:
                    undecodable[conversion.channel.topic] += 1
        for topic, count in undecodable.items():
            self._report(f"{topic} has {count} messages that cannot be decoded, which are skipped")
        for topic, count in (self.listed_counts - found).items():
            self._report(f"{topic} lacks {count} of the messages that {metadata.NAME} counts")

    def _converted(self, record: Record) -> Optional[Record]:
        conversion = self._conversion(record.channel)
        if not conversion:
            return None
        try:
            return Record(conversion.channel, record.time, conversion.convert(record.data))
        except _DAMAGE:
            return None

    def _conversion(self, channel: Channel) -> Optional[Conversion]:
        if channel not in self._conversions:
            self._conversions[channel] = self._new_conversion(channel)
        return self._conversions[channel]

    def _new_conversion(self, channel: Channel) -> Optional[Conversion]:
        if channel.serialization == "ros1":
            self._ros1_types = self._ros1_types or Ros1Types()
            conversion = self._ros1_types.conversion(channel)
            reason = f"its definition of {channel.type_name} is incomplete"
        elif channel.serialization == "cdr" and channel.type_name:
            # Where the two differ, `ros2 bag play` goes by the metadata.
            listed = [one.qos for one in self._listed if one.topic == channel.topic and one.qos]
            qos = metadata.humbles_qos(next(iter(listed), channel.qos))
            return Conversion(with_definition(channel._replace(qos=qos)), _decompressed)
        else:
            conversion = None
            reason = f"it holds {channel.serialization!r} data, not ROS messages of a known type"
        note = f"{channel.topic} is skipped: {reason}"
        if not conversion and note not in self.notes:
            self.notes.append(note)
        return conversion


def _topic(channel: Channel) -> str:
    return ros2_topic(channel.topic) if channel.serialization == "ros1" else channel.topic


def _decompressed(data: Bytes) -> Bytes:
    if data[: len(_ZSTD_MAGIC)] != _ZSTD_MAGIC:
        return data
    frame = zstandard.ZstdDecompressor().decompressobj()
    content = frame.decompress(data)
    if not frame.eof:
        raise ValueError("the message is cut short")
    return content

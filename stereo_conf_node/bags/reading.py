"""Any ROS 1 or ROS 2 recording, as a stream of ROS 2 records, with an account of what is lost."""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Collection, Dict, Iterator, List, Optional, Set

import zstandard
from rosbags.serde import SerdeError

from ..errors import InputError
from .message_types import known_channel, with_definition
from .realsense_text import as_camera_info, is_text_calibration
from .ros1_types import Conversion, Ros1Types
from .source import Choice, Source
from .storage import metadata
from .storage.parts import Part, find_parts
from .storage.records import LOST, Bytes, Channel, Record
from .topics import INFO_TYPE, ros2_topic

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message begins so
_DAMAGE = (zstandard.ZstdError, SerdeError, ValueError, IndexError)


def is_bag(path: Path) -> bool:
    """As against a folder of images."""
    if not path.is_dir() or metadata.read_metadata(path / metadata.NAME):
        return True
    return bool(find_parts(path, None, lambda _: None))


class InputBag(Source):
    def __init__(self, path: Path) -> None:
        super().__init__()
        if not path.exists():
            raise InputError(f"there is no bag or folder at {path}")
        self.path = path.parent if path.name == metadata.NAME else path
        self._reported: Set[str] = set()
        self._listed: Dict[Channel, int] = {}
        self._names: Dict[str, str] = {}
        self._conversions: Dict[Channel, Optional[Conversion]] = {}
        self._ros1_types: Optional[Ros1Types] = None
        self._parts = self._find_parts()

        channels = list(self._listed)
        for part in self._parts:
            if not (part.is_packed and self._listed):
                with part.open() as reader:
                    channels += reader.channels
                    self.size += sum(reader.counts.values())
        self.size = sum(self._listed.values()) or self.size
        self._names = {
            one.topic: one.topic for one in channels if ros2_topic(one.topic) == one.topic
        }
        self.has_text_calibrations = any(map(is_text_calibration, channels))
        self.topics = {
            self._name(one.topic): INFO_TYPE if is_text_calibration(one) else one.type_name
            for one in channels
        }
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
            counts[self._name(channel.topic)] += count
        return counts

    def first_records(
        self, topics: Collection[str], within: Optional[int] = None
    ) -> Dict[str, Record]:
        """Each topic's first message, if it is among the bag's first `within`."""
        found: Dict[str, Record] = {}
        for record in self.opening(topics, within) if topics else ():
            found.setdefault(record.channel.topic, record)
            if len(found) == len(topics):
                break
        return found

    def opening(self, topics: Collection[str], within: Optional[int]) -> Iterator[Record]:
        """A look ahead, which counts nothing: these topics' messages among the first `within`."""
        for record in islice(self._stored_records(), within):
            converted = self._name(record.channel.topic) in topics and self._converted(record)
            if converted:
                yield converted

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
        if problem not in self._reported:  # a file may be read more than once
            self._reported.add(problem)
            self.damage.append(problem)

    def _name(self, recorded: str) -> str:
        """One that ROS 2 accepts, and that no other topic has."""
        if recorded not in self._names:
            name = ros2_topic(recorded)
            while name in self._names.values():
                name += "_"
            self._names[recorded] = name
            if name != recorded:
                self.recorded_names[name] = recorded
        return self._names[recorded]

    def _stored_records(self) -> Iterator[Record]:
        for part in self._parts:
            with part.open() as reader:
                yield from reader.records()

    def _records(self, is_wanted: Choice) -> Iterator[Record]:
        skipped: Counter = Counter()
        indexed: Counter = Counter()
        for part in self._parts:
            with part.open() as reader:
                for record in reader.records():
                    topic = self._name(record.channel.topic)
                    self._count(topic)
                    if record.channel is LOST or is_wanted(topic):
                        converted = self._converted(record)
                        if converted:
                            yield converted
                        else:
                            skipped[record.channel] += 1
                for topic, count in reader.counts.items():
                    indexed[self._name(topic)] += count
                for channel in reader.channels:
                    if is_wanted(self._name(channel.topic)):
                        conversion = self._conversion(channel)
                        self.channels += [conversion.channel] if conversion else []
                        skipped[channel] += 0  # so that even a silent topic's loss is noted
        self._tell_skipped(skipped)
        self._tell_miscounts(indexed)

    def _tell_miscounts(self, indexed: Counter) -> None:
        listed = self.listed_counts
        for topic, count in ((listed | indexed) - self.read).items():
            counter = metadata.NAME if listed[topic] >= indexed[topic] else "the index"
            name = topic or "a topic that is lost"
            self._report(f"{name} lacks {count} of the messages that {counter} counts")
        surplus = sum((self.read - indexed).values())
        if indexed and surplus and not self.damage and len(self._parts) == 1:
            self._report(f"there are {surplus} more messages than the index counts")

    def _tell_skipped(self, skipped: Counter) -> None:
        for channel, count in skipped.items():
            topic = self._name(channel.topic)
            if channel is LOST:
                self._report(f"{count} messages have lost their topic, and are skipped")
            elif not self._conversion(channel):
                reason = (
                    f"it holds {channel.serialization!r} data, not ROS messages of a known type"
                )
                if channel.serialization == "ros1":
                    reason = f"its definition of {channel.type_name} is incomplete"
                self.notes.append(f"{topic} is skipped: {reason}. It has {count} messages")
            elif count:
                self._report(
                    f"{topic} has {count} messages that cannot be decoded, which are skipped"
                )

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
            renamed = channel._replace(topic=self._name(channel.topic))
            self._conversions[channel] = self._new_conversion(renamed)
        return self._conversions[channel]

    def _new_conversion(self, channel: Channel) -> Optional[Conversion]:
        if channel.serialization == "ros1":
            self._ros1_types = self._ros1_types or Ros1Types()
            return self._ros1_types.conversion(channel)
        if channel.serialization != "cdr" or not channel.type_name:
            return None
        if is_text_calibration(channel):
            return Conversion(
                known_channel(channel.topic, INFO_TYPE, metadata.LATCHED),
                lambda data: as_camera_info(channel.topic, _decompressed(data)),
            )
        # Where the two differ, `ros2 bag play` goes by the metadata.
        listed = [one.qos for one in self._listed if self._name(one.topic) == channel.topic]
        qos = metadata.humbles_qos(next(filter(None, listed), channel.qos))
        return Conversion(with_definition(channel._replace(qos=qos)), _decompressed)


def _decompressed(data: Bytes) -> Bytes:
    if data[: len(_ZSTD_MAGIC)] != _ZSTD_MAGIC:
        return data
    frame = zstandard.ZstdDecompressor().decompressobj()
    content = frame.decompress(data)
    if not frame.eof:
        raise ValueError("the message is cut short")
    return content

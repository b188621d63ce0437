"""ROS 2 messages to and from bytes, on rosbags' type system."""

import struct
from typing import Any, List

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from ..errors import InputError
from ..stream.messages import Messages
from .storage.records import Bytes, Channel, Definition, Record

TYPES = get_typestore(Stores.ROS2_HUMBLE)
_MARK = bytes.fromhex("f7 1c 9e 05 b2 6b d8 43 a1 3f 77 e0 5d c4 08 96")  # stands in for pixels
_ALIGNMENT = 8  # CDR's largest
_PREAMBLE = 4  # bytes before a message's first field
_LENGTH = struct.Struct("<I")


class BagMessages(Messages):
    def make(self, type_name: str, **fields: Any) -> Any:
        return TYPES.types[type_name](**fields)


def header(messages: BagMessages, time: int, frame_id: str) -> Any:
    stamp = messages.make("builtin_interfaces/msg/Time", sec=time // 10**9, nanosec=time % 10**9)
    return messages.make("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def known_channel(topic: str, type_name: str, qos: str = "", types: Any = TYPES) -> Channel:
    text, _ = types.generate_msgdef(type_name, ros_version=2)
    definition = Definition(type_name, "ros2msg", text)
    return Channel(topic, type_name, "cdr", qos, types.hash_rihs01(type_name), definition)


def with_definition(channel: Channel) -> Channel:
    """Bags before Iron hold no definitions, so those of standard types are filled in."""
    if channel.definition.text:
        return channel
    if channel.type_name in TYPES.types:
        known = known_channel(channel.topic, channel.type_name, channel.qos)
        if channel.type_hash in ("", known.type_hash):
            return known
    is_empty_type = channel.definition.encoding.startswith("ros2")  # and not "unknown"
    return channel if is_empty_type else channel._replace(definition=Definition())


def deserialised(record: Record) -> Any:
    """Its arrays share the record's memory."""
    try:
        return TYPES.deserialize_cdr(memoryview(record.data), record.channel.type_name)
    except (SerdeError, ValueError, IndexError) as error:
        raise InputError(f"a message on {record.channel.topic} is damaged") from error


def recorded_stamp(record: Record) -> int:
    """Nanoseconds, of a message that starts with a header; 0 if it is too short for one."""
    try:
        seconds, nanoseconds = struct.unpack_from(_stamp_layout(record), record.data, _PREAMBLE)
    except struct.error:
        return 0
    return seconds * 10**9 + nanoseconds


def with_stamp(record: Record, stamp: int) -> Record:
    packed, data = (
        struct.pack(_stamp_layout(record), *divmod(stamp, 10**9)),
        memoryview(record.data),
    )
    return record._replace(
        data=b"".join([data[:_PREAMBLE], packed, data[_PREAMBLE + len(packed) :]])
    )


def _stamp_layout(record: Record) -> str:
    return "<iI" if record.data[1:2] == b"\1" else ">iI"


def serialised(message: Any) -> List[Bytes]:
    """In pieces, of which an image's or a cloud's data is one, not copied."""
    holder = getattr(message, "image", message)  # a DisparityImage holds an Image
    data = getattr(holder, "data", None)
    if not (isinstance(data, np.ndarray) and data.dtype == np.uint8):
        return [_cdr(message)]
    stand_in = _MARK + bytes(len(data) % _ALIGNMENT)  # keeps what follows aligned alike
    holder.data = np.frombuffer(stand_in, np.uint8)
    before, _, after = _cdr(message).rpartition(_LENGTH.pack(len(stand_in)) + stand_in)
    holder.data = data
    return [before + _LENGTH.pack(len(data)), data.data, after]


def _cdr(message: Any) -> bytes:
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__, little_endian=True))

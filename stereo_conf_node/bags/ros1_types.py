"""Turns a ROS 1 recording's topics and messages into ROS 2's."""

import contextlib
import functools
import io
from typing import Any, Callable, Dict, NamedTuple, Optional

# Not among rosbags' documented names: test_bag_kinds.py covers what is used of it.
from rosbags.convert.converter import generate_message_converter
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from .message_types import known_channel
from .storage.records import Bytes, Channel, Definition

_RENAMED = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"}
_DEPTH_UNITS_BYTES = 4  # what the RealSense SDK adds to each Image, and not to its definition


class Conversion(NamedTuple):
    channel: Channel
    convert: Callable[[Bytes], Bytes]


class Ros1Types:
    def __init__(self) -> None:
        self._ros1, self._ros2 = map(get_typestore, (Stores.ROS1_NOETIC, Stores.ROS2_HUMBLE))
        self._by_definition: Dict[Definition, Optional[Conversion]] = {}

    def conversion(self, channel: Channel) -> Optional[Conversion]:
        """None for a type whose definition is incomplete."""
        if channel.definition not in self._by_definition:
            self._by_definition[channel.definition] = self._for_type(channel.definition)
        found = self._by_definition[channel.definition]
        if not found:
            return None
        named = found.channel._replace(topic=channel.topic, qos=channel.qos)
        return found._replace(channel=named)

    def _for_type(self, definition: Definition) -> Optional[Conversion]:
        name, new_name = definition.name, _RENAMED.get(definition.name, definition.name)
        try:
            source = self._source_types(definition)
            known = self._ros2.fielddefs
            self._ros2.register({n: f for n, f in source.fielddefs.items() if n not in known})
            with contextlib.redirect_stdout(io.StringIO()):  # it announces each migration
                convert = generate_message_converter(
                    source, self._ros2, name, new_name, {}, src_is2=False, dst_is2=True
                )
            channel = known_channel("", new_name, types=self._ros2)
        except (TypesysError, KeyError, SyntaxError):  # rosbags makes Python of the names
            return None
        if name == "sensor_msgs/msg/Image":
            return Conversion(channel, functools.partial(_convert_image, convert))
        return Conversion(channel, convert)

    def _source_types(self, definition: Definition) -> Any:
        """The bag's own definition, with the standard types for what it leaves out."""
        types = get_typestore(Stores.EMPTY)
        own = get_types_from_msg(definition.text, definition.name) if definition.text else {}
        types.register(own)
        try:
            types.generate_msgdef(definition.name)
        except (TypesysError, KeyError):
            types.register({n: f for n, f in self._ros1.fielddefs.items() if n not in own})
            types.generate_msgdef(definition.name)
        return types


def _convert_image(convert: Callable[[Bytes], Bytes], data: Bytes) -> Bytes:
    try:
        return convert(data)
    except SerdeError:
        return convert(memoryview(data)[:-_DEPTH_UNITS_BYTES])

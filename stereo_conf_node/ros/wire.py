"""Reads the camera's messages as they come off the wire. rclpy would copy each image twice more."""

import functools
import struct
from typing import Any, NamedTuple, Tuple

from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from ..errors import InputError
from ..geometry.calibration import Calibration, from_message

# CDR: four bytes that give the byte order, and then the fields, each aligned to its own size.
_PREAMBLE_BYTES, _STAMP_BYTES = 4, 8


class WireImage(NamedTuple):
    """The fields of sensor_msgs/Image."""

    header: Header
    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: memoryview


def read_image(serialised: bytes) -> WireImage:
    fields = _Fields(serialised)
    stamp = Time(sec=fields.number("i"), nanosec=fields.number("I"))
    return WireImage(
        header=Header(stamp=stamp, frame_id=fields.text()),
        height=fields.number("I"),
        width=fields.number("I"),
        encoding=fields.text(),
        is_bigendian=fields.number("B"),
        step=fields.number("I"),
        data=fields.byte_sequence(),
    )


def read_calibration(serialised: bytes) -> Tuple[int, Calibration]:
    """A CameraInfo's stamp in nanoseconds, and what it says."""
    fields = _Fields(serialised)
    stamp = fields.number("i") * 1_000_000_000 + fields.number("I")
    preamble, rest = serialised[:_PREAMBLE_BYTES], serialised[_PREAMBLE_BYTES + _STAMP_BYTES :]
    return stamp, _calibration(preamble + bytes(_STAMP_BYTES) + rest)


@functools.lru_cache(maxsize=8)  # but for its stamp, a camera sends the same with every frame
def _calibration(serialised: bytes) -> Calibration:
    return from_message(deserialize_message(serialised, CameraInfo))


class _Fields:
    def __init__(self, serialised: bytes) -> None:
        self._bytes, self._at = memoryview(serialised), _PREAMBLE_BYTES
        self._order = "<" if serialised.startswith(b"\0\1") else ">"

    def number(self, code: str) -> Any:
        size = struct.calcsize(code)
        self._at += -self._at % size
        (value,) = struct.unpack(self._order + code, self._take(size))
        return value

    def byte_sequence(self) -> memoryview:
        return self._take(self.number("I"))

    def text(self) -> str:
        return str(self.byte_sequence(), "utf-8", "replace").rstrip("\0")

    def _take(self, size: int) -> memoryview:
        start, self._at = self._at, self._at + size
        if self._at > len(self._bytes):
            raise InputError(
                f"a message from the camera is cut short at {len(self._bytes)} bytes: "
                "check that its driver uses the same ROS 2 distribution"
            )
        return self._bytes[start : self._at]

"""Reads the camera's messages as they come off the wire. rclpy would copy each image twice more."""

import functools
import struct
from typing import List, NamedTuple, Tuple

from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from ..errors import InputError
from ..geometry.calibration import Calibration, from_message

# CDR: four bytes that give the byte order, and then the fields, each aligned to its own size.
# A string or an array follows its length.
_PREAMBLE_BYTES, _STAMP_BYTES, _WORD = 4, 8, 4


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
    (sec, nanosec), frame_id, at = _read(serialised, _PREAMBLE_BYTES, "iI")
    (height, width), encoding, at = _read(serialised, at, "II")
    (step,), data, _ = _read(serialised, at + 1, "I")
    header = Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=_text(frame_id))
    return WireImage(header, height, width, _text(encoding), serialised[at], step, data)


def read_calibration(serialised: bytes) -> Tuple[int, Calibration]:
    """A CameraInfo's stamp in nanoseconds, and what it says."""
    (sec, nanosec), _, _ = _read(serialised, _PREAMBLE_BYTES, "iI")
    preamble, rest = serialised[:_PREAMBLE_BYTES], serialised[_PREAMBLE_BYTES + _STAMP_BYTES :]
    return sec * 1_000_000_000 + nanosec, _calibration(preamble + bytes(_STAMP_BYTES) + rest)


@functools.lru_cache(maxsize=8)  # but for its stamp, a camera sends the same with every frame
def _calibration(serialised: bytes) -> Calibration:
    return from_message(deserialize_message(serialised, CameraInfo))


def _read(serialised: bytes, at: int, words: str) -> Tuple[List[int], memoryview, int]:
    """Some 32-bit numbers from `at` on, the string or array after them, and where that ends."""
    at += -at % _WORD
    start = at + _WORD * (len(words) + 1)
    if start <= len(serialised):
        order = "<" if serialised[1] else ">"
        *numbers, length = struct.unpack_from(f"{order}{words}I", serialised, at)
        if start + length <= len(serialised):
            return numbers, memoryview(serialised)[start : start + length], start + length
    raise InputError(
        f"a message from the camera is cut short at {len(serialised)} bytes: "
        "check that its driver uses the same ROS 2 distribution"
    )


def _text(string: memoryview) -> str:
    return str(string, "utf-8", "replace").rstrip("\0")

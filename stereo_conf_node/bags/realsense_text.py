"""The RealSense SDK's .db3 keeps its facts in std_msgs/String, as `name=value;name=value`."""

import re
from typing import Any, Dict, List

import numpy as np

from ..camera import Camera
from ..geometry.calibration import ros_model
from .message_types import TYPES, BagMessages, header, serialised
from .storage.records import Bytes, Channel

TEXT_TYPE = "std_msgs/msg/String"
_CALIBRATION = re.compile(r"/device_\d+/sensor_\d+/(?P<stream>\w+)_(?P<index>\d+)/camera_info")
_LONGEST_SIDE = 2**32


def is_text_calibration(channel: Channel) -> bool:
    return channel.type_name == TEXT_TYPE and bool(_CALIBRATION.fullmatch(channel.topic))


def text_fields(text: str) -> Dict[str, str]:
    return {name: value for name, _, value in (one.partition("=") for one in text.split(";"))}


def text_numbers(fields: Dict[str, str], name: str) -> List[float]:
    """A ValueError where there are none."""
    return [float(number) for number in fields.get(name, "").split(",")]


def as_camera_info(topic: str, data: Bytes) -> bytes:
    """Its P has no baseline, which the SDK records elsewhere."""
    text: Any = TYPES.deserialize_cdr(data, TEXT_TYPE)
    fields = text_fields(text.data)
    (fx,), (fy,), (cx,), (cy,) = (text_numbers(fields, n) for n in ("fx", "fy", "ppx", "ppy"))
    shape = tuple(int(fields.get(name, "")) for name in ("height", "width"))
    if not all(0 <= side < _LONGEST_SIDE for side in shape):
        raise ValueError("not a size")
    stream, index = _CALIBRATION.findall(topic)[0]
    frame_id = stream + index * (stream == "Infrared")  # as in the SDK's images
    messages = BagMessages()
    info = messages.camera_info(header(messages, 0, frame_id), shape, Camera(fx, fy, cx, cy, 0))
    info.distortion_model = ros_model(fields.get("model", ""))
    info.d = np.array(text_numbers(fields, "coeffs"))
    return b"".join(serialised(info))

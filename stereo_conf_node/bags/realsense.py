"""What a recording from the RealSense SDK keeps outside its CameraInfo."""

import math
import re
from typing import Optional

from ..camera import BASELINE_LIMITS
from .message_types import deserialised
from .reading import InputBag
from .topics import StereoTopics

_STREAM = re.compile(r"(?P<stream>(?P<sensor>.*)/Infrared_\d)/image/data")
_OPENING_MESSAGES = 5000  # the SDK writes its static facts before these are out


def recorded_baseline(source: InputBag, inputs: StereoTopics) -> Optional[float]:
    """Metres, from the sensor's option or else from the two streams' poses."""
    left, right = _STREAM.fullmatch(inputs.left_image), _STREAM.fullmatch(inputs.right_image)
    if not (left and right):
        return None
    option = f"{left['sensor']}/option/Stereo_Baseline/value"
    poses = [f"{side['stream']}/tf/0" for side in (left, right)]
    expected = {
        option: "std_msgs/msg/Float32",
        **dict.fromkeys(poses, "geometry_msgs/msg/Transform"),
    }
    present = [topic for topic, kind in expected.items() if source.topics.get(topic) == kind]
    first = source.first_records(present, _OPENING_MESSAGES)

    candidates = [deserialised(first[option]).data / 1000] if option in first else []
    if all(pose in first for pose in poses):
        one, other = (deserialised(first[pose]).translation for pose in poses)
        candidates.append(math.hypot(one.x - other.x, one.y - other.y, one.z - other.z))
    shortest, longest = BASELINE_LIMITS
    return next((metres for metres in candidates if shortest <= metres <= longest), None)

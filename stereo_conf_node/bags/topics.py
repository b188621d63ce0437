"""Finds the stereo pair among a bag's topics."""

import re
from typing import List, Mapping, NamedTuple, Optional, Sequence

from ..errors import InputError

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
_PARTNERS = {"left": "right", "infra1": "infra2", "Infrared_1": "Infrared_2", "cam0": "cam1"}


class StereoTopics(NamedTuple):
    left_image: str
    right_image: str
    left_info: Optional[str]
    right_info: Optional[str]


def find_stereo_topics(
    types: Mapping[str, str], given: Sequence[Optional[str]], flag: str = "--{}"
) -> StereoTopics:
    """`given` holds the user's choices, in StereoTopics' order; `flag` spells how to give one."""
    flags = [flag.format(n.replace("_", "-") if "-" in flag else n) for n in StereoTopics._fields]
    images = sorted(topic for topic, kind in types.items() if kind in _IMAGE_TYPES)
    infos = sorted(topic for topic, kind in types.items() if kind == _INFO_TYPE)
    left, right, left_info, right_info = (
        _listed(topic, offered, name)
        for topic, offered, name in zip(given, (images, images, infos, infos), flags)
    )

    pairs = [
        (one, other)
        for one in ([left] if left else images)
        for other in ([right] if right else images)
        if (left and right) or other in _partners(one)
    ]
    # Rectified beats unrectified, and then lossless beats compressed.
    pairs = [p for p in pairs if re.search(r"(?<!un)rect", p[0])] or pairs
    pairs = [p for p in pairs if types[p[0]] == _IMAGE_TYPES[0]] or pairs
    if len(pairs) != 1:
        found = "; ".join(map(" and ".join, pairs)) or f"its images: {', '.join(images) or 'none'}"
        raise InputError(
            f"the bag holds {len(pairs) or 'no'} stereo pairs ({found}): "
            f"name the topics with {flags[0]} and {flags[1]}"
        )
    left, right = pairs[0]
    return StereoTopics(
        left,
        right,
        left_info or _info_beside(left, infos),
        right_info or _info_beside(right, infos),
    )


def _listed(topic: Optional[str], offered: List[str], flag: str) -> Optional[str]:
    matching = [name for name in offered if topic and name.lstrip("/") == topic.lstrip("/")]
    if topic and not matching:
        raise InputError(f"{flag} is {topic}, and the bag offers {', '.join(offered) or 'none'}")
    return matching[0] if matching else None


def _partners(topic: str) -> List[str]:
    return [topic.replace(left, right) for left, right in _PARTNERS.items() if left in topic]


def _info_beside(image: str, infos: List[str]) -> Optional[str]:
    folder = re.sub(r"[^/]*(/compressed)?$", "", image, count=1)
    named = [f"{folder}camera_info", f"{re.sub('/compressed$', '', image)}/camera_info"]
    return next((name for name in named if name in infos), None)

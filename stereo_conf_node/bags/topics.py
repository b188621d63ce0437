"""Finds the stereo pair among a bag's topics."""

import posixpath
import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..errors import InputError

RAW_TYPE, INFO_TYPE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
_IMAGE_TYPES = (RAW_TYPE, "sensor_msgs/msg/CompressedImage")
_VIDEO_TYPE = re.compile("FFMPEGPacket|CompressedVideo|theora_image_transport")
_PARTNERS = {
    "left": "right",
    "Left": "Right",
    "LEFT": "RIGHT",
    "infra1": "infra2",
    "Infrared_1": "Infrared_2",
    "cam0": "cam1",
    "fisheye1": "fisheye2",
}
_SIDE_WORD = re.compile("|".join([*_PARTNERS, *_PARTNERS.values()]))
_RECTIFIED = re.compile(r"(?<!un)(?<!di)(?<!cor)rect")
_SPLIT = "If one image holds both views side by side, split it into two topics first"


class StereoTopics(NamedTuple):
    left_image: str
    right_image: str
    left_info: Optional[str]
    right_info: Optional[str]


def ros2_topic(name: str) -> str:
    """ROS 1 and the RealSense SDK allow more in a name, which stops `ros2 bag play`."""
    tokens = [re.sub(r"\W", "_", token, flags=re.ASCII) for token in name.split("/") if token]
    return "/" * name.startswith("/") + "/".join(re.sub(r"^(?=\d)", "n", one) for one in tokens)


def says_rectified(name: str) -> bool:
    return bool(_RECTIFIED.search(name))


def find_stereo_topics(
    types: Mapping[str, str], given: Sequence[Optional[str]], flag: str = "--{}"
) -> StereoTopics:
    """`given` holds the user's choices, in StereoTopics' order; `flag` spells how to give one."""
    flags = [flag.format(n.replace("_", "-") if "-" in flag else n) for n in StereoTopics._fields]
    left_flag, right_flag, _, _ = flags
    images = sorted(topic for topic, kind in types.items() if kind in _IMAGE_TYPES)
    infos = sorted(topic for topic, kind in types.items() if kind == INFO_TYPE)
    videos = sorted(topic for topic, kind in types.items() if _VIDEO_TYPE.search(kind))
    if videos and len(images) < 2:
        raise InputError(
            f"the bag holds its images in a video codec ({', '.join(videos)}): play it through "
            "image_transport's republish, and record raw or compressed images"
        )
    left, right, left_info, right_info = (
        _listed(topic, offered, name)
        for topic, offered, name in zip(given, (images, images, infos, infos), flags)
    )
    if left and left == right:
        raise InputError(f"{left_flag} and {right_flag} are the same topic, {left}. {_SPLIT}")

    if not (left and right):
        pairs = [
            pair
            for pair in _pairs(images)
            if left in (None, pair.left) and right in (None, pair.right)
        ]
        pairs = _preferred(pairs, types)
        if not pairs:
            raise InputError(
                f"the bag holds no stereo pairs (its images: {', '.join(images) or 'none'}): "
                f"name the topics with {left_flag} and {right_flag}. {_SPLIT}"
            )
        if len(pairs) > 1:
            raise InputError(
                f"the bag holds {len(pairs)} stereo pairs ({'; '.join(map(' and '.join, pairs))}): "
                f"name the topics with {left_flag} and {right_flag}"
            )
        left, right = pairs[0]
    return StereoTopics(
        left, right, left_info or _info_for(left, infos), right_info or _info_for(right, infos)
    )


class _Pair(NamedTuple):
    left: str
    right: str


def _listed(topic: Optional[str], offered: List[str], flag: str) -> Optional[str]:
    matching = [name for name in offered if topic and name.lstrip("/") == topic.lstrip("/")]
    if topic and not matching:
        raise InputError(f"{flag} is {topic}, and the bag offers {', '.join(offered) or 'none'}")
    return matching[0] if matching else None


def _pairs(images: List[str]) -> List[_Pair]:
    """Each image is in one pair at most: with the image whose name parts from its own last."""
    candidates = [
        _Pair(one, other) for one in images for other in _partners(one) if other in images
    ]
    pairs: List[_Pair] = []
    for pair in sorted(candidates, key=lambda pair: -len(posixpath.commonprefix(pair))):
        if not any(topic in taken for taken in pairs for topic in pair):
            pairs.append(pair)
    return sorted(pairs)


def _partners(topic: str) -> List[str]:
    """An early "left" may name the rig, so only the last one must change: /left_rig/left/image."""
    return [
        topic[: found.start()] + topic[found.start() :].replace(left, right)
        for left, right in _PARTNERS.items()
        if not re.search(f"(?<![a-z]){right}", topic.rpartition(left)[2])
        for found in re.finditer(left, topic)
    ]


def _preferred(pairs: List[_Pair], types: Mapping[str, str]) -> List[_Pair]:
    """Images beat depth, rectified beats unrectified, raw compressed, and mono its colour twin."""
    pairs = [p for p in pairs if not re.search("(?i)depth$|depth/|disparity", p.left)] or pairs
    pairs = [p for p in pairs if says_rectified(p.left)] or pairs
    pairs = [p for p in pairs if types[p.left] == RAW_TYPE] or pairs
    mono = {pair.left for pair in pairs if "_color" not in pair.left}
    return [p for p in pairs if p.left in mono or p.left.replace("_color", "") not in mono]


def _info_for(image: str, infos: List[str]) -> Optional[str]:
    """The nearest of the image's own side, and of two such the one that is rectified if it is."""
    image = re.sub("/compressed$", "", image)
    ranks: Dict[str, Tuple[int, bool, int]] = {}
    for info in infos:
        folder = re.sub("(/info)?/?[^/]*$", "", info, count=1)  # the RealSense SDK adds info/
        is_above = f"{image}/".startswith(f"{folder}/") or not folder
        same_side = _SIDE_WORD.findall(info)[-1:] == _SIDE_WORD.findall(image)[-1:]
        is_beside = info == posixpath.join(posixpath.dirname(image), "camera_info")
        near_enough = _SIDE_WORD.search(info) or folder in (image, posixpath.dirname(image))
        if is_beside or (is_above and same_side and near_enough):
            alike = says_rectified(info) == says_rectified(image)
            ranks[info] = len(folder), same_side and alike, _shared_words(image, info)
    return max(ranks, key=ranks.__getitem__, default=None)


def _shared_words(image: str, info: str) -> int:
    """Less those of its own, so that camera_info beats camera_info_small for image_raw."""
    image_words, info_words = (set(re.split("[/_]", topic)) for topic in (image, info))
    return len(info_words & image_words) - len(info_words - image_words)

"""What a recording from the RealSense SDK keeps outside its images and their CameraInfo."""

import contextlib
import math
import re
import statistics
from decimal import Decimal
from itertools import groupby, islice
from typing import Dict, Iterable, Iterator, List, Optional

from ..camera import BASELINE_LIMITS
from .message_types import deserialised, recorded_stamp, with_stamp
from .reading import InputBag
from .realsense_text import TEXT_TYPE, text_fields, text_numbers
from .source import Choice
from .storage.records import Record
from .topics import StereoTopics

_STREAM = re.compile(r"(?P<stream>(?P<sensor>.*)/Infrared_\d)/image/data")
_FRAME_DATA = re.compile(r"/device_\d+/sensor_\d+/\w+/(image|imu)/data")
_OPENING_MESSAGES = 5000  # the SDK writes its static facts before these are out
_OPENING_FRAMES = 10
_USUAL_PERIOD, _LATEST_STAMP = 33_333_333, 2**31 * 10**9  # nanoseconds


def recorded_baseline(source: InputBag, inputs: StereoTopics) -> Optional[float]:
    """Metres, from the sensor's option or else from the two streams' poses."""
    left, right = _STREAM.fullmatch(inputs.left_image), _STREAM.fullmatch(inputs.right_image)
    if not (left and right):
        return None
    option = f"{left['sensor']}/option/Stereo_Baseline/value"
    poses = [
        next((topic for topic in source.topics if topic.startswith(f"{side['stream']}/tf/")), "")
        for side in (left, right)
    ]
    first = source.first_records(source.topics.keys() & {option, *poses}, _OPENING_MESSAGES)

    candidates = []
    with contextlib.suppress(KeyError, ValueError, AttributeError):  # missing, or of another type
        candidates.append(float(deserialised(first[option]).data) / 1000)
    with contextlib.suppress(KeyError, ValueError, AttributeError):
        one, other = (_position(first[pose]) for pose in poses)
        candidates.append(math.sqrt(sum((a - b) ** 2 for a, b in zip(one, other))))
    shortest, longest = BASELINE_LIMITS
    return next((metres for metres in candidates if shortest <= metres <= longest), None)


def _position(pose: Record) -> List[float]:
    message = deserialised(pose)
    if pose.channel.type_name == TEXT_TYPE:
        return text_numbers(text_fields(message.data), "translation")
    return [message.translation.x, message.translation.y, message.translation.z]


def has_arrival_stamps(source: InputBag, inputs: StereoTopics) -> bool:
    """Only the SDK's .db3 has them, and only it has text calibrations."""
    return bool(_STREAM.fullmatch(inputs.left_image) and source.has_text_calibrations)


def restamped(source: InputBag, inputs: StereoTopics, is_wanted: Choice) -> Iterator[Record]:
    """The source's records, with each frame's own stamp in place of its time of arrival."""
    half_frame = _period(source, inputs.left_image) // 2
    partners = {inputs.left_image: inputs.right_image, inputs.right_image: inputs.left_image}
    waiting: Dict[str, int] = {}  # the stamp of a side's last image, until it has a partner
    records = source.records(lambda topic: is_wanted(topic) or topic.endswith("/metadata"))
    with contextlib.closing(records):
        for _, group in groupby(records, lambda record: record.time):
            together = list(group)  # a frame's metadata follows it, and has its time
            own_stamps = _own_stamps(together)
            for record in together:
                topic = record.channel.topic
                if topic in own_stamps:
                    record = with_stamp(record, own_stamps[topic])
                elif topic in partners:
                    # Without metadata, a pair takes the stamp of the image that came first.
                    stamp, earlier = recorded_stamp(record), waiting.pop(partners[topic], None)
                    if earlier is not None and abs(stamp - earlier) < half_frame:
                        record = with_stamp(record, earlier)
                    else:
                        waiting[topic] = stamp
                yield record


def _period(source: InputBag, topic: str) -> int:
    opening = islice(source.opening([topic], _OPENING_MESSAGES), _OPENING_FRAMES)
    times = [record.time for record in opening]
    return statistics.median_low([b - a for a, b in zip(times, times[1:])] or [_USUAL_PERIOD])


def _own_stamps(records: Iterable[Record]) -> Dict[str, int]:
    """Nanoseconds, by the topic of the frame that each record of metadata describes."""
    stamps = {}
    for record in records:
        topic = re.sub("/metadata$", "/data", record.channel.topic)
        if record.channel.type_name == TEXT_TYPE and topic != record.channel.topic:
            with contextlib.suppress(KeyError, ValueError, ArithmeticError):
                milliseconds = Decimal(text_fields(deserialised(record).data)["timestamp"])
                if _FRAME_DATA.fullmatch(topic) and 0 <= milliseconds * 10**6 < _LATEST_STAMP:
                    stamps[topic] = int(milliseconds * 10**6)
    return stamps

"""The node's publishers, and what goes wrong between them and their subscribers."""

import resource
import time
from typing import Any, Dict, Iterable, List, Sequence

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier

from ..settings import Settings
from ..stream.messages import LIVE_TOPICS, TOPICS
from ..stream.processor import Frame, RectifiedPair
from ..stream.stalls import Stalls
from .losses import Losses
from .messages import RosMessages, data_size, message_class
from .shared_memory import own_segment_bytes

DEPTH = 5


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node, self._messages, self._stalls = node, RosMessages(), Stalls()
        self._publishers = {
            name: node.create_publisher(message_class(topic.type_name), name, DEPTH)
            for name, topic in LIVE_TOPICS.items()
        }
        self._losses = Losses(get_rmw_implementation_identifier(), own_segment_bytes())
        # Since the last report: each topic's latest message in bytes, and the number of frames.
        self._sizes: Dict[str, int] = {}
        self._frames = 0

    def subscribed(self, among: Iterable[str] = TOPICS) -> List[str]:
        return [topic for topic in among if self._publishers[topic].get_subscription_count()]

    def wants_preview(self) -> bool:
        return self._publishers["preview"].get_subscription_count() > 0

    def publish(self, frame: Frame, topics: Sequence[str], settings: Settings) -> None:
        due = self._stalls.due(topics, time.monotonic())
        for topic, message in self._messages.outputs(frame, due, settings):
            seconds = _timed_publish(self._publishers[topic], message)
            self._sizes[topic] = size = data_size(message)
            self._stalls.note(topic, size, seconds, time.monotonic())
        self._frames += 1

    def publish_preview(self, frame: Frame) -> None:
        message = self._messages.image(frame.header, frame.picture())
        self._publishers["preview"].publish(message)
        self._sizes["preview"] = data_size(message)

    def publish_dark(self, pair: RectifiedPair, topics: Sequence[str]) -> None:
        for topic, message in self._messages.dark(pair, topics):
            self._publishers[topic].publish(message)
            self._sizes[topic] = data_size(message)

    def problems(self) -> List[str]:
        """Since the last call."""
        sizes, frames = self._sizes.copy(), max(self._frames, 1)
        self._sizes.clear()
        self._frames = 0
        problems = self._stalls.problems() if sizes else []
        for topic, size in sizes.items():
            problem = self._losses.too_large(topic, size)
            if problem and self._has_best_effort_subscriber(topic):
                problems.append(problem)
        return problems + self._losses.since_last_call(sizes, frames)

    def _has_best_effort_subscriber(self, topic: str) -> bool:
        return any(
            subscriber.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
            for subscriber in self._node.get_subscriptions_info_by_topic(topic)
        )


def _timed_publish(publisher: Any, message: Any) -> float:
    """The seconds that it took, without any that went to other programs on a busy machine."""
    before, started = resource.getrusage(resource.RUSAGE_THREAD), time.monotonic()
    publisher.publish(message)
    elapsed, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_THREAD)
    if after.ru_nivcsw == before.ru_nivcsw:  # it was never put aside
        return elapsed
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

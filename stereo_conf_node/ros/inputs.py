"""Subscriptions that follow their publishers' QoS, as no one profile suits them all."""

import time
from typing import Any, Callable, Dict, NamedTuple, Set

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage

from ..stream.messages import DARK_TOPICS
from .receiver import Receiver
from .shared_memory import other_users_problem

_DEPTH = 10


class _Qos(NamedTuple):
    reliable: bool
    latched: bool = False

    def profile(self) -> QoSProfile:
        return QoSProfile(
            depth=_DEPTH,
            reliability=ReliabilityPolicy["RELIABLE" if self.reliable else "BEST_EFFORT"],
            durability=DurabilityPolicy["TRANSIENT_LOCAL" if self.latched else "VOLATILE"],
        )


class Input:
    """One topic. The callback gets a CompressedImage as a message, and other types as bytes."""

    def __init__(
        self,
        receiver: Receiver,
        message_type: Any,
        topic: str,
        callback: Callable[[Any], None],
        reliability: str = "auto",
    ) -> None:
        self._receiver, self._type, self._topic = receiver, message_type, topic
        self._callback, self._reliability = callback, reliability
        self._subscriptions: Dict[_Qos, Any] = {}
        self._offered: Set[_Qos] = set()
        self._last_heard = time.monotonic()
        self.follow()

    @property
    def quiet_for(self) -> float:
        """Seconds."""
        return time.monotonic() - self._last_heard

    @property
    def has_publisher(self) -> bool:
        return bool(self._offered)

    def follow(self) -> None:
        """Call this now and then."""
        self._offered = {
            _Qos(
                publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
                publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
            )
            for publisher in self._receiver.node.get_publishers_info_by_topic(self._topic)
        }
        wanted, raw = self._wanted(), self._type is not CompressedImage
        for qos in wanted - set(self._subscriptions):
            self._subscriptions[qos] = self._receiver.subscribe(
                self._type, self._topic, self._receive, qos.profile(), raw
            )
        for qos in set(self._subscriptions) - wanted:
            self._receiver.unsubscribe(self._subscriptions.pop(qos))

    @property
    def topic_name(self) -> str:
        """With remaps applied."""
        return next(iter(self._subscriptions.values())).topic_name

    def why_silent(self) -> str:
        name = self.topic_name
        if not self._offered:
            return f"nothing publishes {name}: {self._where_else(name)}"
        if self._reliability == "reliable" and not any(qos.reliable for qos in self._offered):
            return f"QoS mismatch: {name} is best effort; set reliability to auto"
        return f"{name} has a publisher but is silent: " + (
            other_users_problem()
            or "check that the camera streams, that its driver has the large-message profile, "
            f"and that the topic's type is {self._type.__name__} (see image_transport)"
        )

    def _where_else(self, name: str) -> str:
        """Drivers differ in their namespaces more than in their own names for a stream."""
        node = self._receiver.node
        *_, stream, image = name.split("/")
        for other, _ in node.get_topic_names_and_types():
            is_ours = other.endswith(tuple(DARK_TOPICS))
            if (
                other.endswith(f"/{stream}/{image}")
                and not is_ours
                and node.count_publishers(other)
            ):
                return f"start the camera, or remap the topic, perhaps to {other}"
        return "start the camera, or remap the topic"

    def _wanted(self) -> Set[_Qos]:
        if self._type is CameraInfo:  # it may be sent only once, so hear it in every way on offer
            return self._offered or {_Qos(reliable=True), _Qos(reliable=False)}
        if self._reliability == "auto":
            return {_Qos(all(qos.reliable for qos in self._offered))}
        return {_Qos(self._reliability == "reliable")}

    def _receive(self, message: Any) -> None:
        self._last_heard = time.monotonic()
        self._callback(message)

"""Subscriptions that follow their publishers' QoS, as no one profile suits them all."""

import time
from typing import Any, Callable, Dict, NamedTuple, Set

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # before Iron
    from rclpy.qos_event import SubscriptionEventCallbacks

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
    """One topic. A calibration may be sent only once, so it is heard in every way on offer."""

    def __init__(
        self,
        node: Node,
        message_type: Any,
        topic: str,
        callback: Callable[[Any], None],
        reliability: str,
        is_calibration: bool = False,
    ) -> None:
        self._node, self._type, self._callback = node, message_type, callback
        self._reliability, self._is_calibration = reliability, is_calibration
        self._subscriptions: Dict[_Qos, Any] = {}
        self._offered: Set[_Qos] = set()
        self._last_heard = time.monotonic()
        self._topic = topic
        self.follow()

    def follow(self) -> None:
        """Call this now and then."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        self._offered = {
            _Qos(
                publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
                publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
            )
            for publisher in publishers
        }
        wanted = self._wanted()
        for qos in wanted - set(self._subscriptions):
            # rclpy would warn of a mismatch that the next call mends.
            quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
            self._subscriptions[qos] = self._node.create_subscription(
                self._type, self._topic, self._receive, qos.profile(), event_callbacks=quiet
            )
        for qos in set(self._subscriptions) - wanted:
            self._node.destroy_subscription(self._subscriptions.pop(qos))

    def silence(self, patience: float) -> str:
        """Why nothing has come for `patience` seconds, or "" if something has."""
        if time.monotonic() - self._last_heard < patience:
            return ""
        name = next(iter(self._subscriptions.values())).topic_name
        if not self._offered:
            return f"nothing publishes {name}: start the camera, or remap the topic"
        if self._reliability == "reliable" and not any(qos.reliable for qos in self._offered):
            return f"QoS mismatch: {name} is best effort; set reliability to auto"
        return (
            f"{name} has a publisher but is silent: check that the camera streams, "
            f"and that the topic's type is {self._type.__name__} (see image_transport)"
        )

    def _wanted(self) -> Set[_Qos]:
        if self._is_calibration:
            return self._offered or {_Qos(reliable=True), _Qos(reliable=False)}
        if self._reliability == "auto":
            return {_Qos(all(qos.reliable for qos in self._offered))}
        return {_Qos(self._reliability == "reliable")}

    def _receive(self, message: Any) -> None:
        self._last_heard = time.monotonic()
        self._callback(message)

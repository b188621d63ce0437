"""Waits for the camera's messages. This is the one place that uses rclpy's private wait set.

rclpy's executor surveys every service and timer of the node twice for each message, which costs
more than all else that the node does with a frame. So the executor keeps only the services.
"""

import time
from typing import Any, Callable, List

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # before Iron
    from rclpy.qos_event import SubscriptionEventCallbacks

# Foxy has none, and leaves everything to the executor.
_WaitSet: Any = getattr(rclpy_implementation, "WaitSet", None)


class _HiddenFromExecutor(MutuallyExclusiveCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class Receiver:
    def __init__(self, node: Node) -> None:
        self.node = node
        self._subscriptions: List[Any] = []
        self._group = _HiddenFromExecutor() if _WaitSet else None
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._wait_set: Any = None  # it has room for the subscriptions that there were
        self._closed = False

    def subscribe(
        self, kind: Any, topic: str, callback: Callable[[Any], None], qos: QoSProfile, raw: bool
    ) -> Any:
        # rclpy would warn of a QoS mismatch that the input is about to mend.
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        subscription = self.node.create_subscription(
            kind, topic, callback, qos, callback_group=self._group, event_callbacks=quiet, raw=raw
        )
        self._subscriptions.append(subscription)
        self._wait_set = None
        return subscription

    def unsubscribe(self, subscription: Any) -> None:
        if _WaitSet:
            while self._deliver(subscription):  # it may hold the only calibration ever sent
                pass
        self._subscriptions.remove(subscription)
        self.node.destroy_subscription(subscription)

    def spin(self, seconds: float) -> None:
        """Delivers messages for at least this long, and at most twice as long."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if not _WaitSet:
                self._executor.spin_once(timeout_sec=seconds)
            elif self._subscriptions:
                self._deliver_next(seconds)
            else:
                time.sleep(seconds)

    def serve(self) -> bool:
        """For another thread: waits for a service call and answers it. False once none can come."""
        if not _WaitSet or self._closed:
            return False
        self._executor.spin_once()
        return True

    def close(self) -> None:
        self._closed = True
        self._executor.shutdown()

    def _deliver_next(self, timeout: float) -> None:
        if not self._wait_set:
            others = (0, 0, 0, 0, 0)  # guard conditions, timers, clients, services and events
            self._wait_set = _WaitSet(len(self._subscriptions), *others, self.node.context.handle)
        self._wait_set.clear_entities()
        for subscription in self._subscriptions:
            self._wait_set.add_subscription(subscription.handle)
        self._wait_set.wait(int(timeout * 1e9))
        for index, subscription in enumerate(self._subscriptions):
            if self._wait_set.is_ready("subscription", index):
                self._deliver(subscription)

    @staticmethod
    def _deliver(subscription: Any) -> bool:
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return False
        message, _ = taken
        subscription.callback(message)
        return True

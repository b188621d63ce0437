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

    def subscribe(
        self, kind: Any, topic: str, callback: Callable[[Any], None], qos: QoSProfile, raw: bool
    ) -> Any:
        # rclpy would warn of a QoS mismatch that the input is about to mend.
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        subscription = self.node.create_subscription(
            kind, topic, callback, qos, callback_group=self._group, event_callbacks=quiet, raw=raw
        )
        self._subscriptions.append(subscription)
        return subscription

    def unsubscribe(self, subscription: Any) -> None:
        if _WaitSet:
            while self._deliver(subscription):  # it may hold the only calibration ever sent
                pass
        self._subscriptions.remove(subscription)
        self.node.destroy_subscription(subscription)

    def spin(self, seconds: float) -> None:
        """Delivers messages for this long, and answers a service call if one waits."""
        deadline = time.monotonic() + seconds
        wait = self._waiter() if _WaitSet and self._subscriptions else self._executor.spin_once
        while seconds > 0:
            wait(timeout_sec=seconds)
            seconds = deadline - time.monotonic()
        self._executor.spin_once(timeout_sec=0)

    def close(self) -> None:
        self._executor.shutdown()

    def _waiter(self) -> Callable[..., None]:
        others = (0, 0, 0, 0, 0)  # guard conditions, timers, clients, services and events
        wait_set = _WaitSet(len(self._subscriptions), *others, self.node.context.handle)

        def wait(timeout_sec: float) -> None:
            wait_set.clear_entities()
            for subscription in self._subscriptions:
                wait_set.add_subscription(subscription.handle)
            wait_set.wait(int(timeout_sec * 1e9))
            for index, subscription in enumerate(self._subscriptions):
                if wait_set.is_ready("subscription", index):
                    self._deliver(subscription)

        return wait

    @staticmethod
    def _deliver(subscription: Any) -> bool:
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return False
        message, _ = taken
        subscription.callback(message)
        return True

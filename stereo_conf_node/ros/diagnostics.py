"""Gives a health report to /diagnostics and, if it is bad, to the log."""

import time
from typing import Dict

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ..stream.health import OK, Report
from .outputs import DEPTH

_WARNING_PERIOD = 10.0  # seconds
_TELLING_LETTERS = 60


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)
        self._warned: Dict[str, float] = {}

    def publish(self, report: Report) -> None:
        node = self._node
        status = DiagnosticStatus(
            level=bytes([report.level]),
            name=f"{node.get_namespace().rstrip('/')}/{node.get_name()}",
            message=f"{report.state}: {report.message}",
            hardware_id=report.values["backend"],
            values=[KeyValue(key=key, value=value) for key, value in report.values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = node.get_clock().now().to_msg()
        self._publisher.publish(array)
        if report.level != OK:
            self._warn(status.message)

    def _warn(self, message: str) -> None:
        # Figures change from report to report, so a warning is known by its words.
        kind = "".join(filter(str.isalpha, message))[:_TELLING_LETTERS]
        now = time.monotonic()
        self._warned = {k: at for k, at in self._warned.items() if now - at < _WARNING_PERIOD}
        if kind not in self._warned:
            self._warned[kind] = now
            self._node.get_logger().warning(message)

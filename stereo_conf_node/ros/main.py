"""Runs the node until a signal or a fault ends it."""

import ctypes
import os
import signal
import sys
import threading
from typing import List, Optional

from ..errors import StereoError
from .transport import large_message_settings

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_GRACE = 0.5  # seconds for each worker to finish its frame


def main(arguments: Optional[List[str]] = None) -> int:
    stopping = threading.Event()

    def catch_signals() -> None:
        for number in _SIGNALS:
            signal.signal(number, lambda *_: stopping.set())

    catch_signals()
    _keep_freed_memory()
    os.environ.update(large_message_settings())
    import rclpy

    from .node import StereoConfNode

    rclpy.init(args=arguments)
    catch_signals()  # in place of rclpy's handlers, which would shut down under the workers
    try:
        node = StereoConfNode(stopping)
    except StereoError as error:
        rclpy.logging.get_logger("stereo_conf_node").fatal(str(error))
        return 2
    executor = rclpy.get_global_executor()
    executor.add_node(node)
    while not stopping.is_set():
        executor.spin_once(timeout_sec=0.1)

    for worker in node.workers:
        worker.join(_GRACE)
    node.destroy_node()
    rclpy.shutdown()
    if any(worker.is_alive() for worker in node.workers):
        sys.stderr.flush()
        os._exit(node.failed)  # a thread inside a compiler cannot be stopped any other way
    return int(node.failed)


def _keep_freed_memory() -> None:
    """glibc would hand each frame's buffers back, and fault them in again a page at a time."""
    trim_threshold, top_pad, mmap_threshold = -1, -2, -3
    for option, megabytes in ((trim_threshold, 256), (top_pad, 64), (mmap_threshold, 32)):
        ctypes.CDLL(None).mallopt(option, megabytes << 20)


def middleware() -> str:
    from rclpy.utilities import get_rmw_implementation_identifier

    return get_rmw_implementation_identifier()

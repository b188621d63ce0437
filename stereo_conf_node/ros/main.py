"""Runs the node until a signal or a fault ends it."""

import os
import signal
import sys
import threading
from typing import List, Optional

from ..errors import StereoError
from ..runtime.memory import keep_freed_memory
from .transport import large_message_settings

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_GRACE = 0.5  # seconds for each worker to finish its frame


def main(arguments: Optional[List[str]] = None) -> int:
    stopping = threading.Event()

    def catch_signals() -> None:
        for number in _SIGNALS:
            signal.signal(number, lambda *_: stopping.set())

    catch_signals()
    import rclpy

    from .node import StereoConfNode

    keep_freed_memory()
    os.environ.update(large_message_settings())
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


def middleware() -> str:
    from rclpy.utilities import get_rmw_implementation_identifier

    return get_rmw_implementation_identifier()

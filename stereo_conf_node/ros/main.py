"""Runs the node until a signal or a fault ends it."""

import os
import signal
import sys
import threading
import time
from typing import List, Optional

from ..errors import InputError, in_a_line
from ..formats.parameter_files import check_sizes
from ..runtime.memory import keep_freed_memory
from .exit_status import BAD_PARAMETER
from .transport import large_message_settings

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_GRACE = 1.0  # seconds for the workers to finish their frame
# What rclpy's errors say of a bad command line or parameter file. They share no class.
_BAD_ARGUMENTS = ("parse", "ROS arguments", "InvalidROSArgs", "UnknownROSArgs")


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
    try:
        _start_ros(arguments)
        catch_signals()  # in place of rclpy's handlers, which would shut down under the workers
        node = StereoConfNode(stopping)
    except (InputError, rclpy.exceptions.ParameterException) as error:
        rclpy.logging.get_logger("stereo_conf_node").fatal(str(error))
        return BAD_PARAMETER
    node.run()

    deadline = time.monotonic() + _GRACE
    for worker in node.workers:
        worker.join(max(deadline - time.monotonic(), 0))
    status = node.exit_status  # a worker that is still busy may trip over what follows
    node.destroy_node()
    rclpy.shutdown()
    if any(worker.is_alive() for worker in node.workers):
        sys.stderr.flush()
        os._exit(status)  # a thread inside a compiler cannot be stopped any other way
    return status


def _start_ros(arguments: Optional[List[str]]) -> None:
    import rclpy

    check_sizes(sys.argv if arguments is None else arguments)
    try:
        rclpy.init(args=arguments)
    except RuntimeError as error:
        if any(words in repr(error) for words in _BAD_ARGUMENTS):
            raise InputError(f"ROS cannot use the arguments: {in_a_line(error)}") from error
        raise

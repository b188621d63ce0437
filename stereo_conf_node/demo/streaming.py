"""Streams simulated frames through the real node, and collects the clouds that come back."""

import functools
import time
from typing import Any, Dict, List, NamedTuple, Sequence

import numpy as np
import rclpy

from ..backends.engine import POINT
from ..camera import Camera
from ..simulation import Frame
from ..stream.pairing import stamp_of
from .rig import Rig, start_private_ros


class Run(NamedTuple):
    sent: int
    latencies: List[float]  # seconds from publishing a pair to receiving its cloud
    latest: Dict[str, Dict[int, Any]]  # topic -> index of the simulated frame -> its last message


def run_demo(
    frames: Sequence[Frame], camera: Camera, rate: float, count: int, parameters: Dict[str, Any]
) -> Run:
    environment = start_private_ros()
    run = Run(count, [], {topic: {} for topic in ("points2", "disparity", "confidence")})

    def keep(topic: str, message: Any) -> None:
        run.latest[topic][rig.sent[stamp_of(message)]] = message
        if topic == "points2":
            run.latencies.append(time.time() - stamp_of(message) / 1e9)

    with Rig() as rig:
        for topic in run.latest:
            rig.listen(topic, functools.partial(keep, topic))
        rig.launch(parameters, env=environment)
        rig.wait_for_node()
        rig.stream([(frame.left, frame.right) for frame in frames], camera, rate, count)
        rig.spin(0.5)
    rclpy.shutdown()
    return run


def points_of(cloud: Any) -> np.ndarray:
    return np.frombuffer(cloud.data, POINT)

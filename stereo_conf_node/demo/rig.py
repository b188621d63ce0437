"""A simulated camera and the node as a child process: the demo, tests and benchmarks use it."""

import os
import subprocess
import sys
import time
from typing import Any, Callable, Dict, Optional, Sequence, Tuple

import numpy as np
import rclpy
from rcl_interfaces.srv import ListParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from ..camera import Camera
from ..errors import StereoError
from ..ros.messages import RosMessages, message_class
from ..ros.transport import large_message_settings, private_loopback_settings
from ..stream.messages import LIVE_TOPICS
from ..stream.pairing import SIDES

FRAME_ID = "camera_optical_frame"
_ASK_AGAIN = 2.0  # seconds


def start_private_ros(large_messages: bool = True) -> Dict[str, str]:
    """Start rclpy on loopback. Returns the environment for a node that is to join it."""
    os.environ.update(private_loopback_settings())
    environment = dict(os.environ)
    if large_messages:
        os.environ.update(large_message_settings())
    rclpy.init(args=[])
    return environment


def header_at(stamp: int) -> Header:
    header = Header(frame_id=FRAME_ID)
    header.stamp.sec, header.stamp.nanosec = divmod(stamp, 1_000_000_000)
    return header


class Rig:
    """Publishes to a node in `namespace` and listens to it. Use it in a `with` block."""

    def __init__(self, namespace: str = "/", qos: Any = 10) -> None:
        self.namespace, self.messages = namespace, RosMessages()
        self.node = rclpy.create_node("rig", namespace=namespace)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.process: Optional[subprocess.Popen] = None
        self.sent: Dict[int, int] = {}  # by `stream`: each stamp's index among the pairs
        self.images = [self.node.create_publisher(Image, f"{s}/image_rect", qos) for s in SIDES]
        self.infos = [
            self.node.create_publisher(CameraInfo, f"{s}/camera_info", qos) for s in SIDES
        ]

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *_: Any) -> None:
        if self.process:
            self.process.terminate()
            self.process.wait()
        self.executor.shutdown()
        self.node.destroy_node()

    def launch(
        self,
        parameters: Dict[str, Any],
        ros_arguments: Sequence[str] = (),
        program: Sequence[str] = ("-m", "stereo_conf_node", "node"),
        **options: Any,
    ) -> None:
        """`program` is what Python runs, and `options` go to subprocess.Popen."""
        command = [sys.executable, *program, "--ros-args", *ros_arguments]
        command += ["-r", f"__ns:={self.namespace}"]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={value}"]
        self.process = subprocess.Popen(command, **options)

    def listen(
        self, topic: str, callback: Callable[[Any], None], qos: Any = qos_profile_sensor_data
    ) -> Any:
        type_name = LIVE_TOPICS[topic].type_name
        return self.node.create_subscription(message_class(type_name), topic, callback, qos)

    def check_alive(self) -> None:
        if self.process and self.process.poll() is not None:
            raise StereoError(f"the node ended with status {self.process.returncode}")

    def wait_for_node(self, timeout: float = 180) -> None:
        def listening() -> bool:
            self.check_alive()
            return all(publisher.get_subscription_count() for publisher in self.images)

        if not self.spin(timeout, listening):
            raise StereoError(f"the node did not subscribe within {timeout:g} s")
        # Discovery goes in order, so a node that can answer a new client knows all our topics.
        self.call(ListParameters, "list_parameters", timeout)

    def call(self, service: Any, name: str, timeout: float = 60, **fields: Any) -> Any:
        """One of the node's services."""
        client: Any = self.node.create_client(service, f"stereo_conf_node/{name}")
        deadline = time.monotonic() + timeout
        while self.spin(deadline - time.monotonic(), client.service_is_ready):
            # A reply is lost if the node has yet to discover the client.
            answer = client.call_async(service.Request(**fields))
            if self.spin(_ASK_AGAIN, answer.done):
                return answer.result()
            if time.monotonic() > deadline:
                break
        raise StereoError(f"the node did not answer {name} within {timeout:g} s")

    def spin(self, seconds: float, until: Callable[[], Any] = lambda: False) -> bool:
        deadline = time.monotonic() + seconds
        while not until():
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                return False
            self.executor.spin_once(timeout_sec=min(remaining, 0.05))
        return True

    def send(self, pair: Tuple[np.ndarray, np.ndarray], camera: Camera, stamp: int) -> None:
        infos, images = self.messages.inputs(header_at(stamp), pair, camera)
        for publisher, message in zip(self.infos + self.images, infos + images):
            publisher.publish(message)

    def stream(
        self,
        pairs: Sequence[Tuple[np.ndarray, np.ndarray]],
        camera: Camera,
        rate: float,
        count: int,
    ) -> None:
        """Sends the pairs in turn, stamped by the clock, and listens between them."""
        started = time.monotonic()
        for number in range(count):
            stamp, index = int(time.time() * 1e9), number % len(pairs)
            self.sent[stamp] = index
            self.send(pairs[index], camera, stamp)
            self.spin(started + (number + 1) / rate - time.monotonic())

"""The node: it receives on the executor's thread, matches on a second and publishes on a third."""

import functools
import queue
import threading
import time
import traceback
from typing import Any, Callable, Dict, List, Optional

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ..errors import InputError, StereoError
from ..stream.health import OK, Health
from ..stream.mailbox import Mailbox
from ..stream.messages import TOPICS, outputs_for
from ..stream.pairing import SIDES
from ..stream.processor import Processor, describe_camera
from .inputs import Input
from .messages import RosMessages, message_class
from .parameters import LiveParameters

_OUTPUT_DEPTH = 5
# Seconds.
_POLL = 0.1
_FOLLOW_PERIOD = 0.2
_REPORT_PERIOD = 1.0
_SILENCE = 2.0
_WARNING_PERIOD = 10.0


class StereoConfNode(Node):
    def __init__(self, stopping: threading.Event) -> None:
        super().__init__("stereo_conf_node", automatically_declare_parameters_from_overrides=True)
        self.stopping, self.failed = stopping, False
        self._live = LiveParameters(self)
        for problem in self._live.misspelt:
            self.get_logger().error(problem)
        self._mailbox = Mailbox(self._live.current.options)
        self._health = Health(self._mailbox)
        self._matched: "queue.Queue[Any]" = queue.Queue(maxsize=1)
        self._images: List[Input] = []
        self._infos: List[Input] = []
        self._warned: Dict[str, float] = {}

        self._outputs = {
            name: self.create_publisher(message_class(topic.type_name), name, _OUTPUT_DEPTH)
            for name, topic in TOPICS.items()
        }
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", _OUTPUT_DEPTH)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        self.create_timer(_FOLLOW_PERIOD, self._follow_inputs, clock=steady)
        self.create_timer(_REPORT_PERIOD, self._report, clock=steady)
        self.workers = [self._start(self._match), self._start(self._publish)]

    def _start(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                # A CUDA error spoils the whole process, so the cure is a restart.
                expected = isinstance(error, StereoError)
                self.get_logger().fatal(str(error) if expected else traceback.format_exc())
                self.failed = True
                self.stopping.set()

        thread = threading.Thread(target=guarded, name=work.__name__, daemon=True)
        thread.start()
        return thread

    def _follow_inputs(self) -> None:
        if self._health.backend and not self._images:
            self._subscribe()
        for source in self._images + self._infos:
            source.follow()

    def _subscribe(self) -> None:
        options = self._live.current.options
        for side, name in enumerate(SIDES):
            if not options.left_calibration:
                topic = f"{name}/camera_info"
                on_info = functools.partial(self._mailbox.put_info, side)
                self._infos.append(Input(self, CameraInfo, topic, on_info, "auto", True))
            image_type, topic = Image, f"{name}/image_rect"
            if options.image_transport == "compressed":
                image_type, topic = CompressedImage, f"{self._resolved(topic)}/compressed"
            on_image = functools.partial(self._on_image, side)
            self._images.append(Input(self, image_type, topic, on_image, options.reliability))

    def _resolved(self, topic: str) -> str:
        """With remaps applied. Foxy has no call for this."""
        probe = self.create_subscription(CompressedImage, topic, lambda _: None, 1)
        name = probe.topic_name
        self.destroy_subscription(probe)
        return name

    def _on_image(self, side: int, message: Any) -> None:
        try:
            self._mailbox.put_image(side, message, self._live.current.options)
        except InputError as problem:
            self._health.note_bad_input(str(problem))

    def _match(self) -> None:
        processor = Processor(self._live.current.settings)
        self.get_logger().info(f"matching on {processor.matcher.engine.description}")
        self._health.backend = processor.matcher.backend
        camera: Optional[Any] = None
        while not self.stopping.is_set():
            job = self._mailbox.take(_POLL)
            if job is None:
                continue
            started, parameters = time.monotonic(), self._live.current
            topics = [name for name, out in self._outputs.items() if out.get_subscription_count()]
            frame = processor.process(job.pair, job.calibrations, parameters, outputs_for(topics))
            self._matched.put((frame, topics, time.monotonic() - started, job.arrived))
            if frame.camera and frame.camera != camera:
                camera = frame.camera
                self.get_logger().info(describe_camera(camera, parameters.settings))

    def _publish(self) -> None:
        messages = RosMessages()
        while not self.stopping.is_set() or not self._matched.empty():
            try:
                frame, topics, frame_time, arrived = self._matched.get(timeout=_POLL)
            except queue.Empty:
                continue
            for topic, message in messages.outputs(frame, topics, self._live.current.settings):
                self._outputs[topic].publish(message)
            self._health.note_frame(frame, frame_time, time.monotonic() - arrived)

    def _report(self) -> None:
        silences = [text for text in (source.silence(_SILENCE) for source in self._images) if text]
        report = self._health.report(self._live.current.options, silences, self._live.misspelt)
        status = DiagnosticStatus(
            level=bytes([report.level]),
            name=f"{self.get_namespace().rstrip('/')}/{self.get_name()}",
            message=f"{report.state}: {report.message}",
            hardware_id=self._health.backend,
            values=[KeyValue(key=key, value=value) for key, value in report.values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)

        # Figures change from report to report, so a warning is known by its words.
        kind, now = "".join(filter(str.isalpha, status.message))[:60], time.monotonic()
        self._warned = {k: at for k, at in self._warned.items() if now - at < _WARNING_PERIOD}
        if report.level != OK and kind not in self._warned:
            self._warned[kind] = now
            self.get_logger().warning(status.message)

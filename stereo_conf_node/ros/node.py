"""The node. It receives on the main thread. Frames, the preview and the services have one each."""

import queue
import threading
import time
import traceback
from typing import Callable, Optional

from rclpy.node import Node

from ..camera import Camera
from ..errors import InputError, StereoError
from ..stream.health import Health
from ..stream.mailbox import Mailbox
from ..stream.messages import DARK_TOPICS, PREVIEW_OUTPUTS, outputs_for
from ..stream.pairing import Pair
from ..stream.processor import Frame, Processor, describe_camera, describe_images
from .camera_feed import CameraFeed
from .diagnostics import Diagnostics
from .exit_status import BAD_PARAMETER, FAULT, STOPPED
from .outputs import Outputs
from .parameters import LiveParameters
from .receiver import Receiver

# Seconds.
_POLL = 0.1
_REPORT_PERIOD = 1.0

_PREVIEW_REST = 4  # times as long as it took to draw and send, which leaves the CPU to the matcher


class StereoConfNode(Node):
    def __init__(self, stopping: threading.Event) -> None:
        super().__init__("stereo_conf_node", automatically_declare_parameters_from_overrides=True)
        self.stopping, self.exit_status = stopping, STOPPED
        self._live = LiveParameters(self)
        for problem in self._live.misspelt:
            self.get_logger().error(problem)
        self._mailbox = Mailbox(self._live.current.options)
        self._health = Health(self._mailbox)
        self._receiver = Receiver(self)
        self._feed = CameraFeed(
            self._receiver, self._live, self._mailbox, self._health, self._pass_on_dark
        )
        self._outputs, self._diagnostics = Outputs(self), Diagnostics(self)
        self._to_draw: "queue.Queue[Optional[Frame]]" = queue.Queue()  # None ends its thread
        self._drawing = False
        self.workers = [self._start(work) for work in (self._match, self._draw, self._serve)]

    def run(self) -> None:
        """Until `stopping` is set. It keeps the steady clock, as simulated time may halt."""
        last_report = time.monotonic()
        while not self.stopping.is_set():
            self._receiver.spin(_POLL)
            if time.monotonic() - last_report < _REPORT_PERIOD:
                self._feed.follow(quiet_for=_POLL)
                continue
            last_report = time.monotonic()
            self._feed.follow()
            report = self._health.report(
                self._live.current.options,
                silences=self._feed.silences(),
                transport=self._outputs.problems(),
                misspelt=self._live.misspelt,
            )
            self._diagnostics.publish(report)
        self._receiver.close()

    def _start(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                # A CUDA error spoils the whole process, so the cure is a restart.
                expected = isinstance(error, StereoError)
                self.get_logger().fatal(str(error) if expected else traceback.format_exc())
                at_start = isinstance(error, InputError) and not self._health.backend
                self.exit_status = BAD_PARAMETER if at_start else FAULT
                self.stopping.set()

        thread = threading.Thread(target=guarded, name=work.__name__, daemon=True)
        thread.start()
        return thread

    def _match(self) -> None:
        try:
            # Images are subscribed only once the processor stands.
            self._processor = Processor(self._live.current.settings)
            self._match_until_stopped(self._processor)
        finally:
            self._to_draw.put(None)

    def _match_until_stopped(self, processor: Processor) -> None:
        self.get_logger().info(f"matching on {processor.matcher.engine.description}")
        self._health.backend = processor.matcher.backend
        camera: Optional[Camera] = None
        rectified: Optional[bool] = None
        while not self.stopping.is_set():
            job = self._mailbox.take(_POLL)
            if job is None or not self._live.current.options.enabled:
                continue
            started, parameters = time.monotonic(), self._live.current
            topics = self._outputs.subscribed()
            outputs = outputs_for(topics)
            # A preview takes longer than a frame, so it shows only the frames that it has time for.
            previewing = not self._drawing and self._outputs.wants_preview()
            if previewing:
                outputs |= PREVIEW_OUTPUTS
            frame = processor.process(
                job.pair, job.calibrations, parameters, outputs, self._feed.image_topic
            )
            # Publishing holds the GIL, so a thread of its own would only add a hand-over.
            self._outputs.publish(frame, topics, parameters.settings)
            finished = time.monotonic()
            self._health.note_frame(frame, finished - started, finished - job.arrived)
            if previewing and frame.left is not None:
                self._drawing = True
                self._to_draw.put(frame)
            if frame.camera and frame.camera != camera:
                camera = frame.camera
                self.get_logger().info(describe_camera(camera, parameters.settings))
            if frame.lenses and frame.result.rectified != rectified:
                rectified = frame.result.rectified
                self.get_logger().info(describe_images(rectified))

    def _pass_on_dark(self, pair: Pair) -> None:
        """On the receiving thread, so that odometry never waits for the matcher."""
        topics = self._outputs.subscribed(DARK_TOPICS)
        if not topics:
            return
        calibrations, name = self._mailbox.intake.known_calibrations(pair), self._feed.image_topic
        rectified = self._processor.rectify(pair, calibrations, self._live.current, name)
        if rectified:
            self._outputs.publish_dark(rectified, topics)

    def _serve(self) -> None:
        # The rest keeps a fast /clock, which only stamps the diagnostics, from taking the CPU.
        while self._receiver.serve():
            self.stopping.wait(_POLL)

    def _draw(self) -> None:
        for frame in iter(self._to_draw.get, None):
            started = time.monotonic()
            self._outputs.publish_preview(frame)
            self.stopping.wait(_PREVIEW_REST * (time.monotonic() - started))
            self._drawing = False

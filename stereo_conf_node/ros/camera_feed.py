"""The camera's four topics, into the mailbox."""

import functools
import time
from typing import Any, Callable, List

from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ..errors import InputError
from ..stream.health import Health
from ..stream.mailbox import Mailbox
from ..stream.pairing import SIDES, Pair
from .inputs import Input
from .parameters import LiveParameters
from .receiver import Receiver
from .wire import read_calibration, read_image

_STARVED_AFTER = 2.0  # seconds


class CameraFeed:
    """It hears calibrations from the start, as one may be sent once while the kernels compile."""

    def __init__(
        self,
        receiver: Receiver,
        live: LiveParameters,
        mailbox: Mailbox,
        health: Health,
        on_dark: Callable[[Pair], None],
    ) -> None:
        self._on_dark = on_dark
        self._receiver, self._live, self._mailbox, self._health = receiver, live, mailbox, health
        self.image_topic = ""  # the left one's, with remaps applied
        self._images: List[Input] = []
        self._infos: List[Input] = []
        self._is_connected = False
        self._clock, self._clock_stood = receiver.node.get_clock().now(), time.monotonic()
        if live.current.options.left_calibration:
            mailbox.intake.read_files([self._resolved(f"{name}/image_rect") for name in SIDES])
        else:
            for side, name in enumerate(SIDES):
                on_info = functools.partial(self._on_info, side)
                self._infos.append(Input(receiver, CameraInfo, f"{name}/camera_info", on_info))

    def follow(self, quiet_for: float = 0.0) -> None:
        """Looks for new publishers of the topics that have been quiet for so many seconds."""
        if self._health.backend and not self._images:
            self._images = [self._image_input(side, name) for side, name in enumerate(SIDES)]
            self.image_topic = self._images[0].topic_name
        for source in self._images + self._infos:
            if source.quiet_for >= quiet_for:
                source.follow()
        if not self._is_connected and self._images and all(i.has_publisher for i in self._images):
            self._is_connected = True
            # replay.launch.py waits for these words.
            self._receiver.node.get_logger().info("both image topics have a publisher")

    def silences(self) -> List[str]:
        """None before the first image while simulated time stands still: a bag is yet to play."""
        before, self._clock = self._clock, self._receiver.node.get_clock().now()
        if self._clock.nanoseconds == before.nanoseconds and not any(
            self._mailbox.intake.pairer.received
        ):
            self._clock_stood = time.monotonic()
        if time.monotonic() - self._clock_stood <= _STARVED_AFTER:
            return []
        return [source.why_silent() for source in self._images if source.quiet_for > _STARVED_AFTER]

    def _image_input(self, side: int, name: str) -> Input:
        options = self._live.current.options
        image_type, topic = Image, f"{name}/image_rect"
        if options.image_transport == "compressed":
            image_type, topic = CompressedImage, f"{self._resolved(topic)}/compressed"
        on_image = functools.partial(self._on_image, side)
        return Input(self._receiver, image_type, topic, on_image, options.reliability)

    def _resolved(self, topic: str) -> str:
        """With remaps applied. Foxy has no call for this."""
        qos = QoSProfile(depth=1)
        probe = self._receiver.subscribe(Image, topic, lambda _: None, qos, raw=True)
        name = probe.topic_name
        self._receiver.unsubscribe(probe)
        return name

    def _on_image(self, side: int, message: Any) -> None:
        options = self._live.current.options
        if not options.enabled:
            return
        try:
            image = read_image(message) if isinstance(message, bytes) else message
            self._mailbox.put_image(side, image, options)
        except InputError as problem:
            self._health.note_bad_input(str(problem))
        dark = self._mailbox.intake.take_dark()
        if dark:
            self._on_dark(dark)

    def _on_info(self, side: int, serialised: bytes) -> None:
        try:
            self._mailbox.put_calibration(side, *read_calibration(serialised))
        except InputError as problem:
            self._health.note_bad_input(str(problem))

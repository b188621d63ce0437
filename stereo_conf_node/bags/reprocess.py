"""Runs a recording through the node's own code, without dropping a frame."""

import contextlib
import posixpath
from collections import deque
from itertools import takewhile
from typing import Callable, Collection, Deque, Iterable, NamedTuple, Sequence, Tuple

from ..errors import InputError
from ..stream.intake import Intake
from ..stream.messages import DARK_TOPICS, outputs_for
from ..stream.pairing import LEFT, QUEUE_LENGTH, RIGHT, Pair
from ..stream.parameters import Parameters
from ..stream.processor import Processor, describe_images
from .backlog import Backlog
from .exports import Exports
from .message_types import deserialised, recorded_stamp
from .reading import InputBag
from .source import Choice
from .storage.records import Record
from .tally import Tally
from .topics import StereoTopics
from .writing import OutputBag

_PATIENCE = QUEUE_LENGTH // 2  # pairs that may wait for a calibration that is recorded late


class _Waiting(NamedTuple):
    pair: Pair
    time: int  # when its later image was recorded


class Reprocessor:
    def __init__(
        self,
        parameters: Parameters,
        inputs: StereoTopics,
        cameras: Sequence[str],
        topics: Sequence[str],
        namespace: str,
        exports: Exports,
    ) -> None:
        """`cameras` are the names by which a calibration file may know the two."""
        self.intake, self.processor = Intake(parameters.options), Processor(parameters.settings)
        if parameters.options.left_calibration:
            self.intake.read_files(cameras)
        self.topics = {topic: posixpath.join("/", namespace, topic) for topic in topics}
        self.frames = self.copied = self.last_time = 0
        self.refusals, self.bad_messages = Tally(), Tally()
        self.remarks = Tally()  # on the frames' geometry
        self._parameters, self._exports = parameters, exports
        self._outputs = outputs_for(topics) | exports.outputs
        self._image_topic = inputs.left_image
        self._images = {inputs.left_image: LEFT, inputs.right_image: RIGHT}
        # A list, as one CameraInfo may serve both sides.
        infos = [(inputs.left_info or "", LEFT), (inputs.right_info or "", RIGHT)]
        self._infos = [] if parameters.options.left_calibration else infos
        self._image_times = {LEFT: 0, RIGHT: 0}
        self._waiting: Deque[_Waiting] = deque()

    @property
    def input_topics(self) -> Collection[str]:
        return {*self._images, *(topic for topic, _ in self._infos)}

    def calibrate(self, source: InputBag) -> None:
        """The first calibration also serves the images that were recorded before it."""
        first = source.first_records({topic for topic, _ in self._infos})
        for topic, side in self._infos:
            if topic in first:
                self._take_in(side, first[topic])

    def run(
        self,
        records: Iterable[Record],
        is_carried: Choice,
        out: OutputBag,
        interrupted: Callable[[], bool],
    ) -> None:
        tolerance = round(self._parameters.options.sync_tolerance_ms * 1e6)
        with contextlib.closing(Backlog(out.path, tolerance)) as backlog:
            for record in takewhile(lambda _: not interrupted(), records):
                self.last_time = record.time
                if is_carried(record.channel.topic):
                    out.carry(record)
                    self.copied += 1
                self._match(self._hold(record, backlog), out)
            self._match(takewhile(lambda _: not interrupted(), backlog.rest()), out)
        while self._waiting:
            self._match_next(out)

    def _hold(self, record: Record, backlog: Backlog) -> Iterable[Tuple[int, Record]]:
        """The inputs that are due, now that this record has come."""
        topic = record.channel.topic
        for info_topic, side in self._infos:
            if topic == info_topic:
                backlog.add_info(side, record)
        if topic in self._images:
            return backlog.add_image(self._images[topic], recorded_stamp(record), record)
        return ()

    def _match(self, inputs: Iterable[Tuple[int, Record]], out: OutputBag) -> None:
        for side, record in inputs:
            self._take_in(side, record)
            self._pass_on_dark(record.time, out)
            while self._waiting and not self._may_wait():
                self._match_next(out)

    def _take_in(self, side: int, record: Record) -> None:
        try:
            message = deserialised(record)
            if record.channel.topic not in self._images:
                self.intake.add_info(side, message)
                return
            self._image_times[side] = record.time
            pair = self.intake.add_image(side, message, self._parameters.options)
            if pair:
                self._waiting.append(_Waiting(pair, max(self._image_times.values())))
        except InputError as problem:
            self.bad_messages.add(str(problem))

    def _pass_on_dark(self, time: int, out: OutputBag) -> None:
        pair = self.intake.take_dark()
        if not pair or not self.topics.keys() & DARK_TOPICS:
            return
        calibrations = self.intake.known_calibrations(pair)
        rectified = self.processor.rectify(pair, calibrations, self._parameters, self._image_topic)
        for topic, message in out.messages.dark(rectified, self.topics) if rectified else ():
            out.write(self.topics[topic], time, message)

    def _may_wait(self) -> bool:
        oldest = self._waiting[0]
        return len(self._waiting) <= _PATIENCE and self.intake.expects_calibration(oldest.pair)

    def _match_next(self, out: OutputBag) -> None:
        pair, time = self._waiting.popleft()
        calibrations = self.intake.calibrations(pair)
        frame = self.processor.process(
            pair, calibrations, self._parameters, self._outputs, self._image_topic
        )
        self.frames += 1
        if not frame.result.usable:
            self.refusals.add(frame.result.reason)
        if frame.lenses:
            self.remarks.add(describe_images(frame.result.rectified))
        if frame.result.warning:
            self.remarks.add(frame.result.warning)
        for topic, message in out.messages.outputs(frame, self.topics, self._parameters.settings):
            out.write(self.topics[topic], time, message)
        self._exports.add(frame)

"""Runs a recording through the node's own code, without dropping a frame."""

import posixpath
from collections import Counter, deque
from typing import Deque, Iterable, Sequence, Tuple

from ..errors import InputError
from ..stream.intake import Intake
from ..stream.messages import outputs_for
from ..stream.pairing import QUEUE_LENGTH, Pair
from ..stream.parameters import Parameters
from ..stream.processor import Processor
from .exports import Exports
from .reading import InputBag
from .salvage import Record
from .topics import StereoTopics
from .writing import OutputBag

_PATIENCE = QUEUE_LENGTH // 2  # pairs that may wait for a calibration that is recorded late


class Reprocessor:
    def __init__(
        self,
        parameters: Parameters,
        inputs: StereoTopics,
        topics: Sequence[str],
        namespace: str,
        exports: Exports,
    ) -> None:
        self.intake, self.processor = Intake(parameters.options), Processor(parameters.settings)
        self.topics = {topic: posixpath.join("/", namespace, topic) for topic in topics}
        self.frames, self.last_time = 0, 0
        self.refusals: Counter = Counter()
        self.bad_messages: Counter = Counter()
        self._parameters, self._exports = parameters, exports
        self._inputs = inputs[:2] if parameters.options.left_calibration else inputs
        self._outputs = outputs_for(topics) | exports.outputs
        self._waiting: Deque[Tuple[Pair, int]] = deque()

    def run(
        self, source: InputBag, records: Iterable[Record], carried: Sequence[str], out: OutputBag
    ) -> None:
        out.adopt(source, [c for c in source.reader.connections if c.topic in carried])
        for record in records:
            connection, self.last_time, _ = record
            if connection.topic in carried:
                out.carry(record)
            if connection.topic in self._inputs:
                self._take_in(source, record)
            while self._waiting and (
                len(self._waiting) > _PATIENCE
                or not self.intake.expects_calibration(self._waiting[0][0])
            ):
                self._match_next(out)
        while self._waiting:
            self._match_next(out)
        out.later(self._exports.close)

    def _take_in(self, source: InputBag, record: Record) -> None:
        is_info, side = divmod(self._inputs.index(record[0].topic), 2)
        try:
            if is_info:
                self.intake.add_info(side, source.message(record))
                return
            pair = self.intake.add_image(side, source.message(record), self._parameters.options)
            if pair:
                self._waiting.append((pair, record[1]))
        except InputError as problem:
            self.bad_messages[str(problem)] += 1

    def _match_next(self, out: OutputBag) -> None:
        pair, time = self._waiting.popleft()
        calibrations = self.intake.calibrations(pair)
        frame = self.processor.process(pair, calibrations, self._parameters, self._outputs)
        self.frames += 1
        if not frame.result.usable:
            self.refusals[frame.result.reason] += 1
        for topic, message in out.messages.outputs(frame, self.topics, self._parameters.settings):
            out.write(self.topics[topic], time, message)
        if self._exports.outputs:
            out.later(self._exports.add, frame)

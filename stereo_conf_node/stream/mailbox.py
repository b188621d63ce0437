"""Hands pairs from the thread that receives them to the thread that matches them."""

import statistics
import threading
import time
from collections import deque
from typing import Any, Deque, List, NamedTuple, Optional

from ..geometry.calibration import Calibration
from .intake import Intake
from .pairing import Pair
from .parameters import Options

_BACKLOG = 5  # pairs that may wait after a hiccup, while the matcher is fast enough to catch up
_CALIBRATION_WAIT = 0.05  # seconds


class Job(NamedTuple):
    pair: Pair
    arrived: float
    calibrations: List[Optional[Calibration]]


class Mailbox:
    """When the matcher cannot keep up, the newest pair wins, so that latency never grows."""

    def __init__(self, options: Options) -> None:
        self.intake = Intake(options)
        self.dropped = 0
        self._changed = threading.Condition()
        self._waiting: Deque[Job] = deque(maxlen=_BACKLOG)
        self._arrivals: Deque[float] = deque(maxlen=4 * _BACKLOG)
        self._busy_times: Deque[float] = deque([0.0] * _BACKLOG, maxlen=_BACKLOG)
        self._taken: Optional[float] = None

    def put_image(self, side: int, message: Any, options: Options) -> None:
        with self._changed:
            pair = self.intake.add_image(side, message, options)
            if pair:
                self.dropped += len(self._waiting) == _BACKLOG
                self._arrivals.append(time.monotonic())
                self._waiting.append(Job(pair, self._arrivals[-1], []))
                self._changed.notify()

    def put_info(self, side: int, message: Any) -> None:
        with self._changed:
            self.intake.add_info(side, message)
            self._changed.notify()

    def take(self, timeout: float) -> Optional[Job]:
        if self._taken is not None:
            self._busy_times.append(time.monotonic() - self._taken)
            self._taken = None
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, timeout):
                return None
            while len(self._waiting) > 1 and not self._keeps_up():
                self._waiting.popleft()
                self.dropped += 1
            pair, arrived, _ = self._waiting.popleft()
            patience = arrived + _CALIBRATION_WAIT - time.monotonic()
            self._changed.wait_for(lambda: not self.intake.expects_calibration(pair), patience)
            self._taken = time.monotonic()
            return Job(pair, arrived, self.intake.calibrations(pair))

    def _keeps_up(self) -> bool:
        interval = (self._arrivals[-1] - self._arrivals[0]) / (len(self._arrivals) - 1)
        return statistics.median(self._busy_times) < 0.9 * interval

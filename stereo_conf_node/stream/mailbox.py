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
KEEPING_UP = 0.9  # the largest share of the time between pairs that a frame may take for that
# Seconds. A camera with Fast DDS's default settings overwrites its calibrations with its images
# when the machine is busy, and may send them again only at its next heartbeat, after 3 s.
_CALIBRATION_WAIT, _FIRST_CALIBRATION_WAIT = 0.05, 3.5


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
        self._first_arrival: Optional[float] = None
        self._calibrating = False  # only then is a calibration worth waking the matcher for

    def put_image(self, side: int, message: Any, options: Options) -> None:
        with self._changed:
            pair = self.intake.add_image(side, message, options)
            if not pair:
                return
            if len(self._waiting) == _BACKLOG:
                self.dropped += 1
            now = time.monotonic()
            self._first_arrival = self._first_arrival or now
            self._arrivals.append(now)
            self._waiting.append(Job(pair, now, []))
            self._changed.notify()

    def put_calibration(self, side: int, stamp: int, calibration: Calibration) -> None:
        with self._changed:
            self.intake.add_calibration(side, stamp, calibration)
            if self._waiting or self._calibrating:
                self._changed.notify()

    def awaits_calibration(self) -> bool:
        """Whether pairs are held for a first calibration. An empty cloud would say "all clear"."""
        if self._first_arrival is None or self.intake.calibrated:
            return False
        return time.monotonic() - self._first_arrival < _FIRST_CALIBRATION_WAIT

    def take(self, timeout: float) -> Optional[Job]:
        if self._taken is not None:
            self._busy_times.append(time.monotonic() - self._taken)
            self._taken = None
        with self._changed:
            if not self._changed.wait_for(self._has_work, timeout):
                return None
            while len(self._waiting) > 1 and not self._keeps_up():
                self._waiting.popleft()
                self.dropped += 1
            pair, arrived, _ = self._waiting.popleft()
            patience = arrived + _CALIBRATION_WAIT - time.monotonic()
            self._calibrating = True
            self._changed.wait_for(lambda: not self.intake.expects_calibration(pair), patience)
            self._calibrating = False
            self._taken = time.monotonic()
            return Job(pair, arrived, self.intake.calibrations(pair))

    def _has_work(self) -> bool:
        return bool(self._waiting) and not self.awaits_calibration()

    def _keeps_up(self) -> bool:
        interval = (self._arrivals[-1] - self._arrivals[0]) / (len(self._arrivals) - 1)
        return statistics.median(self._busy_times) < KEEPING_UP * interval

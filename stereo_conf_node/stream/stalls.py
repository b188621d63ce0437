"""Keeps an output whose subscriber stalls the publisher from holding up the others.

Publishing holds the GIL, so a stall stops the whole node. Fast DDS, for one, tries to reopen a
frozen or dead subscriber's port for every 64 KB, until that subscriber's lease ends after 20 s.
"""

from collections import defaultdict, deque
from typing import DefaultDict, Deque, Dict, List, Sequence

# A publish that takes longer than both of these allow is slow. A TX2 is estimated at 850 MB/s.
_SLOW_SECONDS, _SLOW_BYTES_A_SECOND = 0.005, 400e6
_SLOW_IN_A_ROW = 3
_SHARE_OF_TIME = 0.2  # that stalled outputs may take between them


class Stalls:
    def __init__(self) -> None:
        self._slow: DefaultDict[str, Deque[float]] = defaultdict(
            lambda: deque(maxlen=_SLOW_IN_A_ROW)
        )
        self._stalled: Dict[str, float] = {}  # topic -> the seconds that a publish takes
        self._rest_until: Dict[str, float] = {}

    def due(self, subscribed: Sequence[str], now: float) -> List[str]:
        """Those of the topics to publish now. A stalled one rests only if another gains by it."""
        for topic in set(self._slow).difference(subscribed):
            self._forget(topic)
        if all(topic in self._stalled for topic in subscribed):
            return list(subscribed)
        return [topic for topic in subscribed if now >= self._rest_until.get(topic, now)]

    def note(self, topic: str, size: int, seconds: float, now: float) -> None:
        """A message of `size` bytes has just taken so long to publish."""
        if seconds <= max(_SLOW_SECONDS, size / _SLOW_BYTES_A_SECOND):
            self._forget(topic)
            return
        self._slow[topic].append(seconds)
        if len(self._slow[topic]) == _SLOW_IN_A_ROW:
            self._stalled[topic] = min(self._slow[topic])
            round_time = sum(self._stalled.values()) / _SHARE_OF_TIME
            self._rest_until[topic] = now + round_time - self._stalled[topic]

    def problems(self) -> List[str]:
        return [
            f"a subscriber of {topic} has frozen, crashed or is behind a slow link: each message "
            f"takes {1000 * seconds:.0f} ms to publish, so other outputs go first until it "
            "recovers or its lease ends"
            for topic, seconds in self._stalled.copy().items()
        ]

    def _forget(self, topic: str) -> None:
        for records in (self._slow, self._stalled, self._rest_until):
            records.pop(topic, None)

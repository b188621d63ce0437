"""Finds the left and right images that were taken together."""

from collections import deque
from typing import Any, Deque, List, NamedTuple, Optional, Tuple

from ..errors import InputError

LEFT, RIGHT = 0, 1
_OTHER = {LEFT: RIGHT, RIGHT: LEFT}
SIDES = ("left", "right")
QUEUE_LENGTH = 30
_SAFE_TOLERANCE = 1_000_000  # nanoseconds: under half a frame of any camera


class Pair(NamedTuple):
    left: Any
    right: Any


def stamp_of(message: Any) -> int:
    """Nanoseconds."""
    return message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec


class Pairer:
    def __init__(self) -> None:
        self.received = [0, 0]
        self.paired = 0
        self.skew: Optional[int] = None  # right minus left, of the latest stamps that did not pair
        self._waiting: List[Deque[Tuple[int, Any]]] = [deque(maxlen=QUEUE_LENGTH) for _ in SIDES]
        self._last: List[Optional[int]] = [None, None]
        self._intervals: Deque[int] = deque(maxlen=16)

    @property
    def unpaired(self) -> int:
        """Images that have found no partner, or not yet."""
        return sum(self.received) - 2 * self.paired

    def add(self, side: int, message: Any, tolerance: int) -> Optional[Pair]:
        """The pair that this image completes, if any. `tolerance` is in nanoseconds."""
        stamp, own, other = stamp_of(message), self._waiting[side], self._waiting[_OTHER[side]]
        last, self._last[side] = self._last[side], stamp
        self.received[side] += 1
        if last is not None and stamp > last:
            self._intervals.append(stamp - last)
        else:
            own.clear()  # time has jumped back, so what waits is from another run
        if stamp == last == 0:
            raise InputError(
                f"the {SIDES[side]} images have no stamps, so they cannot be paired: set "
                "header.stamp in the publisher (under use_sim_time it needs /clock)"
            )

        half_frame = (min(self._intervals) - 1) // 2 if self._intervals else _SAFE_TOLERANCE
        gaps = [abs(waiting - stamp) for waiting, _ in other]
        if not gaps or min(gaps) > min(tolerance, half_frame):
            own.append((stamp, message))
            if gaps:
                self._note_skew()
            return None
        for _ in range(gaps.index(min(gaps)) + 1):
            _, partner = other.popleft()
        own.clear()
        self.paired, self.skew = self.paired + 1, None
        return Pair(message, partner) if side == LEFT else Pair(partner, message)

    def _note_skew(self) -> None:
        lefts, rights = self._waiting
        (last_left, _), (last_right, _) = lefts[-1], rights[-1]
        skews = [last_right - left for left, _ in lefts]
        skews += [right - last_left for right, _ in rights]
        self.skew = min(skews, key=abs)

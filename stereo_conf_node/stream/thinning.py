"""Which pairs to skip on purpose."""

from collections import deque
from typing import Deque, Optional

import cv2
import numpy as np


class LitFrames:
    """Tells the lit frames of a camera that alternates its projector."""

    _CLEAR_DIFFERENCE = 1.1

    def __init__(self) -> None:
        self._recent: Deque[float] = deque(maxlen=4)

    def is_lit(self, image: np.ndarray) -> Optional[bool]:
        """None for the first frame, which cannot be told. Frames that do not alternate are lit."""
        rows = np.ascontiguousarray(image[::4])
        dots = cv2.morphologyEx(rows, cv2.MORPH_TOPHAT, np.ones((1, 7), np.uint8))
        self._recent.append(float(dots.mean()))
        if len(self._recent) == 1:
            return None
        low, high = min(self._recent), max(self._recent)
        steady = high <= self._CLEAR_DIFFERENCE * low
        return steady or self._recent[-1] > (low + high) / 2


class RateLimit:
    """Goes by stamps, so that a bag gives the same frames as the live run."""

    def __init__(self) -> None:
        self._due: Optional[float] = None

    def admits(self, stamp: int, rate: float) -> bool:
        period = 1e9 / rate
        if self._due is None or abs(stamp - self._due) > 1.2 * period:  # a gap, or a jump in time
            self._due = stamp
        if stamp < self._due - 0.05 * period:
            return False
        self._due += period
        return True

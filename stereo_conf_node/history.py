"""All that a matcher carries from one frame to the next, apart from its engine's buffers."""

import os
import threading
from collections import deque
from typing import ContextManager, Deque, Dict

import numpy as np

from .geometry.alignment import row_problem
from .settings import Settings

_ROW_CHECK_INTERVAL = 30  # frames
_SUSPICIOUS_DROP = 0.9  # of the quality


class History:
    def __init__(self) -> None:
        self._locks: Dict[int, threading.Lock] = {}
        self._frames_to_row_check = 0
        self._qualities: Deque[float] = deque([0.0], maxlen=2)  # two, for alternating projectors

    def turn(self) -> ContextManager[bool]:
        """Held for a frame. Each process has its own: `fork` may copy one that is held."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def misalignment(
        self, left: np.ndarray, right: np.ndarray, quality: float, settings: Settings
    ) -> str:
        """The check costs as much as a match, so it runs now and then, and on suspicion."""
        suspicious = quality < _SUSPICIOUS_DROP * min(self._qualities)
        self._qualities.append(quality)
        self._frames_to_row_check -= 1
        if self._frames_to_row_check > 0 and not suspicious:
            return ""
        problem = row_problem(left, right, settings)
        self._frames_to_row_check = 0 if problem else _ROW_CHECK_INTERVAL
        return problem

"""Where patches of the left image really lie in the right one, searched in both directions."""

from typing import NamedTuple, Optional

import cv2
import numpy as np

from ..settings import Settings

_PATCH = 32
_GRID = (3, 5)
_ROW_REACH = 12
_MIN_CORRELATION = 0.75
_MIN_PATCHES = 3
MAX_ROW_ERROR = 1.3  # pixels; a healthy D435 can measure 0.7


class Offset(NamedTuple):
    disparity: float  # median x_left - x_right
    rows: float  # median y_right - y_left

    def row_problem(self) -> str:
        if abs(self.rows) <= MAX_ROW_ERROR:
            return ""
        return (
            f"the rows do not line up (the right image is {abs(self.rows):.1f} px too "
            f"{'low' if self.rows > 0 else 'high'}): use rectified images, or recalibrate"
        )


def row_problem(left: np.ndarray, right: np.ndarray, settings: Settings) -> str:
    offset = measure_offset(left, right, settings)
    return offset.row_problem() if offset else ""


def measure_offset(left: np.ndarray, right: np.ndarray, settings: Settings) -> Optional[Offset]:
    """Looks twice as far as the matcher. None where too few patches find one clear match."""
    height, width = left.shape
    reach = 2 * max(-settings.min_disparity, settings.max_disparity, 48)
    if min(height, width) < _PATCH + 2 * _ROW_REACH:
        return None
    rows = np.linspace(_ROW_REACH, height - _PATCH - _ROW_REACH, _GRID[0] + 2)[1:-1]
    columns = np.linspace(0, width - _PATCH, _GRID[1] + 2)[1:-1]
    found = [_locate(left, right, int(y), int(x), reach) for y in rows for x in columns]
    clear = [offset for offset in found if offset]
    return Offset(*np.median(clear, axis=0).tolist()) if len(clear) >= _MIN_PATCHES else None


def _locate(left: np.ndarray, right: np.ndarray, y: int, x: int, reach: int) -> Optional[Offset]:
    start = max(x - reach, 0)
    window = right[y - _ROW_REACH : y + _PATCH + _ROW_REACH, start : x + _PATCH + reach]
    scores = cv2.matchTemplate(window, left[y : y + _PATCH, x : x + _PATCH], cv2.TM_CCOEFF_NORMED)
    _, best, _, (column, row) = cv2.minMaxLoc(scores)
    if best < _MIN_CORRELATION or not 0 < row < 2 * _ROW_REACH:
        return None
    above, below = scores[row - 1, column], scores[row + 1, column]
    # An edge or a repeating pattern matches elsewhere nearly as well.
    scores[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = -1
    if 1 - scores.max() <= 1.5 * (1 - best) + 0.01:
        return None
    between = 0.5 * (below - above) / max(2 * best - above - below, 1e-6)
    return Offset(x - start - column, row + between - _ROW_REACH)

"""The geometry of a rectified stereo pair."""

import math
from typing import NamedTuple, Tuple

import numpy as np

from .errors import InputError

# Metres. A value outside these is nearly always in millimetres or multiplied by fx.
BASELINE_LIMITS = (0.002, 3.0)


class Camera(NamedTuple):
    """The left camera's rectified intrinsics in pixels, and the baseline in metres."""

    fx: float
    fy: float
    cx: float
    cy: float
    baseline: float
    cx_offset: float = 0.0  # cx_left - cx_right: the disparity of a point at infinity

    def checked(self) -> "Camera":
        """This camera, or an InputError that says what is wrong with it."""
        if not all(map(math.isfinite, self)) or self.fx <= 0 or self.fy <= 0:
            raise InputError(
                f"{self} needs finite values and positive focal lengths: calibrate the camera"
            )
        shortest, longest = BASELINE_LIMITS
        if not shortest <= self.baseline <= longest:
            raise InputError(
                f"the baseline is {self.baseline:g} m, outside {shortest:g} to {longest:g} m: "
                "give the distance from the left camera to the right one, in metres"
            )
        return self

    def depth(self, disparity: np.ndarray) -> np.ndarray:
        """Metres along the optical axis; NaN at or beyond infinity."""
        parallax = np.asarray(disparity, np.float64) - self.cx_offset
        return self.fx * self.baseline / np.where(parallax > 0, parallax, np.nan)

    def project(self, points: np.ndarray) -> Tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, column and disparity that each of a cloud's points came from."""
        x, y, z = (points[axis].astype(np.float64) for axis in "xyz")
        row, column = np.rint([y / z * self.fy + self.cy, x / z * self.fx + self.cx]).astype(int)
        return row, column, self.fx * self.baseline / z + self.cx_offset

    def rays(self, height: int, width: int) -> Tuple[np.ndarray, np.ndarray]:
        """x/z for each column and y/z for each row."""
        return (
            ((np.arange(width) - self.cx) / self.fx).astype(np.float32),
            ((np.arange(height) - self.cy) / self.fy).astype(np.float32),
        )

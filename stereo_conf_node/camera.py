"""The geometry of a rectified stereo pair."""

import reprlib
from typing import Any, Iterable, NamedTuple, Tuple

import numpy as np

from .errors import InputError

# Metres. A value outside these is nearly always in millimetres or multiplied by fx.
BASELINE_LIMITS = (0.002, 3.0)
# Pixels. No real focal length lies outside these, and no principal point beyond the larger.
FOCAL_LIMITS = (1.0, 1e6)


def as_floats(name: str, values: Any) -> Tuple[float, ...]:
    """Any nesting of Python's or NumPy's numbers as a flat tuple, which can be a cache's key."""
    try:
        return tuple(np.array(values, float).ravel().tolist())
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is {reprlib.repr(values)}: give numbers") from error


def as_float(name: str, value: Any) -> float:
    if type(value) is float:
        return value
    numbers = as_floats(name, value)
    if len(numbers) != 1:
        raise InputError(f"{name} is {reprlib.repr(value)}: give one number")
    return numbers[0]


def is_pinhole(fx: float, fy: float, *centres: float) -> bool:
    """Whether a real camera could have these intrinsics. NaN fails."""
    least, most = FOCAL_LIMITS
    return all(least <= f <= most for f in (fx, fy)) and all(abs(c) <= most for c in centres)


def downscaled_pinhole(pinhole: Any, factor: int) -> Any:
    """A Camera's or a Lens's fx, fy, cx and cy. A pixel's coordinates are those of its centre."""
    cx, cy = ((centre + 0.5) / factor - 0.5 for centre in (pinhole.cx, pinhole.cy))
    return pinhole._replace(fx=pinhole.fx / factor, fy=pinhole.fy / factor, cx=cx, cy=cy)


class _Camera(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float
    baseline: float
    cx_offset: float = 0.0  # cx_left - cx_right: the disparity of a point at infinity


class Camera(_Camera):
    """The left camera's rectified intrinsics in pixels, and the baseline in metres."""

    __slots__ = ()

    def __new__(
        cls, fx: float, fy: float, cx: float, cy: float, baseline: float, cx_offset: float = 0.0
    ) -> "Camera":
        values = fx, fy, cx, cy, baseline, cx_offset
        return tuple.__new__(cls, map(as_float, cls._fields, values))

    @classmethod
    def _make(cls, values: Iterable[Any]) -> "Camera":  # type: ignore[override]
        return cls(*values)  # `_replace` comes through here

    def checked(self) -> "Camera":
        """This camera, or an InputError that says what is wrong with it."""
        if not is_pinhole(self.fx, self.fy, self.cx, self.cy, self.cx_offset):
            raise InputError(
                f"{self} needs finite values in pixels, with focal lengths from "
                f"{FOCAL_LIMITS[0]:.0f} to {FOCAL_LIMITS[1]:,.0f}: calibrate the camera"
            )
        shortest, longest = BASELINE_LIMITS
        if not shortest <= self.baseline <= longest:
            raise InputError(
                f"the baseline is {self.baseline:g} m, outside {shortest:g} to {longest:g} m: "
                "give the distance from the left camera to the right one, in metres"
            )
        return self

    def downscaled(self, factor: int) -> "Camera":
        """Of images that many times smaller."""
        return downscaled_pinhole(self, factor)._replace(cx_offset=self.cx_offset / factor)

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

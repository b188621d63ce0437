"""Raw cameras, and where each rectified pixel lies in their images."""

import functools
import re
from typing import Any, Iterable, NamedTuple, Optional

import cv2
import numpy as np

from ..camera import is_pinhole
from ..errors import InputError
from .calibration import NO_ROTATION, Calibration, Lens, Numbers

# How many coefficients OpenCV takes for each of ROS's models. Missing ones are zero.
# Mei's has k1, k2, p1, p2 and xi.
_COEFFICIENTS = {"plumb_bob": 14, "rational_polynomial": 14, "equidistant": 4, "mei": 5}
_CALLED_RECTIFIED = re.compile(r"(?<![a-z])rect", re.IGNORECASE)
_SAME = 0.01  # pixels
_LARGEST_COEFFICIENT = 1e9  # a long lens's rational model reaches millions


class _Lenses(NamedTuple):
    left: Lens
    right: Lens
    likely_raw: bool  # what `rectify: auto` presumes until the images say otherwise


class Lenses(_Lenses):
    """Both cameras before rectification."""

    __slots__ = ()

    def __new__(cls, left: Lens, right: Lens, likely_raw: bool = True) -> "Lenses":
        if not (isinstance(left, Lens) and isinstance(right, Lens)):
            kinds = f"{type(left).__name__} and {type(right).__name__}"
            raise InputError(f"the lenses are {kinds}: give a Lens for each side")
        return tuple.__new__(cls, (left, right, bool(likely_raw)))

    @classmethod
    def _make(cls, values: Iterable[Any]) -> "Lenses":  # type: ignore[override]
        return cls(*values)  # `_replace` comes through here


@functools.lru_cache(maxsize=4)  # a camera sends the same with every frame
def lenses_of(left: Calibration, right: Calibration, rectify: str, name: str) -> Optional[Lenses]:
    """None if there is nothing to rectify. `name` is that of the images' topic or file."""
    if not left.lens or not right.lens:
        return None
    if rectify != "always" and _is_rectified(left) and _is_rectified(right):
        return None
    if _CALLED_RECTIFIED.search(name) or left.made_rectified:
        return Lenses(left.lens, right.lens, likely_raw=left.derived)
    # Ideal lenses differ from P only in scale and centre, which the images cannot reveal.
    is_bent = not (left.lens.ideal and right.lens.ideal)
    return Lenses(left.lens, right.lens, is_bent or left.derived or "raw" in name.lower())


def lens_problem(lenses: Lenses) -> str:
    """Why these lenses' images cannot be rectified, if that is so."""
    for side, lens in (("left", lenses.left), ("right", lenses.right)):
        if lens.model not in _COEFFICIENTS:
            return (
                f"the {side} distortion model is {lens.model!r}: calibrate with one of "
                f"{', '.join(_COEFFICIENTS)}; for rectified images, set rectify to never"
            )
        if any(lens.distortion[_COEFFICIENTS[lens.model] :]):
            return (
                f"the {side} D has {len(lens.distortion)} coefficients, too many for "
                f"{lens.model}: correct the distortion model"
            )
        valid_k = is_pinhole(lens.fx, lens.fy, lens.cx, lens.cy, lens.skew)
        valid_d = all(abs(value) <= _LARGEST_COEFFICIENT for value in lens.distortion)
        if lens.model == "mei":
            valid_d = valid_d and all(xi >= 0 for xi in lens.distortion[4:])
        if not (valid_k and valid_d and is_rotation(lens.rotation)):
            return f"the {side} {lens} needs a valid K, D and R: calibrate the camera"
    return ""


def sources(lens: Lens, projection: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The raw x and y of each pixel of the camera with that 3x3 matrix: float32 (2, y, x)."""
    distortion = np.zeros(_COEFFICIENTS[lens.model])
    given = lens.distortion[: len(distortion)]
    distortion[: len(given)] = given
    rotation = np.reshape(lens.rotation, (3, 3))
    if lens.model == "mei":
        x, y = _through_mei(lens, distortion, projection @ rotation, rows, columns)
    else:
        module = cv2.fisheye if lens.model == "equidistant" else cv2
        x, y = module.initUndistortRectifyMap(
            lens.matrix, distortion, rotation, projection, (columns, rows), cv2.CV_32F
        )
    return np.stack([x + lens.skew / lens.fy * (y - lens.cy) if lens.skew else x, y])


def _through_mei(
    lens: Lens, distortion: np.ndarray, projection: np.ndarray, rows: int, columns: int
) -> np.ndarray:
    """A pinhole that stands xi behind the centre of a unit sphere. OpenCV's core lacks it."""
    k1, k2, p1, p2, xi = distortion
    row, column = np.indices((rows, columns))
    rays = np.tensordot(np.linalg.inv(projection), [column, row, np.ones_like(row)], 1)
    x, y = rays[:2] / (rays[2] + xi * np.linalg.norm(rays, axis=0))
    squared = x * x + y * y
    scale = 1 + (k1 + k2 * squared) * squared + 2 * (p1 * y + p2 * x)
    across = (1 + xi) * lens.fx * (x * scale + p2 * squared) + lens.cx
    down = (1 + xi) * lens.fy * (y * scale + p1 * squared) + lens.cy
    return np.array([across, down], np.float32)


def _is_rectified(one: Calibration) -> bool:
    lens = one.lens
    if not lens or not lens.ideal:
        return False
    differences = (lens.fx - one.fx, lens.fy - one.fy, lens.cx - one.cx, lens.cy - one.cy)
    return max(map(abs, differences)) < _SAME


def is_rotation(rows: Numbers) -> bool:
    if len(rows) != len(NO_ROTATION) or not all(abs(value) < 2 for value in rows):
        return False
    matrix = np.reshape(rows, (3, 3))
    return bool(np.allclose(matrix @ matrix.T, np.eye(3), atol=0.01) and np.linalg.det(matrix) > 0)

"""Works out R and P for two cameras that were calibrated without them."""

from typing import NamedTuple, Tuple

import cv2
import numpy as np

from ..camera import BASELINE_LIMITS, is_pinhole
from ..errors import InputError
from ..images import check_size
from .calibration import Calibration, Lens, Pixels
from .lenses import Lenses, lens_problem, sources

_COEFFICIENTS = {
    "plumb_bob": (0, 4, 5),
    "rational_polynomial": (8,),
    "equidistant": (4,),
    "mei": (5,),
}
# How far a calibration may put a pixel from where a rectified pair has it, as a share of the width.
# Within the first it may have been made on rectified images, and within the second it probably was.
_MAY_BE_RECTIFIED, _LIKELY_RECTIFIED = 0.01, 0.003
_GRID = np.linspace(0.1, 0.9, 5)  # where that is measured: calibrations are poor at the rim


class RawCamera(NamedTuple):
    size: Pixels
    lens: Lens


def rectified_pair(
    left: RawCamera, right: RawCamera, left_to_right: np.ndarray
) -> Tuple[Calibration, Calibration]:
    """`left_to_right` is the 4x4 matrix that takes points into the right camera's frame."""
    rotation, translation = left_to_right[:3, :3].copy(), left_to_right[:3, 3:].copy()
    _check(left, right, float(np.linalg.norm(translation)))
    left_r, right_r, left_p, right_p, *_ = cv2.stereoRectify(
        *_as_pinhole(left.lens),
        *_as_pinhole(right.lens),
        left.size,
        rotation,
        translation,
        flags=cv2.CALIB_ZERO_DISPARITY,
        alpha=0,  # no empty border
    )
    first, second = _calibration(left, left_r, left_p), _calibration(right, right_r, right_p)
    departure, cx_offset = _departure(left, right, rotation)
    if not departure <= _MAY_BE_RECTIFIED:
        return first, second
    # With K for P, the pair's camera is right whether its images are resampled or not.
    fx, fy, cx, cy = left.lens[:4]
    first, second = (
        one._replace(
            fx=fx, fy=fy, cy=cy, derived=False, made_rectified=departure <= _LIKELY_RECTIFIED
        )
        for one in (first, second)
    )
    return first._replace(cx=cx), second._replace(cx=cx - cx_offset)


def _check(left: RawCamera, right: RawCamera, baseline: float) -> None:
    for (width, height), lens in (left, right):
        check_size(height, width, "the resolution")
        if len(lens.distortion) not in _COEFFICIENTS.get(lens.model, ()):
            raise InputError(
                f"the distortion model is {lens.model!r} with {len(lens.distortion)} "
                "coefficients: calibrate with radtan or equidistant, which have 4"
            )
        if not is_pinhole(lens.fx, lens.fy):
            raise InputError(f"the focal lengths are {lens.fx:g} and {lens.fy:g}: give pixels")
        if not (0 < lens.cx < width and 0 < lens.cy < height):
            raise InputError(
                f"the principal point, {lens.cx:g}, {lens.cy:g}, lies outside the resolution, "
                f"{width}x{height}: give the resolution that the camera was calibrated at"
            )
    problem = lens_problem(Lenses(left.lens, right.lens))
    if problem:
        raise InputError(problem)
    if left.size != right.size:
        raise InputError(f"the resolutions are {left.size} and {right.size}: use one for both")
    if baseline < BASELINE_LIMITS[0]:
        raise InputError(f"the cameras are {baseline:g} m apart: give each side its own camera")


def _as_pinhole(lens: Lens) -> Tuple[np.ndarray, np.ndarray]:
    """K and D. No pinhole holds a fisheye's whole view, so its centre keeps its scale instead."""
    bent = lens.model not in ("equidistant", "mei") and lens.distortion
    return lens.matrix, np.array(lens.distortion) if bent else np.zeros(4)


def _calibration(camera: RawCamera, r: np.ndarray, p: np.ndarray) -> Calibration:
    (fx, _, cx, tx), (_, fy, cy, ty), _ = p.tolist()
    if not is_pinhole(fx, fy, cx, cy):
        raise InputError(
            f"the cameras share no rectified view (its focal length would be {fx:g}): "
            "check their distortion, and that they look the same way"
        )
    lens = camera.lens._replace(rotation=tuple(r.flat))
    return Calibration(*camera.size, fx, fy, cx, cy, -tx / fx, -ty / fy, lens, derived=True)


def _departure(left: RawCamera, right: RawCamera, rotation: np.ndarray) -> Tuple[float, float]:
    """How far the raw pair is from a rectified one, and its disparity at infinity in pixels."""
    (width, height), (start, second) = left.size, _GRID[:2]
    step = second - start
    grid = np.array(
        [[step * width, 0, start * width], [0, step * height, start * height], [0, 0, 1]]
    )
    projection = np.linalg.inv(grid) @ left.lens.matrix
    on_left, on_right = (
        sources(lens, projection, len(_GRID), len(_GRID))
        for lens in (left.lens, right.lens._replace(rotation=tuple(rotation.T.flat)))
    )
    ideal = np.array(np.meshgrid(_GRID * width, _GRID * height))
    furthest = np.abs([on_left - ideal, on_right - ideal]).max()
    return float(furthest) / width, float(np.median(on_left[0] - on_right[0]))

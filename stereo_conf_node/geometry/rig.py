"""Works out R and P for two cameras that were calibrated without them."""

from typing import NamedTuple, Tuple

import cv2
import numpy as np

from ..camera import BASELINE_LIMITS
from ..errors import InputError
from ..images import check_size
from .calibration import Calibration, Lens, Pixels, from_matrices

_COEFFICIENTS = {"plumb_bob": (0, 4, 5), "equidistant": (4,)}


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
    return _calibration(left, left_r, left_p), _calibration(right, right_r, right_p)


def _check(left: RawCamera, right: RawCamera, baseline: float) -> None:
    for (width, height), lens in (left, right):
        check_size(height, width, "the resolution")
        if len(lens.distortion) not in _COEFFICIENTS.get(lens.model, ()):
            raise InputError(
                f"the distortion model is {lens.model!r} with {len(lens.distortion)} "
                "coefficients: calibrate with radtan or equidistant, which have 4"
            )
    if left.size != right.size:
        raise InputError(f"the resolutions are {left.size} and {right.size}: use one for both")
    if baseline < BASELINE_LIMITS[0]:
        raise InputError(f"the cameras are {baseline:g} m apart: give each side its own camera")


def _as_pinhole(lens: Lens) -> Tuple[np.ndarray, np.ndarray]:
    """K and D. No pinhole holds a fisheye's whole view, so its centre keeps its scale instead."""
    bent = lens.model == "plumb_bob" and lens.distortion
    return lens.matrix, np.array(lens.distortion) if bent else np.zeros(4)


def _calibration(camera: RawCamera, r: np.ndarray, p: np.ndarray) -> Calibration:
    lens = camera.lens
    k, rows, projection = (tuple(matrix.ravel().tolist()) for matrix in (lens.matrix, r, p))
    calibration = from_matrices(camera.size, k, lens.distortion, rows, projection, lens.model)
    return calibration._replace(derived=True)

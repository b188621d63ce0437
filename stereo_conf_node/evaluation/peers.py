"""OpenCV's matchers, with the settings that its documentation suggests."""

from typing import Callable, Dict

import cv2
import numpy as np

from ..backends.engine import blocks

Peer = Callable[[np.ndarray, np.ndarray], np.ndarray]
BM, SGBM = "OpenCV StereoBM", "OpenCV StereoSGBM 3-way"


def peers(num_disparities: int, min_disparity: int = 0, speckle: int = 0) -> Dict[str, Peer]:
    """Each gives int16 disparities in 1/16 px. OpenCV rounds the range up to 16s."""
    count, window = 16 * blocks(num_disparities, 16), 3
    block_matcher = cv2.StereoBM.create(count, 9)
    block_matcher.setMinDisparity(min_disparity)
    semi_global = cv2.StereoSGBM.create(
        min_disparity,
        count,
        window,
        P1=8 * window**2,
        P2=32 * window**2,
        disp12MaxDiff=1,
        uniquenessRatio=10,
        speckleWindowSize=speckle,
        speckleRange=2,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    return {BM: block_matcher.compute, SGBM: semi_global.compute}


def sgbm_disparity(left: np.ndarray, right: np.ndarray, num_disparities: int) -> np.ndarray:
    """Float pixels, NaN for no answer. At its most accurate: despeckled, and padded at the left."""
    margin = 16 * blocks(num_disparities, 16)
    padded = [cv2.copyMakeBorder(i, 0, 0, margin, 0, cv2.BORDER_REPLICATE) for i in (left, right)]
    fixed = peers(num_disparities, speckle=100)[SGBM](*padded)[:, margin:]
    return np.where(fixed >= 0, fixed / np.float32(16), np.nan)

"""Whether a frame is worth using, and if not, what a person can do about it."""

from typing import Optional

import numpy as np

from .backends import constants as c
from .settings import Settings

_DARK = 32  # grey levels
_FLAT = 2.0
_SIDE_SHARE = 0.2  # of the view on each side, which is not "ahead"
_BLIND_PIXELS = 0.05 * c.PATCH_WIDTH * c.PATCH_HEIGHT


def blind_ahead(patches: np.ndarray) -> float:
    """The share of the middle of the view that lies in patches with next to nothing trusted."""
    top, left = (int(count * _SIDE_SHARE + 0.5) for count in patches.shape)
    ahead = patches[top : len(patches) - top, left : patches.shape[1] - left]
    return int(np.count_nonzero(ahead < _BLIND_PIXELS)) / ahead.size


def exposure_problem(left: np.ndarray, right: np.ndarray) -> str:
    samples = np.stack([left[::5, ::5], right[::5, ::5]])
    brightness, contrast = samples.mean(axis=(1, 2)), samples.std(axis=(1, 2))
    if (samples >= 250).mean() > 0.6:
        return "the images are saturated: shorten the exposure or lower the gain"
    if contrast.max() > max(3 * contrast.min(), _FLAT):
        side = ("left", "right")[int(contrast.argmin())]
        return f"the {side} image is blank and the other is not: uncover or clean the {side} lens"
    if brightness.max() < _DARK and contrast.max() < 2 * _FLAT:
        return (
            "the images are too dark: turn the projector on, lengthen the exposure, "
            "or uncover the lenses"
        )
    if contrast.max() < _FLAT:
        return "the images have no texture: turn the projector on, or uncover the lenses"
    return ""


def scene_problem(
    left: np.ndarray, right: np.ndarray, disparity: Optional[float], settings: Settings
) -> str:
    """Why a well exposed pair matches badly, given the disparity that a wider search found."""
    lowest, highest = settings.min_disparity, settings.max_disparity
    if np.array_equal(left, right):
        return "the two images are identical: connect the left and the right camera, not one twice"
    if disparity is None:
        return (
            "nothing in the left image matches the right: check for noise or a bare scene (lower "
            "the gain, turn the projector on), an object at the lens, or unrectified images"
        )
    found = f"the scene lies at a disparity of about {disparity:.0f}"
    if disparity < min(lowest, 0):
        return f"{found}: left and right look swapped; swap them back, or lower min_disparity"
    if disparity <= lowest:
        return f"{found}, too far for the search from {lowest}: lower min_disparity"
    if disparity >= highest:
        return f"{found}, too near for the search to {highest}: back off, or raise num_disparities"
    return (
        "too little of the scene has texture that does not repeat: turn the projector on or raise "
        "its power"
    )

"""Pictures of a result, for people."""

import functools
from typing import NamedTuple, Optional, Sequence, Tuple

import cv2
import numpy as np

from ..camera import Camera
from ..result import Result

_BANNER, _LEGEND, _BAR = 28, 36, 12  # rows
_WHITE = (255, 255, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
# Of the jet colours, those that cannot be taken for black.
_FAR_LEVEL, _NEAR_LEVEL = 20, 245


class _Scale(NamedTuple):
    """Logarithmic, and fixed for a camera, so that a colour means the same in all its pictures."""

    marks: Tuple[float, ...]  # from the nearest to the farthest
    unit: str

    def nearness(self, values: np.ndarray) -> np.ndarray:
        """1 at the nearest mark and 0 at the farthest."""
        nearest, farthest = self.marks[0], self.marks[-1]
        within = np.clip(values, min(self.marks), max(self.marks))
        return np.log(within / farthest) / float(np.log(nearest / farthest))


_ROUND_METRES = [first * 10.0**power for power in range(-3, 5) for first in (1, 2, 5)]
_DEPTH_MARKS = 7  # from one to a hundred times the nearest
_PIXELS = _Scale((256, 64, 16, 4, 1), "px")  # of disparity, for a pair with no calibration


def preview(left: np.ndarray, result: Result, camera: Optional[Camera] = None) -> np.ndarray:
    """The left image, every answer, the confidence and the trusted answers, as one BGR image."""
    width = left.shape[1]
    scale = _metres(camera, width) if camera else _PIXELS
    black: np.ndarray = np.zeros((*left.shape, 3), np.uint8)
    answers = confidence = trusted = black
    if result.disparity is not None and result.confidence is not None:
        answers = _in_colour(scale.nearness(_distances(result.disparity, camera)))
        confidence = cv2.applyColorMap(result.confidence, cv2.COLORMAP_PARULA)
    if result.trusted is not None:
        trusted = _only(answers, result.trusted)
    verdict = f"trusted: {result.trusted_share:.0%}" if result.usable else "frame refused"
    top = [
        captioned(cv2.cvtColor(left, cv2.COLOR_GRAY2BGR), "left image"),
        captioned(answers, "every answer"),
    ]
    bottom = [captioned(confidence, "confidence"), captioned(trusted, verdict)]
    return np.vstack([np.hstack(top), np.hstack(bottom), _legends(scale, width)])


def coloured(disparity: np.ndarray, span: Sequence[float]) -> np.ndarray:
    """On a linear scale between the two disparities of `span`."""
    far, near = span
    return _in_colour(((disparity - far) / max(near - far, 1)).clip(0, 1))


def captioned(image: np.ndarray, text: str) -> np.ndarray:
    banner = np.zeros((_BANNER, image.shape[1], 3), np.uint8)
    cv2.putText(banner, text, (8, 20), _FONT, 0.6, _WHITE, 1, cv2.LINE_AA)
    return np.vstack([banner, image])


def _metres(camera: Camera, width: int) -> _Scale:
    """From about where the disparity is a quarter of the width: 0.1 m for a D435."""
    nearest = 4 * camera.fx * camera.baseline / width
    first = int(np.abs(np.log(np.divide(_ROUND_METRES[:-_DEPTH_MARKS], nearest))).argmin())
    return _Scale(tuple(_ROUND_METRES[first : first + _DEPTH_MARKS]), "m")


def _distances(disparity: np.ndarray, camera: Optional[Camera]) -> np.ndarray:
    """In the scale's unit. An answer at or beyond infinity is far, and not missing."""
    if not camera:
        return disparity
    return camera.fx * camera.baseline / np.maximum(disparity - camera.cx_offset, 1e-6)


def _in_colour(nearness: np.ndarray) -> np.ndarray:
    """Far is blue, near is red, and NaN is black."""
    known = np.isfinite(nearness)
    levels = _FAR_LEVEL + (_NEAR_LEVEL - _FAR_LEVEL) * np.where(known, nearness, 0)
    return _only(cv2.applyColorMap(levels.astype(np.uint8), cv2.COLORMAP_JET), known)


def _only(picture: np.ndarray, where: np.ndarray) -> np.ndarray:
    return cv2.bitwise_and(picture, picture, mask=where.view(np.uint8))


@functools.lru_cache(maxsize=2)
def _legends(scale: _Scale, width: int) -> np.ndarray:
    """Each stands under its panel."""
    ramp = np.tile(np.linspace(0, 1, width), (_BAR, 1))
    probabilities = (0, 0.25, 0.5, 0.75, 1)
    confidence = _legend(
        cv2.applyColorMap(np.rint(255 * ramp).astype(np.uint8), cv2.COLORMAP_PARULA),
        [(share, f"{share:.0%}") for share in probabilities],
    )
    places = 1 - scale.nearness(np.array(scale.marks, float))
    labels = [f"{mark:g} {scale.unit}" for mark in scale.marks]
    return np.hstack([confidence, _legend(_in_colour(1 - ramp), list(zip(places, labels)))])


def _legend(bar: np.ndarray, labels: Sequence[Tuple[float, str]]) -> np.ndarray:
    """Each label comes with its place, as a share of the bar's length."""
    width = bar.shape[1]
    legend, free_from = np.zeros((_LEGEND, width, 3), np.uint8), 0
    legend[2 : 2 + _BAR] = bar
    for place, text in labels:
        (length, _), _ = cv2.getTextSize(text, _FONT, 0.45, 1)
        x = int(place * (width - 1))
        start = max(min(x - length // 2, width - length - 6), 6)
        if start >= free_from:  # a narrow picture has no room for them all
            legend[2 + _BAR : 6 + _BAR, x] = _WHITE
            cv2.putText(legend, text, (start, _LEGEND - 5), _FONT, 0.45, _WHITE, 1, cv2.LINE_AA)
            free_from = start + length + 4
    return legend

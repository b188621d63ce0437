"""What changed between two frames of one camera, and how like the other camera's change it is.

A projector's dots move with the camera, so they cancel in a change, and the scene's motion is left.
"""

import math
from typing import List, NamedTuple, Tuple

import cv2
import numpy as np

_THUMBNAIL_PIXELS = 10_000  # at most
_TILES = 3  # each way
_MARGIN = 12  # rows may be out of line by the height over this, as in raw images
_PLAIN = 4.0  # grey levels: fainter texture is mostly noise, and is not raised to full contrast
_NOISE = 4e-4  # a negligible mean square, in units of local contrast
_RESTING = 0.001  # a tile's change over its detail, as mean squares
_STILL_SHIFT = 0.5  # pixels
_STILL_ENERGY = 0.01  # a mean square: motion too fast to read as a shift gives more


class Matches(NamedTuple):
    """Each tile's best match in the other camera."""

    errors: np.ndarray  # mean squares
    parallaxes: np.ndarray  # thumbnail pixels along the row, either way


class Thumbnail(NamedTuple):
    detail: np.ndarray  # band-passed and of even local contrast, so that gain matters little
    log_brightness: float
    scale: float  # the image's pixels to one of these


def thumbnail(image: np.ndarray) -> Thumbnail:
    small = image
    while small.size > 4 * _THUMBNAIL_PIXELS:
        small = cv2.pyrDown(small)
    small = cv2.pyrDown(small.astype(np.float32))
    band = cv2.GaussianBlur(small, (0, 0), 1.5) - cv2.blur(small, (11, 11))
    detail = band / np.sqrt(cv2.blur(band * band, (15, 15)) + _PLAIN**2)
    return Thumbnail(detail, math.log(cv2.mean(small)[0] + 1), image.shape[1] / small.shape[1])


class Change:
    def __init__(self, old: Thumbnail, new: Thumbnail) -> None:
        self._old, self._new = old, new
        self._difference = new.detail - old.detail
        self.energies = _tile_means(self._difference**2)
        # A step of exposure leaves a trace, and each camera may take it in a frame of its own.
        self.noise = _NOISE + (new.log_brightness - old.log_brightness) ** 2
        # Relative to the detail in view, so that it follows the motion and not the scene.
        details = _tile_means(old.detail**2 + new.detail**2)
        speed_squared = (self.energies.mean() + _NOISE / 4) / (details.mean() + _NOISE)
        self.log_speed = 0.5 * math.log(speed_squared)
        self.resting = self.energies < _RESTING * details  # by tile: textured, and unchanged

    def matches_in(self, other: "Change") -> Matches:
        return _match_tiles(self._difference, other._difference)

    def image_parallaxes(self, other: "Change") -> np.ndarray:
        """Of the images themselves: the smaller of that before the change and that after it."""
        before = _match_tiles(self._old.detail, other._old.detail)
        after = _match_tiles(self._new.detail, other._new.detail)
        return np.minimum(before.parallaxes, after.parallaxes)

    def is_still(self) -> bool:
        """Whether no tile moved along the rows. Noise averages out of a least-squares shift."""
        slope = np.gradient(self._old.detail + self._new.detail, axis=1) / 2
        shifts = _tile_means(self._difference * slope) / (_tile_means(slope**2) + _NOISE)
        fastest = np.abs(shifts).max() * self._new.scale
        return bool(fastest < _STILL_SHIFT and self.energies.max() < _STILL_ENERGY)


def _match_tiles(image: np.ndarray, other: np.ndarray) -> Matches:
    slack, errors, parallaxes = len(image) // _MARGIN, [], []
    for rows, columns in _tiles(image):
        tile, band = image[rows, columns], other[rows.start - slack : rows.stop + slack]
        by_column = cv2.matchTemplate(band, tile, cv2.TM_SQDIFF).min(axis=0)
        errors.append(_subpixel_minimum(by_column) / tile.size)
        parallaxes.append(abs(columns.start - by_column.argmin()))
    return Matches(np.array(errors), np.array(parallaxes))


def _tiles(image: np.ndarray) -> List[Tuple[slice, slice]]:
    """They leave out the sides, which only one camera sees."""
    height, width = image.shape
    top, left = height // _MARGIN, width // 8
    down, across = (height - 2 * top) // _TILES, (width - 2 * left) // _TILES
    return [
        (slice(y, y + down), slice(x, x + across))
        for y in range(top, top + _TILES * down, down)
        for x in range(left, left + _TILES * across, across)
    ]


def _tile_means(image: np.ndarray) -> np.ndarray:
    return np.array([cv2.mean(image[tile])[0] for tile in _tiles(image)])


def _subpixel_minimum(errors: np.ndarray) -> float:
    """By a parabola: on a fine pattern, whole shifts alone would favour one match by chance."""
    best = int(errors.argmin())
    if not 0 < best < len(errors) - 1:
        return float(errors[best])
    before, least, after = errors[best - 1 : best + 2].tolist()
    return float(max(least - (after - before) ** 2 / (8 * (before + after - 2 * least)), 0))

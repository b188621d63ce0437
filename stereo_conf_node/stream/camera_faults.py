"""Faults of one camera that show only over several frames."""

import functools
from typing import Optional, Sequence

import cv2
import numpy as np

from .pairing import LEFT, RIGHT, SIDES

_CLIPPED_SHARE = 0.99

_LOOK_EVERY, _LASTING = 250_000_000, 1_000_000_000  # nanoseconds
_TILES = (8, 6)  # across, down
# A sample is enough. Each band gives one row of the Laplacian, from three rows at half size.
_BANDS, _BAND_ROWS = 18, 6
_NOISE = 4  # grey levels of the half-size image's Laplacian, which a smeared lens shows too
_LEAST_DETAIL = 0.5  # grey levels above the noise: a plainer tile tells nothing
_DULLER = 2.5  # times less detail than the other camera sees
_LARGE_PART = 0.2


class FrozenCamera:
    """No working sensor gives the same bytes twice, unless it is dark or saturated throughout."""

    def __init__(self) -> None:
        self._previous: Sequence[np.ndarray] = ()
        self._problem = ""

    def problem(self, left: np.ndarray, right: np.ndarray) -> str:
        previous, self._previous = self._previous, (left, right)
        repeated = [side for side, old in enumerate(previous) if _same(old, self._previous[side])]
        if len(repeated) == len(SIDES):
            return self._problem  # the same pair again is as good, or as bad, as it was
        self._problem = ""
        for side in repeated:
            if not _is_clipped(self._previous[side]):
                self._problem = (
                    f"the {SIDES[side]} camera is frozen: its image repeats while the other "
                    "changes: restart its driver, and check its cable"
                )
        return self._problem


class DirtyLens:
    """One lens that shows much less detail than the other, over a large part and for a second."""

    def __init__(self) -> None:
        self._looked: Optional[int] = None
        self._side: Optional[int] = None
        self._since, self._warning = 0, ""

    def warning(self, left: np.ndarray, right: np.ndarray, stamp: int) -> str:
        if self._looked is not None and 0 <= stamp - self._looked < _LOOK_EVERY:
            return self._warning
        self._looked, self._warning = stamp, ""
        details = _detail(left), _detail(right)
        shares = {
            LEFT: _dull_share(details[LEFT], details[RIGHT]),
            RIGHT: _dull_share(details[RIGHT], details[LEFT]),
        }
        worse = max(shares, key=shares.__getitem__)
        side = worse if shares[worse] >= _LARGE_PART else None
        if side != self._side or stamp < self._since:
            self._side, self._since = side, stamp
        if side is not None and stamp - self._since >= _LASTING:
            self._warning = (
                f"the {SIDES[side]} lens is smeared or covered: it shows far less detail than the "
                f"other over {shares[side]:.0%} of the view: clean it, and check its exposure"
            )
        return self._warning


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    middle = len(one) // 2  # one row nearly always settles it
    if one.shape != other.shape or one[middle].tobytes() != other[middle].tobytes():
        return False
    return np.array_equal(one, other)


def _is_clipped(image: np.ndarray) -> bool:
    """Whether one grey level fills it, but for a few hot or dead pixels."""
    sample = image[::4, ::4].ravel()
    return bool(np.bincount(sample).max() >= _CLIPPED_SHARE * sample.size)


def _detail(image: np.ndarray) -> np.ndarray:
    """Each tile's fine contrast above the noise, sorted in each row of tiles.

    Sorting discounts parallax, which puts a plain thing in different tiles of the two views.
    """
    bands = image[_band_rows(len(image))]
    half_size = max(image.shape[1] // 2, 1), len(bands) // 2
    half = cv2.resize(bands, half_size, interpolation=cv2.INTER_AREA)
    middles = cv2.Laplacian(half, cv2.CV_32F)[1 :: _BAND_ROWS // 2]
    above_noise = np.maximum(np.abs(middles) - _NOISE, 0)
    return np.sort(cv2.resize(above_noise, _TILES, interpolation=cv2.INTER_AREA))


@functools.lru_cache(maxsize=2)
def _band_rows(height: int) -> np.ndarray:
    tops = np.linspace(0, max(height - _BAND_ROWS, 0), _BANDS).astype(int)
    return np.minimum(tops[:, None] + np.arange(_BAND_ROWS), height - 1).ravel()


def _dull_share(detail: np.ndarray, other: np.ndarray) -> float:
    return float(np.mean((other > _LEAST_DETAIL) & (other > _DULLER * detail)))

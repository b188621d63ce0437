"""Notices a camera whose images are a frame or two older than their stamps say.

Both cameras see one scene, so a change of speed shows in both in the same frame. A camera is late
if it shows the other's change in a later frame instead. A few rows raise the suspicion in every
frame, and only then are the changes themselves compared.
"""

import math
from collections import deque
from typing import Deque, List, Optional, Sequence, Tuple

import cv2
import numpy as np

from .image_change import Change, Thumbnail, thumbnail
from .pairing import LEFT, RIGHT, SIDES

_LAGS = (1, -1, 2, -2)  # frames by which the right camera may trail the left
_SMALLEST = 64  # pixels a side
_UNEVEN = 1.4  # the longest interval between stamps over the shortest, when a pair is missing

# Suspicion. Jumps and speeds are differences of logarithms.
_SAMPLE_ROWS, _SAMPLE_BLOCKS = 8, 100
_SAMPLE_NOISE = 1.0  # grey levels
_SUSPICIOUS_JUMP = 0.08
_BURST, _FRAMES_A_CHECK = 10, 20  # a busy scene gets so many checks at once, and then this rate

# Proof.
_OTHER_SPEED = 0.1
_CLEARLY = 2.0  # times less squared error
_QUORUM = 2  # tiles
_SAME_PARALLAX = 1  # thumbnail pixels


class _RecentPair:
    def __init__(
        self, images: Sequence[np.ndarray], stamp: int, previous: "Optional[_RecentPair]"
    ) -> None:
        self.images, self.stamp = images, stamp
        self._thumbnails: List[Thumbnail] = []
        self._samples: Sequence[np.ndarray] = _samples(*images)
        self.log_changes = [
            0.5 * math.log(cv2.norm(new, old, cv2.NORM_L2SQR) + _SAMPLE_NOISE**2 * new.size)
            for new, old in zip(self._samples, (previous or self)._samples)
        ]

    @property
    def thumbnails(self) -> List[Thumbnail]:
        self._thumbnails = self._thumbnails or [thumbnail(image) for image in self.images]
        return self._thumbnails


class LateCamera:
    """Steady motion looks the same at any lag, so a lag is held until the images disprove it."""

    def __init__(self) -> None:
        self._pairs: Deque[_RecentPair] = deque(maxlen=2 * max(_LAGS) + 2)
        self._lag, self._problem = 0, ""
        self._checks_left = float(_BURST)

    def problem(self, left: np.ndarray, right: np.ndarray, stamp: int) -> str:
        """Keeps the last few images, so the caller must not write to them again."""
        pairs = self._pairs
        if pairs and pairs[-1].images[LEFT].shape != left.shape:
            pairs.clear()
            self._lag = 0
        height, width = left.shape
        if min(height, width) < _SMALLEST:
            return ""
        if self._lag and all(map(np.array_equal, pairs[-1].images, (left, right))):
            return self._problem  # a repeat, which would look like both cameras stopping in step
        pairs.append(_RecentPair((left, right), stamp, pairs[-1] if pairs else None))
        if not self._lag:
            self._lag = self._find_lag()
        elif self._favours(0, over=self._lag):
            self._lag = 0
        self._problem = self._describe_lag() if self._lag else ""
        return self._problem

    def _describe_lag(self) -> str:
        prompt, late = (LEFT, RIGHT) if self._lag > 0 else (RIGHT, LEFT)
        # At rest the late image is as good as a new one. Were it refused, a robot that stopped
        # for lack of depth could never move to show that the fault has gone.
        if self._change(prompt, -1, abs(self._lag)).is_still():
            return ""
        return (
            f"the {SIDES[late]} camera is late: it shows motion after the {SIDES[prompt]} one "
            "under equal stamps, so depth is wrong: restart its driver, and synchronise the cameras"
        )

    def _find_lag(self) -> int:
        self._checks_left = min(self._checks_left + 1 / _FRAMES_A_CHECK, _BURST)
        suspects = [lag for lag in _LAGS if self._suspects(lag)]
        if not suspects or self._checks_left < 1:
            return 0
        self._checks_left -= 1
        return next((lag for lag in suspects if self._favours(lag, over=0)), 0)

    def _suspects(self, lag: int) -> bool:
        """Whether the ratio of the samples' changes jumps, but holds steady at this lag."""
        middle = -1 - abs(lag)
        if len(self._pairs) < -2 * middle:
            return False
        left_before, right_before = self._pairs[middle - lag].log_changes
        left, right = self._pairs[middle].log_changes
        left_after, right_after = self._pairs[middle + lag].log_changes
        ratio, lagged = left - right, (left_before - right, left - right_after)
        # The cameras' gains differ, so it must stand out from its neighbours and from the lag's.
        jump = min(
            max(abs(left_before - right_before - ratio), abs(left_after - right_after - ratio)),
            abs(sum(lagged) / 2 - ratio),
        )
        return jump > _SUSPICIOUS_JUMP and jump > 2 * abs(lagged[0] - lagged[1])

    def _favours(self, lag: int, over: int) -> bool:
        """Whether the changes in the middle of the latest frames clearly pair up at `lag`."""
        middle = -1 - max(abs(lag), abs(over))
        intervals = np.diff([pair.stamp for pair in self._pairs][2 * middle :])
        if intervals.max() >= _UNEVEN * intervals.min():
            return False
        changes = [self._change(LEFT, middle), self._change(RIGHT, middle)]
        partners, rivals = (
            [self._change(RIGHT, middle + k), self._change(LEFT, middle - k)] for k in (lag, over)
        )
        # At one speed, any lag fits. Only parallax would then decide, and it can mislead.
        if _speed_gap(changes, rivals) < max(_OTHER_SPEED, 2 * _speed_gap(changes, partners)):
            return False
        if lag and (changes[LEFT].resting & changes[RIGHT].resting).any():
            return False  # only the camera's own motion counts, and that moves the whole view
        errors, parallaxes = _matches(changes, partners)
        rival_errors, rival_parallaxes = _matches(changes, rivals)
        if _CLEARLY * errors.sum() > rival_errors.sum():
            return False
        won = _wins(changes, errors, rival_errors)
        if lag:
            # Something that passes sideways reaches one camera's viewpoint after the other's. That
            # looks like a lag too, but one that takes the thing's parallax away.
            kept = parallaxes + _SAME_PARALLAX
            in_images = np.array([a.image_parallaxes(b) for a, b in zip(changes, rivals)])
            won &= (in_images <= kept).all(axis=0) & (rival_parallaxes <= kept).any(axis=0)
        return bool(won.sum() >= _QUORUM)

    def _change(self, side: int, index: int, frames: int = 1) -> Change:
        old, new = self._pairs[index - frames], self._pairs[index]
        return Change(old.thumbnails[side], new.thumbnails[side])


def _samples(left: np.ndarray, right: np.ndarray) -> Sequence[np.ndarray]:
    """A few rows of each, averaged in blocks so that faster motion gives more change."""
    height, width = left.shape
    spacing, block = height // _SAMPLE_ROWS, math.ceil(width / _SAMPLE_BLOCKS)
    part = slice(spacing // 2, None, spacing), slice(width - width % block)
    rows = np.concatenate((left[part], right[part]))
    blocks = cv2.resize(rows, (width // block, len(rows)), interpolation=cv2.INTER_AREA)
    return blocks[: len(rows) // 2], blocks[len(rows) // 2 :]


def _speed_gap(changes: List[Change], others: List[Change]) -> float:
    return max(abs(change.log_speed - other.log_speed) for change, other in zip(changes, others))


def _matches(changes: List[Change], others: List[Change]) -> Tuple[np.ndarray, np.ndarray]:
    """Errors and parallaxes, by camera and tile."""
    errors, parallaxes = zip(*map(Change.matches_in, changes, others))
    return np.array(errors), np.array(parallaxes)


def _wins(changes: List[Change], errors: np.ndarray, rival_errors: np.ndarray) -> np.ndarray:
    """By tile. Both cameras' changes must be explained, so that a glitch in one proves nothing."""
    energies = np.array([change.energies for change in changes])
    noise = max(change.noise for change in changes)
    explained = (errors < energies / _CLEARLY + noise).all(axis=0)
    to_beat = np.minimum(rival_errors.sum(axis=0), energies.sum(axis=0))
    return explained & (_CLEARLY * (errors.sum(axis=0) + noise) < to_beat)

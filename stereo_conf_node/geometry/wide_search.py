"""Where patches of the left image really lie in the right one, searched in both directions.

This finds what is too large for the probes. It runs on the host.
"""

from typing import Iterator, NamedTuple, Optional, Tuple

import cv2
import numpy as np

from ..backends import constants as c
from ..backends.engine import Probe
from ..settings import Settings
from .row_fit import Fit, robust_fit, samples_of
from .views import LEFT, RIGHT, View, rectified

# These sizes apply after the images have been shrunk.
_PATCH_ROWS, _PATCH_COLUMNS = 10, 24  # low, as a floor's disparity changes from row to row
_ZONES = (5, 6)
_MIN_CORRELATION = 0.5
_QUORUM = 5  # patches that must agree on a misalignment; twice as many are more than chance finds


class Findings(NamedTuple):
    disparity: Optional[float] = None  # the median; None if too few patches were found
    fit: Optional[Fit] = None  # None unless they agree on one
    is_scattered: bool = False  # many were found, on rows that no misalignment explains


def wide_search(view: View, left: np.ndarray, right: np.ndarray, settings: Settings) -> Findings:
    height, width = view.shape
    shrink = 1 + round(width / 600)
    if height // shrink < 2 * _PATCH_ROWS or width // shrink < 2 * _PATCH_COLUMNS:
        return Findings()
    left, right = _detail(view, LEFT, left, shrink), _detail(view, RIGHT, right, shrink)
    # Far enough to see swapped images, and things too near for the matcher.
    behind = max(-2 * settings.min_disparity, width // 9)
    ahead = max(2 * settings.max_full_size_disparity, width * 4 // 9)
    columns, scales = (behind // shrink, ahead // shrink), _inverse_norms(right)
    found = (_locate(left, right, scales, y, x, columns) for y, x in _corners(left))
    sightings = [sighting for sighting in found if sighting]
    if len(sightings) < 3:
        return Findings()

    x, y, shifts, disparities = shrink * np.array(sightings).T
    ones, steps = np.ones_like(x), shifts * c.SHIFT_STEPS
    weights = ones * c.PROBE_WEIGHT / shrink**2
    probes = Probe(ones, x - width // 2, y - height // 2, disparities, steps, weights, ones)
    samples = samples_of(np.column_stack(probes).astype(int), view.shape)
    fit = robust_fit(samples, view.shape, shifts - np.median(shifts), scale=4 * shrink)
    agreeing = int((np.abs(shifts - samples.basis.dot(fit.terms)) < shrink / 2).sum())
    is_scattered = len(x) >= 2 * _QUORUM and agreeing < 2 / 3 * len(x)
    is_agreed = agreeing >= max(_QUORUM, len(x) / 2)
    return Findings(float(np.median(disparities)), fit if is_agreed else None, is_scattered)


def _detail(view: View, side: int, image: np.ndarray, shrink: int) -> np.ndarray:
    """Shrunk, and without shading and upright edges, which would make any two rows alike."""
    height, width = (size // shrink for size in image.shape)
    whole = image[: height * shrink, : width * shrink].astype(np.float32)
    small = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(rectified(view, side, small, shrink), (0, 0), 0.7)
    return smooth - cv2.blur(smooth, (1, 7))


def _inverse_norms(image: np.ndarray) -> np.ndarray:
    """For the patch at each place. OpenCV would work these out again for every search."""
    size = _PATCH_COLUMNS, _PATCH_ROWS
    return 1 / np.sqrt(cv2.sqrBoxFilter(image, -1, size, anchor=(0, 0), normalize=False) + 0.01)


def _corners(image: np.ndarray) -> Iterator[Tuple[int, int]]:
    """The top left of each zone's patch with the most texture in both directions."""
    strength = np.sqrt(np.abs(cv2.cornerMinEigenVal(image, 3)))
    merit = cv2.blur(strength, (_PATCH_COLUMNS, _PATCH_ROWS), anchor=(0, 0))
    # Patches overlap by half at most, so that each is a witness.
    rows, columns = (
        np.linspace(1, size - patch // 2, min(most, size // patch - 1) + 1).astype(int).tolist()
        for size, patch, most in zip(image.shape, (_PATCH_ROWS, _PATCH_COLUMNS), _ZONES)
    )
    for top, bottom in zip(rows, rows[1:]):
        for first, last in zip(columns, columns[1:]):
            zone = merit[top : bottom - _PATCH_ROWS // 2, first : last - _PATCH_COLUMNS // 2]
            x, y = cv2.minMaxLoc(zone)[3]
            yield top + y, first + x


def _locate(
    left: np.ndarray,
    right: np.ndarray,
    scales: np.ndarray,
    y: int,
    x: int,
    columns: Tuple[int, int],
) -> Optional[Tuple[float, ...]]:
    """The patch's x and y in the right image, its row error and its disparity."""
    rows = max(len(left) // 8, _PATCH_ROWS)
    top, first = max(y - rows, 0), max(x - columns[1], 0)
    window = right[top : y + _PATCH_ROWS + rows, first : x + _PATCH_COLUMNS + columns[0]]
    patch = left[y : y + _PATCH_ROWS, x : x + _PATCH_COLUMNS]
    patch = patch - patch.mean()
    scores = cv2.matchTemplate(window, patch / (cv2.norm(patch) + 0.1), cv2.TM_CCORR)
    scores *= scales[top : top + scores.shape[0], first : first + scores.shape[1]]
    _, best, _, (column, row) = cv2.minMaxLoc(scores)
    if best < _MIN_CORRELATION or not 0 < row < len(scores) - 1:
        return None
    above, below = scores[[row - 1, row + 1], max(column - 1, 0) : column + 2].max(axis=1)
    # A slanted edge or a repeating pattern matches on other rows nearly as well.
    scores[max(row - 2, 0) : row + 3] = -1
    if 1 - scores.max() <= 1.25 * (1 - best) + 0.03:
        return None
    shift = top + row - y + 0.5 * (below - above) / max(2 * best - above - below, 1e-6)
    middle = first + column + _PATCH_COLUMNS / 2, y + _PATCH_ROWS / 2
    return (*middle, shift, x - first - column)

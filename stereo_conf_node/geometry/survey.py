"""Where patches of the left image really lie in the right one, searched in both directions.

This finds what is too large for the probes. It runs on the host, and costs several matches.
"""

import itertools
from typing import Any, Iterator, List, NamedTuple, Optional, Tuple

import cv2
import numpy as np

from ..backends import constants as c
from ..backends.engine import Probe
from ..settings import Settings
from .misalignment import Fit, careful_fit

_WORKING_WIDTH = 424  # larger images are shrunk to about this, and the sizes below apply then
_PATCH_ROWS, _PATCH_COLUMNS = 10, 24  # low, as a floor's disparity changes from row to row
_ZONES = (5, 7)
_LEAST_ROW_REACH = 8
_MIN_CORRELATION = 0.5
_MIN_PATCHES = 3  # for a disparity
_QUORUM = 5  # for a misalignment, and at least half of those found
_CROWD, _CONVINCING_SHARE = 14, 0.65  # more patches than chance finds, and how many must agree
_TOLERANCE = 0.5
_STEEPEST = 0.1  # roll or zoom
_BEND_ALLOWANCE = 3  # tolerances
_PATCH_WEIGHT = c.PROBE_WEIGHT // 4


class Survey(NamedTuple):
    disparity: Optional[float] = None  # the median; None if too few patches were found
    fit: Optional[Fit] = None  # None unless they agree on one
    is_scattered: bool = False  # many were found, on rows that no misalignment explains


class _Sighting(NamedTuple):
    x: float  # in the right image
    y: float
    shift: float  # y_right - y_left
    disparity: float


def survey(left: np.ndarray, right: np.ndarray, settings: Settings) -> Survey:
    height, width = left.shape
    shrink = max(round(width / _WORKING_WIDTH), 1)
    if height // shrink < 2 * _PATCH_ROWS or width // shrink < 2 * _PATCH_COLUMNS:
        return Survey()
    small_left, small_right = _detail(left, shrink), _detail(right, shrink)
    # Far enough to see swapped images, and things too near for the matcher.
    reach = max(-2 * settings.min_disparity, 96), max(6 * settings.max_full_size_disparity, 96)
    columns = reach[0] // shrink, reach[1] // shrink
    found = (_locate(small_left, small_right, y, x, columns) for y, x in _corners(small_left))
    sightings = [sighting for sighting in found if sighting]
    if len(sightings) < _MIN_PATCHES:
        return Survey()

    x, y, shifts, disparities = shrink * np.array(sightings).T
    x, y = x - width // 2, y - height // 2
    errors = _errors_from_consensus(x, y, shifts, shrink * _TOLERANCE)
    disparity = float(np.median(disparities))
    agreeing = (errors <= shrink * _TOLERANCE).sum()
    is_scattered = len(errors) >= _CROWD and agreeing < _CONVINCING_SHARE * len(errors)
    if agreeing < max(_QUORUM, len(errors) / 2):
        return Survey(disparity, None, is_scattered)
    near: Any = errors <= shrink * _TOLERANCE * _BEND_ALLOWANCE
    probes = Probe(near, x, y, x * y, shifts * c.SHIFT_STEPS, near * _PATCH_WEIGHT, near)
    return Survey(disparity, careful_fit(np.column_stack(probes), left.shape), is_scattered)


def _detail(image: np.ndarray, shrink: int) -> np.ndarray:
    """Shrunk, and without shading and upright edges, which would make any two rows alike."""
    height, width = (side // shrink for side in image.shape)
    whole = image[: height * shrink, : width * shrink].astype(np.float32)
    small = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(small, (0, 0), 0.7)
    return smooth - cv2.blur(smooth, (1, 7))


def _corners(image: np.ndarray) -> Iterator[Tuple[int, int]]:
    """The top left of each zone's patch with the most texture in both directions."""
    strength = np.sqrt(np.abs(cv2.cornerMinEigenVal(image, 3)))
    merit = cv2.blur(strength, (_PATCH_COLUMNS, _PATCH_ROWS), anchor=(0, 0))
    row_edges = _edges(image.shape[0], _PATCH_ROWS, _ZONES[0])
    column_edges = _edges(image.shape[1], _PATCH_COLUMNS, _ZONES[1])
    for (top, bottom), (first, last) in itertools.product(row_edges, column_edges):
        _, _, _, (x, y) = cv2.minMaxLoc(merit[top:bottom, first:last])
        yield top + y, first + x


def _edges(size: int, patch: int, most: int) -> List[Tuple[int, int]]:
    """Each zone's range of starts. Patches overlap by half at most, so that each is a witness."""
    count = min(most, size // patch - 1)
    starts = np.linspace(1, size - patch // 2, count + 1).astype(int).tolist()
    return [(start, stop - patch // 2) for start, stop in zip(starts, starts[1:])]


def _locate(
    left: np.ndarray, right: np.ndarray, y: int, x: int, columns: Tuple[int, int]
) -> Optional[_Sighting]:
    rows = max(len(left) // 8, _LEAST_ROW_REACH)
    top, first = max(y - rows, 0), max(x - columns[1], 0)
    window = right[top : y + _PATCH_ROWS + rows, first : x + _PATCH_COLUMNS + columns[0]]
    patch = left[y : y + _PATCH_ROWS, x : x + _PATCH_COLUMNS]
    scores = cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED)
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
    return _Sighting(*middle, shift, x - first - column)


def _errors_from_consensus(
    x: np.ndarray, y: np.ndarray, shifts: np.ndarray, tolerance: float
) -> np.ndarray:
    """Each patch's distance from the best of the misalignments that one or three patches give."""
    basis = np.column_stack([np.ones_like(x), x, y])
    triples = np.random.RandomState(0).randint(0, len(x), (300, 3))
    triples = triples[np.abs(np.linalg.det(basis[triples])) > 1]
    planes = np.linalg.solve(basis[triples], shifts[triples, None])[..., 0]
    planes = planes[np.abs(planes[:, 1:]).max(axis=1) < _STEEPEST]
    errors = np.abs(np.concatenate([shifts[:, None] - shifts, planes @ basis.T - shifts]))
    return errors[np.minimum(errors, tolerance).sum(axis=1).argmin()]

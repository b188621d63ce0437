"""How the right image is out of line with the left, fitted to row errors measured in patches."""

import functools
import math
from typing import NamedTuple, Tuple

import cv2
import numpy as np

from ..backends import constants as c
from ..backends.engine import Probe

Shape = Tuple[int, ...]

# A camera that has moved further has probably also turned sideways, which rows cannot show.
MAX_OFFSET = 4.0  # pixels, and more on images wider than _USUAL_WIDTH
MAX_ROLL = math.radians(0.5)
MAX_ZOOM = 0.01
MAX_BEND, SUSPECT_BEND = 0.8, 0.5  # pixels in the corners
_USUAL_WIDTH = 848
_HARMLESS = 1.0  # pixels at the edge: a small image's roll or zoom may exceed its limit up to this
_WARNING_SHARE = 0.5

_NEGLIGIBLE = 0.15  # pixels at the edge
_SIGNIFICANT = 4.0  # standard errors
# Patches on one object can share an error, which their scatter does not show. In an image so small
# that one object may fill it, a term must therefore reach this many pixels in a corner.
_ONE_OBJECT, _SHARED_ERRORS = 15_000, (0.0, 1.0, 1.0, 2.0)
_PROBE_ERROR = 0.08  # pixels, at full weight
_OUTLIER = 0.3  # pixels
_REWEIGHTINGS = 6
_MIDDLE = 0.1  # of x y in a corner
_EXPECTED = (30.0, 3.0, 3.0, 1.0)  # pixels of each term; holds those that the patches do not show
_USUAL = (0.5, 0.25, 0.25, 0.15)  # pixels of each term, in a camera that is well calibrated

_UNBEND = "give raw images their calibration with K and D, or recalibrate"

_COLUMN = Probe(*range(len(Probe._fields)))
_TERMS = _COLUMN.shift  # the columns before it


class Misalignment(NamedTuple):
    """y_right - y_left = offset + roll x + zoom y, with x and y from the image's middle."""

    offset: float = 0.0  # pixels
    roll: float = 0.0  # radians
    zoom: float = 0.0

    def plus(self, other: "Misalignment") -> "Misalignment":
        return Misalignment(
            self.offset + other.offset, self.roll + other.roll, self.zoom + other.zoom
        )

    def distance(self, other: "Misalignment", shape: Shape) -> float:
        return Misalignment(*(a - b for a, b in zip(self, other))).size(shape)

    def size(self, shape: Shape) -> float:
        """The root mean square of the row error over the image."""
        height, width = shape
        slopes = (self.roll * width) ** 2 + (self.zoom * height) ** 2
        return math.sqrt(self.offset**2 + slopes / 12)

    def pruned(self, shape: Shape) -> "Misalignment":
        """Without the terms too small to be sure of: a false roll or zoom would bias the depth."""
        terms = zip(self, _reaches(shape))
        return Misalignment(*(t if abs(t) * reach >= _NEGLIGIBLE else 0.0 for t, reach in terms))

    def matrix(self, shape: Shape, centre: Tuple[float, float]) -> np.ndarray:
        """From aligned pixels to the image's. Columns move too, about the optical `centre`."""
        (height, width), (cx, cy) = shape, centre
        down = self.offset - self.roll * (width // 2) - self.zoom * (height // 2)
        across = self.roll * cy - self.zoom * cx
        scale = 1 + self.zoom
        return np.array([[scale, -self.roll, across], [self.roll, scale, down], [0, 0, 1]])

    def problem(self, shape: Shape) -> str:
        excess = self._past(1.0, shape)
        return excess and (
            f"the rows do not line up (the right image is {excess}): "
            "use rectified images, or recalibrate"
        )

    def warning(self, shape: Shape) -> str:
        excess = self._past(_WARNING_SHARE, shape)
        return excess and (
            f"the right image is {excess}, which is corrected but over half of what can be: "
            "recalibrate the camera"
        )

    def _past(self, share: float, shape: Shape) -> str:
        """The terms that exceed that share of their limits, in words."""
        offset, roll, zoom = _limits(shape)
        words = []
        if abs(self.offset) > share * offset:
            words.append(f"{abs(self.offset):.1f} px too {'low' if self.offset > 0 else 'high'}")
        if abs(self.roll) > share * roll:
            words.append(f"rolled by {abs(math.degrees(self.roll)):.2f} degrees")
        if abs(self.zoom) > share * zoom:
            words.append(f"{abs(self.zoom):.1%} too {'large' if self.zoom > 0 else 'small'}")
        return " and ".join(words)


ALIGNED = Misalignment()


class Fit(NamedTuple):
    misalignment: Misalignment
    bend: float  # pixels in the corners, growing as x y: lens distortion, or a sideways turn
    is_bent: bool = False  # the bend stands out from the scatter

    def problem(self, shape: Shape) -> str:
        if self.is_bent and abs(self.bend) > MAX_BEND:
            return f"the rows do not line up ({self._bend_in_words()}): {_UNBEND}"
        return self.misalignment.problem(shape)

    def warning(self, shape: Shape) -> str:
        if self.is_bent and abs(self.bend) > SUSPECT_BEND:
            return f"the rows barely line up ({self._bend_in_words()}): {_UNBEND}"
        return self.misalignment.warning(shape)

    def surprise(self, shape: Shape) -> float:
        """How unlike a calibrated camera this is: a log-likelihood with heavy tails."""
        slopes = (term * reach for term, reach in zip(self.misalignment, _reaches(shape)))
        pixels = zip((*slopes, self.bend), _USUAL)
        return sum(math.log1p((term / usual) ** 2) for term, usual in pixels)

    def _bend_in_words(self) -> str:
        return f"they bend apart by {abs(self.bend):.1f} px in the corners"


class Locks(NamedTuple):
    """How many probes have locked, of those that have the texture to."""

    locked: int
    telling: int
    share: float  # or the share towards the edges if that is less, as a roll spares the middle


def count_locks(probes: np.ndarray) -> Locks:
    table = probes.astype(np.float64)
    locked, telling = (table.T[[_COLUMN.locked, _COLUMN.telling]] @ (table * table)).tolist()
    count, across, down = _COLUMN.telling, _COLUMN.x, _COLUMN.y  # weighted by 1, x x and y y
    shares = [locked[by] / max(telling[by], 1) for by in (count, across, down)]
    return Locks(int(locked[count]), int(telling[count]), min(shares))


def quick_fit(probes: np.ndarray, shape: Shape) -> Fit:
    """Weighted least squares on a table of `Probe`s: enough to see that nothing has changed."""
    table = probes.astype(np.float64)
    moments = (table.T * table[:, _COLUMN.weight]) @ table
    normal = moments[:_TERMS, :_TERMS] + _prior(shape)
    _, terms = cv2.solve(normal, moments[:_TERMS, _TERMS : _TERMS + 1], flags=cv2.DECOMP_CHOLESKY)
    return _as_fit(terms[:, 0], shape)


def careful_fit(probes: np.ndarray, shape: Shape) -> Fit:
    """Discounts stray patches, and keeps only the terms that stand out from the scatter."""
    table = probes[probes[:, _COLUMN.locked] > 0].astype(np.float64)
    basis, shifts, own_weights = (
        table[:, :_TERMS],
        table[:, _COLUMN.shift],
        table[:, _COLUMN.weight],
    )
    # Start from the middle: where the corners are too far out to lock, their strays would win.
    outwards = table[:, _COLUMN.xy] / (_MIDDLE * _reaches(shape)[_COLUMN.xy])
    weights, kept = own_weights / (1 + outwards**4), np.ones(_TERMS, bool)
    for _ in range(_REWEIGHTINGS):
        terms, _ = _solve(basis, shifts, weights, kept, shape)
        residuals = shifts - basis @ terms
        weights = own_weights / (1 + (residuals / (_OUTLIER * c.SHIFT_STEPS)) ** 2)
    scatter = (weights * residuals**2).sum() / max(len(table) - _TERMS, 1)
    bend = _as_fit(terms, shape).bend
    doubt = min(_ONE_OBJECT / (shape[0] * shape[1]), 1.0)
    floors = c.SHIFT_STEPS * doubt * np.array(_SHARED_ERRORS) / _reaches(shape)
    while kept.any():
        terms, variances = _solve(basis, shifts, weights, kept, shape)
        certainty = terms**2 / np.maximum(variances * scatter, 1e-30)
        certainty[np.abs(terms) < floors] = 0
        certainty[~kept] = np.inf
        if certainty.min() >= _SIGNIFICANT**2:
            return Fit(_as_fit(terms, shape).misalignment, bend, is_bent=bool(kept[_COLUMN.xy]))
        kept[certainty.argmin()] = False
    return Fit(ALIGNED, bend)


def _solve(
    basis: np.ndarray, shifts: np.ndarray, weights: np.ndarray, kept: np.ndarray, shape: Shape
) -> Tuple[np.ndarray, np.ndarray]:
    """The terms, and their variances for unit weight. Those not `kept` are 0."""
    weighted = (basis * kept).T * weights
    inverse = np.linalg.inv(weighted @ (basis * kept) + _prior(shape))
    return inverse @ weighted @ shifts, inverse.diagonal()


def _as_fit(terms: np.ndarray, shape: Shape) -> Fit:
    offset, roll, zoom, saddle = (terms / c.SHIFT_STEPS).tolist()
    return Fit(Misalignment(offset, roll, zoom), saddle * shape[0] * shape[1] / 4)


def _reaches(shape: Shape) -> Tuple[float, ...]:
    """What each term is multiplied by in a corner."""
    height, width = shape
    return 1.0, width / 2, height / 2, width * height / 4


@functools.lru_cache(maxsize=4)
def _prior(shape: Shape) -> np.ndarray:
    spreads = np.array(_EXPECTED) / _reaches(shape)
    return np.diag(c.PROBE_WEIGHT * (_PROBE_ERROR / spreads) ** 2)


@functools.lru_cache(maxsize=4)
def _limits(shape: Shape) -> Misalignment:
    height, width = shape
    return Misalignment(
        MAX_OFFSET * max(width / _USUAL_WIDTH, 1),
        max(MAX_ROLL, 2 * _HARMLESS / width),
        max(MAX_ZOOM, 2 * _HARMLESS / height),
    )

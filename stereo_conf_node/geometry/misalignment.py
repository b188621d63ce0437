"""The model of the row error y_right - y_left, and how large it may be.

Its *terms* are products of Legendre polynomials in x and y, each in pixels at the image's corners.
The first three are the offset, the roll and the zoom. The rest are the bend, the first of which
is the saddle x y.
"""

import functools
import math
from typing import NamedTuple, Tuple

import numpy as np
from numpy.polynomial.legendre import legvander

Shape = Tuple[int, ...]

DEGREES = np.array([[0, 1, 0, 1, 2, 0, 2, 1, 3, 0, 3, 1], [0, 0, 1, 1, 0, 2, 1, 2, 0, 3, 1, 3]])
OFFSET, ROLL, ZOOM, SADDLE = range(4)
TERMS = DEGREES.shape[1]
_MEAN_SQUARES = 1 / (2 * DEGREES + 1).prod(axis=0)

# A camera that has moved further has probably also turned sideways, which rows hardly show.
# Each limit is a size in pixels or a share of the width or height, whichever is larger.
_MAX_OFFSET = 4.0, 4 / 848
_MAX_ROLL = 1.0, math.radians(0.5) / 2
_MAX_ZOOM = 1.0, 0.01 / 2
_MAX_BEND = 1.5, 0.0015


class Misalignment(NamedTuple):
    """How the right image is out of line with the left."""

    offset: float = 0.0  # pixels
    roll: float = 0.0  # radians
    zoom: float = 0.0
    bend: Tuple[float, ...] = (0.0,) * (TERMS - SADDLE)  # terms
    turn: float = 0.0  # the part of the saddle that a sideways turn has made, in pixels

    @classmethod
    def of(cls, terms: np.ndarray, turn: float, shape: Shape) -> "Misalignment":
        offset, roll, zoom, *bend = terms.tolist()
        return cls(offset, 2 * roll / shape[1], 2 * zoom / shape[0], tuple(bend), turn)

    def terms(self, shape: Shape) -> np.ndarray:
        height, width = shape
        return np.array([self.offset, self.roll * width / 2, self.zoom * height / 2, *self.bend])


def polynomials(places: np.ndarray, size: int, axis: int) -> np.ndarray:
    """Each term's factor in x (axis 0) or y, at places in pixels from the image's middle."""
    return legvander(np.clip(2 * places / size, -1, 1), DEGREES.max())[:, DEGREES[axis]]


def rms(terms: np.ndarray) -> float:
    """Of the row error over the whole image."""
    return math.sqrt(_MEAN_SQUARES.dot(terms * terms))


def sizes(terms: np.ndarray) -> np.ndarray:
    """What `limits` apply to. A raw lens's saddle flattens towards the corners, so it is also
    measured halfway there, where the last two terms have -7/8 of its value."""
    result = np.abs(terms)
    result[SADDLE] = max(result[SADDLE], abs(terms[SADDLE] - 0.875 * (terms[-2] + terms[-1])))
    return result


def turn_angle(saddle: float, shape: Shape, focal: float) -> float:
    """The sideways turn of one camera, in radians, that bends the rows by this much."""
    return saddle * 4 * focal / (shape[0] * shape[1])


@functools.lru_cache(maxsize=4)
def limits(shape: Shape) -> np.ndarray:
    """The largest of each term that is corrected rather than refused."""
    height, width = shape
    rules = [(_MAX_OFFSET, width), (_MAX_ROLL, width), (_MAX_ZOOM, height)]
    rules += [(_MAX_BEND, width)] * (TERMS - SADDLE)
    return np.array([max(pixels, share * side) for (pixels, share), side in rules])

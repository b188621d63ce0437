"""Ranks the cells, and finds the lowest rank to trust. See cuda_kernels/quantile.cu."""

from typing import NamedTuple

import numpy as np

from ...runtime.jit import kernel
from .. import constants as c
from ..engine import Geometry, Selection
from .buffers import MARGIN, Cells
from .cells import repeat_edges
from .grading import Grades
from .simd import LANES, columns, convert, load, store, total, where
from .workers import Workers


class Cut(NamedTuple):
    grades: Grades
    selection: Selection
    rank: int
    confidence: int  # summed over the answers that are likely right


class Quantile:
    def __init__(self, _: Workers, geometry: Geometry) -> None:
        self._geometry, self._histogram = geometry, np.zeros(c.RANKS, np.int32)

    def __call__(self, grades: Grades, selection: Selection) -> Cut:
        confidence = _rank(self._geometry, selection, grades.matches.cells, self._histogram)
        return Cut(grades, selection, _find_cut(self._histogram, selection.keep), confidence)


@kernel
def _rank(geometry: Geometry, selection: Selection, cells: Cells, histogram: np.ndarray) -> int:
    histogram[:], likely = 0, 0
    for row in range(geometry.rows):
        for x in range(0, geometry.columns, LANES):
            at, column = (row, MARGIN + x), convert(columns(), np.int16) + x
            level, keep = load(cells.level, at), load(cells.keep, at)
            confidence = load(cells.confidence, at)
            standing = where(keep >= c.EVEN_LEVEL, level, min(level, c.EVEN_LEVEL))
            standing = where((keep > 0) & (confidence > 0), standing, 0)
            standing = where(column < geometry.columns, standing, 0)
            likely += total(where(standing > c.EVEN_LEVEL, confidence, 0))
            dither = (c.DITHER_ACROSS * column + c.DITHER_DOWN * row) & (c.DITHERS - 1)
            rank = keep * c.DITHERS + dither
            merit = max(standing, min(keep + c.SLIP_LEVELS, c.MAX_ACTIVATION))
            rank = where(merit >= selection.sure, rank + c.SURE_RANK, rank)
            store(cells.rank, at, where(standing >= selection.floor, rank, dither))
        for rank in cells.rank[row, MARGIN : MARGIN + geometry.columns]:
            histogram[np.uint16(rank)] += 1
        repeat_edges(cells.rank, row, geometry.columns)
    return likely


@kernel
def _find_cut(histogram: np.ndarray, keep: int) -> int:
    """The highest rank that keeps the wanted share."""
    missing = (histogram[c.DITHERS :].sum() * keep + 0xFFFF) >> 16
    cut = c.RANKS
    while missing > 0:
        cut -= 1
        missing -= histogram[cut]
    return min(cut, c.SURE_RANK)

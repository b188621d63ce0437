"""From the search at every scale to each cell's answer, confidence and keep score."""

from typing import NamedTuple, Sequence

import numpy as np

from ...runtime.jit import kernel
from .. import constants as c
from ..engine import Geometry
from ..tables import LEVEL_CONFIDENCE
from .buffers import MARGIN, ROW_MARGIN, Cells
from .cells import repeat_edges
from .evidence import DISPARITY, LEVEL
from .network import Network
from .search import Matches
from .simd import LANES, columns, convert, load, store, where
from .workers import Workers


class Grades(NamedTuple):
    matches: Matches  # of the full size, whose cells now have their answers
    network: Network


class Grading:
    def __init__(self, workers: Workers, geometry: Geometry) -> None:
        self._geometry, self._network = geometry, Network(workers, geometry)

    def __call__(self, scales: Sequence[Matches]) -> Grades:
        _publish(self._geometry, self._network(scales), scales[0].cells)
        return Grades(scales[0], self._network)


@kernel
def _publish(geometry: Geometry, answers: np.ndarray, cells: Cells) -> None:
    """Applies the hard facts, which no score overrules: a flat patch, a match off the image, and
    one at the search's far end, where the best may lie further on.
    """
    for row in range(geometry.rows):
        for x in range(0, geometry.columns, LANES):
            at = (row, MARGIN + x)
            disparity = load(answers, (ROW_MARGIN + row, DISPARITY, MARGIN + x))
            whole = convert(convert(disparity, np.uint16) >> c.CELL_SHIFT, np.int16)
            right_x = 2 * (convert(columns(), np.int16) + x) - geometry.min_disparity - whole
            is_possible = (right_x >= 0) & (right_x < geometry.width) & (load(cells.blank, at) == 0)
            is_possible &= convert(disparity, np.uint16) >= c.FAR_END
            store(cells.answer, at, disparity)
            store(cells.level, at, load(answers, (ROW_MARGIN + row, LEVEL, MARGIN + x)))
            store(cells.keep, at, where(is_possible, load(cells.keep, at), 0))
        levels, confidence = cells.level[row, MARGIN:], cells.confidence[row, MARGIN:]
        for x in range(geometry.columns):
            confidence[x] = LEVEL_CONFIDENCE[np.uint8(levels[x])]
        for plane in (cells.answer, cells.confidence):
            repeat_edges(plane, row, geometry.columns)

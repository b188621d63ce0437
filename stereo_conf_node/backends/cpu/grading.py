"""From each cell's match to its rank, and the cut among ranks."""

from typing import NamedTuple

import numpy as np

from ...runtime.jit import kernel
from .. import constants as c
from ..engine import Geometry, Program, Selection
from .buffers import Band, Cells
from .cells import repeat_edges
from .confidence import rank_cells
from .neighbours import survey
from .search import Matches
from .simd import LANES
from .workers import Workers


class Grades(NamedTuple):
    matches: Matches  # whose cells now have their ranks
    histogram: np.ndarray


class Cut(NamedTuple):
    grades: Grades
    selection: Selection
    rank: int


def grade(workers: Workers, matches: Matches) -> Grades:
    geometry, bands = matches.images.geometry, matches.bands
    tallies = sum(band.tallies[: c.TALLY_HISTOGRAM] for band in bands)
    rest = (workers.program, tallies, matches.cells, matches.cues)
    workers.each(lambda band: _grade(geometry, band, *rest), bands)
    return Grades(matches, np.sum([band.tallies[c.TALLY_HISTOGRAM :] for band in bands], axis=0))


@kernel
def _grade(
    geometry: Geometry,
    band: Band,
    program: Program,
    tallies: np.ndarray,
    cells: Cells,
    cues: np.ndarray,
) -> None:
    for row in range(band.start, band.stop):
        for x in range(0, geometry.columns, LANES):
            limit = survey(geometry, row, x, cells, tallies, cues)
            rank_cells(geometry, row, x, limit, program, cues, band, cells)
        for plane in (cells.smoothed, cells.rank, cells.confidence):
            repeat_edges(plane, row, geometry.columns)

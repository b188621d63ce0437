"""The order of the CPU kernels within one band of rows."""

from typing import Tuple

import numpy as np

from ...runtime.jit import kernel
from .. import constants as c
from ..engine import Program
from .aggregate import sweep_left, sweep_right
from .buffers import LEFT, RIGHT, Band, Cells, Geometry
from .cells import repeat_edges
from .confidence import rank_cells
from .describe import describe_row
from .neighbours import survey
from .simd import LANES, lane_numbers
from .verify import verify_row


@kernel
def search(
    geometry: Geometry,
    band: Band,
    images: np.ndarray,
    weights: np.ndarray,
    lane_blocks: Tuple[int, ...],
    cells: Cells,
    cues: np.ndarray,
) -> None:
    band.tallies[:] = 0
    first = band.start - c.VERTICAL_REACH
    for newest in range(first, band.stop + c.VERTICAL_REACH):
        row = newest - c.VERTICAL_REACH
        _describe(geometry, images, newest, newest == first, band)
        _aggregate(geometry, newest, band, weights, lane_blocks)
        if row >= band.start:
            _verify(geometry, row, band, cells, cues)


# These parts are kernels of their own so that only `_aggregate` is compiled for each range.
@kernel
def _describe(geometry: Geometry, images: np.ndarray, row: int, fresh: bool, band: Band) -> None:
    for side in (LEFT, RIGHT):
        describe_row(geometry, images, side, row, fresh, band.descriptors)


@kernel
def _aggregate(
    geometry: Geometry, newest: int, band: Band, weights: np.ndarray, lane_blocks: Tuple[int, ...]
) -> None:
    lanes, row = lane_numbers(lane_blocks), newest - c.VERTICAL_REACH
    out = band.curves.aggregated[max(row, band.start) % len(band.curves.aggregated)]
    sweep_left(geometry, newest, band.descriptors, weights, band.curves, out, lanes)
    if row >= band.start:
        sweep_right(geometry, row, band.descriptors, weights, out, band.winners, lanes)


@kernel
def _verify(geometry: Geometry, row: int, band: Band, cells: Cells, cues: np.ndarray) -> None:
    verify_row(geometry, row, band, cells, cues)


@kernel
def grade(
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

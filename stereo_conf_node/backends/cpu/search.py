"""From a pair to each cell's match, with rows streaming through the kernels."""

from typing import List, NamedTuple, Tuple

import numpy as np

from ...runtime.jit import kernel
from .. import constants as c
from ..cues import LAST_CURVE_CUE
from ..engine import Geometry, blocks
from .aggregate import find_peaks, match_row, sweep_left, sweep_right, weigh_row
from .buffers import LEFT, MARGIN, RIGHT, Band, Cells, aligned, band_buffers, pitch_of, slice_width
from .describe import describe_row
from .images import Images
from .simd import LANES, lane_numbers
from .twins import STRIP_VALUES, find_twins
from .verify import verify_row
from .workers import Job, Workers

LaneBlocks = Tuple[Tuple[int, ...], Tuple[int, ...]]  # for `lane_numbers`: a slice's, a curve's
# By the number of scales: searching and grading the coarser ones, against the full-size search.
_COARSER_WORK = (0.0, 0.55, 0.72)


class Matches(NamedTuple):
    images: Images
    cells: Cells
    curve_cues: np.ndarray  # uint8 (row, cue, column)
    strips: np.ndarray  # uint8 (row, column, value); see twins.py
    bands: List[Band]
    job: Job  # nothing may be read until it has finished

    def plane(self, plane: np.ndarray) -> np.ndarray:
        """A view of one of the cells' planes, without its margins."""
        geometry = self.images.geometry
        return plane[: geometry.rows, MARGIN : MARGIN + geometry.columns]

    @property
    def volume(self) -> np.ndarray:
        """After `VolumeSearch`: the aggregated costs, uint16 (rows, columns, candidates)."""
        return self.bands[0].curves.aggregated[..., : self.images.geometry.candidates]


class Search:
    def __init__(self, workers: Workers, geometry: Geometry) -> None:
        rows, pitch = geometry.rows, pitch_of(geometry)
        self._workers = workers
        self._cells = Cells(*aligned((len(Cells._fields), rows + 1, pitch + 2 * MARGIN), np.int16))
        self._cues = aligned((rows, LAST_CURVE_CUE + 1, pitch), np.uint8)
        strips = blocks(rows, c.STRIP_ROWS), blocks(geometry.columns, c.STRIP_CELLS)
        self._strips = np.zeros((*strips, STRIP_VALUES), np.uint8)
        busy = _COARSER_WORK[workers.program.scales - 1] if geometry.scale == 0 else 0.0
        bands = workers.bands(rows, geometry.scale, busy)
        self._bands = [band_buffers(geometry, start, stop) for start, stop in bands]
        self._lane_blocks = (
            (0,) * blocks(slice_width(geometry), LANES),
            (0,) * blocks(geometry.candidates, LANES),
        )

    def __call__(self, images: Images) -> Matches:
        geometry, weights = images.geometry, self._workers.program.weights
        rest = (images.pixels, weights, self._lane_blocks, self._cells, self._cues, self._strips)
        job = self._workers.start(lambda band: _search(geometry, band, *rest), self._bands)
        return Matches(images, self._cells, self._cues, self._strips, self._bands, job)


class VolumeSearch(Search):
    """Keeps every aggregated cost, where `Search` keeps one row for each band."""

    def __init__(self, workers: Workers, geometry: Geometry) -> None:
        super().__init__(workers, geometry)
        _, columns, lanes = self._bands[0].curves.aggregated.shape
        volume = aligned((geometry.rows, columns, lanes), np.uint16)
        self._bands = [
            band._replace(curves=band.curves._replace(aggregated=volume)) for band in self._bands
        ]


@kernel
def _search(
    geometry: Geometry,
    band: Band,
    images: np.ndarray,
    weights: np.ndarray,
    lane_blocks: LaneBlocks,
    cells: Cells,
    cues: np.ndarray,
    strips: np.ndarray,
) -> None:
    band.tallies[:] = 0
    if band.start == band.stop:
        return
    first = band.start - c.VERTICAL_REACH
    for newest in range(first, band.stop + c.VERTICAL_REACH):
        row = newest - c.VERTICAL_REACH
        _describe(geometry, images, newest, newest == first, band)
        if band.start <= newest < band.stop and newest % c.STRIP_ROWS == 0:
            find_twins(geometry, newest, band.descriptors, band.strip_row, strips)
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
    geometry: Geometry, newest: int, band: Band, weights: np.ndarray, lane_blocks: LaneBlocks
) -> None:
    slice_blocks, curve_blocks = lane_blocks
    slice_lanes, curve_lanes = lane_numbers(slice_blocks), lane_numbers(curve_blocks)
    row, curves = newest - c.VERTICAL_REACH, band.curves
    out = curves.aggregated[max(row, band.start) % len(curves.aggregated)]
    weigh_row(geometry, newest, band.descriptors.grey[LEFT], weights, curves)
    match_row(geometry, newest, band.descriptors, curves, curve_lanes)
    for index in range(len(curves.filtered)):
        sweep_left(geometry, newest, index, curves, out, slice_lanes)
    if row >= band.start:
        for index in range(len(curves.filtered)):
            sweep_right(geometry, index, curves, out, band.winners, slice_lanes)
        find_peaks(geometry, out, band.winners, curve_lanes)


@kernel
def _verify(geometry: Geometry, row: int, band: Band, cells: Cells, cues: np.ndarray) -> None:
    verify_row(geometry, row, band, cells, cues)

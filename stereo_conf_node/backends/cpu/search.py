"""From a pair to each cell's match, with rows streaming through the kernels."""

from typing import List, NamedTuple, Tuple

import numpy as np

from ...runtime.jit import kernel
from .. import constants as c
from ..engine import Geometry, blocks
from .aggregate import find_peaks, match_row, sweep_left, sweep_right, weigh_row
from .buffers import (
    CENSUS_PLANES,
    LEFT,
    MARGIN,
    RIGHT,
    RING,
    Band,
    Cells,
    Described,
    aligned,
    band_buffers,
    pitch_of,
    slice_width,
)
from .describe import describe_row
from .images import Images
from .simd import LANES, convert, lane_numbers, load, store
from .twins import STRIP_VALUES, find_twins
from .verify import verify_row
from .workers import Job, Workers

LaneBlocks = Tuple[Tuple[int, ...], Tuple[int, ...]]  # for `lane_numbers`: a slice's, a curve's
# By the number of scales: searching the coarser ones, against the full-size search.
_COARSER_WORK = (0.0, 0.3, 0.4)


class Matches(NamedTuple):
    images: Images
    cells: Cells
    shapes: np.ndarray  # uint32 (row, 1, column): of the cost curves, as a group of features
    described: Described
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
        self._shapes = aligned((rows, 1, MARGIN + pitch), np.uint32)
        slots = (2, rows, 2 * pitch + blocks(geometry.candidates, LANES) * LANES + LANES)
        self._described = Described(aligned(slots, np.uint32), aligned(slots, np.int16))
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
        found = self._cells, self._shapes, self._described, self._strips
        rest = (images.pixels, weights, self._lane_blocks, *found)
        job = self._workers.start(lambda band: _search(geometry, band, *rest), self._bands)
        return Matches(images, *found, self._bands, job)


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
    shapes: np.ndarray,
    described: Described,
    strips: np.ndarray,
) -> None:
    if band.start == band.stop:
        return
    first = band.start - c.VERTICAL_REACH
    for newest in range(first, band.stop + c.VERTICAL_REACH):
        row = newest - c.VERTICAL_REACH
        _describe(geometry, images, newest, newest == first, band)
        if band.start <= newest < band.stop:
            _keep_descriptors(geometry, newest, band, described)
            if newest % c.STRIP_ROWS == 0:
                find_twins(geometry, newest, band.descriptors, band.strip_row, strips)
        _aggregate(geometry, newest, band, weights, lane_blocks)
        if row >= band.start:
            _verify(geometry, row, band, cells, shapes)


# These parts are kernels of their own so that only `_aggregate` is compiled for each range.
@kernel
def _describe(geometry: Geometry, images: np.ndarray, row: int, fresh: bool, band: Band) -> None:
    for side in (LEFT, RIGHT):
        describe_row(geometry, images, side, row, fresh, band.descriptors)


@kernel
def _keep_descriptors(geometry: Geometry, row: int, band: Band, kept: Described) -> None:
    census, gradient = band.descriptors.census, band.descriptors.gradient
    for side in (LEFT, RIGHT):
        for x in range(0, 2 * geometry.columns + side * geometry.candidates + 1, LANES):
            word = convert(load(census, (side, 0, x)), np.uint32)
            for plane in range(1, CENSUS_PLANES):
                word |= convert(load(census, (side, plane, x)), np.uint32) << 8 * plane
            store(kept.census, (side, row, x), word)
            store(kept.gradient, (side, row, x), load(gradient, (side, row % RING, x)))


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
def _verify(geometry: Geometry, row: int, band: Band, cells: Cells, shapes: np.ndarray) -> None:
    verify_row(geometry, row, band, cells, shapes)

"""The map's cloud: a centroid for each bin that holds trusted cells. See cuda_kernels/thin.cu."""

from typing import NamedTuple

import numpy as np

from ...runtime.jit import inline, kernel
from .. import constants as c
from ..engine import POINT, Geometry, Grid, Projection, Selection, blocks
from .buffers import MARGIN, Cells, aligned, pitch_of
from .pixels import is_in_range, is_sure, to_depth
from .quantile import Cut
from .simd import LANES, columns, convert, evens, load, store
from .workers import Workers

FIRST_BIN, TILES_ACROSS, COLUMN_SCALE, ROW_SCALE = range(4)  # see engine.DepthSlice
TALLY, DISPARITY, COLUMN, ROW = range(4)  # a tally is a count, with confidences above COUNT_BITS


class _Bins(NamedTuple):
    """All zeros between frames."""

    sums: np.ndarray
    occupied: np.ndarray  # a bit for each bin


class Thinning:
    def __init__(self, _: Workers, geometry: Geometry) -> None:
        self._geometry = geometry
        self._trusted = aligned((pitch_of(geometry),), np.uint8)
        self._listed = np.zeros(geometry.rows * geometry.columns + 1, np.uint32)
        self._bins = _bins_for(0)

    def __call__(self, cut: Cut, grid: Grid, projection: Projection) -> np.ndarray:
        if len(self._bins.sums) != grid.bin_count:
            self._bins = _bins_for(grid.bin_count)
        geometry, bins, cells = self._geometry, self._bins, cut.grades.matches.cells
        fill_bins(geometry, cells, cut.rank, cut.selection, grid, self._trusted, bins)
        listed = self._listed[: list_bins(bins.occupied, self._listed)]
        points = np.empty((min(len(listed), c.MAP_POINTS), 4), np.float32)
        sources = geometry.min_disparity, cells.grey, listed, bins.sums
        drain_bins(*sources, grid.rays, projection, points)
        return points.view(POINT)[:, 0]


def _bins_for(count: int) -> _Bins:
    return _Bins(aligned((count, 4), np.uint32), np.zeros(blocks(count, 32), np.uint32))


@kernel
def fill_bins(
    geometry: Geometry,
    cells: Cells,
    cut: int,
    selection: Selection,
    grid: Grid,
    trusted: np.ndarray,
    bins: _Bins,
) -> None:
    for row in range(geometry.rows):
        for x in range(0, geometry.columns, LANES):
            at = (row, MARGIN + x)
            steps = convert(convert(load(cells.answer, at), np.uint16), np.int32) << c.PIXEL_SHIFT
            left_x = convert(2 * columns(), np.int16) + 2 * x
            rank = load(cells.rank, at)
            sure = is_sure(geometry, left_x, steps, rank, cut, selection)
            if len(selection.mask):
                line = selection.mask[2 * row]
                sure &= evens(load(line, (2 * x,)), load(line, (2 * x + LANES,))) & c.OPEN_CELL != 0
            store(trusted, (x,), sure & is_in_range(steps, selection))

        # Unsigned indices spare the tests for negative ones.
        disparities, confidences = cells.answer[row, MARGIN:], cells.confidence[row, MARGIN:]
        for column in range(geometry.columns):
            if not trusted[np.uintp(column)]:
                continue
            disparity = np.uint16(disparities[np.uintp(column)])
            of_slice = grid.slices[grid.slice_of[np.uintp(disparity >> c.SLICE_SHIFT)]]
            index = _bin_of(of_slice, row, column)
            sums = bins.sums[np.uintp(index)]
            sums[TALLY] += 1 + (confidences[np.uintp(column)] << c.COUNT_BITS)
            sums[DISPARITY] += disparity
            sums[COLUMN] += column
            sums[ROW] += row
            bins.occupied[np.uintp(index >> 5)] |= 1 << (index & 31)


@kernel
def list_bins(occupied: np.ndarray, listed: np.ndarray) -> int:
    """Write the occupied bins' indices in order, and return their number."""
    count = 0
    for i in range(len(occupied)):
        word = int(occupied[i])
        if word:
            occupied[i] = 0
            for bit in range(32):  # with no branch, which would often be mispredicted
                listed[np.uintp(count)] = 32 * i + bit
                count += word >> bit & 1
    return count


@kernel
def drain_bins(
    min_disparity: int,
    greys: np.ndarray,
    listed: np.ndarray,
    sums: np.ndarray,
    rays: np.ndarray,
    projection: Projection,
    points: np.ndarray,
) -> None:
    """Fill `points`, float32 (count, 4), and leave the bins empty."""
    words = points.view(np.uint32)
    room, rest = c.MAP_POINTS - c.NEAR_POINTS, len(listed) - c.NEAR_POINTS
    for place in range(len(points)):
        i = place
        if len(listed) > c.MAP_POINTS and place >= c.NEAR_POINTS:
            i = c.NEAR_POINTS + ((place - c.NEAR_POINTS) * rest + room - 1) // room
        of_bin = sums[listed[i]]
        count = of_bin[TALLY] % (1 << c.COUNT_BITS)
        above_min = _mean(of_bin[DISPARITY], count) * np.float32(1 / c.CELL_STEPS)
        depth = to_depth(above_min + np.float32(min_disparity), projection)
        column, row = _mean(of_bin[COLUMN], count), _mean(of_bin[ROW], count)
        points[place, 0] = depth * (rays[0, 0] + rays[0, 1] * column)
        points[place, 1] = depth * (rays[1, 0] + rays[1, 1] * row)
        points[place, 2] = depth
        confidence = np.uint32(of_bin[TALLY] >> c.COUNT_BITS) // np.uint32(count)
        grey = greys[int(row + np.float32(0.5)), MARGIN + int(column + np.float32(0.5))]
        words[place, 3] = confidence | np.uint32(grey) << 8
    for index in listed:
        for field in range(4):
            sums[index, field] = 0


@inline
def _bin_of(of_slice: np.ndarray, row: int, column: int) -> int:
    down = row * of_slice[ROW_SCALE] >> c.TILE_SCALE_BITS
    across = column * of_slice[COLUMN_SCALE] >> c.TILE_SCALE_BITS
    return of_slice[FIRST_BIN] + down * of_slice[TILES_ACROSS] + across


@inline
def _mean(total: int, count: int) -> np.float32:
    return np.float32(total) / np.float32(count)

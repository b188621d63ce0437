"""Rectification and row correction, and the limits of the view. See cuda_kernels/resample.cu."""

import numpy as np

from ...runtime.jit import inline, kernel
from .. import constants as c
from ..engine import Geometry, Warp, blocks
from .buffers import LEFT, MARGIN, RIGHT, aligned, pitch_of
from .cells import repeat_edges
from .grading import Grades
from .images import Images
from .simd import LANES, Vector, byte_pairs, columns, convert, load, smallest, store, where
from .workers import Workers

_X, _Y = 0, 1
_FRACTION = c.SOURCE_STEPS - 1


class Resampling:
    """Tabulates each warp once. Most vectors of a mild one read a single run of pixels."""

    def __init__(self, workers: Workers, geometry: Geometry) -> None:
        self._workers, self._geometry = workers, geometry
        self._bands = workers.bands(geometry.height)
        shape = (2, geometry.height, 2 * pitch_of(geometry))
        self._pixels = aligned(shape, np.uint8)
        self._fractions = aligned((2, *shape), np.uint8)  # x, then y
        # A source is the upper left of the four pixels to blend. For each vector, `runs` has its
        # first lane's; or if they are scattered, the complement of their row in `sources`.
        self._runs = aligned((*shape[:2], blocks(geometry.width, LANES)), np.int32)
        self._sources = aligned((self._runs.size, LANES), np.int32)
        self._lines = aligned((2, 2, self._runs.shape[2] * LANES), np.int32)
        self._mesh = np.zeros(0, np.int32)

    def __call__(self, images: Images, warp: Warp) -> Images:
        tables = self._sources, self._fractions, self._runs
        if warp.mesh is not self._mesh:
            _tabulate(self._geometry, warp.first_side, warp.mesh, self._lines, *tables)
            self._mesh = warp.mesh
        rest = (warp.first_side, images.pixels.reshape(2, -1), *tables, self._pixels)
        self._workers.each(lambda band: _resample(self._geometry, *band, *rest), self._bands)
        return Images(self._geometry, self._pixels)


def confine(grades: Grades, warp: Warp) -> Grades:
    geometry, cells = grades.matches.images.geometry, grades.matches.cells
    _confine(geometry, warp.spans, cells.answer, cells.confidence)
    return grades


@kernel
def _tabulate(
    geometry: Geometry,
    first_side: int,
    mesh: np.ndarray,
    lines: np.ndarray,
    sources: np.ndarray,
    fractions: np.ndarray,
    runs: np.ndarray,
) -> None:
    pitch, scattered = fractions.shape[3], 0
    lanes = convert(columns(), np.int32)
    for side in range(first_side, 2):
        for y in range(geometry.height):
            band, down = divmod(y, c.MESH_STEP)
            if not down:
                for axis in _X, _Y:
                    _interpolate(mesh[side, axis, band], geometry.width, lines[axis, 0])
                    _interpolate(mesh[side, axis, band + 1], geometry.width, lines[axis, 1])
            for x in range(0, geometry.width, LANES):
                column = _source(lines, _X, x, down, geometry.width)
                row = _source(lines, _Y, x, down, geometry.height)
                store(fractions, (_X, side, y, x), column & _FRACTION)
                store(fractions, (_Y, side, y, x), row & _FRACTION)
                places = (row >> c.SOURCE_BITS) * pitch + (column >> c.SOURCE_BITS)
                store(sources, (scattered, 0), places)
                first = sources[scattered, 0]
                in_step = places == min(lanes, geometry.width - 1 - x) + first
                if smallest(where(in_step, columns() | 1, 0)) and first % pitch + LANES < pitch:
                    runs[side, y, x // LANES] = first
                else:
                    runs[side, y, x // LANES] = ~scattered
                    scattered += 1


@inline
def _interpolate(nodes: np.ndarray, width: int, line: np.ndarray) -> None:
    """Along a row of the mesh. Past the image's edge, the last pixel repeats."""
    for at in range(len(line)):
        x = np.uintp(min(at, width - 1))
        node, across = x // np.uintp(c.MESH_STEP), np.int32(x % np.uintp(c.MESH_STEP))
        line[at] = nodes[node] * (c.MESH_STEP - across) + nodes[node + np.uintp(1)] * across


@inline
def _source(lines: np.ndarray, axis: int, x: int, down: int, size: int) -> Vector:
    """In 1/SOURCE_STEPS px, and far enough inside the image to have a next pixel."""
    above, below = load(lines, (axis, 0, x)), load(lines, (axis, 1, x))
    exact = above * c.MESH_STEP + (below - above) * down
    return min(max(exact >> c.SOURCE_SHIFT, 0), (size - 1) * c.SOURCE_STEPS - 1)


@kernel
def _resample(
    geometry: Geometry,
    start: int,
    stop: int,
    first_side: int,
    images: np.ndarray,
    sources: np.ndarray,
    fractions: np.ndarray,
    runs: np.ndarray,
    out: np.ndarray,
) -> None:
    pitch = out.shape[2]
    if first_side == RIGHT:
        _soften(geometry, start, stop, images[LEFT], fractions[_Y, RIGHT], out[LEFT])
    for side in range(first_side, 2):
        image = images[side]
        for y in range(start, stop):
            for x in range(0, geometry.width, LANES):
                at, run = (side, y, x), runs[side, y, x // LANES]
                if run < 0:
                    upper = byte_pairs(image, sources, (~run, 0), 0)
                    lower = byte_pairs(image, sources, (~run, 0), pitch)
                    corners = upper & 255, upper >> 8, lower & 255, lower >> 8
                else:
                    corners = (
                        _widened(image, run),
                        _widened(image, run + 1),
                        _widened(image, run + pitch),
                        _widened(image, run + pitch + 1),
                    )
                across = convert(load(fractions, (_X, side, y, x)), np.uint16)
                down = convert(load(fractions, (_Y, side, y, x)), np.uint16)
                # Dropping two bits between the blends keeps the second within 16.
                top = _blend(corners[0], corners[1], across) >> 2
                bottom = _blend(corners[2], corners[3], across) >> 2
                store(out, at, _blend(top, bottom, down) + 128 >> 8)


@inline
def _soften(
    geometry: Geometry,
    start: int,
    stop: int,
    image: np.ndarray,
    fractions: np.ndarray,
    out: np.ndarray,
) -> None:
    """Blur down the columns as much as interpolating at those fractions does."""
    pitch = out.shape[1]
    for y in range(start, stop):
        above, below = max(y - 1, 0) * pitch, min(y + 1, geometry.height - 1) * pitch
        for x in range(0, geometry.width, LANES):
            down = convert(load(fractions, (y, x)), np.uint16)
            weight = down * (c.SOURCE_STEPS - down) >> c.SOFTENING_SHIFT
            own = _widened(image, y * pitch + x)
            curvature = _widened(image, above + x) + _widened(image, below + x) - 2 * own
            store(out, (y, x), (own << 8) + curvature * weight + 128 >> 8)


@inline
def _widened(image: np.ndarray, start: int) -> Vector:
    return convert(load(image, (start,)), np.uint16)


@inline
def _blend(first: Vector, second: Vector, weight: Vector) -> Vector:
    return (first << c.SOURCE_BITS) + (second - first) * weight


@kernel
def _confine(
    geometry: Geometry,
    spans: np.ndarray,
    disparities: np.ndarray,
    confidences: np.ndarray,
) -> None:
    for row in range(geometry.rows):
        left, right = spans[row, LEFT], spans[row, RIGHT]
        for x in range(0, geometry.columns, LANES):
            at, column = (row, MARGIN + x), convert(columns(), np.int16) + x
            whole = convert(convert(load(disparities, at), np.uint16) >> c.CELL_SHIFT, np.int16)
            match = 2 * column - geometry.min_disparity - whole >> 1
            match = min(max(match, 0), geometry.columns - 1)
            seen = (column >= left[0]) & (column < left[1])
            seen &= (match >= right[0]) & (match < right[1])
            store(confidences, at, where(seen, load(confidences, at), 0))
        repeat_edges(confidences, row, geometry.columns)

"""How well each strip of the left image matches its own row. See cuda_kernels/twins.cu."""

from typing import Tuple

import numpy as np

from ...runtime.jit import inline, kernel
from .. import constants as c
from ..engine import Geometry
from .buffers import CELL_BYTES, LEFT, RING, Descriptors, StripRow
from .simd import (
    LANES,
    Vector,
    columns,
    convert,
    evens,
    load,
    popcount,
    shift_down,
    shift_up,
    smallest,
    store,
    where,
)

STRIP_VALUES = 5
COST, DIP, GREY, PERIODICITY, UNIQUE_DETAIL = range(STRIP_VALUES)  # the last axis of the strips
_SPAN = c.STRIP_CELLS + c.TWIN_SHIFTS
_HIGHEST = 0xFFFF
assert c.TWIN_SHIFTS == LANES, "a lane for each shift"


@kernel
def find_twins(
    geometry: Geometry, row: int, descriptors: Descriptors, cells: StripRow, strips: np.ndarray
) -> None:
    """`row` is the one described last."""
    _take_cells(geometry, row, descriptors, cells)
    for number, strip in enumerate(strips[row // c.STRIP_ROWS]):
        # The last strips of a row move left, to have something on their right.
        start = max(min(number * c.STRIP_CELLS, geometry.columns - _SPAN), 0)
        cost, grey, detail = _compare(cells, start)
        best, worst = _best_and_worst(cost)
        strip[COST] = best // c.STRIP_CELLS
        strip[DIP] = (worst - best) // c.STRIP_CELLS

        store(cells.greys, (0, 0), grey)
        store(cells.greys, (1, 0), _dip_floors(grey))
        depth, twin = _deepest_after_a_rise(cells.greys[0], cells.greys[1])
        strip[GREY] = min(twin, 255)
        strip[PERIODICITY] = c.PERIODIC_SCALE * depth // (depth + twin + c.STRIP_CELLS)

        best, worst = _best_and_worst(detail)
        strip[UNIQUE_DETAIL] = c.PERIODIC_SCALE * (best + c.DETAIL_NOISE) // (worst + c.STRIP_CELLS)


@inline
def _take_cells(geometry: Geometry, row: int, descriptors: Descriptors, cells: StripRow) -> None:
    census, last = descriptors.census[LEFT], geometry.columns - 1
    ring, above = row % RING, descriptors.grey[LEFT, (row - c.DETAIL_ROWS) % RING]
    for x in range(0, geometry.columns, LANES):
        for byte in range(CELL_BYTES):
            store(cells.census, (byte, x), _at_cells(census[byte // 2], 2 * x + byte % 2))
        store(cells.gradient, (x,), _at_cells(descriptors.gradient[LEFT, ring], 2 * x))
        grey = _at_cells(descriptors.grey[LEFT, ring], 2 * x)
        store(cells.grey, (x,), grey)
        store(cells.detail, (x,), grey - _at_cells(above, 2 * x))
    for x in range(geometry.columns, _SPAN):  # a narrow image repeats its last cell
        for byte in range(CELL_BYTES):
            cells.census[byte, x] = cells.census[byte, last]
        cells.gradient[x], cells.grey[x] = cells.gradient[last], cells.grey[last]
        cells.detail[x] = cells.detail[last]


@inline
def _at_cells(by_pixel: np.ndarray, x: int) -> Vector:
    return evens(load(by_pixel, (x,)), load(by_pixel, (x + LANES,)))


@inline
def _compare(cells: StripRow, start: int) -> Tuple[Vector, Vector, Vector]:
    """The strip's cost, and its differences in grey and in detail, at each shift."""
    cost = grey = detail = columns() & 0
    for x in range(start, start + c.STRIP_CELLS):
        own, bits = np.uintp(x), convert(columns() & 0, np.uint8)
        for byte in range(CELL_BYTES):
            bits += popcount(load(cells.census, (byte, x + 1)) ^ cells.census[byte, own])
        step = min(abs(load(cells.gradient, (x + 1,)) - cells.gradient[own]), c.MAX_GRADIENT_COST)
        cost += c.COST_PER_BIT * convert(min(bits, c.MAX_BITS), np.uint16)
        cost += convert(step, np.uint16)
        grey += convert(abs(load(cells.grey, (x + 1,)) - cells.grey[own]), np.uint16)
        detail += convert(abs(load(cells.detail, (x + 1,)) - cells.detail[own]), np.uint16)
    return cost, grey, detail


@inline
def _best_and_worst(curve: Vector) -> Tuple[int, int]:
    worst = _HIGHEST - smallest(_HIGHEST - curve)
    return min(smallest(_dip_floors(curve)), worst), worst


@inline
def _dip_floors(curve: Vector) -> Vector:
    """The floor of each local minimum between two shifts, and _HIGHEST elsewhere."""
    before, after = shift_up(curve, curve), shift_down(curve, curve)
    lower = min(before, after)
    is_dip = (curve <= lower) & (columns() > 0) & (columns() < LANES - 1)
    return where(is_dip, curve - min((max(before, after) - lower) >> 1, curve), _HIGHEST)


@inline
def _deepest_after_a_rise(curve: np.ndarray, floors: np.ndarray) -> Tuple[int, int]:
    """That dip's depth and floor. A plain stretch before an edge does not repeat."""
    rise = deepest = 0
    for shift in range(LANES):
        rise, floor = max(rise, int(curve[shift])), int(floors[shift])
        deepest = max(deepest, (rise - floor) << 16 | floor)
    depth = deepest >> 16
    return depth, deepest & 0xFFFF if depth else rise

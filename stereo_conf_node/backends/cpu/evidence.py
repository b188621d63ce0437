"""What the search found, as the network's first inputs. See cuda_kernels/evidence.cuh."""

from typing import Tuple

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from ..engine import Geometry
from .buffers import LEFT, MARGIN, RIGHT, Cells, Described
from .cells import has_flag, rounded_shift
from .dot import hamming_distance
from .layers import store_group
from .simd import LANES, Vector, columns, convert, evens, load, store, where
from .twins import COST, DIP, GREY, PERIODICITY, UNIQUE_DETAIL

DISPARITY, LEVEL = range(2)  # the planes of a set of answers
SLOTS, BITS, GRADIENTS = range(3)  # the lines of `lookups`
_NEAR, _FAR = c.NEAR_REACH, c.FAR_REACH


@inline
def describe_evidence(
    geometry: Geometry,
    row: int,
    cells: Cells,
    shapes: np.ndarray,
    strips: np.ndarray,
    described: Described,
    lookups: np.ndarray,
    answers: np.ndarray,
    inputs: np.ndarray,
) -> None:
    """Fills a row of the search's own `answers`, and the first groups of `inputs`."""
    for x in range(0, geometry.columns, LANES):
        store(answers, (DISPARITY, MARGIN + x), _neighbours(geometry, row, x, cells, inputs))
    look_up(geometry, row, answers[DISPARITY, MARGIN:], described, lookups)

    for x in range(0, geometry.columns, LANES):
        at = (row, MARGIN + x)
        cost = raw_cost(
            geometry, row, x, load(answers, (DISPARITY, MARGIN + x)), described, lookups
        )
        exists = (cost != c.MAX_ACTIVATION) & (convert(columns(), np.int16) < geometry.columns - x)
        store(answers, (LEVEL, MARGIN + x), convert(exists, np.int16) * c.EVEN_LEVEL)

        store(inputs, (0, MARGIN + x), load(shapes, (0, MARGIN + x)))
        ratio, repetition = load(cells.ratio, at), 4 * load(cells.repetition, at)
        brightness = load(cells.grey, at) >> 1
        store_group(inputs, 1, x, ratio, brightness, load(cells.cost, at), repetition)

        flags, blank = load(cells.flags, at), convert(_is_blank(geometry, row, x, cells), np.int16)
        flaw = convert(has_flag(flags, c.REVERSE_FAILED), np.int16)
        flaw += convert(has_flag(flags, c.OUTBID), np.int16)
        texture, contrast = 4 * load(cells.texture, at), 8 * load(cells.evidence, at)
        store_group(inputs, 2, x, texture, contrast, 64 * flaw, 128 * blank)
        store(cells.blank, at, blank)

        left, right, up, down = _cross(geometry, cells.residual, row, x, _NEAR)
        residual = abs(4 * load(cells.residual, at) - left - right - up - down)
        grey, (_, _, above, below) = load(cells.grey, at), _cross(geometry, cells.grey, row, x, 1)
        edge_down = 2 * (abs(above - grey) + abs(below - grey))
        store_group(inputs, 3, x, cost, residual, edge_down, _strip(strips, x, GREY))
        periodicity, unique = _strip(strips, x, PERIODICITY), _strip(strips, x, UNIQUE_DETAIL)
        twin_cost, dip = _strip(strips, x, COST), _strip(strips, x, DIP)
        store_group(inputs, 4, x, twin_cost, dip, periodicity >> 1, unique >> 1)


@inline
def look_up(
    geometry: Geometry, row: int, disparities: np.ndarray, described: Described, lookups: np.ndarray
) -> None:
    """The scalar half of `raw_cost`, for a whole row."""
    for x in range(0, geometry.columns, LANES):
        store(lookups, (SLOTS, x), max(_slots(geometry, x, load(disparities, (x,))), 0))
    left, right = described.census[LEFT, row], described.census[RIGHT, row]
    gradients = described.gradient[RIGHT, row]
    slots, bits, found = lookups[SLOTS], lookups[BITS], lookups[GRADIENTS]
    for x in range(geometry.columns):
        slot = np.uint16(slots[x])
        bits[x], found[x] = hamming_distance(left, 2 * x, right, slot), gradients[slot]


@inline
def raw_cost(
    geometry: Geometry,
    row: int,
    x: int,
    disparity: Vector,
    described: Described,
    lookups: np.ndarray,
) -> Vector:
    """The search's cost before any aggregation, after `look_up`."""
    slot, gradients = _slots(geometry, x, disparity), described.gradient[LEFT, row]
    own = evens(load(gradients, (2 * x,)), load(gradients, (2 * x + LANES,)))
    cost = c.COST_PER_BIT * min(load(lookups, (BITS, x)), c.MAX_BITS)
    cost += min(abs(own - load(lookups, (GRADIENTS, x))), c.MAX_GRADIENT_COST)
    right_x = slot - geometry.max_disparity
    on_image = (slot >= 0) & (right_x >= 0) & (right_x < geometry.width)
    return where(on_image, min(cost, c.MAX_RAW_COST), c.MAX_ACTIVATION)


@inline
def _slots(geometry: Geometry, x: int, disparity: Vector) -> Vector:
    whole = convert(rounded_shift(convert(disparity, np.uint16), c.CELL_SHIFT), np.int16)
    return 2 * (convert(columns(), np.int16) + x) + (geometry.candidates - 1) - whole


@inline
def _neighbours(geometry: Geometry, row: int, x: int, cells: Cells, inputs: np.ndarray) -> Vector:
    """Stores how the cells around differ in disparity, and returns the smoothed disparity."""
    plane = cells.disparity
    own = load(plane, (row, MARGIN + x))
    left, right, up, down = _differences(geometry, plane, row, x, 1)
    store_group(inputs, 5, x, abs(left), abs(right), abs(up), abs(down))
    pull = _bend(left, right) + _bend(up, down)
    for side in (-1, 1):
        above = _at(geometry, plane, row - 1, x + side) - own
        pull += _bend(above, _at(geometry, plane, row + 1, x - side) - own)

    left, right, up, down = _differences(geometry, plane, row, x, _NEAR)
    store_group(inputs, 6, x, abs(left) >> 1, abs(right) >> 1, abs(up) >> 1, abs(down) >> 1)
    pull += _bend(left, right) + _bend(up, down)

    far_left, far_right, far_up, far_down = _differences(geometry, plane, row, x, _FAR)
    across = min(abs(far_left) >> 2, 64) + min(abs(far_right) >> 2, 64)
    upright = min(abs(far_up) >> 3, 64) + min(abs(far_down) >> 3, 64)
    behind = max(min(left, far_left), min(right, far_right))
    ridge, slope = max(32 - (behind >> 2), 0), max(64 + ((down - up) >> 2), 0)
    store_group(inputs, 7, x, across, upright, ridge, slope)
    return own + rounded_shift(c.SMOOTHING_GAIN * pull, c.SMOOTHING_SHIFT)


@inline
def _bend(one: Vector, opposite: Vector) -> Vector:
    """Two opposite cells pull only if they are in line with the cell, so a slope stays as it is."""
    bend = one + opposite
    return where((abs(bend) <= c.MAX_BEND) & (abs(one - opposite) <= c.MAX_RISE), bend, 0)


@inline
def _is_blank(geometry: Geometry, row: int, x: int, cells: Cells) -> Vector:
    grey = load(cells.grey, (row, MARGIN + x))
    flags, greys = (
        _cross(geometry, cells.flags, row, x, _NEAR),
        _cross(geometry, cells.grey, row, x, _NEAR),
    )
    flat = has_flag(load(cells.flags, (row, MARGIN + x)), c.FLAT)
    for i in range(4):
        flat |= has_flag(flags[i], c.FLAT) & (greys[i] == grey)
    left, right, _, _ = _cross(geometry, cells.grey, row, x, _FAR)
    return flat & ((left == grey) | (right == grey))


@inline
def _at(geometry: Geometry, plane: np.ndarray, row: int, x: int) -> Vector:
    return load(plane, (min(max(row, 0), geometry.rows - 1), MARGIN + x))


@inline
def _cross(geometry: Geometry, plane: np.ndarray, row: int, x: int, reach: int) -> Tuple:
    return (
        _at(geometry, plane, row, x - reach),
        _at(geometry, plane, row, x + reach),
        _at(geometry, plane, row - reach, x),
        _at(geometry, plane, row + reach, x),
    )


@inline
def _differences(geometry: Geometry, plane: np.ndarray, row: int, x: int, reach: int) -> Tuple:
    own = load(plane, (row, MARGIN + x))
    left, right, up, down = _cross(geometry, plane, row, x, reach)
    return left - own, right - own, up - own, down - own


@inline
def _strip(strips: np.ndarray, x: int, value: int) -> Vector:
    """A vector of cells spans two strips."""
    first = x // c.STRIP_CELLS
    second = (convert(columns(), np.int16) & 0) + strips[min(first + 1, len(strips) - 1), value]
    return where(columns() < c.STRIP_CELLS, strips[first, value], second)

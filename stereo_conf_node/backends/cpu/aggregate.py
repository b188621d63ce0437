"""Cost, aggregation, top two and reverse match. See cuda_kernels/columns.cu and rows.cu.

A cell's whole cost curve is one vector, with a lane for each candidate. Rows stream through a
few ring buffers, so the volume never leaves the cache.
"""

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from ..engine import Geometry
from .buffers import LEFT, RIGHT, RING, Curves, Descriptors, Winners
from .simd import (
    Vector,
    after_two,
    convert,
    first_two,
    load_like,
    multiply_high,
    popcount,
    shift_down,
    shift_up,
    smallest,
    store,
    where,
)

CANDIDATE, BEST, SECOND, RIVAL, BELOW, ABOVE, RIGHT_GREY = range(7)
_VERTICAL, _HORIZONTAL = 0, 1


@inline
def sweep_left(
    geometry: Geometry,
    newest: int,
    descriptors: Descriptors,
    weights: np.ndarray,
    curves: Curves,
    out: np.ndarray,
    lanes: Vector,
) -> None:
    """Take in the costs of row `newest`, and filter the row VERTICAL_REACH above it."""
    row, grey = newest - c.VERTICAL_REACH, descriptors.grey[LEFT]
    inside = 0 <= newest < geometry.rows
    carried, previous_grey = (lanes & 0) + c.BORDER_COST, grey[row % RING, 2 * geometry.columns - 2]
    for x in range(geometry.columns - 1, -1, -1):
        cost = (
            _cost(descriptors, newest % RING, 2 * x, lanes)
            if inside
            else (lanes & 0) + c.OFF_IMAGE_COST
        )
        above = convert(load_like(curves.raw, (newest % 2, x, 0), lanes), np.uint16)
        centre = convert(load_like(curves.raw, ((newest - 1) % 2, x, 0), lanes), np.uint16)
        store(curves.raw, (newest % 2, x, 0), cost)
        below = _three_taps(above, centre, cost, grey, newest - 1, 1, 2 * x, weights)

        above = load_like(curves.filtered, ((row - 2) % 4, x, 0), lanes)
        centre = load_like(curves.filtered, (row % 4, x, 0), lanes)
        store(curves.filtered, ((row + 2) % 4, x, 0), below)
        curve = _three_taps(above, centre, below, grey, row, 2, 2 * x, weights)

        own_grey = grey[row % RING, 2 * x]
        weight = weights[_HORIZONTAL, abs(own_grey - previous_grey)]
        carried = _blend(curve, carried, weight)
        store(out, (x, 0), carried)
        previous_grey = own_grey


@inline
def sweep_right(
    geometry: Geometry,
    row: int,
    descriptors: Descriptors,
    weights: np.ndarray,
    out: np.ndarray,
    winners: Winners,
    lanes: Vector,
) -> None:
    """Finish the row's filter, and reduce it over candidates and over slots."""
    grey = descriptors.grey[LEFT, row % RING]
    nothing = lanes | c.NO_COST
    padding = where(lanes >= geometry.candidates, nothing, 0)
    carried, previous_grey = (lanes & 0) + c.BORDER_COST, grey[0]
    # The best so far for the slots in view. A cell further on, each slot is two lanes lower.
    reverse_cost, reverse_candidate = nothing, lanes
    for x in range(geometry.columns):
        weight = weights[_HORIZONTAL, abs(grey[2 * x] - previous_grey)]
        carried = _blend(load_like(out, (x, 0), lanes), carried, weight)
        store(out, (x, 0), carried)
        previous_grey = grey[2 * x]

        curve = carried | padding
        best = smallest(curve)
        winner = smallest(where(curve == best, lanes, nothing))
        winners.peak[CANDIDATE, x] = winner
        winners.peak[BEST, x] = best
        excluded = where(lanes + 1 - winner <= 2, nothing, padding)
        winners.peak[SECOND, x] = smallest(curve | excluded)
        winners.peak[RIVAL, x] = smallest(_dips(curve, lanes, geometry.candidates) | excluded)

        reverse_candidate = where(curve <= reverse_cost, lanes, reverse_candidate)
        reverse_cost = min(curve, reverse_cost)
        finished = _key(first_two(reverse_cost, lanes), first_two(reverse_candidate, lanes))
        store(winners.reverse, (2 * x + 1,), finished)
        reverse_cost = after_two(reverse_cost, nothing)
        reverse_candidate = after_two(reverse_candidate, nothing)
    store(winners.reverse, (2 * geometry.columns + 1,), _key(reverse_cost, reverse_candidate))


@inline
def _cost(descriptors: Descriptors, ring: int, x: int, lanes: Vector) -> Vector:
    census = descriptors.census
    bits = convert(lanes & 0, np.uint8)
    for plane in range(4):
        for at in (x, x + 1):
            bits += popcount(load_like(census, (RIGHT, plane, at), lanes) ^ census[LEFT, plane, at])
    gradient = descriptors.gradient
    step = abs(load_like(gradient, (RIGHT, ring, x), lanes) - gradient[LEFT, ring, x])
    cost = c.COST_PER_BIT * convert(min(bits, c.MAX_BITS), np.uint16)
    cost += convert(min(step, c.MAX_GRADIENT_COST), np.uint16)
    return where(load_like(descriptors.on_image, (x,), lanes) != 0, cost, c.OFF_IMAGE_COST)


@inline
def _three_taps(
    above: Vector,
    centre: Vector,
    below: Vector,
    grey: np.ndarray,
    row: int,
    reach: int,
    x: int,
    weights: np.ndarray,
) -> Vector:
    own = grey[row % RING, x]
    up = weights[_VERTICAL, abs(own - grey[(row - reach) % RING, x])]
    down = weights[_VERTICAL, abs(own - grey[(row + reach) % RING, x])]
    return above * up + below * down + centre * (c.VERTICAL_WEIGHT_SUM - up - down)


@inline
def _blend(own: Vector, carried: Vector, weight: int) -> Vector:
    return multiply_high(carried, weight) + multiply_high(own, 0xFFFF - weight)


@inline
def _dips(curve: Vector, lanes: Vector, candidates: int) -> Vector:
    """The sub-pixel floor of each local minimum, and NO_COST elsewhere."""
    below = where(lanes == 0, curve, shift_up(curve, curve))
    above = where(lanes == candidates - 1, curve, shift_down(curve, curve))
    lower = min(below, above)
    floor = curve - min((max(below, above) - lower) >> 1, curve)
    return where(curve <= lower, floor, c.NO_COST)


@inline
def _key(cost: Vector, candidate: Vector) -> Vector:
    return convert(cost, np.uint32) << 8 | convert(candidate, np.uint32)

"""Cost, aggregation, peaks and reverse match. See cuda_kernels/columns.cu, rows.cu and peaks.cuh.

A vector has a lane for each candidate. The sweeps take the candidates a slice at a time, so that
what they carry along the row stays in registers. Rows stream through a few ring buffers, so the
volume never leaves the cache.
"""

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from ..engine import Geometry
from .buffers import (
    CENSUS_PLANES,
    FILTERED_ROWS,
    LEFT,
    RAW_ROWS,
    RIGHT,
    RING,
    Curves,
    Descriptors,
    Winners,
)
from .simd import (
    LANES,
    Vector,
    after_two,
    convert,
    evens,
    first_set,
    first_two,
    load,
    load_like,
    multiply_high,
    popcount,
    shift_down,
    shift_up,
    smallest,
    store,
    where,
)

CANDIDATE, BEST, SECOND, RIVAL, BELOW, ABOVE, RIGHT_GREY, EVIDENCE = range(8)
_VERTICAL, _HORIZONTAL = range(2)  # rows of the weights
_NEAR, _FAR, _ACROSS = range(3)  # rows of Curves.steps
_COST, _CANDIDATE = range(2)  # rows of Curves.slot_bests
# A window that starts `winner` places before the middle hides the winner and its neighbours.
_NEAR_WINNER = np.zeros(2 * c.KEY_SCALE, np.uint16)
_NEAR_WINNER[c.KEY_SCALE - 1 : c.KEY_SCALE + 2] = c.NO_COST


@inline
def weigh_row(
    geometry: Geometry, newest: int, grey: np.ndarray, weights: np.ndarray, curves: Curves
) -> None:
    """Look up the weights that row `newest` brings into reach."""
    row, steps = newest - c.VERTICAL_REACH, curves.steps
    for x in range(0, geometry.columns, LANES):
        middle, own = _greys(grey, newest - 1, 2 * x), _greys(grey, row, 2 * x)
        store(steps, (_NEAR, x), abs(_greys(grey, newest, 2 * x) - middle))
        store(steps, (_FAR, x), abs(middle - own))
        store(steps, (_ACROSS, x + 1), abs(_greys(grey, row, 2 * x + 2) - own))
    steps[_ACROSS, geometry.columns] = 0  # the border counts as the end cell's own grey
    near, far = curves.near[newest % RING], curves.far[newest % RING]
    for x in range(geometry.columns):
        near[x] = weights[_VERTICAL, steps[_NEAR, x]]
        far[x] = weights[_VERTICAL, steps[_FAR, x]]
        curves.across[x + 1] = weights[_HORIZONTAL, steps[_ACROSS, x + 1]]
    curves.across[0] = weights[_HORIZONTAL, 0]


@inline
def match_row(
    geometry: Geometry, newest: int, descriptors: Descriptors, curves: Curves, lanes: Vector
) -> None:
    """The raw costs of row `newest`. Here `lanes` spans a whole curve."""
    raw = curves.raw[newest % RAW_ROWS]
    if not 0 <= newest < geometry.rows:
        raw[:] = c.OFF_IMAGE_COST
        return
    for x in range(geometry.columns):
        store(raw, (x, 0), _cost(descriptors, newest % RING, 2 * x, lanes))
    # Between these columns, every candidate lies on the right image.
    start = min(max((geometry.max_disparity + 1) // 2, 0), geometry.columns)
    stop = max((geometry.width + geometry.min_disparity + 1) // 2, start)
    for edge in (range(start), range(stop, geometry.columns)):
        for x in edge:
            on_image = load_like(descriptors.on_image, (2 * x,), lanes) != 0
            store(raw, (x, 0), where(on_image, load_like(raw, (x, 0), lanes), c.OFF_IMAGE_COST))


@inline
def sweep_left(
    geometry: Geometry, newest: int, index: int, curves: Curves, out: np.ndarray, lanes: Vector
) -> None:
    """Filter slice `index` of the row VERTICAL_REACH above `newest`: vertically, and leftwards."""
    filtered = curves.filtered[index]
    first = index * filtered.shape[-1]
    # The oldest row of `filtered` makes way for the newest.
    far_above, far_centre = filtered[newest % FILTERED_ROWS], filtered[(newest - 2) % FILTERED_ROWS]
    near_up, near_down = curves.near[(newest - 1) % RING], curves.near[newest % RING]
    far_up, far_down = curves.far[(newest - 2) % RING], curves.far[newest % RING]

    carried = (lanes & 0) + c.BORDER_COST
    for column in range(geometry.columns - 1, -1, -1):
        x = np.uintp(column)  # spares Numba's test for a negative index
        above = _raw(curves, newest - 2, column, first, lanes)
        centre = _raw(curves, newest - 1, column, first, lanes)
        below = _raw(curves, newest, column, first, lanes)
        below = _three_taps(above, centre, below, near_up[x], near_down[x])

        above, centre = load_like(far_above, (x, 0), lanes), load_like(far_centre, (x, 0), lanes)
        store(far_above, (x, 0), below)
        curve = _three_taps(above, centre, below, far_up[x], far_down[x])

        carried = _blend(curve, carried, curves.across[np.uintp(column + 1)])
        store(out, (x, first), carried)


@inline
def sweep_right(
    geometry: Geometry,
    index: int,
    curves: Curves,
    out: np.ndarray,
    winners: Winners,
    lanes: Vector,
) -> None:
    """Finish the filter of slice `index`, and enter it for each cell's best and each slot's."""
    width, bests = curves.filtered.shape[-1], curves.slot_bests
    first, best, reverse = index * width, winners.peak[BEST], winners.reverse
    if index == 0:
        best[:] = c.NO_COST
        reverse[:] = c.NO_KEY

    nothing, candidates = lanes | c.NO_COST, lanes + first
    padding = where(candidates >= geometry.candidates, nothing, 0)
    carried = (lanes & 0) + c.BORDER_COST
    # The best so far for the slots in view. A cell further on, each slot is two lanes lower.
    best_cost, best_candidate = nothing, nothing
    for x in range(geometry.columns):
        carried = _blend(load_like(out, (x, first), lanes), carried, curves.across[x])
        curve = carried | padding
        store(out, (x, first), curve)
        best[x] = min(best[x], smallest(curve))

        best_cost = min(curve, best_cost)
        best_candidate = where(curve == best_cost, candidates, best_candidate)
        store(bests, (_COST, 2 * x), first_two(best_cost, lanes))
        store(bests, (_CANDIDATE, 2 * x), first_two(best_candidate, lanes))
        best_cost = after_two(best_cost, nothing)
        best_candidate = after_two(best_candidate, nothing)
    store(bests, (_COST, 2 * geometry.columns), best_cost)
    store(bests, (_CANDIDATE, 2 * geometry.columns), best_candidate)

    for slot in range(0, 2 * geometry.columns + width, LANES):
        cost, candidate = load(bests, (_COST, slot)), load(bests, (_CANDIDATE, slot))
        keys = convert(cost, np.uint32) << c.KEY_BITS | convert(candidate, np.uint32)
        at = (first + slot + 1,)
        store(reverse, at, min(keys, load(reverse, at)))


@inline
def find_peaks(geometry: Geometry, curves: np.ndarray, winners: Winners, lanes: Vector) -> None:
    """The winner, the lower cost two candidates from it, and the lowest dip that is not beside it.

    Any lower cost further off is such a dip. Here `lanes` spans a whole curve.
    """
    peak = winners.peak
    for x in range(geometry.columns):
        curve = load_like(curves, (x, 0), lanes)
        winner = first_set(curve == peak[BEST, x])
        peak[CANDIDATE, x] = winner
        lower = winner - 2 if winner >= 2 else winner + 2
        upper = winner + 2 if winner + 2 < geometry.candidates else lower
        peak[SECOND, x] = min(curves[x, np.uintp(lower)], curves[x, np.uintp(upper)])
        dips = _dips(curve, lanes, geometry.candidates)
        near = load_like(_NEAR_WINNER, (c.KEY_SCALE - winner,), lanes)
        peak[RIVAL, x] = smallest(dips | near)


@inline
def _greys(grey: np.ndarray, row: int, x: int) -> Vector:
    return evens(load(grey, (row % RING, x)), load(grey, (row % RING, x + LANES)))


@inline
def _cost(descriptors: Descriptors, ring: int, x: int, lanes: Vector) -> Vector:
    census, gradient = descriptors.census, descriptors.gradient
    bits = convert(lanes & 0, np.uint8)
    for plane in range(CENSUS_PLANES):
        for dx in range(2):
            own = census[LEFT, plane, x + dx]
            bits += popcount(load_like(census, (RIGHT, plane, x + dx), lanes) ^ own)
    step = abs(load_like(gradient, (RIGHT, ring, x), lanes) - gradient[LEFT, ring, x])
    step_cost = convert(min(step, c.MAX_GRADIENT_COST), np.uint8)
    return c.COST_PER_BIT * min(bits, c.MAX_BITS) + step_cost


@inline
def _raw(curves: Curves, row: int, x: int, first: int, lanes: Vector) -> Vector:
    return convert(load_like(curves.raw, (row % RAW_ROWS, x, first), lanes), np.uint16)


@inline
def _three_taps(above: Vector, centre: Vector, below: Vector, up: int, down: int) -> Vector:
    return above * up + below * down + centre * (c.VERTICAL_WEIGHT_SUM - up - down)


@inline
def _blend(own: Vector, carried: Vector, weight: int) -> Vector:
    return multiply_high(carried, weight) + multiply_high(own, c.FULL_WEIGHT - weight)


@inline
def _dips(curve: Vector, lanes: Vector, candidates: int) -> Vector:
    """The sub-pixel floor of each local minimum, and NO_COST elsewhere."""
    below = where(lanes == 0, curve, shift_up(curve, curve))
    above = where(lanes == candidates - 1, curve, shift_down(curve, curve))
    lower = min(below, above)
    floor = curve - min((max(below, above) - lower) >> 1, curve)
    return where(curve <= lower, floor, c.NO_COST)

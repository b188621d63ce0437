"""What a cell inherits from the next coarser scale. See cuda_kernels/fusion.cu."""

from typing import NamedTuple, Tuple

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from ..cues import FULL_SCALE, Cue
from ..engine import Geometry
from .buffers import MARGIN, Cells
from .cells import distance, follow, load_cue, rounded_shift, store_cue
from .simd import LANES, Vector, columns, convert, evens, interleave, load, odds, store, where

# The lines of one row's inheritance. At the coarsest scale they stay zero.
DISPARITY, HINT, SPREAD, MISMATCH = range(4)
INHERITANCE_LINES = 4
_LEVEL_MASK = c.CUE_LEVELS - 1
_ANSWER_MASK = _LEVEL_MASK << c.HINT_LEVEL | _LEVEL_MASK << c.HINT_SAFETY


class Inherited(NamedTuple):
    disparity: Vector  # uint16
    exists: Vector
    agrees: Vector  # with the cell's own answer
    unsound: Vector


@inline
def inherit_row(
    geometry: Geometry, coarse: Geometry, row: int, cells: Cells, coarser: Cells, out: np.ndarray
) -> None:
    """This scale's cells are the coarser one's pixels."""
    for x in range(0, coarse.columns, LANES):
        at = MARGIN + 2 * x
        low, high = load(cells.grey, (row, at)), load(cells.grey, (row, at + LANES))
        even = _inherit(geometry, coarse, row, x, 0, evens(low, high), coarser)
        odd = _inherit(geometry, coarse, row, x, 1, odds(low, high), coarser)
        for line in range(INHERITANCE_LINES):
            store(out, (line, 2 * x), interleave(even[line], odd[line]))


@inline
def _inherit(
    geometry: Geometry, coarse: Geometry, row: int, x: int, odd: int, grey: Vector, coarser: Cells
) -> Tuple[Vector, Vector, Vector, Vector]:
    follower = follow(coarse, row, x, 2 * odd - 1, grey, coarser)
    chosen = convert(follower.disparity, np.int16)  # only the full size needs the sixteenth bit
    spread = chosen & 0
    for place in follower.closest:
        spread = max(spread, abs(load(coarser.smoothed, place) - chosen))

    # The coarser search starts at half of min_disparity, rounded up.
    disparity = 2 * chosen + rounded_shift(follower.pull, c.SHARE_SHIFT - 1)
    disparity += (geometry.min_disparity & 1) * c.CELL_STEPS
    whole = convert(convert(disparity, np.uint16) >> c.CELL_SHIFT, np.int16)
    left_x = 4 * (convert(columns(), np.int16) + x) + 2 * odd
    right_x = left_x - geometry.min_disparity - whole
    exists = (right_x >= 0) & (right_x < geometry.width) & (_field(follower.hint, c.HINT_LEVEL) > 0)
    hint = where(exists, follower.hint, follower.hint & ~_ANSWER_MASK)
    return disparity, hint, spread, follower.mismatch


@inline
def fusion_cues(
    geometry: Geometry, x: int, own: Vector, level: Vector, lines: np.ndarray, cues: np.ndarray
) -> Inherited:
    """Store the cues that set a cell's own disparity and level beside what it inherits."""
    hint, disparity = load(lines, (HINT, x)), convert(load(lines, (DISPARITY, x)), np.uint16)
    coarse_level, safety = _field(hint, c.HINT_LEVEL), _field(hint, c.HINT_SAFETY)
    exists, unsigned = coarse_level > 0, convert(own, np.uint16)
    other = where(exists, disparity, unsigned)
    gap = distance(other, unsigned)
    agrees = exists & (gap <= c.SAME_ANSWER)

    store_cue(cues, x, Cue.OWN_LEVEL, max(level - c.LEVEL_CUE_ZERO, 0))
    store_cue(cues, x, Cue.COARSE_LEVEL, coarse_level)
    store_cue(cues, x, Cue.COARSE_SAFETY, safety)
    store_cue(cues, x, Cue.COARSE_SPREAD, load(lines, (SPREAD, x)))
    store_cue(cues, x, Cue.COARSE_MISMATCH, load(lines, (MISMATCH, x)))
    store_cue(cues, x, Cue.GAP, where(exists, gap, FULL_SCALE[Cue.GAP.value]))
    capped_gap = min(gap, c.NEARER_ZERO)
    nearer = where(other > unsigned, c.NEARER_ZERO + capped_gap, c.NEARER_ZERO - capped_gap)
    store_cue(cues, x, Cue.NEARER, nearer)
    nearest = convert(max(other, unsigned) >> (c.CELL_SHIFT - geometry.scale), np.int16)
    store_cue(cues, x, Cue.BEYOND, max(nearest - geometry.candidates + c.BEYOND_ZERO, 0))
    store_cue(cues, x, Cue.OWN_VOTE, _vote(load_cue(cues, x, Cue.OWN_LEVEL), agrees))
    store_cue(cues, x, Cue.COARSE_VOTE, _vote(safety, agrees))
    periodicity = max(load_cue(cues, x, Cue.PERIODICITY), _field(hint, c.HINT_PERIODICITY))
    store_cue(cues, x, Cue.ANY_PERIODICITY, periodicity)
    return Inherited(disparity, exists, agrees, _field(hint, c.HINT_UNSOUND) != 0)


@inline
def _field(hint: Vector, at: int) -> Vector:
    return convert(convert(hint, np.uint16) >> at & _LEVEL_MASK, np.int16)


@inline
def _vote(level: Vector, agrees: Vector) -> Vector:
    weight = max(level - c.SILENT_VOTE, 0)
    return where(agrees, c.VOTE_ZERO + weight, c.VOTE_ZERO - weight)

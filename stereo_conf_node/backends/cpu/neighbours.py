"""The cues that come from a cell's surroundings. See cuda_kernels/neighbours.cu."""

from typing import NamedTuple, Tuple

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from ..cues import Cue
from ..engine import Geometry
from . import twins
from .buffers import MARGIN, Cells
from .cells import has_flag, load_cue, rounded_shift, store_cue
from .simd import LANES, Vector, columns, convert, load, store, where

# A grid's plain sums are taken down each column once, and then shared by five cells of the row.
COLUMN_SUMS = 8
_FAILURES, _TEXTURE, _RESIDUAL, _COST, _FAR_REPETITION = range(5)
_STRENGTH, _AT_END, _WIDE_REPETITION = range(5, COLUMN_SUMS)


class _Spot(NamedTuple):
    """LANES cells of one row, from column x on."""

    cells: Cells
    column_sums: np.ndarray
    row: int
    x: int
    disparity: Vector


@inline
def frame_cues(geometry: Geometry, tallies: np.ndarray, cues: np.ndarray) -> None:
    """The same for every cell of the row."""
    count, strong = geometry.rows * geometry.columns, tallies[c.TALLY_STRONG]
    cost = tallies[c.TALLY_STRONG_COST] // max(strong, 1)
    at_end = c.FRAME_SHARE_SCALE * tallies[c.TALLY_NEAR_END] // count
    strong_share, zeros = c.FRAME_SHARE_SCALE * strong // count, columns() & 0
    for x in range(0, geometry.columns, LANES):
        store_cue(cues, x, Cue.FRAME_COST, zeros + cost)
        store_cue(cues, x, Cue.FRAME_AT_END, zeros + at_end)
        store_cue(cues, x, Cue.FRAME_STRONG, zeros + strong_share)


@inline
def sum_columns(row: int, cells: Cells, sums: np.ndarray) -> None:
    spare = len(cells.flags) - 1
    for x in range(0, sums.shape[1], LANES):
        failures = texture = residual = cost = convert(columns() & 0, np.int16)
        far_repetition = strength = at_end = wide_repetition = cost
        for i in range(-2, 3):
            mid = min(max(row + c.MID_STRIDE * i, 0), spare - 1), x
            far = min(max(row + c.FAR_STRIDE * i, 0), spare - 1), x
            wide = min(max(row + c.WIDE_STRIDE * i, 0), spare - 1), x
            failures += load(cells.flags, mid) & c.REVERSE_FAILED
            texture += load(cells.texture, mid)
            residual += load(cells.residual, mid)
            cost += load(cells.cost, far)
            far_repetition += load(cells.repetition, far)
            strength += load(cells.strength, (_or_spare(cells, row + c.WIDE_STRIDE * i), x))
            at_end += load(cells.flags, wide) & c.AT_NEAR_END
            wide_repetition += load(cells.repetition, wide)
        store(sums, (_FAILURES, x), failures)
        store(sums, (_TEXTURE, x), texture)
        store(sums, (_RESIDUAL, x), residual)
        store(sums, (_COST, x), cost)
        store(sums, (_FAR_REPETITION, x), far_repetition)
        store(sums, (_STRENGTH, x), strength)
        store(sums, (_AT_END, x), at_end)
        store(sums, (_WIDE_REPETITION, x), wide_repetition)


@inline
def survey(
    row: int, x: int, cells: Cells, column_sums: np.ndarray, strips: np.ndarray, cues: np.ndarray
) -> Tuple[Vector, Vector]:
    """Store the cues. Return the smoothed disparities, and which cells are part of a flat patch."""
    spot = _Spot(cells, column_sums, row, x, load(cells.disparity, (row, MARGIN + x)))
    zeros = spot.disparity & 0
    near_pull = _adjacent(spot, cues)
    _lines(spot, cues)
    blank = _mid_grid(spot, cues)
    mid_pull = _mid_pairs(spot, cues)
    far_cost = _far_grid(spot, cues)
    _wide_grid(spot, cues)
    _twins(spot, strips, far_cost, cues)

    flags = load(cells.flags, _at(spot, 0, 0))
    flaw = where(has_flag(flags, c.CAPPED), c.FLAW_CAPPED, where(blank, c.FLAW_BLANK, zeros))
    store_cue(cues, x, Cue.FLAW, where(has_flag(flags, c.UNANSWERED), c.FLAW_UNANSWERED, flaw))

    blunt = load_cue(cues, x, Cue.SHARPNESS) < c.BLUNT
    pull = where(blunt, c.MID_GAIN * mid_pull, c.NEAR_GAIN * near_pull)
    return spot.disparity + rounded_shift(pull, c.GAIN_SHIFT), blank


@inline
def _at(spot: _Spot, dy: int, dx: int) -> Tuple[int, int]:
    return min(max(spot.row + dy, 0), len(spot.cells.flags) - 2), MARGIN + spot.x + dx


@inline
def _difference(spot: _Spot, dy: int, dx: int) -> Vector:
    return load(spot.cells.disparity, _at(spot, dy, dx)) - spot.disparity


@inline
def _tolerance(dy: int, dx: int) -> int:
    return c.CELL_STEPS + max(c.SLANT_DOWN * abs(dy), c.SLANT_ACROSS * abs(dx))


@inline
def _agrees(spot: _Spot, dy: int, dx: int) -> Vector:
    return abs(_difference(spot, dy, dx) - c.FLOOR_LEAN * dy) <= _tolerance(dy, dx)


@inline
def _pair_agrees(spot: _Spot, dy: int, dx: int) -> Vector:
    """Only opposite pairs smooth a disparity, so that a slope that ends at an edge is not bent."""
    return _agrees(spot, dy, dx) & _agrees(spot, -dy, -dx)


@inline
def _or_spare(cells: Cells, row: int) -> int:
    """Strength is zero outside the frame, where a cell would support itself."""
    spare = len(cells.strength) - 1
    return row if 0 <= row < spare else spare


@inline
def _support(spot: _Spot, dy: int, dx: int) -> Vector:
    at = _or_spare(spot.cells, spot.row + dy), MARGIN + spot.x + dx
    return where(_agrees(spot, dy, dx), load(spot.cells.strength, at), 0)


@inline
def _adjacent(spot: _Spot, cues: np.ndarray) -> Vector:
    """Returns the pairs' pull."""
    roughness = support = pull = spot.disparity & 0
    for dy, dx in ((0, 1), (1, -1), (1, 0), (1, 1)):
        one, other = _difference(spot, dy, dx), _difference(spot, -dy, -dx)
        roughness += min(abs(one), 2 * c.CELL_STEPS) + min(abs(other), 2 * c.CELL_STEPS)
        support += _support(spot, dy, dx) + _support(spot, -dy, -dx)
        pull += where(_pair_agrees(spot, dy, dx), one + other, 0)
    store_cue(cues, spot.x, Cue.ROUGHNESS, roughness)
    store_cue(cues, spot.x, Cue.NEAR_SUPPORT, support)
    return pull


@inline
def _lines(spot: _Spot, cues: np.ndarray) -> None:
    left = right = column = evidence = texture = side = spot.disparity & 0
    for step in range(1, c.LINE_REACH + 1):
        left += _support(spot, 0, -step)
        right += _support(spot, 0, step)
        column += _support(spot, c.MID_STRIDE * step, 0) + _support(spot, -c.MID_STRIDE * step, 0)
    for dx in range(-c.LINE_REACH, c.LINE_REACH + 1):
        evidence += load(spot.cells.evidence, _at(spot, 0, dx))
        texture += load(spot.cells.texture, _at(spot, 0, dx))
    for dx in range(1, c.SIDE_REACH + 1):
        side += load(spot.cells.texture, _at(spot, 0, dx))
        side -= load(spot.cells.texture, _at(spot, 0, -dx))
    store_cue(cues, spot.x, Cue.LEFT_SUPPORT, left)
    store_cue(cues, spot.x, Cue.RIGHT_SUPPORT, right)
    store_cue(cues, spot.x, Cue.COLUMN_SUPPORT, column)
    store_cue(cues, spot.x, Cue.ROW_EVIDENCE, evidence)
    store_cue(cues, spot.x, Cue.ROW_TEXTURE, texture)
    store_cue(cues, spot.x, Cue.TEXTURE_SIDE, max(side + c.TEXTURE_SIDE_ZERO, 0))
    sides = max(
        min(_difference(spot, 0, -c.RIDGE_NEAR), _difference(spot, 0, -c.RIDGE_FAR)),
        min(_difference(spot, 0, c.RIDGE_NEAR), _difference(spot, 0, c.RIDGE_FAR)),
    )
    store_cue(cues, spot.x, Cue.RIDGE, max(c.RIDGE_ZERO - sides, 0))


@inline
def _mid_grid(spot: _Spot, cues: np.ndarray) -> Vector:
    """Returns which cells are blank."""
    cells, x, zeros = spot.cells, spot.x, spot.disparity & 0
    own_grey = load(cells.grey, _at(spot, 0, 0))
    support = like_support = likenesses = behind = like_behind = alike = zeros
    for i in range(-2, 3):
        for j in range(-2, 3):
            dy, dx = c.MID_STRIDE * i, c.MID_STRIDE * j
            at = _at(spot, dy, dx)
            likeness = max(c.LIKENESS_RANGE - abs(load(cells.grey, at) - own_grey), 0)
            strength = _support(spot, dy, dx)
            is_behind = _difference(spot, dy, dx) < c.FLOOR_LEAN * dy - _tolerance(dy, dx)
            support += strength
            like_support += strength * likeness
            likenesses += likeness
            behind = where(is_behind, behind + 1, behind)
            like_behind += where(is_behind, likeness, 0)
            if abs(i) <= 1 and abs(j) <= 1:
                alike |= where(likeness == c.LIKENESS_RANGE, load(cells.flags, at), 0)
    store_cue(cues, x, Cue.MID_SUPPORT, support)
    store_cue(cues, x, Cue.LIKE_SUPPORT, like_support >> c.LIKENESS_SHIFT)
    store_cue(cues, x, Cue.LIKENESS, likenesses)
    store_cue(cues, x, Cue.BEHIND, behind)
    store_cue(cues, x, Cue.LIKE_BEHIND, like_behind)
    store_cue(cues, x, Cue.MID_FAILURES, _grid_sum(spot, _FAILURES, c.MID_STRIDE))
    store_cue(cues, x, Cue.MID_TEXTURE, _grid_sum(spot, _TEXTURE, c.MID_STRIDE))
    expected = c.GRID_CELLS * load(cells.residual, _at(spot, 0, 0))
    store_cue(cues, x, Cue.RESIDUAL, abs(_grid_sum(spot, _RESIDUAL, c.MID_STRIDE) - expected))
    # A flat patch's rim has a descriptor, but the same grey as the flat cells next to it.
    return has_flag(alike, c.FLAT)


@inline
def _mid_pairs(spot: _Spot, cues: np.ndarray) -> Vector:
    """Returns the pull of those that are in line with the cell."""
    pull = in_line = spot.disparity & 0
    for i in range(3):
        for j in range(-2, 3):
            dy, dx = c.MID_STRIDE * i, c.MID_STRIDE * j
            if i > 0 or j > 0:
                bend = _difference(spot, dy, dx) + _difference(spot, -dy, -dx)
                counts = _pair_agrees(spot, dy, dx) & (abs(bend) <= c.MAX_BEND)
                pull += where(counts, bend, 0)
                in_line = where(counts, in_line + 1, in_line)
    store_cue(cues, spot.x, Cue.FLATNESS, in_line)
    return pull


@inline
def _far_grid(spot: _Spot, cues: np.ndarray) -> Vector:
    """Returns the value of FAR_COST."""
    support = agreement = spot.disparity & 0
    for i in range(-2, 3):
        for j in range(-2, 3):
            dy, dx = c.FAR_STRIDE * i, c.FAR_STRIDE * j
            support += _support(spot, dy, dx)
            agreement = where(_agrees(spot, dy, dx), agreement + 1, agreement)
    cost = _grid_sum(spot, _COST, c.FAR_STRIDE)
    store_cue(cues, spot.x, Cue.FAR_SUPPORT, support)
    store_cue(cues, spot.x, Cue.FAR_AGREEMENT, agreement)
    store_cue(cues, spot.x, Cue.FAR_COST, cost >> 1)
    store_cue(cues, spot.x, Cue.FAR_REPETITION, _grid_sum(spot, _FAR_REPETITION, c.FAR_STRIDE))
    slant = _difference(spot, c.FAR_STRIDE, 0) - _difference(spot, -c.FAR_STRIDE, 0)
    store_cue(cues, spot.x, Cue.SLANT, abs(slant))
    return cost >> 1


@inline
def _wide_grid(spot: _Spot, cues: np.ndarray) -> None:
    at_end = _grid_sum(spot, _AT_END, c.WIDE_STRIDE) >> 1  # the flag is 2
    store_cue(cues, spot.x, Cue.WIDE_STRENGTH, _grid_sum(spot, _STRENGTH, c.WIDE_STRIDE))
    store_cue(cues, spot.x, Cue.WIDE_AT_END, at_end)
    store_cue(cues, spot.x, Cue.WIDE_REPETITION, _grid_sum(spot, _WIDE_REPETITION, c.WIDE_STRIDE))


@inline
def _grid_sum(spot: _Spot, which: int, stride: int) -> Vector:
    total = spot.disparity & 0
    for j in range(-2, 3):
        total += load(spot.column_sums, (which, MARGIN + spot.x + stride * j))
    return total


@inline
def _twins(spot: _Spot, sums: np.ndarray, far_cost: Vector, cues: np.ndarray) -> None:
    """`sums` has those of 3x3 strips, for each strip of this row."""
    cost = _of_strips(sums, spot.x, twins.COST)
    margin = (c.TWIN_GAIN * cost >> c.TWIN_GAIN_SHIFT) - far_cost
    store_cue(cues, spot.x, Cue.TWIN_COST, cost)
    store_cue(cues, spot.x, Cue.TWIN_DIP, _of_strips(sums, spot.x, twins.DIP))
    store_cue(cues, spot.x, Cue.TWIN_MARGIN, max(margin + c.TWIN_MARGIN_ZERO, 0))
    store_cue(cues, spot.x, Cue.TWIN_GREY, _of_strips(sums, spot.x, twins.GREY))
    store_cue(cues, spot.x, Cue.PERIODICITY, _of_strips(sums, spot.x, twins.PERIODICITY))
    store_cue(cues, spot.x, Cue.UNIQUE_DETAIL, _of_strips(sums, spot.x, twins.UNIQUE_DETAIL))
    risk = _of_strips(sums, spot.x, twins.RISK) + (far_cost >> c.ROW_GAIN_SHIFT)
    store_cue(cues, spot.x, Cue.ALIAS_RISK, max(risk + c.ALIAS_RISK_ZERO, 0))


@inline
def _of_strips(sums: np.ndarray, x: int, which: int) -> Vector:
    """A vector spans two strips."""
    strip, zeros = x // c.STRIP_CELLS, convert(columns() & 0, np.int16)
    return where(columns() < c.STRIP_CELLS, zeros + sums[strip, which], sums[strip + 1, which])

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
from .simd import LANES, Vector, columns, convert, load, where


class _Spot(NamedTuple):
    """LANES cells of one row, from column x on."""

    cells: Cells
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
def survey(
    row: int, x: int, cells: Cells, strips: np.ndarray, cues: np.ndarray
) -> Tuple[Vector, Vector]:
    """Store the cues. Return the smoothed disparities, and which cells are part of a flat patch."""
    spot = _Spot(cells, row, x, load(cells.disparity, (row, MARGIN + x)))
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
def _strength(spot: _Spot, dy: int, dx: int) -> Vector:
    """Zero outside the frame, where a cell would support itself."""
    row, spare = spot.row + dy, len(spot.cells.strength) - 1
    return load(spot.cells.strength, (row if 0 <= row < spare else spare, MARGIN + spot.x + dx))


@inline
def _support(spot: _Spot, dy: int, dx: int) -> Vector:
    return where(_agrees(spot, dy, dx), _strength(spot, dy, dx), 0)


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
    left = right = column = evidence = texture = spot.disparity & 0
    for step in range(1, c.LINE_REACH + 1):
        left += _support(spot, 0, -step)
        right += _support(spot, 0, step)
        column += _support(spot, c.MID_STRIDE * step, 0) + _support(spot, -c.MID_STRIDE * step, 0)
    for dx in range(-c.LINE_REACH, c.LINE_REACH + 1):
        evidence += load(spot.cells.evidence, _at(spot, 0, dx))
        texture += load(spot.cells.texture, _at(spot, 0, dx))
    store_cue(cues, spot.x, Cue.LEFT_SUPPORT, left)
    store_cue(cues, spot.x, Cue.RIGHT_SUPPORT, right)
    store_cue(cues, spot.x, Cue.COLUMN_SUPPORT, column)
    store_cue(cues, spot.x, Cue.ROW_EVIDENCE, evidence)
    store_cue(cues, spot.x, Cue.ROW_TEXTURE, texture)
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
    support = like_support = likenesses = behind = like_behind = failures = texture = alike = zeros
    residual = -c.GRID_CELLS * load(cells.residual, _at(spot, 0, 0))
    for i in range(-2, 3):
        for j in range(-2, 3):
            dy, dx = c.MID_STRIDE * i, c.MID_STRIDE * j
            at = _at(spot, dy, dx)
            likeness = max(c.LIKENESS_RANGE - abs(load(cells.grey, at) - own_grey), 0)
            flags, strength = load(cells.flags, at), _support(spot, dy, dx)
            is_behind = _difference(spot, dy, dx) < c.FLOOR_LEAN * dy - _tolerance(dy, dx)
            support += strength
            like_support += strength * likeness
            likenesses += likeness
            behind = where(is_behind, behind + 1, behind)
            like_behind += where(is_behind, likeness, 0)
            failures += flags & c.REVERSE_FAILED
            texture += load(cells.texture, at)
            residual += load(cells.residual, at)
            if abs(i) <= 1 and abs(j) <= 1:
                alike |= where(likeness == c.LIKENESS_RANGE, flags, 0)
    store_cue(cues, x, Cue.MID_SUPPORT, support)
    store_cue(cues, x, Cue.LIKE_SUPPORT, like_support >> c.LIKENESS_SHIFT)
    store_cue(cues, x, Cue.LIKENESS, likenesses)
    store_cue(cues, x, Cue.BEHIND, behind)
    store_cue(cues, x, Cue.LIKE_BEHIND, like_behind)
    store_cue(cues, x, Cue.MID_FAILURES, failures)
    store_cue(cues, x, Cue.MID_TEXTURE, texture)
    store_cue(cues, x, Cue.RESIDUAL, abs(residual))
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
    support = agreement = cost = repetition = spot.disparity & 0
    for i in range(-2, 3):
        for j in range(-2, 3):
            dy, dx = c.FAR_STRIDE * i, c.FAR_STRIDE * j
            support += _support(spot, dy, dx)
            agreement = where(_agrees(spot, dy, dx), agreement + 1, agreement)
            cost += load(spot.cells.cost, _at(spot, dy, dx))
            repetition += load(spot.cells.repetition, _at(spot, dy, dx))
    store_cue(cues, spot.x, Cue.FAR_SUPPORT, support)
    store_cue(cues, spot.x, Cue.FAR_AGREEMENT, agreement)
    store_cue(cues, spot.x, Cue.FAR_COST, cost >> 1)
    store_cue(cues, spot.x, Cue.FAR_REPETITION, repetition)
    return cost >> 1


@inline
def _wide_grid(spot: _Spot, cues: np.ndarray) -> None:
    strength = at_end = repetition = spot.disparity & 0
    for i in range(-2, 3):
        for j in range(-2, 3):
            dy, dx = c.WIDE_STRIDE * i, c.WIDE_STRIDE * j
            strength += _strength(spot, dy, dx)
            at_end += load(spot.cells.flags, _at(spot, dy, dx)) & c.AT_NEAR_END
            repetition += load(spot.cells.repetition, _at(spot, dy, dx))
    store_cue(cues, spot.x, Cue.WIDE_STRENGTH, strength)
    store_cue(cues, spot.x, Cue.WIDE_AT_END, at_end >> 1)  # the flag is 2
    store_cue(cues, spot.x, Cue.WIDE_REPETITION, repetition)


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
    risk = _of_strips(sums, spot.x, twins.RISK) + (far_cost >> c.ROW_GAIN_SHIFT)
    store_cue(cues, spot.x, Cue.ALIAS_RISK, max(risk + c.ALIAS_RISK_ZERO, 0))


@inline
def _of_strips(sums: np.ndarray, x: int, which: int) -> Vector:
    """A vector spans two strips."""
    strip, zeros = x // c.STRIP_CELLS, convert(columns() & 0, np.int16)
    return where(columns() < c.STRIP_CELLS, zeros + sums[strip, which], sums[strip + 1, which])

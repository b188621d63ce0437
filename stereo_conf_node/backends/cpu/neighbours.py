"""The cues that come from a cell's surroundings. See cuda_kernels/neighbours.cu."""

from typing import NamedTuple, Tuple

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from ..cues import Cue
from ..engine import Geometry
from .buffers import MARGIN, Cells
from .cells import has_flag, store_cue
from .simd import Vector, convert, load, store, where


class _Spot(NamedTuple):
    """LANES cells of one row, from column x on."""

    cells: Cells
    row: int
    x: int
    disparity: Vector


@inline
def survey(
    geometry: Geometry, row: int, x: int, cells: Cells, tallies: np.ndarray, cues: np.ndarray
) -> Vector:
    """Store the cues and smoothed disparities; return the highest level each cell may have."""
    spot = _Spot(cells, row, x, load(cells.disparity, (row, MARGIN + x)))
    zeros = spot.disparity & 0
    _adjacent(spot, cues)
    column_support = _lines(spot, cues)
    mid_support, texture, blank = _mid_grid(spot, cues)
    far_support, far_repetition = _far_grid(spot, cues)
    wide_repetition = _wide_grid(spot, cues)

    frame_cost = tallies[c.TALLY_STRONG_COST] // max(tallies[c.TALLY_STRONG], 1)
    frame_at_end = 256 * tallies[c.TALLY_NEAR_END] // (geometry.rows * geometry.columns)
    store_cue(cues, row, x, Cue.FRAME_COST, zeros + frame_cost)
    store_cue(cues, row, x, Cue.FRAME_AT_END, zeros + frame_at_end)

    evidence = min(mid_support, 2 * far_support) + texture
    repeats = far_repetition + wide_repetition > far_support + column_support
    limit = where(repeats | (evidence < c.MIN_EVIDENCE), c.DOUBTFUL_LEVEL, zeros + c.LEVELS - 1)
    limit = where(has_flag(load(cells.flags, _at(spot, 0, 0)), c.CAPPED), c.CAPPED_LEVEL, limit)
    return where(blank, c.BLANK_LEVEL, limit)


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
def _strength(spot: _Spot, dy: int, dx: int) -> Vector:
    """Zero outside the frame, where a cell would support itself."""
    row, spare = spot.row + dy, len(spot.cells.strength) - 1
    return load(spot.cells.strength, (row if 0 <= row < spare else spare, MARGIN + spot.x + dx))


@inline
def _support(spot: _Spot, dy: int, dx: int) -> Vector:
    return where(_agrees(spot, dy, dx), _strength(spot, dy, dx), 0)


@inline
def _adjacent(spot: _Spot, cues: np.ndarray) -> None:
    roughness = support = pull = spot.disparity & 0
    for dy, dx in ((0, 1), (1, -1), (1, 0), (1, 1)):
        one, other = _difference(spot, dy, dx), _difference(spot, -dy, -dx)
        roughness += min(abs(one), 2 * c.CELL_STEPS) + min(abs(other), 2 * c.CELL_STEPS)
        support += _support(spot, dy, dx) + _support(spot, -dy, -dx)
        # Only opposite pairs count, so that a slope that ends at an edge is not bent.
        pull += where(_agrees(spot, dy, dx) & _agrees(spot, -dy, -dx), one + other, 0)
    store(spot.cells.smoothed, _at(spot, 0, 0), spot.disparity + ((7 * pull + 32) >> 6))
    store_cue(cues, spot.row, spot.x, Cue.ROUGHNESS, roughness)
    store_cue(cues, spot.row, spot.x, Cue.NEAR_SUPPORT, support)


@inline
def _lines(spot: _Spot, cues: np.ndarray) -> Vector:
    right = column = spot.disparity & 0
    for step in range(1, c.LINE_REACH + 1):
        right += _support(spot, 0, step)
        column += _support(spot, c.MID_STRIDE * step, 0) + _support(spot, -c.MID_STRIDE * step, 0)
    store_cue(cues, spot.row, spot.x, Cue.RIGHT_SUPPORT, right)
    store_cue(cues, spot.row, spot.x, Cue.COLUMN_SUPPORT, column)
    return column


@inline
def _mid_grid(spot: _Spot, cues: np.ndarray) -> Tuple[Vector, Vector, Vector]:
    cells, row, x, zeros = spot.cells, spot.row, spot.x, spot.disparity & 0
    own_grey = load(cells.grey, _at(spot, 0, 0))
    support = like_support = behind = failures = texture = twins = zeros
    residual = -25 * load(cells.residual, _at(spot, 0, 0))
    for i in range(-2, 3):
        for j in range(-2, 3):
            dy, dx = c.MID_STRIDE * i, c.MID_STRIDE * j
            at = _at(spot, dy, dx)
            likeness = max(c.LIKENESS_RANGE - abs(load(cells.grey, at) - own_grey), 0)
            flags, strength = load(cells.flags, at), _support(spot, dy, dx)
            support += strength
            like_support += strength * likeness
            behind += where(
                _difference(spot, dy, dx) < c.FLOOR_LEAN * dy - _tolerance(dy, dx), likeness, 0
            )
            failures += flags & c.REVERSE_FAILED
            texture += load(cells.texture, at)
            residual += load(cells.residual, at)
            if abs(i) <= 1 and abs(j) <= 1:
                twins |= where(likeness == c.LIKENESS_RANGE, flags, 0)
    store_cue(cues, row, x, Cue.MID_SUPPORT, support)
    store_cue(cues, row, x, Cue.LIKE_SUPPORT, like_support >> 4)
    store_cue(cues, row, x, Cue.LIKE_BEHIND, behind)
    store_cue(cues, row, x, Cue.MID_FAILURES, failures)
    store_cue(cues, row, x, Cue.MID_TEXTURE, texture)
    store_cue(cues, row, x, Cue.RESIDUAL, abs(residual))
    # A flat patch's rim has a descriptor, but the same grey as the flat cells next to it.
    return support, texture, has_flag(twins, c.FLAT)


@inline
def _far_grid(spot: _Spot, cues: np.ndarray) -> Tuple[Vector, Vector]:
    support = agreement = cost = repetition = spot.disparity & 0
    for i in range(-2, 3):
        for j in range(-2, 3):
            dy, dx = c.FAR_STRIDE * i, c.FAR_STRIDE * j
            support += _support(spot, dy, dx)
            agreement += convert(_agrees(spot, dy, dx), np.int16)
            cost += load(spot.cells.cost, _at(spot, dy, dx))
            repetition += load(spot.cells.repetition, _at(spot, dy, dx))
    store_cue(cues, spot.row, spot.x, Cue.FAR_SUPPORT, support)
    store_cue(cues, spot.row, spot.x, Cue.FAR_AGREEMENT, agreement)
    store_cue(cues, spot.row, spot.x, Cue.FAR_COST, cost >> 1)
    store_cue(cues, spot.row, spot.x, Cue.FAR_REPETITION, repetition)
    return support, repetition


@inline
def _wide_grid(spot: _Spot, cues: np.ndarray) -> Vector:
    strength = at_end = repetition = spot.disparity & 0
    for i in range(-2, 3):
        for j in range(-2, 3):
            dy, dx = c.WIDE_STRIDE * i, c.WIDE_STRIDE * j
            strength += _strength(spot, dy, dx)
            at_end += load(spot.cells.flags, _at(spot, dy, dx)) & c.AT_NEAR_END
            repetition += load(spot.cells.repetition, _at(spot, dy, dx))
    store_cue(cues, spot.row, spot.x, Cue.WIDE_STRENGTH, strength)
    store_cue(cues, spot.row, spot.x, Cue.WIDE_AT_END, at_end >> 1)
    store_cue(cues, spot.row, spot.x, Cue.WIDE_REPETITION, repetition)
    return repetition

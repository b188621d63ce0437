"""A cell's five candidates, their features, and the choice. See cuda_kernels/candidates.cuh."""

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from ..engine import Geometry
from .buffers import MARGIN, ROW_MARGIN, Described
from .cells import distance
from .evidence import DISPARITY, LEVEL, look_up, raw_cost
from .layers import load_channel, store_group
from .simd import LANES, Vector, columns, convert, interleave, load, store, where

GREY = 2  # a candidate's third line, after those of an answer
CANDIDATE_LINES = 3


@inline
def list_candidates(
    geometry: Geometry,
    row: int,
    offsets: np.ndarray,
    own: np.ndarray,
    source: np.ndarray,
    greys: np.ndarray,
    source_greys: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fills int16 (candidate, line, column). With no `offsets`, `source` is the coarser scale's."""
    _copy(own[ROW_MARGIN + row], greys[row], 0, geometry.columns, out[0])
    for number in range(len(offsets)):
        down, across = offsets[number]
        line = source_greys[min(max(row + down, 0), geometry.rows - 1)]
        _copy(source[ROW_MARGIN + row + down], line, across, geometry.columns, out[1 + number])
    if len(offsets):
        return
    # The coarser search starts at half of min_disparity, rounded up.
    start = (geometry.min_disparity & 1) * c.CELL_STEPS
    for number in range(4):
        y, side = row // 2 + number // 2 * (2 * (row % 2) - 1), number % 2
        answers, line, to = source[ROW_MARGIN + y], source_greys[max(y, 0)], out[1 + number]
        for x in range(0, geometry.columns, 2 * LANES):
            store(to, (DISPARITY, x), 2 * _doubled(answers[DISPARITY], x, side) + start)
            store(to, (LEVEL, x), _doubled(answers[LEVEL], x, side))
            store(to, (GREY, x), _doubled(line, x, side))


@inline
def compare_candidates(
    geometry: Geometry,
    row: int,
    candidates: np.ndarray,
    described: Described,
    lookups: np.ndarray,
    inputs: np.ndarray,
) -> None:
    """Fills the first groups of `inputs`: one for each feature of the other four, then our own."""
    for number in range(c.CHOICES):
        look_up(geometry, row, candidates[number, DISPARITY], described, lookups[number])
    for x in range(0, geometry.columns, LANES):
        first = _features(geometry, row, x, candidates, 1, described, lookups)
        second = _features(geometry, row, x, candidates, 2, described, lookups)
        third = _features(geometry, row, x, candidates, 3, described, lookups)
        fourth = _features(geometry, row, x, candidates, 4, described, lookups)
        for group in range(c.CANDIDATE_GROUPS - 1):
            store_group(inputs, group, x, first[group], second[group], third[group], fourth[group])

        own, level = load(candidates, (0, DISPARITY, x)), load(candidates, (0, LEVEL, x))
        cost = raw_cost(geometry, row, x, own, described, lookups[0])
        beyond = _beyond(geometry, candidates[0], x), _beyond(geometry, candidates[1], x)
        store_group(inputs, c.CANDIDATE_GROUPS - 1, x, cost, level, beyond[0], beyond[1])


@inline
def choose(
    geometry: Geometry,
    candidates: np.ndarray,
    head: np.ndarray,
    answers: np.ndarray,
    keeps: np.ndarray,
) -> None:
    """The best candidate, blended with those that agree with it."""
    for x in range(0, geometry.columns, LANES):
        chosen = load(candidates, (0, DISPARITY, x))
        best = (chosen & 0) - 1
        for number in range(c.CHOICES):
            exists = load(candidates, (number, LEVEL, x)) > 0
            score = where(exists, load_channel(head, c.HEAD_SCORES + number, x), -1)
            chosen = where(score > best, load(candidates, (number, DISPARITY, x)), chosen)
            best = max(best, score)

        pull, total = chosen & 0, chosen & 0
        for number in range(c.CHOICES):
            disparity = load(candidates, (number, DISPARITY, x))
            gap = distance(convert(disparity, np.uint16), convert(chosen, np.uint16))
            agrees = (load(candidates, (number, LEVEL, x)) > 0) & (gap <= c.BLEND_TOLERANCE)
            share = where(agrees, (load_channel(head, c.HEAD_SHARES + number, x) >> 1) + 1, 0)
            pull, total = pull + share * (disparity - chosen), total + share
        shift = convert(pull, np.float32) / convert(max(total, 1), np.float32)

        exists = (best >= 0) & (convert(columns(), np.int16) < geometry.columns - x)
        store(
            answers, (DISPARITY, MARGIN + x), chosen + convert(convert(shift, np.int32), np.int16)
        )
        store(answers, (LEVEL, MARGIN + x), where(exists, _level(best, head, c.HEAD_LEVEL, x), 0))
        store(keeps, (MARGIN + x,), where(exists, _level(best, head, c.HEAD_KEEP, x), 0))


@inline
def _level(best: Vector, head: np.ndarray, channel: int, x: int) -> Vector:
    return min(max(best + load_channel(head, channel, x) - c.HEAD_ZERO, 1), c.MAX_ACTIVATION)


@inline
def _copy(answers: np.ndarray, greys: np.ndarray, across: int, width: int, out: np.ndarray) -> None:
    for x in range(0, width, LANES):
        at = MARGIN + across + x
        store(out, (DISPARITY, x), load(answers, (DISPARITY, at)))
        store(out, (LEVEL, x), load(answers, (LEVEL, at)))
        store(out, (GREY, x), load(greys, (at,)))


@inline
def _doubled(line: np.ndarray, x: int, side: int) -> Vector:
    """For 2 x LANES cells, the coarser cell that holds each, or with `side` the next closest."""
    at = MARGIN + x // 2
    return interleave(load(line, (at - side,)), load(line, (at + side,)))


@inline
def _features(
    geometry: Geometry,
    row: int,
    x: int,
    candidates: np.ndarray,
    number: int,
    described: Described,
    lookups: np.ndarray,
) -> tuple:
    own = convert(load(candidates, (0, DISPARITY, x)), np.uint16)
    disparity, level = (
        load(candidates, (number, DISPARITY, x)),
        load(candidates, (number, LEVEL, x)),
    )
    other, exists = convert(disparity, np.uint16), level > 0
    gap = distance(other, own)
    gap = convert(min(gap, c.CELL_STEPS) + min(gap >> 3, 64), np.int16)
    step = 4 * abs(load(candidates, (number, GREY, x)) - load(candidates, (0, GREY, x)))
    return (
        where(exists & (other > own), gap, 0),
        where(exists & (other < own), gap, 0),
        where(exists, raw_cost(geometry, row, x, disparity, described, lookups[number]), 0),
        where(exists, step, 0),
        level,
    )


@inline
def _beyond(geometry: Geometry, candidate: np.ndarray, x: int) -> Vector:
    """Full-size pixels past the near end of the full-size search."""
    pixels = convert(load(candidate, (DISPARITY, x)), np.uint16) >> c.CELL_SHIFT - geometry.scale
    beyond = max(convert(pixels, np.int16) - geometry.candidates + c.BEYOND_ZERO, 0)
    return where(load(candidate, (LEVEL, x)) > 0, beyond, 0)

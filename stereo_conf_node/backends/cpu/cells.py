"""Helpers for the planes of cells. See cuda_kernels/common.cuh and records.cuh."""

from typing import NamedTuple

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from ..engine import Geometry
from .buffers import MARGIN, Cells
from .simd import Vector, columns, convert, load, store, where


class Follower(NamedTuple):
    """LANES pixels, each with what the cell that it follows holds."""

    disparity: Vector  # uint16
    pull: Vector  # towards the cells that agree, in shares of a cell step
    rank: Vector
    confidence: Vector


@inline
def has_flag(flags: Vector, flag: int) -> Vector:
    return flags & flag != 0


@inline
def rounded_shift(value: Vector, bits: int) -> Vector:
    return (value + (1 << (bits - 1))) >> bits


@inline
def distance(one: Vector, other: Vector) -> Vector:
    """Also for unsigned lanes."""
    return max(one, other) - min(one, other)


@inline
def repeat_edges(plane: np.ndarray, row: int, count: int) -> None:
    zeros = convert(columns() & 0, np.int16)
    store(plane, (row, 0), zeros + plane[row, MARGIN])
    store(plane, (row, MARGIN + count), zeros + plane[row, MARGIN + count - 1])


@inline
def follow(geometry: Geometry, y: int, x: int, side: int, grey: Vector, cells: Cells) -> Follower:
    """For the pixels of row `y` on one side (-1 or 1) of LANES cells, from column `x` on."""
    row, column = y // 2, MARGIN + x
    other_row = min(max(row + 2 * (y % 2) - 1, 0), geometry.rows - 1)
    own = (row, column)
    closest = (own, (row, column + side), (other_row, column), (other_row, column + side))
    handicaps = (0, c.SIDE_HANDICAP, c.SIDE_HANDICAP, c.CORNER_HANDICAP)
    shares = (c.OWN_SHARE, c.SIDE_SHARE, c.SIDE_SHARE, c.CORNER_SHARE)

    mismatch = abs(load(cells.grey, own) - grey)
    disparity, rank = load(cells.answer, own), load(cells.rank, own)
    confidence = load(cells.confidence, own)
    for i in range(1, 4):
        step = abs(load(cells.grey, closest[i]) - grey)
        challenge = where(step == 0, step, step + handicaps[i])
        better, mismatch = challenge < mismatch, min(challenge, mismatch)
        disparity = where(better, load(cells.answer, closest[i]), disparity)
        rank = where(better, load(cells.rank, closest[i]), rank)
        confidence = where(better, load(cells.confidence, closest[i]), confidence)

    pull, unsigned = disparity & 0, convert(disparity, np.uint16)
    for i in range(4):
        other = load(cells.answer, closest[i])
        agrees = distance(convert(other, np.uint16), unsigned) <= c.BLEND_TOLERANCE
        pull += where(agrees, (other - disparity) * shares[i], 0)
    return Follower(unsigned, pull, rank, confidence)

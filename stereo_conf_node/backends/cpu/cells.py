"""Helpers for the planes of cells. See cuda_kernels/common.cuh."""

import numpy as np

from ...runtime.jit import inline
from ..cues import FULL_SCALE, Cue
from .buffers import MARGIN
from .simd import Vector, columns, convert, store


@inline
def has_flag(flags: Vector, flag: int) -> Vector:
    return flags & flag != 0


@inline
def repeat_edges(plane: np.ndarray, row: int, count: int) -> None:
    zeros = convert(columns() & 0, np.int16)
    store(plane, (row, 0), zeros + plane[row, MARGIN])
    store(plane, (row, MARGIN + count), zeros + plane[row, MARGIN + count - 1])


@inline
def store_cue(cues: np.ndarray, row: int, x: int, cue: Cue, value: Vector) -> None:
    full = FULL_SCALE[cue.value]
    store(cues, (row, cue.value, x), min(convert(value, np.uint16), full) * (0xFFFF // full) >> 11)

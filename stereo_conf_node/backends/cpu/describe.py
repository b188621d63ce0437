"""Census, gradient and mean grey of one row of cells. See cuda_kernels/describe.cu."""

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from ..engine import Geometry
from .buffers import LEFT, RING, Descriptors
from .simd import LANES, Vector, convert, load, store, where

# Where slot 0 lies in the rows of pixels, of blurred pixels and of sums: each stage reads a
# little to the left of what it writes.
_PIXELS, _BLURRED, _SUMS = 3, 2, 1


@inline
def describe_row(
    geometry: Geometry, images: np.ndarray, side: int, row: int, fresh: bool, out: Descriptors
) -> None:
    """Unless `fresh`, the row above was the last one described."""
    first_x = 0 if side == LEFT else -geometry.max_disparity
    slots = 2 * geometry.columns + (0 if side == LEFT else geometry.candidates)
    for y in range(2 * row - 3 if fresh else 2 * row + 3, 2 * row + 5):
        source = images[side, min(max(y, 0), geometry.height - 1)]
        _copy_row(source, geometry.width, first_x - _PIXELS, out.pixels[side, y % RING])
    for y in range(2 * row - 2 if fresh else 2 * row + 2, 2 * row + 4):
        _blur(side, y, slots + 6, out)

    top, bottom = 2 * row % RING, (2 * row + 1) % RING
    for x in range(0, slots + 2, LANES):
        _census(side, 2 * row, x, out)
        _census(side, 2 * row + 1, x, out)
        at = x + _BLURRED - _SUMS
        upper = (load(out.blurred, (side, top, at)) >> 2) + (
            load(out.blurred, (side, top, at + 1)) >> 2
        )
        lower = (load(out.blurred, (side, bottom, at)) >> 2) + (
            load(out.blurred, (side, bottom, at + 1)) >> 2
        )
        store(out.sums, (x,), upper + lower)

    for x in range(0, slots, LANES):
        gradient = (load(out.sums, (x + _SUMS + 1,)) - load(out.sums, (x + _SUMS - 1,))) >> 3
        store(out.gradient, (side, row % RING, x), gradient)
        at = x + _PIXELS
        grey = _pixels(out, side, top, at) + _pixels(out, side, top, at + 1)
        grey += _pixels(out, side, bottom, at) + _pixels(out, side, bottom, at + 1)
        store(out.grey, (side, row % RING, x), (grey + 2) >> 2)
        if side == LEFT:
            bits = load(out.census, (LEFT, 0, x))
            for plane in range(4):
                bits |= load(out.census, (LEFT, plane, x)) | load(out.census, (LEFT, plane, x + 1))
            store(out.flat, (row % RING, x), bits == 0)


@inline
def _copy_row(source: np.ndarray, width: int, first_x: int, out: np.ndarray) -> None:
    """out[i] = source[first_x + i], with the edge pixels repeated."""
    start = min(max(-first_x, 0), len(out))
    stop = min(max(width - first_x, 0), len(out))
    out[:start] = source[0]
    inside, visible = out[start:stop], source[first_x + start :]
    for i in range(len(inside)):
        inside[i] = visible[i]
    out[stop:] = source[width - 1]


@inline
def _pixels(out: Descriptors, side: int, ring: int, x: int) -> Vector:
    return convert(load(out.pixels, (side, ring, x)), np.int16)


@inline
def _blur(side: int, y: int, count: int, out: Descriptors) -> None:
    for x in range(0, count, LANES):
        left, middle = _blur_down(side, y, x, out), _blur_down(side, y, x + 1, out)
        blurred = left + c.BLUR_ACROSS * middle + _blur_down(side, y, x + 2, out)
        store(out.blurred, (side, y % RING, x), blurred)


@inline
def _blur_down(side: int, y: int, x: int, out: Descriptors) -> Vector:
    outer = _pixels(out, side, (y - 1) % RING, x) + _pixels(out, side, (y + 1) % RING, x)
    return outer + c.BLUR_DOWN * _pixels(out, side, y % RING, x)


@inline
def _census(side: int, y: int, x: int, out: Descriptors) -> None:
    centre = load(out.blurred, (side, y % RING, x + _BLURRED))
    bits = centre & 0
    for bit in range(len(c.CENSUS_OFFSETS)):
        dy, dx = c.CENSUS_OFFSETS[bit]
        brighter = load(out.blurred, (side, (y + dy) % RING, x + _BLURRED + dx)) > centre
        bits = where(brighter, bits | (1 << bit), bits)
    store(out.census, (side, 2 * (y % 2), x), bits)
    store(out.census, (side, 2 * (y % 2) + 1, x), bits >> 8)

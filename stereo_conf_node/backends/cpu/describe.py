"""Census, gradient and mean grey of one row of cells. See cuda_kernels/describe.cu."""

from typing import Tuple

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from ..engine import Geometry
from .buffers import CENSUS_PLANES, LEFT, RING, Descriptors
from .simd import LANES, Vector, convert, load, store, where

# Where slot 0 lies in the rows of pixels, of blurred pixels and of sums: each stage reads a
# little to the left of what it writes.
_PIXELS, _BLURRED, _SUMS = c.CENSUS_REACH + 1, c.CENSUS_REACH, 1
_LOW_OFFSETS, _HIGH_OFFSETS = c.CENSUS_OFFSETS[:8], c.CENSUS_OFFSETS[8:]  # a byte of bits each
Offsets = Tuple[Tuple[int, int], ...]


@inline
def describe_row(
    geometry: Geometry, images: np.ndarray, side: int, row: int, fresh: bool, out: Descriptors
) -> None:
    """Unless `fresh`, the row above was the last one described."""
    first_x = 0 if side == LEFT else -geometry.max_disparity
    slots = 2 * geometry.columns + (0 if side == LEFT else geometry.candidates)
    y = 2 * row
    # A fresh row needs all that its two rows of pixels reach; otherwise only the last two are new.
    for new in range(y - _PIXELS if fresh else y + _PIXELS, y + 2 + _PIXELS):
        source = images[side, min(max(new, 0), geometry.height - 1)]
        _copy_row(source, geometry.width, first_x - _PIXELS, out.pixels[side, new % RING])
    for new in range(y - _BLURRED if fresh else y + _BLURRED, y + 2 + _BLURRED):
        _blur(side, new, slots + 2 * _PIXELS, out)

    top, bottom = y % RING, (y + 1) % RING
    for x in range(0, slots + 2 * _SUMS, LANES):
        _census(side, y, x, out)
        _census(side, y + 1, x, out)
        at = x + _BLURRED - _SUMS
        store(
            out.sums, (x,), _two_blurred(out, side, top, at) + _two_blurred(out, side, bottom, at)
        )

    for x in range(0, slots, LANES):
        slope = load(out.sums, (x + _SUMS + 1,)) - load(out.sums, (x + _SUMS - 1,))
        store(out.gradient, (side, row % RING, x), slope >> c.GRADIENT_SHIFT)
        at = x + _PIXELS
        grey = _pixels(out, side, top, at) + _pixels(out, side, top, at + 1)
        grey += _pixels(out, side, bottom, at) + _pixels(out, side, bottom, at + 1)
        store(out.grey, (side, row % RING, x), (grey + 2) >> 2)  # the rounded mean
        if side == LEFT:
            bits = load(out.census, (LEFT, 0, x))
            for plane in range(CENSUS_PLANES):
                bits |= load(out.census, (LEFT, plane, x)) | load(out.census, (LEFT, plane, x + 1))
            store(out.flat, (row % RING, x), bits == 0)


@inline
def _copy_row(source: np.ndarray, width: int, first_x: int, out: np.ndarray) -> None:
    """out[i] = source[first_x + i], with the edge pixels repeated."""
    start = min(max(-first_x, 0), len(out))
    stop = min(max(width - first_x, 0), len(out))
    out[:start] = source[0]
    inside, visible = out[start:stop], source[first_x + start :]
    whole = len(inside) - len(inside) % LANES
    for i in range(0, whole, LANES):
        store(inside, (i,), load(visible, (i,)))
    for i in range(whole, len(inside)):
        inside[i] = visible[i]
    out[stop:] = source[width - 1]


@inline
def _pixels(out: Descriptors, side: int, ring: int, x: int) -> Vector:
    return convert(load(out.pixels, (side, ring, x)), np.int16)


@inline
def _two_blurred(out: Descriptors, side: int, ring: int, x: int) -> Vector:
    first, second = load(out.blurred, (side, ring, x)), load(out.blurred, (side, ring, x + 1))
    return (first >> c.SLOPE_SHIFT) + (second >> c.SLOPE_SHIFT)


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
    plane = 2 * (y % 2)
    store(out.census, (side, plane, x), _census_byte(side, y, x + _BLURRED, _LOW_OFFSETS, out))
    store(out.census, (side, plane + 1, x), _census_byte(side, y, x + _BLURRED, _HIGH_OFFSETS, out))


@inline
def _census_byte(side: int, y: int, x: int, offsets: Offsets, out: Descriptors) -> Vector:
    """One byte at a time, as LLVM unrolls no longer loop for AVX2."""
    centre = load(out.blurred, (side, y % RING, x))
    bits = centre & 0
    for bit in range(len(offsets)):
        dy, dx = offsets[bit]
        brighter = load(out.blurred, (side, (y + dy) % RING, x + dx)) > centre
        bits = where(brighter, bits | (1 << bit), bits)
    return bits

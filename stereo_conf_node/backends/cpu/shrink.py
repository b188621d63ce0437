"""Both images at half their size. See cuda_kernels/shrink.cu."""

import numpy as np

from ...runtime.jit import inline, kernel
from .. import constants as c
from ..engine import Geometry, halved
from .buffers import LEFT, RIGHT, aligned, pitch_of
from .cells import rounded_shift
from .images import Images
from .simd import LANES, Vector, convert, evens, load, store
from .workers import Workers

_MARGIN = c.BOOST_SIDE // 2 - 1  # pixels that are read before a cell's first


class Shrinking:
    def __init__(self, _: Workers, geometry: Geometry) -> None:
        half = halved(geometry)
        self._halves = Images(half, aligned((2, half.height, 2 * pitch_of(half)), np.uint8))
        self._lines = aligned((2, 2 * pitch_of(geometry) + LANES), np.int16)

    def __call__(self, images: Images) -> Images:
        _shrink(images.geometry, images.pixels, self._lines, self._halves.pixels)
        return self._halves


@kernel
def _shrink(geometry: Geometry, images: np.ndarray, lines: np.ndarray, halves: np.ndarray) -> None:
    """`lines` take a row that is filtered downwards, and one that is plainly summed."""
    filtered, plain, boosted = lines[0], lines[1], geometry.scale + 1 == c.BOOSTED_SCALE
    for side in (LEFT, RIGHT):
        for row in range(geometry.rows):
            _filter_down(geometry, images[side], 2 * row, filtered)
            if boosted:
                _sum_down(geometry, images[side], 2 * row, plain)
            for x in range(0, geometry.columns, LANES):
                at = _MARGIN + 2 * x
                outer = _every_other(filtered, at - 1) + _every_other(filtered, at + 2)
                inner = _every_other(filtered, at) + _every_other(filtered, at + 1)
                total = outer + c.SHRINK_INNER * inner
                if boosted:
                    total += _boost(total, plain, 2 * x)
                grey = min(max(rounded_shift(total, c.SHRINK_SHIFT), 0), c.GREY_LEVELS - 1)
                store(halves, (side, row, x), grey)


@inline
def _filter_down(geometry: Geometry, image: np.ndarray, y: int, line: np.ndarray) -> None:
    for x in range(0, geometry.width, LANES):
        outer = _pixels(image, y - 1, x) + _pixels(image, y + 2, x)
        inner = _pixels(image, y, x) + _pixels(image, y + 1, x)
        store(line, (_MARGIN + x,), outer + c.SHRINK_INNER * inner)
    _repeat_ends(line, geometry.width)


@inline
def _sum_down(geometry: Geometry, image: np.ndarray, y: int, line: np.ndarray) -> None:
    for x in range(0, geometry.width, LANES):
        total = _pixels(image, y - _MARGIN, x)
        for dy in range(1, c.BOOST_SIDE):
            total += _pixels(image, y - _MARGIN + dy, x)
        store(line, (_MARGIN + x,), total)
    _repeat_ends(line, geometry.width)


@inline
def _repeat_ends(line: np.ndarray, width: int) -> None:
    line[:_MARGIN] = line[_MARGIN]
    line[_MARGIN + width : _MARGIN + width + c.BOOST_SIDE] = line[_MARGIN + width - 1]


@inline
def _boost(total: Vector, plain: np.ndarray, start: int) -> Vector:
    departure = total
    for dx in range(c.BOOST_SIDE):
        departure -= _every_other(plain, start + dx)
    limit = c.MAX_BOOST // c.BOOST_GAIN
    return c.BOOST_GAIN * min(max(departure, -limit), limit)


@inline
def _pixels(image: np.ndarray, y: int, x: int) -> Vector:
    return convert(load(image, (min(max(y, 0), len(image) - 1), x)), np.int16)


@inline
def _every_other(line: np.ndarray, x: int) -> Vector:
    return evens(load(line, (x,)), load(line, (x + LANES,)))

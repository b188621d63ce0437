"""Buffers and launches of describe.cu, twins.cu, columns.cu, rows.cu and verify.cu."""

from typing import NamedTuple

import numpy as np

from .. import constants as c
from ..engine import Geometry, blocks
from . import source as s
from .device import Buffer
from .gpu import TILE_BLOCK, Gpu, size_of, tiles
from .images import Images

_PAIR = np.dtype("V8")
_PEAK = np.dtype("V16")
_TWIN = np.dtype("V8")
_CELL = np.dtype("V8")


class Matches(NamedTuple):
    images: Images
    cells: Buffer
    shapes: Buffer
    strips: Buffer
    words: Buffer  # the descriptors
    gradients: Buffer
    slots: int  # in each of their rows


class Search:
    """The sizes follow `Frame` in frame.cuh."""

    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._geometry = gpu, geometry
        rows, columns = geometry.rows, geometry.columns
        self._pairs = 2 * blocks(geometry.candidates, 4)
        self._slots = 2 * (columns + self._pairs + 1)
        self._described_rows = rows + 2 * c.VERTICAL_REACH
        descriptors = self._described_rows * (self._slots + self._slots // 2)  # right, left
        self._slicing = slicing = s.slicing_of(geometry.candidates)
        self._tiles = blocks(columns, s.TILE)
        strips = self._tiles * slicing.slices  # in a row
        self._band_rows = _band_rows(rows, strips, gpu.device.multiprocessors)

        self.words = gpu.allocate(descriptors, np.uint64)
        self.gradients = gpu.allocate(descriptors, np.int16)
        self.greys = gpu.allocate(descriptors, np.uint8)
        self.volume = gpu.allocate(rows * strips * s.TILE * slicing.candidates, np.uint16)
        self.entering = gpu.allocate(rows * strips * s.WARP, _PAIR)
        self.keys = gpu.allocate(2 * rows * self._slots, np.uint32)  # reverse match, claims
        self.peaks = gpu.allocate(rows * columns, _PEAK)
        self.cells = gpu.allocate(rows * columns, _CELL)
        self.shapes = gpu.allocate(rows * columns, np.uint32)
        self._strips = blocks(rows, c.STRIP_ROWS), blocks(columns, c.STRIP_CELLS)
        self.strips = gpu.allocate(int(np.prod(self._strips)), _TWIN)

    def __call__(self, images: Images) -> Matches:
        gpu, rows, columns = self._gpu, self._geometry.rows, self._geometry.columns
        size, max_disparity = size_of(self._geometry), self._geometry.max_disparity
        descriptors = self.words, self.gradients, self.greys
        strip_rows, strip_columns = self._strips
        gpu.launch(
            "describe",
            (blocks(self._slots, s.DESCRIBE_SLOTS), blocks(self._described_rows, s.DESCRIBE_ROWS)),
            (s.DESCRIBE_THREADS,),
            *(images.pixels, *descriptors, *size, max_disparity),
        )
        gpu.launch(
            "find_twins",
            (strip_columns, blocks(strip_rows, s.TILE_ROWS)),
            TILE_BLOCK,
            *(*descriptors, self.strips, *size),
        )
        gpu.launch(
            "filter_columns",
            (self._tiles, blocks(rows, self._band_rows), self._slicing.slices),
            (self._slicing.column_threads,),
            *(*descriptors, gpu.weights, self.volume, *size, self._band_rows),
        )
        gpu.launch(
            "reduce_rows",
            (rows,),
            (self._slicing.row_threads,),
            *(self.volume, self.greys, gpu.weights, self.entering, self.peaks, self.keys, *size),
        )
        results = self.cells, self.shapes
        gpu.launch(
            "verify",
            tiles(rows, columns),
            TILE_BLOCK,
            *(self.peaks, self.keys, *descriptors, *results, *size, max_disparity),
        )
        return Matches(images, *results, self.strips, self.words, self.gradients, self._slots)


def _band_rows(rows: int, strips: int, multiprocessors: int) -> int:
    """Tall bands waste the least, and short ones give a large GPU enough blocks."""
    bands = blocks(multiprocessors * s.BLOCKS_PER_MULTIPROCESSOR, strips)
    bands = min(max(bands, blocks(rows, s.MAX_BAND_ROWS)), blocks(rows, s.MIN_BAND_ROWS))
    return blocks(rows, bands)

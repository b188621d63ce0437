"""Buffers and launches of thin.cu."""

from typing import Optional

import numpy as np

from .. import constants as c
from ..engine import POINT, Geometry, Grid, MapCloud, Projection, blocks
from . import source as s
from .gpu import TILE_BLOCK, Gpu, size_of, tiles, trust_limits
from .grading import Cut

_BIN = np.dtype("V16")
_CLOUD = np.dtype([("room", POINT, c.MAP_POINTS), ("length", np.uint32)])


class Thinning:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._min_disparity = gpu, np.int32(geometry.min_disparity)
        self._frame = (*size_of(geometry), self._min_disparity)
        self._tiles = tiles(blocks(geometry.rows, s.FILL_ROWS), geometry.columns)
        self._listed = gpu.allocate(1 + geometry.rows * geometry.columns, np.uint32)
        self._cloud = gpu.allocate(1, _CLOUD)
        self._grid: Optional[Grid] = None

    def __call__(self, cut: Cut, grid: Grid, projection: Projection) -> MapCloud:
        if grid is not self._grid:
            self._adopt(grid)
        kernels = self._gpu.kernels
        kernels["fill_bins"](
            self._tiles,
            TILE_BLOCK,
            (
                *(cut.grades.records, cut.counts, self._slice_of, self._slices),
                *(self._bins, self._occupied, *self._frame, *trust_limits(cut.selection)),
            ),
        )
        kernels["list_bins"](
            (1,), (s.WARP, s.LIST_WARPS), (self._occupied, self._listed, self._span)
        )
        kernels["drain_bins"](
            (s.DRAIN_BLOCKS,),
            (s.TILE_THREADS,),
            (
                *(self._listed, self._bins, self._rays, self._cloud, self._min_disparity),
                *(projection.focal_baseline, projection.cx_offset),
            ),
        )
        cloud = self._gpu.device.download(self._cloud, (), _CLOUD)
        return MapCloud(cloud["room"], cloud["length"])

    def _adopt(self, grid: Grid) -> None:
        gpu, words = self._gpu, blocks(grid.bin_count, 32)
        self._slice_of, self._slices = gpu.constant(grid.slice_of), gpu.constant(grid.slices)
        self._rays = gpu.constant(grid.rays)
        if not self._grid or grid.bin_count != self._grid.bin_count:
            self._span = np.int32(blocks(words, s.LIST_WARPS * s.WARP) * s.WARP)
            self._bins = gpu.constant(np.zeros(grid.bin_count, _BIN))
            self._occupied = gpu.constant(np.zeros(s.LIST_WARPS * self._span, np.uint32))
        self._grid = grid

"""Buffers and launches of thin.cu."""

from typing import Optional

import numpy as np

from .. import constants as c
from ..engine import POINT, Geometry, Grid, Projection, blocks
from . import source as s
from .gpu import TILE_BLOCK, Array, Gpu, size_of, tiles
from .grading import Cut

_BIN = np.dtype("V16")


class Thinning:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._geometry = gpu, geometry
        self._listed = gpu.allocate(1 + geometry.rows * geometry.columns, np.uint32)
        self._points = gpu.array((c.MAP_POINTS,), POINT)
        self._grid: Optional[Grid] = None

    def __call__(self, cut: Cut, grid: Grid, projection: Projection) -> Array:
        """Room for MAP_POINTS, whose copy can start before their number is known."""
        if grid is not self._grid:
            self._adopt(grid)
        gpu, geometry, summary = self._gpu, self._geometry, cut.summary.buffer
        gpu.launch(
            "fill_bins",
            tiles(blocks(geometry.rows, s.FILL_ROWS), geometry.columns),
            TILE_BLOCK,
            *(cut.grades.records, summary, self._slice_of, self._slices),
            *(self._bins, self._occupied, *cut.trust, *size_of(geometry), geometry.min_disparity),
        )
        block = (s.WARP, s.LIST_WARPS)
        gpu.launch("list_bins", (1,), block, self._occupied, self._listed, self._span)
        gpu.launch(
            "drain_bins",
            (s.DRAIN_BLOCKS,),
            (s.TILE_THREADS,),
            *(
                cut.grades.records,
                self._listed,
                self._bins,
                self._rays,
                self._points.buffer,
                summary,
            ),
            *(geometry.columns, geometry.min_disparity),
            *(projection.focal_baseline, projection.cx_offset),
        )
        return self._points

    def _adopt(self, grid: Grid) -> None:
        gpu, words = self._gpu, blocks(grid.bin_count, 32)
        self._slice_of, self._slices = gpu.constant(grid.slice_of), gpu.constant(grid.slices)
        self._rays = gpu.constant(grid.rays)
        if not self._grid or grid.bin_count != self._grid.bin_count:
            self._span = blocks(words, s.LIST_WARPS * s.WARP) * s.WARP
            self._bins = gpu.constant(np.zeros(grid.bin_count, _BIN))
            self._occupied = gpu.constant(np.zeros(s.LIST_WARPS * self._span, np.uint32))
        self._grid = grid

"""Buffers and launches of resample.cu."""

from typing import NamedTuple, Optional

import numpy as np

from ..engine import Geometry, Warp, blocks, mesh_shape
from . import source as s
from .device import Buffer
from .gpu import TILE_BLOCK, Gpu, size_of, tiles
from .grading import Grades
from .images import Images


class LoadedWarp(NamedTuple):
    """Every warp is loaded into the same buffers, so a new correction needs no new graph."""

    first_side: int
    mesh: Buffer
    spans: Buffer


class Resampling:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._geometry = gpu, geometry
        rows, columns = mesh_shape(geometry.height, geometry.width)
        self._grid = (blocks(geometry.width, s.RESAMPLE_THREADS), rows - 1, 2)
        mesh = gpu.allocate(2 * 2 * rows * columns, np.int32)
        spans = gpu.allocate(geometry.rows * 2 * 2, np.int32)
        self._loaded = [LoadedWarp(first_side, mesh, spans) for first_side in range(2)]
        self._pixels = gpu.allocate(2 * geometry.height * geometry.width, np.uint8)
        self._latest: Optional[Warp] = None

    def load(self, warp: Warp) -> LoadedWarp:
        loaded = self._loaded[warp.first_side]
        if warp is not self._latest:
            self._gpu.device.upload(loaded.mesh, warp.mesh)
            self._gpu.device.upload(loaded.spans, warp.spans)
            self._latest = warp
        return loaded

    def __call__(self, images: Images, warp: LoadedWarp) -> Images:
        self._gpu.launch(
            "resample",
            self._grid,
            (s.RESAMPLE_THREADS,),
            *(images.pixels, warp.mesh, self._pixels, *size_of(self._geometry), warp.first_side),
        )
        return Images(self._geometry, self._pixels)

    def confine(self, grades: Grades, warp: LoadedWarp) -> Grades:
        geometry = self._geometry
        self._gpu.launch(
            "confine",
            tiles(geometry.rows, geometry.columns),
            TILE_BLOCK,
            *(warp.spans, grades.records, *size_of(geometry), geometry.min_disparity),
        )
        return grades

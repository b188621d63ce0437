"""Buffers and launches of resample.cu."""

from typing import Optional

import numpy as np

from ..engine import Geometry, Warp, blocks, mesh_shape
from . import source as s
from .gpu import TILE_BLOCK, Gpu, size_of, tiles
from .grading import Grades
from .images import Images


class Resampling:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._geometry, self._size = gpu, geometry, size_of(geometry)
        rows, columns = mesh_shape(geometry.height, geometry.width)
        self._grid = (blocks(geometry.width, s.RESAMPLE_THREADS), rows - 1, 2)
        self._mesh = gpu.allocate(2 * 2 * rows * columns, np.int32)
        self._spans = gpu.allocate(geometry.rows * 2 * 2, np.int32)
        self._pixels = gpu.allocate(2 * geometry.height * geometry.width, np.uint8)
        self._uploaded: Optional[Warp] = None

    def __call__(self, images: Images, warp: Warp) -> Images:
        if warp is not self._uploaded:
            self._gpu.device.upload(self._mesh, warp.mesh)
            self._gpu.device.upload(self._spans, warp.spans)
            self._uploaded = warp
        self._gpu.kernels["resample"](
            self._grid,
            (s.RESAMPLE_THREADS,),
            (images.pixels, self._mesh, self._pixels, *self._size, np.int32(warp.first_side)),
        )
        return Images(self._geometry, self._pixels)

    def confine(self, grades: Grades) -> Grades:
        """To the view of the last warp."""
        geometry = self._geometry
        buffers = self._spans, grades.records, grades.tallies
        self._gpu.kernels["confine"](
            tiles(geometry.rows, geometry.columns),
            TILE_BLOCK,
            (*buffers, *self._size, np.int32(geometry.min_disparity)),
        )
        return grades

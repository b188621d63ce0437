"""Buffers and launches of pixels.cu and cloud.cu, and the results' way back to the host."""

from typing import AbstractSet, Optional

import numpy as np

from .. import constants as c
from ..engine import IMAGE_TYPES, POINT, Geometry, Outputs, Projection, blocks, patch_grid
from . import source as s
from .gpu import TILE_BLOCK, Gpu, size_of, tiles, trust_limits
from .grading import Cut, counts_length

_MARK = np.dtype("V4")


class Emission:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._geometry = gpu, geometry
        pixels = geometry.height * geometry.width
        self._images = [gpu.allocate(pixels, dtype) for dtype in IMAGE_TYPES.values()]
        self._patches, self._counts_shape = patch_grid(geometry), (counts_length(geometry),)
        self._tiles = tiles(geometry.rows, geometry.columns)
        self._frame = (*size_of(geometry), np.int32(geometry.min_disparity))
        self._marks = gpu.allocate(pixels, _MARK)
        self._points = gpu.allocate(pixels, POINT)
        self._rays = gpu.allocate(geometry.width + geometry.height, np.float32)
        self._uploaded_rays: Optional[np.ndarray] = None

    def __call__(self, cut: Cut, projection: Projection, wanted: AbstractSet[str]) -> Outputs:
        device, shape = self._gpu.device, (self._geometry.height, self._geometry.width)
        self._expand(cut, projection, wanted)
        if "points" in wanted:
            self._pack(cut, projection)

        tallies = device.download(cut.grades.tallies, (c.TALLY_HISTOGRAM + c.RANKS,), np.uint32)
        counts = device.download(cut.counts, self._counts_shape, np.uint32)
        arrays = {
            name: device.download(buffer, shape, dtype)
            for buffer, (name, dtype) in zip(self._images, IMAGE_TYPES.items())
            if name in wanted
        }
        device.wait()
        rows_end = 1 + self._geometry.height
        point_counts, patches = counts[1:rows_end], counts[rows_end:].reshape(self._patches)
        if "points" in wanted:  # only now is the cloud's length known
            arrays["points"] = device.download(self._points, (int(point_counts.sum()),), POINT)
            device.wait()
        return Outputs(arrays, tallies[c.TALLY_HISTOGRAM :], int(counts[0]), patches)

    def _expand(self, cut: Cut, projection: Projection, wanted: AbstractSet[str]) -> None:
        selection, grades = cut.selection, cut.grades
        self._gpu.kernels["expand"](
            self._tiles,
            TILE_BLOCK,
            (
                *(grades.images.pixels, grades.records, cut.counts),
                *(*self._images, self._marks, *self._frame, *trust_limits(selection)),
                np.int32(selection.cloud_step),
                *(projection.focal_baseline, projection.cx_offset),
                np.int32(sum(s.WANT_BITS[name] for name in wanted)),
            ),
        )

    def _pack(self, cut: Cut, projection: Projection) -> None:
        if projection.rays is not self._uploaded_rays:
            self._gpu.device.upload(self._rays, projection.rays)
            self._uploaded_rays = projection.rays
        self._gpu.kernels["pack"](
            (blocks(self._geometry.height, s.TILE_ROWS),),
            TILE_BLOCK,
            (
                *(self._marks, cut.counts, self._rays, self._points, *self._frame),
                *(projection.focal_baseline, projection.cx_offset),
            ),
        )

"""The pair's way to the GPU, and its smaller copies."""

from typing import Any, NamedTuple

import numpy as np

from ..engine import Geometry, blocks, halved
from . import source as s
from .device import Buffer
from .gpu import TILE_BLOCK, Gpu, size_of, tiles
from .interop import GpuImage


class Images(NamedTuple):
    geometry: Geometry
    pixels: Buffer  # the left image, then the right


class Loading:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, shape = gpu, (2, geometry.height, geometry.width)
        self._staging = gpu.device.pinned(int(np.prod(shape))).reshape(shape)
        self._images = Images(geometry, gpu.allocate(self._staging.size, np.uint8))

    def __call__(self, left: Any, right: Any) -> Images:
        (geometry, pixels), device = self._images, self._gpu.device
        if isinstance(left, GpuImage):
            sources = device.borrow(left), device.borrow(right), *left.strides, *right.strides
            grid = tiles(geometry.height, geometry.width)
            self._gpu.launch("gather", grid, TILE_BLOCK, *sources, pixels, *size_of(geometry))
        else:
            self._staging[0], self._staging[1] = left, right
            device.upload(pixels, self._staging)
        return self._images


class Shrinking:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, half = gpu, halved(geometry)
        self._halves = Images(half, gpu.allocate(2 * half.height * half.width, np.uint8))

    def __call__(self, images: Images) -> Images:
        half, pixels = self._halves
        grid = (*tiles(blocks(half.height, s.SHRINK_ROWS), half.width), 2)
        size = size_of(images.geometry)
        self._gpu.launch("shrink", grid, TILE_BLOCK, images.pixels, pixels, *size, half.scale)
        return self._halves

"""The pair's way to the GPU, and its smaller copies."""

from typing import NamedTuple

import numpy as np

from ..engine import Geometry, blocks, halved
from . import source as s
from .device import Buffer
from .gpu import TILE_BLOCK, Gpu, size_of, tiles


class Images(NamedTuple):
    geometry: Geometry
    pixels: Buffer  # the left image, then the right


class Upload:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._device = gpu.device
        shape = (2, geometry.height, geometry.width)
        self._staging = gpu.device.pinned(int(np.prod(shape))).reshape(shape)
        self._images = Images(geometry, gpu.allocate(self._staging.size, np.uint8))

    def __call__(self, left: np.ndarray, right: np.ndarray) -> Images:
        self._staging[0], self._staging[1] = left, right
        self._device.upload(self._images.pixels, self._staging)
        return self._images


class Shrinking:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        half = halved(geometry)
        self._kernel, self._frame = (
            gpu.kernels["shrink"],
            (*size_of(geometry), np.int32(half.scale)),
        )
        self._grid = (*tiles(blocks(half.height, s.SHRINK_ROWS), half.width), 2)
        self._halves = Images(half, gpu.allocate(2 * half.height * half.width, np.uint8))

    def __call__(self, images: Images) -> Images:
        self._kernel(self._grid, TILE_BLOCK, (images.pixels, self._halves.pixels, *self._frame))
        return self._halves

"""The pair's way to the GPU."""

from typing import NamedTuple

import numpy as np

from ..engine import Geometry
from .device import Buffer
from .gpu import Gpu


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

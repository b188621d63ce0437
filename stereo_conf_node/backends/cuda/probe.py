"""The buffer and launch of probe.cu."""

import numpy as np

from ..engine import Geometry, Probe, probe_zones
from . import source as s
from .gpu import Gpu, size_of
from .grading import Grades


class Probing:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        down, across = probe_zones(geometry)
        self._gpu, self._grid = gpu, (across, down)
        self._shape = (down * across, len(Probe._fields))
        self._probes = gpu.allocate(max(down * across, 1) * len(Probe._fields), np.int32)
        self._constants = (
            *size_of(geometry),
            *map(np.int32, (geometry.min_disparity, down, across)),
        )

    def __call__(self, grades: Grades) -> np.ndarray:
        if all(self._grid):
            buffers = grades.images.pixels, grades.records, self._probes
            self._gpu.kernels["probe"](self._grid, (s.WARP,), (*buffers, *self._constants))
        return self._gpu.device.download(self._probes, self._shape, np.int32)

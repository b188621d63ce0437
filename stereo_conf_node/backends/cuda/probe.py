"""The buffer and launch of probe.cu."""

import numpy as np

from ..engine import Geometry, Probe, probe_zones
from . import source as s
from .gpu import Array, Gpu, size_of
from .grading import Grades


class Probing:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._geometry = gpu, geometry
        down, across = probe_zones(geometry)
        self._probes = gpu.array((down * across, len(Probe._fields)), np.int32)

    def __call__(self, grades: Grades) -> Array:
        geometry = self._geometry
        down, across = probe_zones(geometry)
        if down and across:
            buffers = grades.images.pixels, grades.records, self._probes.buffer
            numbers = (*size_of(geometry), geometry.min_disparity, down, across)
            self._gpu.launch("probe", (across, down), (s.WARP,), *buffers, *numbers)
        return self._probes

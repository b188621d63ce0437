"""The stages on a GPU. They queue a whole frame, and only `emit` waits."""

import contextlib
from typing import AbstractSet, Iterator, Optional, Tuple

import numpy as np

from ..engine import Engine, Geometry, Grid, MapCloud, Outputs, Program, Projection, Selection, Warp
from .device import CupyDevice
from .gpu import Gpu
from .grading import Cut, Grades, Grading, Quantile
from .images import Images, Shrinking, Upload
from .outputs import Emission
from .probe import Probing
from .resample import Resampling
from .search import Matches, Search
from .thin import Thinning


class CudaEngine(Engine[Images, Matches, Grades, Cut]):
    name = "cuda"

    def __init__(self, program: Program, device: CupyDevice) -> None:
        super().__init__(program, Gpu(program, device))
        self.description = f"CUDA ({device.name})"
        self._device = device

    @contextlib.contextmanager
    def frame(self, shape: Tuple[int, ...]) -> Iterator[Geometry]:
        task = "matching a {1}x{0} pair".format(*shape)
        with self._device.working(task), super().frame(shape) as geometry:
            yield geometry

    def load(self, geometry: Geometry, left: np.ndarray, right: np.ndarray) -> Images:
        return self.workspace(Upload, geometry)(left, right)

    def resample(self, images: Images, warp: Warp) -> Images:
        return self.workspace(Resampling, images.geometry)(images, warp)

    def shrink(self, images: Images) -> Images:
        return self.workspace(Shrinking, images.geometry)(images)

    def search(self, images: Images) -> Matches:
        return self.workspace(Search, images.geometry)(images)

    def grade(self, matches: Matches, coarser: Optional[Grades]) -> Grades:
        return self.workspace(Grading, matches.images.geometry)(matches, coarser)

    def confine(self, grades: Grades, warp: Warp) -> Grades:
        return self.workspace(Resampling, grades.images.geometry).confine(grades)

    def probe(self, grades: Grades) -> np.ndarray:
        return self.workspace(Probing, grades.images.geometry)(grades)

    def select(self, grades: Grades, selection: Selection) -> Cut:
        return self.workspace(Quantile, grades.images.geometry)(grades, selection)

    def thin(self, cut: Cut, grid: Grid, projection: Projection) -> MapCloud:
        return self.workspace(Thinning, cut.grades.images.geometry)(cut, grid, projection)

    def emit(self, cut: Cut, projection: Projection, wanted: AbstractSet[str]) -> Outputs:
        return self.workspace(Emission, cut.grades.images.geometry)(cut, projection, wanted)

    def wait(self) -> None:
        self._device.wait()

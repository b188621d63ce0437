"""The stages on the CPU. `search` ends in `grade`; the others have finished when they return."""

import contextlib
from typing import AbstractSet, Iterator, Sequence, Tuple

import numba
import numpy as np

from ...errors import BackendError
from ..engine import Engine, Geometry, Grid, Outputs, Program, Projection, Selection, Staged, Warp
from .grading import Grades, Grading
from .images import Images, Loading
from .outputs import Emission
from .probe import Probing
from .quantile import Cut, Quantile
from .resample import Resampling, confine
from .search import Matches, Search, VolumeSearch
from .shrink import Shrinking
from .thin import Thinning
from .workers import Workers


class CpuEngine(Engine[Images, Matches, Grades, Cut]):
    name = "cpu"

    def __init__(self, program: Program, threads: int = 0) -> None:
        self.threads = threads or numba.config.NUMBA_NUM_THREADS
        self.description = f"the CPU ({self.threads} thread{'s' if self.threads > 1 else ''})"
        self._workers = Workers(program, self.threads)
        super().__init__(program, self._workers)

    @contextlib.contextmanager
    def frame(self, shape: Tuple[int, ...]) -> Iterator[Geometry]:
        try:
            with super().frame(shape) as geometry:
                yield geometry
        except MemoryError as error:
            raise BackendError(
                "there is too little memory to match a {1}x{0} pair: stop other programs, or "
                "lower the resolution or num_disparities".format(*shape)
            ) from error
        finally:
            self._workers.end_frame()

    def load(self, geometry: Geometry, left: np.ndarray, right: np.ndarray) -> Images:
        return self.workspace(Loading, geometry)(left, right)

    def resample(self, images: Images, warp: Warp) -> Images:
        return self.workspace(Resampling, images.geometry)(images, warp)

    def shrink(self, images: Images) -> Images:
        return self.workspace(Shrinking, images.geometry)(images)

    def search(self, images: Images) -> Matches:
        return self.workspace(Search, images.geometry)(images)

    def grade(self, scales: Sequence[Matches]) -> Grades:
        return self.workspace(Grading, scales[0].images.geometry)(scales)

    def confine(self, grades: Grades, warp: Warp) -> Grades:
        return confine(grades, warp)

    def probe(self, grades: Grades) -> np.ndarray:
        return self.workspace(Probing, grades.matches.images.geometry)(grades)

    def select(self, grades: Grades, selection: Selection) -> Cut:
        return self.workspace(Quantile, grades.matches.images.geometry)(grades, selection)

    def thin(self, cut: Cut, grid: Grid, projection: Projection) -> np.ndarray:
        return self.workspace(Thinning, cut.grades.matches.images.geometry)(cut, grid, projection)

    def emit(self, cut: Cut, projection: Projection, wanted: AbstractSet[str]) -> Outputs:
        return self.workspace(Emission, cut.grades.matches.images.geometry)(cut, projection, wanted)

    def collect(self, staged: Staged, on_device: bool = False) -> Outputs:
        if staged.map_points is not None:
            staged.emitted.arrays["map_points"] = staged.map_points
        return staged.emitted._replace(probes=staged.probes)

    def wait(self) -> None:
        self._workers.finish()


class VolumeEngine(CpuEngine):
    """Its matches also have their `volume`, for graph cuts and for measuring other confidences."""

    def search(self, images: Images) -> Matches:
        return self.workspace(VolumeSearch, images.geometry)(images)

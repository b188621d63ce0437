"""The stages on a GPU. They are recorded once as a graph, and only `collect` waits."""

import contextlib
from typing import AbstractSet, Any, Callable, Dict, Iterator, Sequence, Tuple

import numpy as np

from ..engine import (
    Engine,
    Geometry,
    Grid,
    Outputs,
    Program,
    Projection,
    Selection,
    Staged,
    Warp,
)
from .device import CupyDevice
from .gpu import Array, Gpu, Graph
from .grading import Cut, Grades, Grading, Quantile
from .images import Images, Loading, Shrinking
from .outputs import Emission, Emitted, collect, without_records
from .probe import Probing
from .resample import LoadedWarp, Resampling
from .search import Matches, Search
from .thin import Thinning

# A node alternates between a few, as its preview and its subscribers come and go.
_MOST_GRAPHS = 6


class CudaEngine(Engine[Images, Matches, Grades, Cut]):
    name = "cuda"

    def __init__(self, program: Program, device: CupyDevice) -> None:
        self._gpu, self._device = Gpu(program, device), device
        self._graphs: Dict[Tuple[int, ...], Tuple[Graph, Any]] = {}
        super().__init__(program, self._gpu)
        self.description = f"CUDA ({device.name})"

    @contextlib.contextmanager
    def frame(self, shape: Tuple[int, ...]) -> Iterator[Geometry]:
        task = "matching a {1}x{0} pair".format(*shape)
        with self._device.working(task), super().frame(shape) as geometry:
            yield geometry

    def release(self) -> None:
        self._graphs.clear()
        super().release()

    def run(self, stages: Callable[..., Staged], *arguments: Any) -> Staged:
        key = tuple(map(id, arguments))
        entry = self._graphs.pop(key, None)
        if not entry:  # it holds the arguments, so that no other object can take their ids
            entry = self._gpu.record(lambda: stages(self, *arguments)), arguments
            if len(self._graphs) == _MOST_GRAPHS:
                del self._graphs[next(iter(self._graphs))]
        self._graphs[key] = entry  # the least recently used comes first
        graph, _ = entry
        graph.launch()
        return graph.value

    def load(self, geometry: Geometry, left: Any, right: Any) -> Images:
        return self.workspace(Loading, geometry)(left, right)

    def load_warp(self, geometry: Geometry, warp: Warp) -> LoadedWarp:
        return self.workspace(Resampling, geometry).load(warp)

    def resample(self, images: Images, warp: LoadedWarp) -> Images:
        return self.workspace(Resampling, images.geometry)(images, warp)

    def shrink(self, images: Images) -> Images:
        return self.workspace(Shrinking, images.geometry)(images)

    def search(self, images: Images) -> Matches:
        return self.workspace(Search, images.geometry)(images)

    def grade(self, scales: Sequence[Matches]) -> Grades:
        return self.workspace(Grading, scales[0].images.geometry)(scales)

    def confine(self, grades: Grades, warp: LoadedWarp) -> Grades:
        return self.workspace(Resampling, grades.images.geometry).confine(grades, warp)

    def probe(self, grades: Grades) -> Array:
        return self.workspace(Probing, grades.images.geometry)(grades)

    def select(self, grades: Grades, selection: Selection) -> Cut:
        return self.workspace(Quantile, grades.images.geometry)(grades, selection)

    def thin(self, cut: Cut, grid: Grid, projection: Projection) -> Array:
        return self.workspace(Thinning, cut.grades.images.geometry)(cut, grid, projection)

    def emit(self, cut: Cut, projection: Projection, wanted: AbstractSet[str]) -> Emitted:
        return self.workspace(Emission, cut.grades.images.geometry)(cut, projection, wanted)

    def collect(self, staged: Staged, on_device: bool = False) -> Outputs:
        return collect(self._device, staged, on_device)

    def to_device(self, array: np.ndarray) -> Any:
        return self._device.to_cupy(np.ndarray(*without_records(array.shape, array.dtype), array))

    def wait(self) -> None:
        self._device.wait()

"""The forward pass is the CPU back end's own, so training sees exactly what a robot computes."""

from typing import Dict, List, NamedTuple, Tuple

import numpy as np

from ..backends.cpu.engine import CpuEngine
from ..backends.cpu.network import Dense, Network
from ..backends.cpu.search import Matches
from ..backends.engine import Geometry, Model, Program
from ..backends.tables import smoothing_weights
from ..evaluation.scenes import Scene
from ..matcher import search_pyramid


class RecordingNetwork(Network):
    """Keeps every row of what its layers read, for the backward pass."""

    def rows_kept(self, geometry: Geometry) -> int:
        return geometry.rows


class Pass(NamedTuple):
    network: RecordingNetwork
    matches: List[Matches]

    @property
    def scales(self) -> int:
        """How many were searched."""
        return len(self.matches)

    @property
    def greys(self) -> np.ndarray:
        """Of the full-size cells."""
        return self.matches[0].plane(self.matches[0].cells.grey)


class Forward:
    """For one thread. A pass lasts until the next."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._engines: Dict[Tuple[int, ...], CpuEngine] = {}

    def __call__(self, scene: Scene, scales: int, matrices: Dict[str, Dense]) -> Pass:
        key = (scene.num_disparities, scales, *scene.left.shape)
        if key not in self._engines:
            program = Program(0, scene.num_disparities, scales, smoothing_weights(), self._model)
            self._engines[key] = CpuEngine(program, threads=1)
        engine = self._engines[key]
        with engine.frame(scene.left.shape) as geometry:
            found = search_pyramid(engine, engine.load(geometry, scene.left, scene.right))
            network = engine.workspace(RecordingNetwork, geometry)
            network.matrices = matrices
            network(found)
        return Pass(network, found)

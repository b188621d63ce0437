"""What every CUDA stage needs: the device, the compiled kernels and the program's tables."""

from typing import Any, Callable, List, NamedTuple, Optional, Tuple

import numpy as np

from ..engine import Geometry, Program, blocks
from ..tables import LEVEL_CONFIDENCE
from . import source as s
from .device import Buffer, CupyDevice
from .graph import Launch, Signatures, in_sequence, side_by_side

TILE_BLOCK = (s.WARP, s.TILE_ROWS)
# Any one kernel fills a TX2's two multiprocessors, and a second would only evict its cached data.
_MOST_FILLED_BY_ONE_KERNEL = 2


class Array(NamedTuple):
    """The front of a buffer."""

    buffer: Buffer
    shape: Tuple[int, ...]
    dtype: np.dtype


class Graph(NamedTuple):
    launch: Callable[[], None]
    launches: List[Launch]  # they keep its buffers alive
    value: Any  # what the stages returned


class Gpu:
    def __init__(self, program: Program, device: CupyDevice) -> None:
        self.device = device
        sources = s.stages_source(program.num_disparities), s.network_source(program.model)
        self._signatures = Signatures("\n".join(sources))
        self._recorded: Optional[List[Launch]] = None
        device.compile({source: tuple(Signatures(source).parameters) for source in sources})
        with device.working("starting"):
            self.weights = self.constant(program.weights)
            self.level_confidence = self.constant(LEVEL_CONFIDENCE)
            device.wait()

    def launch(
        self, kernel: str, grid: Tuple[int, ...], block: Tuple[int, ...], *arguments: Any
    ) -> None:
        launch = self._signatures.bind(kernel, grid, block, arguments)
        if self._recorded is None:
            self.device.launch(launch)
        else:
            self._recorded.append(launch)

    def record(self, stages: Callable[[], Any]) -> Graph:
        """CUDA's capture starts only after the stages have returned, so they may allocate."""
        launches = self._recorded = []
        try:
            value = stages()
        finally:
            self._recorded = None
        is_small = self.device.multiprocessors <= _MOST_FILLED_BY_ONE_KERNEL
        nodes = in_sequence(launches) if is_small else side_by_side(launches)
        return Graph(self.device.capture(nodes), launches, value)

    def allocate(self, count: int, dtype: Any) -> Buffer:
        return self.device.allocate(count * np.dtype(dtype).itemsize)

    def array(self, shape: Tuple[int, ...], dtype: Any) -> Array:
        return Array(self.allocate(max(int(np.prod(shape)), 1), dtype), shape, np.dtype(dtype))

    def constant(self, table: np.ndarray) -> Buffer:
        """Always a new buffer, as a graph may still read the last one."""
        buffer = self.device.allocate(table.nbytes)
        self.device.upload(buffer, table)
        return buffer


def size_of(geometry: Geometry) -> Tuple[int, int]:
    """The two arguments from which a kernel makes its `Frame`."""
    return geometry.height, geometry.width


def tiles(rows: int, columns: int) -> Tuple[int, int]:
    """The grid of TILE_BLOCKs that has a thread for each row and column."""
    return blocks(columns, s.WARP), blocks(rows, s.TILE_ROWS)

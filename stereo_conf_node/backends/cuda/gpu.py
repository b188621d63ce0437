"""What every CUDA stage needs: the device, the compiled kernels and the program's tables."""

import functools
from typing import Any, Callable, Tuple

import numpy as np

from ..engine import Geometry, Program, Selection, blocks
from ..tables import LEVEL_CONFIDENCE
from . import source as s
from .device import Buffer, CupyDevice

TILE_BLOCK = (s.WARP, s.TILE_ROWS)
Launch = Callable[..., None]


class Gpu:
    def __init__(self, program: Program, device: CupyDevice) -> None:
        self.device = device
        self.kernels = device.compile(s.program_source(program))
        with device.working("starting"):
            self.weights = self.constant(program.weights)
            self.logits = [self.constant(of_scale) for of_scale in program.logits]
            self.heads = [self.constant(of_scale) for of_scale in program.heads]
            self.level_confidence = self.constant(LEVEL_CONFIDENCE)
            device.wait()

    def launch(
        self, name: str, grid: Tuple[int, ...], block: Tuple[int, ...], fixed: Tuple[Any, ...]
    ) -> Launch:
        """A kernel with all but its first arguments worked out, which saves a slow CPU's time."""
        kernel = self.kernels[name]
        return lambda *first: kernel(grid, block, first + fixed)

    def allocate(self, count: int, dtype: Any) -> Buffer:
        return self.device.allocate(count * np.dtype(dtype).itemsize)

    def constant(self, table: np.ndarray) -> Buffer:
        buffer = self.device.allocate(table.nbytes)
        self.device.upload(buffer, table)
        return buffer


def size_of(geometry: Geometry) -> Tuple[np.int32, np.int32]:
    """The two arguments from which a kernel makes its `Frame`."""
    return np.int32(geometry.height), np.int32(geometry.width)


@functools.lru_cache(maxsize=4)
def trust_limits(selection: Selection) -> Tuple[np.int32, ...]:
    """The arguments from which a kernel makes its `Trust`."""
    return tuple(map(np.int32, (selection.spared, selection.farthest, selection.nearest)))


def tiles(rows: int, columns: int) -> Tuple[int, int]:
    """The grid of TILE_BLOCKs that has a thread for each row and column."""
    return blocks(columns, s.WARP), blocks(rows, s.TILE_ROWS)

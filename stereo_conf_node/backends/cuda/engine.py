"""Buffers, launch shapes and arguments of the CUDA kernels."""

from typing import AbstractSet, Any, Dict, Tuple

import numpy as np

from .. import constants as c
from ..engine import IMAGE_TYPES, POINT, Engine, Outputs, Program, Projection, Selection, blocks
from ..tables import LEVEL_CONFIDENCE
from . import source as s
from .device import CupyDevice

_TILE = (32, s.TILE_ROWS)


class CudaEngine(Engine):
    name = "cuda"

    def __init__(self, program: Program, device: CupyDevice) -> None:
        super().__init__(program)
        self.description = f"CUDA ({device.name})"
        self._device, self._kernels = device, device.compile(s.program_source(program))
        self._buffers: Dict[str, Any] = {}
        self._pairs = 2 * blocks(program.num_disparities, 4)

    def _allocate(self, height: int, width: int) -> None:
        self._size = (np.int32(height), np.int32(width))
        self._rows, self._columns = rows, columns = blocks(height, 2), blocks(width, 2)
        self._slots = 2 * (columns + self._pairs + 1)
        descriptors = (rows + 2 * c.VERTICAL_REACH) * self._slots * 3 // 2
        cells, pixels = rows * columns, height * width
        sizes = {
            "images": 2 * pixels,
            "words": 8 * descriptors,
            "gradients": 2 * descriptors,
            "greys": descriptors,
            "volume": 4 * rows * blocks(columns, s.TILE) * s.TILE * self._pairs,
            "keys": 4 * 2 * rows * self._slots,
            "peaks": 16 * cells,
            "cells": 8 * (rows + 2 * s.MARGIN) * (columns + 2 * s.MARGIN),
            "own_cues": 4 * cells,
            "grades": 8 * cells,
            "tallies": 4 * (c.TALLY_HISTOGRAM + c.RANKS),
            "counts": 4 * (1 + height),
            "marks": 4 * pixels,
            "rays": 4 * (width + height),
            "points": POINT.itemsize * pixels,
            **{name: dtype.itemsize * pixels for name, dtype in IMAGE_TYPES.items()},
        }
        tables = {
            "weights": self.program.weights,
            "logits": self.program.logits,
            "level_confidence": LEVEL_CONFIDENCE,
        }
        sizes.update({name: table.nbytes for name, table in tables.items()})
        self._buffers.clear()
        self._buffers.update(self._device.allocate(sizes))
        for name, table in tables.items():
            self._device.upload(self._buffers[name], table)
        self._staging = self._device.staging((2, height, width), np.uint8)
        self._rays = np.zeros(0, np.float32)

    def _upload(self, left: np.ndarray, right: np.ndarray) -> None:
        self._staging[0], self._staging[1] = left, right
        self._device.upload(self._buffers["images"], self._staging)

    def search(self) -> None:
        max_disparity = np.int32(self.program.max_disparity)
        described_rows = self._rows + 2 * c.VERTICAL_REACH
        self._launch(
            "describe",
            (blocks(self._slots, s.DESCRIBE_SLOTS), blocks(described_rows, s.DESCRIBE_ROWS), 2),
            (s.DESCRIBE_THREADS,),
            "images words gradients greys keys tallies",
            (*self._size, max_disparity),
        )
        self._launch(
            "filter_columns",
            (
                blocks(self._columns * self._pairs // 2, s.COLUMN_THREADS),
                blocks(self._rows, s.BAND_ROWS),
            ),
            (s.COLUMN_THREADS,),
            "words gradients greys weights volume",
            self._size,
        )
        self._launch(
            "reduce_rows",
            (self._rows,),
            (s.ROW_THREADS,),
            "volume greys weights peaks keys",
            self._size,
        )
        self._launch(
            "verify",
            _tiles(self._rows + 2 * s.MARGIN, self._columns + 2 * s.MARGIN),
            _TILE,
            "peaks keys words gradients greys cells own_cues tallies",
            (*self._size, max_disparity),
        )

    def grade(self) -> np.ndarray:
        self._launch(
            "grade",
            _tiles(self._rows, self._columns),
            _TILE,
            "cells own_cues logits level_confidence grades tallies",
            self._size,
        )
        tallies = self._download("tallies", (c.TALLY_HISTOGRAM + c.RANKS,), np.uint32)
        self.wait()
        return tallies[c.TALLY_HISTOGRAM :]

    def emit(
        self, selection: Selection, projection: Projection, wanted: AbstractSet[str]
    ) -> Outputs:
        height, width = map(int, self._size)
        floor, ceiling, keep, *limits = map(np.int32, selection)
        min_disparity = np.int32(self.program.min_disparity)
        scale = (projection.focal_baseline, projection.cx_offset)
        wanted_bits = np.int32(sum(s.WANT_BITS[name] for name in wanted))
        self._launch(
            "find_cut", (1,), (c.LEVELS,), "tallies counts", (self._size[0], floor, ceiling, keep)
        )
        self._launch(
            "expand",
            _tiles(height, width),
            _TILE,
            "images grades counts disparity confidence trusted depth marks",
            (*self._size, min_disparity, *limits, *scale, wanted_bits),
        )
        if "points" in wanted:
            if not np.array_equal(projection.rays, self._rays):
                self._rays = projection.rays
                self._device.upload(self._buffers["rays"], self._rays)
            self._launch(
                "pack",
                (blocks(height, s.TILE_ROWS),),
                _TILE,
                "marks counts rays points",
                (*self._size, min_disparity, *scale),
            )

        counts = self._download("counts", (1 + height,), np.uint32)
        arrays = {
            name: self._download(name, (height, width), dtype)
            for name, dtype in IMAGE_TYPES.items()
            if name in wanted
        }
        self.wait()
        if "points" in wanted:
            arrays["points"] = self._download("points", (int((counts[1:] & 0xFFFF).sum()),), POINT)
            self.wait()
        return Outputs(arrays, int(counts[0]), int((counts[1:] >> 16).sum()))

    def wait(self) -> None:
        self._device.wait()

    @property
    def buffer_bytes(self) -> int:
        return sum(buffer.nbytes for buffer in self._buffers.values())

    def _launch(
        self,
        kernel: str,
        grid: Tuple[int, ...],
        block: Tuple[int, ...],
        buffers: str,
        scalars: Tuple[Any, ...],
    ) -> None:
        self._kernels[kernel](grid, block, (*map(self._buffers.get, buffers.split()), *scalars))

    def _download(self, name: str, shape: Tuple[int, ...], dtype: Any) -> np.ndarray:
        return self._device.download(self._buffers[name], shape, dtype)


def _tiles(rows: int, columns: int) -> Tuple[int, int]:
    return blocks(columns, _TILE[0]), blocks(rows, _TILE[1])

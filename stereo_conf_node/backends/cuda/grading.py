"""Buffers and launches of the network's kernels, and of quantile.cu."""

from typing import Any, Dict, NamedTuple, Sequence, Tuple

import numpy as np

from .. import constants as c
from ..engine import Geometry, Selection, blocks, patch_grid, pyramid
from ..network import LAYERS
from . import source as s
from .device import Buffer
from .gpu import TILE_BLOCK, Array, Gpu, size_of, tiles
from .images import Images
from .layer_source import buffers_of
from .search import Matches

_GRADE = np.dtype("V8")


class Grades(NamedTuple):
    images: Images
    records: Buffer


class Cut(NamedTuple):
    grades: Grades
    selection: Selection
    summary: Array  # see SUMMARY_CUT
    trust: Tuple[Any, ...]  # the arguments that a kernel needs for a `Trust`


class Grading:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._geometries = gpu, pyramid(geometry)
        self._records = gpu.allocate(geometry.rows * geometry.columns, _GRADE)
        self._planes: Dict[str, Buffer] = {}
        for layer in LAYERS:
            for name, is_written in buffers_of(layer).items():
                if is_written and name != "grades":
                    depth = layer.groups if name == layer.name else 1
                    self._planes[name] = self._zeros(self._geometries[layer.scale], depth)

    def __call__(self, scales: Sequence[Matches]) -> Grades:
        others = dict(grades=self._records, level_confidence=self._gpu.level_confidence)
        for layer in LAYERS:
            geometry, is_searched = self._geometries[layer.scale], layer.scale < len(scales)
            # With no candidates a kernel reads nothing of the search, so any scale's will do.
            found = scales[layer.scale if is_searched else -1]
            buffers = {**found._asdict(), **self._planes, **others}
            self._gpu.launch(
                layer.name,
                (blocks(geometry.columns, s.LAYER_COLUMNS), blocks(geometry.rows, s.LAYER_ROWS)),
                (s.LAYER_COLUMNS, s.LAYER_ROWS),
                *(buffers[name] for name in buffers_of(layer)),
                *(*size_of(geometry), geometry.min_disparity),
                *(is_searched * geometry.candidates, found.slots),
            )
        return Grades(scales[0].images, self._records)

    def _zeros(self, geometry: Geometry, depth: int) -> Buffer:
        """See `Site` in layers.cuh."""
        pitch = (blocks(geometry.columns, s.PLANE_MARGIN) + 2) * s.PLANE_MARGIN
        shape = depth, geometry.rows + 2 * s.PLANE_MARGIN, pitch
        return self._gpu.constant(np.zeros(shape, np.uint32))


class Quantile:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        down, across = patch_grid(geometry)
        self._gpu, self._geometry = gpu, geometry
        self._tallies = gpu.constant(np.zeros(c.RANKS + 1, np.uint32))
        self._summary = gpu.array((s.SUMMARY_ROWS + geometry.height + down * across,), np.uint32)

    def __call__(self, grades: Grades, selection: Selection) -> Cut:
        gpu, geometry, (summary, (length,), _) = self._gpu, self._geometry, self._summary
        gpu.launch(
            "rank_cells",
            tiles(geometry.rows, geometry.columns),
            TILE_BLOCK,
            *(grades.records, self._tallies, *size_of(geometry), selection.floor, selection.sure),
        )
        gpu.launch(
            "find_cut", (1,), (s.CUT_THREADS,), self._tallies, summary, length, selection.keep
        )
        # With no mask its pitch is 0, and any buffer will do.
        mask = gpu.constant(selection.mask) if selection.mask.size else gpu.weights
        limits = selection.horizon, selection.farthest, selection.nearest
        return Cut(grades, selection, self._summary, (mask, selection.mask.shape[1], *limits))

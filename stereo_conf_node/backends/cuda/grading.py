"""Buffers and launches of confidence.cu and quantile.cu."""

from typing import NamedTuple, Optional

import numpy as np

from .. import constants as c
from ..engine import Geometry, Selection, blocks, patch_grid
from . import source as s
from .device import Buffer
from .gpu import Gpu, size_of
from .images import Images
from .search import Matches

_GRADE = np.dtype("V8")


class Grades(NamedTuple):
    images: Images
    records: Buffer
    tallies: Buffer


class Cut(NamedTuple):
    grades: Grades
    selection: Selection
    counts: Buffer  # the lowest trusted rank, the points of each row, then the patches


class Grading:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._kernel = gpu.kernels["grade"]
        self._grid = blocks(geometry.columns, s.WARP), blocks(geometry.rows, s.GRADE_ROWS)
        self._model = gpu.logits[geometry.scale], gpu.heads[geometry.scale], gpu.level_confidence
        self._frame = (*size_of(geometry), *map(np.int32, (geometry.min_disparity, geometry.scale)))
        self._records = gpu.allocate(geometry.rows * geometry.columns, _GRADE)

    def __call__(self, matches: Matches, coarser: Optional[Grades]) -> Grades:
        above = coarser.records if coarser else matches.cells  # any buffer, as it is not read
        self._kernel(
            self._grid,
            (s.WARP, s.GRADE_ROWS),
            (
                *(matches.cells, matches.own_cues, matches.strips, above, *self._model),
                *(self._records, matches.tallies, *self._frame, np.int32(coarser is not None)),
            ),
        )
        return Grades(matches.images, self._records, matches.tallies)


def counts_length(geometry: Geometry) -> int:
    down, across = patch_grid(geometry)
    return 1 + geometry.height + down * across


class Quantile:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._length = gpu, np.int32(counts_length(geometry))
        self._counts = gpu.allocate(counts_length(geometry), np.uint32)

    def __call__(self, grades: Grades, selection: Selection) -> Cut:
        limits = map(np.int32, (selection.floor, selection.ceiling, selection.keep))
        self._gpu.kernels["find_cut"](
            (1,), (c.LEVELS,), (grades.tallies, self._counts, self._length, *limits)
        )
        return Cut(grades, selection, self._counts)

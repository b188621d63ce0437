"""Buffers and launches of confidence.cu and quantile.cu."""

from typing import NamedTuple

import numpy as np

from .. import constants as c
from ..engine import Geometry, Selection
from .device import Buffer
from .gpu import TILE_BLOCK, Gpu, size_of, tiles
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
    counts: Buffer  # the lowest trusted rank, then a word for each row of pixels


class Grading:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._size = gpu, size_of(geometry)
        self._grid = tiles(geometry.rows, geometry.columns)
        self._records = gpu.allocate(geometry.rows * geometry.columns, _GRADE)

    def __call__(self, matches: Matches) -> Grades:
        model = self._gpu.logits, self._gpu.level_confidence
        self._gpu.kernels["grade"](
            self._grid,
            TILE_BLOCK,
            (matches.cells, matches.own_cues, *model, self._records, matches.tallies, *self._size),
        )
        return Grades(matches.images, self._records, matches.tallies)


class Quantile:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._height = gpu, np.int32(geometry.height)
        self._counts = gpu.allocate(1 + geometry.height, np.uint32)

    def __call__(self, grades: Grades, selection: Selection) -> Cut:
        limits = map(np.int32, (selection.floor, selection.ceiling, selection.keep))
        self._gpu.kernels["find_cut"](
            (1,), (c.LEVELS,), (grades.tallies, self._counts, self._height, *limits)
        )
        return Cut(grades, selection, self._counts)

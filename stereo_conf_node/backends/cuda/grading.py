"""Buffers and launches of confidence.cu and quantile.cu."""

from typing import NamedTuple, Optional

import numpy as np

from .. import constants as c
from ..engine import Geometry, Selection, blocks, patch_grid
from . import source as s
from .device import Buffer
from .gpu import Array, Gpu, size_of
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
    summary: Array  # see SUMMARY_CUT


class Grading:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._geometry = gpu, geometry
        self._records = gpu.allocate(geometry.rows * geometry.columns, _GRADE)

    def __call__(self, matches: Matches, coarser: Optional[Grades]) -> Grades:
        gpu, geometry = self._gpu, self._geometry
        above = coarser.records if coarser else matches.cells  # any buffer, as it is not read
        gpu.launch(
            "grade",
            (blocks(geometry.columns, s.WARP), blocks(geometry.rows, s.GRADE_ROWS)),
            (s.WARP, s.GRADE_ROWS),
            *(matches.cells, matches.own_cues, matches.strips, above),
            *(gpu.logits[geometry.scale], gpu.heads[geometry.scale], gpu.level_confidence),
            *(self._records, matches.tallies, *size_of(geometry), geometry.min_disparity),
            *(geometry.scale, coarser is not None),
        )
        return Grades(matches.images, self._records, matches.tallies)


class Quantile:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        down, across = patch_grid(geometry)
        self._gpu = gpu
        self._summary = gpu.array((s.SUMMARY_ROWS + geometry.height + down * across,), np.uint32)

    def __call__(self, grades: Grades, selection: Selection) -> Cut:
        buffers = grades.tallies, self._gpu.level_confidence, self._summary.buffer
        limits = selection.floor, selection.ceiling, selection.keep
        self._gpu.launch("find_cut", (1,), (c.LEVELS,), *buffers, *self._summary.shape, *limits)
        return Cut(grades, selection, self._summary)

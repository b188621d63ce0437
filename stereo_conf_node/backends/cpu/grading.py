"""From each cell's match, and what it inherits, to its answer and rank."""

from typing import NamedTuple, Optional

import numpy as np

from ...runtime.jit import kernel
from .. import constants as c
from ..cues import LAST_CURVE_CUE, Cue
from ..engine import Geometry, Selection, halved
from .buffers import MARGIN, Cells, aligned, pitch_of
from .cells import repeat_edges
from .confidence import Tables, choose, count_row, rank_cells
from .fusion import INHERITANCE_LINES, inherit_row
from .neighbours import COLUMN_SUMS, frame_cues, sum_columns, survey
from .search import Matches
from .simd import LANES, load, store
from .twins import STRIP_SUMS, sum_strips
from .workers import Workers

_CURVE_CUES = LAST_CURVE_CUE.value + 1


class Findings(NamedTuple):
    """What leads to the answers: of the latest row, or with `KeptGrading` of every row."""

    cues: np.ndarray  # uint8 (row, cue, column)
    own: np.ndarray  # (row, column): the smoothed disparity, before any is inherited
    inheritance: np.ndarray  # (row, line, column); see fusion.py


class Grades(NamedTuple):
    matches: Matches  # whose cells now have their answers
    histogram: np.ndarray  # of the ranks, at the full size only
    findings: Findings


class Cut(NamedTuple):
    grades: Grades
    selection: Selection
    rank: int


class _Band(NamedTuple):
    start: int
    stop: int
    tables: Tables
    findings: Findings
    column_sums: np.ndarray
    strip_sums: np.ndarray
    histogram: np.ndarray


class Grading:
    def __init__(self, workers: Workers, geometry: Geometry) -> None:
        self._workers, self._coarse = workers, halved(geometry)
        strips = pitch_of(geometry) // c.STRIP_CELLS
        self._bands = [
            _Band(
                start,
                stop,
                _tables(workers, geometry.scale),
                _findings(geometry, rows=1),
                aligned((COLUMN_SUMS, pitch_of(geometry) + 2 * MARGIN), np.int16),
                np.zeros((strips, STRIP_SUMS), np.int16),
                np.zeros(c.RANKS, np.int32),
            )
            for start, stop in workers.bands(geometry.rows, geometry.scale)
        ]

    def __call__(self, matches: Matches, coarser: Optional[Grades]) -> Grades:
        matches.job.finish()
        geometry, tallies = matches.images.geometry, sum(band.tallies for band in matches.bands)
        found = matches.cells, matches.curve_cues, matches.strips, tallies
        above = (coarser.matches if coarser else matches).cells, self._coarse, bool(coarser)
        self._workers.each(lambda band: _grade(geometry, band, *found, *above), self._bands)
        histogram = sum(band.histogram for band in self._bands)
        return Grades(matches, np.asarray(histogram), self._bands[0].findings)


class KeptGrading(Grading):
    """Keeps the findings of every row."""

    def __init__(self, workers: Workers, geometry: Geometry) -> None:
        super().__init__(workers, geometry)
        findings = _findings(geometry, geometry.rows)
        self._bands = [band._replace(findings=findings) for band in self._bands]


def _tables(workers: Workers, scale: int) -> Tables:
    program, sums = workers.program, aligned((LANES,), np.uint32)
    head_sums = aligned((LANES + 1,), np.uint64)  # the spare one is read, and not used
    return Tables(
        program.cue_pairs,
        program.logits[scale].view(np.uint32)[..., 0].copy(),
        program.fusion_pairs,
        program.heads[scale].view(np.uint64)[..., 0].copy(),
        aligned((max(len(program.cue_pairs), len(program.fusion_pairs)), LANES), np.uint16),
        sums,
        sums.view(np.uint16),
        head_sums,
        head_sums.view(np.uint16),
    )


def _findings(geometry: Geometry, rows: int) -> Findings:
    pitch = pitch_of(geometry)
    return Findings(
        aligned((rows, len(Cue), pitch), np.uint8),
        aligned((rows, pitch), np.int16),
        aligned((rows, INHERITANCE_LINES, 2 * pitch_of(halved(geometry))), np.int16),
    )


@kernel
def _grade(
    geometry: Geometry,
    band: _Band,
    cells: Cells,
    curve_cues: np.ndarray,
    strips: np.ndarray,
    tallies: np.ndarray,
    coarser: Cells,
    coarse: Geometry,
    has_coarser: bool,
) -> None:
    band.histogram[:] = 0
    for row in range(band.start, band.stop):
        kept = row % len(band.findings.cues)
        cues, inheritance = band.findings.cues[kept], band.findings.inheritance[kept]
        for cue in range(_CURVE_CUES):  # in the order of memory, which the CPU then fetches ahead
            for x in range(0, geometry.columns, LANES):
                store(cues, (cue, x), load(curve_cues, (row, cue, x)))
        frame_cues(geometry, tallies, cues)
        if row == band.start or row % c.STRIP_ROWS == 0:
            sum_strips(strips, row // c.STRIP_ROWS, band.strip_sums)
        sum_columns(row, cells, band.column_sums)
        if has_coarser:
            inherit_row(geometry, coarse, row, cells, coarser, inheritance)
        for x in range(0, geometry.columns, LANES):
            own, flat = survey(row, x, cells, band.column_sums, band.strip_sums, cues)
            store(band.findings.own, (kept, x), own)
            flags = load(cells.flags, (row, MARGIN + x))
            answer = choose(geometry, x, own, flags, band.tables, inheritance, cues)
            rank_cells(row, x, answer, flat, cues, cells)
        if geometry.scale == 0:
            count_row(geometry, row, cells, band.histogram)
        for plane in (cells.smoothed, cells.rank, cells.confidence, cells.spared, cells.hint):
            repeat_edges(plane, row, geometry.columns)

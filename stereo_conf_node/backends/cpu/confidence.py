"""From cues to ranks, and the quantile of ranks. See cuda_kernels/confidence.cu and quantile.cu."""

import numpy as np

from ...runtime.jit import inline, kernel
from .. import constants as c
from ..engine import Geometry, Program, Selection
from ..tables import LEVEL_CONFIDENCE
from .buffers import MARGIN, Band, Cells
from .cells import has_flag
from .simd import LANES, Vector, columns, convert, load, lookup, store, where


@inline
def rank_cells(
    geometry: Geometry,
    row: int,
    x: int,
    limit: Vector,
    program: Program,
    cues: np.ndarray,
    band: Band,
    cells: Cells,
) -> None:
    pairs, indices, at = program.cue_pairs, band.indices, (row, MARGIN + x)
    for table in range(len(pairs)):
        first = convert(load(cues, (row, pairs[table, 0], x)), np.uint16)
        second = convert(load(cues, (row, pairs[table, 1], x)), np.uint16)
        store(indices, (table, 0), first * c.CUE_LEVELS + second)
    logit = convert(columns() & 0, np.int16)
    for table in range(len(pairs)):
        logit += lookup(program.logits, indices, table)

    level = min(max((logit >> c.LOGIT_SHIFT) + c.EVEN_LEVEL, c.BLANK_LEVEL + 1), limit)
    level = where(has_flag(load(cells.flags, at), c.UNANSWERED), 0, level)
    dither = (7 * (convert(columns(), np.int16) + x) + 11 * row) & (c.DITHERS - 1)
    store(cells.rank, at, level * c.DITHERS + dither)

    ranks, confidence = cells.rank[row, MARGIN + x :], cells.confidence[row, MARGIN + x :]
    histogram = band.tallies[c.TALLY_HISTOGRAM :]
    for i in range(min(LANES, geometry.columns - x)):
        rank = np.uint16(ranks[i])
        histogram[rank] += 1
        confidence[i] = LEVEL_CONFIDENCE[rank // np.uint16(c.DITHERS)]


@kernel
def find_cut(histogram: np.ndarray, selection: Selection) -> int:
    """The highest rank that keeps the wanted share."""
    missing = (histogram[selection.floor :].sum() * selection.keep + 0xFFFF) >> 16
    cut = c.RANKS
    while missing > 0:
        cut -= 1
        missing -= histogram[cut]
    return min(cut, selection.ceiling)

"""From cues to answers and ranks, and the quantile. See cuda_kernels/confidence.cu, quantile.cu."""

from typing import NamedTuple

import numpy as np

from ...runtime.jit import inline, kernel
from .. import constants as c
from ..cues import Cue, Head
from ..engine import Geometry, Selection
from ..tables import LEVEL_CONFIDENCE
from .buffers import MARGIN, Cells
from .cells import cue_level, has_flag, load_cue
from .fusion import Inherited, fusion_cues
from .simd import LANES, Vector, columns, convert, evens, load, odds, store, sum_entries, where


class Tables(NamedTuple):
    """One scale's model, and a band's room to look it up."""

    cue_pairs: np.ndarray
    logits: np.ndarray  # uint32: an entry's two heads add up at once
    fusion_pairs: np.ndarray
    heads: np.ndarray  # uint64: likewise, four
    indices: np.ndarray  # uint16 (table, lane)
    sums: np.ndarray  # of `logits`, for each lane
    halves: np.ndarray  # the same memory, as uint16
    head_sums: np.ndarray
    head_halves: np.ndarray


class Answer(NamedTuple):
    disparity: Vector
    level: Vector
    safety: Vector
    inherits: Vector
    inherited: Inherited


@inline
def choose(
    geometry: Geometry,
    x: int,
    own: Vector,
    flags: Vector,
    tables: Tables,
    inheritance: np.ndarray,
    cues: np.ndarray,
) -> Answer:
    """The likelier of each cell's own answer and the one that it inherits."""
    _add_tables(tables.cue_pairs, tables.logits, cues, x, tables.indices, tables.sums)
    low, high = load(tables.halves, (0,)), load(tables.halves, (LANES,))
    logit, own_safety = _own_logit(evens(low, high)), _own_logit(odds(low, high))
    answered = flags & c.UNANSWERED == 0
    inherited = fusion_cues(geometry, x, own, where(answered, _level(logit), 0), inheritance, cues)

    _add_tables(tables.fusion_pairs, tables.heads, cues, x, tables.indices, tables.head_sums)
    own_level = where(answered, _level(logit + _head(tables, Head.OWN)), 0)
    other_level = where(inherited.exists, _level(_head(tables, Head.INHERITED)), 0)
    inherits = other_level > where(answered, own_level + c.INHERIT_MARGIN, 0)
    own_safety += _head(tables, Head.OWN_SAFETY)
    safety = where(inherits, _head(tables, Head.INHERITED_SAFETY), own_safety)
    disparity = where(inherits, convert(inherited.disparity, np.int16), own)
    level = where(inherits, other_level, own_level)
    return Answer(disparity, level, _level(safety), inherits, inherited)


@inline
def rank_cells(
    row: int, x: int, answer: Answer, flat: Vector, cues: np.ndarray, cells: Cells
) -> None:
    """The rank keeps what is unproven out of the cloud, and leaves the confidence the truth."""
    at, inherits, inherited = (row, MARGIN + x), answer.inherits, answer.inherited
    is_ridge, periodicity = _is_ridge(x, answer, cues), load_cue(cues, x, Cue.ANY_PERIODICITY)
    may_alias = inherits & (periodicity >= c.PERIODIC)
    own_capped = has_flag(load(cells.flags, at), c.CAPPED)
    capped = (inherits & inherited.unsound) | (_not(inherits) & own_capped)
    needed = where(is_ridge, c.RIDGE_SAFETY, (answer.safety & 0) + c.PROVEN_SAFETY)
    is_proven = (answer.safety >= where(may_alias, c.PERIODIC_SAFETY, needed)) & _not(capped)
    is_proven |= is_ridge & (periodicity < c.SINGLE_RIDGE)
    vouched_for = is_proven & _not(inherited.unsound) & (inherits | inherited.agrees)
    blank = flat & _not(vouched_for)
    level = where(is_proven, answer.level, min(answer.level, c.EVEN_LEVEL))
    level = where(blank, min(level, c.BLANK_LEVEL), level)
    dither = c.DITHER_ACROSS * (convert(columns(), np.int16) + x) + c.DITHER_DOWN * row
    spared = is_ridge | _is_plain_or_near(x, answer, cues)

    hint = _as_cue(answer.level) << c.HINT_LEVEL | _as_cue(answer.safety) << c.HINT_SAFETY
    hint |= periodicity << c.HINT_PERIODICITY
    store(cells.smoothed, at, answer.disparity)
    store(cells.rank, at, level * c.DITHERS + (dither & (c.DITHERS - 1)))
    store(cells.level, at, answer.level)
    store(cells.spared, at, spared)
    store(cells.hint, at, hint | convert(blank | capped, np.int16) << c.HINT_UNSOUND)


@inline
def _is_ridge(x: int, answer: Answer, cues: np.ndarray) -> Vector:
    stands_out = load_cue(cues, x, Cue.RIDGE) >= c.SPARED_RIDGE
    has_edge = load_cue(cues, x, Cue.ROW_TEXTURE) >= c.RIDGE_TEXTURE
    support = load_cue(cues, x, Cue.MID_SUPPORT)
    is_backed = support >= c.LONE_RIDGE_SUPPORT
    is_backed |= answer.inherited.exists & (support >= c.RIDGE_SUPPORT)
    in_range = load_cue(cues, x, Cue.NEAR_END) > 0
    return _not(answer.inherits) & stands_out & has_edge & is_backed & in_range


@inline
def _is_plain_or_near(x: int, answer: Answer, cues: np.ndarray) -> Vector:
    is_bare = load_cue(cues, x, Cue.MID_TEXTURE) <= c.PLAIN_TEXTURE
    in_range = load_cue(cues, x, Cue.BEYOND) <= c.IN_RANGE
    is_backed = load_cue(cues, x, Cue.COARSE_LEVEL) >= c.PLAIN_LEVEL
    is_plain = is_bare & in_range & is_backed & (answer.level >= c.PLAIN_CONFIDENCE)
    is_near = _not(in_range) & (answer.safety >= c.NEAR_SAFETY)
    return answer.inherits & (is_plain | is_near)


@inline
def count_row(geometry: Geometry, row: int, cells: Cells, histogram: np.ndarray) -> None:
    """Add a row to the histogram of ranks, and give its cells their confidence bytes."""
    ranks, levels = cells.rank[row, MARGIN:], cells.level[row, MARGIN:]
    confidence = cells.confidence[row, MARGIN:]
    for x in range(geometry.columns):
        histogram[np.uint16(ranks[x])] += 1
        confidence[x] = LEVEL_CONFIDENCE[np.uint8(levels[x])]


@kernel
def find_cut(histogram: np.ndarray, selection: Selection) -> int:
    """The highest rank that keeps the wanted share."""
    missing = (histogram[selection.floor :].sum() * selection.keep + 0xFFFF) >> 16
    cut = c.RANKS
    while missing > 0:
        cut -= 1
        missing -= histogram[cut]
    return min(cut, selection.ceiling)


@inline
def _add_tables(
    pairs: np.ndarray,
    entries: np.ndarray,
    cues: np.ndarray,
    x: int,
    indices: np.ndarray,
    sums: np.ndarray,
) -> None:
    for table in range(len(pairs)):
        first = convert(load(cues, (pairs[table, 0], x)), np.uint16)
        second = convert(load(cues, (pairs[table, 1], x)), np.uint16)
        store(indices, (table, 0), first * c.CUE_LEVELS + second)
    sum_entries(entries, indices, sums)


@inline
def _own_logit(total: Vector) -> Vector:
    return min(max(convert(total - c.HEAD_ZERO, np.int16), -c.MAX_LOGIT), c.MAX_LOGIT)


@inline
def _head(tables: Tables, head: Head) -> Vector:
    """Every fourth half, from the head's own on."""
    halves, at = tables.head_halves, head.value
    low = evens(load(halves, (at,)), load(halves, (at + LANES,)))
    high = evens(load(halves, (at + 2 * LANES,)), load(halves, (at + 3 * LANES,)))
    return convert(evens(low, high) - c.HEAD_ZERO, np.int16)


@inline
def _level(logit: Vector) -> Vector:
    return min(max((logit >> c.LOGIT_SHIFT) + c.EVEN_LEVEL, c.BLANK_LEVEL + 1), c.LEVELS - 1)


@inline
def _as_cue(level: Vector) -> Vector:
    return cue_level(Cue.OWN_LEVEL, max(level - c.LEVEL_CUE_ZERO, 0))


@inline
def _not(mask: Vector) -> Vector:
    return mask ^ 1

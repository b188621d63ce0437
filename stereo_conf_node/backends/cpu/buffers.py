"""The CPU back end's working memory. Rows are padded so that whole vectors fit."""

from typing import Any, NamedTuple, Tuple

import numpy as np

from .. import constants as c
from ..engine import Geometry, blocks
from ..network import REACH
from .simd import LANES

MARGIN = LANES  # cells of repeated edge on each side of a row; covers the furthest tap
ROW_MARGIN = REACH  # rows of zeros above and below the network's planes
LEFT, RIGHT = 0, 1
RING = 8  # rows that a ring buffer holds
CENSUS_PLANES = 2 * c.CENSUS_BITS // 8  # bytes for one column of a cell
CELL_BYTES = 2 * CENSUS_PLANES
RAW_ROWS = c.VERTICAL_REACH + 1  # `verify` reads the raw costs of the row that it finishes
FILTERED_ROWS = 4  # that the far vertical filter keeps


class Cells(NamedTuple):
    """int16 planes of the whole frame, with a MARGIN on each side and a spare row of zeros."""

    disparity: np.ndarray  # cell steps above min_disparity
    ratio: np.ndarray
    grey: np.ndarray
    cost: np.ndarray
    repetition: np.ndarray
    texture: np.ndarray
    residual: np.ndarray
    evidence: np.ndarray
    flags: np.ndarray
    # From `grade`.
    blank: np.ndarray  # 1 in a flat patch
    answer: np.ndarray  # its disparity, to be read as unsigned
    level: np.ndarray
    confidence: np.ndarray
    keep: np.ndarray  # 0 where a hard fact forbids it
    rank: np.ndarray  # from `select`


class Described(NamedTuple):
    """Both images' descriptors, by side, row and slot, for the cost of any match."""

    census: np.ndarray  # uint32: one column of a cell
    gradient: np.ndarray


class Descriptors(NamedTuple):
    """The latest rows of both images, indexed by side, ring position and slot."""

    pixels: np.ndarray
    blurred: np.ndarray
    census: np.ndarray  # one cell row: two bytes for each of its two pixel rows
    sums: np.ndarray
    gradient: np.ndarray
    grey: np.ndarray
    flat: np.ndarray
    on_image: np.ndarray


class Curves(NamedTuple):
    """The few rows of the cost volume that are alive at once, and their filters' weights."""

    raw: np.ndarray  # (ring position, column, candidate)
    filtered: np.ndarray  # (slice, ring position, column, candidate)
    aggregated: np.ndarray  # (row, column, candidate)
    steps: np.ndarray  # in grey, from which the three below are looked up
    near: np.ndarray  # by ring position: between that row and the one above
    far: np.ndarray  # likewise, between the rows 1 and 3 above
    across: np.ndarray  # between a cell and the one to its left
    slot_bests: np.ndarray  # one slice's reverse match: costs, and candidates


class Winners(NamedTuple):
    """One row's reduction. A key is cost << 8 | candidate."""

    peak: np.ndarray  # candidate, best, second, rival, below, above, right grey, evidence
    rivals: np.ndarray  # for each cell: the best reverse key and the best claim near its slot
    reverse: np.ndarray  # keys by slot + 1
    claims: np.ndarray


class StripRow(NamedTuple):
    """A row of the left image's descriptors, with only those of its cells."""

    census: np.ndarray
    gradient: np.ndarray
    grey: np.ndarray
    detail: np.ndarray
    greys: np.ndarray  # one strip's differences in grey, then their dips' floors


class Pixels(NamedTuple):
    steps: np.ndarray  # pixel steps above min_disparity
    confidence: np.ndarray
    sure: np.ndarray
    trusted: np.ndarray


class Band(NamedTuple):
    """One thread's rows of cells and its private memory."""

    start: int
    stop: int
    descriptors: Descriptors
    curves: Curves
    winners: Winners
    strip_row: StripRow


def aligned(shape: Tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def pitch_of(geometry: Geometry) -> int:
    return blocks(geometry.columns, LANES) * LANES


def slice_width(geometry: Geometry) -> int:
    """The candidates that a sweep takes at once: a cache line of raw costs, or else half of one."""
    return LANES if blocks(geometry.candidates, LANES) % 2 else 2 * LANES


def band_buffers(geometry: Geometry, start: int, stop: int) -> Band:
    pitch, lanes = pitch_of(geometry), blocks(geometry.candidates, LANES) * LANES
    slots = 2 * pitch + lanes + 4 * LANES
    right_x = np.arange(slots) - geometry.max_disparity
    descriptors = Descriptors(
        pixels=aligned((2, RING, slots), np.uint8),
        blurred=aligned((2, RING, slots), np.int16),
        census=aligned((2, CENSUS_PLANES, slots), np.uint8),
        sums=aligned((slots,), np.int16),
        gradient=aligned((2, RING, slots), np.int16),
        grey=aligned((2, RING, slots), np.int16),
        flat=aligned((RING, slots), np.int16),
        on_image=((right_x >= 0) & (right_x < geometry.width)).astype(np.uint8),
    )
    width = slice_width(geometry)
    curves = Curves(
        raw=aligned((RAW_ROWS, geometry.columns, lanes), np.uint8),
        filtered=aligned((lanes // width, FILTERED_ROWS, geometry.columns, width), np.uint16),
        aggregated=aligned((1, geometry.columns, lanes), np.uint16),
        steps=aligned((3, pitch + LANES), np.uint8),
        near=aligned((RING, pitch), np.uint16),
        far=aligned((RING, pitch), np.uint16),
        across=aligned((pitch + 1,), np.uint16),
        slot_bests=np.full((2, slots), c.NO_COST, np.uint16),
    )
    winners = Winners(
        aligned((8, pitch), np.uint16),
        aligned((2, pitch), np.uint32),
        *aligned((2, slots), np.uint32),
    )
    span = pitch + c.STRIP_CELLS + c.TWIN_SHIFTS
    strip_row = StripRow(
        census=aligned((CELL_BYTES, span), np.uint8),
        gradient=aligned((span,), np.int16),
        grey=aligned((span,), np.int16),
        detail=aligned((span,), np.int16),
        greys=aligned((2, LANES), np.uint16),
    )
    return Band(start, stop, descriptors, curves, winners, strip_row)

"""From cells back to pixels, and on to points. See cuda_kernels/pixels.cu and cloud.cu."""

from typing import NamedTuple, Tuple

import numpy as np

from ...runtime.jit import inline, kernel
from .. import constants as c
from ..engine import Geometry, Projection, Selection
from .buffers import LEFT, MARGIN, Cells, Pixels
from .simd import LANES, Vector, columns, convert, evens, interleave, load, odds, store, where


class OutputImages(NamedTuple):
    """The outputs; one that is not wanted has no rows."""

    disparity: np.ndarray
    confidence: np.ndarray
    trusted: np.ndarray
    depth: np.ndarray


@kernel
def expand(
    geometry: Geometry,
    start: int,
    stop: int,
    images: np.ndarray,
    cells: Cells,
    cut: int,
    selection: Selection,
    projection: Projection,
    pixels: Pixels,
    out: OutputImages,
) -> Tuple[int, int]:
    """Fill the pixels of some rows of cells. Return the counts of trusted ones and of points."""
    trusted_count = point_count = 0
    for y in range(2 * start, min(2 * stop, geometry.height)):
        for x in range(0, geometry.columns, LANES):
            low, high = load(images, (LEFT, y, 2 * x)), load(images, (LEFT, y, 2 * x + LANES))
            even = _pixel(geometry, y, x, -1, convert(evens(low, high), np.int16), cells)
            odd = _pixel(geometry, y, x, 1, convert(odds(low, high), np.int16), cells)
            steps, rank = interleave(even[0], odd[0]), interleave(even[1], odd[1])
            in_range = (steps >= selection.farthest) & (steps <= selection.nearest)
            left_x = convert(interleave(2 * columns(), 2 * columns() + 1), np.int16) + 2 * x
            right_x = left_x - geometry.min_disparity - convert(steps >> 8, np.int16)  # rounded up
            in_range &= (right_x > 0) & (right_x < geometry.width)
            store(pixels.steps, (y, 2 * x), steps)
            store(pixels.confidence, (y, 2 * x), interleave(even[2], odd[2]))
            store(pixels.trusted, (y, 2 * x), (rank >= cut) & in_range)
        _write_row(geometry, y, pixels, projection, out)

        count = _count(pixels.trusted[y], geometry.width, 1)
        trusted_count += count
        if selection.cloud_step == 1:
            point_count += count
        elif y % selection.cloud_step == 0:
            point_count += _count(pixels.trusted[y], geometry.width, selection.cloud_step)
    return trusted_count, point_count


@kernel
def pack(
    geometry: Geometry,
    start: int,
    stop: int,
    step: int,
    pixels: Pixels,
    projection: Projection,
    points: np.ndarray,
) -> None:
    """Write the trusted points of some rows of cells to `points`, float32 (count, 4)."""
    words, count = points.view(np.uint32), 0
    for y in range(2 * start, min(2 * stop, geometry.height)):
        if y % step:
            continue
        for x in range(0, geometry.width, step):
            if pixels.trusted[y, x]:
                depth = _depth(_disparity(geometry, pixels.steps[y, x]), projection)
                points[count, 0] = depth * projection.rays[x]
                points[count, 1] = depth * projection.rays[geometry.width + y]
                points[count, 2] = depth
                words[count, 3] = pixels.confidence[y, x]
                count += 1


@inline
def _pixel(
    geometry: Geometry, y: int, x: int, side: int, grey: Vector, cells: Cells
) -> Tuple[Vector, Vector, Vector]:
    """Steps, rank and confidence of the pixels on one side of LANES cells."""
    row, column = y // 2, MARGIN + x
    other_row = min(max(row + 2 * (y % 2) - 1, 0), geometry.rows - 1)
    own = (row, column)
    closest = (own, (row, column + side), (other_row, column), (other_row, column + side))
    handicaps, shares = (0, c.SIDE_HANDICAP, c.SIDE_HANDICAP, c.CORNER_HANDICAP), (9, 3, 3, 1)

    mismatch = abs(load(cells.grey, own) - grey)
    disparity, rank = load(cells.smoothed, own), load(cells.rank, own)
    confidence = load(cells.confidence, own)
    for i in range(1, 4):
        step = abs(load(cells.grey, closest[i]) - grey)
        challenge = where(step == 0, step, step + handicaps[i])
        better, mismatch = challenge < mismatch, min(challenge, mismatch)
        disparity = where(better, load(cells.smoothed, closest[i]), disparity)
        rank = where(better, load(cells.rank, closest[i]), rank)
        confidence = where(better, load(cells.confidence, closest[i]), confidence)

    pull = disparity & 0
    for i in range(4):
        difference = load(cells.smoothed, closest[i]) - disparity
        pull += where(abs(difference) <= c.BLEND_TOLERANCE, difference * shares[i], 0)
    steps = disparity * (c.PIXEL_STEPS // c.CELL_STEPS) + ((pull + 2) >> 2)
    return convert(steps, np.uint16), rank, confidence


@inline
def _write_row(
    geometry: Geometry, y: int, pixels: Pixels, projection: Projection, out: OutputImages
) -> None:
    steps, confidence, trusted = pixels.steps[y], pixels.confidence[y], pixels.trusted[y]
    missing = np.float32(np.nan)
    if len(out.disparity):
        for x in range(geometry.width):
            disparity = _disparity(geometry, steps[x])
            out.disparity[y, x] = disparity if confidence[x] else missing
    if len(out.confidence):
        for x in range(geometry.width):
            out.confidence[y, x] = confidence[x]
    if len(out.trusted):
        for x in range(geometry.width):
            out.trusted[y, x] = trusted[x] != 0
    if len(out.depth):
        for x in range(geometry.width):
            depth = _depth(_disparity(geometry, steps[x]), projection)
            out.depth[y, x] = depth if trusted[x] else missing


@inline
def _count(trusted: np.ndarray, width: int, step: int) -> int:
    count = np.uint16(0)
    for i in range((width + step - 1) // step):
        count = np.uint16(count + trusted[np.uintp(i * step)])
    return int(count)


@inline
def _disparity(geometry: Geometry, steps: int) -> np.float32:
    return np.float32(steps) * np.float32(1 / c.PIXEL_STEPS) + np.float32(geometry.min_disparity)


@inline
def _depth(disparity: np.float32, projection: Projection) -> np.float32:
    return projection.focal_baseline / (disparity - projection.cx_offset)

"""From cells back to pixels, and on to points. See cuda_kernels/pixels.cu and cloud.cu."""

from typing import NamedTuple, Tuple

import numpy as np

from ...runtime.jit import inline, kernel
from .. import constants as c
from ..engine import Geometry, Projection, Selection
from .buffers import LEFT, Cells, Pixels
from .cells import Follower, follow, rounded_shift
from .simd import (
    LANES,
    Vector,
    columns,
    convert,
    evens,
    interleave,
    load,
    load_like,
    odds,
    store,
    total,
)

assert c.PATCH_WIDTH == 2 * LANES, "a vector of cells spans a patch"


class OutputImages(NamedTuple):
    """The outputs; one that is not wanted has no rows."""

    disparity: np.ndarray
    confidence: np.ndarray
    trusted: np.ndarray
    depth: np.ndarray
    parallax: np.ndarray
    left_image: np.ndarray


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
    patches: np.ndarray,
) -> Tuple[int, int]:
    """Fill some rows of cells' pixels, and add to `patches`. Count the trusted, and the points."""
    trusted_count = point_count = 0
    for y in range(2 * start, min(2 * stop, geometry.height)):
        for x in range(0, geometry.columns, LANES):
            low, high = load(images, (LEFT, y, 2 * x)), load(images, (LEFT, y, 2 * x + LANES))
            even = follow(geometry, y, x, -1, convert(evens(low, high), np.int16), cells)
            odd = follow(geometry, y, x, 1, convert(odds(low, high), np.int16), cells)
            steps = interleave(_steps(even), _steps(odd))
            left_x = convert(interleave(2 * columns(), 2 * columns() + 1), np.int16) + 2 * x
            rank = interleave(even.rank, odd.rank)
            sure = is_sure(geometry, left_x, steps, rank, cut, selection)
            if len(selection.mask):
                sure &= load_like(selection.mask, (y, 2 * x), steps) & c.OPEN_PIXEL != 0
            trusted = sure & is_in_range(steps, selection)
            store(pixels.steps, (y, 2 * x), steps)
            store(pixels.confidence, (y, 2 * x), interleave(even.confidence, odd.confidence))
            store(pixels.trusted, (y, 2 * x), trusted)
            store(pixels.sure, (y, 2 * x), sure)
            patches[y // c.PATCH_HEIGHT, x // LANES] += total(convert(sure, np.uint8))
            trusted_count += total(convert(trusted, np.uint8))
        _write_row(geometry, y, images[LEFT, y], pixels, selection.farthest, projection, out)
        if selection.cloud_step > 1 and y % selection.cloud_step == 0:
            point_count += _count(pixels.trusted[y], geometry.width, selection.cloud_step)
    return trusted_count, point_count if selection.cloud_step > 1 else trusted_count


@kernel
def pack(
    geometry: Geometry,
    start: int,
    stop: int,
    step: int,
    left: np.ndarray,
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
                depth = to_depth(_disparity(geometry, pixels.steps[y, x]), projection)
                points[count, 0] = depth * projection.rays[x]
                points[count, 1] = depth * projection.rays[geometry.width + y]
                points[count, 2] = depth
                words[count, 3] = pixels.confidence[y, x] | left[y, x] << 8
                count += 1


@inline
def is_sure(
    geometry: Geometry,
    left_x: Vector,
    steps: Vector,
    rank: Vector,
    cut: int,
    selection: Selection,
) -> Vector:
    whole = convert(steps >> (c.CELL_SHIFT + c.PIXEL_SHIFT), np.int16)
    right_x = left_x - geometry.min_disparity - whole  # rounded up
    in_view = (right_x > 0) & (right_x < geometry.width) & (left_x < geometry.width)
    return in_view & (steps >= selection.horizon) & (rank >= cut)


@inline
def is_in_range(steps: Vector, selection: Selection) -> Vector:
    return (steps >= selection.farthest) & (steps <= selection.nearest)


@inline
def _steps(pixel: Follower) -> Vector:
    pull = rounded_shift(pixel.pull, c.SHARE_SHIFT - c.PIXEL_SHIFT)
    return (convert(pixel.disparity, np.int32) << c.PIXEL_SHIFT) + convert(pull, np.int32)


@inline
def _write_row(
    geometry: Geometry,
    y: int,
    left: np.ndarray,
    pixels: Pixels,
    farthest: int,
    projection: Projection,
    out: OutputImages,
) -> None:
    steps, confidence, trusted = pixels.steps[y], pixels.confidence[y], pixels.trusted[y]
    sure, missing, infinity = pixels.sure[y], np.float32(np.nan), np.float32(np.inf)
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
            depth = to_depth(_disparity(geometry, steps[x]), projection)
            excluded = infinity if steps[x] < farthest else -infinity
            otherwise = excluded if sure[x] else missing
            out.depth[y, x] = depth if trusted[x] else otherwise
    if len(out.left_image):
        for x in range(geometry.width):
            out.left_image[y, x] = left[x]
    if len(out.parallax):
        below_range = np.float32(geometry.min_disparity - 1)
        for x in range(geometry.width):
            answer = _disparity(geometry, steps[x])
            out.parallax[y, x] = (answer if confidence[x] else below_range) - projection.cx_offset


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
def to_depth(disparity: np.float32, projection: Projection) -> np.float32:
    return projection.focal_baseline / (disparity - projection.cx_offset)

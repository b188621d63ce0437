"""Sub-pixel fit, left-right check, and the cost curve's shape. See cuda_kernels/verify.cu."""

import numpy as np

from ...runtime.jit import inline
from .. import constants as c
from ..engine import Geometry
from .aggregate import ABOVE, BELOW, BEST, CANDIDATE, EVIDENCE, RIGHT_GREY, RIVAL, SECOND
from .buffers import LEFT, MARGIN, RAW_ROWS, RIGHT, RING, Band, Cells
from .cells import repeat_edges
from .layers import store_group
from .simd import LANES, Vector, columns, convert, evens, load, store, where

_REVERSE, _CLAIM = 0, 1


@inline
def verify_row(geometry: Geometry, row: int, band: Band, cells: Cells, shapes: np.ndarray) -> None:
    _gather(geometry, row, band)
    for x in range(0, geometry.columns, LANES):
        _verify(geometry, row, x, band, cells, shapes[row])
    for plane in (
        cells.disparity,
        cells.grey,
        cells.residual,
        cells.flags,
    ):
        repeat_edges(plane, row, geometry.columns)


@inline
def _gather(geometry: Geometry, row: int, band: Band) -> None:
    """Look up all that depends on the winner's position, so that the rest is vector work."""
    peak, rivals, reverse, claims = band.winners
    curves = band.curves.aggregated[row % len(band.curves.aggregated)]
    raw = band.curves.raw[row % RAW_ROWS]
    right_greys, last = band.descriptors.grey[RIGHT, row % RING], geometry.candidates - 1
    claims[:] = c.NO_KEY
    for x in range(geometry.columns):
        winner = int(np.intp(peak[CANDIDATE, x]))
        slot = 2 * x + winner
        claims[slot + 1] = min(claims[slot + 1], np.uint32(peak[BEST, x] << c.KEY_BITS | winner))
        peak[BELOW, x] = curves[x, max(winner - 1, 0)]
        peak[ABOVE, x] = curves[x, np.uintp(min(winner + 1, last))]
        peak[RIGHT_GREY, x] = right_greys[slot]
        before = np.intp(raw[x, max(winner - c.EVIDENCE_REACH, 0)])
        after = raw[x, np.uintp(min(winner + c.EVIDENCE_REACH, last))]
        peak[EVIDENCE, x] = before + after - 2 * raw[x, winner]
    # Each slot takes in its neighbours, in place: a vector reads all that it overwrites first.
    for slot in range(0, 2 * geometry.columns + geometry.candidates, LANES):
        before, after = load(reverse, (slot,)), load(reverse, (slot + 2,))
        store(reverse, (slot,), min(min(before, after), load(reverse, (slot + 1,))))
        # A claim one slot away takes one of the cell's two columns, so it needs one on each side.
        before, after = load(claims, (slot,)), load(claims, (slot + 2,))
        store(claims, (slot,), min(max(before, after), load(claims, (slot + 1,))))
    for x in range(geometry.columns):
        at = np.uintp(2 * x + np.intp(peak[CANDIDATE, x]))
        rivals[_REVERSE, x], rivals[_CLAIM, x] = reverse[at], claims[at]


@inline
def _verify(
    geometry: Geometry, row: int, x: int, band: Band, cells: Cells, shapes: np.ndarray
) -> None:
    peak, rivals, descriptors, ring = (
        band.winners.peak,
        band.winners.rivals,
        band.descriptors,
        row % RING,
    )
    winner = convert(load(peak, (CANDIDATE, x)), np.int16)
    best, second = load(peak, (BEST, x)), load(peak, (SECOND, x))
    below, above = load(peak, (BELOW, x)) - best, load(peak, (ABOVE, x)) - best
    reverse, claim = load(rivals, (_REVERSE, x)), load(rivals, (_CLAIM, x))
    column = convert(columns(), np.int16) + x

    at_end = (winner == 0) | (winner == geometry.candidates - 1)
    rise = max(below, above)
    shift = _quotient(rise - min(below, above), c.CELL_STEPS // 2, max(rise, 1))
    shift = where(at_end, 0, where(below < above, shift, 0 - shift))
    disparity = (geometry.candidates - 1 - winner) * c.CELL_STEPS + shift

    right_x = 2 * column + winner - geometry.max_disparity
    edge = min(right_x, geometry.width - 1 - right_x)
    failed = abs(convert(reverse & (c.KEY_SCALE - 1), np.int16) - winner) > 1
    outbid = abs(convert(claim & (c.KEY_SCALE - 1), np.int16) - winner) > c.RIVAL_DISTANCE
    flags = _bit(failed, c.REVERSE_FAILED) | _bit(outbid, c.OUTBID)
    flags |= _at_cells(descriptors.flat[ring], x) * c.FLAT

    # Compare sub-pixel floors: an alias at a whole disparity beats the truth at a half.
    floor = best - min((rise - min(below, above)) >> 1, best)
    rival = max(load(peak, (RIVAL, x)), floor)
    second = min(second, rival)
    ratio = _quotient(second - floor, c.RATIO_SCALE, second + c.AGGREGATED_BIT)
    # A second dip that is deeper than a one-pixel slip of the winner: the texture repeats.
    slip = min(rise, c.MAX_SLIP_COST)
    repetition = (slip - min(slip, rival - floor)) >> c.COST_SHIFT
    cost, grey = convert(best >> c.COST_SHIFT, np.int16), _at_cells(descriptors.grey[LEFT, ring], x)
    residual = grey - convert(load(peak, (RIGHT_GREY, x)), np.int16)
    texture = abs(_at_cells(descriptors.gradient[LEFT, ring], x)) >> c.TEXTURE_SHIFT
    evidence = (convert(load(peak, (EVIDENCE, x)), np.int16) >> c.EVIDENCE_SHIFT) + c.NO_EVIDENCE

    at = (row, MARGIN + x)
    store(cells.disparity, at, disparity)
    store(cells.ratio, at, ratio)
    store(cells.grey, at, grey)
    store(cells.cost, at, cost)
    store(cells.repetition, at, min(repetition, c.MAX_REPETITION))
    store(cells.texture, at, min(texture, c.MAX_TEXTURE))
    store(cells.residual, at, min(max(residual, -c.MAX_RESIDUAL), c.MAX_RESIDUAL))
    store(cells.evidence, at, min(max(evidence, 0), c.MAX_EVIDENCE))
    store(cells.flags, at, flags)

    sharpness, inside = 2 * (rise >> c.COST_SHIFT), 2 * max(edge + 1, 0)
    store_group(shapes, 0, x, rival >> c.COST_SHIFT, sharpness, 16 * winner, inside)


@inline
def _quotient(numerator: Vector, scale: int, denominator: Vector) -> Vector:
    """numerator * scale // denominator. float32 is exact for 16-bit operands and results to 128."""
    real = convert(numerator, np.float32) * scale / convert(denominator, np.float32)
    return convert(convert(real, np.int32), np.int16)


@inline
def _bit(mask: Vector, value: int) -> Vector:
    return convert(mask, np.int16) * value


@inline
def _at_cells(by_pixel: np.ndarray, x: int) -> Vector:
    return evens(load(by_pixel, (2 * x,)), load(by_pixel, (2 * x + LANES,)))

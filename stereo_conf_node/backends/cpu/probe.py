"""The row error at patches spread over the frame. See cuda_kernels/probe.cu."""

from typing import Tuple

import numpy as np

from ...runtime.jit import inline, kernel
from .. import constants as c
from ..engine import Geometry, Probe, probe_zones
from .buffers import LEFT, MARGIN, RIGHT, aligned
from .grading import Grades
from .simd import LANES, Vector, load, store, total
from .workers import Workers

_SAMPLES = c.PROBE_SIDE**2
_HALVES = (0, LANES)  # a patch's samples fill two vectors
_WINDOW = 4  # pixels each way: a cell and those around it
_VALUE, _ACROSS, _DOWN, _TWIST = range(4)
_SIGNALS = 4
_FIELDS = len(Probe._fields)


class Probing:
    def __init__(self, _: Workers, geometry: Geometry) -> None:
        self._geometry, self._zones = geometry, probe_zones(geometry)
        self._windows = aligned((2, _WINDOW, _SAMPLES), np.int32)  # a word holds a row of four
        self._fractions = aligned((_SAMPLES,), np.int32)
        self._signals = aligned((2, _SIGNALS, _SAMPLES), np.int32)

    def __call__(self, grades: Grades) -> np.ndarray:
        images, cells = grades.matches.images, grades.matches.cells
        probes = np.empty((*self._zones, _FIELDS), np.int32)
        planes = images.pixels, cells.answer, cells.confidence
        _probe(self._geometry, *planes, self._windows, self._fractions, self._signals, probes)
        return probes.reshape(-1, _FIELDS)


@kernel
def _probe(
    geometry: Geometry,
    images: np.ndarray,
    disparities: np.ndarray,
    confidences: np.ndarray,
    windows: np.ndarray,
    fractions: np.ndarray,
    signals: np.ndarray,
    probes: np.ndarray,
) -> None:
    zones = probes.shape[:2]
    for down in range(zones[0]):
        for across in range(zones[1]):
            row, column = _best_site(geometry, images, confidences, (down, across), zones)
            x = _gather(geometry, images, disparities, row, column, windows, fractions)
            contrast = _normalise(windows[LEFT], signals[LEFT])
            _normalise(windows[RIGHT], signals[RIGHT])
            shift, weight, telling = _solve(signals, fractions, contrast)
            if not confidences[row, MARGIN + column]:  # the zone is out of view
                shift = weight = telling = 0
            disparity = 2 * column - geometry.min_disparity - x
            x, y = x - geometry.width // 2, 2 * row - geometry.height // 2
            probe = (min(weight, 1), x, y, disparity, shift, weight, telling)
            for field in range(_FIELDS):
                probes[down, across, field] = probe[field]


@inline
def _best_site(
    geometry: Geometry,
    images: np.ndarray,
    confidences: np.ndarray,
    zone: Tuple[int, int],
    zones: Tuple[int, int],
) -> Tuple[int, int]:
    """A confident cell, or else an answered one; of those, the steepest from top to bottom."""
    row_pitch = _site_pitch(geometry.rows, zones[0] * c.SITES_DOWN)
    column_pitch = _site_pitch(geometry.columns, zones[1] * c.SITES_ACROSS)
    best = 0
    for i in range(c.SITES_DOWN):
        row = _site(zone[0] * c.SITES_DOWN + i, row_pitch)
        above, below, sure = images[LEFT, 2 * row - 1], images[LEFT, 2 * row + 2], confidences[row]
        for j in range(c.SITES_ACROSS):
            column = _site(zone[1] * c.SITES_ACROSS + j, column_pitch)
            x = np.uintp(2 * column)
            merit = abs(int(np.int64(below[x]) - np.int64(above[x])))
            confidence = sure[np.uintp(MARGIN + column)]
            merit += 512 if confidence >= c.PROBE_CONFIDENCE else 256 if confidence else 0
            best = max(best, merit << 8 | i * c.SITES_ACROSS + j)
    down, across = divmod(best & 255, c.SITES_ACROSS)
    return (
        _site(zone[0] * c.SITES_DOWN + down, row_pitch),
        _site(zone[1] * c.SITES_ACROSS + across, column_pitch),
    )


@inline
def _site_pitch(cells: int, sites: int) -> int:
    return (cells - c.PROBE_SIDE - 1 << 8) // sites


@inline
def _site(number: int, pitch: int) -> int:
    return 1 + c.PROBE_SIDE // 2 + (number * pitch >> 8)


@inline
def _gather(
    geometry: Geometry,
    images: np.ndarray,
    disparities: np.ndarray,
    site_row: int,
    site_column: int,
    windows: np.ndarray,
    fractions: np.ndarray,
) -> int:
    """Fetch each cell's window and its match's. Return the site's column in the right image."""
    central = disparities[site_row, MARGIN + site_column] & 0xFFFF
    for i in range(c.PROBE_SIDE):
        row = site_row - c.PROBE_SIDE // 2 + i
        for j in range(c.PROBE_SIDE):
            column, sample = site_column - c.PROBE_SIDE // 2 + j, i * c.PROBE_SIDE + j
            own = disparities[np.uintp(row), np.uintp(MARGIN + column)] & 0xFFFF
            steps = own if abs(own - central) <= c.PROBE_SPREAD else central
            whole = (steps + c.CELL_STEPS // 2) // c.CELL_STEPS
            fractions[sample] = steps - whole * c.CELL_STEPS
            x = 2 * column - 1
            right_x = min(max(x - geometry.min_disparity - whole, 0), geometry.width - _WINDOW)
            for line in range(_WINDOW):
                windows[LEFT, line, sample] = _word(images, LEFT, 2 * row - 1 + line, x)
                windows[RIGHT, line, sample] = _word(images, RIGHT, 2 * row - 1 + line, right_x)
    return 2 * site_column - geometry.min_disparity - central // c.CELL_STEPS


@inline
def _word(images: np.ndarray, side: int, y: int, x: int) -> int:
    """Four pixels, which LLVM reads with one load."""
    line, at = images[side, np.uintp(y)], np.uintp(x)
    word = np.uint32(0)
    for i in range(_WINDOW):
        word = np.uint32(word | np.uint32(line[at + np.uintp(i)]) << np.uint32(8 * i))
    return np.int32(word)  # type: ignore[return-value]


@inline
def _normalise(windows: np.ndarray, signals: np.ndarray) -> int:
    """Smooth and differentiate, then undo this image's offset and gain. Return its contrast."""
    for half in _HALVES:
        smooth0, slope0 = _along_row(load(windows, (0, half)))
        smooth1, slope1 = _along_row(load(windows, (1, half)))
        smooth2, slope2 = _along_row(load(windows, (2, half)))
        smooth3, slope3 = _along_row(load(windows, (3, half)))
        store(signals, (_VALUE, half), _smooth(smooth0, smooth1, smooth2, smooth3))
        store(signals, (_ACROSS, half), _smooth(slope0, slope1, slope2, slope3))
        store(signals, (_DOWN, half), _slope(smooth0, smooth1, smooth2, smooth3))
        store(signals, (_TWIST, half), _slope(slope0, slope1, slope2, slope3))
    contrast = 0
    for signal in range(_SIGNALS):
        first, second = load(signals, (signal, 0)), load(signals, (signal, LANES))
        mean = total(first + second) // _SAMPLES
        store(signals, (signal, 0), first - mean)
        store(signals, (signal, LANES), second - mean)
        if signal in (_ACROSS, _DOWN):
            contrast += total(abs(first - mean) + abs(second - mean))
    gain = (c.PROBE_CONTRAST << c.PROBE_GAIN_BITS) // max(contrast, c.MIN_PROBE_CONTRAST)
    for signal in range(_SIGNALS):
        for half in _HALVES:
            scaled = load(signals, (signal, half)) * gain >> c.PROBE_GAIN_BITS
            store(signals, (signal, half), scaled)
    return contrast


@inline
def _along_row(words: Vector) -> Tuple[Vector, Vector]:
    pixels = words & 255, words >> 8 & 255, words >> 16 & 255, words >> 24 & 255
    return _smooth(*pixels), _slope(*pixels)


@inline
def _smooth(first: Vector, second: Vector, third: Vector, fourth: Vector) -> Vector:
    return first + 3 * (second + third) + fourth


@inline
def _slope(first: Vector, second: Vector, third: Vector, fourth: Vector) -> Vector:
    return third + fourth - first - second


@inline
def _solve(signals: np.ndarray, fractions: np.ndarray, contrast: int) -> Tuple[int, int, int]:
    """One step of Lucas-Kanade in x and y. Return the probe's shift, weight and `telling`."""
    xx, xy, yy, xe, ye, mismatch, noise = 1, 0, 0, 0, 0, 0, 0
    for half in _HALVES:
        left_down, right_down = (
            load(signals, (LEFT, _DOWN, half)),
            load(signals, (RIGHT, _DOWN, half)),
        )
        across = load(signals, (LEFT, _ACROSS, half)) + load(signals, (RIGHT, _ACROSS, half))
        down, unlike = left_down + right_down, left_down - right_down
        error = load(signals, (LEFT, _VALUE, half)) - load(signals, (RIGHT, _VALUE, half))
        error += across * load(fractions, (half,)) >> c.CELL_SHIFT
        error = min(max(error, -c.PROBE_CONTRAST), c.PROBE_CONTRAST)
        xx += total(across * across)
        xy += total(across * down)
        yy += total(down * down)
        xe += total(across * error)
        ye += total(down * error)
        mismatch += total(unlike * unlike)
        twist = load(signals, (LEFT, _TWIST, half))
        noise += total(twist * twist)
    determinant = xx * yy - xy * xy
    agreement = determinant // xx  # less what a shift in x explains: a slanted edge fits any row
    pull = xx * ye - xy * xe
    size = abs(pull) // (determinant // c.SHIFT_STEPS + 1)
    if agreement > c.LOCK_RATIO * mismatch and size <= c.MAX_SHIFT:
        weight = c.PROBE_WEIGHT * agreement // (agreement + c.MISMATCH_PENALTY * mismatch)
        return (size if pull >= 0 else -size), weight, 1
    energy, strength = agreement + mismatch, min(contrast, c.MAX_PROBE_CONTRAST)
    least = c.FAINT_TEXTURE if energy > c.TEXTURE_RATIO * noise else c.STRONG_TEXTURE
    return 0, 0, int(energy * strength * strength > (least * c.PROBE_CONTRAST) ** 2)

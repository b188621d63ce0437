"""Runs the layers of backends/network.py, each in bands of rows, from tables of their taps."""

import functools
from typing import Any, Callable, Dict, List, NamedTuple, Sequence, Tuple

import numpy as np

from ...runtime.jit import kernel
from .. import constants as c
from ..engine import Geometry, Matrix, pyramid
from ..network import LAYER_BY_NAME, LAYERS, Choice, Layer
from .buffers import MARGIN, ROW_MARGIN, Cells, Described, aligned, pitch_of
from .candidates import CANDIDATE_LINES, choose, compare_candidates, list_candidates
from .evidence import describe_evidence
from .layers import COUNT, FIRST_OFFSET, GROUP, SCALE_STEP, TAP_FIELDS, dense, read_taps
from .search import Matches
from .workers import Workers


class Dense(NamedTuple):
    weights: np.ndarray  # see layers.dense
    biases: np.ndarray


class Wiring(NamedTuple):
    """Where a layer reads and writes. The planes are uint32 (row, group, column), with margins."""

    taps: np.ndarray
    finer: np.ndarray
    same: np.ndarray
    coarser: np.ndarray
    first_group: int  # of its own outputs in `same`


class Band(NamedTuple):
    """One thread's rows of a layer, and what it makes on the way: of the latest row, or of all."""

    start: int
    stop: int
    inputs: np.ndarray  # (row, group, column)
    candidates: np.ndarray  # (row, candidate, line, column)
    head: np.ndarray  # (row, group, column)
    lookups: np.ndarray  # (candidate, line, column); see evidence.look_up


class Network:
    """`answers` holds each choice's: int16 (row, DISPARITY or LEVEL, column), with margins."""

    def __init__(self, workers: Workers, geometry: Geometry) -> None:
        self._workers, self.geometries = workers, pyramid(geometry)
        self.first_groups: Dict[str, int] = {}
        groups = [0 for _ in self.geometries]
        for layer in LAYERS:
            self.first_groups[layer.name] = groups[layer.scale]
            groups[layer.scale] += layer.groups
        self.planes = [_plane(at, n, np.uint32) for at, n in zip(self.geometries, groups)]
        self.answers = {
            name: _plane(self.geometries[layer.scale], 2, np.int16)
            for layer in LAYERS
            for name in [layer.describes or (layer.decides.name if layer.decides else "")]
            if name
        }
        self.matrices = {name: packed(matrix) for name, matrix in workers.program.model.items()}
        self.wirings = {layer.name: self._wiring(layer) for layer in LAYERS}
        self.bands = {layer.name: self._bands(layer) for layer in LAYERS}

    def __call__(self, scales: Sequence[Matches]) -> np.ndarray:
        """The last choice's answers. Their keep scores are left in the cells."""
        for layer in LAYERS:
            if layer.describes and layer.scale < len(scales):
                scales[layer.scale].job.finish()
            self._workers.each(self._work(layer, scales), self.bands[layer.name])
        return self.answers[LAYERS[-1].decides.name]  # type: ignore[union-attr]

    def rows_kept(self, geometry: Geometry) -> int:
        return 1

    def _work(self, layer: Layer, scales: Sequence[Matches]) -> Callable[[Any], None]:
        common = self.geometries[layer.scale], self.wirings[layer.name], self.matrices[layer.name]
        choice = layer.compares or layer.decides
        if layer.scale >= len(scales):  # with no search, its features and answers stay zeros
            return functools.partial(_mix, *common)
        found = scales[layer.scale]
        if layer.describes:
            evidence = found.cells, found.shapes, found.strips, found.described
            return functools.partial(_encode, *common, *evidence, self.answers[layer.describes])
        if not choice:
            return functools.partial(_mix, *common)
        # A coarser scale with no search has no answers, so any greys will do.
        source = found if choice.offsets else scales[min(layer.scale + 1, len(scales) - 1)]
        answers = self.answers[choice.own], self.answers[choice.source]
        candidates = (_offsets(choice), *answers, found.cells.grey, source.cells.grey)
        if layer.compares:
            return functools.partial(_compare, *common, candidates, found.described)
        results = self.answers[choice.name], found.cells.keep
        return functools.partial(_decide, *common, candidates, self.matrices[choice.name], *results)

    def _wiring(self, layer: Layer) -> Wiring:
        taps = np.zeros((len(layer.taps), TAP_FIELDS), np.intp)
        for fields, tap in zip(taps, layer.taps):
            fields[SCALE_STEP] = LAYER_BY_NAME[tap.layer].scale - layer.scale
            fields[GROUP], fields[COUNT] = (
                self.first_groups[tap.layer] + tap.group,
                len(tap.offsets),
            )
            places = np.add(tap.offsets, (ROW_MARGIN, MARGIN)).ravel()
            fields[FIRST_OFFSET : FIRST_OFFSET + len(places)] = places
        finer, coarser = max(layer.scale - 1, 0), min(layer.scale + 1, c.MAX_SCALES)
        planes = self.planes[finer], self.planes[layer.scale], self.planes[coarser]
        return Wiring(taps, *planes, self.first_groups[layer.name])

    def _bands(self, layer: Layer) -> List[Band]:
        geometry = self.geometries[layer.scale]
        rows, pitch = self.rows_kept(geometry), pitch_of(geometry) + 2 * MARGIN
        return [
            Band(
                start,
                stop,
                aligned((rows, layer.inputs // c.GROUP, pitch), np.uint32),
                aligned(
                    (rows if layer.decides else 1, c.CHOICES, CANDIDATE_LINES, pitch), np.int16
                ),
                aligned((rows if layer.decides else 1, c.HEAD_GROUPS, pitch), np.uint32),
                aligned((c.CHOICES, 3, pitch), np.int16),
            )
            for start, stop in self._workers.bands(geometry.rows)
        ]


def packed(matrix: Matrix) -> Dense:
    outputs, inputs = matrix.weights.shape
    groups = matrix.weights.reshape(outputs // c.GROUP, c.GROUP, inputs).view(np.uint32)
    return Dense(groups.transpose(0, 2, 1).copy(), matrix.biases.reshape(-1, c.GROUP))


def _plane(geometry: Geometry, depth: int, dtype: Any) -> np.ndarray:
    return aligned((geometry.rows + 2 * ROW_MARGIN, depth, pitch_of(geometry) + 2 * MARGIN), dtype)


@functools.lru_cache(maxsize=None)
def _offsets(choice: Choice) -> np.ndarray:
    return np.array(choice.offsets or (), np.intp).reshape(-1, 2)


@kernel
def _apply(row: int, width: int, wiring: Wiring, matrix: Dense, inputs: np.ndarray) -> None:
    read_taps(wiring.taps, row, width, wiring.finer, wiring.same, wiring.coarser, inputs)
    _dense(inputs, matrix, width, wiring.same[ROW_MARGIN + row, wiring.first_group :])


@kernel
def _dense(inputs: np.ndarray, matrix: Dense, width: int, outputs: np.ndarray) -> None:
    dense(inputs, matrix.weights, matrix.biases, width, outputs)


@kernel
def _list(geometry: Geometry, row: int, sources: Tuple, out: np.ndarray) -> None:
    offsets, own, source, greys, source_greys = sources
    list_candidates(geometry, row, offsets, own, source, greys, source_greys, out)


@kernel
def _mix(geometry: Geometry, wiring: Wiring, matrix: Dense, band: Band) -> None:
    for row in range(band.start, band.stop):
        _apply(row, geometry.columns, wiring, matrix, band.inputs[row % len(band.inputs)])


@kernel
def _encode(
    geometry: Geometry,
    wiring: Wiring,
    matrix: Dense,
    cells: Cells,
    shapes: np.ndarray,
    strips: np.ndarray,
    described: Described,
    answers: np.ndarray,
    band: Band,
) -> None:
    for row in range(band.start, band.stop):
        inputs, found = band.inputs[row % len(band.inputs)], answers[ROW_MARGIN + row]
        line = strips[row // c.STRIP_ROWS]
        describe_evidence(
            geometry, row, cells, shapes[row], line, described, band.lookups[0], found, inputs
        )
        _apply(row, geometry.columns, wiring, matrix, inputs)


@kernel
def _compare(
    geometry: Geometry,
    wiring: Wiring,
    matrix: Dense,
    sources: Tuple,
    described: Described,
    band: Band,
) -> None:
    for row in range(band.start, band.stop):
        inputs = band.inputs[row % len(band.inputs)]
        _list(geometry, row, sources, band.candidates[0])
        compare_candidates(geometry, row, band.candidates[0], described, band.lookups, inputs)
        _apply(row, geometry.columns, wiring, matrix, inputs)


@kernel
def _decide(
    geometry: Geometry,
    wiring: Wiring,
    matrix: Dense,
    sources: Tuple,
    head: Dense,
    answers: np.ndarray,
    keeps: np.ndarray,
    band: Band,
) -> None:
    for row in range(band.start, band.stop):
        kept = row % len(band.inputs)
        _apply(row, geometry.columns, wiring, matrix, band.inputs[kept])
        hidden = wiring.same[ROW_MARGIN + row, wiring.first_group :]
        _dense(hidden, head, geometry.columns, band.head[kept])
        _list(geometry, row, sources, band.candidates[kept])
        choose(
            geometry, band.candidates[kept], band.head[kept], answers[ROW_MARGIN + row], keeps[row]
        )

"""The arrays of a result."""

from typing import AbstractSet, Sequence

import numpy as np

from ..engine import IMAGE_TYPES, POINT, Geometry, Outputs, Projection, patch_grid
from .buffers import LEFT, Pixels, aligned, pitch_of
from .pixels import OutputImages, expand, pack
from .quantile import Cut
from .workers import Workers


class Emission:
    def __init__(self, workers: Workers, geometry: Geometry) -> None:
        self._workers, self._geometry = workers, geometry
        self._bands = workers.bands(geometry.rows)
        shape = (2 * geometry.rows, 2 * pitch_of(geometry))
        self._pixels = Pixels(*[aligned(shape, t) for t in (np.int32, *3 * [np.uint8])])

    def __call__(self, cut: Cut, projection: Projection, wanted: AbstractSet[str]) -> Outputs:
        geometry, matches = self._geometry, cut.grades.matches
        arrays = {
            name: np.empty((geometry.height if name in wanted else 0, geometry.width), dtype)
            for name, dtype in IMAGE_TYPES.items()
        }
        sources = matches.images.pixels, matches.cells, cut.rank, cut.selection, projection
        targets = self._pixels, OutputImages(**arrays)
        patches = {band: np.zeros(patch_grid(geometry), np.int32) for band in self._bands}
        counts = self._workers.each(
            lambda band: expand(geometry, *band, *sources, *targets, patches[band]), self._bands
        )
        trusted_counts, point_counts = zip(*counts)
        if "points" in wanted:
            arrays["points"] = self._pack(point_counts, cut, projection)
        chosen = {name: arrays[name] for name in wanted}
        quality = cut.confidence / (255 * geometry.rows * geometry.columns)
        sure = np.sum(list(patches.values()), axis=0)
        return Outputs(chosen, quality, cut.rank, sum(trusted_counts), sure)

    def _pack(self, counts: Sequence[int], cut: Cut, projection: Projection) -> np.ndarray:
        points = np.empty((sum(counts), 4), np.float32)
        parts = dict(zip(self._bands, np.split(points, np.cumsum(counts[:-1], dtype=int))))
        sources = cut.selection.cloud_step, cut.grades.matches.images.pixels[LEFT], self._pixels
        self._workers.each(
            lambda band: pack(self._geometry, *band, *sources, projection, parts[band]),
            self._bands,
        )
        return points.view(POINT)[:, 0]

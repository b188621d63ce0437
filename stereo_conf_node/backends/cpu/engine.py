"""Runs the CPU kernels on bands of rows, one for each thread."""

from concurrent.futures import ThreadPoolExecutor
from typing import AbstractSet, Any, Callable, List

import numba
import numpy as np

from .. import constants as c
from ..engine import IMAGE_TYPES, POINT, Engine, Outputs, Program, Projection, Selection, blocks
from ..tables import LEVEL_CONFIDENCE
from . import stages
from .buffers import LEFT, MARGIN, RIGHT, Band, Geometry, aligned, band_buffers, frame_buffers
from .confidence import find_cut
from .pixels import Images, expand, pack
from .simd import LANES

_MIN_BAND_ROWS = 24  # a band repeats six rows of its neighbours' work


class CpuEngine(Engine):
    name = "cpu"

    def __init__(self, program: Program, threads: int = 0) -> None:
        super().__init__(program)
        self.threads = threads or numba.config.NUMBA_NUM_THREADS
        self.description = f"the CPU ({self.threads} thread{'s' * (self.threads > 1)})"
        self._pool = ThreadPoolExecutor(max(self.threads - 1, 1), "stereo_conf")
        self._lane_blocks = (0,) * blocks(program.num_disparities, LANES)

    def _allocate(self, height: int, width: int) -> None:
        program, rows = self.program, blocks(height, 2)
        self.geometry = Geometry(
            height,
            width,
            rows,
            blocks(width, 2),
            program.num_disparities,
            program.min_disparity,
            program.max_disparity,
        )
        self.images, self.cells, self.cues, self.pixels = frame_buffers(self.geometry)
        count = max(min(self.threads, rows // _MIN_BAND_ROWS), 1)
        self.bands = [
            band_buffers(self.geometry, program, rows * i // count, rows * (i + 1) // count)
            for i in range(count)
        ]

    def _upload(self, left: np.ndarray, right: np.ndarray) -> None:
        self.images[LEFT, :, : self.geometry.width] = left
        self.images[RIGHT, :, : self.geometry.width] = right

    def search(self) -> None:
        rest = (self.images, self.program.weights, self._lane_blocks, self.cells, self.cues)
        self._each_band(lambda band: stages.search(self.geometry, band, *rest))

    def search_volume(self) -> np.ndarray:
        """As `search`, but keep every aggregated cost: uint16 (rows, columns, candidates)."""
        bands, geometry = self.bands, self.geometry
        volume = aligned((geometry.rows, *bands[0].curves.aggregated.shape[1:]), np.uint16)
        self.bands = [b._replace(curves=b.curves._replace(aggregated=volume)) for b in bands]
        try:
            self.search()
        finally:
            self.bands = bands
        return volume[..., : geometry.candidates]

    def plane(self, name: str) -> np.ndarray:
        """A view of one of `Cells`' planes, without its margins."""
        return getattr(self.cells, name)[
            : self.geometry.rows, MARGIN : MARGIN + self.geometry.columns
        ]

    def regrade(
        self, changed: np.ndarray, disparities: np.ndarray, levels: np.ndarray
    ) -> np.ndarray:
        """After `grade`, overrule the cells in the mask `changed`. Returns the new histogram."""
        ranks = self.plane("rank")
        ranks[changed] = levels * c.DITHERS + ranks[changed] % c.DITHERS
        self.plane("smoothed")[changed] = disparities
        self.plane("confidence")[changed] = LEVEL_CONFIDENCE[levels]
        last = MARGIN + self.geometry.columns - 1
        for plane in (self.cells.smoothed, self.cells.rank, self.cells.confidence):
            plane[:, [MARGIN - 1, last + 1]] = plane[:, [MARGIN, last]]
        self._histogram = np.bincount(ranks.ravel(), minlength=c.RANKS)
        return self._histogram

    def grade(self) -> np.ndarray:
        tallies = sum(band.tallies[: c.TALLY_HISTOGRAM] for band in self.bands)
        rest = (self.program, tallies, self.cells, self.cues)
        self._each_band(lambda band: stages.grade(self.geometry, band, *rest))
        self._histogram = np.sum([band.tallies[c.TALLY_HISTOGRAM :] for band in self.bands], axis=0)
        return self._histogram

    def emit(
        self, selection: Selection, projection: Projection, wanted: AbstractSet[str]
    ) -> Outputs:
        geometry = self.geometry
        cut = find_cut(self._histogram, selection)
        arrays = {
            name: np.empty((geometry.height * (name in wanted), geometry.width), dtype)
            for name, dtype in IMAGE_TYPES.items()
        }
        rest = (self.images, self.cells, cut, selection, projection, self.pixels, Images(**arrays))
        counts = self._each_band(lambda band: expand(geometry, band.start, band.stop, *rest))
        trusted_counts, point_counts = zip(*counts)
        if "points" in wanted:
            points = np.empty((sum(point_counts), 4), np.float32)
            parts = np.split(points, np.cumsum(point_counts[:-1], dtype=int))
            part_at = {band.start: part for band, part in zip(self.bands, parts)}
            source = (selection.cloud_step, self.pixels, projection)
            self._each_band(
                lambda band: pack(geometry, band.start, band.stop, *source, part_at[band.start])
            )
            arrays["points"] = points.view(POINT)[:, 0]
        return Outputs({name: arrays[name] for name in wanted}, cut, sum(trusted_counts))

    @property
    def buffer_bytes(self) -> int:
        def size(item: Any) -> int:
            return sum(map(size, item)) if isinstance(item, tuple) else getattr(item, "nbytes", 0)

        return size((self.images, self.cells, self.cues, self.pixels, *self.bands))

    def _each_band(self, work: Callable[[Band], Any]) -> List[Any]:
        others = [self._pool.submit(work, band) for band in self.bands[1:]]
        return [work(self.bands[0])] + [future.result() for future in others]

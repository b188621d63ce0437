"""Buffers and launches of pixels.cu and cloud.cu, and the results' way to the caller."""

from typing import AbstractSet, Any, Dict, NamedTuple, Optional, Tuple

import numpy as np

from ..engine import (
    IMAGE_TYPES,
    POINT,
    Geometry,
    Outputs,
    Projection,
    Staged,
    blocks,
    patch_grid,
)
from . import source as s
from .device import Buffer, CupyDevice
from .gpu import TILE_BLOCK, Array, Gpu, size_of, tiles
from .grading import Cut

_MARK = np.dtype("V4")


class Emitted(NamedTuple):
    geometry: Geometry
    summary: Array
    images: Dict[str, Array]
    points: Optional[Buffer]


class Emission:
    def __init__(self, gpu: Gpu, geometry: Geometry) -> None:
        self._gpu, self._geometry, size = gpu, geometry, size_of(geometry)
        self._images = {name: gpu.array(size, dtype) for name, dtype in IMAGE_TYPES.items()}
        self._marks = gpu.array(size, _MARK).buffer
        self._points = gpu.array(size, POINT).buffer

    def __call__(self, cut: Cut, projection: Projection, wanted: AbstractSet[str]) -> Emitted:
        gpu, geometry, summary = self._gpu, self._geometry, cut.summary.buffer
        pixels = cut.grades.images.pixels
        frame = (*size_of(geometry), geometry.min_disparity)
        depth_scale = projection.focal_baseline, projection.cx_offset
        gpu.launch(
            "expand",
            tiles(geometry.rows, geometry.columns),
            TILE_BLOCK,
            *(pixels, cut.grades.records, summary),
            *(image.buffer for image in self._images.values()),
            *(self._marks, *cut.trust, *frame, cut.selection.cloud_step),
            *(*depth_scale, sum(s.WANT_BITS[name] for name in wanted)),
        )
        if "points" in wanted:
            buffers = pixels, self._marks, summary, gpu.constant(projection.rays), self._points
            grid = (blocks(geometry.height, s.TILE_ROWS),)
            gpu.launch("pack", grid, TILE_BLOCK, *buffers, *frame, *depth_scale)
        images = {name: image for name, image in self._images.items() if name in wanted}
        return Emitted(geometry, cut.summary, images, self._points if "points" in wanted else None)


def collect(device: CupyDevice, staged: Staged, on_device: bool) -> Outputs:
    def fetch(buffer: Buffer, shape: Tuple[int, ...], dtype: np.dtype) -> Any:
        if on_device:
            return device.duplicate(buffer, *without_records(shape, dtype))
        return device.download(buffer, shape, dtype)

    emitted, geometry = staged.emitted, staged.emitted.geometry
    summary, probes = device.download(*emitted.summary), device.download(*staged.probes)
    arrays = {name: fetch(*image) for name, image in emitted.images.items()}
    map_room: Any = fetch(*staged.map_points) if staged.map_points else None
    device.wait()

    totals, rows_end = summary[: s.SUMMARY_ROWS].tolist(), s.SUMMARY_ROWS + geometry.height
    if staged.map_points:
        arrays["map_points"] = map_room[: totals[s.SUMMARY_MAP_POINTS]]
    if emitted.points is not None:  # only now is the cloud's length known
        count = int(summary[s.SUMMARY_ROWS : rows_end].sum())
        arrays["points"] = fetch(emitted.points, (count,), POINT)
        device.wait()
    halves = summary[rows_end:].view(np.uint16)
    trusted_count, patches = int(halves[1::2].sum()), halves[::2].reshape(patch_grid(geometry))
    quality = totals[s.SUMMARY_CONFIDENCE] / (255 * geometry.rows * geometry.columns)
    return Outputs(arrays, quality, totals[s.SUMMARY_CUT], trusted_count, patches, probes)


def without_records(shape: Tuple[int, ...], dtype: np.dtype) -> Tuple[Tuple[int, ...], Any]:
    """CuPy has no record arrays, so there a point's 16 bytes are a row of four floats."""
    return ((*shape, 4), np.float32) if dtype == POINT else (shape, dtype)

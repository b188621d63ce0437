"""Cuts a camera's view into the bins by which the map's cloud is thinned."""

import functools
from typing import Tuple

import numpy as np

from .backends import constants as c
from .backends.engine import Grid, blocks
from .camera import Camera
from .selection import MIN_PARALLAX

# In voxels. The bins do not line up with the map, so larger ones would leave holes in it.
_BIN_SIDE = 0.6
# Further points mostly clear space. They are thinned by angle, to a ray a voxel at this range.
_RANGE = 64
_FAR_THICKNESS = 0.03  # of a slice's depth
# In pixels of disparity. Thinner slices would only split one surface by its noise.
_THINNEST, _THINNEST_FAR = 0.25, 0.5
_MAX_SLICES = 256
_COARSER = 1.25


@functools.lru_cache(maxsize=4)
def grid_for(camera: Camera, shape: Tuple[int, int], min_disparity: int, voxel_size: float) -> Grid:
    """With larger bins than `voxel_size` asks for, where there would be too many."""
    rows, columns = (blocks(side, 2) for side in shape)
    disparities = np.arange(0, 1 << 16, 1 << c.SLICE_SHIFT) / c.CELL_STEPS + min_disparity
    parallaxes = np.maximum(disparities - camera.cx_offset, MIN_PARALLAX)[::-1]
    depths = camera.fx * camera.baseline / voxel_size / parallaxes
    coarseness = 1.0
    while True:
        slice_of, angles = _slices(depths, parallaxes, coarseness)
        column_scales, across = _tiles(angles * camera.fx, columns)
        row_scales, down = _tiles(angles * camera.fy, rows)
        sizes = across * down
        if len(sizes) <= _MAX_SLICES and sizes.sum() <= c.MAX_BINS:
            break
        coarseness *= _COARSER

    slices = np.column_stack([np.cumsum(sizes) - sizes, across, column_scales, row_scales])
    rays = [
        [(0.5 - centre) / focal, 2 / focal]
        for centre, focal in ((camera.cx, camera.fx), (camera.cy, camera.fy))
    ]
    return Grid(
        slice_of=slice_of[::-1].astype(np.uint8),
        slices=slices.astype(np.uint32),
        bin_count=int(sizes.sum()),
        rays=np.array(rays, np.float32),
    )


def _slices(
    depths: np.ndarray, parallaxes: np.ndarray, coarseness: float
) -> Tuple[np.ndarray, np.ndarray]:
    """The slice of each of the rising depths, in voxels, and the angle of each slice's tiles."""
    is_far = depths > _RANGE
    thickness = np.where(is_far, _FAR_THICKNESS * depths, _BIN_SIDE)
    thinnest = np.where(is_far, _THINNEST_FAR, _THINNEST)
    # How much of a slice lies between each depth and the one before it.
    shares = np.minimum(np.diff(depths) / thickness[1:], -np.diff(parallaxes) / thinnest[1:])
    slice_of = np.concatenate([[0], np.cumsum(shares) / coarseness]).astype(int)
    means = np.bincount(slice_of, depths) / np.bincount(slice_of)
    return slice_of, coarseness * np.where(means > _RANGE, 1 / _RANGE, _BIN_SIDE / means)


def _tiles(pixels: np.ndarray, cells: int) -> Tuple[np.ndarray, np.ndarray]:
    """For tiles of so many pixels: their scales, and how many of them cover a line of cells."""
    scales = np.ceil((1 << c.TILE_SCALE_BITS) / np.clip(pixels / 2, 1, c.MAX_TILE)).astype(int)
    return scales, ((cells - 1) * scales >> c.TILE_SCALE_BITS) + 1

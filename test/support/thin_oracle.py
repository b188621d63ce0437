"""The map's cloud in plain NumPy, from the full size's grades."""

import numpy as np

from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.engine import POINT, DepthSlice

from .oracle import is_in_range, is_sure


def thin(grades, width, cut, selection, program, grid, projection):
    """The cloud, and how many bins were occupied."""
    smoothed = grades["answer"].astype(int)
    x = 2 * np.arange(smoothed.shape[1])
    steps = smoothed << c.PIXEL_SHIFT
    trusted = is_sure(grades, steps, x, width, cut, selection, program) & is_in_range(
        steps, selection
    )
    (rows, columns), disparities = np.nonzero(trusted), smoothed[trusted]
    slices = DepthSlice(*grid.slices[grid.slice_of[disparities >> c.SLICE_SHIFT]].astype(int).T)
    down = rows * slices.row_scale >> c.TILE_SCALE_BITS
    across = columns * slices.column_scale >> c.TILE_SCALE_BITS
    bins = slices.first_bin + down * slices.tiles_across + across
    _, members, counts = np.unique(bins, return_inverse=True, return_counts=True)

    def mean(values):
        return np.bincount(members, values).astype(np.float32) / counts.astype(np.float32)

    points = np.zeros(len(counts), POINT)
    disparity = mean(disparities) / np.float32(c.CELL_STEPS) + np.float32(program.min_disparity)
    points["z"] = projection.focal_baseline / (disparity - projection.cx_offset)
    for axis, (first, step), cells in zip("xy", grid.rays, (columns, rows)):
        points[axis] = points["z"] * (first + step * mean(cells))
    points["confidence"] = np.bincount(members, grades["confidence"][trusted]) // counts
    middles = tuple((mean(cells) + np.float32(0.5)).astype(int) for cells in (rows, columns))
    points["intensity"] = grades["grey"][middles]
    return points.view("V16")[kept(len(points))].view(POINT), len(points)


def kept(count):
    if count <= c.MAP_POINTS:
        return np.arange(count)
    rest = np.arange(c.NEAR_POINTS, count)
    places = np.arange(len(rest)) * (c.MAP_POINTS - c.NEAR_POINTS) // len(rest)
    _, firsts = np.unique(places, return_index=True)
    return np.concatenate([np.arange(c.NEAR_POINTS), rest[firsts]])

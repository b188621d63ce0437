"""Resampling, the limits of the view and the probes, in plain NumPy."""

import numpy as np

from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.engine import Probe, probe_zones

SMOOTH, SLOPE = np.array([1, 3, 3, 1]), np.array([-1, -1, 1, 1])


def resample(pair, warp):
    left, right = np.asarray(pair, int)
    left = _softened(left, warp.mesh[1]) if warp.first_side else _resampled(left, warp.mesh[0])
    return np.stack([left, _resampled(right, warp.mesh[1])])


def _sources(image, mesh):
    """Whole pixels and their fractions, for x and for y."""
    (row, column), (down, across) = np.divmod(np.indices(image.shape), c.MESH_STEP)
    exact = sum(
        mesh[:, row + i, column + j].astype(int) * row_weight * column_weight
        for i, row_weight in enumerate((c.MESH_STEP - down, down))
        for j, column_weight in enumerate((c.MESH_STEP - across, across))
    )
    steps = exact * c.SOURCE_STEPS // (c.MESH_UNITS * c.MESH_STEP**2)
    return (
        np.divmod(along.clip(0, (size - 1) * c.SOURCE_STEPS - 1), c.SOURCE_STEPS)
        for along, size in zip(steps, image.shape[::-1])
    )


def _softened(image, mesh):
    _, (_, v) = _sources(image, mesh)
    weight = 256 * v * (c.SOURCE_STEPS - v) // (2 * c.SOURCE_STEPS**2)
    padded = np.pad(image, ((1, 1), (0, 0)), "edge")
    return ((padded[:-2] + padded[2:]) * weight + image * (256 - 2 * weight) + 128) // 256


def _resampled(image, mesh):
    (x, u), (y, v) = _sources(image, mesh)
    upper, lower = (
        (image[line, x] * (c.SOURCE_STEPS - u) + image[line, x + 1] * u) // 4 for line in (y, y + 1)
    )
    return (upper * (c.SOURCE_STEPS - v) + lower * v + 128) // 256


def in_view(geometry, disparity, spans):
    """Of each cell, given its disparity in cell steps."""
    column = np.arange(geometry.columns)
    right_x = 2 * column - geometry.min_disparity - disparity // c.CELL_STEPS
    match = (right_x // 2).clip(0, geometry.columns - 1)
    left, right = (
        (cells >= spans[:, side, :1]) & (cells < spans[:, side, 1:])
        for side, cells in enumerate((column, match))
    )
    return left & right


def probes(geometry, pair, disparity, confidence):
    pair, (down, across) = np.asarray(pair, int), probe_zones(geometry)
    if not down or not across:
        return np.zeros((0, len(Probe._fields)), int)
    table = []
    for rows in _sites(geometry.rows, down, c.SITES_DOWN):
        for columns in _sites(geometry.columns, across, c.SITES_ACROSS):
            row, column = (axis.ravel() for axis in np.meshgrid(rows, columns, indexing="ij"))
            steepness = abs(pair[0, 2 * row + 2, 2 * column] - pair[0, 2 * row - 1, 2 * column])
            is_sure = confidence[row, column] >= c.PROBE_CONFIDENCE
            is_answered = confidence[row, column] > 0
            best = np.lexsort((steepness, is_answered, is_sure))[-1]
            probe = _probe(geometry, pair, disparity, int(row[best]), int(column[best]))
            unseen = probe._replace(locked=0, shift=0, weight=0, telling=0)
            table.append(probe if is_answered[best] else unseen)
    return np.array(table)


def _sites(cells, zones, in_zone):
    pitch = (cells - c.PROBE_SIDE - 1) * 256 // (zones * in_zone)
    return 1 + c.PROBE_SIDE // 2 + np.arange(zones * in_zone).reshape(zones, -1) * pitch // 256


def _probe(geometry, pair, disparity, site_row, site_column):
    row, column = np.indices((c.PROBE_SIDE,) * 2).reshape(2, -1) - c.PROBE_SIDE // 2
    row, column, central = row + site_row, column + site_column, disparity[site_row, site_column]
    steps = disparity[row, column]
    steps = np.where(abs(steps - central) <= c.PROBE_SPREAD, steps, central)
    whole = (steps + c.CELL_STEPS // 2) // c.CELL_STEPS
    right_x = (2 * column - 1 - geometry.min_disparity - whole).clip(0, geometry.width - 4)
    left, contrast = _signals(pair[0], 2 * row - 1, 2 * column - 1)
    right, _ = _signals(pair[1], 2 * row - 1, right_x)

    across, down = left["across"] + right["across"], left["down"] + right["down"]
    error = left["value"] - right["value"] + across * (steps - whole * c.CELL_STEPS) // c.CELL_STEPS
    error = error.clip(-c.PROBE_CONTRAST, c.PROBE_CONTRAST)
    xx, xy, yy = int(across @ across) + 1, int(across @ down), int(down @ down)
    determinant, pull = xx * yy - xy * xy, xx * int(down @ error) - xy * int(across @ error)
    agreement, mismatch = determinant // xx, int(((left["down"] - right["down"]) ** 2).sum())
    size = abs(pull) // (determinant // c.SHIFT_STEPS + 1)

    x = 2 * site_column - geometry.min_disparity - central // c.CELL_STEPS - geometry.width // 2
    y = 2 * site_row - geometry.height // 2
    if agreement > c.LOCK_RATIO * mismatch and size <= c.MAX_SHIFT:
        weight = c.PROBE_WEIGHT * agreement // (agreement + c.MISMATCH_PENALTY * mismatch)
        return Probe(1, x, y, central // c.CELL_STEPS, np.sign(pull) * size, weight, 1)
    energy, strength = agreement + mismatch, min(contrast, c.MAX_PROBE_CONTRAST)
    is_smooth = energy > c.TEXTURE_RATIO * (left["twist"] ** 2).sum()
    least = (c.FAINT_TEXTURE if is_smooth else c.STRONG_TEXTURE) * c.PROBE_CONTRAST
    return Probe(0, x, y, central // c.CELL_STEPS, 0, 0, int(energy * strength**2 > least**2))


def _signals(image, top, first):
    down, across = np.indices((4, 4))
    windows = image[top[:, None, None] + down, first[:, None, None] + across]
    signals = {
        "value": SMOOTH @ windows @ SMOOTH,
        "across": SMOOTH @ windows @ SLOPE,
        "down": SLOPE @ windows @ SMOOTH,
        "twist": SLOPE @ windows @ SLOPE,
    }
    signals = {name: signal - signal.sum() // len(signal) for name, signal in signals.items()}
    contrast = int(abs(signals["across"]).sum() + abs(signals["down"]).sum())
    gain = (c.PROBE_CONTRAST << c.PROBE_GAIN_BITS) // max(contrast, c.MIN_PROBE_CONTRAST)
    return {name: signal * gain >> c.PROBE_GAIN_BITS for name, signal in signals.items()}, contrast

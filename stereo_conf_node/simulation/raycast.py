"""Which box each pixel sees, and how far away it is."""

import itertools
from typing import List, NamedTuple, Optional, Tuple

import numpy as np

from ..camera import Camera
from .world import Box

FAR = 1000.0  # metres: the depth of a ray that hits nothing
_NEAR = 0.01


class Hits(NamedTuple):
    depth: np.ndarray
    face: np.ndarray  # 3 x the box's index + the axis of the face's normal
    directions: List[np.ndarray]  # each ray's world x, y and z for a metre of depth


def cast(
    boxes: List[Box],
    origin: np.ndarray,
    rotation: np.ndarray,
    camera: Camera,
    shape: Tuple[int, int],
) -> Hits:
    across, down = camera.rays(*shape)
    directions = [a * across + (b * down + c)[:, None] for a, b, c in rotation.astype(np.float32)]
    inverses = [
        1 / np.where(direction == 0, np.float32(1e-9), direction) for direction in directions
    ]
    depth, face = np.full(shape, FAR, np.float32), np.zeros(shape, np.int16)

    for index, box in enumerate(boxes):
        bounds = np.array([box.low, box.high]) - origin
        for axis in range(3):
            if bounds[0, axis] <= 0 <= bounds[1, axis]:
                continue
            plane = float(min(bounds[:, axis], key=abs))
            outline = bounds.copy()
            outline[:, axis] = plane
            window = _window(outline, rotation, camera)
            if window is None:
                continue
            distance = plane * inverses[axis][window]
            hit = (distance > _NEAR) & (distance < depth[window])
            for other in {0, 1, 2} - {axis}:
                reached = distance * directions[other][window]
                low, high = bounds[:, other].tolist()
                hit &= (reached >= low - 1e-4) & (reached <= high + 1e-4)  # no cracks at seams
            if box.railing:
                x, y = (float(origin[i]) + distance * directions[i][window] for i in (0, 1))
                phase = (x + box.railing.lean * y) / box.railing.period
                hit &= phase - np.floor(phase) < box.railing.bar_share
            np.copyto(depth[window], distance, where=hit)
            np.copyto(face[window], np.int16(3 * index + axis), where=hit)
    return Hits(depth, face, directions)


def _window(
    bounds: np.ndarray, rotation: np.ndarray, camera: Camera
) -> Optional[Tuple[slice, slice]]:
    """The pixels that a face can cover, or None if it is behind the camera."""
    corners = np.array(list(itertools.product(*bounds.T))) @ rotation
    ahead, behind = corners[corners[:, 2] > _NEAR], corners[corners[:, 2] <= _NEAR]
    if not len(ahead):
        return None
    crossings = [a + (b - a) * (a[2] - _NEAR) / (a[2] - b[2]) for a in ahead for b in behind]
    x, y, z = np.vstack([ahead, *crossings]).T
    rows, columns = y / z * camera.fy + camera.cy, x / z * camera.fx + camera.cx
    return (
        slice(max(int(rows.min()), 0), max(int(rows.max()) + 2, 0)),
        slice(max(int(columns.min()), 0), max(int(columns.max()) + 2, 0)),
    )

"""The ways to read a pair, as raw or as rectified, and the resampling that each needs."""

import functools
import math
from typing import NamedTuple, Optional, Tuple

import cv2
import numpy as np

from ..backends import constants as c
from ..backends.engine import Warp, blocks, mesh_shape
from ..camera import Camera, downscaled_pinhole
from ..errors import InputError
from .calibration import Lens
from .lenses import Lenses, lens_problem, sources
from .misalignment import DEGREES, ROLL, ZOOM, Misalignment, polynomials, turn_angle

LEFT, RIGHT = 0, 1
_FARTHEST_SOURCE = 1 << 15  # pixels; the kernels' sums must fit 32 bits
# A pixel may take the answer of a neighbouring cell, whose descriptor reaches a cell further.
_RIM = np.ones((5, 5), np.uint8)


class View(NamedTuple):
    shape: Tuple[int, ...]
    camera: Optional[Camera] = None
    lenses: Optional[Lenses] = None  # None if the images come rectified

    @property
    def is_raw(self) -> bool:
        return self.lenses is not None


class Views(NamedTuple):
    presumed: View
    other: Optional[View] = None


def possible_views(
    shape: Tuple[int, ...], camera: Optional[Camera], lenses: Optional[Lenses], rectify: str
) -> Views:
    if rectify == "always" and not lenses:
        raise InputError("rectify is always, which needs both cameras' K and D: give a calibration")
    if not lenses or rectify == "never" or min(shape) < 2:
        return Views(View(shape, camera))
    if not camera:
        raise InputError("lenses need the rectified pair's Camera: pass both")
    return _views_of_lenses(View(shape, camera, lenses), lenses, rectify)


@functools.lru_cache(maxsize=4)
def downscaled(
    camera: Optional[Camera], lenses: Optional[Lenses], factor: int
) -> Tuple[Optional[Camera], Optional[Lenses]]:
    """For images that many times smaller."""
    if factor == 1:
        return camera, lenses
    if lenses:
        left, right = (
            downscaled_pinhole(lens, factor)._replace(skew=lens.skew / factor)
            for lens in (lenses.left, lenses.right)
        )
        lenses = lenses._replace(left=left, right=right)
    return camera.checked().downscaled(factor) if camera else None, lenses


def warp_for(view: View, misalignment: Misalignment) -> Optional[Warp]:
    """None for a pair that needs no resampling. Only the right image is corrected."""
    if misalignment == Misalignment():
        return _calibrated(view).warp if view.is_raw else None
    (first_side, mesh, spans), places, slopes = _calibrated(view)
    across, down = _displacement(view, misalignment)
    # A correction is small, so the lens's map is taken to be linear over it.
    places = places + slopes[0] * across + slopes[1] * down
    mesh, spans = mesh.copy(), spans.copy()
    mesh[RIGHT], spans[:, RIGHT] = (
        _fixed_point(places),
        _shifted(spans[:, RIGHT], across, down, view),
    )
    return Warp(first_side, mesh, spans)


def rectified(view: View, side: int, image: np.ndarray, shrink: int = 1) -> np.ndarray:
    """On the host, for dark frames and the wide search; `image` is `shrink` times too small."""
    if not view.is_raw:
        return image
    across, down = _host_maps(view, side, shrink)
    return cv2.remap(image, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@functools.lru_cache(maxsize=2)
def _host_maps(view: View, side: int, shrink: int) -> np.ndarray:
    first, shape = (shrink - 1) / 2, tuple(size // shrink for size in view.shape)
    return (_sources(view, side, shrink, first, shape) - first) / shrink


@functools.lru_cache(maxsize=8)
def _views_of_lenses(raw: View, lenses: Lenses, rectify: str) -> Views:
    as_given = raw._replace(lenses=None)
    if rectify == "auto" and not lenses.likely_raw:
        return Views(as_given, None if lens_problem(lenses) else raw)
    if lens_problem(lenses):
        raise InputError(lens_problem(lenses))
    return Views(raw, as_given if rectify == "auto" else None)


class _Calibrated(NamedTuple):
    warp: Warp
    places: np.ndarray  # the right mesh, in pixels
    slopes: np.ndarray  # its derivatives by x and by y


@functools.lru_cache(maxsize=4)
def _calibrated(view: View) -> _Calibrated:
    (height, width), meshes, spans = view.shape, [], []
    nodes, cells = mesh_shape(height, width), (blocks(height, 2), blocks(width, 2))
    for side in LEFT, RIGHT:
        if view.is_raw:
            meshes.append(_sources(view, side, c.MESH_STEP, 0.0, nodes))
            spans.append(_longest_runs(_in_view(_sources(view, side, 2, 0.5, cells), view)))
        else:
            meshes.append(c.MESH_STEP * np.indices(nodes, np.float32)[::-1])
            spans.append(np.full((cells[0], 2), (0, cells[1]), np.int32))
    warp = Warp(LEFT if view.is_raw else RIGHT, _fixed_point(np.stack(meshes)), np.stack(spans, 1))
    slopes = np.array(np.gradient(meshes[RIGHT], c.MESH_STEP, axis=(2, 1)))
    return _Calibrated(warp, meshes[RIGHT], slopes)


def _displacement(view: View, misalignment: Misalignment) -> Tuple[np.ndarray, np.ndarray]:
    """How far each node of the mesh has moved in the right image, across and down."""
    (height, width), terms = view.shape, misalignment.terms(view.shape)
    camera = view.camera or Camera(1.0, 1.0, (width - 1) / 2, (height - 1) / 2, 1.0)
    x, y, in_x, in_y = _nodes(view.shape)
    # A roll and a zoom move columns too, about the optical centre, and a bend does not. So only
    # what the mean slope and the slope in the image's middle agree on counts as one.
    value, slope = np.array([[1, 0, -0.5, 0], [0, 1, 0, -1.5]])[:, DEGREES]
    mean, middle = terms[[ROLL, ZOOM]], (slope * value[::-1]).dot(terms)
    roll, zoom = 2 * middle.clip(np.minimum(mean, 0), np.maximum(mean, 0)) / (width, height)
    x, y = x - (camera.cx - camera.cx_offset), y - camera.cy
    turn = turn_angle(misalignment.turn, view.shape, camera.fx) * (camera.fx + x * x / camera.fx)
    across = (zoom * x + turn) - roll * y[:, None]
    return across.astype(np.float32), (in_y * terms).dot(in_x.T).astype(np.float32)


@functools.lru_cache(maxsize=4)
def _nodes(shape: Tuple[int, ...]) -> Tuple[np.ndarray, ...]:
    y, x = (c.MESH_STEP * np.arange(count) for count in mesh_shape(*shape))
    height, width = shape
    return x, y, polynomials(x - width // 2, width, 0), polynomials(y - height // 2, height, 1)


def _shifted(spans: np.ndarray, across: np.ndarray, down: np.ndarray, view: View) -> np.ndarray:
    """The spans that stay in view after such a displacement; a little less, to keep this quick."""
    # In cells. One that moves by under three quarters of its size still has a source.
    extremes = across[:, 0].min(), across[:, -1].max(), down[0].min(), down[-1].max()
    left, right, up, low = (
        int(cells + math.copysign(0.25, cells)) for cells in np.array(extremes) / 2
    )
    padded, rows = np.pad(spans, ((1, 1), (0, 0)), "constant"), np.arange(len(spans)) + 1
    upper, lower = (padded.take(rows + step, 0, mode="clip") for step in (up, low))
    first = np.maximum(upper[:, 0], lower[:, 0]) - left
    stop = np.minimum(upper[:, 1], lower[:, 1])
    return np.stack([first, np.where(stop, stop - right, 0)], 1).clip(0, blocks(view.shape[1], 2))


def _fixed_point(places: np.ndarray) -> np.ndarray:
    nodes = places.clip(-_FARTHEST_SOURCE, _FARTHEST_SOURCE) + 0.5 / c.SOURCE_STEPS
    return np.rint(nodes * c.MESH_UNITS).astype(np.int32)  # the kernels round down


def _sources(view: View, side: int, step: int, first: float, shape: Tuple[int, ...]) -> np.ndarray:
    """Where every `step`-th output pixel from `first` on lies in the image as it was given."""
    assert view.camera and view.lenses
    camera, lens = view.camera, view.lenses.right if side == RIGHT else view.lenses.left
    cx = camera.cx - camera.cx_offset if side == RIGHT else camera.cx
    projection = Lens(camera.fx, camera.fy, cx, camera.cy).matrix
    grid = np.array([[step, 0, first], [0, step, first], [0, 0, 1]])
    places = sources(lens, np.linalg.inv(grid) @ projection, *shape)
    return np.fmin(np.fmax(places, -_FARTHEST_SOURCE), _FARTHEST_SOURCE)  # which also drops NaN


def _in_view(centres: np.ndarray, view: View) -> np.ndarray:
    (x, y), (height, width) = centres, view.shape
    seen = (x > -1) & (x < width) & (y > -1) & (y < height)
    # Past its calibrated field, a lens's polynomial turns back into the image.
    seen[:, 1:] &= x[:, 1:] > x[:, :-1]
    seen[1:] &= y[1:] > y[:-1]
    if min(seen.shape) > 1:
        (x_down, x_across), (y_down, y_across) = np.gradient(x), np.gradient(y)
        seen &= x_across * y_down > x_down * y_across
    return cv2.erode(seen.view(np.uint8), _RIM).astype(bool)


def _longest_runs(seen: np.ndarray) -> np.ndarray:
    """For each row, where its longest run of True starts and stops."""
    columns = np.arange(1, seen.shape[1] + 1, dtype=np.int32)
    lengths = columns - np.maximum.accumulate(np.where(seen, np.int32(0), columns), axis=1)
    stops = lengths.argmax(axis=1) + 1
    return np.stack([stops - lengths.max(axis=1), stops], axis=1).astype(np.int32)

"""The ways to read a pair, as raw or as rectified, and the resampling that each needs."""

import functools
from typing import NamedTuple, Optional, Tuple

import cv2
import numpy as np

from ..backends import constants as c
from ..backends.engine import Warp, blocks, mesh_shape
from ..camera import Camera
from ..errors import InputError
from .calibration import Lens
from .lenses import Lenses, lens_problem, sources
from .misalignment import ALIGNED, Misalignment

LEFT, RIGHT = 0, 1
_PINHOLE = Lens(1.0, 1.0, 0.0, 0.0)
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


@functools.lru_cache(maxsize=8)
def warp_for(view: View, correction: Misalignment) -> Optional[Warp]:
    """None for a pair that needs no resampling."""
    if not view.is_raw and correction == ALIGNED:
        return None
    left, right = _side(view, LEFT, ALIGNED), _side(view, RIGHT, correction)
    mesh, spans = np.stack([left.mesh, right.mesh]), np.stack([left.spans, right.spans], axis=1)
    return Warp(LEFT if view.is_raw else RIGHT, mesh, spans)


def rectified(view: View, side: int, image: np.ndarray) -> np.ndarray:
    """On the host, for pictures and for the survey. The matcher has its own kernels."""
    if not view.is_raw:
        return image
    across, down = _host_maps(view, side)
    return cv2.remap(image, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def as_matched(
    left: np.ndarray, camera: Optional[Camera], lenses: Optional[Lenses], was_rectified: bool
) -> np.ndarray:
    """The left image in the pixels of its result."""
    return rectified(View(left.shape, camera, lenses), LEFT, left) if was_rectified else left


@functools.lru_cache(maxsize=2)
def _host_maps(view: View, side: int) -> np.ndarray:
    return _sources(view, side, ALIGNED, 1, 0.0, view.shape)


@functools.lru_cache(maxsize=8)
def _views_of_lenses(raw: View, lenses: Lenses, rectify: str) -> Views:
    as_given = raw._replace(lenses=None)
    if rectify == "auto" and not lenses.likely_raw:
        return Views(as_given, None if lens_problem(lenses) else raw)
    if lens_problem(lenses):
        raise InputError(lens_problem(lenses))
    return Views(raw, as_given if rectify == "auto" else None)


class _Side(NamedTuple):
    mesh: np.ndarray
    spans: np.ndarray


@functools.lru_cache(maxsize=8)
def _side(view: View, side: int, correction: Misalignment) -> _Side:
    height, width = view.shape
    nodes = _sources(view, side, correction, c.MESH_STEP, 0.0, mesh_shape(height, width))
    nodes += 0.5 / c.SOURCE_STEPS  # the kernels round down
    centres = _sources(view, side, correction, 2, 0.5, (blocks(height, 2), blocks(width, 2)))
    seen = _in_view(centres, view)
    return _Side(np.rint(nodes * c.MESH_UNITS).astype(np.int32), _longest_runs(seen))


def _sources(
    view: View, side: int, correction: Misalignment, step: int, first: float, shape: Tuple[int, ...]
) -> np.ndarray:
    """Where every `step`-th output pixel from `first` on lies in the image as it was given."""
    height, width = view.shape
    camera = view.camera or Camera(1.0, 1.0, (width - 1) / 2, (height - 1) / 2, 1.0)
    cx = camera.cx - camera.cx_offset if side == RIGHT else camera.cx
    lens, projection = _PINHOLE, np.eye(3)
    if view.lenses:
        lens = view.lenses.right if side == RIGHT else view.lenses.left
        projection = Lens(camera.fx, camera.fy, cx, camera.cy).matrix
    grid = np.array([[step, 0, first], [0, step, first], [0, 0, 1]])
    to_rectified = correction.matrix(view.shape, (cx, camera.cy)) @ grid
    places = sources(lens, np.linalg.inv(to_rectified) @ projection, *shape)
    return np.fmin(np.fmax(places, -_FARTHEST_SOURCE), _FARTHEST_SOURCE)  # which also drops NaN


def _in_view(centres: np.ndarray, view: View) -> np.ndarray:
    (x, y), (height, width) = centres, view.shape
    seen = (x > -1) & (x < width) & (y > -1) & (y < height)
    if not view.is_raw:
        return seen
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

"""Renders cut-out surfaces that are laid out in the left image, with or without a projector."""

from typing import Callable, List, NamedTuple, Optional, Tuple

import cv2
import numpy as np

from ..simulation.hazards import Random, spread
from .materials import SUPERSAMPLING, Paint, dot_pattern, sample, smooth_noise

# The disparity and albedo behind all layers, from a share of the way to the right camera.
Backdrop = Callable[[float], Tuple[np.ndarray, np.ndarray]]


class Stereo(NamedTuple):
    pair: np.ndarray  # float32 grey levels above black
    truth: np.ndarray  # float32 disparities at the left pixels' centres; NaN where unknown


class Layer(NamedTuple):
    paint: Paint
    disparity: float  # at its corner
    slope: Tuple[float, float]  # of the disparity, for each column and each row
    corner: Tuple[float, float] = (0.0, 0.0)  # its top left, as column and row
    outline: Optional[np.ndarray] = None  # None is an endless plane
    bulge: float = 0.0  # disparity that a dome adds in the outline's middle
    reflection: Optional[Paint] = None
    reflection_parallax: float = 0.0  # as a share of the surface's own


def photograph(
    random: Random, layers: List[Layer], backdrop: Backdrop, dot_spacing: Optional[float]
) -> Stereo:
    """`layers` go from far to near. With no `dot_spacing`, the pair is the plain albedo."""
    truth = _disparity_from(0, layers, backdrop)
    views = [_view_from(share, layers, backdrop) for share in (0, 1)]
    images = [albedo for _, albedo in views]
    if dot_spacing:
        emitter = random.uniform(0.25, 0.75)
        blockers = _disparity_from(emitter, layers, backdrop)
        dots = dot_pattern(random, len(truth), truth.shape[1] + 256, dot_spacing)
        power, speckle = spread(random, 0.15, 15), random.uniform(0, 0.25)
        typical = max(float(np.median(truth[::8, ::8])), 1)
        x, y = _pixel_centres(images[0].shape, SUPERSAMPLING)
        for share, (disparity, albedo) in enumerate(views):
            column = x + (share - emitter) * disparity
            beam = sample(dots, SUPERSAMPLING * column, SUPERSAMPLING * y, cv2.BORDER_WRAP)
            beam *= sample(blockers, column, y, cv2.BORDER_CONSTANT) < disparity + 1.5
            # Laser speckle gives each camera its own brightness for the same dot.
            beam *= 1 + speckle * smooth_noise(random, y.size, x.size, 2 * SUPERSAMPLING)
            albedo *= 1 + power * beam * np.minimum(disparity / typical, 2) ** 2
    pair = [cv2.resize(image, truth.shape[::-1], interpolation=cv2.INTER_AREA) for image in images]
    return Stereo(np.stack(pair), truth)


def _disparity_from(share: float, layers: List[Layer], backdrop: Backdrop) -> np.ndarray:
    disparity = backdrop(share)[0].copy()
    for layer in layers:
        _draw(layer, share, 1, disparity)
    return disparity


def _view_from(share: float, layers: List[Layer], backdrop: Backdrop) -> List[np.ndarray]:
    disparity, albedo = (
        cv2.resize(plane, None, None, SUPERSAMPLING, SUPERSAMPLING, cv2.INTER_NEAREST)
        for plane in backdrop(share)
    )
    for layer in layers:
        _draw(layer, share, SUPERSAMPLING, disparity, albedo)
    return [disparity, albedo]


def _pixel_centres(shape: Tuple[int, ...], scale: int) -> Tuple[np.ndarray, np.ndarray]:
    y, x = ((np.arange(side, dtype=np.float32) + 0.5) / scale - 0.5 for side in shape)
    return x[None], y[:, None]


def _draw(
    layer: Layer, share: float, scale: int, nearest: np.ndarray, albedo: Optional[np.ndarray] = None
) -> None:
    """Draws the layer where it lies before the disparities in `nearest`, and updates them."""
    rows, columns = _reach(layer, share, scale)
    x, y = _pixel_centres(nearest.shape, scale)
    x, y, nearest = (
        x[:, columns] - layer.corner[0],
        y[rows] - layer.corner[1],
        nearest[rows, columns],
    )
    if not nearest.size:
        return
    disparity = _intersect(layer, share, x, y)
    left_x, cover = x + share * disparity, (disparity > nearest).astype(np.float32)
    if layer.outline is not None:
        at = (SUPERSAMPLING * (along + 0.5) - 0.5 for along in (left_x, y))
        cover *= sample(layer.outline, next(at), next(at), cv2.BORDER_CONSTANT)
    np.copyto(nearest, disparity, where=cover > 0.5)
    if albedo is None or not cover.any():
        return
    colour = layer.paint(left_x, y)
    if layer.reflection:
        colour += layer.reflection(x + share * layer.reflection_parallax * disparity, y)
    albedo[rows, columns] += cover * (colour - albedo[rows, columns])


def _reach(layer: Layer, share: float, scale: int) -> Tuple[slice, slice]:
    """The rows and columns that the layer can cover."""
    if layer.outline is None:
        return slice(None), slice(None)
    (left, top), (height, width) = layer.corner, np.divide(layer.outline.shape, SUPERSAMPLING)
    ends = [
        left + x - share * (layer.disparity + np.dot(layer.slope, (x, y)) + bulge)
        for x in (0, width)
        for y in (0, height)
        for bulge in (0, layer.bulge)
    ]
    edges = [
        max(int(scale * e), 0) for e in (top - 1, top + height + 2, min(ends) - 1, max(ends) + 2)
    ]
    return slice(*edges[:2]), slice(*edges[2:])


def _intersect(layer: Layer, share: float, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The disparity at which each pixel's ray meets the layer's surface."""
    across, down = layer.slope
    foreshortening = 1 / (1 - share * across)
    disparity = flat = foreshortening * across * x + foreshortening * (layer.disparity + down * y)
    if layer.bulge and layer.outline is not None:
        half_height, half_width = (side / SUPERSAMPLING / 2 for side in layer.outline.shape)
        crest = 1 - (y / half_height - 1) ** 2
        for _ in range(4 if share else 1):  # a fixed point, as the dome is gentle
            dome = np.maximum(crest - ((x + share * disparity) / half_width - 1) ** 2, 0)
            disparity = flat + foreshortening * layer.bulge * dome
    return disparity

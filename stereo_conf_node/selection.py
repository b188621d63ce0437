"""The settings and the calibration, in the units that the kernels work in."""

import functools
import math
from typing import Optional, Tuple

import numpy as np

from .backends import constants as c
from .backends.engine import NO_PROJECTION, Projection, Selection
from .backends.tables import LEVEL_CONFIDENCE, LEVEL_PROBABILITIES
from .camera import Camera
from .settings import Settings

MIN_PARALLAX = 1.0  # pixels: with less, a point may lie at infinity
NO_MASK = np.zeros((0, 0), np.uint8)
_MAX_STEPS = 2**30


def selection_for(
    settings: Settings, camera: Optional[Camera], mask: np.ndarray = NO_MASK
) -> Selection:
    horizon, farthest, nearest = _limits(settings, camera)
    return Selection(
        floor=_lowest_level(settings.min_confidence),
        sure=_lowest_level(settings.sure_confidence) if settings.sure_confidence < 1 else c.LEVELS,
        keep=round(settings.keep_fraction * 0x10000),
        horizon=horizon,
        farthest=farthest,
        nearest=nearest,
        cloud_step=settings.cloud_step,
        mask=mask,
    )


@functools.lru_cache(maxsize=4)
def projection_for(camera: Optional[Camera], shape: Tuple[int, int]) -> Projection:
    if not camera:
        return NO_PROJECTION
    rays = np.concatenate(camera.checked().rays(*shape))
    return Projection(np.float32(camera.fx * camera.baseline), np.float32(camera.cx_offset), rays)


def cut_confidence(cut: int, settings: Settings) -> float:
    """An ordinary point's confidence at that rank, within the two settings that bound the cut."""
    probability = float(LEVEL_PROBABILITIES[min(cut // c.DITHERS + c.SLIP_LEVELS, c.LEVELS - 1)])
    return max(min(probability, settings.sure_confidence), settings.min_confidence)


def _lowest_level(probability: float) -> int:
    """Level 0 is no answer, which stays out even at a probability of 0."""
    return max(int(np.searchsorted(LEVEL_CONFIDENCE, 255 * probability)), 1)


def _limits(settings: Settings, camera: Optional[Camera]) -> Tuple[int, int, int]:
    """In pixel steps: the lowest sure disparity, and the lowest and the highest within range."""

    def steps(disparity: float) -> float:
        return min(max((disparity - settings.min_disparity) * c.PIXEL_STEPS, -1), _MAX_STEPS)

    if not camera:
        # Only a search below zero suggests that infinity lies elsewhere than at zero.
        horizon = MIN_PARALLAX if settings.min_disparity >= 0 else settings.min_disparity
        return math.ceil(steps(horizon)), 0, _MAX_STEPS
    scale, infinity = camera.checked().fx * camera.baseline, camera.cx_offset
    return (
        math.ceil(steps(infinity + MIN_PARALLAX)),
        math.ceil(steps(infinity + scale / settings.max_depth)),
        math.floor(steps(infinity + scale / max(settings.min_depth, 1e-9))),
    )

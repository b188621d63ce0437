"""The settings and the calibration, in the units that the kernels work in."""

import functools
import math
from typing import Optional, Tuple

import numpy as np

from .backends import constants as c
from .backends.engine import NO_PROJECTION, Projection, Selection
from .backends.tables import LEVEL_CONFIDENCE
from .camera import Camera
from .settings import Settings

NOTHING = Selection(c.RANKS, c.RANKS, keep=0, spared=c.RANKS, farthest=0, nearest=0, cloud_step=1)
MIN_PARALLAX = 1.0  # pixels: with less, a point may lie at infinity
_MAX_STEPS = 2**30


@functools.lru_cache(maxsize=4)
def selection_for(settings: Settings, camera: Optional[Camera]) -> Selection:
    farthest, nearest = _steps_in_range(settings, camera)
    if farthest > nearest:
        return NOTHING
    floor = _lowest_rank(settings.min_confidence)
    sure = spared = c.RANKS
    if settings.sure_confidence < 1:
        sure = _lowest_rank(settings.sure_confidence)
        spared = sure - c.SPARED_LEVELS * c.DITHERS
    return Selection(
        floor=floor,
        ceiling=max(floor, sure),
        keep=round(settings.keep_fraction * 0x10000),
        spared=max(floor, spared),
        farthest=farthest,
        nearest=nearest,
        cloud_step=settings.cloud_step,
    )


@functools.lru_cache(maxsize=4)
def projection_for(camera: Optional[Camera], shape: Tuple[int, int]) -> Projection:
    if not camera:
        return NO_PROJECTION
    rays = np.concatenate(camera.checked().rays(*shape))
    return Projection(np.float32(camera.fx * camera.baseline), np.float32(camera.cx_offset), rays)


def _lowest_rank(probability: float) -> int:
    """Blank cells stay out even at a probability of 0."""
    level = int(np.searchsorted(LEVEL_CONFIDENCE, 255 * probability))
    return max(level, c.BLANK_LEVEL + 1) * c.DITHERS


def _steps_in_range(settings: Settings, camera: Optional[Camera]) -> Tuple[int, int]:
    """The lowest and the highest disparity to trust."""
    if camera:
        scale = camera.checked().fx * camera.baseline
        least = max(scale / settings.max_depth, MIN_PARALLAX) + camera.cx_offset
        most = scale / max(settings.min_depth, 1e-9) + camera.cx_offset
    else:
        # Only a search below zero suggests that infinity lies elsewhere than at zero.
        least = MIN_PARALLAX if settings.min_disparity >= 0 else settings.min_disparity
        most = _MAX_STEPS
    farthest = math.ceil((least - settings.min_disparity) * c.PIXEL_STEPS)
    nearest = math.floor((most - settings.min_disparity) * c.PIXEL_STEPS)
    return max(farthest, 0), min(nearest, _MAX_STEPS)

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

NOTHING = Selection(floor=c.RANKS, ceiling=c.RANKS, keep=0, farthest=0, nearest=0, cloud_step=1)
_MAX_STEPS = 0xFFFF


@functools.lru_cache(maxsize=4)
def selection_for(settings: Settings, camera: Optional[Camera]) -> Selection:
    floor = _lowest_rank(settings.min_confidence)
    sure = _lowest_rank(settings.sure_confidence) if settings.sure_confidence < 1 else c.RANKS
    farthest, nearest = _steps_in_range(settings, camera) if camera else (0, _MAX_STEPS)
    if farthest > nearest:
        return NOTHING
    keep = round(settings.keep_fraction * 0x10000)
    return Selection(floor, max(floor, sure), keep, farthest, nearest, settings.cloud_step)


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


def _steps_in_range(settings: Settings, camera: Camera) -> Tuple[int, int]:
    def steps(depth: float) -> float:
        # A whole step of parallax keeps float32 depths finite and positive.
        parallax = max(camera.fx * camera.baseline / max(depth, 1e-9), 1 / c.PIXEL_STEPS)
        return (parallax + camera.cx_offset - settings.min_disparity) * c.PIXEL_STEPS

    farthest, nearest = math.ceil(steps(settings.max_depth)), math.floor(steps(settings.min_depth))
    return max(farthest, 0), min(nearest, _MAX_STEPS)

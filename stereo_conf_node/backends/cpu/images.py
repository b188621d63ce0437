"""The pair, in rows that whole vectors fit."""

from typing import NamedTuple

import numpy as np

from ..engine import Geometry
from .buffers import LEFT, RIGHT, aligned, pitch_of
from .workers import Workers


class Images(NamedTuple):
    geometry: Geometry
    pixels: np.ndarray  # uint8 (side, y, x); the padding past the width means nothing


class Loading:
    def __init__(self, _: Workers, geometry: Geometry) -> None:
        pixels = aligned((2, geometry.height, 2 * pitch_of(geometry)), np.uint8)
        self._images = Images(geometry, pixels)

    def __call__(self, left: np.ndarray, right: np.ndarray) -> Images:
        geometry, pixels = self._images
        pixels[LEFT, :, : geometry.width] = left
        pixels[RIGHT, :, : geometry.width] = right
        return self._images

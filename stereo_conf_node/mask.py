"""The part of the view that is never trusted, such as the robot's own body."""

import io
from typing import Tuple

import cv2
import numpy as np

from .backends import constants as c
from .backends.engine import blocks
from .errors import InputError
from .formats.files import MAX_IMAGE_BYTES, decode_grey
from .formats.small_files import read_small, user_path

_SHAPE_TOLERANCE = 0.01  # of the ratio of width to height, besides the rounding of each side


class Mask:
    """An image of the rectified left view, at any size of the same shape."""

    def __init__(self, path: str) -> None:
        self._path, name = path, f"the mask {path}"
        content = read_small(user_path(path), MAX_IMAGE_BYTES)
        self._is_black = _black(decode_grey(content, name)) & _opaque(content)
        if self._is_black.all():
            raise InputError(f"{name} is all black: paint only what to ignore black, on white")

    def at_size(self, shape: Tuple[int, ...]) -> np.ndarray:
        """OPEN_PIXEL and OPEN_CELL bits, in whole patches. A pixel that touches black has none."""
        (height, width), (own_height, own_width) = shape, self._is_black.shape
        slack = _SHAPE_TOLERANCE + 1 / min(height, own_height, width, own_width)
        if abs(own_width * height / (own_height * width) - 1) > slack:
            raise InputError(
                f"the mask {self._path} is {own_width}x{own_height}, which has another shape than "
                f"the {width}x{height} that is matched: draw it on depth/left_image"
            )
        black = self._is_black.astype(np.float32)
        is_open = cv2.resize(black, (width, height), interpolation=cv2.INTER_AREA) < 1e-3
        down, across = blocks(height, c.PATCH_HEIGHT), blocks(width, c.PATCH_WIDTH)
        padding = (0, down * c.PATCH_HEIGHT - height), (0, across * c.PATCH_WIDTH - width)
        is_open = np.pad(is_open, padding, "edge")
        cells = is_open.reshape(len(is_open) // 2, 2, -1, 2).all(axis=(1, 3))
        bits = c.OPEN_PIXEL * is_open + c.OPEN_CELL * cells.repeat(2, axis=0).repeat(2, axis=1)
        return bits.astype(np.uint8)


def _black(grey: np.ndarray) -> np.ndarray:
    """A drawing is cut half way, as JPEG and brushes blur it. On a photograph, only 0 is black."""
    white = int(grey.max())
    is_light, is_dark = grey > 7 * white // 8, grey <= white // 8
    is_drawing = is_light.sum() > 4 * (~is_light & ~is_dark).sum()
    return grey <= (white // 2 if is_drawing else 0)


def _opaque(content: bytes) -> np.ndarray:
    """An editor's empty background is transparent black."""
    from PIL import Image

    with Image.open(io.BytesIO(content)) as image:
        return np.asarray(image.convert("RGBA"))[..., 3] >= 128

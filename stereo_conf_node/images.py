"""Turning what cameras and files hold into the 8-bit grey pair that the matcher takes."""

from typing import Tuple

import numpy as np

from .errors import InputError

MAX_SIDE = 8192
MAX_PIXELS = 4096 * 4096


def check_size(height: int, width: int, name: str = "the image") -> None:
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE and height * width <= MAX_PIXELS):
        raise InputError(
            f"{name} is {width}x{height}, outside the limits of 1 to {MAX_SIDE} pixels a side "
            f"and {MAX_PIXELS:,} in all: choose another resolution"
        )


def check_pair(left: np.ndarray, right: np.ndarray) -> None:
    for side, image in (("left", left), ("right", right)):
        if not isinstance(image, np.ndarray):
            raise InputError(f"the {side} image is {type(image).__name__}: pass a 2-D uint8 array")
        if image.ndim != 2 or image.dtype != np.uint8:
            raise InputError(
                f"the {side} image is {image.dtype} with shape {image.shape}: "
                "convert it to 8-bit grey, a 2-D uint8 array"
            )
    if left.shape != right.shape:
        sizes = ["{1}x{0}".format(*image.shape) for image in (left, right)]
        raise InputError(
            f"the left image is {sizes[0]} and the right {sizes[1]}: "
            "use a rectified pair of one size"
        )
    check_size(*left.shape)


def eight_bit_pair(left: np.ndarray, right: np.ndarray) -> Tuple[np.ndarray, np.ndarray]:
    """Scale 16-bit images alike, by the smallest usual bit depth that holds both."""
    deep = [image for image in (left, right) if image.itemsize == 2]
    if not deep:
        return left, right
    bits = max(int(image.max()) for image in deep).bit_length()
    shift = max(bits + bits % 2 - 8, 0)

    def scaled(image: np.ndarray) -> np.ndarray:
        return (image >> shift).astype(np.uint8) if image.itemsize == 2 else image

    return scaled(left), scaled(right)

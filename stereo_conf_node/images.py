"""Turning what cameras and files hold into the 8-bit grey pair that the matcher takes."""

from typing import Any, List, NamedTuple, Tuple

import cv2
import numpy as np

from .backends.cuda.interop import GpuImage, gpu_image
from .errors import InputError

MAX_SIDE = 8192
MAX_PIXELS = 4096 * 4096
# A 16-bit image's range is judged from a sample. A prime stride meets every column and colour.
_SAMPLE_STRIDE, _SMALL_IMAGE = 37, 65_536
_STRAY_SHARE = 0.003  # of the pixels, at each end of the range, may be hot or dead
_FEW_LEVELS = 64


def check_size(height: int, width: int, name: str = "the image") -> None:
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE and height * width <= MAX_PIXELS):
        raise InputError(
            f"{name} is {width}x{height}, outside the limits of 1 to {MAX_SIDE} pixels a side "
            f"and {MAX_PIXELS:,} in all: choose another resolution"
        )


def grey_pair(left: Any, right: Any, may_stay_on_gpu: bool = False) -> Tuple[Any, Any]:
    """Checked, and in 8-bit grey. If both are so already, they may stay `GpuImage`s."""
    pair = _as_array(left), _as_array(right)
    check_pair(*pair)
    if may_stay_on_gpu and all(isinstance(one, GpuImage) and _is_plain(one) for one in pair):
        return pair
    return eight_bit_pair(_grey(on_host(pair[0])), _grey(on_host(pair[1])))


def on_host(image: Any) -> np.ndarray:
    return image.to_host() if isinstance(image, GpuImage) else image


def check_pair(left: Any, right: Any) -> None:
    for side, image in (("left", left), ("right", right)):
        if not isinstance(image, (np.ndarray, GpuImage)):
            raise InputError(f"the {side} image is {type(image).__name__}: pass an array")
        has_layout = len(image.shape) == 2 or image.shape[2:] in ((1,), (3,), (4,))
        if not has_layout or image.dtype.char not in "BH":
            raise InputError(
                f"the {side} image is {image.dtype} with shape {image.shape}: convert it to uint8 "
                "or uint16, with the shape (height, width) or (height, width, 3 or 4 channels)"
            )
    if left.shape[:2] != right.shape[:2]:
        sizes = ["{1}x{0}".format(*image.shape) for image in (left, right)]
        raise InputError(
            f"the left image is {sizes[0]} and the right {sizes[1]}: "
            "use a rectified pair of one size"
        )
    check_size(*left.shape[:2])


def _as_array(image: Any) -> Any:
    if hasattr(image, "__cuda_array_interface__"):
        return gpu_image(image)
    return np.asarray(image) if hasattr(image, "__array__") else image


def _is_plain(image: Any) -> bool:
    return len(image.shape) == 2 and image.dtype.itemsize == 1


def _grey(image: np.ndarray) -> np.ndarray:
    """Colour is in OpenCV's order. The other order only weighs red and blue differently."""
    if _is_plain(image):
        return image
    pixels = np.ascontiguousarray(np.atleast_3d(image), image.dtype.newbyteorder("="))
    return pixels[..., 0] if pixels.shape[2] == 1 else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)


class _Range(NamedTuple):
    low: int
    high: int
    step_bits: int  # low bits that are always 0, as when 12 bits are stored in the top of 16


def eight_bit_pair(left: np.ndarray, right: np.ndarray) -> Tuple[np.ndarray, np.ndarray]:
    """Scale 16-bit images alike: by their bit depth, or by their range if it lies on an offset."""
    deep = [image for image in (left, right) if image.itemsize == 2]
    if not deep:
        return left, right
    shift, blacks = _scaling([_range(image) for image in deep])
    scaled = (_eight_bit(image, black, shift) for image, black in zip(deep, blacks))
    left, right = (next(scaled) if image.itemsize == 2 else image for image in (left, right))
    return left, right


def _range(image: np.ndarray) -> _Range:
    stride = _SAMPLE_STRIDE if image.size > _SMALL_IMAGE else 1
    samples = np.sort(image.ravel()[::stride], kind="stable")  # a radix sort
    strays = int(_STRAY_SHARE * samples.size)
    kept = samples[strays : samples.size - strays]
    used_bits = int(np.bitwise_or.reduce(kept))
    step_bits = next((bit for bit in range(16) if used_bits >> bit & 1), 0)
    return _Range(int(kept[0]), int(kept[-1]), step_bits)


def _scaling(ranges: List[_Range]) -> Tuple[int, List[int]]:
    """The bits to drop, and for each image the value that becomes black."""
    low, high = min(one.low for one in ranges), max(one.high for one in ranges)
    bits = high.bit_length()
    depth_shift = max(bits + bits % 2 - 8, 0)  # cameras have 8, 10, 12, 14 or 16 bits
    # Two thermal cameras may each have an offset of their own.
    overlapping = max(one.low for one in ranges) <= min(one.high for one in ranges)
    windows = [(low, high) if overlapping else (one.low, one.high) for one in ranges]
    span = max(top - bottom for bottom, top in windows)
    range_shift = max(span.bit_length() - 8, min(one.step_bits for one in ranges))
    on_an_offset = 4 * low > high and 0 < span < _FEW_LEVELS << depth_shift
    if not on_an_offset or range_shift >= depth_shift:
        return depth_shift, [0 for _ in ranges]
    mid_grey = 128 << range_shift
    return range_shift, [max((bottom + top + 1) // 2 - mid_grey, 0) for bottom, top in windows]


def _eight_bit(image: np.ndarray, black: int, shift: int) -> np.ndarray:
    levels = (np.maximum(image, black) - black if black else image) >> shift
    return cv2.convertScaleAbs(levels)  # saturates the hot pixels

"""sensor_msgs/Image and CompressedImage to grey arrays."""

from typing import Any, NamedTuple, Optional, Tuple

import cv2
import numpy as np

from ..errors import InputError
from ..formats.files import decode_grey
from ..images import check_pair, check_size, eight_bit_pair


class _Encoding(NamedTuple):
    channels: int
    bytes_each: int
    to_grey: Optional[int] = None


_ENCODINGS = {
    "yuv422": _Encoding(2, 1, cv2.COLOR_YUV2GRAY_UYVY),
    "uyvy": _Encoding(2, 1, cv2.COLOR_YUV2GRAY_UYVY),
    "yuv422_yuy2": _Encoding(2, 1, cv2.COLOR_YUV2GRAY_YUY2),
    "yuyv": _Encoding(2, 1, cv2.COLOR_YUV2GRAY_YUY2),
    **{
        pattern.format(8 * size): _Encoding(channels, size, to_grey)
        for size in (1, 2)
        for pattern, channels, to_grey in (
            ("mono{}", 1, None),
            ("{}UC1", 1, None),
            ("rgb{}", 3, cv2.COLOR_RGB2GRAY),
            ("bgr{}", 3, cv2.COLOR_BGR2GRAY),
            ("rgba{}", 4, cv2.COLOR_RGBA2GRAY),
            ("bgra{}", 4, cv2.COLOR_BGRA2GRAY),
            # OpenCV names a Bayer pattern by its second row.
            ("bayer_rggb{}", 1, cv2.COLOR_BayerBG2GRAY),
            ("bayer_bggr{}", 1, cv2.COLOR_BayerRG2GRAY),
            ("bayer_gbrg{}", 1, cv2.COLOR_BayerGR2GRAY),
            ("bayer_grbg{}", 1, cv2.COLOR_BayerGB2GRAY),
        )
    },
}


def decode_pair(left: Any, right: Any) -> Tuple[np.ndarray, np.ndarray]:
    pair = eight_bit_pair(decode(left, "the left image"), decode(right, "the right image"))
    check_pair(*pair)
    return pair


def decode(message: Any, name: str) -> np.ndarray:
    """8- or 16-bit grey. It may share the message's memory."""
    if hasattr(message, "format"):
        return decode_grey(bytes(message.data), name)
    encoding = _ENCODINGS.get(message.encoding)
    if encoding is None:
        raise InputError(
            f"{name} has the encoding {message.encoding!r}: publish mono8, mono16, "
            "RGB, BGR, Bayer, YUYV or UYVY"
        )
    height, width, step = message.height, message.width, message.step
    check_size(height, width, name)
    row_bytes = width * encoding.channels * encoding.bytes_each
    if step < row_bytes or len(message.data) < step * height:
        raise InputError(
            f"{name} has {len(message.data)} bytes and a step of {step}, too few for "
            f"{width}x{height} {message.encoding}: fix the publisher's step and data"
        )

    dtype = np.dtype(f"{'>' if message.is_bigendian else '<'}u{encoding.bytes_each}")
    rows = np.frombuffer(message.data, np.uint8, step * height).reshape(height, step)
    pixels = np.ascontiguousarray(rows[:, :row_bytes]).view(dtype)
    pixels = pixels.astype(dtype.newbyteorder("="), copy=False)
    if encoding.to_grey is None:
        return pixels
    try:
        return cv2.cvtColor(pixels.reshape(height, width, encoding.channels), encoding.to_grey)
    except cv2.error as error:
        raise InputError(f"{name} cannot be {message.encoding} at {width}x{height}") from error

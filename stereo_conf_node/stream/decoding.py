"""sensor_msgs/Image and CompressedImage to grey arrays."""

import re
from typing import Any, Dict, NamedTuple, Optional, Tuple

import cv2
import numpy as np

from ..errors import InputError
from ..formats.files import decode_grey
from ..images import check_size, grey_pair


class _Encoding(NamedTuple):
    channels: int
    bytes_each: int
    to_grey: Optional[int] = None
    planar: bool = False  # the grey image comes first, and the colour planes after it


# OpenCV names a Bayer pattern by its second row.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2GRAY,
    "bggr": cv2.COLOR_BayerRG2GRAY,
    "gbrg": cv2.COLOR_BayerGR2GRAY,
    "grbg": cv2.COLOR_BayerGB2GRAY,
}
_VIDEO = re.compile(r"[hx]\.?26[456]|hevc|avc|av1|vp[89]|theora|mpeg", re.IGNORECASE)
_PICTURES = ("jpeg", "jpg", "mjpeg", "mjpg", "png")  # some drivers put these in a plain Image


def _known_encodings() -> Dict[str, _Encoding]:
    """By the lower-case labels of ROS, OpenCV, V4L2, GenICam, Gazebo and the RealSense SDK."""
    labels = {
        "mono grey gray 8uc": _Encoding(1, 1),
        "16uc": _Encoding(1, 2),
        "rgb rgb24 r8g8b8": _Encoding(3, 1, cv2.COLOR_RGB2GRAY),
        "bgr bgr24 b8g8r8": _Encoding(3, 1, cv2.COLOR_BGR2GRAY),
        "rgba": _Encoding(4, 1, cv2.COLOR_RGBA2GRAY),
        "bgra": _Encoding(4, 1, cv2.COLOR_BGRA2GRAY),
        "yuv422 yuv422_uyvy uyvy vyuy": _Encoding(2, 1, cv2.COLOR_YUV2GRAY_UYVY),
        "yuv422_yuy2 yuv422_yuyv yuyv yuy2 yvyu": _Encoding(2, 1, cv2.COLOR_YUV2GRAY_YUY2),
        "nv12 nv21 nv16 nv24 i420 yv12 yuv420 yuv420p": _Encoding(1, 1, planar=True),
    }
    known = {label: encoding for names, encoding in labels.items() for label in names.split()}
    for bits, size in ((8, 1), (10, 2), (12, 2), (14, 2), (16, 2)):
        for label in ("mono{}", "grey{}", "gray{}", "y{}", "l{}", "{}uc1"):
            known[label.format(bits)] = _Encoding(1, size)
        for label in ("rgb", "bgr", "rgba", "bgra"):
            known[f"{label}{bits}"] = known[label]._replace(bytes_each=size)
        known[f"{bits}uc3"], known[f"{bits}uc4"] = known[f"bgr{bits}"], known[f"bgra{bits}"]
        for pattern, to_grey in _BAYER.items():
            for label in (f"bayer_{pattern}{bits}", f"bayer{pattern[:2]}{bits}"):
                known[label] = _Encoding(1, size, to_grey)
    return known


_ENCODINGS = _known_encodings()


def decode_pair(left: Any, right: Any) -> Tuple[np.ndarray, np.ndarray]:
    return grey_pair(decode(left, "the left image"), decode(right, "the right image"))


def decode(message: Any, name: str) -> np.ndarray:
    """8- or 16-bit grey. It may share the message's memory."""
    if hasattr(message, "format"):
        return _decode_compressed(message, name)
    label = message.encoding.strip().lower()
    if label in _PICTURES:
        return decode_grey(bytes(message.data), name)
    encoding = _ENCODINGS.get(label)
    if encoding is None:
        _refuse_other_content(message.encoding, name)
        raise InputError(
            f"{name} has the encoding {message.encoding!r}: publish 8- or 16-bit mono, "
            "RGB, BGR, Bayer or YUV"
        )
    pixels = _pixels(message, encoding, name)
    return pixels if encoding.to_grey is None else _grey(pixels, label, name)


def _decode_compressed(message: Any, name: str) -> np.ndarray:
    try:
        image = decode_grey(bytes(message.data), name)
    except InputError:
        _refuse_other_content(message.format, name)
        raise
    # image_transport writes "ENCODING; CODEC compressed", and then any encoding it converted to.
    labels = [word for word in re.findall(r"\w+", message.format.lower()) if word in _ENCODINGS]
    is_mosaic = labels and labels[-1].startswith("bayer")
    return _grey(image, labels[-1], name) if is_mosaic else image


def _refuse_other_content(label: str, name: str) -> None:
    if _VIDEO.search(label):
        raise InputError(
            f"{name} is {label!r}, a video codec: decode it first with image_transport's "
            "republish, or publish raw, PNG or JPEG images"
        )
    if re.search("depth|32fc1|z16", label, re.IGNORECASE):
        raise InputError(
            f"{name} has the encoding {label!r}, which is for depth: use the camera's own images"
        )


def _pixels(message: Any, encoding: _Encoding, name: str) -> np.ndarray:
    height, width, step = message.height, message.width, message.step
    check_size(height, width, name)
    row_bytes = width * encoding.channels * encoding.bytes_each
    if encoding.planar and len(message.data) == step * height:
        step = row_bytes  # it counted the colour planes too
    if step < row_bytes or len(message.data) < step * height:
        raise InputError(
            f"{name} has {len(message.data)} bytes and a step of {step}, too few for "
            f"{width}x{height} {message.encoding}: fix the publisher's step and data"
        )
    rows = np.ndarray((height, row_bytes), np.uint8, message.data, strides=(step, 1))
    if encoding.bytes_each == 1:
        return rows
    pixels = np.ascontiguousarray(rows).view(">u2" if message.is_bigendian else "<u2")
    return pixels.astype(np.uint16, copy=False)


def _grey(rows: np.ndarray, label: str, name: str) -> np.ndarray:
    encoding: Any = _ENCODINGS[label]
    pixels = rows.reshape(len(rows), -1, encoding.channels)
    try:
        return cv2.cvtColor(pixels, encoding.to_grey)
    except cv2.error as error:
        height, width, _ = pixels.shape
        raise InputError(f"{name} cannot be {label} at {width}x{height}") from error

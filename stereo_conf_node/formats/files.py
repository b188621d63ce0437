"""Reading and writing images and clouds."""

import struct
from pathlib import Path
from typing import Tuple

import cv2
import numpy as np

from ..errors import InputError
from ..images import check_pair, check_size, eight_bit_pair

# A file's EXIF rotation would turn the rows out of line.
_GREY = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def decode_grey(content: bytes, name: str) -> np.ndarray:
    """An 8- or 16-bit grey image from PNG, JPEG, TIFF or PGM bytes."""
    check_size(*_declared_shape(content), name)
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), _GREY)
    except cv2.error:
        image = None
    if image is None or image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{name} is damaged or not an 8- or 16-bit image: use PNG, JPEG or TIFF")
    return image


def read_grey(path: Path) -> np.ndarray:
    return decode_grey(read_bytes(path), str(path))


def _declared_shape(content: bytes) -> Tuple[int, int]:
    """From a PNG's or JPEG's header, since a few kilobytes can unpack to a gigabyte."""
    if content.startswith(b"\x89PNG") and len(content) >= 24:
        width, height = struct.unpack_from(">II", content, 16)
        return height, width
    at = 2
    while content.startswith(b"\xff\xd8") and at + 9 <= len(content):
        marker, length, _, height, width = struct.unpack_from(">HHBHH", content, at)
        if 0xFFC0 <= marker <= 0xFFC3:
            return height, width
        at += 2 + length
    return 1, 1


def read_pair(left: Path, right: Path) -> Tuple[np.ndarray, np.ndarray]:
    pair = eight_bit_pair(read_grey(left), read_grey(right))
    try:
        check_pair(*pair)
    except InputError as error:
        raise InputError(f"{left} and {right}: {error}") from error
    return pair


def write_image(path: Path, image: np.ndarray) -> None:
    if not cv2.haveImageWriter(path.name):
        raise InputError(f"cannot write a picture as {path}: end the name in .png")
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def write_ply(path: Path, points: np.ndarray) -> None:
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(points)}",
        *(f"property float {axis}" for axis in "xyz"),
        "property uchar confidence",
        "end_header\n",
    ]
    packed = points.view(np.uint8).reshape(-1, points.itemsize)[:, :13]
    path.write_bytes("\n".join(header).encode() + packed.tobytes())

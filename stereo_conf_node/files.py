"""Reading and writing images and clouds."""

from pathlib import Path
from typing import Tuple

import cv2
import numpy as np

from .errors import InputError
from .images import check_pair, eight_bit_pair

# A file's EXIF rotation would turn the rows out of line.
_GREY = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def decode_grey(content: bytes, name: str) -> np.ndarray:
    """An 8- or 16-bit grey image from PNG, JPEG, TIFF or PGM bytes."""
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), _GREY)
    except cv2.error:
        image = None
    if image is None or image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{name} is damaged or not an 8- or 16-bit image: use PNG, JPEG or TIFF")
    return image


def read_grey(path: Path) -> np.ndarray:
    return decode_grey(read_bytes(path), str(path))


def read_pair(left: Path, right: Path) -> Tuple[np.ndarray, np.ndarray]:
    pair = eight_bit_pair(read_grey(left), read_grey(right))
    try:
        check_pair(*pair)
    except InputError as error:
        raise InputError(f"{left} and {right}: {error}") from error
    return pair


def write_image(path: Path, image: np.ndarray) -> None:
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

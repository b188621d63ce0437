"""Reading and writing images and clouds."""

import contextlib
import io
from pathlib import Path
from typing import Optional, Tuple

import cv2
import numpy as np

from ..errors import InputError
from ..images import MAX_PIXELS, check_pair, check_size, eight_bit_pair
from .small_files import MEGABYTE

# A file's EXIF rotation would turn the rows out of line.
_GREY = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
_FORMATS = {"PNG", "JPEG", "MPO", "TIFF", "BMP", "PPM", "WEBP", "JPEG2000"}  # by Pillow's names
MAX_IMAGE_BYTES = 150 * MEGABYTE  # the largest image, uncompressed in 16-bit RGBA
_PLY_POINT_BYTES = 14  # three floats and two bytes, without the padding


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def decode_grey(content: bytes, name: str) -> np.ndarray:
    """An 8- or 16-bit grey image. Nothing is decoded before its size is known."""
    size, image = _declared_size(content, name), None
    if size:
        width, height = size
        check_size(height, width, name)
        with contextlib.suppress(cv2.error):
            image = cv2.imdecode(np.frombuffer(content, np.uint8), _GREY)
    if image is None or image.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"{name} is damaged or not an 8- or 16-bit image: "
            "use PNG, JPEG, TIFF, BMP, PGM, WebP or JPEG 2000"
        )
    return image


def _declared_size(content: bytes, name: str) -> Optional[Tuple[int, int]]:
    """Width and height, from the header alone: a few kilobytes can unpack to a gigabyte."""
    try:
        from PIL import Image  # here, as a robot with raw images does without it
    except ImportError as error:
        raise InputError(f"reading {name} needs Pillow: run `pip install Pillow`") from error
    try:
        with Image.open(io.BytesIO(content)) as image:
            return image.size if image.format in _FORMATS else None
    except Image.DecompressionBombError as error:
        raise InputError(
            f"{name} is far outside the limit of {MAX_PIXELS:,} pixels: choose another resolution"
        ) from error
    except Exception:  # each format's parser has its own ways to fail on a damaged header
        return None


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
        "property uchar intensity",
        "end_header\n",
    ]
    packed = points.view(np.uint8).reshape(-1, points.itemsize)[:, :_PLY_POINT_BYTES]
    path.write_bytes("\n".join(header).encode() + packed.tobytes())

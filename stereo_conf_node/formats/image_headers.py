"""An encoded image's size, without decoding it: a few kilobytes can unpack to a gigabyte."""

import re
import struct
from typing import Optional, Tuple

Size = Tuple[int, int]  # width, height

_JPEG_MARKER = re.compile(rb"\xff([\xc0-\xcf\xd9-\xfe])")  # those that a length follows
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_TIFF_WIDTH, _TIFF_HEIGHT = 256, 257
_TIFF_INTEGERS = {3: "H", 4: "I", 16: "Q"}
_PNM_HEADER = re.compile(rb"P[1-6](?:\s|#[^\r\n]*[\r\n])+(\d+)(?:\s|#[^\r\n]*[\r\n])+(\d+)")


def declared_size(content: bytes) -> Optional[Size]:
    """None for a damaged header, and for a format that is not listed here."""
    for magic, read in _READERS:
        if content.startswith(magic):
            try:
                return read(content)
            except (struct.error, LookupError, ValueError, OverflowError):
                return None
    return None


def _png(content: bytes) -> Size:
    width, height = struct.unpack_from(">II", content, 16)
    return width, height


def _jpeg(content: bytes) -> Optional[Size]:
    marker = _JPEG_MARKER.search(content)
    while marker:
        length, _, height, width = struct.unpack_from(">HBHH", content, marker.end())
        if ord(marker[1]) in _JPEG_FRAME_MARKERS:
            return width, height
        marker = _JPEG_MARKER.search(content, marker.end() + length)
    return None


def _tiff(content: bytes) -> Size:
    order = "<" if content.startswith(b"II") else ">"
    is_big_tiff = b"+" in content[2:4]
    head, count, entry = ("8xQ", "Q", "HH8x8s") if is_big_tiff else ("4xI", "H", "HH4x4s")
    (directory,) = struct.unpack_from(order + head, content)
    (entries,) = struct.unpack_from(order + count, content, directory)
    start = directory + struct.calcsize(order + count)
    table = content[start : start + entries * struct.calcsize(order + entry)]
    sides = {_TIFF_WIDTH: 0, _TIFF_HEIGHT: 0}
    for tag, kind, value in struct.iter_unpack(order + entry, table):
        if tag in sides:
            (side,) = struct.unpack_from(order + _TIFF_INTEGERS[kind], value)
            sides[tag] = max(sides[tag], side)
    return sides[_TIFF_WIDTH], sides[_TIFF_HEIGHT]


def _bmp(content: bytes) -> Size:
    width, height = struct.unpack_from("<ii", content, 18)
    return width, abs(height)  # negative where the top row comes first


def _pnm(content: bytes) -> Optional[Size]:
    header = _PNM_HEADER.match(content)
    return (int(header[1]), int(header[2])) if header else None


def _webp(content: bytes) -> Optional[Size]:
    kind = content[8:16]
    if kind == b"WEBPVP8 ":
        width, height = struct.unpack_from("<HH", content, 26)
        return width % 2**14, height % 2**14
    if kind == b"WEBPVP8L":
        (bits,) = struct.unpack_from("<I", content, 21)
        return bits % 2**14 + 1, (bits >> 14) % 2**14 + 1
    if kind == b"WEBPVP8X":
        width, height = (int.from_bytes(content[at : at + 3], "little") for at in (24, 27))
        return width + 1, height + 1
    return None


def _jpeg_2000(content: bytes) -> Size:
    width, height = struct.unpack_from(">II", content, content.index(b"\xff\x4f\xff\x51") + 8)
    return width, height


_READERS = (
    (b"\x89PNG", _png),
    (b"\xff\xd8", _jpeg),
    (b"II", _tiff),
    (b"MM", _tiff),
    (b"BM", _bmp),
    (b"P", _pnm),
    (b"RIFF", _webp),
    (b"\0\0\0\x0cjP", _jpeg_2000),
)

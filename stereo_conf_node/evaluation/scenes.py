"""Stereo pairs with ground truth, from folders as their makers distribute them."""

import json
import math
import re
from pathlib import Path
from typing import List, NamedTuple

import numpy as np

from ..errors import InputError
from ..formats.files import read_bytes, read_grey, read_pair
from ..settings import MAX_RANGE, MIN_RANGE

_OURS = ("left.png", "right.png", "disp.png", "scene.json")
_MIDDLEBURY = ("im0.png", "im1.png", "disp0GT.pfm", "calib.txt")


class Scene(NamedTuple):
    name: str
    left: np.ndarray
    right: np.ndarray
    truth: np.ndarray  # float32 disparities; NaN where unknown
    num_disparities: int

    def shrunk(self, factor: int) -> "Scene":
        height, width = (side // factor for side in self.left.shape)

        def blocks(image: np.ndarray) -> np.ndarray:
            return image[: height * factor, : width * factor].reshape(height, factor, width, factor)

        left, right = (np.rint(blocks(i).mean(axis=(1, 3))).astype(np.uint8) for i in self[1:3])
        truth = blocks(self.truth) / factor
        # A block that spans a depth edge has no one true disparity.
        truth = np.where(np.ptp(truth, axis=(1, 3)) <= 1, truth.mean(axis=(1, 3)), np.nan)
        search = max(math.ceil(self.num_disparities / factor), MIN_RANGE)
        return Scene(self.name, left, right, truth, search)


def _find_scenes(folder: Path) -> List[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    names = (*_OURS[:3], *_MIDDLEBURY[:3])
    found = sorted({file.parent for name in names for file in folder.rglob(name)})
    if not found:
        raise InputError(
            f"{folder} holds no scenes: a scene is a folder with {', '.join(_MIDDLEBURY)} "
            f"or with {', '.join(_OURS)}"
        )
    return found


def read_scenes(folder: Path, shrink: int = 1) -> List[Scene]:
    """Reads them all first, so that a bad file is named before any long work."""
    return [
        _read_scene(
            path, str(path.relative_to(folder)) if path != folder else folder.resolve().name, shrink
        )
        for path in _find_scenes(folder)
    ]


def _read_scene(folder: Path, name: str, shrink: int) -> Scene:
    left_file, right_file, truth_file, range_file = (folder / name for name in _layout(folder))
    left, right = read_pair(left_file, right_file)
    truth = _read_pfm(truth_file) if truth_file.suffix == ".pfm" else _read_png(truth_file)
    if truth.shape != left.shape:
        sizes = ["{1}x{0}".format(*image.shape) for image in (truth, left)]
        raise InputError(f"{truth_file} is {sizes[0]}, and its images are {sizes[1]}")
    if np.isnan(truth).all():
        raise InputError(f"{truth_file} holds no known disparity")

    search = _read_range(range_file)
    if search >= left.shape[1]:  # ETH3D gives the image's width
        search = 16 * math.ceil((np.nanmax(truth) + 2) / 16)
    scene = Scene(name, left, right, truth, max(search, MIN_RANGE))
    scene = scene.shrunk(shrink) if shrink > 1 else scene
    if scene.num_disparities > MAX_RANGE:
        raise InputError(
            f"{folder} needs {scene.num_disparities} disparities, and the most is {MAX_RANGE}: "
            f"pass --shrink {math.ceil(search / MAX_RANGE)}"
        )
    return scene


def _read_range(file: Path) -> int:
    content = read_bytes(file)
    try:
        if file.suffix == ".json":
            fields = json.loads(content)
        else:
            fields = dict(re.findall(r"(\w+)\s*=\s*(\S+)", content.decode("utf-8-sig")))
        return math.ceil(float(fields["ndisp"]))
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise InputError(
            f"{file} must give ndisp, the number of disparities ({error!r})"
        ) from error


def _layout(folder: Path) -> List[str]:
    return list(_MIDDLEBURY if any((folder / name).exists() for name in _MIDDLEBURY[:3]) else _OURS)


def _read_png(path: Path) -> np.ndarray:
    stored = read_grey(path)
    if stored.dtype != np.uint16:
        raise InputError(f"{path} has 8 bits: save disparity x 256 in 16 bits")
    return np.where(stored > 0, stored / 256, np.nan).astype(np.float32)


def _read_pfm(path: Path) -> np.ndarray:
    """Only the scale's sign, the byte order, has a meaning. OpenCV divides by its size too."""
    content = read_bytes(path)
    header = re.match(rb"Pf\s+(\d+)\s+(\d+)\s+(-?)[\d.e+-]+\s", content)
    width, height = map(int, header.group(1, 2)) if header else (0, 0)
    if not header or not 0 < 4 * width * height <= len(content) - header.end():
        raise InputError(f"{path} is cut short or not a grey PFM file: download it again")
    stored = np.frombuffer(content[-4 * width * height :], "<f4" if header[3] else ">f4")
    truth = stored.reshape(height, width)[::-1].astype(np.float32)
    return np.where(np.isfinite(truth) & (truth > 0), truth, np.float32(np.nan))

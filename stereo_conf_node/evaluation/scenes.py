"""Stereo pairs with ground truth, from folders as their makers distribute them."""

import json
import math
import re
from pathlib import Path
from typing import Callable, Dict, List, NamedTuple, Optional, Set, Tuple

import cv2
import numpy as np

from ..errors import InputError
from ..formats.files import read_bytes, read_grey, read_pair
from ..settings import MAX_RANGE, MIN_RANGE


class _Files(NamedTuple):
    left: str
    right: str
    truth: str
    search: str  # gives ndisp


_LAYOUTS = (
    _Files("im0.png", "im1.png", "disp0GT.pfm", "calib.txt"),
    _Files("left.png", "right.png", "disp.png", "scene.json"),
)
_TRUTH_WORDS = {"gt", "gt0"}  # as in two_view_training_gt and MiddEval3-GT0-Q
_THIN_WIDTH, _THIN_RISE = 13, 3  # pixels: under so wide, and over so much nearer


class Scene(NamedTuple):
    name: str
    left: np.ndarray
    right: np.ndarray
    truth: np.ndarray  # float32 disparities; NaN where unknown
    num_disparities: int

    def thin(self) -> np.ndarray:
        """Pixels on something narrow that stands before its background."""
        truth, bar = np.nan_to_num(self.truth), np.ones((1, _THIN_WIDTH), np.uint8)
        background = cv2.morphologyEx(truth, cv2.MORPH_OPEN, bar)
        return (cv2.erode(truth, bar) > 0) & (truth - background > _THIN_RISE)

    def shrunk(self, factor: int) -> "Scene":
        height, width = (side // factor for side in self.left.shape)

        def blocks(image: np.ndarray) -> np.ndarray:
            return image[: height * factor, : width * factor].reshape(height, factor, width, factor)

        left, right = (
            np.rint(blocks(image).mean(axis=(1, 3))).astype(np.uint8)
            for image in (self.left, self.right)
        )
        truth = blocks(self.truth) / factor
        # A block that spans a depth edge has no one true disparity.
        truth = np.where(np.ptp(truth, axis=(1, 3)) <= 1, truth.mean(axis=(1, 3)), np.nan)
        search = max(math.ceil(self.num_disparities / factor), MIN_RANGE)
        return Scene(self.name, left, right, truth, search)


def read_scenes(
    folder: Path, shrink: int = 1, note: Callable[[str], None] = lambda _: None
) -> List[Scene]:
    """Reads them all first, so that a bad file is named before any long work."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    scenes, without_truth = [], []
    for path, files in _find_scenes(folder):
        name = folder.resolve().name if path == folder else str(path.relative_to(folder))
        truth_file = _find_truth(path, files.truth)
        if truth_file:
            scenes.append(_read_scene(name, path, files, truth_file, shrink))
        else:
            without_truth.append(name)
    if not scenes:
        layouts = " or with ".join(map(", ".join, _LAYOUTS))
        raise InputError(
            f"{folder} holds no scenes with ground truth: a scene is a folder with {layouts}"
        )
    if without_truth:
        note(f"Skipped, as they have no ground truth: {', '.join(without_truth)}.")
    return scenes


def _find_scenes(folder: Path) -> List[Tuple[Path, _Files]]:
    found: Dict[Path, _Files] = {}
    for files in _LAYOUTS:
        for image in (*folder.rglob(files.left), *folder.rglob(files.right)):
            found.setdefault(image.parent, files)
    return sorted(found.items())


def _find_truth(scene: Path, name: str) -> Optional[Path]:
    """Beside the images, or at the same place in a tree that was unpacked next to theirs."""
    if (scene / name).exists():
        return scene / name
    scene = scene.resolve()
    for tree in (scene, *scene.parents):
        for sibling in sorted(tree.parent.glob("*[gG][tT]*")):
            file = sibling / scene.relative_to(tree) / name
            if _words(sibling) - _TRUTH_WORDS <= _words(tree) and file.exists():
                return file
    return None


def _words(folder: Path) -> Set[str]:
    return set(re.split("[-_ ]", folder.name.lower()))


def _read_scene(name: str, folder: Path, files: _Files, truth_file: Path, shrink: int) -> Scene:
    left, right = read_pair(folder / files.left, folder / files.right)
    truth = _read_pfm(truth_file) if truth_file.suffix == ".pfm" else _read_png(truth_file)
    if truth.shape != left.shape:
        sizes = ["{1}x{0}".format(*image.shape) for image in (truth, left)]
        raise InputError(f"{truth_file} is {sizes[0]}, and its images are {sizes[1]}")
    if np.isnan(truth).all():
        raise InputError(f"{truth_file} holds no known disparity")

    search = _read_range(folder / files.search)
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

"""KITTI's calib.txt and calib_cam_to_cam.txt. Cameras 0 and 1 are grey, 2 and 3 colour."""

import math
import re
from pathlib import Path
from typing import Dict, Sequence, Tuple

from ..errors import InputError
from ..geometry.calibration import NO_ROTATION, Calibration, from_matrices, make_lens
from .fields import Fields

MARK = r"P_rect_0\d *:|P[0-3] *:[ \t]+[-+\d]|([-+.\deE]+[ \t]+){11}[-+.\deE]+[ \t]*$"
# KITTI's folders, and the topics of kitti2bag.
_CAMERA_IN_NAME = re.compile(r"(?:image|cam)_?0?([0-3])(?![\d.])")
_COLOUR = re.compile("colou?r")
_SAME_BASELINE = 0.02  # relative. KITTI's own two pairs differ by up to 1%


def read_pair(text: str, path: Path, images: Sequence[str]) -> Tuple[Calibration, Calibration]:
    """`images` names the left and the right images' topics or files."""
    rows = [line.rpartition(":") for line in text.splitlines() if line.strip()]
    bare = [values for name, _, values in rows if not name and re.match(MARK, values.strip())]
    named = {name.strip(): values.split() for name, _, values in rows if name}
    fields = Fields(path, named or {f"P{n}": row.split() for n, row in enumerate(bare)})
    numbers = [n for n in range(4) if f"P{n}" in fields or f"P_rect_0{n}" in fields]
    cameras = {number: _camera(fields, number) for number in numbers}
    if len(bare) > 5:  # four cameras and the laser
        raise fields.error(f"it has {len(bare)} rows of 12 numbers, as KITTI's poses have")
    left, right = _chosen(cameras, path, images)
    return cameras[left], cameras[right]


def _chosen(cameras: Dict[int, Calibration], path: Path, images: Sequence[str]) -> Tuple[int, int]:
    left, right = ([int(n) for n in _CAMERA_IN_NAME.findall(image)[-1:]] for image in images)
    if left != right and left and right and {*left, *right} <= set(cameras):
        return left[0], right[0]
    baselines = {
        (n, n + 1): cameras[n + 1].x - cameras[n].x
        for n in ((2, 0) if _COLOUR.search(images[0]) else (0, 2))
        if n in cameras and n + 1 in cameras and cameras[n + 1].x != cameras[n].x
    }
    if not baselines:
        raise InputError(f"{path} is KITTI's, with no pair: it needs P0 and P1, or P2 and P3")
    first, *_ = baselines
    if not all(
        math.isclose(b, baselines[first], rel_tol=_SAME_BASELINE) for b in baselines.values()
    ):
        raise InputError(
            f"{path} holds two pairs, {baselines[0, 1]:g} m and {baselines[2, 3]:g} m wide: "
            "name the images' folders or topics image_0 and image_1, or image_2 and image_3"
        )
    return first


def _camera(fields: Fields, number: int) -> Calibration:
    def from_p(size: Tuple[int, int], name: str) -> Calibration:
        return from_matrices(size, (0.0,) * 9, (), NO_ROTATION, fields.numbers(name, 12), "")

    if f"P{number}" in fields:
        return from_p((0, 0), f"P{number}")
    rectified = from_p(fields.pixels(f"S_rect_0{number}"), f"P_rect_0{number}")
    if f"K_0{number}" not in fields:
        return rectified
    # The raw images are larger than the rectified ones, so the size tells them apart.
    k, r = fields.numbers(f"K_0{number}", 9), fields.numbers(f"R_rect_0{number}", 9)
    lens = make_lens(k, fields.numbers(f"D_0{number}"), r, "plumb_bob")
    width, height = fields.pixels(f"S_0{number}")
    if (width, height) == (rectified.width, rectified.height):
        return rectified._replace(lens=lens)
    raw = rectified._replace(width=width, height=height, lens=lens, derived=True)
    return rectified._replace(other_sizes=(raw,))

"""A ZED's factory file, SN*.conf, which covers every resolution."""

import configparser
from pathlib import Path
from typing import Tuple

import cv2
import numpy as np

from ..errors import InputError, in_a_line
from ..geometry.calibration import Calibration, Lens
from ..geometry.rig import RawCamera, rectified_pair
from .fields import Fields

MARK = r"\[(LEFT|RIGHT)_CAM_\w+\]"
_SIZES = {
    "4K": (3840, 2160),
    "QHDPLUS": (3200, 1800),
    "2K": (2208, 1242),
    "FHD1200": (1920, 1200),
    "FHD": (1920, 1080),
    "HD": (1280, 720),
    "SVGA": (960, 600),
    "VGA": (672, 376),
}
_MILLIMETRE = 0.001


def read_pair(text: str, path: Path) -> Tuple[Calibration, Calibration]:
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, inline_comment_prefixes=("#", ";")
    )
    try:
        parser.read_string(text, path.name)
    except configparser.Error as error:
        raise InputError(
            f"{path} is a damaged ZED file ({in_a_line(error)[:200]}): download it again"
        ) from error
    fields = Fields(path, {name: dict(section) for name, section in parser.items()})
    pairs = [_pair(fields, mode) for mode in _SIZES if f"LEFT_CAM_{mode}" in fields]
    if not pairs:
        raise fields.error(f"it has none of a ZED's resolutions, {', '.join(_SIZES)}")
    left, right = (first._replace(other_sizes=tuple(rest)) for first, *rest in zip(*pairs))
    return left, right


def _pair(fields: Fields, mode: str) -> Tuple[Calibration, Calibration]:
    stereo, move = fields.part("STEREO"), np.eye(4)
    move[:3, :3], _ = cv2.Rodrigues(np.array(stereo.each(f"RX_{mode} CV_{mode} RZ_{mode}")))
    # Older files have these for each resolution, and the oldest have none.
    offsets = f"TY_{mode} TZ_{mode}" if f"TY_{mode}" in stereo else "TY TZ"
    (baseline,), (down, ahead) = stereo.each("Baseline"), stereo.each(offsets, optional=True)
    move[:3, 3] = _MILLIMETRE * np.array([-baseline, down, ahead])
    left, right = (RawCamera(_SIZES[mode], _lens(fields, side, mode)) for side in ("LEFT", "RIGHT"))
    try:
        first, second = rectified_pair(left, right, move)
    except InputError as error:
        raise InputError(f"{fields.path}, at {mode}: {error}") from error
    # The ZED's own software arrives at the same P, so its rectified images fit too.
    return first._replace(derived=False), second._replace(derived=False)


def _lens(fields: Fields, side: str, mode: str) -> Lens:
    camera = fields.part(f"{side}_CAM_{mode}")
    fx, fy, cx, cy = camera.each("fx fy cx cy")
    # Newer files add a finer model, for all resolutions.
    terms = fields.part(f"{side}_DISTO") if f"{side}_DISTO" in fields else camera
    if "k4" in terms and "p1" not in terms:
        return Lens(fx, fy, cx, cy, "equidistant", terms.each("k1 k2 k3 k4"))
    distortion = terms.each("k1 k2") + terms.each("p1 p2 k3 k4 k5 k6", optional=True)
    return Lens(fx, fy, cx, cy, "rational_polynomial", distortion)

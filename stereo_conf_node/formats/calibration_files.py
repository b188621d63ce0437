"""Tells a calibration file's format, and reads those that hold CameraInfo's fields."""

import re
from pathlib import Path
from typing import Optional, Sequence, Tuple, Union

from ..errors import InputError
from ..geometry.calibration import Calibration, from_matrices
from . import kitti, vins, zed
from .camera_chains import Chain, chain_in, move_between, rectified
from .fields import Fields, yaml_fields
from .small_files import user_path
from .yaml_text import read_text

File = Union[str, Path]

# Files that we know and do not read: a line that marks each, what it is and what to give.
_OTHER_FILES = {
    r"# oST version|\[narrow_stereo|camera matrix$": (
        "camera_calibration's ost.txt: give left.yaml and right.yaml from the same archive, or "
        "convert each camera's part with `ros2 run camera_calibration_parsers convert`"
    ),
    r"cam0 ?= ?\[": (
        "a Middlebury calib.txt, whose baseline is in millimetres: give --focal and --baseline, "
        "or write the pair's matrices into camera_calibration's YAML"
    ),
    r"<opencv_storage>|[MRP]1: !!opencv": (
        "a file from OpenCV's own stereo calibration: write each camera's M, D, R and P into "
        "camera_calibration's YAML"
    ),
}


def read_calibrations(
    left_file: File, right_file: File, images: Sequence[str] = ("", "")
) -> Tuple[Calibration, Calibration]:
    """A pair's calibrations. A file that holds both cameras is given twice.

    `images` names the left and the right images' topics or files, which pick the pair among more
    cameras. `at_size` then picks among the resolutions.
    """
    paths = user_path(left_file), user_path(right_file)
    texts = [read_text(path) for path in paths]

    def require_twice(path: Path, what: str) -> None:
        if texts[0] != texts[1]:
            raise InputError(f"{path} is {what}: give it for both sides")

    for path, text in zip(paths, texts):
        if _has_line(zed.MARK, text):
            require_twice(path, "a ZED's file")
            return zed.read_pair(text, path)
        if _has_line(kitti.MARK, text):
            require_twice(path, "KITTI's file")
            return kitti.read_pair(text, path, images)
    left, right = map(_fields, texts, paths)
    for fields in left, right:
        chain = chain_in(fields)
        if chain:
            require_twice(fields.path, "a VINS config" if vins.is_config(fields) else "a camchain")
            return chain.calibrations(images)
    if "T_BS" in left or "T_BS" in right:
        return rectified(left, right, move_between(left, right))
    if vins.is_camera(left) and vins.is_camera(right):
        return vins.without_poses(left, right)
    return _camera_info(left), _camera_info(right)


def read_chain(file: File) -> Optional[Chain]:
    """None unless it is a file that knows its cameras' topics and sides."""
    path = user_path(file)
    text = read_text(path)
    if _has_line(zed.MARK, text) or _has_line(kitti.MARK, text):
        return None
    return chain_in(_fields(text, path))


def _has_line(start: str, text: str) -> bool:
    return bool(re.search(f"^({start})", text, re.MULTILINE))


def _fields(text: str, path: Path) -> Fields:
    for mark, what in _OTHER_FILES.items():
        if _has_line(mark, text):
            raise InputError(f"{path} is {what}")
    return yaml_fields(text, path)


def _camera_info(fields: Fields) -> Calibration:
    roi = fields.part("roi")
    return from_matrices(
        fields.pixels("width height"),
        k=fields.numbers("k", 9, optional=True),
        d=fields.numbers("d", optional=True),
        r=fields.numbers("r", 9, optional=True),
        # A P that is missing beside an R was lost, and K is not the rectified camera's.
        p=fields.numbers("p", 12, optional="k" in fields and "r" not in fields),
        # camera_calibration wrote the second name in 2019 and 2020.
        model=fields.text("distortion_model") or fields.text("camera_model"),
        roi_offset=roi.pixels("x_offset y_offset", optional=True),
        roi_size=roi.pixels("width height", optional=True),
        binning=fields.pixels("binning_x binning_y", optional=True),
    )

"""Calibration files: camera_calibration's, `ros2 topic echo`'s, Kalibr's and EuRoC's."""

import re
from pathlib import Path
from typing import Any, Dict, Tuple

import numpy as np

from ..errors import InputError
from ..geometry.calibration import NO_ROTATION, Calibration, Numbers, from_matrices, make_lens
from ..geometry.rig import RawCamera, rectified_pair
from .small_files import user_path
from .yaml_text import read_text, yaml_documents

_GIVE = (
    "give camera_calibration's YAML, a Kalibr camchain, "
    "or the output of `ros2 topic echo --once` for a camera_info topic"
)
_FLAGS = "give --focal and --baseline, or write the pair's matrices into camera_calibration's YAML"
# Files that we know and do not read: a line that marks each, what it is and what to give.
_OTHER_FILES = {
    r"# oST version|\[narrow_stereo|camera matrix$": (
        "camera_calibration's ost.txt: give left.yaml and right.yaml from the same archive, or "
        "convert each camera's part with `ros2 run camera_calibration_parsers convert`"
    ),
    r"P_rect_0\d:|P[0-3]: +\d": (
        "a KITTI calibration, which holds two pairs (0 and 1 are grey, 2 and 3 colour). The focal "
        "length is P's first number, and the baseline is the left P's fourth number minus the "
        f"right's, divided by that: {_FLAGS}"
    ),
    r"cam0 ?= ?\[": f"a Middlebury calib.txt, whose baseline is in millimetres: {_FLAGS}",
    r"<opencv_storage>|[MRP]1: !!opencv": (
        "a file from OpenCV's own stereo calibration: write each camera's M, D, R and P into "
        "camera_calibration's YAML"
    ),
}
# What comes before this is OpenCV's %YAML line, a shell's prompt or `ros2 topic echo`'s notices.
_FIRST_FIELD = re.compile(r"^ *(\{|(?![A-Z]{4,}:)[\"']?\w+[\"']? *:(\s|$))", re.MULTILINE)
# camera_calibration's names for CameraInfo's fields.
_FIELD_NAMES = {
    "image_width": "width",
    "image_height": "height",
    "camera_matrix": "k",
    "distortion_coefficients": "d",
    "rectification_matrix": "r",
    "projection_matrix": "p",
    "distortion_coeffs": "d",  # Kalibr's
}


class _Fields:
    """A mapping from a file. Whatever is wrong with it is told with the file's name."""

    def __init__(self, path: Path, mapping: Any) -> None:
        self.path = path
        if not isinstance(mapping, dict):
            raise self.error("it has no fields")
        self.values: Dict[str, Any] = {
            _FIELD_NAMES.get(str(name).lower(), str(name).lower()): value
            for name, value in mapping.items()
            if value is not None
        }

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.values

    def error(self, what: str) -> InputError:
        return InputError(f"{self.path} is not a camera calibration ({what}): {_GIVE}")

    def part(self, name: str) -> "_Fields":
        return _Fields(self.path, self.values.get(name, {}))

    def text(self, name: str, default: str = "") -> str:
        return str(self.values.get(name, default))

    def numbers(self, name: str, count: int = 0, optional: bool = False) -> Numbers:
        """A number, a list, rows, or a matrix's `data`. An optional one defaults to zeros."""
        if name not in self:
            if optional:
                return (0.0,) * count
            raise self.error(f"it has no {name!r}")
        value = self.values[name.lower()]
        try:
            numbers = np.array(value["data"] if isinstance(value, dict) else value, float).ravel()
        except (KeyError, TypeError, ValueError, OverflowError):
            numbers = np.array([np.nan])
        if not np.isfinite(numbers).all():
            raise self.error(f"{name!r} holds something other than numbers")
        if count and len(numbers) != count:
            raise self.error(f"{name!r} has {len(numbers)} values, not {count}")
        return tuple(numbers.tolist())

    def pixels(self, across: str, down: str, optional: bool = False) -> Tuple[int, int]:
        (first,), (second,) = self.numbers(across, 1, optional), self.numbers(down, 1, optional)
        return int(first), int(second)

    def transform(self, name: str) -> np.ndarray:
        matrix = np.reshape(self.numbers(name, 16), (4, 4))
        rotation = matrix[:3, :3]
        rigid = np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01)
        if not rigid or matrix[3].tolist() != [0, 0, 0, 1]:
            raise self.error(f"{name!r} is not a rotation and a translation")
        return matrix


def read_calibrations(left_file: str, right_file: str) -> Tuple[Calibration, Calibration]:
    """A pair's calibrations. A Kalibr camchain holds both, so it is given twice."""
    left, right = (_read_fields(user_path(file)) for file in (left_file, right_file))
    if _chain_names(left) or _chain_names(right):
        if left.values != right.values:
            chain = left if _chain_names(left) else right
            raise InputError(f"{chain.path} is a Kalibr camchain: give it for both sides")
        return _kalibr_pair(left)
    if "T_BS" in left or "T_BS" in right:
        left_to_right = np.linalg.inv(right.transform("T_BS")) @ left.transform("T_BS")
        return _rectified(left, right, left_to_right)
    return _camera_info(left), _camera_info(right)


def _read_fields(path: Path) -> _Fields:
    text = read_text(path)
    for mark, what in _OTHER_FILES.items():
        if re.search(f"^({mark})", text, re.MULTILINE):
            raise InputError(f"{path} is {what}")
    first = _FIRST_FIELD.search(text)
    if not first:
        return _Fields(path, None)
    blank_lines = "\n" * text.count("\n", 0, first.start())  # so that errors name the right line
    fields = text[first.start() :].replace("!!opencv-matrix", "")
    return _Fields(path, next(yaml_documents(blank_lines + fields, path), None))


def _camera_info(fields: _Fields) -> Calibration:
    roi = fields.part("roi")
    return from_matrices(
        fields.pixels("width", "height"),
        k=fields.numbers("k", 9, optional=True),
        d=fields.numbers("d", optional=True),
        r=fields.numbers("r", 9, optional=True),
        # A P that is missing beside an R was lost, and K is not the rectified camera's.
        p=fields.numbers("p", 12, optional="k" in fields and "r" not in fields),
        model=fields.text("distortion_model"),
        roi_offset=roi.pixels("x_offset", "y_offset", optional=True),
        roi_size=roi.pixels("width", "height", optional=True),
        binning=fields.pixels("binning_x", "binning_y", optional=True),
    )


def _chain_names(fields: _Fields) -> Tuple[str, ...]:
    return tuple(sorted(name for name in fields.values if re.fullmatch(r"cam\d+", name)))


def _kalibr_pair(chain: _Fields) -> Tuple[Calibration, Calibration]:
    names = _chain_names(chain)
    if len(names) != 2:
        raise InputError(
            f"{chain.path} is a Kalibr camchain of {', '.join(names)}: "
            "give one that holds the stereo pair's two cameras and no others"
        )
    first, second = (chain.part(name) for name in names)
    if "T_cam_imu" in second:
        first_to_imu = np.linalg.inv(first.transform("T_cam_imu"))
        first_to_second = second.transform("T_cam_imu") @ first_to_imu
    else:
        first_to_second = second.transform("T_cn_cnm1")
    second_is_left = first_to_second[0, 3] > 0
    if second_is_left:
        return _rectified(second, first, np.linalg.inv(first_to_second))
    return _rectified(first, second, first_to_second)


def _rectified(
    left: _Fields, right: _Fields, left_to_right: np.ndarray
) -> Tuple[Calibration, Calibration]:
    cameras = _raw_camera(left), _raw_camera(right)
    try:
        return rectified_pair(*cameras, left_to_right)
    except InputError as error:
        raise InputError(f"{right.path}: {error}") from error


def _raw_camera(fields: _Fields) -> RawCamera:
    projection = fields.text("camera_model", "pinhole").lower()
    if projection != "pinhole":
        raise InputError(
            f"{fields.path} has the camera model {projection!r}: "
            "calibrate with pinhole-radtan or pinhole-equi"
        )
    width, height = map(int, fields.numbers("resolution", 2))
    fx, fy, cx, cy = fields.numbers("intrinsics", 4)
    k = (fx, 0, cx, 0, fy, cy, 0, 0, 1)
    lens = make_lens(k, fields.numbers("d"), NO_ROTATION, fields.text("distortion_model"))
    if not lens:
        raise fields.error(f"its focal lengths are {fx:g} and {fy:g}")
    return RawCamera((width, height), lens)

"""The named values of a calibration file, in any format."""

import re
from pathlib import Path
from typing import Any, Dict, Tuple

import numpy as np

from ..errors import InputError
from ..geometry.calibration import Numbers
from ..geometry.lenses import is_rotation
from .yaml_text import yaml_documents

_GIVE = (
    "give camera_calibration's YAML, a Kalibr camchain, a file of EuRoC, VINS, KITTI or a ZED, "
    "or the output of `ros2 topic echo --once` for a camera_info topic"
)
_LARGEST = 1e12  # of any number, so that no product of a few overflows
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


class Fields:
    """A mapping from a file. Whatever is wrong with it is told with the file's name."""

    def __init__(self, path: Path, mapping: Any, title: str = "it") -> None:
        self.path, self.title = path, title
        if not isinstance(mapping, dict):
            raise self.error(f"{title} has no fields")
        self.values: Dict[str, Any] = {
            _FIELD_NAMES.get(str(name).lower(), str(name).lower()): value
            for name, value in mapping.items()
            if value is not None
        }

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.values

    def error(self, what: str) -> InputError:
        return InputError(f"{self.path} is not a camera calibration ({what}): {_GIVE}")

    def part(self, name: str) -> "Fields":
        return Fields(self.path, self.values.get(name.lower(), {}), name)

    def text(self, name: str, default: str = "") -> str:
        return str(self.values.get(name, default))

    def numbers(self, name: str, count: int = 0, optional: bool = False) -> Numbers:
        """A number, a list, rows, or a matrix's `data`. An optional one defaults to zeros."""
        if name not in self:
            if optional:
                return (0.0,) * count
            raise self.error(f"{self.title} has no {name!r}")
        value = self.values[name.lower()]
        try:
            numbers = np.array(value["data"] if isinstance(value, dict) else value, float).ravel()
        except (KeyError, TypeError, ValueError, OverflowError):
            numbers = np.array([np.nan])
        if not np.isfinite(numbers).all():
            raise self.error(f"{name!r} holds something other than numbers")
        if (np.abs(numbers) > _LARGEST).any():
            raise self.error(f"{name!r} holds {max(numbers, key=abs):g}, which no camera has")
        if count and len(numbers) != count:
            raise self.error(f"{name!r} has {len(numbers)} values, not {count}")
        return tuple(numbers.tolist())

    def each(self, names: str, optional: bool = False) -> Numbers:
        """One number for each of the names, which spaces separate."""
        return tuple(self.numbers(name, 1, optional)[0] for name in names.split())

    def pixels(self, names: str, optional: bool = False) -> Tuple[int, int]:
        across, down = self.each(names, optional) if " " in names else self.numbers(names, 2)
        return int(across), int(down)

    def transform(self, name: str) -> np.ndarray:
        matrix = np.reshape(self.numbers(name, 16), (4, 4))
        if not is_rotation(tuple(matrix[:3, :3].flat)) or matrix[3].tolist() != [0, 0, 0, 1]:
            raise self.error(f"{name!r} is not a rotation and a translation")
        return matrix


def yaml_fields(text: str, path: Path) -> Fields:
    first = _FIRST_FIELD.search(text)
    if not first:
        return Fields(path, None)
    blank_lines = "\n" * text.count("\n", 0, first.start())  # so that errors name the right line
    fields = text[first.start() :].replace("!!opencv-matrix", "")
    return Fields(path, next(yaml_documents(blank_lines + fields, path), None))

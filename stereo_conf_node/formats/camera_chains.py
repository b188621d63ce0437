"""Files that give each raw camera's lens and pose: Kalibr's, EuRoC's and VINS's."""

import posixpath
import re
from pathlib import Path
from typing import Dict, List, Optional, Sequence, Tuple

import numpy as np

from ..errors import InputError
from ..geometry.calibration import Calibration, Lens, ros_model
from ..geometry.rig import RawCamera, rectified_pair
from . import vins
from .fields import Fields

# What each of these fields holds is the camera's pose on the body, or its inverse.
_POSES = {"T_cam_imu": np.linalg.inv, "T_imu_cam": np.array, "T_BS": np.array}


class Chain:
    """The cameras of a rig, by number."""

    def __init__(self, path: Path, cameras: Dict[int, Fields]) -> None:
        self._path, self._cameras = path, cameras
        self.topics = {number: camera.text("rostopic") for number, camera in cameras.items()}

    def calibrations(self, images: Sequence[str]) -> Tuple[Calibration, Calibration]:
        """`images` names the left and the right images' topics or files."""
        if self.is_swapped(images):
            raise InputError(
                f"{self._path} puts {images[0]} on the right and {images[1]} on the left: "
                "swap the left and the right images"
            )
        left, right = self._named(images) or self._only_pair(images)
        return rectified(self._cameras[left], self._cameras[right], self._move(left, right))

    def is_swapped(self, images: Sequence[str]) -> bool:
        named = self._named(images)
        return named is not None and self._stands_on_the_right(*named)

    def _stands_on_the_right(self, number: int, other: int) -> bool:
        across, down = self._move(number, other)[:2, 3]
        return bool(across > abs(down))

    def _named(self, images: Sequence[str]) -> Optional[Tuple[int, int]]:
        """The images' cameras: by their topics, else their namespaces, else their numbers."""
        whole, namespaces, numbers = {}, {}, {}
        for number, topic in self.topics.items():
            whole[number], namespaces[number] = topic, posixpath.dirname(topic)
            numbers[number] = "" if re.search(rf"cam(?!{number}\b)\d", topic) else f"cam{number}"
        for marks in whole, namespaces, numbers:
            left, right = (_marked(image, marks) for image in images)
            if len(left) == len(right) == 1 and left != right:
                return left[0], right[0]
        return None

    def _only_pair(self, images: Sequence[str]) -> Tuple[int, int]:
        if len(self._cameras) != 2:
            listed = (
                f"cam{n} ({topic})" if topic else f"cam{n}" for n, topic in self.topics.items()
            )
            fix = (
                f"the names {images[0]!r} and {images[1]!r} pick no two of them. Use these topics, "
                "or put the pair's images in folders named after their cameras, such as cam0"
                if len(self._cameras) > 2
                else "calibrate both cameras together"
            )
            raise InputError(f"{self._path} is a camchain of {', '.join(listed)}: {fix}")
        known = [image for image in images if _marked(image, self.topics)]
        if len(known) == 1 and all(self.topics.values()):
            raise InputError(
                f"{self._path} is for {' and '.join(self.topics.values())}, and of the images only "
                f"{known[0]} is one of those: use its topics, or correct them in the file"
            )
        first, second = self._cameras
        return (second, first) if self._stands_on_the_right(first, second) else (first, second)

    def _move(self, start: int, end: int) -> np.ndarray:
        """The matrix that takes points from one camera's frame into another's."""
        if start > end:
            return np.linalg.inv(self._move(end, start))
        if all(any(name in self._cameras[n] for name in _POSES) for n in (start, end)):
            return move_between(self._cameras[start], self._cameras[end])
        move = np.eye(4)
        for number in range(start + 1, end + 1):
            if number not in self._cameras:
                raise InputError(
                    f"{self._path} lacks cam{number}, through which cam{end} is placed: "
                    "give the whole camchain, as Kalibr wrote it"
                )
            move = self._cameras[number].transform("T_cn_cnm1") @ move
        self._check_numbering(start, end)
        return move

    def _check_numbering(self, start: int, end: int) -> None:
        """Each of a pair lists the other in cam_overlaps, by the number that Kalibr gave it."""
        first, second = (
            set(self._cameras[n].numbers("cam_overlaps", optional=True)) for n in (start, end)
        )
        starts, ends = second - first, first - second
        if starts and ends and not any({n + end - start, n - end + start} & ends for n in starts):
            raise InputError(
                f"in {self._path}, cam_overlaps shows that a camera between cam{start} and "
                f"cam{end} was removed, and T_cn_cnm1 starts from that one: "
                "give the whole camchain, as Kalibr wrote it"
            )


def chain_in(fields: Fields) -> Optional[Chain]:
    if vins.is_config(fields):
        return Chain(fields.path, vins.config_cameras(fields))
    names = [name for name in fields.values if re.fullmatch(r"cam\d{1,3}", name)]
    cameras = {int(name[3:]): fields.part(name) for name in names}
    return Chain(fields.path, dict(sorted(cameras.items()))) if cameras else None


def move_between(first: Fields, second: Fields) -> np.ndarray:
    return np.linalg.inv(_pose(second)) @ _pose(first)


def rectified(left: Fields, right: Fields, move: np.ndarray) -> Tuple[Calibration, Calibration]:
    cameras = _raw_camera(left), _raw_camera(right)
    try:
        return rectified_pair(*cameras, move)
    except InputError as error:
        raise InputError(f"{right.path}: {error}") from error


def _pose(camera: Fields) -> np.ndarray:
    name = next((name for name in _POSES if name in camera), "T_BS")
    return _POSES[name](camera.transform(name))  # type: ignore[operator]


def _marked(image: str, marks: Dict[int, str]) -> List[int]:
    """The cameras with the longest mark that stands in the name, and not inside a word."""
    lengths = {
        number: len(mark)
        for number, mark in marks.items()
        if mark.strip("/")
        and re.search(rf"(?<![^\W_]){re.escape(mark.strip('/'))}(?![^\W_])", image)
    }
    return [number for number, length in lengths.items() if length == max(lengths.values())]


def _raw_camera(fields: Fields) -> RawCamera:
    if vins.is_camera(fields):
        return vins.raw_camera(fields)
    projection = fields.text("camera_model", "pinhole").lower()
    model, distortion = ros_model(fields.text("distortion_model")), fields.numbers("d")
    if projection == "pinhole":
        fx, fy, cx, cy = fields.numbers("intrinsics", 4)
        lens = Lens(fx, fy, cx, cy, model, distortion)
    elif projection == "omni" and model == "plumb_bob" and len(distortion) in (0, 4):
        lens = vins.mei_lens(fields, fields.numbers("intrinsics", 5), distortion or (0.0,) * 4)
    else:
        raise InputError(
            f"{fields.path} has the camera model {projection!r}: "
            "calibrate with pinhole-radtan, pinhole-equi or omni-radtan"
        )
    return RawCamera(fields.pixels("resolution"), lens)

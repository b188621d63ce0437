"""One pair of messages to one frame: the right depth, or none and the reason."""

from typing import AbstractSet, Any, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from ..camera import Camera
from ..errors import InputError
from ..geometry.calibration import Calibration, at_size, check_taken_as, stereo_camera
from ..geometry.lenses import Lenses, lenses_of
from ..geometry.views import as_matched
from ..matcher import Matcher
from ..result import Result, refused
from ..settings import Settings
from .camera_faults import DirtyLens, FrozenCamera
from .decoding import decode_pair
from .late_camera import LateCamera
from .pairing import SIDES, Pair, stamp_of
from .parameters import Parameters


class Frame(NamedTuple):
    header: Any  # the left image's
    result: Result
    left: Optional[np.ndarray] = None  # None if the images could not be read
    camera: Optional[Camera] = None  # None if the pair was not matched
    lens_warning: str = ""
    lenses: Optional[Lenses] = None  # None where the calibration leaves nothing to rectify

    def left_as_matched(self) -> np.ndarray:
        """For pictures: the left image in the pixels of the result."""
        assert self.left is not None
        return as_matched(self.left, self.camera, self.lenses, self.result.rectified)


class Processor:
    def __init__(self, settings: Settings) -> None:
        self.matcher = Matcher(**settings._asdict())
        self.matcher.warm_up()
        self._frozen, self._late, self._lens = FrozenCamera(), LateCamera(), DirtyLens()

    def process(
        self,
        pair: Pair,
        calibrations: Sequence[Optional[Calibration]],
        parameters: Parameters,
        outputs: AbstractSet[str],
        image_topic: str = "",
    ) -> Frame:
        header = pair.left.header
        try:
            left, right = decode_pair(*pair)
        except InputError as problem:
            return Frame(header, refused(str(problem), None))
        stamp = stamp_of(pair.left)
        fault = self._frozen.problem(left, right) or self._late.problem(left, right, stamp)
        if fault:
            return Frame(header, refused(fault, left.shape), left)
        if parameters.settings != self.matcher.settings:
            self.matcher.configure(**parameters.settings._asdict())
        try:
            both = at_size(*_both(calibrations), left.shape)
            camera = stereo_camera(*both, left.shape, parameters.options.baseline)
            lenses = lenses_of(*both, parameters.settings.rectify, image_topic)
            result = self.matcher.match(left, right, camera, outputs, lenses)
            if result.usable:
                check_taken_as(both[0], result.rectified, parameters.settings.rectify)
        except InputError as problem:
            return Frame(header, refused(str(problem), left.shape), left)
        lens_warning = self._lens.warning(left, right, stamp)
        return Frame(header, result, left, camera, lens_warning, lenses)


def describe_camera(camera: Camera, settings: Settings) -> str:
    ends = np.array([settings.max_disparity, settings.min_disparity])
    nearest, farthest = (f"{z:.2f} m" if z > 0 else "infinity" for z in camera.depth(ends))
    return f"baseline {1000 * camera.baseline:.1f} mm: the search covers {nearest} to {farthest}"


def describe_images(rectified: bool) -> str:
    """Which way `rectify` went, for a calibration that allows both."""
    if rectified:
        return "the images are taken as raw, and rectified with K, D, R and P"
    return "the images are taken as rectified already, so K, D and R are not used"


def _both(calibrations: Sequence[Optional[Calibration]]) -> Tuple[Calibration, Calibration]:
    left, right = calibrations
    if not left or not right:
        silent = " or ".join(f"{side}/camera_info" for side, c in zip(SIDES, calibrations) if not c)
        raise InputError(
            f"no calibration on {silent}: remap it, or set left_calibration and right_calibration"
        )
    return left, right

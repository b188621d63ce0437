"""One pair of messages to one frame: the right depth, or none and the reason."""

from typing import AbstractSet, Any, NamedTuple, Optional, Sequence, Tuple

import cv2
import numpy as np

from ..camera import Camera
from ..errors import InputError
from ..geometry.calibration import Calibration, at_size, check_taken_as, stereo_camera
from ..geometry.lenses import Lenses, lenses_of
from ..geometry.views import View, rectified
from ..matcher import Matcher
from ..presentation.preview import preview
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
    left: Optional[np.ndarray] = None  # as it came; None if the images could not be read
    shape: Tuple[int, ...] = ()  # of the results
    lens_warning: str = ""
    lenses: Optional[Lenses] = None  # None where the calibration leaves nothing to rectify

    @property
    def camera(self) -> Optional[Camera]:
        """None if the pair was not matched."""
        return self.result.camera

    def picture(self) -> np.ndarray:
        """The preview. A frame that was matched must have the PREVIEW_OUTPUTS."""
        assert self.left is not None
        left = self.result.left_image if self.camera else cv2.resize(self.left, self.shape[::-1])
        return preview(left, self.result, self.camera)


class RectifiedPair(NamedTuple):
    header: Any
    images: Sequence[np.ndarray]
    camera: Camera


class Processor:
    def __init__(self, settings: Settings) -> None:
        self.matcher = Matcher(**settings._asdict())
        self.matcher.warm_up()
        self._frozen, self._late, self._lens = FrozenCamera(), LateCamera(), DirtyLens()
        self._is_raw: Optional[bool] = None  # as the last matched pair was taken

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
        stamp, shape = stamp_of(pair.left), parameters.settings.matched_shape(left.shape)
        fault = self._frozen.problem(left, right) or self._late.problem(left, right, stamp)
        if fault:
            return Frame(header, refused(fault, shape), left, shape)
        if parameters.settings != self.matcher.settings:
            self.matcher.configure(**parameters.settings._asdict())
        try:
            both = at_size(*_both(calibrations), left.shape)
            _, camera, lenses = _view(both, left.shape, parameters, image_topic)
            result = self.matcher.match(left, right, camera, outputs, lenses)
            if result.usable:
                check_taken_as(both[0], result.rectified, parameters.settings.rectify)
        except InputError as problem:
            return Frame(header, refused(str(problem), shape), left, shape)
        self._is_raw = result.rectified
        return Frame(header, result, left, shape, self._lens.warning(left, right, stamp), lenses)

    def rectify(
        self,
        pair: Pair,
        calibrations: Sequence[Optional[Calibration]],
        parameters: Parameters,
        image_topic: str,
    ) -> Optional[RectifiedPair]:
        """A pair that is not matched, from any thread. None where `process` will name a fault."""
        try:
            images = decode_pair(*pair)
            shape = images[0].shape
            view = _view(at_size(*_both(calibrations), shape), shape, parameters, image_topic)
        except InputError:
            return None
        if view.lenses and self._is_raw is None:  # only matching tells
            return None
        view = view if self._is_raw else view._replace(lenses=None)
        assert view.camera
        sides = [rectified(view, side, image) for side, image in enumerate(images)]
        return RectifiedPair(pair.left.header, sides, view.camera)


def describe_camera(camera: Camera, settings: Settings) -> str:
    ends = np.array([settings.max_disparity, settings.min_disparity])
    nearest, farthest = (f"{z:.2f} m" if z > 0 else "infinity" for z in camera.depth(ends))
    return f"baseline {1000 * camera.baseline:.1f} mm: the search covers {nearest} to {farthest}"


def describe_images(rectified: bool) -> str:
    """Which way `rectify` went, for a calibration that allows both."""
    if rectified:
        return "the images are taken as raw, and rectified with K, D, R and P"
    return "the images are taken as rectified already, so K, D and R are not used"


def _view(
    both: Tuple[Calibration, Calibration], shape: Tuple[int, ...], parameters: Parameters, name: str
) -> View:
    camera = stereo_camera(*both, shape, parameters.options.baseline)
    return View(shape, camera, lenses_of(*both, parameters.settings.rectify, name))


def _both(calibrations: Sequence[Optional[Calibration]]) -> Tuple[Calibration, Calibration]:
    left, right = calibrations
    if not left or not right:
        silent = " or ".join(f"{side}/camera_info" for side, c in zip(SIDES, calibrations) if not c)
        raise InputError(
            f"no calibration on {silent}: remap it, or set left_calibration and right_calibration"
        )
    return left, right

"""The flags that give a pair of image files its calibration."""

import argparse
from typing import Optional, Tuple

from ..camera import Camera
from ..errors import InputError
from ..formats.calibration_files import read_calibrations
from ..geometry.calibration import stereo_camera
from ..stream.parameters import Options
from .options import positive

CALIBRATION_SETTINGS = ("left_calibration", "right_calibration", "baseline")


def add_focal(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--focal",
        type=positive(float),
        metavar="PX",
        help="the focal length in pixels: with --baseline, it stands in for calibration files",
    )


def camera_for(
    shape: Tuple[int, ...], options: Options, focal: Optional[float]
) -> Optional[Camera]:
    if options.left_calibration and not focal:
        left, right = read_calibrations(options.left_calibration, options.right_calibration)
        return stereo_camera(left, right, shape, options.baseline)
    if options.left_calibration or bool(focal) != bool(options.baseline):
        raise InputError("give either both calibration files, or --focal with --baseline")
    if not focal:
        return None
    height, width = shape
    return Camera(focal, focal, (width - 1) / 2, (height - 1) / 2, options.baseline)
